//! Rolls up what an unrolled inner loop does to each field of a record, where the fields meet again
//! in the bits of an integer, in a running sum or in the test of a search.
//! The records then need not be taken apart.

mod bits;
mod searches;
mod sums;

use vplan_core::{Op, Plan};

use crate::Context;
use crate::cleanup::{remove_dead_recipes, share_recipes};

pub(super) fn reroll_fields(plan: &mut Plan, context: &Context<'_>) {
    if !plan.all_recipes().any(|(_, recipe)| matches!(recipe.op, Op::Deinterleave(_))) {
        return;
    }
    share_recipes(plan);
    bits::pack_comparisons(plan, context);
    sums::reroll_sums(plan, context.regrouping);
    searches::reroll_searches(plan, context.regrouping);
    remove_dead_recipes(plan, &[]);
}
