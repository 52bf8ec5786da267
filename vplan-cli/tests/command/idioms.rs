//! The kinds of loop that `docs/loops.md` lists, as C is written.
#![cfg(all(feature = "llvm", target_arch = "x86_64"))]

use std::collections::BTreeMap;

use crate::support::Folder;

const FLAGS: &str = "--cflags=-march=skylake-avx512";

/// Every function in `source` gets a vector loop, which means what the scalar loop did.
fn are_vectorized(source: &str) {
    let folder = Folder::with("");
    folder.write("in.c", source);
    let json = folder.output(&format!("explain in.c --json {FLAGS}"));
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    let mut functions = BTreeMap::<&str, bool>::new();
    for found in report["loops"].as_array().unwrap() {
        let function = found["id"].as_str().unwrap().split(['#', '/']).next().unwrap();
        *functions.entry(function).or_default() |= found["vectorized"] == true;
    }
    assert_eq!(functions.len(), source.matches("long n) {").count(), "{functions:?}");
    functions.retain(|_, vectorized| !*vectorized);
    assert!(functions.is_empty(), "left scalar: {functions:?}");

    let verdict = folder.output(&format!("check in.c --inputs 6 {FLAGS}"));
    assert!(verdict.ends_with(" 0 wrong\n"), "{verdict}");
}

#[test]
fn accesses() {
    are_vectorized(include_str!("../idioms/accesses.c"));
}

#[test]
fn carried_values() {
    are_vectorized(include_str!("../idioms/carried.c"));
}

#[test]
fn exits() {
    are_vectorized(include_str!("../idioms/exits.c"));
}

#[test]
fn nests() {
    are_vectorized(include_str!("../idioms/nests.c"));
}
