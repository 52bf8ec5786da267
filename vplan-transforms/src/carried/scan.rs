//! Scans: `s = s op x`, where the loop uses the running value.
//!
//! The cycle, run from the identity, gives what each iteration takes in. A scan of that, after the
//! total so far, gives the running values.

use vplan_core::{Binary, Emit, Flags, Op, PhiKind, Predicate, Recipe, Value};

use super::{Carried, Carry, Cycle, NO_WRAP, Permits, Running};
use crate::lanes::last_of_all_lanes;
use crate::widen::VectorBody;

#[derive(Clone, Debug)]
pub(crate) struct Scan {
    op: Binary,
    flags: Flags,
}

impl Carry for Scan {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let (op, flags) = cycle.accumulation().filter(|&(op, flags)| op.is_reorderable(flags))?;
        Some(Self { op, flags: if op.is_float() { flags } else { Flags::empty() } })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Scan(self.op)
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let Self { op, flags } = *self;
        let total = body.splat_phi(start, self.describe());
        let identity = body.identity(op, body.ty(total), flags);
        // The identity may be a NaN or infinite, whatever one link promises.
        let terms = body.links(carried, identity, Flags::POISONING);
        let terms = body.where_active(terms, identity);
        let scan = |body: &mut VectorBody<'_, '_>| {
            let [before, after, scanned] = running_values(body, op, flags, total, terms);
            // The next vector iteration waits for one operation, and not for the shuffles too.
            let taken_in = last_everywhere(body, scanned);
            vec![before, after, body.binary_with(op, total, taken_in, flags)]
        };
        // A running extremum soon settles, and so do running bits.
        let values = if op.is_idempotent() {
            let changes = self.changes(body, total, terms);
            body.seldom(changes, &[total; 3], scan)
        } else {
            scan(body)
        };
        let [before, after, next] = values[..] else { unreachable!("a scan gives three values") };
        observe(body, carried, before, after);
        body.pass_on(total, next);
        Running::alone(total)
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.extract_at(body.last_of(carried.position), 0)
    }
}

impl Scan {
    /// The lanes whose term alone would change `total`.
    fn changes(&self, body: &mut VectorBody<'_, '_>, total: Value, terms: Value) -> Value {
        match self.op {
            Binary::SMin => body.compare(Predicate::Slt, terms, total),
            Binary::SMax => body.compare(Predicate::Sgt, terms, total),
            op => {
                let taken_in = body.binary_with(op, total, terms, self.flags);
                body.differs(taken_in, total)
            }
        }
    }
}

/// The running value before and after each lane's term, from `total` in every lane, and the scan
/// of the terms alone.
pub(super) fn running_values(
    body: &mut VectorBody<'_, '_>,
    op: Binary,
    flags: Flags,
    total: Value,
    terms: Value,
) -> [Value; 3] {
    // Taking a poison term out again must give the value before it.
    let terms = body.code.freeze(terms);
    let scanned = body.emit(Recipe::new(Op::Scan(op), body.ty(terms), &[terms]).with_flags(flags));
    let after = body.binary_with(op, total, scanned, flags);
    let before = match op {
        Binary::Add => body.binary(Binary::Sub, after, terms),
        Binary::Xor => body.binary(Binary::Xor, after, terms),
        _ => body.op(Op::Splice, body.ty(after), &[total, after]),
    };
    [before, after, scanned]
}

/// A scan of integers.
pub(super) fn scanned(code: &mut impl Emit, op: Binary, terms: Value) -> Value {
    code.op(Op::Scan(op), code.ty(terms), &[terms])
}

/// The last of all lanes, in each of them.
fn last_everywhere(body: &mut VectorBody<'_, '_>, lanes: Value) -> Value {
    let last = last_of_all_lanes(body.code);
    let last = body.extract(lanes, last);
    body.code.spread(last)
}

fn observe(body: &mut VectorBody<'_, '_>, carried: &Carried, before: Value, after: Value) {
    body.links(carried, before, NO_WRAP);
    body.define(carried.next, after);
}

/// Widens a phi for which `after` gives the value after each active lane, from the value before the
/// first in every lane. Its state is in the last lane.
pub(super) fn scan_by(
    body: &mut VectorBody<'_, '_>,
    carried: &Carried,
    start: Value,
    after: impl FnOnce(&mut VectorBody<'_, '_>, Value) -> Value,
) -> Option<Running> {
    let previous = body.splat_phi(start, carried.kind.describe());
    let total = last_everywhere(body, previous);
    let after = after(body, total);
    let before = body.op(Op::Splice, body.ty(after), &[previous, after]);
    observe(body, carried, before, after);
    body.pass_on(previous, after);
    Running::alone(previous)
}
