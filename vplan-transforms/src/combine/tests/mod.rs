//! Each test holds a refined plan against its original in the interpreter, and says what it became.

mod arithmetic;
mod narrowing;
mod rerolling;
mod sums;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use vplan_core::interp::{End, Input, Interpreter, Lane, Settings};
use vplan_core::{Plan, truncate, verify};
use vplan_cost::Machine;

use crate::{COMBINE, Context};

fn seeded(seed: u8) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32])
}

/// The plan in `text`, before and after every refinement for the machine `target`.
fn refine(text: &str, target: &str) -> (Plan, Plan) {
    let before: Plan = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    let (mut after, target) = (before.clone(), Machine::named(target).expect("it is built in"));
    for pass in COMBINE {
        pass.run(&mut after, &Context::new(&target));
        verify(&after).unwrap_or_else(|error| panic!("{}: {error}\n{before}\n{after}", pass.name));
    }
    (before, after)
}

/// Random bits, as often as not close to a power of two or its negative.
fn awkward(random: &mut TestRng, bits: u32) -> u64 {
    let power = 1u64 << (random.next_u32() % bits);
    let near = power.wrapping_add(u64::from(random.next_u32() % 3)).wrapping_sub(1);
    truncate(
        [near, near.wrapping_neg(), random.next_u64(), random.next_u64() % power]
            [random.next_u32() as usize % 4],
        bits,
    )
}

/// What a plan returns, unless it is undefined.
fn results(plan: &Plan, input: &Input, lanes: u32) -> Option<Vec<Vec<Lane>>> {
    match Interpreter::new(plan, &Settings::default().with_lanes(lanes, lanes)).run(input).end {
        End::Returned { results, .. } => Some(results),
        _ => None,
    }
}

/// Compares plans of integer parameters on awkward arguments. Returns how many runs were defined.
fn compare(before: &Plan, after: &Plan, runs: u32) -> u32 {
    const LANES: u32 = 64;
    let (mut random, mut defined) = (seeded(0), 0);
    for _ in 0..runs {
        let mut input = Input::default();
        for ty in before.params().map(|param| before.ty(param)) {
            let lanes = ty.lanes().map_or(1, |lanes| lanes.count_with(LANES));
            input.arguments.push((0..lanes).map(|_| Lane::new(awkward(&mut random, ty.bits()))).collect());
        }
        let Some(expected) = results(before, &input, LANES) else { continue };
        let found = results(after, &input, LANES).unwrap_or_else(|| panic!("undefined\n{before}\n{after}"));
        for (expected, found) in expected.concat().into_iter().zip(found.concat()) {
            assert!(
                expected.bits().is_none() || expected == found,
                "{expected:?} became {found:?}\n{before}\n{after}"
            );
        }
        defined += 1;
    }
    defined
}

/// Checks that refining `text` keeps its meaning, and gives a plan that `has` these fragments and
/// `lacks` those.
#[track_caller]
fn assert_becomes(text: &str, target: &str, has: &[&str], lacks: &[&str]) {
    let (before, after) = refine(text, target);
    assert!(compare(&before, &after, 12) > 0, "never defined:\n{before}");
    let after = after.to_string();
    has.iter().for_each(|fragment| assert!(after.contains(fragment), "no `{fragment}` in\n{after}"));
    lacks.iter().for_each(|fragment| assert!(!after.contains(fragment), "`{fragment}` in\n{after}"));
}
