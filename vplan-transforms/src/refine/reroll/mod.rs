//! Rolls up what an unrolled inner loop does to each field of a record into one operation on longer
//! vectors, so that records need not be taken apart and put together again.
//!
//! ```text
//! %a0 = deinterleave %a, 0 of 2
//! %a1 = deinterleave %a, 1 of 2
//! %b0 = mul %a0, 3                    =>    %b = mul <vf*2 x i32> %a, 3
//! %b1 = mul %a1, 3
//! %b = interleave %b0, %b1
//! ```
//!
//! The fields may meet again in an `interleave`, in the bits of an integer, or in a running sum.

mod bits;
mod bundle;
mod sums;

use vplan_core::{Builder, Op, Plan, Target};

use self::bundle::Bundles;
use super::{supersede, vector_recipes};
use crate::tidy::{remove_dead_recipes, share_recipes};

pub(super) fn reroll_fields(plan: &mut Plan, target: &dyn Target) {
    let takes_apart = |value| matches!(plan[value].op, Op::Deinterleave(_));
    if !plan.blocks().any(|block| plan.recipes(block).any(takes_apart)) {
        return;
    }
    share_recipes(plan);
    for root in vector_recipes(plan, |recipe| recipe.op == Op::Interleave) {
        if let Some(bundles) = Bundles::of(plan, &plan[root].operands) {
            let rolled = bundles.emit(&mut Builder::before(plan, root));
            supersede(plan, root, rolled);
        }
    }
    bits::pack_comparisons(plan, target);
    sums::reroll_sums(plan);
    remove_dead_recipes(plan, &[]);
}
