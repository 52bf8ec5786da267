//! Gives every loop the same outline: one block before it, one latch, a block of its own on each
//! exit edge, and a phi there for each value that is used after the loop.
//!
//! ```text
//! loop:                           loop:
//!   %s = add %x, %y                 %s = add %x, %y
//!   branch %c, loop, after   =>     branch %c, loop, exit
//! after:                          exit:
//!   return %s                       %t = phi %s
//!                                   jump after
//!                                 after:
//!                                   return %t
//! ```

use rustc_hash::FxHashMap;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Builder, Emit, Op, Plan, Recipe, Value};

use crate::cleanup::remove_unreachable_blocks;

/// Gives every loop a preheader, one latch, and exits of its own with phis for its live-outs.
pub fn canonicalize_loops(plan: &mut Plan) {
    let mut cfg = Cfg::new(plan);
    if cfg.order().len() < plan.blocks().len() {
        remove_unreachable_blocks(plan);
    }
    let mut loops = Loops::new(&cfg);
    for outline in [give_entry_and_latch, give_exits] {
        let before = plan.blocks().len();
        loops.ids().rev().for_each(|id| outline(plan, &cfg, &loops, id));
        if plan.blocks().len() != before {
            cfg = Cfg::new(plan);
            loops = Loops::new(&cfg);
        }
    }
    close_loops(plan, &cfg, &loops);
}

fn give_entry_and_latch(plan: &mut Plan, cfg: &Cfg, loops: &Loops, id: LoopId) {
    let (header, latches) = (loops[id].header, &loops[id].latches);
    if loops.preheader(plan, cfg, id).is_none() {
        let mut entries = cfg.predecessors(header).to_vec();
        entries.retain(|from| !latches.contains(from));
        funnel(plan, &entries, header, "preheader");
    }
    if latches.len() > 1 {
        funnel(plan, latches, header, "latch");
    }
}

fn give_exits(plan: &mut Plan, cfg: &Cfg, loops: &Loops, id: LoopId) {
    for (from, to) in loops.exits(plan, id) {
        // A block that the graph does not know was put on this edge for a loop further in.
        if cfg.is_reachable(to) && cfg.predecessors(to).len() > 1 {
            funnel(plan, &[from], to, "exit");
        }
    }
}

/// Leads the edges from `sources` to `to` through a new block.
pub(super) fn funnel(plan: &mut Plan, sources: &[Block], to: Block, name: &'static str) -> Block {
    let block = plan.add_block(name);
    for phi in plan.phis(to).collect::<Vec<_>>() {
        let incoming: Vec<_> =
            sources.iter().filter_map(|&from| Some((from, plan.remove_incoming(phi, from)?))).collect();
        let (ty, first) = (plan.ty(phi), incoming[0].1);
        let same = incoming.iter().all(|&(_, value)| value == first);
        let value = if same { first } else { Builder::at_end(plan, block).phi(ty, &incoming) };
        plan.add_incoming(phi, block, value);
    }
    Builder::at_end(plan, block).jump(to);
    for &from in sources {
        plan.redirect(from, to, block);
    }
    block
}

/// Routes every use of a value outside its loop through a phi on the loop's exits.
fn close_loops(plan: &mut Plan, cfg: &Cfg, loops: &Loops) {
    let inside = cfg.order().iter().filter(|&&block| loops.innermost(block).is_some());
    let mut work: Vec<Value> = inside.flat_map(|&block| plan.recipes(block)).collect();
    while let Some(value) = work.pop() {
        let Some(id) = plan.block_of(value).and_then(|block| loops.innermost(block)) else { continue };
        let is_outside = |user| plan.block_of(user).is_some_and(|block| !loops.contains(id, block));
        let mut users: Vec<Value> = plan.users(value).filter(|&user| is_outside(user)).collect();
        let mut phis = FxHashMap::default();
        while let Some(user) = users.pop() {
            let mut reaching = |plan: &mut Plan, mut block: Block| {
                if loops.contains(id, block) {
                    return value;
                }
                while let Some(above) = cfg.dominator(block).filter(|&above| !loops.contains(id, above)) {
                    block = above;
                }
                *phis.entry(block).or_insert_with(|| {
                    let from = cfg.predecessors(block);
                    let phi = Recipe::new(Op::Phi, plan.ty(value), &vec![value; from.len()]);
                    let phi = plan.prepend(block, phi.with_blocks(from));
                    users.push(phi);
                    work.push(phi);
                    phi
                })
            };
            let (recipe, block) = (plan[user].clone(), plan.block_of(user).expect("users are placed"));
            for (position, _) in recipe.operands.iter().enumerate().filter(|&(_, &x)| x == value) {
                let closed =
                    reaching(plan, if recipe.op == Op::Phi { recipe.blocks[position] } else { block });
                plan.set_operand(user, position, closed);
            }
            if recipe.mask == Some(value) {
                let closed = reaching(plan, block);
                plan.set_mask(user, Some(closed));
            }
        }
    }
}
