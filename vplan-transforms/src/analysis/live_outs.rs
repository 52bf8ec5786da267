//! The values that are used after the loop.

use vplan_core::{Plan, Value};

use super::body::Body;
use super::evolution::Evolution;
use super::exits::Exits;
use super::flat::Step;
use super::polynomial::AddRec;
use crate::carried::Carried;

/// How a value that is used after the loop follows from the vector loop.
#[derive(Clone, Debug)]
pub(crate) enum LiveOut {
    Invariant(Value),
    /// By its add-recurrence, at the last iteration.
    AddRec(AddRec),
    /// It is what the header phi at this position would hold next.
    Carried(usize),
    /// From the lane of the last iteration.
    LastLane(Value),
}

/// The live-outs of a loop whose only exit is a bound tested at the bottom, if all can be computed.
pub(super) fn live_outs(
    plan: &Plan,
    body: &Body,
    exits: &Exits,
    carried: &[Carried],
    evolution: &mut Evolution<'_>,
) -> Option<Vec<(Value, LiveOut)>> {
    let Some(Step::Exit(exit)) = body.flat.steps.last() else { return None };
    if body.flat.exits().count() > 1
        || !exits.early.is_empty()
        || !exits.invariant.is_empty()
        || !exits.numbers.is_empty()
    {
        return None;
    }
    let is_partial = |value| carried.iter().any(|phi| phi.kind.hides(phi, value));
    let describe = |phi: Value| {
        let value = plan[phi].incoming_from(exit.from)?;
        let out = if !body.contains(value) {
            LiveOut::Invariant(value)
        } else if let Some(position) = carried.iter().position(|phi| phi.next == value) {
            LiveOut::Carried(position)
        } else if let Some(add_rec) = evolution.add_rec(value) {
            LiveOut::AddRec(add_rec)
        } else {
            (!is_partial(value)).then_some(LiveOut::LastLane(value))?
        };
        Some((phi, out))
    };
    plan.phis(exit.to).map(describe).collect()
}
