//! Prices loads and stores.

use vplan_core::{AccessForm, Flags, Op, Recipe, Type, Value};

use super::Pricer;
use crate::count::{Count, Per, Shape};
use crate::machine::Class;

impl Pricer<'_> {
    pub(super) fn access(&mut self, value: Value, recipe: &Recipe) {
        let (form, data) = AccessForm::of(self.plan, recipe);
        let (shape, is_store) = (Shape::of(data), recipe.op == Op::Store);
        let registers = Count::new(Per::Register, shape);
        if !data.is_vector() {
            if recipe.mask.is_some() {
                self.guess(Count::ONCE, 0.5, 1.0);
            }
            return self.scalar_access(is_store, data, Count::ONCE);
        }
        let is_native = !recipe.flags.contains(Flags::REPLICATE)
            && self.setting.target.supports_access(form, data, is_store);
        if let Some(mask) = recipe.mask {
            self.fit_mask(mask, shape);
        }
        match (form, recipe.mask) {
            (AccessForm::Packed, Some(mask)) => {
                self.compress(mask, shape);
                self.spend(self.machine.scalar(Class::CountBits, 64), registers.per(Per::ExtraRegister), 1.0);
                self.vector_access(if is_store { Class::Store } else { Class::Load }, registers);
            }
            _ if !is_native => self.access_by_lane(value, recipe, data),
            (AccessForm::Indexed, _) => {
                let timing = self.vector(if is_store { Class::Scatter } else { Class::Gather }, shape.bits);
                self.run(timing, registers.per(Per::Lane), 1.0);
                // Each instruction costs about two lanes more, and needs a fresh mask.
                self.spend(timing, registers, 2.0);
                self.spend(self.vector(Class::Logic, shape.bits), registers, 2.0);
            }
            (_, Some(_)) => {
                self.vector_access(if is_store { Class::MaskedStore } else { Class::MaskedLoad }, registers)
            }
            (_, None) => self.vector_access(if is_store { Class::Store } else { Class::Load }, registers),
        }
    }

    fn vector_access(&mut self, class: Class, registers: Count) {
        self.run(self.vector(class, registers.shape.bits), registers, 1.0);
        if matches!(class, Class::Store | Class::MaskedStore) {
            self.store_address(registers);
        }
    }

    fn scalar_access(&mut self, is_store: bool, data: Type, count: Count) {
        self.run(
            self.machine.scalar(if is_store { Class::Store } else { Class::Load }, data.bits()),
            count,
            1.0,
        );
        if is_store {
            self.store_address(count);
        }
    }

    fn store_address(&mut self, count: Count) {
        if let Some(timing) = self.machine.vector(Class::StoreAddress, 64) {
            self.spend(timing, count, 1.0);
        }
    }

    /// One scalar access for each lane, behind a branch if there is a mask.
    fn access_by_lane(&mut self, value: Value, recipe: &Recipe, data: Type) {
        let lanes = Count::new(Per::Lane, Shape::of(data));
        self.unpack(value, lanes);
        self.scalar_access(recipe.op == Op::Store, data, lanes);
        if let Some(mask) = recipe.mask {
            self.mask_bits(mask);
            self.spend(self.machine.scalar(Class::Logic, 64), lanes, 1.0);
            self.guess(lanes, 0.5, 1.0);
        }
    }
}
