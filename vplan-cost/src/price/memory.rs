//! Prices loads and stores.

use vplan_core::{AccessForm, Binary, Flags, Op, Recipe, Type, Value};

use super::{Motion, Pricer};
use crate::count::{Count, Per, Shape};
use crate::machine::{Class, Timing};

impl Pricer<'_> {
    pub(super) fn access(&mut self, recipe: &Recipe) {
        let (form, data) = AccessForm::of(self.plan, recipe);
        let (shape, is_store) = (Shape::of(data), recipe.op == Op::Store);
        let registers = Count::new(Per::Register, shape);
        if !data.is_vector() {
            if recipe.mask.is_some() {
                self.guess(Count::ONCE, 0.5, 1.0);
            }
            return self.scalar_access(is_store, data, Count::ONCE);
        }
        if let Some(is_active) = AccessForm::uniform_mask(self.plan, recipe) {
            self.branch(Count::ONCE, is_active, 0.0, false);
            return self.access(&recipe.clone().with_mask(None).with_flags(recipe.flags - Flags::PACKED));
        }
        if let Some(mask) = recipe.mask {
            self.fit_mask(mask, shape);
            // The lanes that a short vector leaves of a register must be switched off too.
            let (short, _) = registers.split_at(64 * 16 / (shape.lanes.count_with(16) * shape.bits));
            self.run(self.vector(Class::ShuffleNarrow, 64), short, 2.0);
            // A loop that runs downwards ends at the start of its array.
            if self.plan[mask].op == Op::Reverse {
                self.usage.entry(registers).overhanging += 1.0;
            }
        }
        match (form, recipe.mask) {
            (AccessForm::Packed, Some(mask))
                if !self.packs_vectors(data, is_store) && self.stores_positions(recipe) =>
            {
                // A loop over the set bits, of which half are taken to be set. Its end is as hard to foresee
                // as eight branches.
                let (lanes, weight) = (registers.per(Per::Lane), self.weight);
                self.mask_bits(mask);
                self.guess(Count::ONCE, 0.5, 8.0);
                self.weight /= 2.0;
                self.scalar_access(true, data, lanes);
                self.spend(self.machine.scalar(Class::Add, 64), lanes, 5.0);
                self.weight = weight;
            }
            (AccessForm::Packed, Some(mask)) if !self.packs_vectors(data, is_store) => {
                // Every lane is moved, and its bit of the mask says whether the address goes on.
                let lanes = registers.per(Per::Lane);
                self.move_lanes(Class::Extract, self.plan.ty(mask), lanes);
                self.move_lanes(if is_store { Class::Extract } else { Class::Insert }, data, lanes);
                self.scalar_access(is_store, data, lanes);
                self.spend(self.machine.scalar(Class::Add, 64), lanes, 4.0);
            }
            (AccessForm::Packed, Some(mask)) => {
                self.compress(mask, shape);
                self.spend(self.machine.scalar(Class::CountBits, 64), registers.per(Per::ExtraRegister), 1.0);
                self.spend(self.vector(Class::LaneMask, 32), registers, 1.0);
                self.vector_access(if is_store { Class::Store } else { Class::Load }, registers);
            }
            (_, Some(mask))
                if self.goes_by_lane(recipe)
                    && AccessForm::may_load_whole(self.plan, recipe, self.setting.target) =>
            {
                // Tests for an active lane and for the end of a page, which both seldom fail.
                self.mask_bits(mask);
                self.spend(self.machine.scalar(Class::Add, 64), Count::ONCE, 5.0);
                self.vector_access(Class::Load, registers);
            }
            _ if AccessForm::row_length(self.plan, recipe) > 1 => self.access_by_row(recipe, data),
            _ if self.goes_by_lane(recipe) => {
                let mut lanes = registers.per(Per::Lane);
                if AccessForm::may_store_by_bits(self.plan, recipe, self.setting.target) {
                    let many;
                    (lanes, many) = lanes.split_at(8);
                    self.store_by_bits(data, many);
                }
                self.access_by_lane(recipe, data, lanes);
            }
            (AccessForm::Indexed, _) => {
                let (each, start) = if is_store {
                    (Class::Scatter, Class::ScatterStart)
                } else {
                    (Class::Gather, Class::GatherStart)
                };
                self.run(self.vector(each, shape.bits), registers.per(Per::Lane), 1.0);
                self.spend(self.vector(start, shape.bits), registers, 1.0);
            }
            (_, Some(_)) => {
                // Records of an odd size keep crossing the lines of the cache, at which a masked store is slow.
                if is_store && !shape.lanes.count_with(1).is_power_of_two() {
                    let again = Timing { uops: 0.0, ..self.vector(Class::MaskedStore, shape.bits) };
                    self.spend(again, registers.per(Per::BLOCK), 1.0);
                }
                // A load blends in its idle lanes, unless it becomes the operand of an instruction.
                self.spend(
                    self.vector(Class::Logic, shape.bits),
                    registers,
                    if is_store { 0.0 } else { 0.5 },
                );
                self.vector_access(if is_store { Class::MaskedStore } else { Class::MaskedLoad }, registers)
            }
            (_, None) => {
                let class = if is_store { Class::Store } else { Class::Load };
                self.vector_access(class, registers);
                // An odd number of lanes takes an access and a shuffle for each further power of two.
                for _ in 1..data.fixed_lanes().map_or(1, u32::count_ones) {
                    self.vector_access(class, Count::ONCE);
                    self.run(self.vector(Class::ShuffleNarrow, 64), Count::ONCE, 1.0);
                }
                if self.is_displaced(recipe.address()) {
                    // Of every four blocks, one ends a line of the cache and is reached twice.
                    let again = Timing { uops: 0.0, ..self.vector(class, shape.bits) };
                    self.spend(again, registers.per(Per::BLOCK), 0.25);
                }
            }
        }
    }

    /// Whether `address` lies a constant beside the element at hand. Arrays are taken to be aligned.
    fn is_displaced(&self, address: Value) -> bool {
        let recipe = &self.plan[address];
        let Op::PtrAdd(scale) = recipe.op else { return false };
        let [base, offset] = recipe.unpack();
        let is_odd =
            self.plan.as_const(offset).is_none_or(|steps| !steps.wrapping_mul(scale).is_multiple_of(32));
        self.motion(offset) == Motion::Constant && (is_odd || self.is_displaced(base))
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

    fn packs_vectors(&self, data: Type, is_store: bool) -> bool {
        [AccessForm::Packed, AccessForm::Masked]
            .iter()
            .any(|&form| self.setting.target.supports_access(form, data, is_store))
    }

    /// Whether `access` stores the number of each lane, from some start on.
    fn stores_positions(&self, access: &Recipe) -> bool {
        let Some(sum) = access.stored().map(|stored| &self.plan[stored]) else { return false };
        let has = |op| sum.operands.iter().any(|&term| self.plan[term].op == op);
        sum.op == Op::Binary(Binary::Add) && has(Op::Splat) && has(Op::StepVector)
    }

    fn goes_by_lane(&self, access: &Recipe) -> bool {
        AccessForm::goes_by_lane(self.plan, access, self.setting.target)
    }

    /// Whether `value` is a part of addresses that are worked out for each lane as scalars.
    pub(super) fn is_taken_apart(&self, value: Value) -> bool {
        self.is_address_arithmetic(value) && self.is_used_by_lane(value)
    }

    fn is_address_arithmetic(&self, value: Value) -> bool {
        AccessForm::is_address_arithmetic(self.plan, &self.plan[value])
    }

    fn is_used_by_lane(&self, value: Value) -> bool {
        self.plan.users(value).all(|user| match &self.plan[user] {
            access if access.is_access() => access.address() == value && self.goes_by_lane(access),
            _ => self.is_taken_apart(user),
        })
    }

    /// Adds what it takes to have each lane of `address` as a scalar.
    fn address_lanes(&mut self, address: Value, lanes: Count) {
        let recipe = &self.plan[address];
        if self.is_address_arithmetic(address) {
            // The accesses that use it share its lanes.
            let weight = self.weight;
            self.weight /= self.plan.users(address).len().max(1) as f32;
            recipe.operands.iter().for_each(|&part| self.address_lanes(part, lanes));
            self.weight = weight;
        } else if recipe.op == Op::Load && recipe.mask.is_none() && self.is_used_by_lane(address) {
            self.scalar_access(false, recipe.ty, lanes);
        } else if self.varies_by_lane(address) && self.motion(address) > Motion::Constant {
            self.move_lanes(Class::Extract, recipe.ty, lanes);
        }
    }

    /// Consecutive accesses for each row, and shuffles to join or part the rows that share a register.
    fn access_by_row(&mut self, recipe: &Recipe, data: Type) {
        let rows = Count::new(Per::Lane, Shape::of(self.plan.ty(recipe.address())));
        let (length, register) =
            (AccessForm::row_length(self.plan, recipe), self.setting.target.vector_bits());
        let pieces = length.count_ones().max((length * data.bits()).div_ceil(register)) as f32;
        let class = if recipe.op == Op::Store { Class::Store } else { Class::Load };
        let shuffle = self.vector(Class::ShuffleNarrow, 64);
        self.address_lanes(recipe.address(), rows);
        self.spend(self.vector(class, data.bits()), rows, pieces - 1.0);
        self.run(self.vector(class, data.bits()), rows, 1.0);
        self.run(shuffle, rows, pieces);
        self.spend(shuffle, Count::new(Per::Register, Shape::of(data)), -1.0);
    }

    /// A loop over the set bits of each register's mask, of which a third are taken to be set. Each takes its
    /// lane through memory. The loop's end is as hard to foresee as eight branches.
    fn store_by_bits(&mut self, data: Type, lanes: Count) {
        let (registers, weight) = (lanes.per(Per::Register), self.weight);
        self.guess(registers, 1.0, 8.0);
        self.spend(self.machine.scalar(Class::Add, 64), registers, 4.0);
        self.weight /= 3.0;
        [true, false, true].into_iter().for_each(|is_store| self.scalar_access(is_store, data, lanes));
        self.spend(self.machine.scalar(Class::Add, 64), lanes, 3.0);
        self.weight = weight;
    }

    /// One scalar access for each lane, behind a branch if there is a mask.
    fn access_by_lane(&mut self, recipe: &Recipe, data: Type, lanes: Count) {
        let is_store = recipe.op == Op::Store;
        self.address_lanes(recipe.address(), lanes);
        self.scalar_access(is_store, data, lanes);
        // An insert takes its lane from memory, and an extract leaves it there. A first lane needs neither.
        let shuffle = self.vector(Class::ShuffleNarrow, data.bits());
        self.run(shuffle, lanes, 1.0);
        self.spend(shuffle, lanes.per(Per::Register), -1.0);
        if let Some(mask) = recipe.mask {
            self.mask_bits(mask);
            self.spend(self.machine.scalar(Class::Logic, 64), lanes, 1.0);
            self.guess(lanes, 0.5, 1.0);
        }
    }
}
