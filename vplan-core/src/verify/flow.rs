//! The invariants of blocks, edges and the order of definitions and uses.

use rustc_hash::FxHashSet;

use super::{Invariant, Result};
use crate::analysis::Cfg;
use crate::{Block, Op, Plan, Value, ValueMap, ValueSet};

pub(super) fn check_block(plan: &Plan, block: Block) -> Result {
    let mut past_phis = false;
    for value in plan.recipes(block) {
        let op = &plan[value].op;
        if matches!(op, Op::Phi) && past_phis {
            return Err(Invariant::BlockShape.broken_by(plan, value, "phis come first in a block"));
        }
        if let Some(next) = plan.next(value).filter(|_| op.is_terminator()) {
            return Err(Invariant::BlockShape.broken_by(plan, next, "it follows the block's terminator"));
        }
        past_phis = !matches!(op, Op::Phi);
        check_edges(plan, value)?;
    }
    match plan.terminator(block) {
        Some(_) => Ok(()),
        None => Err(Invariant::BlockShape.broken_in(plan, block, "it must end in a jump, branch or return")),
    }
}

fn check_edges(plan: &Plan, value: Value) -> Result {
    let recipe = &plan[value];
    let broken = |detail: &str| Err(Invariant::Edges.broken_by(plan, value, detail));
    let expected = match &recipe.op {
        Op::Phi => recipe.operands.len(),
        Op::Jump => 1,
        Op::Branch => 2,
        Op::Switch(cases) if cases.iter().collect::<FxHashSet<_>>().len() < cases.len() => {
            return broken("a case appears twice");
        }
        Op::Switch(cases) => cases.len() + 1,
        _ => 0,
    };
    if recipe.blocks.len() != expected {
        broken(&format!("the number of its blocks must be {expected}, not {}", recipe.blocks.len()))
    } else if !recipe.blocks.iter().all(|&block| plan.contains_block(block)) {
        broken("it names a block that was removed")
    } else if !matches!(recipe.op, Op::Phi) && recipe.blocks.contains(&plan.entry()) {
        broken("nothing may go to the entry block; put another block first")
    } else {
        Ok(())
    }
}

pub(super) fn check_uses(plan: &Plan) -> Result {
    let cfg = Cfg::new(plan);
    let mut defined = ValueSet::new(plan);
    for &block in cfg.order() {
        for value in plan.recipes(block) {
            let recipe = &plan[value];
            let reaches = |input, to| {
                plan.block_of(input)
                    .is_none_or(|home| home == to || (cfg.is_reachable(home) && cfg.dominates(home, to)))
            };
            let missing = if matches!(recipe.op, Op::Phi) {
                check_phi_edges(plan, &cfg, block, value)?;
                let mut incoming = recipe.incoming().filter(|&(from, _)| cfg.is_reachable(from));
                incoming.find(|&(from, input)| !reaches(input, from)).map(|(_, input)| input)
            } else {
                let is_ready = |input| match plan.block_of(input) {
                    Some(home) if home == block => defined.contains(input),
                    home => home.is_none() || reaches(input, block),
                };
                recipe.inputs().find(|&input| !is_ready(input))
            };
            if let Some(input) = missing {
                let detail = format!("`{:.200}` does not come before it on every path", plan.describe(input));
                return Err(Invariant::Dominance.broken_by(plan, value, detail));
            }
            defined.insert(value);
        }
    }
    if cfg.order().len() < plan.blocks().len() { check_unreachable(plan, &cfg) } else { Ok(()) }
}

fn check_phi_edges(plan: &Plan, cfg: &Cfg, block: Block, phi: Value) -> Result {
    if block != plan.entry() && *plan[phi].blocks == *cfg.predecessors(block) {
        return Ok(());
    }
    let mut from = plan[phi].blocks.clone();
    from.retain(|from| cfg.is_reachable(*from));
    from.sort_unstable_by_key(|&from| cfg.position(from));
    if block == plan.entry() {
        Err(Invariant::PhiEdges.broken_by(plan, phi, "the entry block has no predecessor"))
    } else if *from != *cfg.predecessors(block) {
        let names: Vec<_> = cfg.predecessors(block).iter().map(|&from| plan.block_name(from)).collect();
        let detail = format!("it needs one operand from each of: {:.200}", names.join(", "));
        Err(Invariant::PhiEdges.broken_by(plan, phi, detail))
    } else {
        Ok(())
    }
}

/// Peels off the unreachable recipes whose inputs are all peeled. What remains depends on itself.
fn check_unreachable(plan: &Plan, cfg: &Cfg) -> Result {
    let is_open = |value: Value| {
        plan[value].op != Op::Phi && plan.block_of(value).is_some_and(|block| !cfg.is_reachable(block))
    };
    let recipes =
        plan.blocks().filter(|&block| !cfg.is_reachable(block)).flat_map(|block| plan.recipes(block));
    let open_inputs = |value: Value| (value, plan[value].inputs().filter(|&input| is_open(input)).count());
    let mut open: ValueMap<usize> = recipes.filter(|&value| is_open(value)).map(open_inputs).collect();
    let mut ready: Vec<Value> =
        open.iter().filter(|&(_, &count)| count == 0).map(|(value, _)| value).collect();
    while let Some(value) = ready.pop() {
        open.remove(value);
        for user in plan.users(value).filter(|&user| is_open(user)) {
            open[user] -= 1;
            ready.extend((open[user] == 0).then_some(user));
        }
    }
    match open.keys().next() {
        Some(value) => {
            Err(Invariant::Dominance.broken_by(plan, value, "it is on a cycle that passes no phi"))
        }
        None => Ok(()),
    }
}
