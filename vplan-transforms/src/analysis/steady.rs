//! Serial cycles that mostly stay as they are, such as the two best values so far.
//!
//! This is a guess about speed alone: what changes only when it beats a record changes ever more rarely.

use vplan_core::{Op, Plan, Value};

use super::Analysis;
use super::carried::Kind;

/// How far a select or its condition is followed.
const DEPTH: u32 = 6;

impl Analysis {
    /// Whether it pays to run these serial recipes for all lanes at once on the hope that their phis
    /// keep their values, and is safe.
    pub(crate) fn seldom_changes(&self, plan: &Plan, members: &[Value]) -> bool {
        members.iter().all(|&member| match plan[member].op {
            Op::Phi => {
                let next = self.body.flat.next(plan, member);
                self.demand.needs(member)
                    && !plan.ty(member).is_ptr()
                    && self.mostly_is(plan, next, member, DEPTH)
            }
            _ => plan.is_speculatable(member) && self.demand.needs(member),
        })
    }

    fn mostly_is(&self, plan: &Plan, value: Value, phi: Value, depth: u32) -> bool {
        let kept = |operands: &[Value]| {
            operands.iter().filter(|&&x| self.mostly_is(plan, x, phi, depth - 1)).count()
        };
        match (&plan[value].op, &plan[value].operands[..]) {
            _ if value == phi || depth == 0 => value == phi,
            (Op::Binary(op) | Op::Reduce(op), both) if op.is_idempotent() => kept(both) > 0,
            (Op::Select, [condition, arms @ ..]) => {
                kept(arms) + usize::from(self.tests_a_record(plan, *condition, DEPTH)) >= 2
            }
            _ => false,
        }
    }

    /// Whether `condition` rests on a comparison with a serial phi or a running extremum.
    fn tests_a_record(&self, plan: &Plan, condition: Value, depth: u32) -> bool {
        let is_record = |&value: &Value| {
            let phi = self.body.nodes.get(value).and_then(|&node| self.carried.get(node));
            phi.is_some_and(|phi| match phi.kind {
                Kind::Scan { op, .. } => op.is_idempotent(),
                ref kind => matches!(kind, Kind::Serial(_)),
            })
        };
        let mut operands = plan[condition].operands.iter();
        match plan[condition].op {
            Op::Compare(_) => operands.any(is_record),
            Op::Binary(_) | Op::Select if depth > 0 => {
                operands.any(|&x| self.tests_a_record(plan, x, depth - 1))
            }
            _ => false,
        }
    }
}
