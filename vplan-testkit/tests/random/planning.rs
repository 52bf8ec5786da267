//! The planner on generated loops: every transform must leave a plan that refines the first.

use vplan::ir::check::Failure;
use vplan_testkit::{
    Dialect, find_failure_among, for_random_blocks, for_random_cases, kernels, reduction_matrix,
};

#[test]
fn random_loops_keep_their_meaning() {
    let mut exercised = 0;
    for_random_cases(Dialect::Full, 4, 300, |case| {
        exercised += u32::from(case.check(6)?.evidence.vectorized > 0);
        case.check_passes(&["simplify"], 3).map(drop)
    });
    assert!(exercised > 100, "vector code ran for only {exercised} loops");
}

/// The planner aligns only runs that are longer than any here.
#[test]
fn random_loops_keep_their_meaning_with_their_stores_aligned() {
    let passes =
        ["if-convert", "widen-body", "align-stores", "fold-tail", "add-epilogue", "seal-vector-loops"];
    let mut exercised = 0;
    for_random_cases(Dialect::Full, 7, 100, |case| {
        exercised += u32::from(case.check_passes(&passes, 4)?.evidence.vectorized > 0);
        Ok(())
    });
    assert!(exercised > 10, "vector code ran for only {exercised} loops");
}

#[test]
fn random_blocks_keep_their_meaning() {
    let mut exercised = 0;
    for_random_blocks(Dialect::Full, 5, 100, |case| {
        let checked = case.check(4)?;
        let is_packed = checked.report.blocks.iter().any(|block| block.vectorized);
        exercised += u32::from(is_packed && checked.evidence.vectorized > 0);
        Ok(())
    });
    assert!(exercised > 50, "packed code ran for only {exercised} blocks");
}

#[test]
fn random_kernels_keep_their_meaning() {
    let mut exercised = 0;
    let failure = find_failure_among(kernels(Dialect::Full), 6, 60, |case| {
        exercised += u32::from(case.check_result(6)?.vectorized > 0);
        Ok(())
    });
    assert!(failure.is_none(), "{failure:?}");
    assert!(exercised > 30, "vector code ran for only {exercised} kernels");
}

#[test]
fn every_reduction_is_vectorized_under_every_option() {
    for case in reduction_matrix() {
        let is_exercised = |inputs| match case.check_result(inputs) {
            Ok(evidence) => evidence.vectorized > 0,
            Err(error) if matches!(error.downcast_ref(), Some(Failure::Inconclusive)) => false,
            Err(error) => panic!("{error}\n{case}"),
        };
        // A product soon overflows, so it can take more inputs to find a long one that is defined.
        assert!(is_exercised(4) || is_exercised(64), "no vector code ran\n{case}");
    }
}
