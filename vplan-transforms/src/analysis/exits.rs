//! When a loop ends: the exits whose iteration can be computed in advance, and the others.

use vplan_core::{Binary, Block, Plan, Predicate, Refusal, Value, sign_extend, truncate};

use super::body::Body;
use super::condition::{Condition, Literal};
use super::evolution::Evolution;
use super::flat::Flat;
use super::graph::Graph;
use super::polynomial::{AddRec, Atom, Polynomial};
use super::schedule::order_exit_test;
use crate::carried::{Kind, Phis};
use crate::pattern::{Pattern, and, any, any_binary, uint};

/// A test that keeps the loop going while an induction has not reached a limit.
#[derive(Clone, Debug)]
pub(crate) struct Bound {
    /// The induction at the first test.
    pub(crate) induction: Polynomial,
    pub(crate) limit: Polynomial,
    /// How much nearer to the limit each iteration brings the induction. Unless this is a constant, a
    /// guard must check that it is positive.
    pub(crate) step: Polynomial,
    pub(crate) descending: bool,
    /// Whether the limit moves too, by a share of the step.
    pub(crate) limit_moves: bool,
    pub(crate) bits: u32,
    pub(crate) test: Test,
}

/// How a [`Bound`] compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    /// `!=`. A guard must check that the induction does not step over the limit.
    Unequal,
    /// `<`, `<=`, `>` or `>=`.
    Ordered {
        signed: bool,
        inclusive: bool,
        /// Whether a guard must check that the induction passes the limit before it wraps.
        may_wrap: bool,
    },
}

/// The tests that keep a loop going. It ends at the first that fails.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exits {
    pub(crate) bounds: Vec<Bound>,
    /// The tests that give the same answer in every iteration.
    pub(crate) invariant: Vec<Literal>,
    /// The tests on data, each with the branch that it belongs to.
    pub(crate) early: Vec<(Literal, Value)>,
    /// The start and the candidates of each search that lanes can share only while they meet no NaN.
    /// The vector loops leave a NaN to the scalar loop.
    pub(crate) numbers: Vec<(Value, Value)>,
    /// For each node of the body, whether an early exit depends on it.
    pub(crate) decided_by: Vec<bool>,
    /// A bound for each inner loop that has one.
    pub(crate) inner_bounds: Vec<(Block, Bound)>,
    /// A number of iterations that the loop hardly exceeds, since a shift would then go too far.
    pub(crate) likely_most: Option<u32>,
    /// What the bounds rest on.
    pub(crate) assumes: Vec<usize>,
}

impl Exits {
    pub(crate) fn of(plan: &Plan, flat: &Flat, evolution: &mut Evolution<'_>) -> Self {
        let mut exits = Self::default();
        for exit in flat.exits() {
            for test in Condition::of(plan, exit.stay.value, exit.stay.holds).0 {
                if evolution.is_invariant(test.value) {
                    exits.invariant.push(test);
                } else if let Some(bound) = Bound::of(plan, flat, evolution, test, &mut exits.assumes) {
                    exits.bounds.push(bound);
                } else {
                    exits.early.push((test, exit.branch));
                }
            }
        }
        exits
    }

    /// Adds what follows once the phis have their kinds, and puts the test of the early exits into `flow`.
    pub(super) fn complete(
        &mut self,
        plan: &Plan,
        body: &Body,
        phis: &Phis,
        evolution: &mut Evolution<'_>,
        flow: &mut Graph,
    ) -> Result<(), Refusal> {
        self.numbers.extend(phis.carried.iter().filter_map(|phi| match &phi.kind {
            Kind::Extremum(extremum) => Some((phi.start, extremum.must_be_a_number()?)),
            _ => None,
        }));
        self.decided_by = order_exit_test(plan, body, self, flow)?;
        let shifts = body.values.iter().filter_map(|&value| any_binary(any, any).of(plan, value));
        let amounts = shifts
            .filter(|(op, ..)| matches!(op, Binary::Shl | Binary::LShr | Binary::AShr))
            .map(|(.., by)| by);
        self.likely_most = amounts
            .filter(|&by| body.contains(by))
            .filter_map(|by| {
                let bits = plan.ty(by).bits();
                let step =
                    sign_extend(evolution.add_rec(by)?.step.as_constant()? as u64, bits).unsigned_abs();
                (step > 0).then(|| u64::from(bits).div_ceil(step) as u32)
            })
            .min();
        for inner in body.flat.nested().map(|nested| &nested.body) {
            let bound = Self::of(plan, inner, evolution).bounds.pop();
            self.inner_bounds.extend(bound.map(|bound| (inner.header, bound)));
        }
        // Only now, so that no inner bound rests on an assumption about its own loop.
        evolution.declare_bounded(self.inner_bounds.iter().map(|&(header, _)| header));
        Ok(())
    }

