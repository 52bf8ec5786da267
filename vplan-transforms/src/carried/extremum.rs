//! Argmin and argmax: `if (x < best) best = x, at = y`.
//!
//! Each lane runs the search over its own share of the iterations, and notes when it took its best,
//! as for [find-last](super::find_last). Of the lanes that hold the best value, the notes pick the
//! one that the scalar loop would have kept.

use vplan_core::{Binary, Emit, Flags, PhiKind, Predicate, Type, Value};

use super::best::Best;
use super::find_last::{never_and_now, noted_iterations};
use super::reduction::in_each_lane;
use super::{Carried, Carry, FindLast, Kind, Permits, Running, Survey};
use crate::widen::VectorBody;

/// The running best.
#[derive(Clone, Debug)]
pub(crate) struct Extremum(Box<Best>);

impl Carry for Extremum {
    fn adopt(survey: &mut Survey<'_, '_>, leader: usize) -> Option<()> {
        matches!(survey.carried[leader].kind, Kind::Serial(_) | Kind::Scan(_)).then_some(())?;
        let (best, followers) = Best::find(survey.plan, survey.body, survey.carried, leader)?;
        survey.carried[leader].kind = Kind::Extremum(Self(Box::new(best)));
        for follower in followers {
            let kind = &mut survey.carried[follower].kind;
            let index = if let Kind::FindLast(own) = kind { own.index.take() } else { None };
            *kind = Kind::Follower(Follower { leader, taken: FindLast { index } });
        }
        Some(())
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Extremum
    }

    fn permits(&self) -> Permits {
        Permits { serial: false, long_loops: false, ..Permits::PARTIAL }
    }

    fn hides(&self, _: &Carried, value: Value) -> bool {
        self.0.dependents.contains(&value)
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let phi = in_each_lane(body, carried, start);
        let (never, now) =
            never_and_now(body, if body.ty(start).bits() == 64 { Type::I64 } else { Type::I32 });
        let (notes, now) = (body.splat_phi(never, self.describe()), body.code.spread(now));
        let (eligible, candidate) = (body.condition(&self.0.eligible), body.vector(self.0.candidate));
        let beats = body.compare(self.0.beats, candidate, phi);
        let is_taken = eligible.map_or(beats, |eligible| body.and_then(eligible, beats));
        let next = body.select(is_taken, now, notes);
        body.pass_on(notes, next);
        Running::with(phi, notes)
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        if body.ty(start).is_int() {
            return self.best(body, carried.position);
        }
        // Two zeros tie, so it matters which lane a float comes from.
        let notes = body.companion(carried.position);
        if self.0.first_wins() && body.ty(notes).bits() == body.ty(start).bits() {
            return self.first_best(body, carried.position, start);
        }
        let chosen = self.chosen_iteration(body, carried.position);
        FindLast { index: None }.value_at(body, carried, start, chosen)
    }
}

impl Extremum {
    /// The candidate, if the scalar loop would take a NaN, which lanes cannot reproduce.
    pub(crate) fn must_be_a_number(&self) -> Option<Value> {
        self.0.takes_nan.then_some(self.0.candidate)
    }

    /// The best of the lanes; of two zeros, either. The lanes hold a NaN only if all still hold the
    /// start, and then no lane has a note and the result does not matter.
    fn best(&self, body: &mut VectorBody<'_, '_>, position: usize) -> Value {
        let flags = if self.0.beats.is_float() { Flags::NNAN | Flags::NSZ } else { Flags::empty() };
        let best = body.reduce(self.0.operation(), body.start.phis[position], body.last_of(position), flags);
        body.code.freeze(best)
    }

    /// The best float, with the sign that it had when it was first taken. That bit goes below the iteration
    /// in a key, of which the least wins. If the best beats the start, each lane that holds it has a note.
    fn first_best(&self, body: &mut VectorBody<'_, '_>, position: usize, start: Value) -> Value {
        let (iterations, best, lanes) =
            (noted_iterations(body, position), self.best(body, position), body.last_of(position));
        let (ty, top) = (body.ty(iterations), i64::from(body.ty(start).bits()) - 1);
        let (bits, all_best, never) = (body.bitcast(lanes, ty), body.code.spread(best), body.int(ty, -1));
        let (sign, doubled) =
            (body.binary_int(Binary::LShr, bits, top), body.binary_int(Binary::Shl, iterations, 1));
        let (keys, is_best) =
            (body.binary(Binary::Or, doubled, sign), body.compare(Predicate::FOeq, lanes, all_best));
        let (keys, never) = (body.select(is_best, keys, never), body.int(ty.element(), -1));
        let first = body.reduce(Binary::UMin, never, keys, Flags::empty());
        let (sign, bits) = (body.binary_int(Binary::Shl, first, top), body.bitcast(best, ty.element()));
        let magnitude = body.binary_int(Binary::And, bits, i64::MAX >> (63 - top));
        let signed = body.binary(Binary::Or, magnitude, sign);
        let (signed, is_taken) =
            (body.bitcast(signed, body.ty(start)), body.compare(self.0.beats, best, start));
        body.select(is_taken, signed, start)
    }

    /// The iteration in which each lane took its value, and the one of these that wins.
    fn chosen_iteration(&self, body: &mut VectorBody<'_, '_>, position: usize) -> [Value; 2] {
        let (iterations, best) = (noted_iterations(body, position), self.best(body, position));
        let ty = body.ty(iterations);
        let (best, never) = (body.code.spread(best), body.int(ty, -1));
        let equal = if self.0.beats.is_float() { Predicate::FOeq } else { Predicate::Eq };
        let is_best = body.compare(equal, body.last_of(position), best);
        let contenders = body.select(is_best, iterations, never);
        // A negative note loses either way: it is the least as a signed number, the greatest as unsigned.
        let op = if self.0.first_wins() { Binary::UMin } else { Binary::SMax };
        let never = body.int(ty.element(), -1);
        [iterations, body.reduce(op, never, contenders, Flags::empty())]
    }
}

/// A phi that is updated together with the running best at the position `leader`.
#[derive(Clone, Debug)]
pub(crate) struct Follower {
    leader: usize,
    taken: FindLast,
}

impl Carry for Follower {
    fn describe(&self) -> PhiKind {
        PhiKind::Extremum
    }

    fn permits(&self) -> Permits {
        Permits { serial: false, ..Permits::PARTIAL }
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        Running::alone(in_each_lane(body, carried, start))
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let Kind::Extremum(leader) = &body.analysis.phis.carried[self.leader].kind else {
            unreachable!("an extremum never becomes serial")
        };
        let chosen = leader.chosen_iteration(body, self.leader);
        self.taken.value_at(body, carried, start, chosen)
    }
}
