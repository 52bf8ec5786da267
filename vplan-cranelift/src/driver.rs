//! Takes each nest of a function through the planner, and keeps a failure from reaching the caller.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::verify_function;
use vplan::ir::{Reason, verify};
use vplan::{LoopId, LoopReport, Planner, Remark, Report};

use crate::nest::has_backward_edge;
use crate::{Options, Parts, fit, name_of, stretch};

/// Vectorizes `func`. A nest on which the planner fails stays as it is; if the adapter fails, the
/// whole function does.
pub(crate) fn run(planner: &Planner, func: &mut Function, isa: &dyn TargetIsa, options: &Options) -> Report {
    let (mut report, mut original) = (Report::default(), None);
    let outcome = surviving("the adapter", || {
        if let Some((mut split, blocks)) = stretch::isolate(func) {
            let parts = Parts::straight(&split, options, &blocks);
            edit(planner, parts, Vec::new(), &mut split, isa, &mut report, |_| {});
            original = report.changed().then(|| std::mem::replace(func, split));
        }
        let keep = |func: &Function| _ = original.get_or_insert_with(|| func.clone());
        if has_backward_edge(func) {
            let (parts, refused) = Parts::hopeful(func, options);
            edit(planner, parts, refused, func, isa, &mut report, keep);
        }
        if report.changed() && isa.flags().enable_verifier() {
            verify_function(func, isa).map_err(|errors| errors.to_string())?;
        }
        Ok(())
    });
    if let Err(cause) = outcome {
        if report.changed() {
            withdraw(&mut report, &cause);
        } else {
            report.loops.push(failure(&name_of(func), &cause));
        }
        if let Some(original) = original {
            *func = original;
        }
    }
    report
}

/// Plans each of `parts`, adds to the `report`, and shows `keep` the function before each change.
/// The reports on `refused` nests go in before the part of their number.
fn edit(
    planner: &Planner,
    mut parts: Parts,
    refused: Vec<(usize, LoopReport)>,
    func: &mut Function,
    isa: &dyn TargetIsa,
    report: &mut Report,
    mut keep: impl FnMut(&Function),
) {
    let mut refused = refused.into_iter().peekable();
    for index in 0..parts.len() {
        while let Some((_, earlier)) = refused.next_if(|&(before, _)| before == index) {
            report.loops.push(earlier);
        }
        let mut outcome = plan_nest(planner, &mut parts, index, isa);
        if outcome.changed() {
            keep(func);
            if let Err(error) = parts.write_back(index, func, isa) {
                withdraw(&mut outcome, &error.0);
            }
        }
        report.loops.append(&mut outcome.loops);
        report.blocks.append(&mut outcome.blocks);
    }
    report.loops.extend(refused.map(|(_, later)| later));
}

/// Plans one nest. If the report says that it changed, its plan is valid and can be emitted.
fn plan_nest(planner: &Planner, parts: &mut Parts, index: usize, isa: &dyn TargetIsa) -> Report {
    let name = parts.plan(index).name().to_owned();
    let (plan, mut report) = (parts.plan_mut(index), Report::default());
    let outcome = surviving("the planner", || {
        report = planner.vectorize(plan);
        if !report.changed() {
            return Ok(());
        }
        if planner.options().target().is_some() {
            fit(plan, isa);
        }
        verify(plan).map_err(|error| error.to_string())
    });
    match outcome {
        Err(cause) if report.changed() => withdraw(&mut report, &cause),
        Err(cause) => report.loops.push(failure(&name, &cause)),
        Ok(()) => {}
    }
    report
}

/// Does `work`, and turns a panic in it into an error that blames `who`.
fn surviving(who: &str, work: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(format!("{who} panicked")))
}

fn remark(cause: &str) -> Remark {
    let mut remark = Remark::from(Reason::Internal);
    remark.recipe = Some(cause.to_owned());
    remark
}

/// The report for the plan `name`, of which the planner gave none.
fn failure(name: &str, cause: &str) -> LoopReport {
    LoopReport::new(LoopId::new(name, 0), None, Err(remark(cause)))
}

/// Says of the vectorized loops in `report` that they stay scalar after all.
fn withdraw(report: &mut Report, cause: &str) {
    if let Some(block) = std::mem::take(&mut report.blocks).iter().find(|block| block.vectorized) {
        report.loops.push(failure(&block.function, cause));
    }
    for each in report.loops.iter_mut().filter(|each| each.outcome.is_ok()) {
        let mut remark = remark(cause);
        remark.source = each.source;
        each.outcome = Err(remark);
    }
}

#[cfg(test)]
mod tests {
    use vplan::Stage;
    use vplan::ir::{Op, Plan, Type};
    use vplan::transforms::Pass;

    use super::*;

    const FILL: &str = "function %fill(i64, i64, i32) {
        block0(v0: i64, v1: i64, v2: i32):
            jump block1(v0)
        block1(v3: i64):
            store notrap v2, v3
            v4 = iconst.i64 4
            v5 = iadd v3, v4
            v6 = icmp ult v5, v1
            brif v6, block1(v5), block2
        block2:
            return
        }";

    fn store_to_a_float(plan: &mut Plan) {
        let store = plan.values().find(|&value| plan[value].op == Op::Store).unwrap();
        let float = plan.constant(Type::F32, 0);
        plan.set_operand(store, 0, float);
    }

    #[test]
    fn a_planner_that_fails_leaves_the_function_as_it_was() {
        let isa = crate::jit::host_isa().unwrap();
        let scalar = cranelift_reader::parse_functions(FILL).unwrap().remove(0);
        let outcome = |pass| {
            let planner = Planner::new(crate::machine_for(&*isa).unwrap()).with_pass(Stage::Concrete, pass);
            let mut function = scalar.clone();
            let report = run(&planner, &mut function, &*isa, &Options::new());
            (function == scalar, Vec::from_iter(report.remarks().map(|remark| remark.reason)))
        };
        assert_eq!(outcome(Pass::new("idle", "", |_, _| {})), (false, vec![]));
        assert_eq!(outcome(Pass::new("panic", "", |_, _| panic!())), (true, vec![Reason::Internal]));
        let spoil = Pass::new("spoil", "", |plan, _| store_to_a_float(plan));
        // A debug build of the planner finds the fault first, and names the pass.
        let reason = if cfg!(debug_assertions) { Reason::PassFailed } else { Reason::Internal };
        assert_eq!(outcome(spoil), (true, vec![reason]));
    }
}
