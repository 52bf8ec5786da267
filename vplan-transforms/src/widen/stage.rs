//! One vector loop, with the test before it and the middle block after it.

use vplan_core::{Binary, Emit, Flags, Lanes, Op, Predicate, Type, Value};

use super::Widener;
use super::progress::{Junction, Progress};
use super::trip::Trip;
use crate::analysis::LiveOut;
use crate::analysis::carried::Kind;

#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    pub(super) lanes: Lanes,
    pub(super) masking: Masking,
}

/// How a stage deals with a last trip that is not full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Masking {
    /// It does not run it.
    None,
    /// Every trip compares its iteration numbers with the end.
    ActiveLanes,
    /// Every trip counts its lanes.
    ExplicitLength,
}

impl Widener<'_> {
    /// Runs a stage from `start` towards the iteration `end`, and goes to `next` with what is left.
    pub(super) fn run_stage(
        &mut self,
        stage: Stage,
        start: &Progress,
        end: Value,
        next: &mut Junction,
        remainder: &mut Junction,
    ) {
        let (analysis, is_masked) = (self.analysis, stage.masking != Masking::None);
        let kept = i64::from(!is_masked && analysis.keeps_last_iteration());
        let width = self.code.lane_count(stage.lanes, Type::I64);
        let left = self.code.binary(Binary::Sub, end, start.index);
        // The guards see to it that a loop which runs to its end gets here with work to do.
        let least = if is_masked {
            self.code.int(Type::I64, analysis.live_outs.is_none().into())
        } else {
            self.code.binary_int(Binary::Add, width, kept)
        };
        self.require_spacings(stage.lanes);
        if self.code.plan().as_const(least) != Some(0) {
            let is_enough = self.code.compare(Predicate::Uge, left, least);
            self.required = self.code.binary(Binary::And, self.required, is_enough);
        }
        let is_first = self.headers.is_empty();
        self.guard(if is_first { "vector.ph" } else { "epilogue.ph" }, next, start);
        let stop = match is_masked {
            true => end,
            false => {
                let left = self.code.binary_int(Binary::Sub, left, kept);
                let over = self.code.binary(Binary::URem, left, width);
                let whole = self.code.binary(Binary::Sub, left, over);
                self.code.binary(Binary::Add, start.index, whole)
            }
        };

        let is_search = self.is_search();
        let mut trip =
            Trip::begin(self, stage, start, stop, if is_first { "vector.body" } else { "epilogue.body" });
        trip.run_tasks();
        let (header, index, leaving) = (trip.header, trip.index, trip.leaving.take());
        let following = trip.binary_with(Binary::Add, index, width, Flags::NUW);
        let goes_on = trip.compare(if is_masked { Predicate::Ult } else { Predicate::Ne }, following, stop);
        let progress = trip.end(following, goes_on, leaving.filter(|_| !is_search).map(|(block, _)| block));
        let lanes_out = analysis.live_outs.iter().flatten().filter_map(|(_, live_out)| match live_out {
            LiveOut::LastLane(value) => Some((*value, trip.last_lane_of(*value))),
            _ => None,
        });
        let lanes_out: Vec<_> = lanes_out.collect();
        self.headers.push(header);
        self.store_results(&progress);

        if analysis.live_outs.is_none() || kept == 1 {
            self.go_to(next, progress);
        } else if is_masked {
            self.take_exit(&progress, &lanes_out);
        } else {
            self.required = self.code.compare(Predicate::Eq, stop, end);
            self.guard("vector.exit", next, &progress);
            self.take_exit(&progress, &lanes_out);
        }
        if let Some((block, lanes)) = leaving.filter(|_| is_search) {
            self.code.b.switch_to(block);
            let skipped = self.code.op(Op::FirstTrue, Type::I64, &[lanes]);
            let index = self.code.binary(Binary::Add, index, skipped);
            self.go_to(remainder, Progress { index, state: start.state.clone() });
        }
    }

    /// Whether iterations do nothing but test, so that the scalar loop can resume at the one that leaves.
    fn is_search(&self) -> bool {
        self.analysis.carried.iter().all(|phi| matches!(phi.kind, Kind::Induction(_)))
            && self.analysis.accesses.iter().all(|access| !access.is_store)
    }

    /// Makes the stores that were put off until after the loop.
    fn store_results(&mut self, progress: &Progress) {
        for &store in &self.analysis.sunk {
            let recipe = &self.scalar[store];
            let position = self.analysis.carried.iter().position(|phi| phi.next == recipe.operands[1]);
            let result = progress.state[position.expect("only results are stored late")];
            self.code.emit(recipe.retyped(Type::VOID, &[recipe.operands[0], result]));
        }
    }
}
