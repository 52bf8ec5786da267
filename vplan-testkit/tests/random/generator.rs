//! The generator itself: its loops are well formed, defined on many inputs, and of every kind.

use std::collections::HashSet;

use strum::IntoEnumIterator;
use vplan::ir::check::{Reference, Settings};
use vplan::ir::{Plan, verify};
use vplan_testkit::{Dialect, Idiom, Reduction, find_failure, for_random_cases};

#[test]
fn loops_of_every_idiom_verify_and_read_back() {
    let mut seen = HashSet::new();
    for_random_cases(Dialect::Full, 1, 600, |case| {
        seen.extend(case.idioms.iter().copied());
        verify(&case.plan)?;
        assert_eq!(case.to_string().parse::<Plan>()?.to_string(), case.plan.to_string());
        Ok(())
    });
    for idiom in Idiom::iter().chain(Reduction::iter().map(Idiom::Reduction)) {
        assert!(seen.contains(&idiom), "no loop has {idiom:?}");
    }
}

#[test]
fn most_inputs_are_defined() {
    let mut inputs = 0;
    for_random_cases(Dialect::Portable, 2, 100, |case| {
        inputs += Reference::new(&case.plan, &Settings::default().with_inputs(4)).cases().len();
        Ok(())
    });
    assert!(inputs > 300, "{inputs} of 400");
}

#[test]
fn a_failure_shrinks_to_its_cause() {
    let has_scan = |case: &vplan_testkit::Case| {
        if case.idioms.contains(&Idiom::Scan) { Err("scan".into()) } else { Ok(()) }
    };
    let (case, _) = find_failure(Dialect::Full, 3, 200, has_scan).unwrap();
    assert_eq!(case.idioms, [Idiom::Scan]);
    assert!(case.plan.size() < 25, "{case}");
}
