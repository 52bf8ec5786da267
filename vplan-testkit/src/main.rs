//! Runs random loops through the interpreter at length: `vplan-testkit FIRST_SEED SEEDS [FOLDER]`.
//!
//! Each seed stands for a batch of loops, of which every fourth is one of blocks and every eighth one of kernels.
//! The first failure of a batch is shrunk, and written to the folder as a file test.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::Mutex;
use std::{env, fs, panic};

use proptest::strategy::Strategy;
use vplan::Miscompile;
use vplan_testkit::{Case, Dialect, Verdict, blocks, cases, find_failure_among, kernels};

const BATCH: u32 = 100;
/// The inputs for the finished plan, and the fewer for the plan after each transform.
const INPUTS: [u32; 2] = [12, 2];

/// Where the last panic was. Shrinking causes too many to print each.
static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

#[derive(Debug, Default)]
struct Totals {
    loops: u64,
    vectorized: u64,
    /// The vectorized loops whose vector code ran on a conclusive input.
    exercised: u64,
    /// The plans that were held against their original.
    plans: u64,
    failures: u64,
    remarks: BTreeMap<&'static str, u64>,
}

impl Totals {
    fn check(&mut self, case: &Case) -> Verdict {
        let [many, few] = INPUTS;
        let (mut checked, simplified) = (case.check(few)?, case.check_passes(&["simplify"], few)?);
        if checked.report.changed() {
            checked.evidence = match case.check_result(many) {
                Ok(evidence) => evidence,
                // This names the transform that is at fault, if one is.
                Err(_) => case.check(many)?.evidence,
            };
        }
        self.loops += 1;
        self.vectorized += u64::from(checked.report.changed());
        self.exercised += u64::from(checked.evidence.vectorized > 0);
        for each in [&checked, &simplified].into_iter().filter(|each| each.evidence.conclusive > 0) {
            self.plans += u64::from(each.transforms);
        }
        checked.report.remarks().for_each(|remark| *self.remarks.entry(remark.code()).or_default() += 1);
        Ok(())
    }
}

/// The plan before and after the transform that is at fault, as comments.
fn plans_at_fault(case: &Case) -> String {
    let error = Totals::default().check(case).err().and_then(|error| error.downcast::<Miscompile>().ok());
    let plans = error.map(|wrong| format!("{wrong}\n{}{}", wrong.before, wrong.after)).unwrap_or_default();
    plans.lines().map(|line| format!("; {line}\n")).collect()
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let number = |position: usize| arguments.get(position)?.parse::<u64>().ok();
    let (Some(first), Some(seeds)) = (number(0), number(1)) else {
        eprintln!("usage: vplan-testkit FIRST_SEED SEEDS [FOLDER]   (each seed is {BATCH} loops)");
        return ExitCode::from(2);
    };
    let (folder, mut totals) = (arguments.get(2).map_or(".", String::as_str), Totals::default());
    panic::set_hook(Box::new(|panic| {
        *LAST_PANIC.lock().unwrap() = panic.location().map(ToString::to_string)
    }));
    for seed in (first..).take(seeds as usize) {
        // Once a case has failed, the runs that follow only shrink it, and do not count.
        let (mut is_shrinking, mut shrinking) = (false, Totals::default());
        let batch = match seed % 8 {
            3 | 7 => blocks(Dialect::Full).boxed(),
            2 => kernels(Dialect::Full).boxed(),
            _ => cases(Dialect::Full).boxed(),
        };
        let failure = find_failure_among(batch, seed, BATCH, |case| {
            let has_failed = std::mem::replace(&mut is_shrinking, true);
            if has_failed { shrinking.check(case) } else { totals.check(case).map(|()| is_shrinking = false) }
        });
        if let Some((case, reason)) = failure {
            totals.failures += 1;
            let path = format!("{folder}/seed-{seed}.vplan");
            let plans = panic::catch_unwind(AssertUnwindSafe(|| plans_at_fault(&case)));
            let place = LAST_PANIC.lock().unwrap().take().filter(|_| plans.is_err());
            println!("{path}: {reason}{}", place.map(|place| format!(" at {place}")).unwrap_or_default());
            let plans = plans.unwrap_or_default();
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(&path, format!("{case}{plans}")))
                .unwrap_or_else(|error| eprintln!("{path}: {error}\n{case}"));
        }
    }
    println!("{totals:#?}");
    ExitCode::from(u8::from(totals.failures > 0))
}
