//! Phis whose running value the loop uses.

use vplan_core::{Binary, Emit, Flags, Op, Predicate, Recipe, Type, Value};

use super::carried::NO_WRAP;
use super::trip::{Trip, last_of};
use crate::analysis::carried::Carried;

impl Trip<'_, '_> {
    /// The cycle, run from the identity, gives what each iteration takes in. A scan of that, after
    /// the total so far, gives the running values.
    pub(super) fn scan(&mut self, carried: &Carried, start: Value, op: Binary, flags: Flags) -> Value {
        let (total, flags) = (self.splat_phi(start), if op.is_float() { flags } else { Flags::empty() });
        let ty = self.ty(total);
        let identity = self.constant(ty, op.identity(ty, flags).expect("it reduces"));
        // The identity may be a NaN or infinite, whatever one link promises.
        let terms = self.links(carried, identity, Flags::POISONING);
        let terms = self.where_active(terms, identity);
        let scan = |trip: &mut Self| {
            let [before, after, scanned] = trip.running_values(op, flags, total, terms);
            // The next trip waits for one operation, and not for the shuffles too.
            let taken_in = trip.last_everywhere(scanned);
            vec![before, after, trip.binary_with(op, total, taken_in, flags)]
        };
        // A running extremum soon settles, and so do running bits.
        let values = if op.is_idempotent() {
            let changes = self.changes(op, flags, total, terms);
            self.seldom(changes, &[total; 3], scan)
        } else {
            scan(self)
        };
        self.observe(carried, values[0], values[1]);
        self.pass_on(total, values[2]);
        total
    }

    /// The lanes whose term alone would change `total`.
    fn changes(&mut self, op: Binary, flags: Flags, total: Value, terms: Value) -> Value {
        match op {
            Binary::SMin => self.compare(Predicate::Slt, terms, total),
            Binary::SMax => self.compare(Predicate::Sgt, terms, total),
            _ => {
                let taken_in = self.binary_with(op, total, terms, flags);
                self.differs(taken_in, total)
            }
        }
    }

    /// The running value before and after each lane's term, from `total` in every lane, and the scan
    /// of the terms alone.
    pub(super) fn running_values(
        &mut self,
        op: Binary,
        flags: Flags,
        total: Value,
        terms: Value,
    ) -> [Value; 3] {
        // Taking a poison term out again must give the value before it.
        let terms = self.code.freeze(terms);
        let scanned = self.scanned(op, flags, terms);
        let after = self.binary_with(op, total, scanned, flags);
        let before = match op {
            Binary::Add => self.binary(Binary::Sub, after, terms),
            Binary::Xor => self.binary(Binary::Xor, after, terms),
            _ => self.op(Op::Splice, self.ty(after), &[total, after]),
        };
        [before, after, scanned]
    }

    pub(super) fn scanned(&mut self, op: Binary, flags: Flags, terms: Value) -> Value {
        self.emit(Recipe::new(Op::Scan(op), self.ty(terms), &[terms]).with_flags(flags))
    }

    /// The last of a full trip's lanes, in all of them.
    fn last_everywhere(&mut self, lanes: Value) -> Value {
        let last = last_of(self.code, self.lanes, None);
        let last = self.extract(lanes, last);
        self.splat(last, self.lanes)
    }

    /// A phi for the running values of the trip before, and the last of them in every lane.
    pub(super) fn previous_trip(&mut self, start: Value) -> (Value, Value) {
        let previous = self.splat_phi(start);
        (previous, self.last_everywhere(previous))
    }

    /// Closes a scan of which only the value `after` each active lane is known.
    pub(super) fn close_scan(&mut self, carried: &Carried, previous: Value, after: Value) -> Value {
        let before = self.op(Op::Splice, self.ty(after), &[previous, after]);
        self.observe(carried, before, after);
        self.pass_on(previous, after);
        previous
    }

    fn observe(&mut self, carried: &Carried, before: Value, after: Value) {
        self.links(carried, before, NO_WRAP);
        self.define(carried.next, after);
    }

    /// Each lane has summed its own running sums into `shares`, which counts a term once for each
    /// trip from its own on. It should count once for each such iteration.
    pub(super) fn sum_of_sums(
        &mut self,
        shares: Value,
        of: usize,
        is_inclusive: bool,
        index: Value,
    ) -> Value {
        let (ty, lanes, flags) = (self.ty(shares), self.lanes, Flags::empty());
        let (zero, width) = (self.int(ty.element(), 0), self.lane_count(lanes, ty.element()));
        let by_trips = self.reduce(Binary::Add, zero, shares, flags);
        let by_trips = self.binary(Binary::Mul, by_trips, width);
        let iterations = self.binary(Binary::Sub, index, self.start.index);
        let iterations = self.resize(iterations, ty, false);
        let from_start = self.binary(Binary::Mul, self.start.state[of], iterations);

        // What that leaves over for the terms of each lane, given the lanes of the last trip.
        let last = self.last_lane();
        let range = [self.int(Type::I64, 0), self.binary_int(Binary::Add, last, 1)];
        let was_active = self.op(Op::LaneMask, ty.mask(), &range);
        let length = self.resize(range[1], ty, false);
        let one_trip_more = self.binary(Binary::Add, length, width);
        let first = if is_inclusive { length } else { self.binary_int(Binary::Sub, one_trip_more, 1) };
        let first_if_active = self.binary(Binary::Sub, first, width);
        let [active, idle] = [first_if_active, first].map(|weight| self.splat(weight, lanes));
        let (weights, steps) = (self.select(was_active, active, idle), self.op(Op::StepVector, ty, &[]));
        let weights = self.binary(Binary::Sub, weights, steps);
        // The very last term may have no weight, and then it may be poison.
        let terms = self.after(self.running[of].expect("it was carried").phi);
        let terms = self.code.freeze(terms);
        let rest = self.binary(Binary::Mul, terms, weights);
        let known = self.binary(Binary::Add, by_trips, from_start);
        self.reduce(Binary::Add, known, rest, flags)
    }
}
