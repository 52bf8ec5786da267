//! Makes all exits of a loop meet in one block, so that the loop around it can treat it as one step.
//!
//! ```text
//! branch %a, found, …            branch %a, join, …
//! branch %b, spent, …      =>    branch %b, join, …
//!                              join:
//!                                %exit = phi 0, 1
//!                                switch %exit, found, 1: spent
//! ```

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Builder, Emit, Op, Plan, Recipe, Type, Value};

pub(super) fn join_exits(plan: &mut Plan, _: &Cfg, loops: &Loops, id: LoopId) {
    let exits = loops.exits(plan, id);
    // Two exits leave one block only if the loop could not be flattened.
    if exits.len() < 2 || exits.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return;
    }
    let join = plan.add_block("join");
    for &(from, exit) in &exits {
        plan.redirect(from, exit, join);
    }
    match common_destination(plan, &exits) {
        Some(destination) => bypass(plan, &exits, join, destination),
        None => dispatch(plan, &exits, join),
    }
}

/// The block to which every exit does nothing but jump.
fn common_destination(plan: &Plan, exits: &[(Block, Block)]) -> Option<Block> {
    let destination = |exit| {
        let first = plan.recipes(exit).find(|&value| plan[value].op != Op::Phi)?;
        (plan[first].op == Op::Jump).then(|| plan[first].blocks[0])
    };
    destination(exits[0].1).filter(|&to| exits.iter().all(|&(_, exit)| destination(exit) == Some(to)))
}

/// Lets `join` stand in for all the exit blocks.
fn bypass(plan: &mut Plan, exits: &[(Block, Block)], join: Block, destination: Block) {
    for phi in exits.iter().flat_map(|&(_, exit)| plan.phis(exit)).collect::<Vec<_>>() {
        plan.replace_all_uses(phi, plan[phi].first());
    }
    for phi in plan.phis(destination).collect::<Vec<_>>() {
        let incoming: Vec<_> =
            exits.iter().filter_map(|&(from, exit)| Some((from, plan.remove_incoming(phi, exit)?))).collect();
        let ty = plan.ty(phi);
        let joined = Builder::at_end(plan, join).phi(ty, &incoming);
        plan.add_incoming(phi, join, joined);
    }
    Builder::at_end(plan, join).jump(destination);
    for &(_, exit) in exits {
        plan.erase_all(&plan.recipes(exit).collect::<Vec<_>>());
        plan.remove_block(exit);
    }
}

/// Lets `join` go on to the exit that was meant.
fn dispatch(plan: &mut Plan, exits: &[(Block, Block)], join: Block) {
    let mut b = Builder::at_end(plan, join);
    let mut numbers = Vec::new();
    for (number, &(from, exit)) in exits.iter().enumerate() {
        numbers.push((from, b.constant(Type::I32, number as u64)));
        for phi in b.plan().phis(exit).collect::<Vec<Value>>() {
            let (value, unused) = (b.plan()[phi].first(), b.poison(b.ty(phi)));
            let incoming: Vec<_> =
                exits.iter().map(|&(other, _)| (other, if other == from { value } else { unused })).collect();
            let joined = b.phi(b.ty(phi), &incoming);
            b.plan_mut().replace_all_uses(phi, joined);
            b.plan_mut().erase(phi);
        }
    }
    let number = b.phi(Type::I32, &numbers);
    let blocks: Vec<Block> = exits.iter().map(|&(_, exit)| exit).collect();
    let cases = (1..exits.len() as u64).collect();
    b.emit(Recipe::new(Op::Switch(cases), Type::VOID, &[number]).with_blocks(&blocks));
}
