//! The def-use cycle through each header phi.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Op, PhiKind, Plan, Value};

/// A search for a cycle gives up after this many recipes, so that many phis cost linear time.
const MAX_REACH: usize = 512;

pub(super) type Values = IndexSet<Value, FxBuildHasher>;

/// A header phi of a loop.
#[derive(Clone, Copy)]
pub(super) struct HeaderPhi<'a> {
    pub(super) phi: Value,
    loops: &'a Loops,
    id: LoopId,
}

/// Calls `visit` with each header phi that could hold a running number, which a known induction does
/// not: in the loop with the header `only`, or else in all.
pub(super) fn for_each_header_phi(
    plan: &mut Plan,
    only: Option<Block>,
    mut visit: impl FnMut(&mut Plan, HeaderPhi<'_>),
) {
    let loops = Loops::new(&Cfg::new(plan));
    for id in loops
        .ids()
        .filter(|&id| loops[id].latches.len() == 1 && only.is_none_or(|header| header == loops[id].header))
    {
        let is_number = |&phi: &Value| {
            !plan.ty(phi).is_vector() && !plan.ty(phi).is_ptr() && plan[phi].kind != Some(PhiKind::Induction)
        };
        for phi in plan.phis(loops[id].header).filter(is_number).collect::<Vec<_>>() {
            visit(plan, HeaderPhi { phi, loops: &loops, id });
        }
    }
}

impl HeaderPhi<'_> {
    /// What the phi holds in the next iteration.
    pub(super) fn next(self, plan: &Plan) -> Value {
        plan[self.phi].incoming_from(self.loops[self.id].latches[0]).expect("the latch is a predecessor")
    }

    pub(super) fn is_in_loop(self, plan: &Plan, value: Value) -> bool {
        plan.block_of(value).is_some_and(|block| self.loops.contains(self.id, block))
    }

    /// The users of `value` in the loop. A live-out is none of them.
    pub(super) fn users(self, plan: &Plan, value: Value) -> impl Iterator<Item = Value> {
        plan.users(value).filter(move |&user| self.is_in_loop(plan, user))
    }

    /// The phi and the recipes that lie between it and its next value.
    pub(super) fn cycle(self, plan: &Plan) -> Values {
        let mut reached = Values::from_iter([self.phi]);
        let mut at = 0;
        while let Some(&value) = reached.get_index(at).filter(|_| at < MAX_REACH) {
            reached.extend(self.users(plan, value).filter(|&user| plan[user].op != Op::Phi));
            at += 1;
        }
        let mut cycle = Values::from_iter([self.phi]);
        cycle.extend(reached.get(&self.next(plan)));
        let mut at = 1;
        while let Some(&value) = cycle.get_index(at) {
            cycle.extend(plan[value].inputs().filter(|input| reached.contains(input)));
            at += 1;
        }
        cycle
    }
}
