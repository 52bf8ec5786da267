//! IR from rustc: the loops of `rust_loops.rs`, beside LLVM's own vectorizer.

use std::collections::BTreeSet;

use vplan::Options;
use vplan_llvm::Program;

use crate::platform::*;

const RUSTC: &str = "rustc --edition 2024 -O -C target-cpu=native -C no-vectorize-loops -C no-vectorize-slp \
    -C llvm-args=-unroll-runtime=false -C codegen-units=1 --crate-type lib --emit=llvm-ir -o -";

/// The `loop_` functions that work on vectors.
fn vectorized(module: &str) -> BTreeSet<&str> {
    let functions =
        module.split("\ndefine ").filter_map(|text| text.split_once("\n}")?.0.split_once("@loop_"));
    functions
        .filter(|(_, body)| body.contains("= load <") || body.contains("@llvm.masked."))
        .filter_map(|(_, body)| body.split('(').next())
        .collect()
}

/// What the module prints, once it is linked with the standard library.
fn output_of(module: &str, level: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let [object, program] = ["loops.o", "loops"].map(|name| scratch.path().join(name));
    let mut compile = clang(&format!("{level} -fno-vectorize -fPIC -w -c -xir - -o"));
    compile.arg(&object);
    succeed(compile, module);
    let mut link = command("rustc - -o");
    link.arg(&program).arg(format!("-Clink-arg={}", object.display()));
    succeed(link, "#![no_main]");
    text(&succeed(std::process::Command::new(program), "").stdout)
}

#[test]
fn more_loops_than_llvm_with_the_same_results_and_partial_writes() {
    let mut rustc = command(RUSTC);
    rustc.arg(fixture("rust_loops.rs"));
    let scalar = text(&succeed(rustc, "").stdout);
    let expected = output_of(&scalar, "-O0");
    let theirs = text(&succeed(command("opt-22 -S -passes=loop-vectorize"), &scalar).stdout);

    for options in ["", "--vf 4 --tail mask"] {
        let program = Program::parse("rust_loops.ll", scalar.as_bytes()).unwrap();
        for function in program.functions() {
            let planner = function.planner(Options::parse(options).unwrap());
            let edited = function.edit_loops(planner.target(), |nest| planner.vectorize(nest.plan).changed());
            edited.into_iter().for_each(|outcome| _ = outcome.unwrap());
        }
        let ours = program.to_text();
        let output = output_of(&ours, "-O1");
        assert_eq!(
            output.lines().zip(expected.lines()).find(|(got, wanted)| got != wanted),
            None,
            "{options}"
        );
        assert_eq!(output.len(), expected.len());

        let (ours, theirs) = (vectorized(&ours), vectorized(&theirs));
        println!(
            "`{options}`: vplan {}, LLVM {}; only LLVM: {:?}",
            ours.len(),
            theirs.len(),
            &theirs - &ours
        );
        assert!(ours.len() > theirs.len());
        for name in ["inclusive", "inclusive_down", "flatten_rows", "push", "saturating_sum"] {
            assert!(options.is_empty() || ours.contains(name), "{name}");
        }
    }
}
