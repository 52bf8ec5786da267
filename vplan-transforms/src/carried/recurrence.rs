//! First-order recurrences: `previous = x`, where `x` does not depend on the phi.
//!
//! The schedule puts the phi's users after `x`, so that its lanes are those of `x`, one further on.

use vplan_core::{Binary, Emit, Op, PhiKind, Value};

use super::{Carried, Carry, Cycle, Permits, Running};
use crate::facts::Ranges;
use crate::widen::VectorBody;

#[derive(Clone, Debug)]
pub(crate) struct Recurrence;

impl Carry for Recurrence {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        (cycle.links.is_empty() && cycle.carried.next != cycle.carried.phi).then_some(Self)
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Recurrence
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let start = confined(body, carried, start);
        let previous = body.splat_phi(start, self.describe());
        let current = body.vector(carried.next);
        let shifted = body.op(Op::Splice, body.ty(current), &[previous, current]);
        body.define(carried.phi, shifted);
        body.pass_on(previous, current);
        Running::alone(previous)
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.in_last_lane(body.last_of(carried.position))
    }
}

/// `start` clamped to the range that the phi has anyway, if that is small. Narrowing cannot see
/// it through the state which other loops hand over.
fn confined(body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
    let ty = body.ty(start);
    let range = (ty.is_int() && ty.bits() > 8).then(|| Ranges::default().of(body.scalar, carried.phi));
    let Some(range) = range.filter(|range| range.fits(ty.bits() / 2 + 1, true)) else { return start };
    body.before_loop(|code| {
        let within = code.b.binary_int(Binary::SMax, start, range.low as i64);
        code.b.binary_int(Binary::SMin, within, range.high as i64)
    })
}
