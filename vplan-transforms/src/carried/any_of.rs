//! Any-of: `if (c) r = value`, always with the same value. Each lane notes whether it took it.

use vplan_core::{Emit, PhiKind, Predicate, Type, Value};

use super::find_last::note_selections;
use super::reduction::in_each_lane;
use super::{Carried, Carry, Cycle, Permits, Running};
use crate::pattern::{Pattern, any, compare, select};
use crate::widen::VectorBody;

#[derive(Clone, Debug)]
pub(crate) struct AnyOf {
    value: Value,
}

impl Carry for AnyOf {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        if cycle.carried.next == cycle.carried.phi {
            return Some(Self { value: cycle.carried.start });
        }
        let replacements = cycle.replacements()?;
        let value = replacements[0];
        (cycle.is_invariant(value) && replacements.iter().all(|&other| other == value))
            .then_some(Self { value })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::AnyOf
    }

    fn permits(&self) -> Permits {
        Permits::PARTIAL
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let phi = in_each_lane(body, carried, start);
        let ty = compared_lane(body, carried).unwrap_or(Type::BOOL);
        let (never, now) = (body.int(ty, 0), body.int(ty, -1));
        Running::with(phi, note_selections(body, carried, never, now))
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let notes = body.after(body.companion(carried.position));
        let noted = if body.ty(notes).is_bool() { notes } else { body.compare_int(Predicate::Ne, notes, 0) };
        let found = body.any(noted);
        body.select(found, self.value, start)
    }
}

/// An integer as wide as what the first select compares. Notes of that width stay in vector
/// registers, which take in the outcomes faster than mask registers do.
fn compared_lane(body: &VectorBody<'_, '_>, carried: &Carried) -> Option<Type> {
    let ((_, x, _), ..) = select(compare(any, any), any, any).of(body.scalar, *carried.links.first()?)?;
    let compared = body.scalar.ty(x);
    let is_word = matches!(compared.bits(), 32 | 64) && !compared.is_ptr();
    (body.target.has_mask_registers() && is_word).then(|| Type::int(compared.bits()))
}
