//! Counts what a loop is made of.

use vplan_core::analysis::{LoopId, Loops};
use vplan_core::{Op, Plan};

use crate::Features;

/// The features that need no analysis.
pub(super) fn count(plan: &Plan, loops: &Loops, id: LoopId) -> Features {
    let this = &loops[id];
    let mut features = Features::default();
    features.depth = this.depth;
    features.inner_loops = this.children.len() as u32;
    features.blocks = this.blocks.len() as u32;
    features.exits = loops.exits(plan, id).len() as u32;
    features.phis = plan.phis(this.header).count() as u32;
    for value in this.blocks.iter().flat_map(|&block| plan.recipes(block)) {
        features.recipes += 1;
        features.loads += u32::from(plan[value].op == Op::Load);
        features.stores += u32::from(plan[value].op == Op::Store);
    }
    features
}
