//! Results, traps, memory and fuel are those of Wasmtime alone.

use fastrand::Rng;
use vplan_cranelift::vplan::Options;
use vplan_cranelift::vplan::ir::Reason;
use vplan_wasmtime::{Compiled, End, Settings};
use wasmtime::Trap;

use crate::generate::{PAGE, arguments, module};

/// No call reaches further than this from the ends of memory.
const REACH: usize = PAGE as usize;

/// What the calls of vectorized modules came to, in percent of all calls.
#[derive(Debug, Default)]
struct Ends {
    returned: u64,
    out_of_bounds: u64,
    out_of_fuel: u64,
}

fn try_modules(pages: u64, settings: impl Fn(&mut Rng) -> Settings) -> Ends {
    const CALLS: u64 = 20;
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let (first, count) = (number("VPLAN_SEED").unwrap_or(0), number("VPLAN_CASES").unwrap_or(150));
    let mut ends = Ends::default();
    for seed in first..first + count {
        let rng = &mut Rng::with_seed(seed);
        let (text, settings) = (module(rng, pages), settings(rng));
        let planning =
            Options::parse(["", "--vf 4", "--vf 16", "--vf 2 --interleave 2"][rng.usize(..4)]).unwrap();
        let [scalar, vector] = [None, Some(&planning)]
            .map(|planning| Compiled::new(text.as_bytes(), settings, planning).unwrap());
        let mut remarks = vector.loops.iter().filter_map(|each| each.outcome.as_ref().err());
        assert_eq!(remarks.find(|remark| remark.reason == Reason::Internal), None, "seed {seed}");
        if vector.loops.iter().all(|each| each.choice().is_none()) {
            continue;
        }
        for _ in 0..CALLS {
            let arguments = arguments(rng, pages);
            let [without, with] = [&scalar, &vector].map(|each| each.call("run", &arguments).unwrap());
            assert_eq!((&without.end, without.fuel), (&with.end, with.fuel), "seed {seed}, {arguments:?}");
            let [this, that] = [&without, &with].map(|outcome| {
                let memory = outcome.memories().next().unwrap();
                if pages == 1 { [memory, &[]] } else { [&memory[..REACH], &memory[memory.len() - REACH..]] }
            });
            assert!(this == that, "memory differs: seed {seed}, {arguments:?}");
            match with.end {
                End::Returned(_) => ends.returned += 1,
                End::Trapped(Trap::MemoryOutOfBounds) => ends.out_of_bounds += 1,
                End::Trapped(Trap::OutOfFuel) => ends.out_of_fuel += 1,
                End::Trapped(_) => {}
            }
        }
    }
    let percent = |calls| 100 * calls / (CALLS * count);
    let [returned, out_of_bounds, out_of_fuel] =
        [ends.returned, ends.out_of_bounds, ends.out_of_fuel].map(percent);
    let ends = Ends { returned, out_of_bounds, out_of_fuel };
    println!("{ends:?}");
    ends
}

#[test]
fn at_the_end_of_memory() {
    let ends = try_modules(1, |_| Settings::default());
    assert!(ends.returned >= 45 && ends.out_of_bounds >= 12, "{ends:?}");
}

#[test]
fn where_addresses_wrap() {
    let ends = try_modules((1 << 32) / PAGE, |_| Settings::default());
    assert!(ends.returned >= 50 && ends.out_of_bounds >= 8, "{ends:?}");
}

#[test]
fn with_fuel_that_may_run_out() {
    let ends = try_modules(1, |rng| Settings { fuel: Some(rng.u64(100..6000)), ..Settings::default() });
    assert!(ends.returned >= 20 && ends.out_of_fuel >= 18, "{ends:?}");
}

#[test]
fn with_epochs_and_perhaps_fuel() {
    let ends = try_modules(1, |rng| Settings {
        fuel: rng.bool().then_some(1 << 40),
        epochs: true,
        keeps_clif: false,
    });
    assert!(ends.returned >= 40, "{ends:?}");
}
