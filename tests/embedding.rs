//! What a host with its own plans, passes and target can rely on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use vplan::ir::{AccessForm, Binary, Feature, Invariant, Lanes, Op, Plan, Target, Type, Unary, verify_for};
use vplan::transforms::{Context, Outcome, PassError, Pipeline, Transform};
use vplan::{Machine, Options, Planner, Report, Stage};

fn roots() -> Plan {
    "func @roots(ptr %x, i64 %n) {
      jump loop
    loop:
      %i = phi i64 [0, entry], [%next, loop]
      %p = ptradd %x, %i * 4
      %v = load f32 %p
      %w = sqrt %v
      store %p, %w
      %next = add nuw %i, 1
      %more = icmp ult %next, %n
      branch %more, loop, exit
    exit:
      return
    }"
    .parse()
    .unwrap()
}

fn planner(vf: Lanes) -> Planner {
    Planner::new(Machine::named("generic").unwrap()).with_options(Options::new().with_vf(vf))
}

/// The report on `plan`, which must stay as it is, and the code of its remark.
fn refused(planner: &Planner, mut plan: Plan) -> (Report, &'static str) {
    let before = plan.to_string();
    let report = planner.vectorize(&mut plan);
    assert_eq!((report.changed(), plan.to_string()), (false, before));
    let code = report.remarks().next().unwrap().code();
    (report, code)
}

/// Gives the addition of a plan operands of two types.
fn break_types(plan: &mut Plan) {
    let sum = plan.values().find(|&value| plan[value].op == Op::Binary(Binary::Add)).unwrap();
    let narrow = plan.constant(Type::I8, 1);
    plan.set_operand(sum, 1, narrow);
}

struct Own(fn(&mut Plan) -> Outcome, AtomicU32);

impl Transform for Own {
    fn name(&self) -> &'static str {
        "own"
    }

    fn apply(&self, plan: &mut Plan, _: &Context<'_>) -> Outcome {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0(plan)
    }
}

fn own(apply: fn(&mut Plan) -> Outcome) -> Arc<Own> {
    Arc::new(Own(apply, AtomicU32::new(0)))
}

const STAGES: [Stage; 3] = [Stage::Scalar, Stage::Abstract, Stage::Concrete];

#[test]
fn an_invalid_plan_is_refused() {
    let (mut plan, planner) = (roots(), planner(Lanes::fixed(4)));
    break_types(&mut plan);
    let is_mistyped =
        |error: &PassError| matches!(error, PassError::Invalid(it) if it.invariant == Invariant::Types);
    assert!(is_mistyped(&Pipeline::new().run(&mut plan, &planner.context()).unwrap_err()));
    let (report, code) = refused(&planner, plan);
    assert!(code == "invalid-plan" && is_mistyped(report.pass_error().unwrap()));
}

#[test]
fn a_pass_keeps_its_state_and_may_fail() {
    let idle = own(|_| Ok(false));
    let everywhere =
        STAGES.iter().fold(planner(Lanes::fixed(4)), |planner, &at| planner.with_pass(at, idle.clone()));
    assert!(everywhere.vectorize(&mut roots()).changed());
    assert_eq!(idle.1.load(Ordering::Relaxed), 3);
    for stage in STAGES {
        let failing = planner(Lanes::fixed(4)).with_pass(stage, own(|_| Err("out of budget".into())));
        let (report, code) = refused(&failing, roots());
        assert_eq!(code, "pass-failed");
        assert!(report.to_string().contains("`own` failed: out of budget"), "{report}");
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_pass_that_breaks_a_plan_is_named() {
    let breaking = own(|plan| {
        break_types(plan);
        Ok(true)
    });
    for stage in STAGES {
        let (report, _) = refused(&planner(Lanes::fixed(4)).with_pass(stage, breaking.clone()), roots());
        assert!(matches!(report.pass_error(), Some(PassError::Broke { pass: "own", .. })));
    }
    let mut plan = roots();
    let error = Pipeline::new().then(breaking).run(&mut plan, &planner(Lanes::fixed(4)).context());
    assert!(matches!(error, Err(PassError::Broke { pass: "own", .. })));
    assert_eq!(plan.to_string(), roots().to_string());
}

#[test]
fn a_pipeline_says_whether_it_changed_anything() {
    let (mut plan, planner) = (roots(), planner(Lanes::fixed(4)));
    let mut run = |names: &str| names.parse::<Pipeline>()?.run(&mut plan, &planner.context());
    assert!(!run("simplify, hoist").unwrap());
    assert!(run("canonicalize-loops,widen").unwrap());
    assert!(matches!(run("hoist,polish"), Err(PassError::Unknown(name)) if name == "polish"));
}

/// It has registers of so many bits, scalable ones too, and beyond the core only square roots and
/// masked accesses.
struct Bare(u32);

impl Target for Bare {
    fn name(&self) -> &str {
        "bare"
    }

    fn vector_bits(&self) -> u32 {
        self.0
    }

    fn scalable_bits(&self) -> Option<u32> {
        (self.0 > 0).then_some(128)
    }

    fn supports(&self, op: &Op, _: Type, _: Type) -> bool {
        matches!(op, Op::Unary(Unary::Sqrt) | Op::Splat)
    }

    fn supports_access(&self, form: AccessForm, _: Type, _: bool) -> bool {
        matches!(form, AccessForm::Plain | AccessForm::Masked)
    }

    fn has(&self, _: Feature) -> bool {
        false
    }
}

#[test]
fn a_loop_that_needs_what_cannot_be_expanded_stays_scalar() {
    assert!(planner(Lanes::fixed(4)).with_target(Bare(128)).vectorize(&mut roots()).changed());
    let (report, code) = refused(&planner(Lanes::scalable(4)).with_target(Bare(128)), roots());
    assert!(code == "unsupported-operation" && report.to_string().contains("lane-count"), "{report}");
    let mut plan = roots();
    planner(Lanes::fixed(4)).vectorize(&mut plan);
    assert_eq!(verify_for(&plan, &Bare(0)).unwrap_err().invariant, Invariant::Target);
}

#[test]
fn a_target_with_no_vectors_gets_none() {
    assert_eq!(refused(&planner(Lanes::fixed(4)).with_target(Bare(0)), roots()).1, "no-vector-unit");
    for bits in [0, 8, 32, 96] {
        let (mut plan, pipeline) =
            (roots(), "canonicalize-loops,widen,unroll,lower,legalize".parse::<Pipeline>().unwrap());
        assert!(pipeline.run(&mut plan, &Context::new(&Bare(bits))).unwrap());
        assert!(plan.all_recipes().all(|(_, recipe)| !recipe.ty.is_vector()), "{plan}");
    }
}

#[test]
fn the_count_of_a_loop_that_is_rolled_back_keeps_to_the_core() {
    let plans = vplan::ir::text::parse_verified(include_str!("plans/prepare/reroll-loops.vplan")).unwrap();
    let mut plan = plans.into_iter().find(|plan| plan.name() == "walk").unwrap();
    assert!(planner(Lanes::fixed(4)).with_target(Bare(128)).vectorize(&mut plan).changed());
    verify_for(&plan, &Bare(128)).unwrap();
    assert!(plan.to_string().contains("rolled"), "{plan}");
}
