//! The proptest strategy, and a seeded runner for it.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner, basic_result_cache};
use strum::IntoEnumIterator;

use crate::choices::Choices;
use crate::{Case, Dialect, Idiom, Reduction, Verdict, author, case};

/// The choices that a statement or a shape may make.
const TAPE: usize = 48;
/// The most statements in a loop.
const MAX_STATEMENTS: usize = 7;

/// Random cases that shrink.
pub fn cases(dialect: Dialect) -> impl Strategy<Value = Case> {
    let idiom = prop_oneof![
        12 => select(Idiom::iter().collect::<Vec<_>>()),
        3 => select(&[Idiom::Store, Idiom::Store, Idiom::If, Idiom::If, Idiom::Else, Idiom::End][..]),
        5 => select(Reduction::iter().map(Idiom::Reduction).collect::<Vec<_>>()),
    ];
    let script = (vec((idiom, tape()), 1..=MAX_STATEMENTS), tape(), tape(), any::<u16>().no_shrink());
    script.prop_map(move |(statements, shape, configuration, seed)| {
        let (target, layout, options) = case::configure(dialect, &mut Choices::new(configuration));
        let idioms = statements.iter().map(|&(idiom, _)| idiom).collect();
        let plan = author::write("random", dialect, layout, Some(shape), statements);
        Case { plan, idioms, target, options, seed: seed.into() }
    })
}

/// Random blocks, in a loop or alone, under options that mostly force them to be packed.
pub fn blocks(dialect: Dialect) -> impl Strategy<Value = Case> {
    let script = (vec(tape(), 1..=2), proptest::option::of(tape()), tape(), any::<u16>().no_shrink());
    script.prop_map(move |(tapes, shape, configuration, seed)| {
        let (target, layout, _) = case::configure(dialect, &mut Choices::new(configuration));
        let idioms = vec![Idiom::Block; tapes.len()];
        let statements = idioms.iter().copied().zip(tapes).collect();
        let plan = author::write("random", dialect, layout, shape, statements);
        let options = if seed % 4 == 0 { "" } else { "--slp force" };
        Case { plan, idioms, target, options: options.into(), seed: seed.into() }
    })
}

/// Random loops of one statement such as libraries write with intrinsics, in vectors that fill registers.
pub fn kernels(dialect: Dialect) -> impl Strategy<Value = Case> {
    use Idiom::*;
    let idiom = select(
        &[Pixel, Pixel, Pixel, Rows, Group, Recurrence, SaturatingSum, BestRatio, RecordSearch, Decoder][..],
    );
    let choice =
        (select(&["x86-64-v3", "x86-64-v3", "x86-64-v4", "x86-64-v2"][..]), select(&[8, 16, 32, 4][..]));
    (idiom, tape(), choice, tape(), any::<u16>().no_shrink()).prop_map(
        move |(idiom, tape, (target, vf), configuration, seed)| {
            let (_, layout, _) = case::configure(dialect, &mut Choices::new(configuration));
            let plan = author::write("random", dialect, layout, Some(Vec::new()), vec![(idiom, tape)]);
            let options = format!("--vf {vf} --interleave {}", 1 + seed % 2);
            Case { plan, idioms: vec![idiom], target, options, seed: seed.into() }
        },
    )
}

/// A tape is nearly always whole, and shrinks by being cut short.
fn tape() -> impl Strategy<Value = Vec<u8>> {
    let cut = |(length, bytes): (usize, Vec<u8>)| bytes[..length.min(TAPE)].to_vec();
    (0..20 * TAPE, vec(any::<u8>(), TAPE).no_shrink()).prop_map(cut)
}

/// Runs `test` on `count` cases, the same for the same seed. If it fails or panics on one, gives
/// the simplest case found on which it still does, and what went wrong there.
pub fn find_failure(
    dialect: Dialect,
    seed: u64,
    count: u32,
    test: impl FnMut(&Case) -> Verdict,
) -> Option<(Case, String)> {
    find_failure_among(cases(dialect), seed, count, test)
}

/// The same for any `cases`.
pub fn find_failure_among(
    cases: impl Strategy<Value = Case>,
    seed: u64,
    count: u32,
    test: impl FnMut(&Case) -> Verdict,
) -> Option<(Case, String)> {
    let config = Config {
        cases: count,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 400,
        result_cache: basic_result_cache,
        ..Config::default()
    };
    let test = RefCell::new(test);
    let run = |case| test.borrow_mut()(&case).map_err(|error| TestCaseError::fail(error.to_string()));
    match TestRunner::new(config).run(&cases, run).err()? {
        TestError::Fail(reason, case) => Some((case, reason.to_string())),
        TestError::Abort(reason) => unreachable!("no case is rejected: {reason}"),
    }
}

/// Panics with what [`find_failure`] finds.
#[track_caller]
pub fn for_random_cases(dialect: Dialect, seed: u64, count: u32, test: impl FnMut(&Case) -> Verdict) {
    if let Some((case, reason)) = find_failure(dialect, seed, count, test) {
        panic!("{reason}\n{case}");
    }
}

/// The same for [`blocks`].
#[track_caller]
pub fn for_random_blocks(dialect: Dialect, seed: u64, count: u32, test: impl FnMut(&Case) -> Verdict) {
    if let Some((case, reason)) = find_failure_among(blocks(dialect), seed, count, test) {
        panic!("{reason}\n{case}");
    }
}
