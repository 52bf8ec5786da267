//! Hides some values from LLVM, where it would make wrong or slow code of what it sees. Neither a
//! `freeze` nor a fence becomes an instruction.

use rustc_hash::FxHashSet;
use vplan::ir::analysis::Cfg;
use vplan::ir::{AccessForm, Binary, Cast, Lanes, Op, Plan, Recipe, Type, Unary, Value, ValueMap, ValueSet};

use super::Emitter;
use crate::host::{Opcode, Val};

/// The masked loads whose values are still worked on after something has been written.
///
/// LLVM merges a masked load into a select on the same mask, and does so at the select, whatever is
/// written between them. It also makes selects of other operations, and moves them to their users.
pub(super) fn outlived_loads(plan: &Plan, cfg: &Cfg) -> ValueSet {
    let mut outlived = ValueSet::default();
    let is_masked_load =
        |x: Value| plan[x].op == Op::Load && AccessForm::of(plan, &plan[x]).0 == AccessForm::Masked;
    for &block in cfg.order().iter().filter(|&&block| plan.recipes(block).any(is_masked_load)) {
        // Counted from the end of the block: the writes after a recipe, and after the last that needs it.
        let (mut writes, mut writes_after_use) = (1u32, ValueMap::new());
        for value in std::iter::successors(plan.terminator(block), |&value| plan.previous(value)) {
            let after_use = |user: Value| match plan[user].op {
                _ if plan.block_of(user) != Some(block) && plan[user].op != Op::Phi => 0,
                Op::Phi => 1,
                Op::Store => writes,
                _ => writes_after_use[user],
            };
            let fewest = plan.users(value).map(after_use).fold(writes, u32::min);
            if is_masked_load(value) && fewest < writes {
                outlived.insert(value);
            }
            writes_after_use.insert(value, fewest);
            writes += u32::from(plan[value].writes_memory());
        }
    }
    outlived
}

