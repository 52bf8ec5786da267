//! Loads and stores. A speculative load is a plain one, since Cranelift assumes nothing of objects.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use vplan::ir::{Flags, Op, Recipe, Type, Value};

use super::{Emitter, REGISTER_BITS, held_as};

impl Emitter<'_> {
    /// The flags, base and offset of an access.
    fn place(&mut self, access: &Recipe) -> Option<(MemFlagsData, clif::Value, i32)> {
        let (mut address, mut offset) = (access.address(), 0i32);
        if self.plan.ty(address).is_vector() || access.flags.contains(Flags::PACKED) {
            return None;
        }
        while let Op::PtrAdd(scale) = self.plan[address].op
            && let Some(index) = self.plan.as_signed(self.plan[address].second())
            && let Ok(sum) = index.wrapping_mul(scale as i64).wrapping_add(offset.into()).try_into()
        {
            (address, offset) = (self.plan[address].first(), sum);
        }
        let mut flags = match self.handles {
            Some(handles) => handles.flags(access.class)?,
            None if access.flags.contains(Flags::MAY_TRAP) => MemFlagsData::new(),
            None => MemFlagsData::new().with_notrap(),
        };
        if access.flags.contains(Flags::READONLY) {
            flags.set_readonly();
        }
        Some((flags, self.value(address)?, offset))
    }

    /// Whether each user of the `ptradd` is an access that takes it into its offset.
    pub(super) fn is_only_an_offset(&self, address: Value) -> bool {
        let plan = self.plan;
        let (Op::PtrAdd(scale), Some(index)) = (&plan[address].op, plan.as_signed(plan[address].second()))
        else {
            return false;
        };
        let is_address_of = |access: &Recipe| access.is_access() && access.operands.get(1) != Some(&address);
        i32::try_from(index.wrapping_mul(*scale as i64)).is_ok()
            && plan.users(address).all(|user| is_address_of(&plan[user]))
    }

    /// What an access to `data` moves: a vector that fills no register moves as one scalar.
    fn moved_as(data: Type) -> Option<clif::Type> {
        let held = held_as(data)?;
        match data.fixed_lanes().map(|lanes| lanes * data.bits()) {
            None if held.bytes() == data.bits().div_ceil(8) => Some(held),
            _ if data.is_bool() => None,
            Some(REGISTER_BITS) => Some(held),
            Some(64) => Some(types::F64),
            Some(32) => Some(types::F32),
            Some(bits) => clif::Type::int(bits as u16),
            None => None,
        }
    }

    pub(super) fn load(&mut self, recipe: &Recipe) -> Option<clif::Value> {
        let (held, mut moved) = (held_as(recipe.ty)?, Self::moved_as(recipe.ty)?);
        if moved.is_vector() && self.is_x86 && !self.isa.has_native_fma() {
            // Without AVX, Cranelift folds a float load into `cmpps`, which faults unless it is aligned.
            moved = moved.as_int();
        }
        let (flags, base, offset) = self.place(recipe)?;
        let loaded = self.ins().load(moved, flags, base, offset);
        if moved.bits() == held.bits() {
            let loaded = self.reinterpret(loaded, held);
            return Some(self.confined(loaded, recipe.ty));
        }
        let register = moved.by(REGISTER_BITS / moved.bits())?;
        let vector = if moved.is_float() {
            self.ins().scalar_to_vector(register, loaded)
        } else {
            self.ins().splat(register, loaded)
        };
        Some(self.reinterpret(vector, held))
    }

    pub(super) fn store(&mut self, recipe: &Recipe) -> Option<()> {
        let (mut data, moved) =
            (self.value(recipe.second())?, Self::moved_as(self.plan.ty(recipe.second()))?);
        if moved != self.type_of(data) {
            let register = self.reinterpret(data, moved.by(REGISTER_BITS / moved.bits())?);
            data = self.ins().extractlane(register, 0);
        }
        let (flags, base, offset) = self.place(recipe)?;
        self.ins().store(flags, data, base, offset);
        Some(())
    }
}
