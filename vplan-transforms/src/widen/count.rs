//! How many iterations the vector loops may run.

use vplan_core::{Binary, Block, Emit, Predicate, Type, Value};

use super::Widener;
use crate::analysis::exits::{Bound, Test};
use crate::analysis::extent::Confined;
use crate::facts::Range;

impl Widener<'_> {
    /// The number of iterations, from the first on, for which everything that the analysis took for
    /// granted holds. What cannot shorten this count becomes a requirement.
    pub(super) fn count_iterations(&mut self) -> Value {
        let analysis = self.analysis;
        let runs_to_the_end = analysis.live_outs.is_some();
        let mut count = None;
        for bound in &analysis.exits.bounds {
            let last = self.last_iteration(bound);
            // Another exit may spare the scalar loop a test on poison.
            let last = if runs_to_the_end { last } else { self.code.freeze(last) };
            count = Some(count.map_or(last, |count| self.code.binary(Binary::UMin, count, last)));
        }
        let count = count.unwrap_or_else(|| self.code.int(Type::I64, i64::MAX));
        let mut count = self.code.binary_int(Binary::Add, count, runs_to_the_end.into());

        let mut horizons: Vec<Value> =
            analysis.assumptions.confined.iter().filter_map(|each| self.until_it_leaves(each)).collect();
        if analysis.phis.carried.iter().any(|phi| !phi.kind.permits().long_loops) && !analysis.exits.is_vast()
        {
            horizons.push(self.code.int(Type::I64, i32::MAX.into()));
        }
        for horizon in horizons {
            if runs_to_the_end {
                self.require_that(Predicate::Ule, count, horizon);
            } else {
                let horizon = self.code.freeze(horizon);
                count = self.code.binary(Binary::UMin, count, horizon);
            }
        }
        count
    }

    /// The number of the iteration in which a bound's test fails.
    pub(super) fn last_iteration(&mut self, bound: &Bound) -> Value {
        let ty = Type::int(bound.bits);
        let [induction, limit, mut step] =
            [&bound.induction, &bound.limit, &bound.step].map(|x| self.code.invariant(x, ty));
        if bound.step.as_constant().is_none() {
            step = self.positive(step);
        }
        let (from, to) = if bound.descending { (limit, induction) } else { (induction, limit) };
        let distance = self.code.binary(Binary::Sub, to, from);
        let Test::Ordered { signed, inclusive, may_wrap } = bound.test else {
            let (overshoot, zero) = (self.code.binary(Binary::URem, distance, step), self.code.int(ty, 0));
            self.require_that(Predicate::Eq, overshoot, zero);
            let steps = self.code.binary(Binary::UDiv, distance, step);
            return self.code.resize(steps, Type::I64, false);
        };
        if may_wrap {
            let range = Range::full(bound.bits, signed);
            let edge = self.code.int(ty, if bound.descending { range.low } else { range.high } as i64);
            let (near, far) = if bound.descending { (edge, limit) } else { (limit, edge) };
            let room = self.code.binary(Binary::Sub, far, near);
            let overshoot = self.code.binary_int(Binary::Sub, step, (!inclusive).into());
            self.require_that(Predicate::Uge, room, overshoot);
            if bound.limit_moves {
                // The limit must not wrap either, when it passes the induction's start.
                let edge = self.code.int(ty, if bound.descending { range.high } else { range.low } as i64);
                let (near, far) = if bound.descending { (induction, edge) } else { (edge, induction) };
                let room = self.code.binary(Binary::Sub, far, near);
                self.require_that(Predicate::Uge, room, step);
            }
        }
        let code = &mut self.code;
        let goes_on = match (signed, inclusive) {
            (true, true) => Predicate::Sle,
            (true, false) => Predicate::Slt,
            (false, true) => Predicate::Ule,
            (false, false) => Predicate::Ult,
        };
        let goes_on = code.compare(goes_on, from, to);
        let last = if !inclusive && bound.step.as_constant() == Some(1) {
            code.resize(distance, Type::I64, false)
        } else {
            let distance = code.binary_int(Binary::Sub, distance, (!inclusive).into());
            let steps = code.binary(Binary::UDiv, distance, step);
            let steps = code.resize(steps, Type::I64, false);
            code.binary_int(Binary::Add, steps, 1)
        };
        let none = code.int(Type::I64, 0);
        code.select(goes_on, last, none)
    }

    /// Requires `step` to be positive, and returns it in a form that is safe to divide by anyway.
    fn positive(&mut self, step: Value) -> Value {
        let (step, zero) = (self.code.freeze(step), self.code.int(self.code.ty(step), 0));
        self.require_that(Predicate::Sgt, step, zero);
        self.code.binary_int(Binary::UMax, step, 1)
    }

    /// Requires an extent to start within its confines. If it moves, gives for how many iterations it
    /// stays there.
    fn until_it_leaves(&mut self, Confined { extent, base, end }: &Confined) -> Option<Value> {
        let mut end = self.code.constant(Type::I64, *end);
        if let Some(facts) = base.and_then(|base| self.scalar.facts(base)) {
            let mut length = self.code.constant(Type::I64, facts.dereferenceable);
            if let Some(bytes) = facts.length_param.and_then(|at| self.scalar.params().nth(at as usize)) {
                let bytes = self.code.resize(bytes, Type::I64, false);
                length = self.code.binary(Binary::UMax, bytes, length);
            }
            end = self.code.binary(Binary::UMin, length, end);
        }

        // What the inner loops walk through is a part of each iteration.
        let header = self.analysis.header();
        let (own, inner): (Vec<_>, Vec<_>) = extent.spans.iter().partition(|(of, _)| *of == header);
        let mut start = self.code.invariant(&extent.start, Type::I64);
        let mut width = self.code.int(Type::I64, extent.width);
        for (of, step) in inner {
            let last = self.last_inner_iteration(*of).expect("only a bounded loop has a span");
            let (down, up) = self.reach(step, last, false);
            let walked = self.code.binary(Binary::Sub, up, down);
            start = self.code.binary(Binary::Add, start, down);
            width = self.code.binary(Binary::Add, width, walked);
        }
        self.require_that(Predicate::Uge, end, width);
        let last_start = self.code.binary(Binary::Sub, end, width);
        self.require_that(Predicate::Ule, start, last_start);

        let mut horizon = None;
        for (_, step) in &own {
            let descending = step.as_constant().is_some_and(|step| step < 0);
            let magnitude = self.code.invariant(&step.scaled(if descending { -1 } else { 1 }), Type::I64);
            let magnitude = self.positive(magnitude);
            let room = if descending { start } else { self.code.binary(Binary::Sub, last_start, start) };
            let steps = self.code.binary(Binary::UDiv, room, magnitude);
            // Spans that add up must share the room.
            let steps = self.code.binary_int(Binary::UDiv, steps, own.len() as i64);
            horizon = Some(horizon.map_or(steps, |horizon| self.code.binary(Binary::UMin, horizon, steps)));
        }
        Some(self.code.binary_int(Binary::Add, horizon?, 1))
    }

    /// The last iteration of the inner loop `header`, if it has a bound. That of one which is skipped
    /// means nothing, and counts as 0.
    pub(super) fn last_inner_iteration(&mut self, header: Block) -> Option<Value> {
        let (exits, body) = (&self.analysis.exits, &self.analysis.body);
        let last = self.last_iteration(&exits.inner_bounds.iter().find(|(inner, _)| *inner == header)?.1);
        let guard = body.flat.nested().find(|nested| nested.body.header == header)?.guard;
        let Some(runs) = guard.filter(|&guard| !body.contains(guard)) else { return Some(last) };
        let none = self.code.int(Type::I64, 0);
        Some(self.code.select(runs, last, none))
    }
}
