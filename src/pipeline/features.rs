//! Counts what a loop is made of.

use vplan_core::analysis::{LoopId, Loops};
use vplan_core::{Op, Plan};

use crate::Features;

/// The features that need no analysis.
pub(super) fn count(plan: &Plan, loops: &Loops, id: LoopId) -> Features {
    let this = &loops[id];
    let mut features = Features {
        depth: this.depth,
        inner_loops: this.children.len() as u32,
        blocks: this.blocks.len() as u32,
        exits: loops.exits(plan, id).len() as u32,
        phis: plan.phis(this.header).count() as u32,
        ..Features::default()
    };
    for value in this.blocks.iter().flat_map(|&block| plan.recipes(block)) {
        features.recipes += 1;
        features.loads += u32::from(plan[value].op == Op::Load);
        features.stores += u32::from(plan[value].op == Op::Store);
    }
    features
}
