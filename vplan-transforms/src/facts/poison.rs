//! Which values are sure not to be poison.

use vplan_core::{Binary, Cast, Flags, Op, Plan, Unary, Value};

use crate::pattern::{Shape, any, any_binary, uint};

/// Whether no lane of `value` can be poison.
pub(crate) fn is_never_poison(plan: &Plan, value: Value) -> bool {
    fn search(plan: &Plan, value: Value, depth: u32) -> bool {
        use Binary::*;
        let recipe = &plan[value];
        let passes_on = match &recipe.op {
            Op::Const(_) | Op::Unary(Unary::Freeze) | Op::StepVector | Op::LaneCount(_) => return true,
            Op::ConstVector(lanes) => return lanes.iter().all(Option::is_some),
            Op::Param(_) => return plan.facts(value).is_some_and(|facts| facts.noundef),
            Op::Shuffle(positions) => positions.iter().all(Option::is_some),
            Op::Binary(Shl | LShr | AShr) => any_binary(any, uint)
                .of_recipe(plan, recipe)
                .is_some_and(|(.., by)| by < recipe.ty.bits().into()),
            Op::Binary(op) => matches!(op, Add | Sub | Mul | And | Or | Xor | SMin | SMax | UMin | UMax),
            Op::Cast(cast) => matches!(cast, Cast::Trunc | Cast::ZExt | Cast::SExt | Cast::Bitcast),
            op => matches!(
                op,
                Op::Compare(_) | Op::Select | Op::Splat | Op::Reverse | Op::Concat | Op::Interleave
            ),
        };
        passes_on
            && depth > 0
            && !recipe.flags.intersects(Flags::POISONING)
            && recipe.inputs().all(|input| search(plan, input, depth - 1))
    }
    search(plan, value, 4)
}
