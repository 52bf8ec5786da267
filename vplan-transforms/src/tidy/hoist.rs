//! Moves each recipe that may run anywhere out of the loops in which its operands do not change.
//!
//! ```text
//! before:                     before:
//! loop:                 =>      %k = mul %a, %b
//!   %k = mul %a, %b           loop:
//! ```

use vplan_core::Plan;
use vplan_core::analysis::{Cfg, Loops};

pub(crate) fn hoist(plan: &mut Plan) {
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    let mut recipes = Vec::with_capacity(plan.size());
    for &block in cfg.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        recipes.clear();
        recipes.extend(plan.recipes(block).filter(|&value| plan.is_speculatable(value)));
        for &value in &recipes {
            let varies_in =
                |id| plan[value].inputs().filter_map(|x| plan.block_of(x)).any(|at| loops.contains(id, at));
            let outermost = loops.around(block).take_while(|&id| !varies_in(id)).last();
            let before = outermost.and_then(|id| cfg.dominator(loops[id].header));
            // The block before a loop may belong to another one, where the recipe would run too often.
            let before = before.filter(|&at| loops.innermost(at).is_none_or(|id| loops.contains(id, block)));
            if let Some(anchor) = before.and_then(|before| plan.terminator(before)) {
                plan.move_before(value, anchor);
            }
        }
    }
}
