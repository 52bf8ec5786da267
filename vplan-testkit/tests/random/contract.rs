//! Whatever little a target supports, a finished plan holds nothing else but the core.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};

use vplan::ir::check::{Failure, refines};
use vplan::ir::{AccessForm, Feature, Op, Plan, Reason, Target, Type, verify_for};
use vplan_testkit::{Case, Dialect, for_random_cases};

use crate::backend;

/// It has the scalar operations of its own loop, and so many eighths of everything else.
#[derive(Clone)]
struct Minimal {
    own: Vec<Op>,
    eighths: u64,
    seed: u64,
}

impl Minimal {
    fn new(case: &Case, eighths: u64) -> Self {
        let recipes = case.plan.blocks().flat_map(|block| case.plan.recipes(block));
        Self { own: recipes.map(|value| case.plan[value].op.clone()).collect(), eighths, seed: case.seed }
    }

    fn draws(&self, what: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        (what, self.seed).hash(&mut hasher);
        hasher.finish() % 8 < self.eighths
    }

    /// The finished plan of `case`, if a loop is vectorized.
    fn finish(&self, case: &Case) -> Result<Option<Plan>, Box<dyn Error>> {
        let mut plan = case.plan.clone();
        let report = case.planner().with_target(self.clone()).vectorize(&mut plan);
        if report
            .remarks()
            .any(|remark| matches!(remark.reason, Reason::Internal | Reason::UnsupportedOperation))
        {
            return Err(report.to_string().into());
        }
        verify_for(&plan, self).map_err(|error| format!("{error}\n{plan}"))?;
        Ok(report.changed().then_some(plan))
    }
}

impl Target for Minimal {
    fn name(&self) -> &str {
        "minimal"
    }

    fn vector_bits(&self) -> u32 {
        [128, 256, 128, 64][self.seed as usize / 7 % 4]
    }

    fn supports(&self, op: &Op, result: Type, operand: Type) -> bool {
        let is_own = !result.is_vector() && !operand.is_vector() && self.own.contains(op);
        let kind = if let Op::Shuffle(_) | Op::Part(_) = op { None } else { Some(op) };
        let draws = |on_vectors| self.draws((std::mem::discriminant(op), kind, result.element(), on_vectors));
        // What it has on vectors it has on their lanes.
        is_own || draws(true) || (!result.is_vector() && draws(false))
    }

    fn supports_access(&self, form: AccessForm, data: Type, store: bool) -> bool {
        (form == AccessForm::Plain && self.eighths > 0) || self.draws((form, data.element(), store))
    }

    fn has(&self, feature: Feature) -> bool {
        let is_ability = matches!(feature, Feature::AnyVectorType | Feature::SpeculativeLoads);
        is_ability && self.draws(feature)
    }

    fn has_mask_registers(&self) -> bool {
        self.draws("mask registers")
    }
}

/// Holds `finished` against the loop of `case`, and says whether any input was conclusive.
fn runs_alike(case: &Case, finished: &Plan) -> Result<bool, Box<dyn Error>> {
    match refines(&case.plan, finished, &case.settings(4)) {
        Ok(evidence) => Ok(evidence.conclusive > 0),
        Err(Failure::Inconclusive) => Ok(false),
        Err(failure) => Err(format!("{failure}\n{finished}").into()),
    }
}

#[test]
fn random_loops_keep_to_random_targets() {
    let mut compared = 0;
    for_random_cases(Dialect::Full, seed(), count(150), |case| {
        if let Some(plan) = Minimal::new(case, 1 + case.seed % 7).finish(case)? {
            compared += u32::from(runs_alike(case, &plan)?);
        }
        Ok(())
    });
    assert!(compared > 50, "only {compared} vector loops were compared");
}

#[test]
fn a_back_end_that_knows_only_the_core_emits_every_loop() {
    let mut compared = 0;
    for_random_cases(Dialect::Portable, seed(), count(80), |case| {
        let target = Minimal::new(case, 0);
        if let Some(plan) = target.finish(case)? {
            let code = backend::emit(&plan, &target.own)
                .map_err(|recipe| format!("cannot emit `{recipe}`\n{plan}"))?;
            compared += u32::from(runs_alike(case, &code)?);
        }
        Ok(())
    });
    assert!(compared > 30, "only {compared} vector loops were compared");
}

/// `CONTRACT_SEED` draws other loops, and ten times as many.
fn seed() -> u64 {
    std::env::var("CONTRACT_SEED").map_or(17, |seed| seed.parse().expect("a number"))
}

fn count(usual: u32) -> u32 {
    if std::env::var_os("CONTRACT_SEED").is_some() { 10 * usual } else { usual }
}
