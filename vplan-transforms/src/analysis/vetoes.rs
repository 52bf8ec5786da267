//! The reasons to refuse a loop that only show when the parts of the analysis are put together.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use vplan_core::{Cast, Feature, Flags, Op, Plan, Reason, Refusal, Target, Value};

use super::Analysis;
use super::access::{Access, Pattern};
use super::body::Body;
use super::updates::Term;
use crate::floats::computes_on_floats;

impl Analysis {
    /// Refuses a dependence of an access that is done before or after the loop.
    pub(super) fn check_moved_accesses(&self) -> Result<(), Refusal> {
        let is_misread = |access: &&Access| match access.update.map(|update| update.term) {
            Some(Term::Bit(_)) => access.pattern != Pattern::Repeated { period: access.ty.bits(), stride: 1 },
            _ => false,
        };
        if let Some(access) = self.memory.accesses.iter().find(is_misread) {
            return Err(Reason::Dependence.at(access.recipe));
        }
        let is_moved = |position: usize| {
            let Access { recipe, pattern, update, .. } = &self.memory.accesses[position];
            update.is_some()
                || self.phis.sunk.contains(recipe)
                || self.assumptions.invariants.contains(recipe)
                || matches!(pattern, Pattern::Cyclic(_))
        };
        let edge =
            self.schedule.dependences.edges.iter().find(|edge| is_moved(edge.from) || is_moved(edge.to));
        edge.map_or(Ok(()), |edge| Err(Reason::UnknownAlias.at(self.memory.accesses[edge.to].recipe)))
    }

    /// Refuses serial work that would have to run ahead of an exit.
    pub(super) fn check_serial_exits(&self) -> Result<(), Refusal> {
        let culprit =
            self.schedule.serial_members().find(|&member| self.exits.decided_by[self.body.nodes[member]]);
        culprit.map_or(Ok(()), |member| Err(Reason::UnsafeExit.at(member)))
    }

    /// Refuses float arithmetic that the target's vectors would not do as its scalars do.
    pub(super) fn check_floats(&self, plan: &Plan, target: &dyn Target) -> Result<(), Refusal> {
        let is_exact = |value: Value| {
            !plan[value].flags.contains(Flags::AFN)
                && !matches!(plan[value].op, Op::Cast(Cast::FpToSi | Cast::FpToUi))
        };
        let is_widened = |value| self.demand.needs(value) && !self.demand.is_uniform(value);
        let mut values =
            self.body.values.iter().copied().filter(|_| target.has(Feature::InexactFloatVectors));
        let update = |value| self.access(value).and_then(|access| access.update);
        let culprit = values.find(|&value| match update(value) {
            Some(update) => update.op.is_float() && !update.flags.contains(Flags::AFN),
            None => computes_on_floats(plan, &plan[value]) && is_exact(value) && is_widened(value),
        });
        culprit.map_or(Ok(()), |value| Err(Reason::InexactFloats.at(value)))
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
