//! Generated loops, vectorized as LLVM IR and run. `VPLAN_CASES` and `VPLAN_SEED` make a longer run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use vplan::Options;
use vplan::ir::Lanes;
use vplan_llvm::Program;
use vplan_testkit::{Case, Dialect, for_random_blocks, for_random_cases, reduction_matrix};

use crate::native::Batch;
use crate::platform::*;

const BATCH: usize = 100;

fn setting(name: &str) -> Option<u32> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

/// Runs `cases`, each under its own options, and gives the number that were vectorized. With
/// `optimized`, the loops are first put into the form that clang gives the plugin.
fn check(platform: Platform, cases: &[Case], optimized: bool, options: impl Fn(&Case) -> Options) -> usize {
    let mut batch = Batch::new(platform, cases.iter().map(|case| case.plan.clone()).collect());
    if optimized {
        let early = clang(&format!("{} -O3 -flto=thin -emit-llvm -c -xir - -o -", platform.flags));
        batch.program =
            Program::parse("batch.bc", &succeed(early, batch.program.to_bitcode()).stdout).unwrap();
    }
    let mut vectorized = 0;
    for function in batch.program.functions() {
        let Some(number) = function.name().strip_prefix('f').and_then(|it| it.parse::<usize>().ok()) else {
            continue;
        };
        let (case, options) = (&cases[number], options(&cases[number]));
        batch.labels[number] = case.options.clone();
        let planner = function.planner(options);
        let edited = function.edit_loops(planner.target(), |nest| {
            let report = planner.vectorize(nest.plan);
            assert!(report.remarks().all(|remark| remark.code() != "internal"), "{report}\n{case}");
            report.changed()
        });
        let edited =
            edited.into_iter().map(|outcome| outcome.unwrap_or_else(|error| panic!("{error}\n{case}")));
        vectorized += usize::from(edited.fold(false, |any, changed| any | changed));
    }
    batch.program.verify().unwrap();
    let run = |batch: &Batch| batch.run(clang("-O2 -fno-vectorize -fno-slp-vectorize"), 12);
    let verdicts = run(&batch);
    // LLVM gets a few of the scalar loops wrong by itself.
    let is_ours = |case: &Case| run(&Batch::new(platform, vec![case.plan.clone()]))[0].is_ok();
    let failures = verdicts
        .iter()
        .zip(cases)
        .filter_map(|(verdict, case)| verdict.clone().err().filter(|_| is_ours(case)));
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let conclusive = verdicts.iter().filter(|verdict| **verdict == Ok(true)).count();
    assert!(conclusive * 10 >= cases.len() * 7, "only {conclusive} of {} were conclusive", cases.len());
    vectorized
}

fn check_random(platform: Platform, count: u32, options: impl Fn(&Case) -> Options) {
    let mut cases = Vec::new();
    let (seed, count) = (setting("VPLAN_SEED").unwrap_or(1).into(), setting("VPLAN_CASES").unwrap_or(count));
    let mut keep = |case: &Case| {
        cases.extend(platform.can_run(&case.plan).then(|| case.clone()));
        Ok(())
    };
    for_random_blocks(Dialect::Portable, seed, count / 3, &mut keep);
    for_random_cases(Dialect::Portable, seed, count, keep);
    let batches = cases.chunks(BATCH.min(cases.len().div_ceil(2))).enumerate();
    // A long run reports every batch that fails.
    let run =
        |(turn, cases)| catch_unwind(AssertUnwindSafe(|| check(platform, cases, turn % 2 == 1, &options)));
    let outcomes: Vec<_> = batches.map(run).collect();
    let vectorized: usize = outcomes.iter().flatten().sum();
    println!("{}: {vectorized} of {} loops vectorized", platform.flags, cases.len());
    assert!(outcomes.iter().all(Result::is_ok), "a batch failed");
    // Fewer loops can take scalable vectors.
    let percent = if platform.runners.len() > 1 { 55 } else { 70 };
    assert!(vectorized * 100 >= percent * cases.len(), "too few loops are vectorized");
}

/// The case's options, with two forced widths in three made scalable.
fn mostly_scalable(case: &Case) -> Options {
    let options = case.options();
    match options.overrides().vf.filter(|_| !case.seed.is_multiple_of(3)) {
        Some(vf) => options.with_vf(Lanes::scalable(vf.min_count())),
        None => options,
    }
}

