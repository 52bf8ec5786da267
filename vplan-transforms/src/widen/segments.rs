//! Sums that start over under a condition: `s = c ? v : s + x`.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Flags, Op, Predicate, Type, Value};

use super::trip::Trip;
use crate::analysis::carried::Carried;

impl Trip<'_, '_> {
    /// The sums of a trip's terms never fall, so the greatest of those in lanes that start over is
    /// the latest. What was added since is the difference.
    pub(super) fn streak(&mut self, carried: &Carried, start: Value, restart: Value) -> Value {
        let ((previous, total), ty) = (self.previous_trip(start), Type::I32.with_lanes(self.lanes));
        let zero = self.int(ty, 0);
        let (added, starts_over) = self.effect(carried, ty, |_, _, added| added);
        let added = self.binary_int(Binary::And, added, 0x3fff);
        let sums = self.scanned(Binary::Add, Flags::empty(), added);
        let marks = self.binary_int(Binary::Add, sums, 1);
        let marks_of_starts = self.select(starts_over, marks, zero);
        let latest = self.scanned(Binary::UMax, Flags::empty(), marks_of_starts);
        let (has_started, since) =
            (self.compare_int(Predicate::Ne, latest, 0), self.binary(Binary::Sub, marks, latest));
        let (restart, less_one) = (self.vector(restart), self.binary_int(Binary::Sub, total, 1));
        let (base, since) =
            (self.select(has_started, restart, less_one), self.resize(since, self.ty(total), false));
        let after = self.binary(Binary::Add, base, since);
        self.close_scan(carried, previous, after)
    }

    /// A lane that starts over writes its position above its value, so that a running maximum brings
    /// the latest such value to each lane. The sums of the terms are taken out of it beforehand.
    pub(super) fn segmented(&mut self, carried: &Carried, start: Value) -> Value {
        let (previous, total) = self.previous_trip(start);
        let (own, bits) = (self.ty(total), self.ty(total).bits());
        let (ty, keys) = (own.with_element(Type::int(bits)), own.with_element(Type::int(2 * bits.max(16))));
        let (amounts, starts_over) = self.effect(carried, ty, |trip, restart, _| {
            let restart = trip.vector(restart);
            trip.bitcast(restart, ty)
        });
        let (zero, none) = (self.int(ty, 0), self.int(keys, 0));
        let mut sums = zero;
        if carried.links.iter().any(|&link| self.scalar[link].op != Op::Select) {
            let terms = self.select(starts_over, zero, amounts);
            sums = self.scanned(Binary::Add, Flags::empty(), terms);
        }
        let (bases, steps) = (self.binary(Binary::Sub, amounts, sums), self.op(Op::StepVector, keys, &[]));
        let (bases, positions) = (self.resize(bases, keys, false), self.binary_int(Binary::Add, steps, 1));
        let positions = self.binary_int(Binary::Shl, positions, bits.into());
        let marked = self.binary(Binary::Or, positions, bases);
        let marked = self.select(starts_over, marked, none);
        let latest = self.scanned(Binary::UMax, Flags::empty(), marked);
        let has_started = self.compare_int(Predicate::Ne, latest, 0);
        let (latest, total) = (self.resize(latest, ty, false), self.bitcast(total, ty));
        let base = self.select(has_started, latest, total);
        let after = self.binary(Binary::Add, base, sums);
        let after = self.bitcast(after, own);
        self.close_scan(carried, previous, after)
    }

    /// For each lane, what its iteration adds and whether it starts over. The amount of one that does
    /// is what `restarted` makes of the new value, and of what the other arm adds.
    ///
    /// Both are frozen: a term that is poison must not spoil the sums past the next start.
    fn effect(
        &mut self,
        carried: &Carried,
        ty: Type,
        restarted: impl Fn(&mut Self, Value, Value) -> Value,
    ) -> (Value, Value) {
        let (zero, no, yes) = (self.int(ty, 0), self.int(ty.mask(), 0), self.int(ty.mask(), 1));
        let mut effects = FxHashMap::from_iter([(carried.phi, (zero, no))]);
        for (&link, recipe) in carried.links.iter().map(|link| (link, &self.scalar[*link])) {
            let known = |position: usize| effects.get(&recipe.operands[position]).copied();
            let effect = if recipe.op == Op::Select {
                let condition = self.vector(recipe.operands[0]);
                let (added, _) = known(1).or(known(2)).expect("an arm is on the cycle");
                let [a, b] = [1, 2].map(|arm| {
                    known(arm).unwrap_or_else(|| (restarted(self, recipe.operands[arm], added), yes))
                });
                let added = if a.0 == b.0 { added } else { self.select(condition, a.0, b.0) };
                (added, self.select(condition, a.1, b.1))
            } else {
                let chain = usize::from(known(0).is_none());
                let (added, starts_over) = known(chain).expect("an operand is on the cycle");
                let term = self.vector(recipe.operands[1 - chain]);
                let term = self.resize(term, ty, false);
                let mask = recipe.mask.map(|mask| self.vector(mask));
                let term = mask.map_or(term, |mask| self.select(mask, term, zero));
                (self.binary(Binary::Add, added, term), starts_over)
            };
            effects.insert(link, effect);
        }
        let (added, starts_over) = effects[&carried.next];
        (self.code.freeze(added), self.code.freeze(starts_over))
    }
}
