//! Phis that keep the value of one chosen iteration: any-of, last match, argmin and argmax.
//!
//! Each lane searches its own share of the iterations and notes when it last took a value: the
//! index of that trip, or a negative number for never. After the loop those notes say which lane
//! holds what the scalar loop would have kept.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Flags, Op, Predicate, Type, Value};

use super::carried::Running;
use super::trip::Trip;
use crate::analysis::carried::{Carried, Kind};
use crate::analysis::extremum::Extremum;

impl Trip<'_, '_> {
    pub(super) fn search(&mut self, carried: &Carried, start: Value) -> Running {
        let phi = self.in_each_lane(carried, start);
        let ty = match &carried.kind {
            Kind::Follower { .. } => return phi.into(),
            Kind::AnyOf { .. } => self.compared_lane(carried).unwrap_or(Type::BOOL),
            Kind::Extremum(_) if self.ty(start).bits() == 64 => Type::I64,
            _ if self.analysis.exits.is_vast() => Type::I64,
            _ => Type::I32,
        };
        let (never, now) = match matches!(carried.kind, Kind::AnyOf { .. }) {
            true => (self.int(ty, 0), self.int(ty, -1)),
            false => (self.int(ty, i32::MIN.into()), self.resize(self.index, ty, false)),
        };
        let (never, now) = (self.splat(never, self.lanes), self.splat(now, self.lanes));
        let notes = self.header_phi(|_| never);
        let next = match &carried.kind {
            Kind::Extremum(extremum) => {
                let (eligible, candidate) =
                    (self.condition(&extremum.eligible), self.vector(extremum.candidate));
                let beats = self.compare(extremum.beats, candidate, phi);
                let is_taken = eligible.map_or(beats, |eligible| self.and_then(eligible, beats));
                self.select(is_taken, now, notes)
            }
            _ => self.note_selections(carried, notes, now),
        };
        self.pass_on(notes, next);
        Running { phi, companion: Some(notes) }
    }

    /// An integer as wide as what the first select compares. Notes of that width stay in vector
    /// registers, which take in the outcomes faster than mask registers do.
    fn compared_lane(&self, carried: &Carried) -> Option<Type> {
        let condition = &self.scalar[self.scalar[*carried.links.first()?].operands[0]];
        let compared = matches!(condition.op, Op::Compare(_)).then(|| self.ty(condition.operands[0]))?;
        (self.target.has_mask_registers() && matches!(compared.bits(), 32 | 64) && !compared.is_ptr())
            .then(|| Type::int(compared.bits()))
    }

    /// Runs a cycle of selects on the notes, with `now` in place of each new value. A poison
    /// condition harms the scalar loop only until its next match, so the conditions are frozen.
    fn note_selections(&mut self, carried: &Carried, notes: Value, now: Value) -> Value {
        let mut noted = FxHashMap::from_iter([(carried.phi, notes)]);
        for &link in &carried.links {
            let operands = &self.scalar[link].operands;
            let [yes, no] = [1, 2].map(|arm| noted.get(&operands[arm]).copied().unwrap_or(now));
            let condition = self.vector(operands[0]);
            let condition = self.code.freeze(condition);
            noted.insert(link, self.select(condition, yes, no));
        }
        self.where_active(noted[&carried.next], notes)
    }

    pub(super) fn finish_search(&mut self, position: usize) -> Value {
        let (carried, start) = (&self.analysis.carried[position], self.start.state[position]);
        let (leader, law) = match &carried.kind {
            Kind::AnyOf { value } => {
                let notes = self.notes(position);
                let noted =
                    if self.ty(notes).is_bool() { notes } else { self.compare_int(Predicate::Ne, notes, 0) };
                let found = self.any(noted);
                return self.select(found, *value, start);
            }
            Kind::Extremum(extremum) if self.ty(start).is_int() => return self.best(position, extremum),
            Kind::Follower { leader, index } => (*leader, index.as_ref()),
            Kind::LastMatch { index } => (position, index.as_ref()),
            _ => (position, None),
        };
        let (iterations, chosen) = self.chosen_iteration(leader);
        let value = match law {
            Some(law) => {
                let index = self.resize(chosen, Type::I64, true);
                self.code.law(law, self.ty(start), index)
            }
            None => {
                let everywhere = self.splat(chosen, self.lanes);
                let is_chosen = self.compare(Predicate::Eq, iterations, everywhere);
                let lane = self.op(Op::FirstTrue, Type::I64, &[is_chosen]);
                self.extract(self.lanes_kept(position), lane)
            }
        };
        let found = self.compare_int(Predicate::Sge, chosen, 0);
        self.select(found, value, start)
    }

    fn lanes_kept(&self, position: usize) -> Value {
        self.after(self.running[position].expect("it was carried").phi)
    }

    fn notes(&self, position: usize) -> Value {
        self.after(self.running[position].and_then(|running| running.companion).expect("it takes notes"))
    }

    /// The iteration in which each lane took its value, and the one of these that wins.
    fn chosen_iteration(&mut self, position: usize) -> (Value, Value) {
        let notes = self.notes(position);
        let ty = self.ty(notes);
        let lanes = self.op(Op::StepVector, ty, &[]);
        let iterations = self.binary(Binary::Add, notes, lanes);
        let (mut contenders, mut op) = (iterations, Binary::SMax);
        if let Kind::Extremum(extremum) = &self.analysis.carried[position].kind {
            let best = self.best(position, extremum);
            let (best, never) = (self.splat(best, self.lanes), self.int(ty, -1));
            let equal = if extremum.beats.is_float() { Predicate::FOeq } else { Predicate::Eq };
            let is_best = self.compare(equal, self.lanes_kept(position), best);
            contenders = self.select(is_best, iterations, never);
            op = if extremum.first_wins() { Binary::UMin } else { op };
        }
        let never = self.int(ty.element(), -1);
        (iterations, self.reduce(op, never, contenders, Flags::empty()))
    }

    /// The best of the lanes; of two zeros, either. The lanes hold a NaN only if all still hold the
    /// start, and then no lane has a note and the result does not matter.
    fn best(&mut self, position: usize, extremum: &Extremum) -> Value {
        let flags = if extremum.beats.is_float() { Flags::NNAN | Flags::NSZ } else { Flags::empty() };
        let best =
            self.reduce(extremum.operation(), self.start.state[position], self.lanes_kept(position), flags);
        self.code.freeze(best)
    }
}
