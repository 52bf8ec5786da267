//! Gives a loop of its own to the iterations that are sure to stay off a slow path, which is taken only
//! when an induction meets a limit: to grow a vector, flush a buffer, or move on to the next row.
//!
//! ```text
//! loop:                                   strip.check:
//!   branch %keep, push, latch               %room = %capacity - %length
//! push:                                     branch (uge %room, 16), strip, loop
//!   branch (eq %length, %capacity),  =>   strip:
//!          grow, store                      %room iterations without `push` and `grow`; then strip.check
//! grow:                                   loop:
//!   call; jump store                        as it was; after an iteration through `grow`, strip.check
//! ```
//!
//! An iteration brings the induction at most one step nearer, so in a strip every such test would pass.
//! The strip is a counted loop with no call, and the planner takes it like any other.

mod cells;
mod copy;
mod path;
mod room;
mod turn;

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Binary, Block, Builder, Emit, Feature, Op, Plan, Predicate, Target, Type, Value, can_emit};

use self::copy::Strip;
use self::path::FastPath;
use super::canonicalize_loops;
use super::recover::is_polled;
use crate::cleanup::remove_dead_recipes;

/// A shorter strip would fill few vectors, and not repay its set-up.
const MIN_STRIP: i64 = 16;

/// Does so for each such loop of a canonical plan, and says whether there was any.
pub fn strip_mine_fast_paths(plan: &mut Plan, target: &dyn Target) -> bool {
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    let mut done: Vec<LoopId> = Vec::new();
    // Inner loops come first. The forest no longer describes a loop around one that was changed.
    for id in loops.ids().rev() {
        if done.iter().all(|&inner| !loops.contains(id, loops[inner].header))
            && !(target.has(Feature::CompiledInput) && is_polled(plan, &loops, id))
            && let Some(path) = FastPath::of(plan, &cfg, &loops, id)
            && strip_mine(plan, &path, target)
        {
            tracing::debug!(header = plan.block_name(path.header), "the fast path has a loop of its own");
            done.push(id);
        }
    }
    if !done.is_empty() {
        canonicalize_loops(plan);
        remove_dead_recipes(plan, &[]);
    }
    !done.is_empty()
}

/// The strip is first built out of reach, since only there is it plain what its inductions are.
fn strip_mine(plan: &mut Plan, path: &FastPath, target: &dyn Target) -> bool {
    let strip = Strip::copy(plan, path);
    let room = room::measure(plan, path, &strip).filter(|_| is_allowed(plan, strip.check, target));
    let Some(room) = room else {
        let blocks: Vec<Block> = strip.blocks.iter().copied().chain([strip.check]).collect();
        plan.erase_all(&blocks.iter().flat_map(|&block| plan.recipes(block)).collect::<Vec<_>>());
        blocks.into_iter().for_each(|block| plan.remove_block(block));
        return false;
    };
    count_iterations(plan, path, &strip, room.iterations);
    connect_exits(plan, &strip);
    turn::return_to_check(plan, path, &strip, room.carried);
    true
}

/// Nothing lowers the block that measures the room, so the host must take it as it is. It reads the
/// cells before the loop would.
fn is_allowed(plan: &Plan, check: Block, target: &dyn Target) -> bool {
    plan.recipes(check).map(|value| &plan[value]).all(|recipe| match recipe.op {
        Op::Load => !target.has(Feature::CheckedMemory),
        _ => can_emit(plan, recipe, target),
    })
}

/// Runs the strip for `room` iterations if that is enough, and else the loop.
fn count_iterations(plan: &mut Plan, path: &FastPath, strip: &Strip, room: Value) {
    let (header, end) = (strip.blocks[0], plan.add_block("strip.end"));
    let mut hints = *plan.hints(path.header);
    hints.source = path.search.and_then(|search| plan.hints(search).source).or(hints.source);
    hints.expected_trips = None;
    (*plan.hints_mut(header), plan.hints_mut(strip.check).source) = (hints, hints.source);

    let index = Type::int(plan.layout().pointer_bits.max(32));
    let mut b = Builder::at_end(plan, strip.check);
    b.set_source(hints.source);
    let (is_enough, length) = (b.compare_int(Predicate::Uge, room, MIN_STRIP), b.resize(room, index, false));
    b.branch(is_enough, header, path.header);
    b.switch_to(header);
    let left = b.phi(index, &[(strip.check, length)]);
    b.switch_to(strip.latch);
    let fewer = b.binary_int(Binary::Add, left, -1);
    let goes_on = b.compare_int(Predicate::Ne, fewer, 0);
    b.branch(goes_on, header, end);
    plan.add_incoming(left, strip.latch, fewer);

    let end = cells::write_back(plan, end, strip, &strip.cells_at_latch, false);
    Builder::at_end(plan, end).jump(strip.check);
    for (&first, &next) in strip.starts.iter().zip(&strip.nexts) {
        plan.add_incoming(first, end, next);
    }
}

/// Leads each exit of the strip to the loop's own, with the same live-outs.
fn connect_exits(plan: &mut Plan, strip: &Strip) {
    for exit in &strip.exits {
        let last = cells::write_back(plan, exit.block, strip, &exit.cells, true);
        Builder::at_end(plan, last).jump(exit.to);
        for (phi, &result) in plan.phis(exit.to).zip(&exit.results).collect::<Vec<_>>() {
            plan.add_incoming(phi, last, result);
        }
    }
}
