//! Any other phi. It runs one lane at a time, with all else on its cycle, in a replicate region.

use vplan_core::{Op, PhiKind, Plan, Reason, Value};

use super::{Carried, Carry, Cycle, Kind, Permits, Running};
use crate::analysis::Analysis;
use crate::widen::VectorBody;

/// How far a select or its condition is followed.
const DEPTH: u32 = 6;

/// It is serial for this reason.
#[derive(Clone, Debug)]
pub(crate) struct Serial(pub(crate) Reason);

impl Carry for Serial {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let escapes = cycle.is_observed && cycle.accumulation().is_some();
        Some(Self(if escapes { Reason::ChainEscapes } else { Reason::SerialCycle }))
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Serial
    }

    fn permits(&self) -> Permits {
        Permits { header_mask: false, ..Permits::ALL }
    }

    fn widen(&self, _: &mut VectorBody<'_, '_>, _: &Carried, _: Value) -> Option<Running> {
        unreachable!("the schedule gives a serial cycle a task of its own")
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.last_of(carried.position)
    }
}

/// Whether these serial recipes can run for all lanes at once on the hope that their phis keep their
/// values, and that hope is good. What changes only when it beats a record, such as the two best
/// values so far, changes ever more rarely.
pub(crate) fn seldom_changes(plan: &Plan, analysis: &Analysis, members: &[Value]) -> bool {
    members.iter().all(|&member| match plan[member].op {
        _ if !analysis.demand.needs(member) => false,
        Op::Phi => {
            let next = analysis.body.flat.next(plan, member);
            !plan.ty(member).is_ptr() && mostly_is(plan, analysis, next, member, DEPTH)
        }
        _ => plan.is_speculatable(member),
    })
}

fn mostly_is(plan: &Plan, analysis: &Analysis, value: Value, phi: Value, depth: u32) -> bool {
    let kept = |operands: &[Value]| {
        operands.iter().filter(|&&x| mostly_is(plan, analysis, x, phi, depth - 1)).count()
    };
    match (&plan[value].op, &plan[value].operands[..]) {
        _ if value == phi || depth == 0 => value == phi,
        (Op::Binary(op) | Op::Reduce(op), both) if op.is_idempotent() => kept(both) > 0,
        (Op::Select, [condition, arms @ ..]) => {
            kept(arms) + usize::from(tests_a_record(plan, analysis, *condition, DEPTH)) >= 2
        }
        _ => false,
    }
}

/// Whether `condition` rests on a comparison with a serial phi or a running extremum.
fn tests_a_record(plan: &Plan, analysis: &Analysis, condition: Value, depth: u32) -> bool {
    let is_record = |&value: &Value| {
        let phi = analysis.body.nodes.get(value).and_then(|&node| analysis.phis.carried.get(node));
        phi.is_some_and(|phi| match phi.kind.describe() {
            PhiKind::Scan(op) => op.is_idempotent(),
            _ => matches!(phi.kind, Kind::Serial(_)),
        })
    };
    let mut operands = plan[condition].operands.iter();
    match plan[condition].op {
        Op::Compare(_) => operands.any(is_record),
        Op::Binary(_) | Op::Select if depth > 0 => {
            operands.any(|&x| tests_a_record(plan, analysis, x, depth - 1))
        }
        _ => false,
    }
}
