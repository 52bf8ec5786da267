//! Removes the blocks that the entry does not lead to.

use smallvec::SmallVec;
use vplan_core::analysis::Cfg;
use vplan_core::{Block, Plan, Value};

/// Removes the blocks that the entry does not lead to.
pub fn remove_unreachable_blocks(plan: &mut Plan) {
    let cfg = Cfg::new(plan);
    if cfg.order().len() == plan.blocks().len() {
        return;
    }
    let unreachable: Vec<Block> = plan.blocks().filter(|&block| !cfg.is_reachable(block)).collect();
    for &block in &unreachable {
        let successors = plan.successors(block).iter().copied();
        for successor in successors.filter(|&to| cfg.is_reachable(to)).collect::<SmallVec<[_; 2]>>() {
            plan.remove_predecessor(successor, block);
        }
    }
    let recipes: Vec<Value> = plan.recipes_in(&unreachable).collect();
    plan.erase_all(&recipes);
    unreachable.into_iter().for_each(|block| plan.remove_block(block));
}
