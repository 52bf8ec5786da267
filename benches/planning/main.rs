//! Planning time, as functions grow tenfold and a hundredfold. Where it is linear, the throughput
//! that criterion reports stays level.

mod shapes;

use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use vplan::{Machine, Planner};

fn main() {
    let criterion = Criterion::default().sample_size(10).nresamples(1000);
    let criterion =
        criterion.warm_up_time(Duration::from_millis(50)).measurement_time(Duration::from_millis(500));
    let mut criterion = criterion.configure_from_args();
    let planner = Planner::new(Machine::named("x86-64-v3").unwrap());
    for shape in shapes::SHAPES {
        let mut group = criterion.benchmark_group(shape.name);
        for count in [shape.most / 100, shape.most / 10, shape.most] {
            let plan = shape.plan(count);
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
                bencher.iter_batched_ref(
                    || plan.clone(),
                    |plan| planner.vectorize(plan),
                    BatchSize::PerIteration,
                );
            });
        }
    }
}
