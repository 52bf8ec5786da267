//! Find-last: `if (c) r = x`.
//!
//! Each lane searches its own share of the iterations and notes when it last took a value: the
//! index of that vector iteration, or a negative number for never. After the loop those notes say
//! which lane holds what the scalar loop would have kept.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Flags, Op, PhiKind, Plan, Predicate, Type, Value};

use super::reduction::in_each_lane;
use super::{Carried, Carry, Cycle, Kind, Permits, Running, Survey};
use crate::analysis::condition::Condition;
use crate::analysis::polynomial::AddRec;
use crate::pattern::{Pattern, any, select};
use crate::widen::VectorBody;

#[derive(Clone, Debug)]
pub(crate) struct FindLast {
    /// If `x` is an induction, its add-recurrence: then the notes alone give the result.
    pub(super) index: Option<AddRec>,
}

impl Carry for FindLast {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        cycle.replacements().map(|_| Self { index: None })
    }

    fn adopt(survey: &mut Survey<'_, '_>, position: usize) -> Option<()> {
        let carried = &mut survey.carried[position];
        matches!(carried.kind, Kind::FindLast(_)).then_some(())?;
        let (_, replacement) = update(survey.plan, carried);
        carried.kind = Kind::FindLast(Self { index: survey.evolution.add_rec(replacement) });
        Some(())
    }

    fn describe(&self) -> PhiKind {
        PhiKind::FindLast
    }

    fn permits(&self) -> Permits {
        Permits { long_loops: false, ..Permits::PARTIAL }
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let phi = in_each_lane(body, carried, start);
        let (never, now) = never_and_now(body, Type::I32);
        Running::with(phi, note_selections(body, carried, never, now))
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let iterations = noted_iterations(body, carried.position);
        let never = body.int(body.ty(iterations).element(), -1);
        let latest = body.reduce(Binary::SMax, never, iterations, Flags::empty());
        self.value_at(body, carried, start, [iterations, latest])
    }
}

impl FindLast {
    /// What the phi took in the `chosen` one of the lanes' `iterations`; if that is negative, `start`.
    pub(super) fn value_at(
        &self,
        body: &mut VectorBody<'_, '_>,
        carried: &Carried,
        start: Value,
        [iterations, chosen]: [Value; 2],
    ) -> Value {
        let value = if let Some(add_rec) = &self.index {
            let index = body.resize(chosen, Type::I64, true);
            body.code.add_rec(add_rec, body.ty(start), index)
        } else {
            let everywhere = body.code.spread(chosen);
            let is_chosen = body.compare(Predicate::Eq, iterations, everywhere);
            let lane = body.op(Op::FirstTrue, Type::I64, &[is_chosen]);
            body.extract(body.last_of(carried.position), lane)
        };
        let found = body.compare_int(Predicate::Sge, chosen, 0);
        body.select(found, value, start)
    }
}

/// The condition under which the next value of a phi is not the phi itself, and what it is then.
pub(super) fn update(plan: &Plan, carried: &Carried) -> (Condition, Value) {
    let (mut condition, mut value) = (Condition::default(), carried.next);
    while let Some((test, yes, no)) = select(any, any, any).of(plan, value)
        && (yes == carried.phi || no == carried.phi)
    {
        condition = condition.and(&Condition::of(plan, test, no == carried.phi));
        value = if no == carried.phi { yes } else { no };
    }
    (condition, value)
}

/// The notes for never and for this vector iteration, in `ty` unless the loop is too long for that.
/// Never stays negative when a lane's position is added.
pub(super) fn never_and_now(body: &mut VectorBody<'_, '_>, ty: Type) -> (Value, Value) {
    let ty = if body.analysis.exits.is_vast() { Type::I64 } else { ty };
    (body.int(ty, i32::MIN.into()), body.resize(body.index, ty, false))
}

/// Runs a cycle of selects on notes, with `now` in place of each new value, and returns their phi.
/// A poison condition harms the scalar loop only until its next match, so the conditions are frozen.
pub(super) fn note_selections(
    body: &mut VectorBody<'_, '_>,
    carried: &Carried,
    never: Value,
    now: Value,
) -> Value {
    let (notes, now) = (body.splat_phi(never, carried.kind.describe()), body.code.spread(now));
    let mut noted = FxHashMap::from_iter([(carried.phi, notes)]);
    for &link in &carried.links {
        let [condition, yes, no] = body.scalar[link].unpack();
        let [yes, no] = [yes, no].map(|arm| noted.get(&arm).copied().unwrap_or(now));
        let condition = body.vector(condition);
        let condition = body.code.freeze(condition);
        noted.insert(link, body.select(condition, yes, no));
    }
    let next = body.where_active(noted[&carried.next], notes);
    body.pass_on(notes, next);
    notes
}

/// After the loop, the iteration in which each lane of the phi at `position` took its value.
pub(super) fn noted_iterations(body: &mut VectorBody<'_, '_>, position: usize) -> Value {
    let notes = body.after(body.companion(position));
    let lanes = body.code.step_vector(body.ty(notes));
    body.binary(Binary::Add, notes, lanes)
}
