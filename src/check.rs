//! Runs transforms under the eye of the verifier and the interpreter.

use std::cell::LazyCell;

use vplan_core::check::{Evidence, Failure, Reference, Settings};
use vplan_core::{Choice, Plan, Reason, verify};
use vplan_transforms::Pass;

use crate::{Planner, Remark, Report};

/// The inputs on which each transform is checked in the course of a build, which has many loops.
const INPUTS_IN_A_BUILD: u32 = 8;

/// What a check that found nothing wrong rests on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Checked {
    /// What became of the loops.
    pub report: Report,
    /// The transforms that changed the plan. The plan after each was verified and interpreted.
    pub transforms: u32,
    /// The inputs on which the last plan agrees with the first. There are none if nothing changed,
    /// or if no input could be found on which the first plan is defined.
    pub evidence: Evidence,
}

/// The first transform that broke a plan or changed its meaning.
#[derive(Clone, Debug, thiserror::Error)]
#[error("after `{transform}`, {problem}")]
#[non_exhaustive]
pub struct Miscompile {
    /// Its name.
    pub transform: &'static str,
    /// What is wrong.
    pub problem: String,
    /// The plan that it was given, as text.
    pub before: String,
    /// The plan that it left, as text.
    pub after: String,
}

impl Planner {
    /// Vectorizes `plan`, and holds the plan after each transform against the original.
    pub fn check(&self, plan: &mut Plan, settings: &Settings) -> Result<Checked, Miscompile> {
        let (report, verdict) = self.report_and_verdict(plan, settings);
        verdict.map(|checked| Checked { report, ..checked })
    }

    /// Vectorizes `plan`, unless a check finds fault with the result.
    pub(crate) fn vectorize_checked(&self, plan: &mut Plan) -> Report {
        // A host keeps its instructions only in the very plan that it made, so that one is edited.
        let untouched = plan.clone();
        let settings = Settings::default().with_inputs(INPUTS_IN_A_BUILD);
        let (mut report, verdict) = self.report_and_verdict(plan, &settings);
        match verdict {
            Ok(Checked { evidence, transforms, .. }) if report.changed() => {
                tracing::info!(plan = plan.name(), transforms, ?evidence, "checked");
            }
            Ok(_) => {}
            Err(miscompile) => {
                for each in report.loops.iter_mut().filter(|each| each.outcome.is_ok()) {
                    each.outcome = Err(Remark { source: each.source, ..Reason::Internal.into() });
                }
                report.blocks.clear();
                (*plan, report.miscompile) = (untouched, Some(miscompile));
            }
        }
        report
    }

    fn report_and_verdict(
        &self,
        plan: &mut Plan,
        settings: &Settings,
    ) -> (Report, Result<Checked, Miscompile>) {
        let original = plan.clone();
        let mut checker = Checker::new(&original, settings);
        let report =
            self.vectorize_observed(plan, &mut |step| checker.after(step.name, step.plan, step.choice));
        checker.after("vectorize", plan, None);
        (report, checker.verdict)
    }

    /// The same for `passes`, each run alone on the whole of `plan`.
    pub fn check_passes<'p>(
        &self,
        plan: &mut Plan,
        passes: impl IntoIterator<Item = &'p Pass>,
        settings: &Settings,
    ) -> Result<Checked, Miscompile> {
        let (original, context) = (plan.clone(), self.context());
        let settings = with_choice(settings, context.choice);
        let mut checker = Checker::new(&original, &settings);
        for pass in passes {
            pass.run(plan, &context);
            checker.after(pass.name, plan, None);
            if checker.verdict.is_err() {
                break;
            }
        }
        checker.verdict
    }
}

struct Checker<'a> {
    settings: &'a Settings,
    reference: LazyCell<Reference, Box<dyn FnOnce() -> Reference + 'a>>,
    /// The text of the last plan seen.
    text: String,
    verdict: Result<Checked, Miscompile>,
}

impl<'a> Checker<'a> {
    fn new(original: &'a Plan, settings: &'a Settings) -> Self {
        let reference = LazyCell::new(Box::new(|| Reference::new(original, settings)) as _);
        Self { settings, reference, text: original.to_string(), verdict: Ok(Checked::default()) }
    }

    fn after(&mut self, transform: &'static str, plan: &Plan, choice: Option<Choice>) {
        let Ok(checked) = &mut self.verdict else { return };
        let before = std::mem::replace(&mut self.text, plan.to_string());
        if before == self.text {
            return;
        }
        let settings = choice.map_or(*self.settings, |choice| with_choice(self.settings, choice));
        let problem = match verify(plan).map(|()| self.reference.check(plan, &settings)) {
            Ok(verdict @ (Ok(_) | Err(Failure::Inconclusive))) => {
                checked.transforms += 1;
                checked.evidence = verdict.unwrap_or_default();
                return;
            }
            Ok(Err(failure)) => failure.to_string(),
            Err(invalid) => invalid.to_string(),
        };
        self.verdict = Err(Miscompile { transform, problem, before, after: self.text.clone() });
    }
}

/// `settings`, with the symbols standing for what `choice` makes of them.
fn with_choice(settings: &Settings, choice: Choice) -> Settings {
    settings.with_lanes(settings.count(choice.vf) * choice.interleave, settings.count(choice.epilogue_vf))
}
