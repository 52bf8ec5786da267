//! Gives a loop of its own to the short way round a loop that cannot be vectorized as a whole: one whose
//! cursor moves by what it reads, as a decoder's does, or that makes a call for some elements. A run of plain
//! elements is then a search, which can be.
//!
//! ```text
//! while (i < n) {                       while (i < n) {
//!   if (s[i] < 0x80) i += 1;      =>      while (s[i] < 0x80) if (++i >= n) return;
//!   else i += decode(s + i);              i += decode(s + i);
//! }                                     }
//! ```
//!
//! Only the latch is copied, so every iteration does what it did. A call may write anything, since the
//! search reads all anew after it.

use rustc_hash::FxHashMap;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Effects, Op, Plan, Value};

use super::canonical::{canonicalize_loops, funnel};
use crate::pattern::{Pattern, add, any, int, ptr_add};

/// The most blocks before the latch on the short way, and the most recipes in each and in the latch.
const LIMITS: (usize, usize) = (3, 16);

/// The iterations expected of a run. Unlike most searches within a loop it is long: a test that nearly all
/// elements pass is why the loop was written so.
const EXPECTED_RUN: u32 = 1024;

/// An address is followed this far to its cursor.
const DEPTH: u32 = 3;

/// Nests each such loop of a canonical plan, and says whether there was any.
pub fn nest_plain_runs(plan: &mut Plan) -> bool {
    let is_join = |x: Value| plan[x].op == Op::Phi;
    let is_stepped = |x: Value| is_join(x) || (plan[x].op.is_lanewise() && plan[x].inputs().all(is_join));
    let has_uneven_step = |block| plan.phis(block).any(|phi| plan[phi].inputs().any(is_stepped));
    if !plan.blocks().any(|block| has_uneven_step(block) || calls(plan, block)) {
        return false;
    }
    let cfg = &Cfg::new(plan);
    let loops = &Loops::new(cfg);
    let ways: Vec<_> = loops.ids().filter_map(|id| Some((id, short_way(plan, cfg, loops, id)?))).collect();
    for &(id, last) in &ways {
        nest(plan, loops[id].header, loops[id].latches[0], last);
    }
    if !ways.is_empty() {
        canonicalize_loops(plan);
    }
    !ways.is_empty()
}

fn calls(plan: &Plan, block: Block) -> bool {
    plan.recipes(block)
        .any(|value| matches!(&plan[value].op, Op::Opaque(call) if call.effects == Effects::Any))
}

/// The block from which the short way goes to the latch.
fn short_way(plan: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Block> {
    let (header, latch) = (loops[id].header, loops[id].latches[0]);
    let (hints, is_own) = (plan.hints(header), |block| loops.innermost(block) == Some(id));
    let is_plain = |block: Block| {
        let is_simple = |value: Value| !matches!(plan[value].op, Op::Opaque(_) | Op::Switch(_));
        is_own(block) && plan.recipes(block).nth(LIMITS.1).is_none() && plan.recipes(block).all(is_simple)
    };
    let is_described = hints.disable || hints.vectorized || hints.independent || hints.cold;
    (!is_described && latch != header && is_plain(latch)).then_some(())?;
    let has_call = loops[id].children.is_empty() && loops[id].blocks.iter().any(|&block| calls(plan, block));
    let is_idle = |block: Block| !plan.recipes(block).any(|value| plan[value].writes_memory());
    let length = |last: Block, is_fit: &dyn Fn(Block) -> bool| {
        let above = |&block: &Block| if let [only] = *cfg.predecessors(block) { Some(only) } else { None };
        let mut way =
            std::iter::successors(Some(last), above).take(LIMITS.0).take_while(|&block| is_fit(block));
        way.position(|block| block == header)
    };
    let way = |&last: &Block| match cursor(plan, header, latch, last)? {
        Cursor::Uneven => Some((length(last, &is_plain)?, last)),
        Cursor::Even if has_call && is_idle(latch) => {
            Some((length(last, &|block| is_plain(block) && is_idle(block))?, last))
        }
        Cursor::Even => None,
    };
    let (_, last) = cfg.predecessors(latch).iter().filter_map(way).min_by_key(|&(length, _)| length)?;
    let is_once = |from, to: Block| plan.successors(from).iter().filter(|&&it| it == to).count() == 1;
    (is_once(last, latch) && is_once(latch, header) && cfg.predecessors(latch).len() > 1).then_some(last)
}

/// How the other ways move a cursor that the short way takes to the next element.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cursor {
    Even,
    Uneven,
}