impl Emitter<'_> {
    /// `result`, which is `value`, in the form in which its users should have it.
    pub(super) fn fenced(&self, value: Value, result: Val) -> Option<Val> {
        let recipe = &self.plan[value];
        match recipe.op {
            Op::Load if self.outlived.contains(value) => Some(self.b.freeze(result)),
            // LLVM takes a load of byte triples apart in a way that suits processors without VBMI.
            Op::Load
                if recipe.ty.element() == Type::I8 && self.is_cut(value, 3) && self.isa.has("avx512vbmi") =>
            {
                Some(self.b.freeze(result))
            }
            // It merges the steps in which a record is halved, and then each field picks from all registers.
            Op::Shuffle(_)
                if self.is_cut(value, 2) && self.is_cut(recipe.first(), 2) && self.isa.is_x86() =>
            {
                self.opaque_copy(recipe.ty, result)
            }
            // It would work on both arms and then select, so that a lane which was replaced raises its flag.
            Op::Select if self.shields_lanes(value) => self.call("arithmetic.fence", recipe.ty, &[result]),
            _ => Some(result),
        }
    }

    /// Whether `select` puts a constant in some lanes of the one variable operand of an operation that
    /// may raise the invalid or the divide-by-zero flag.
    fn shields_lanes(&self, select: Value) -> bool {
        let (plan, ty) = (self.plan, self.plan.ty(select));
        let is_shielded = |user: Value| {
            let may_raise = match plan[user].op {
                Op::Unary(op) => !matches!(op, Unary::FNeg | Unary::FAbs | Unary::Freeze),
                Op::Binary(op) => matches!(op, Binary::FDiv | Binary::FRem | Binary::Pow),
                Op::Cast(cast) => matches!(cast, Cast::FpToSi | Cast::FpToUi),
                _ => false,
            };
            may_raise && plan[user].operands.iter().all(|&x| x == select || plan[x].op.is_constant())
        };
        ty.is_vector()
            && ty.is_float()
            && plan[plan[select].operands[2]].op.is_constant()
            && plan.users(select).any(is_shielded)
    }

    /// What a masked store should be given for `data`. With AVX-512, LLVM merges a truncation into the
    /// store, and if it then finds one lane active, it stores that lane at its old width.
    pub(super) fn fenced_for_masked_store(&self, ty: Type, data: Val) -> Option<Val> {
        let is_at_risk = ty.is_int() && ty.bits() < 64 && ty.fixed_lanes().is_some() && self.isa.is_x86();
        if is_at_risk { self.opaque_copy(ty, data) } else { Some(data) }
    }

    /// What the shuffle or extraction `recipe` should be given for its operand `source`, which is `vector`.
    ///
    /// With VBMI, instruction selection may never end on a shuffle of more than 32 bytes that repeats a
    /// lane of an arithmetic result. Lanes that are extracted and broadcast become such a shuffle too.
    pub(super) fn fenced_for_moving(&self, recipe: &Recipe, source: Value, vector: Val) -> Option<Val> {
        let ty = self.plan.ty(source);
        let longest = ty.fixed_lanes().max(recipe.ty.fixed_lanes()).unwrap_or(0);
        let is_plain =
            matches!(self.plan[source].op, Op::Load | Op::Phi) || self.plan[source].op.is_constant();
        let is_at_risk = ty.element() == Type::I8 && longest > 32 && !is_plain && self.isa.has("avx512vbmi");
        let is_fenced = (is_at_risk && self.may_repeat_lanes(recipe)) || self.raises_block(recipe, source);
        if is_fenced { self.opaque_copy(ty, vector) } else { Some(vector) }
    }

    /// Whether `recipe` moves the lower half of another shuffle up, over a constant. LLVM would make one
    /// shuffle of the two, and then insert into a register whose last value it waits for.
    fn raises_block(&self, recipe: &Recipe, source: Value) -> bool {
        let (Op::Shuffle(positions), Op::Shuffle(_)) = (&recipe.op, &self.plan[source].op) else {
            return false;
        };
        let half = positions.len() / 2;
        self.isa.is_x86()
            && positions.len() as u32 * recipe.ty.bits() == 256
            && matches!(recipe.operands[..], [first, second] if first == source && self.plan[second].op.is_constant())
            && positions[half..].iter().copied().eq((0..half as u32).map(Some))
    }

    fn may_repeat_lanes(&self, recipe: &Recipe) -> bool {
        let Op::Shuffle(positions) = &recipe.op else { return true };
        let length = self.plan.ty(recipe.first()).fixed_lanes().unwrap_or(1);
        let origins =
            positions.iter().flatten().map(|&at| (recipe.operands[(at / length) as usize], at % length));
        let mut variable = origins.filter(|&(source, _)| !self.plan[source].op.is_constant());
        let mut seen = FxHashSet::default();
        // A poison lane may be given any other's value.
        positions.iter().flatten().count() == 1 || !variable.all(|origin| seen.insert(origin))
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
        let (count, bits) = (ty.fixed_lanes()?, ty.bits());
        if ty.is_ptr() || !matches!(bits, 8 | 16 | 32 | 64) {
            return Some(vector);
        }
        let fit = |x, length| self.b.shuffle(x, x, (0..length).map(|lane| (lane < count).then_some(lane)));
        let padded = count.next_multiple_of(128 / bits);
        let (whole, floats) = match bits {
            64 => (ty.with_lanes(Lanes::fixed(padded)), Type::F64.with_lanes(Lanes::fixed(padded))),
            _ => {
                (ty.with_lanes(Lanes::fixed(padded)), Type::F32.with_lanes(Lanes::fixed(padded * bits / 32)))
            }
        };
        let vector = if padded == count { vector } else { fit(vector, padded) };
        let vector = if bits < 32 { self.b.freeze(vector) } else { vector };
        let hidden = self.call(
            "arithmetic.fence",
            floats,
            &[self.b.cast(Opcode::LLVMBitCast, vector, self.ty(floats))],
        )?;
        let vector = self.b.cast(Opcode::LLVMBitCast, hidden, self.ty(whole));
        Some(if padded == count { vector } else { fit(vector, count) })
    }
}
