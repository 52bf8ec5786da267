//! How many iterations the vector loops may run.

use vplan_core::{Binary, Emit, Predicate, Type, Value};

use super::Widener;
use crate::analysis::access::Extent;
use crate::analysis::evolution::NoWrap;
use crate::analysis::exits::{Bound, Test};
use crate::analysis::polynomial::Atom;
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
            analysis.assumptions.no_wrap.iter().map(|value| self.until_it_wraps(value)).collect();
        horizons.extend(
            analysis.assumptions.within.iter().map(|(extent, base)| self.until_it_leaves(extent, *base)),
        );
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

    fn until_it_wraps(&mut self, no_wrap: &NoWrap) -> Value {
        let range = Range::full(no_wrap.bits, no_wrap.signed);
        let above_least =
            self.code.invariant(&no_wrap.value.start.clone().offset(-range.low as i64), Type::I64);
        let span = self.code.int(Type::I64, (range.high - range.low) as i64);
        let step = no_wrap.value.step.as_constant().expect("only constant steps are taken not to wrap");
        let magnitude = self.code.int(Type::I64, step.abs());
        self.steps_within(above_least, span, magnitude, step < 0)
    }

    /// How long an extent stays within the accessible bytes of the parameter `base`.
    fn until_it_leaves(&mut self, extent: &Extent, base: Value) -> Value {
        let facts = self.scalar.facts(base).expect("only a parameter has a length");
        let mut length = self.code.constant(Type::I64, facts.dereferenceable);
        if let Some(bytes) =
            facts.length_param.and_then(|position| self.scalar.params().nth(position as usize))
        {
            let bytes = self.code.resize(bytes, Type::I64, false);
            length = self.code.binary(Binary::UMax, length, bytes);
        }
        let width = self.code.int(Type::I64, extent.width);
        self.require_that(Predicate::Uge, length, width);
        let span = self.code.binary(Binary::Sub, length, width);
        let offset = extent.start.clone().plus(&Atom::Invariant { value: base, signed: false }.into(), -1);
        let offset = self.code.invariant(&offset, Type::I64);
        self.require_that(Predicate::Ule, offset, span);

        let mut horizon = self.code.int(Type::I64, -1);
        for (_, step) in &extent.spans {
            let descending = step.as_constant().is_some_and(|step| step < 0);
            let magnitude = self.code.invariant(&step.scaled(if descending { -1 } else { 1 }), Type::I64);
            let magnitude = self.positive(magnitude);
            let steps = self.steps_within(offset, span, magnitude, descending);
            // Spans that add up must share the room.
            let steps = self.code.binary_int(Binary::UDiv, steps, extent.spans.len() as i64);
            horizon = self.code.binary(Binary::UMin, horizon, steps);
        }
        horizon
    }

    /// Requires `start` to lie in `0..=span`, and returns for how many iterations it stays there.
    fn steps_within(&mut self, start: Value, span: Value, step: Value, descending: bool) -> Value {
        self.require_that(Predicate::Ule, start, span);
        let room = if descending { start } else { self.code.binary(Binary::Sub, span, start) };
        let steps = self.code.binary(Binary::UDiv, room, step);
        self.code.binary_int(Binary::Add, steps, 1)
    }
}
