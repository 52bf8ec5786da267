//! Hides the source of some shuffles from LLVM's x86 back end, which would pick slower ones.

use vplan::ir::{Lanes, Op, Type, Value};

use super::Emitter;
use crate::host::{Opcode, Val};

impl Emitter<'_> {
    /// `result`, which is `value`, in the form in which its users should have it.
    pub(super) fn fenced(&self, value: Value, result: Val) -> Option<Val> {
        let recipe = &self.plan[value];
        match recipe.op {
            // LLVM takes a load of byte triples apart in a way that suits processors without VBMI.
            Op::Load
                if recipe.ty.element() == Type::I8 && self.is_cut(value, 3) && self.isa.has("avx512vbmi") =>
            {
                Some(self.b.freeze(result))
            }
            // It merges the steps in which a record is halved, and then each field picks from all registers.
            Op::Shuffle(_)
                if self.is_cut(value, 2) && self.is_cut(recipe.operands[0], 2) && self.isa.is_x86() =>
            {
                self.opaque_copy(recipe.ty, result)
            }
            _ => Some(result),
        }
    }

    /// Whether two or more shuffles take one of so many `fields` from `records`, and nothing else uses it.
    fn is_cut(&self, records: Value, fields: u32) -> bool {
        let is_field = |user: Value| match &self.plan[user].op {
            Op::Shuffle(positions) => {
                let whole = self.plan.ty(records).fixed_lanes() == Some(fields * positions.len() as u32);
                whole && matches!(positions[..], [Some(first), Some(second), ..] if second == first + fields)
            }
            _ => false,
        };
        self.plan.users(records).len() > 1 && self.plan.users(records).all(is_field)
    }

    /// The fence takes only floats, and a poison lane must not spread to the others in its float.
    fn opaque_copy(&self, ty: Type, vector: Val) -> Option<Val> {
        let bits = ty.fixed_lanes()? * ty.bits();
        if ty.is_ptr() || ty.is_bool() || !bits.is_multiple_of(128) || bits / 32 > Lanes::MAX {
            return Some(vector);
        }
        let floats = Type::F32.with_lanes(Lanes::fixed(bits / 32));
        let cast = self.b.cast(Opcode::LLVMBitCast, self.b.freeze(vector), self.ty(floats));
        Some(self.b.cast(Opcode::LLVMBitCast, self.call("arithmetic.fence", floats, &[cast])?, self.ty(ty)))
    }
}
