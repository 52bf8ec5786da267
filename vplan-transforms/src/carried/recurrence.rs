//! First-order recurrences: `previous = x`, where `x` does not depend on the phi.
//!
//! The schedule puts the phi's users after `x`, so that its lanes are those of `x`, one further on.

use vplan_core::{Emit, Op, PhiKind, Value};

use super::{Carried, Carry, Cycle, Permits, Running};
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
