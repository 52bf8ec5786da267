//! Leads an iteration that took the slow path back to the strip's check, since it may have made room.
//! It ends in a copy of the blocks after that path, so the other iterations pay nothing for this.
//! Where one slow path may follow another, as with two pushes, a flag takes the place of that copy.

use rustc_hash::FxHashMap;
use vplan_core::analysis::Cfg;
use vplan_core::{Binary, Block, Builder, Emit, Op, Plan, Predicate, Type, Value};

use super::MIN_STRIP;
use super::copy::Strip;
use super::path::FastPath;
use super::room::{Limit, number};

/// Also makes the check the way into the loop.
pub(super) fn return_to_check(plan: &mut Plan, path: &FastPath, strip: &Strip, carried: Option<Limit>) {
    let turn = plan.add_block("strip.turn");
    let mut onward = path.tail.iter().flat_map(|&block| plan.successors(block));
    let is_last = !onward.any(|to| path.slow.contains(to));
    let values = if is_last { copy_tail(plan, path, turn) } else { FxHashMap::default() };
    let latch = if is_last { path.latch } else { flag_slow_iterations(plan, path, turn) };
    plan.redirect(path.preheader, path.header, strip.check);

    let mut nexts = FxHashMap::default();
    for (phi, &first) in plan.phis(path.header).zip(&strip.starts).collect::<Vec<_>>() {
        let start = plan.remove_incoming(phi, path.preheader).expect("it is a predecessor");
        let next = plan[phi].incoming_from(latch).expect("it is a predecessor");
        let next = values.get(&next).copied().unwrap_or(next);
        plan.add_incoming(first, path.preheader, start);
        plan.add_incoming(first, turn, next);
        plan.add_incoming(phi, strip.check, first);
        if carried.is_some() {
            plan.add_incoming(phi, turn, next);
        }
        nexts.insert(first, next);
    }
    let mut b = Builder::at_end(plan, turn);
    if let Some(Limit { counter, limit, step }) = carried {
        // One comparison spares a short row the whole check.
        let (from, to) = (number(&mut b, nexts[&counter]), number(&mut b, nexts[&limit]));
        let distance = b.binary(Binary::Sub, to, from);
        let may_fit = b.compare_int(Predicate::Uge, distance, MIN_STRIP * step as i64);
        b.branch(may_fit, strip.check, path.header);
    } else {
        b.jump(strip.check);
        // The loop runs only what the strips leave over.
        plan.hints_mut(path.header).vectorized = true;
    }
}

/// Leads the latch to `turn` in each iteration that has been through a slow block. Gives the new latch.
fn flag_slow_iterations(plan: &mut Plan, path: &FastPath, turn: Block) -> Block {
    let [no, yes] = [0, 1].map(|truth| plan.constant(Type::BOOL, truth));
    let (cfg, mut flags) = (Cfg::new(plan), FxHashMap::default());
    for &block in &path.tail {
        let flag = |from| if path.slow.contains(from) { yes } else { flags.get(from).copied().unwrap_or(no) };
        let incoming: Vec<_> = cfg.predecessors(block).iter().map(|from| (*from, flag(from))).collect();
        flags.insert(block, Builder::at_end(plan, block).phi(Type::BOOL, &incoming));
    }
    let latch = plan.add_block("strip.flag");
    Builder::at_end(plan, latch).branch(flags[&path.latch], turn, path.header);
    plan.redirect(path.latch, path.header, latch);
    plan.replace_predecessor(path.header, path.latch, latch);
    latch
}

/// Gives the slow blocks a tail of their own, which ends in `turn`, and returns each value's copy.
///
/// No slow block comes after the tail. So what dominates a use in it either dominates the slow blocks
/// too, or lies in the tail and is copied with it.
fn copy_tail(plan: &mut Plan, path: &FastPath, turn: Block) -> FxHashMap<Value, Value> {
    let blocks: FxHashMap<Block, Block> =
        path.tail.iter().map(|&block| (block, plan.add_block("strip.tail"))).collect();
    let mut values = FxHashMap::<Value, Value>::default();
    for &block in &path.tail {
        let copy = blocks[&block];
        for value in plan.recipes(block).collect::<Vec<_>>() {
            let mut recipe = plan[value].map_inputs(|input| values.get(&input).copied().unwrap_or(input));
            if recipe.op == Op::Phi {
                let source = |from: Block| {
                    if path.slow.contains(&from) { Some(from) } else { blocks.get(&from).copied() }
                };
                let incoming: Vec<_> =
                    recipe.incoming().filter_map(|(from, passed)| Some((source(from)?, passed))).collect();
                for &(from, _) in incoming.iter().filter(|(from, _)| path.slow.contains(from)) {
                    plan.remove_incoming(value, from);
                }
                values.insert(value, Builder::at_end(plan, copy).phi(recipe.ty, &incoming));
                continue;
            }
            for to in &mut recipe.blocks {
                match blocks.get(to) {
                    Some(&inside) => *to = inside,
                    None if *to == path.header => *to = turn,
                    None => pass_live_outs(plan, *to, [block, copy], &values),
                }
            }
            values.insert(value, plan.append(copy, recipe));
        }
    }
    for last in path.slow.iter().filter_map(|&block| plan.terminator(block)).collect::<Vec<_>>() {
        for to in plan[last].blocks.clone() {
            blocks.get(&to).into_iter().for_each(|&copy| plan.replace_block(last, to, copy));
        }
    }
    values
}

fn pass_live_outs(
    plan: &mut Plan,
    exit: Block,
    [original, copy]: [Block; 2],
    values: &FxHashMap<Value, Value>,
) {
    for phi in plan.phis(exit).collect::<Vec<_>>() {
        let result = plan[phi].incoming_from(original).expect("it is a predecessor");
        plan.add_incoming(phi, copy, values.get(&result).copied().unwrap_or(result));
    }
}
