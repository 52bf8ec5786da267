//! What stands between the planner and a host's own plans, passes and back end.

use vplan_core::{Plan, Reason, can_emit, verify};
use vplan_transforms::{FIT, PassError};

use crate::{LoopId, LoopReport, Planner, Remark, Report};

/// The report that refuses `plan`, if it is not valid. Its loops cannot be told apart then.
pub(super) fn refuse_invalid(plan: &Plan) -> Option<Report> {
    let error = verify(plan).err()?;
    let mut report = LoopReport::new(LoopId::new(plan.name(), 0), error.tag, Err(Reason::InvalidPlan.into()));
    Failure::Pass(PassError::Invalid(error)).refuse(&mut report);
    Some(Report { loops: vec![report], ..Report::default() })
}

/// Why a loop stays scalar on account of what its host brought.
pub(super) enum Failure {
    Pass(PassError),
    /// This recipe is needed, and the host can neither emit it nor have it expanded.
    Unsupported(String),
}

impl Failure {
    pub(super) fn refuse(self, report: &mut LoopReport) {
        let (reason, recipe, error) = match self {
            Self::Pass(error @ PassError::Invalid(_)) => (Reason::InvalidPlan, None, Some(error)),
            Self::Pass(error) => (Reason::PassFailed, None, Some(error)),
            Self::Unsupported(recipe) => (Reason::UnsupportedOperation, Some(recipe), None),
        };
        report.outcome = Err(Remark { reason, recipe, source: report.source });
        report.pass_error = error;
        report.notes.clear();
    }
}

/// Holds a `finished` part of `function` to the contract with the host's own target. A host can emit
/// the scalar operations that it brought, whatever its target says.
pub(super) fn keep_contract(planner: &Planner, function: &Plan, finished: &Plan) -> Result<(), Failure> {
    if !planner.has_own_target() {
        return Ok(());
    }
    for (value, recipe) in
        finished.all_recipes().filter(|(_, recipe)| !can_emit(finished, recipe, planner.target()))
    {
        let is_scalar = recipe.inputs().chain([value]).all(|it| !finished.ty(it).is_vector());
        if !(is_scalar && function.all_recipes().any(|(_, own)| own.op == recipe.op)) {
            return Err(Failure::Unsupported(finished.describe(value)));
        }
    }
    Ok(())
}

/// Holds all of `function`, which was `original`, to the contract. What stands around its vector
/// loops has not been lowered: the count of a loop that was rolled back, for one.
pub(super) fn fit(planner: &Planner, original: &Plan, function: &mut Plan, report: &mut Report) {
    if keep_contract(planner, original, function).is_ok() {
        return;
    }
    FIT.iter().for_each(|pass| pass.run(function, &planner.context()));
    if let Err(Failure::Unsupported(recipe)) = keep_contract(planner, original, function) {
        for each in report.loops.iter_mut().filter(|each| each.outcome.is_ok()) {
            Failure::Unsupported(recipe.clone()).refuse(each);
        }
        report.blocks.iter_mut().for_each(|block| block.vectorized = false);
    }
}
