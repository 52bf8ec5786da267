//! Large functions are planned on a small stack, and those past a limit are refused.

#[path = "../benches/planning/shapes.rs"]
mod shapes;

use vplan::ir::analysis::Loops;
use vplan::ir::check::{Settings, refines};
use vplan::ir::{Lanes, Plan, Reason, verify};
use vplan::{Machine, Options, Planner, Report};

use crate::shapes::SHAPES;

/// A quarter of what a thread gets by default. The frames of a debug build are large.
const STACK_BYTES: usize = 512 << 10;

fn plan_on_a_small_stack(shape: &str, count: usize) -> Report {
    let mut plan = SHAPES.iter().find(|known| known.name == shape).unwrap().plan(count);
    let options = Options::new().with_vf(Lanes::fixed(4)).with_interleave(1);
    let planner = Planner::new(Machine::named("cranelift-x86-64").unwrap()).with_options(options);
    let thread = std::thread::Builder::new().name(shape.into()).stack_size(STACK_BYTES);
    let work = thread.spawn(move || (planner.vectorize(&mut plan), plan));
    let (report, plan) = work.unwrap().join().unwrap();
    verify(&plan).unwrap();
    report
}

#[test]
fn every_shape_is_planned() {
    for shape in SHAPES {
        let report = plan_on_a_small_stack(shape.name, shape.most / 10);
        assert_eq!(report.changed(), shape.name != "refused loops", "{}: {report}", shape.name);
    }
}

#[test]
fn a_loop_past_a_limit_is_refused() {
    for (shape, count) in [("recipes", 21_000), ("stores", 1_100)] {
        let reasons: Vec<_> =
            plan_on_a_small_stack(shape, count).remarks().map(|remark| remark.reason).collect();
        assert_eq!(reasons, [Reason::TooLarge], "{shape}");
    }
}

#[test]
fn only_the_inner_levels_of_a_deep_nest_count_as_loops() {
    let report = plan_on_a_small_stack("nested loops", 2_000);
    assert_eq!(report.loops.len(), Loops::MAX_LEVELS);
    assert!(report.loops.last().unwrap().outcome.is_ok(), "{report}");
}

#[test]
fn near_stores_keep_their_order_in_a_crowd_of_far_ones() {
    let offsets = (0..36).map(|far| far * 1100).chain([1, 35 * 1100 - 2]);
    let store = |(k, offset)| {
        format!("%p{k} = ptradd %p, i64 {offset} * 1\n%v{k} = add %low, {k}\nstore %p{k}, %v{k}\n")
    };
    let stores: String = offsets.enumerate().map(store).collect();
    let text = format!(
        "func @crowd(ptr %x, i64 %n) {{
          jump loop
        loop:
          %i = phi i64 [0, entry], [%next, loop]
          %p = ptradd %x, %i * 1
          %low = trunc %i to i8
          {stores}
          %next = add nuw %i, 1
          %more = icmp ult %next, %n
          branch %more, loop, exit
        exit:
          return
        }}"
    );
    let scalar: Plan = text.parse().unwrap();
    let (mut plan, options) = (scalar.clone(), Options::new().with_vf(Lanes::fixed(4)).with_interleave(1));
    Planner::new(Machine::named("generic").unwrap()).with_options(options).vectorize(&mut plan);
    assert!(refines(&scalar, &plan, &Settings::default().with_inputs(8)).unwrap().vectorized > 0);
}
