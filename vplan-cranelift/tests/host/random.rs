//! Random loops and every kind of reduction: what is emitted verifies, compiles and runs as the
//! interpreter says.

use vplan::ir::Reason;
use vplan::ir::check::{Reference, Settings};
use vplan::{Planner, Report};
use vplan_cranelift::{Options, emit_function, machine_for, vectorize};
use vplan_testkit::{Case, Dialect, for_random_blocks, for_random_cases, reduction_matrix};

use crate::native::{ISAS, Isa, cases};

/// How a case gets to be vector code.
#[derive(Clone, Copy)]
enum Route {
    /// The plan is vectorized, then emitted.
    Plan,
    /// The scalar plan is emitted, and that function vectorized.
    Clif,
}

/// Gives the number of conclusive native runs, if a loop was vectorized.
fn try_case(case: &Case, isa: &Isa, route: Route, inputs: u32) -> Result<Option<u32>, String> {
    run_case(case, isa, route, inputs).map(|(report, runs)| report.changed().then_some(runs))
}

/// Gives what became of the loops, and the number of conclusive native runs.
fn run_case(case: &Case, isa: &Isa, route: Route, inputs: u32) -> Result<(Report, u32), String> {
    let (function, report): (_, Report) = match route {
        Route::Plan => {
            let mut plan = case.plan.clone();
            let report = Planner::new(machine_for(&*isa.isa).unwrap())
                .with_options(case.options())
                .vectorize(&mut plan);
            (emit_function(&plan, &*isa.isa), report)
        }
        Route::Clif => {
            let mut function = emit_function(&case.plan, &*isa.isa).map_err(|error| error.to_string())?;
            let report = vectorize(&mut function, &*isa.isa, &Options::new().with_planning(case.options()));
            (Ok(function), report)
        }
    };
    if report.remarks().any(|remark| remark.reason == Reason::Internal) {
        return Err(format!("on {}: {report}", isa.name));
    }
    let function = function.map_err(|error| format!("on {}: {error}", isa.name))?;
    let reference = Reference::new(&case.plan, &Settings::default().with_inputs(inputs).with_seed(case.seed));
    isa.check(&function, &reference).map(|runs| (report, runs))
}

fn try_random(route: Route) {
    const INPUTS: u32 = 8;
    let (range, mut vectorized, mut tried, mut runs) = (cases(40), 0, 0, 0);
    let mut count = range.clone().count() as u32;
    for_random_cases(Dialect::Portable, range.start * 2 + route as u64, count, |case| {
        let isa = &ISAS[case.seed as usize % ISAS.len()];
        let (mut report, mut conclusive) = run_case(case, isa, route, INPUTS)?;
        // What the cost model declines must come out right too.
        if !report.changed() && !case.options.contains("--vf") {
            let forced = Case { options: format!("--vf 4 {}", case.options), ..case.clone() };
            (report, conclusive) = run_case(&forced, isa, route, INPUTS)?;
        }
        if report.changed() {
            vectorized += 1;
            tried += INPUTS * u32::from(isa.runs_here);
            runs += conclusive;
        } else if report.remarks().any(|remark| remark.reason == Reason::NeverEntered) {
            // Its vector code could not run on any input, so it counts neither way.
            count -= 1;
        }
        Ok(())
    });
    println!("{vectorized} vectorized functions compiled, {runs} conclusive native runs of {tried}");
    assert!(vectorized * 100 >= count * 80, "too few cases are vectorized");
    assert!(runs > 0 && runs * 100 >= tried * 90, "too few runs show anything");
}

#[test]
fn random_plans() {
    try_random(Route::Plan);
}

#[test]
fn random_functions() {
    try_random(Route::Clif);
}

#[test]
fn random_blocks() {
    let (range, mut packed) = (cases(60), 0);
    for_random_blocks(Dialect::Portable, range.start, range.clone().count() as u32, |case| {
        let route = if case.seed % 5 < 2 { Route::Plan } else { Route::Clif };
        packed += usize::from(try_case(case, &ISAS[case.seed as usize % ISAS.len()], route, 8)?.is_some());
        Ok(())
    });
    assert!(2 * packed > range.count(), "only {packed} were vectorized");
}

#[test]
fn every_reduction() {
    let all: Vec<_> = reduction_matrix().collect();
    let share = (all.len() / cases(120).count()).max(1) | 1;
    for (turn, case) in all.iter().step_by(share).enumerate() {
        for isa in [Isa::native(), &ISAS[1 + turn % (ISAS.len() - 1)]] {
            let runs = |inputs| {
                let runs = try_case(case, isa, Route::Plan, inputs)
                    .unwrap_or_else(|error| panic!("{error}\n{case}"));
                runs.unwrap_or_else(|| panic!("not vectorized on {}\n{case}", isa.name))
            };
            // Few products of floats are exact in every order.
            let is_tried = runs(8) > 0 || isa.name != Isa::native().name || runs(64) > 0;
            assert!(is_tried, "no input was conclusive\n{case}");
        }
    }
}
