//! The loops of `loops.clif`, compiled by Cranelift alone and after vectorizing, and what planning
//! adds to the compile time. A table of the best samples follows criterion's own report.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion};
use vplan_cranelift::codegen::Context;
use vplan_cranelift::codegen::ir::Function;
use vplan_cranelift::codegen::isa::OwnedTargetIsa;
use vplan_cranelift::file::File;
use vplan_cranelift::jit::{Native, Trial, host_isa};
use vplan_cranelift::{Options, Parts, vectorize};

/// The iterations of each loop.
const TRIPS: usize = 2003;

/// The best time of each measurement of a loop, in microseconds.
struct Row {
    name: String,
    scalar: f64,
    vector: f64,
    planning: f64,
    compile_scalar: f64,
    compile_vector: f64,
}

fn main() {
    let criterion = Criterion::default().sample_size(20).nresamples(1000);
    let criterion =
        criterion.warm_up_time(Duration::from_millis(20)).measurement_time(Duration::from_millis(200));
    let mut criterion = criterion.configure_from_args();
    let (file, isa) = (File::parse(include_str!("loops.clif")).unwrap(), host_isa().unwrap());
    let rows = file.functions.iter().map(|function| measure(&mut criterion, function, &isa));
    let rows: Vec<_> = rows.filter(|row| row.scalar.is_finite() && row.vector.is_finite()).collect();
    if !rows.is_empty() {
        print_table(&rows);
    }
}

fn measure(criterion: &mut Criterion, scalar: &Function, isa: &OwnedTargetIsa) -> Row {
    let (options, mut vector) = (Options::new(), scalar.clone());
    vectorize(&mut vector, &**isa, &options);
    let code = [scalar, &vector].map(|function| Native::compile(function, &[], isa.clone()).unwrap());
    let whole = Parts::whole(scalar, &options);
    let mut trial = Trial::new(whole.plan(0), &code[0], TRIPS, &[]).unwrap();
    trial.check(&code[1]).unwrap();

    let name = whole.plan(0).name().to_owned();
    let group = &mut criterion.benchmark_group(&name);
    let mut context = Context::new();
    let mut compile = |function: &mut Function| {
        context.clear();
        std::mem::swap(&mut context.func, function);
        context.compile(&**isa, &mut Default::default()).unwrap();
    };
    Row {
        scalar: best(group, "scalar", |calls| trial.time(&code[0], calls).unwrap()),
        vector: best(group, "vector", |calls| trial.time(&code[1], calls).unwrap()),
        planning: best(
            group,
            "planning",
            on_copies(scalar, |function| _ = black_box(vectorize(function, &**isa, &options))),
        ),
        compile_scalar: best(group, "compile scalar", on_copies(scalar, &mut compile)),
        compile_vector: best(group, "compile vector", on_copies(&vector, &mut compile)),
        name,
    }
}

/// Benchmarks `time`, which does something so many times, and gives the microseconds of its best sample.
fn best(group: &mut BenchmarkGroup<'_, WallTime>, name: &str, mut time: impl FnMut(u64) -> Duration) -> f64 {
    let mut best = f64::INFINITY;
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|count| {
            let total = time(count);
            best = best.min(total.as_secs_f64() * 1e6 / count as f64);
            total
        })
    });
    best
}

/// Times `work` on fresh copies of `function`.
fn on_copies(function: &Function, mut work: impl FnMut(&mut Function)) -> impl FnMut(u64) -> Duration {
    move |count| {
        let once = |_| {
            let mut copy = function.clone();
            let start = Instant::now();
            work(&mut copy);
            start.elapsed()
        };
        (0..count).map(once).sum()
    }
}

fn print_table(rows: &[Row]) {
    println!(
        "\n| loop | scalar µs | vector µs | speed-up | planning µs | compile scalar µs | compile vector µs |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mean =
        |of: fn(&Row) -> f64| (rows.iter().map(|row| of(row).ln()).sum::<f64>() / rows.len() as f64).exp();
    let means = Row {
        name: "**geometric mean**".into(),
        scalar: mean(|row| row.scalar),
        vector: mean(|row| row.vector),
        planning: mean(|row| row.planning),
        compile_scalar: mean(|row| row.compile_scalar),
        compile_vector: mean(|row| row.compile_vector),
    };
    for Row { name, scalar, vector, planning, compile_scalar, compile_vector } in rows.iter().chain([&means])
    {
        let speedup = scalar / vector;
        println!(
            "| {name} | {scalar:.2} | {vector:.3} | {speedup:.1}× | {planning:.0} | {compile_scalar:.0} | {compile_vector:.0} |"
        );
    }
}