/// There is an answer if, on the way through `last`, every phi of the header moves by a constant, and one
/// goes on to the next element that the header loads.
fn cursor(plan: &Plan, header: Block, latch: Block, last: Block) -> Option<Cursor> {
    let chosen = |value: Value| {
        let is_joined = plan[value].op == Op::Phi && plan.block_of(value) == Some(latch);
        is_joined.then(|| plan[value].incoming_from(last))?
    };
    // The step of `phi`, and whether the way decides it.
    let step = |phi: Value| {
        let next = plan[phi].incoming_from(latch)?;
        let own = chosen(next).unwrap_or(next);
        let parts =
            add(any, any).of(plan, own).or_else(|| ptr_add(any, any).of(plan, own).map(|(x, y, _)| (x, y)));
        let Some((from, by)) = parts.filter(|_| own != phi) else {
            return (own == phi).then_some((0, false));
        };
        let is_decided = [next, from, by].into_iter().any(|value| chosen(value).is_some());
        let by = int.of(plan, chosen(by).unwrap_or(by))?;
        (chosen(from).unwrap_or(from) == phi).then_some((by, is_decided))
    };
    let is_read = |cursor: Value, by: i64| {
        let loads =
            plan.recipes(header).filter(|&value| plan[value].op == Op::Load && plan.ty(value).is_int());
        let fits =
            |load: Value| by == 1 || (plan.ty(cursor).is_ptr() && by == i64::from(plan.ty(load).bits() / 8));
        loads.filter(|&load| fits(load)).any(|load| follows(plan, plan[load].address(), cursor, DEPTH))
    };
    let cursor = |phi| {
        let (_, is_decided) = step(phi).filter(|&(by, _)| is_read(phi, by))?;
        Some(if is_decided { Cursor::Uneven } else { Cursor::Even })
    };
    plan.phis(header).filter_map(cursor).max().filter(|_| plan.phis(header).all(|phi| step(phi).is_some()))
}

fn follows(plan: &Plan, address: Value, cursor: Value, depth: u32) -> bool {
    let is_arithmetic = depth > 0 && matches!(plan[address].op, Op::PtrAdd(_) | Op::Cast(_));
    address == cursor
        || (is_arithmetic && plan[address].inputs().any(|x| follows(plan, x, cursor, depth - 1)))
}

fn nest(plan: &mut Plan, header: Block, latch: Block, last: Block) {
    let (own, mut copies) = (plan.add_block("run.latch"), FxHashMap::default());
    for value in plan.recipes(latch).collect::<Vec<_>>() {
        let copy = match plan[value].op {
            Op::Phi => plan.remove_incoming(value, last).expect("the way comes in"),
            _ => {
                plan.append(own, plan[value].map_inputs(|input| copies.get(&input).copied().unwrap_or(input)))
            }
        };
        copies.insert(value, copy);
    }
    plan.redirect(last, latch, own);
    let phi = plan.phis(header).next().expect("it has a cursor");
    let others = plan[phi].blocks.clone();
    for phi in plan.successors(own).iter().flat_map(|&to| plan.phis(to)).collect::<Vec<_>>() {
        let value = plan[phi].incoming_from(latch).expect("the latch goes there");
        plan.add_incoming(phi, own, copies.get(&value).copied().unwrap_or(value));
    }
    let outer = funnel(plan, &others, header, "runs");
    // What the short way leaves alone is invariant in the new loop.
    for phi in plan.phis(header).filter(|&phi| plan[phi].incoming_from(own) == Some(phi)).collect::<Vec<_>>()
    {
        plan.replace_all_uses(phi, plan[phi].incoming_from(outer).expect("it leads there"));
        plan.erase(phi);
    }
    plan.hints_mut(outer).source = plan.hints(header).source;
    plan.hints_mut(header).expected_trips = Some(EXPECTED_RUN);
}
