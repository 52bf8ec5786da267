//! The vector loop, with the test before it and the middle block after it.
//!
//! [`VectorLoop`](crate::skeleton::VectorLoop) finds these recipes again, so they are emitted as they
//! stand and not folded.

use vplan_core::{Binary, Block, Emit, Flags, Lanes, Op, Predicate, Type, Value};

use super::Widener;
use super::body::VectorBody;
use super::state::{Junction, State};
use crate::analysis::LiveOut;
use crate::carried::Carried;

impl Widener<'_> {
    /// Runs the vector loop towards the iteration `end`, in the state with which the current block is
    /// reached. Goes on after it, and returns the state there. A search that has found its iteration
    /// goes to `found` instead.
    pub(super) fn vector_loop(
        &mut self,
        arrival: (Block, &State),
        end: Value,
        found: &mut Junction,
    ) -> State {
        let analysis = self.analysis;
        let start = self.merge(&[arrival], Self::resume_phi);
        let mut next = self.junction("vector.next");
        let kept = i64::from(analysis.keeps_last_iteration());
        let width = self.code.lane_count(Lanes::VF, Type::I64);
        let left = self.code.b.binary(Binary::Sub, end, start.index);
        let least = self.code.binary_int(Binary::Add, width, kept);
        let is_enough = self.code.b.compare(Predicate::Uge, left, least);
        self.require_spacings();
        let are_apart = self.take_required();
        let passes = self.code.b.binary(Binary::And, is_enough, are_apart);
        self.go_on_if(passes, "vector.ph", &mut next, &start);

        let usable = self.code.binary_int(Binary::Sub, left, kept);
        let over = self.code.binary(Binary::URem, usable, width);
        let rest = self.code.binary_int(Binary::Add, over, kept);
        let stop = self.code.b.binary(Binary::Sub, end, rest);

        let (is_search, may_finish) = (self.is_search(), kept == 0 || self.is_masked);
        let mut body = VectorBody::begin(self, &start, stop);
        body.run_tasks();
        let (index, leaving) = (body.index, body.leaving.take());
        let following = body.binary_with(Binary::Add, index, width, Flags::NUW);
        let state = body.end(following, leaving.filter(|_| !is_search).map(|(block, _)| block));
        let last_lanes = analysis.live_outs.iter().flatten().filter_map(|(_, live_out)| match live_out {
            LiveOut::LastLane(value) => Some(body.last_lane_of(*value)),
            _ => None,
        });
        let last_lanes = last_lanes.collect();
        self.store_results(&state);
        if analysis.live_outs.is_some() && may_finish {
            let is_done = self.code.b.compare_int(Predicate::Eq, rest, 0);
            self.go_on_if(is_done, "vector.exit", &mut next, &state);
            self.take_exit(&state, last_lanes);
        } else {
            self.go_to(&mut next, state);
        }
        if let Some((block, lanes)) = leaving.filter(|_| is_search) {
            self.code.b.switch_to(block);
            let skipped = self.code.op(Op::FirstTrue, Type::I64, &[lanes]);
            let index = self.code.binary(Binary::Add, index, skipped);
            self.go_to(found, State { index, ..start });
        }
        self.enter(next)
    }

    /// Whether iterations do nothing but test, so that the scalar loop can resume at the one that leaves.
    fn is_search(&self) -> bool {
        self.analysis.phis.carried.iter().all(Carried::is_induction)
            && self.analysis.memory.accesses.iter().all(|access| !access.is_store)
    }

    /// Makes the stores that were put off until after the loop.
    fn store_results(&mut self, state: &State) {
        for store in self.analysis.phis.sunk.iter().map(|&store| &self.scalar[store]) {
            let position = self.analysis.phis.carried.iter().position(|phi| Some(phi.next) == store.stored());
            let result = state.phis[position.expect("only results are stored late")];
            self.code.emit(store.retyped(Type::VOID, &[store.address(), result]));
        }
    }
}