#[test]
fn on_this_machine() {
    check_random(HOST, 200, Case::options);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn on_older_x86() {
    check_random(SSE2, 60, Case::options);
    check_random(AVX2, 60, Case::options);
}

#[test]
fn on_neon() {
    check_random(NEON, 60, Case::options);
}

#[test]
fn on_sve() {
    check_random(SVE, 80, mostly_scalable);
}

#[test]
fn on_rvv() {
    check_random(RVV, 80, mostly_scalable);
}

#[test]
fn on_big_endian() {
    check_random(S390X, 60, Case::options);
}

/// Every eleventh entry, or in a long run all.
#[test]
fn every_kind_of_reduction() {
    let cases: Vec<_> =
        reduction_matrix().step_by(if setting("VPLAN_CASES").is_some() { 1 } else { 11 }).collect();
    for cases in cases.chunks(BATCH) {
        assert_eq!(check(HOST, cases, false, Case::options), cases.len());
    }
}

#[test]
fn a_masked_store_of_one_truncated_lane_stays_narrow() {
    let plan = "func @f(ptr noalias %y, ptr noalias %x) {
          %wide = load <8 x i32> %x
          %narrow = trunc %wide to <8 x i8>
          %first = const <8 x i1> [1, 0, 0, 0, 0, 0, 0, 0]
          store %y, %narrow mask(%first)
          return
        }";
    assert_eq!(Batch::new(HOST, vec![plan.parse().unwrap()]).check(clang("-O2"), 4), 1);
}

#[test]
fn a_fast_sum_of_no_terms_keeps_its_zero() {
    let mut case = reduction_matrix().next().unwrap();
    case.plan = "func @f(ptr %x, i64 %n) {
          jump loop
        loop:
          %i = phi i64 [0, entry], [%next, loop]
          %sum = phi f64 [0.0, entry], [%total, loop]
          %p = ptradd %x, %i * 8
          %v = load f64 %p
          %never = fcmp oeq %v, 12345.0
          %added = fadd fast %sum, %v
          %total = select %never, %added, %sum
          %next = add %i, 1
          %more = icmp ult %next, %n
          branch %more, loop, exit
        exit:
          return %total
        }"
    .parse()
    .unwrap();
    let cases = ["in-loop", "out-of-loop"].map(|place| Case {
        options: format!("--vf 4 --reduce-with ordered --reductions {place}"),
        ..case.clone()
    });
    assert_eq!(check(HOST, &cases, false, Case::options), 2);
}

/// Plans that LLVM's back ends once crashed on or got wrong, as the planner then wrote them.
#[test]
fn what_the_back_ends_cannot_take() {
    let mut template = reduction_matrix().next().unwrap();
    let mut try_loop = |platform, options: &str, body: &str| {
        template.options = options.into();
        template.plan = format!(
            "func @f(ptr noalias %y, ptr noalias %x, i64 %n) {{
              jump loop
            loop:
              %i = phi i64 [0, entry], [%next, done]
              %k = phi i64 [0, entry], [%total, done]
              {}
              jump done
            done:
              %next = add %i, 1
              %more = icmp ult %next, %n
              branch %more, loop, exit
            exit:
              return %total
            }}",
            body.replace(';', "\n")
        )
        .parse()
        .unwrap();
        check(platform, std::slice::from_ref(&template), false, Case::options)
    };
    let compress = "%p = ptradd %x, %i * 8; %v = load i64 %p; %q = ptradd %y, %k * 8; store %q, %v
        %keeps = icmp sgt %v, 1; %step = zext %keeps to i64; %total = add %k, %step";
    assert_eq!(try_loop(HOST, "--vf 16 --interleave 1", compress), 1);
    let bytes = "%p = ptradd %x, %i; %v = load i8 %p; %q = ptradd %y, %k; store %q, %v
        %keeps = icmp sgt %v, 1; %step = zext %keeps to i64; %total = add %k, %step";
    assert_eq!(try_loop(HOST, "--vf 8 --interleave 1", bytes), 1);
    let taken = "%p = ptradd %x, %i * 8; %c = load i64 %p; %m = icmp sgt %c, 1; %q = ptradd %y, %i * 8
        branch %m, take, join; take:; %v = load i64 %q; store %q, i64 7; jump join
        join:; %r = phi i64 [%v, take], [%c, loop]; %total = add %k, %r";
    assert_eq!(try_loop(HOST, "--vf 4 --interleave 1", taken), 1);
    let byte_sum = "%p = ptradd %x, %i; %v = load i8 %p; %w = zext %v to i64; %total = add %k, %w";
    assert_eq!(try_loop(HOST, "--vf 8 --interleave 1", byte_sum), 1);
    for size in [24, 40] {
        let fields = format!("%p = ptradd %x, %i * {size}; %v = load i64 %p; %total = add %k, %v");
        try_loop(SVE, "--vf vscalex2 --tail mask", &fields);
        try_loop(RVV, "--vf vscalex8 --tail mask", &fields);
    }
}
