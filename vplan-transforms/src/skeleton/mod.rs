//! What stands around the winner's vector body: its tail, its epilogue and its guards.
//!
//! Each transform finds the loops that `widen-body` made by the kinds of their phis.

mod align;
mod copy;
mod epilogue;
mod fold_tail;
mod guards;
mod prologue;
mod seal;

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Flags, Lanes, Op, PhiKind, Plan, Predicate, Value};

pub use self::align::ALIGN_STORES;
pub(crate) use self::epilogue::ADD_EPILOGUE;
pub(crate) use self::fold_tail::FOLD_TAIL;
pub(crate) use self::guards::ADD_GUARDS;
pub(crate) use self::prologue::{start_after, stop_after};
pub(crate) use self::seal::SEAL_VECTOR_LOOPS;
use crate::pattern::{Pattern, add, and, any, compare, is, sub};

/// A vector loop that runs whole vector iterations, as `widen-body` leaves it.
///
/// ```text
/// guard:   %first = phi resume 0
///          branch (and (ugt %count, %first), %checks), …
/// test:    %start = phi resume …
///          %is_enough = uge (sub %end, %start), vf
///          branch (and %is_enough, %are_apart), …, next
///          %stop = sub %end, %rest
/// header:  %index = phi canonical-induction %start, %following
///          %active = active-lane-mask header-mask %index, %stop
///          %goes_on = ne %following, %stop
/// next:    phi resume …
/// ```
#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorLoop {
    guard: Block,
    test: Block,
    preheader: Block,
    pub(crate) header: Block,
    next: Block,
    lanes: Lanes,
    is_enough: Value,
    rest: Value,
    stop: Value,
    index: Value,
    goes_on: Value,
    /// Without one, its tail cannot be folded.
    pub(crate) header_mask: Option<Value>,
}

impl VectorLoop {
    /// Those that have `vf` lanes.
    pub(crate) fn all(plan: &Plan) -> Vec<Self> {
        let cfg = Cfg::new(plan);
        let loops = Loops::new(&cfg);
        let found = loops.ids().filter_map(|id| Self::headed_by(plan, &cfg, loops[id].header));
        found.filter(|found| found.lanes == Lanes::VF).collect()
    }

    /// The guard blocks, of loops in any state: those with a phi to hand over that is a constant.
    fn guards(plan: &Plan) -> Vec<Block> {
        let is_first =
            |phi: Value| matches!(plan[phi].operands[..], [first] if plan.as_const(first).is_some());
        plan.blocks().filter(|&block| hands_over(plan, block) && plan.phis(block).all(is_first)).collect()
    }

    fn headed_by(plan: &Plan, cfg: &Cfg, header: Block) -> Option<Self> {
        let index = plan.phis(header).find(|&phi| plan[phi].kind == Some(PhiKind::CanonicalInduction))?;
        let (latch, following) = plan[index].incoming().find(|&(from, _)| cfg.dominates(header, from))?;
        let width = |plan: &Plan, value: Value| {
            if let Op::LaneCount(lanes) = plan[value].op { Some(lanes) } else { None }
        };
        let (_, lanes) = add(is(index), width).of(plan, following)?;
        let goes_on = condition(plan, latch)?;
        let (until, _, (stop, (_, rest))) =
            compare(is(following), sub(any, any).bound()).of(plan, goes_on)?;

        let preheader = cfg.dominator(header)?;
        let test = cfg.dominator(preheader).filter(|&test| hands_over(plan, test))?;
        let ((is_enough, (predicate, ..)), _) =
            and(compare(sub(any, any), any).bound(), any).of(plan, condition(plan, test)?)?;
        let next = plan.successors(test)[1];
        let types = |block| plan.phis(block).map(|phi| plan.ty(phi));
        let above = std::iter::successors(cfg.dominator(test), |&block| cfg.dominator(block));
        let guard = above.into_iter().find(|&block| hands_over(plan, block))?;
        let header_mask = plan.users(index).find(|&user| is_header_mask(plan, user));
        ((predicate, until) == (Predicate::Uge, Predicate::Ne)
            && hands_over(plan, next)
            && types(test).eq(types(next)))
        .then_some(Self {
            guard,
            test,
            preheader,
            header,
            next,
            lanes,
            is_enough,
            rest,
            stop,
            index,
            goes_on,
            header_mask,
        })
    }

    /// The blocks that belong to it, from its test up to where it hands over, in order.
    fn blocks(&self, plan: &Plan) -> Vec<Block> {
        let (cfg, mut blocks) = (Cfg::new(plan), vec![self.test]);
        for &block in &cfg.order()[cfg.position(self.test) + 1..] {
            if !hands_over(plan, block) && cfg.dominator(block).is_some_and(|above| blocks.contains(&above)) {
                blocks.push(block);
            }
        }
        blocks
    }
}

/// Whether `value` is a mask that only a short vector iteration needs.
pub(crate) fn is_header_mask(plan: &Plan, value: Value) -> bool {
    plan[value].op == Op::LaneMask && plan[value].flags.contains(Flags::HEADER_MASK)
}

/// Whether one loop hands over to another in this block.
fn hands_over(plan: &Plan, block: Block) -> bool {
    plan.phis(block).next().is_some_and(|phi| plan[phi].kind == Some(PhiKind::Resume))
}

/// The condition of the two-way branch that ends a block.
fn condition(plan: &Plan, block: Block) -> Option<Value> {
    plan.terminator(block).filter(|&last| plan[last].op == Op::Branch).map(|last| plan[last].first())
}