    /// Whether the loop is known to run more iterations than 31 bits can number.
    pub(crate) fn is_vast(&self) -> bool {
        self.early.is_empty() && self.last_iteration_at_most().is_some_and(|last| last >= i32::MAX as u64)
    }

    /// A constant that the number of the last iteration does not exceed.
    pub(crate) fn last_iteration_at_most(&self) -> Option<u64> {
        self.bounds.iter().filter_map(Bound::constant).min()
    }
}

impl Bound {
    fn of(
        plan: &Plan,
        flat: &Flat,
        evolution: &mut Evolution<'_>,
        test: Literal,
        assumes: &mut Vec<usize>,
    ) -> Option<Self> {
        use Predicate::*;
        let (x, predicate, y) = test.comparison(plan).filter(|&(_, predicate, _)| !predicate.is_float())?;
        // A compiler that widens an induction goes on testing only its old bits.
        let is_word =
            |&(_, low): &(Value, u64)| low == u32::MAX.into() && plan.as_const(y).is_some_and(|y| y <= low);
        let (x, bits) = match and(any, uint).of(plan, x).filter(is_word) {
            Some((wide, _)) if predicate == Ne => (wide, 32),
            _ => (x, plan.layout().bits(plan.ty(x))),
        };
        let signed = predicate.is_signed();
        let forms = [x, y].map(|side| evolution.form(side, signed));
        let add_rec = |side: usize| AddRec::of(&forms[side].polynomial, Atom::Iteration(flat.header));
        let (mut induction, mut limit, mut predicate) = (add_rec(0)?, add_rec(1)?, predicate);
        if induction.step.as_constant() == Some(0) {
            (induction, limit, predicate) = (limit, induction, predicate.swapped());
        }
        let limit_moves = limit.step.as_constant() != Some(0);
        let exact = [x, y].iter().zip(&forms).all(|(&side, form)| form.exact || evolution.is_invariant(side));
        let mut step = induction.step.clone().plus(&limit.step, -1);
        step.constant = sign_extend(step.constant as u64, bits);
        let descending = match predicate {
            Eq => return None,
            Ne => step.as_constant().is_some_and(|step| step < 0),
            _ => matches!(predicate, Ugt | Uge | Sgt | Sge),
        };
        let step = step.scaled(if descending { -1 } else { 1 });
        // Two cursors that move towards each other stay between their starts until they meet.
        let signs = [&induction.step, &limit.step]
            .map(|step| step.as_constant().map(|step| sign_extend(step as u64, bits).signum()));
        let approach = matches!(signs, [Some(1), Some(-1)] | [Some(-1), Some(1)]);
        if step.as_constant().is_some_and(|step| step <= 0)
            || (predicate != Ne && limit_moves && !exact && !approach)
        {
            return None;
        }
        let inclusive = matches!(predicate, Ule | Uge | Sle | Sge);
        let may_wrap = (inclusive || step.as_constant() != Some(1)) && !exact;
        let test =
            if predicate == Ne { Test::Unequal } else { Test::Ordered { signed, inclusive, may_wrap } };
        assumes.extend(forms.iter().flat_map(|form| &form.assumes));
        Some(Self {
            induction: induction.start,
            limit: limit.start,
            step,
            descending,
            limit_moves,
            bits,
            test,
        })
    }

    /// The number of the iteration in which the test fails, if that is a constant.
    pub(crate) fn constant(&self) -> Option<u64> {
        let (step, sign) = (self.step.as_constant()? as u64, if self.descending { -1 } else { 1 });
        let Test::Ordered { signed, inclusive, .. } = self.test else {
            let distance = self.limit.distance_from(&self.induction)?.wrapping_mul(sign);
            let distance = truncate(distance as u64, self.bits);
            return distance.is_multiple_of(step).then_some(distance / step);
        };
        let number = |side: &Polynomial| {
            let bits = side.as_constant()? as u64;
            Some(if signed {
                i128::from(sign_extend(bits, self.bits))
            } else {
                truncate(bits, self.bits).into()
            })
        };
        let distance =
            (number(&self.limit)? - number(&self.induction)?) * i128::from(sign) + i128::from(inclusive);
        Some(u64::try_from(distance.max(0)).ok()?.div_ceil(step))
    }
}
