//! The reasons to refuse a loop that only show when the parts of the analysis are put together.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use vplan_core::{Op, Plan, Reason, Refusal, Value};

use super::Analysis;
use super::access::{Access, Pattern};
use super::body::Body;
use super::carried::Kind;
use super::schedule::Task;
use super::updates::Term;

impl Analysis {
    /// Refuses a dependence of an access that is done before or after the loop.
    pub(super) fn check_moved_accesses(&self) -> Result<(), Refusal> {
        let is_misread = |access: &&Access| match access.update.map(|update| update.term) {
            Some(Term::Bit(_)) => access.pattern != Pattern::Repeated { period: access.ty.bits(), stride: 1 },
            _ => false,
        };
        if let Some(access) = self.accesses.iter().find(is_misread) {
            return Err(Reason::Dependence.at(access.recipe));
        }
        let is_moved = |position: usize| {
            let Access { recipe, pattern, update, .. } = &self.accesses[position];
            update.is_some()
                || self.sunk.contains(recipe)
                || self.presumed.contains(recipe)
                || matches!(pattern, Pattern::Cyclic(_))
        };
        let edge =
            self.schedule.dependences.edges.iter().find(|edge| is_moved(edge.from) || is_moved(edge.to));
        edge.map_or(Ok(()), |edge| Err(Reason::UnknownAlias.at(self.accesses[edge.to].recipe)))
    }

    /// Refuses serial work that would have to run ahead, or that leaves nothing for the lanes.
    pub(super) fn check_serial_work(&self, plan: &Plan) -> Result<(), Refusal> {
        let Some(cause) = self.schedule.serial else { return Ok(()) };
        let mut is_worth_it = false;
        for task in &self.schedule.tasks {
            match task {
                Task::Serial(members) if self.decides_exit[self.body.nodes[members[0]]] => {
                    return Err(Reason::UnsafeExit.at(members[0]));
                }
                Task::Serial(members) => is_worth_it |= self.seldom_changes(plan, members),
                Task::LeaveEarly => {}
                Task::Recipe(value) => {
                    let is_work =
                        !matches!(plan[*value].op, Op::PtrAdd(_)) && !self.demand.is_uniform(*value);
                    is_worth_it |= is_work && self.demand.needs(*value);
                }
                Task::Carry(phi) => is_worth_it |= !matches!(self.carried[*phi].kind, Kind::Induction(_)),
                Task::Group(_) | Task::Loop(_) => is_worth_it = true,
            }
        }
        if is_worth_it { Ok(()) } else { Err(cause) }
    }
}

/// Refuses a value that leaves an inner loop other than through a phi where its exits meet.
pub(super) fn check_nest_is_closed(plan: &Plan, body: &Body) -> Result<(), Refusal> {
    for nested in body.flat.nested() {
        let mut inside = IndexSet::<Value, FxBuildHasher>::default();
        nested.body.for_each_value(&mut |value| _ = inside.insert(value));
        let is_outside = |user| !inside.contains(&user) && !nested.results.contains(&user);
        let escaping = inside.iter().find(|&&value| plan.users(value).any(is_outside));
        escaping.map_or(Ok(()), |&value| Err(Reason::ControlFlow.at(value)))?;
    }
    Ok(())
}
