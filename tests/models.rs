//! Cost models other than the built-in one, and decision files.

use std::path::Path;
use std::sync::{Arc, Mutex};

use vplan::cost::{CostModel, Estimate, Estimator, Problem, Setting};
use vplan::ir::{Choice, Lanes, Plan};
use vplan::{Decisions, Features, LoopId, Machine, Options, Planner};

/// Sums the products of every third float and a short.
const DOT: &str = "func @dot(ptr %x, ptr %y, i64 %n) {
  jump loop
loop:
  %i = phi i64 [0, entry], [%next, loop]
  %sum = phi f32 [0.0, entry], [%total, loop]
  %p = ptradd inbounds %x, %i * 12
  %q = ptradd inbounds %y, %i * 2
  %a = load f32 %p
  %short = load i16 %q
  %b = sitofp %short to f32
  %product = fmul fast %a, %b
  %total = fadd fast %sum, %product
  %next = add nuw %i, 1
  %more = icmp ult %next, %n
  branch %more, loop, exit
exit:
  return %total
}";

/// Likes one far-off form alone, and keeps what it was told.
#[derive(Clone, Default)]
struct Needle(Arc<Mutex<Vec<(LoopId, Features)>>>);

impl CostModel for Needle {
    fn study<'a>(&'a self, problem: &'a Problem<'a>, _: Setting<'a>) -> Box<dyn Estimator + 'a> {
        self.0.lock().unwrap().push((problem.id.clone(), problem.features));
        Box::new(self.clone())
    }
}

impl Estimator for Needle {
    fn estimate(&mut self, choice: Option<Choice>) -> Estimate {
        match choice.map(|choice| (choice.vf.min_count(), choice.interleave)) {
            Some((2, 8)) => Estimate::new(10.0, 1.0),
            Some((lanes, _)) => Estimate::new(4000.0 / f64::from(lanes), 1.0),
            None => Estimate::new(9000.0, 1.0),
        }
    }
}

fn planner() -> Planner {
    let target = "version = 1\ninherits = 'x86-64-v3'\n[scalar]\nfadd = { latency = 7 }";
    Planner::new(Machine::parse(target, "slow.toml").unwrap())
}

#[test]
fn a_model_is_asked_about_every_candidate() {
    let report = planner().with_cost_model(Needle::default()).vectorize(&mut DOT.parse().unwrap());
    let choice = report.loops[0].choice().unwrap();
    assert_eq!((choice.vf, choice.interleave), (Lanes::fixed(2), 8));
}

#[test]
fn a_model_sees_the_id_and_the_features() {
    let model = Needle::default();
    planner().with_cost_model(model.clone()).vectorize(&mut DOT.parse().unwrap());
    let (id, features) = model.0.lock().unwrap()[0].clone();
    assert_eq!((id, features.loads, features.reductions), (LoopId::new("dot", 0), 2, 1));
    let profile = features.profile.unwrap();
    assert_eq!((profile.i16_values, profile.narrowest_bits), (1, 16));
    assert_eq!((profile.float_adds, profile.float_multiplies, profile.casts, profile.int_adds), (1, 1, 1, 0));
    assert_eq!((profile.consecutive_accesses, profile.strided_accesses, profile.max_stride), (1, 1, 12));
    assert_eq!(profile.carried_latency, 7.0);
}

#[test]
fn a_program_that_fails_leaves_the_plan_and_says_why() {
    let options = Options::parse("--cost-model 'exec:echo [1]'").unwrap();
    let mut plan: Plan = DOT.parse().unwrap();
    let report = planner().with_options(options).vectorize(&mut plan);
    assert!(
        report.model_error().unwrap().to_string().contains("`echo [1]` answered `[1]`, which has 1 costs")
    );
    assert_eq!((report.changed(), report.remarks().next().unwrap().code()), (false, "cost-model-failed"));
}

#[test]
fn a_file_has_decisions_of_its_own() {
    let text = "version = 1\n[loops]\n'f#0' = '--vf 2'\n[files.'./a.c']\n'f#0' = '--vf 4'\n[files.'b/a.c']\n'f#0' = '--vf 8'";
    let decisions = Decisions::parse(text, "d.toml").unwrap();
    assert_eq!(Decisions::parse(&decisions.to_string(), "d.toml").unwrap(), decisions);
    for (file, lanes) in [("a.c", 4), ("/top/a.c", 4), ("/top/b/a.c", 8), ("./b/a.c", 8), ("ba.c", 2)] {
        let decided = decisions.for_file(Path::new(file)).get(&LoopId::new("f", 0));
        assert_eq!(decided.unwrap().vf, Some(Lanes::fixed(lanes)), "{file}");
    }
}
