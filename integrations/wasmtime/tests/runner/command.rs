//! The `vplan-wasmtime` command, and what it counts as a difference.

use std::process::Command;

use vplan_cranelift::vplan::Options;
use vplan_wasmtime::{Compiled, Settings};

/// Sets `$count` bytes from `$at` on to `$byte`, `$times` times.
const FILL: &str = r#"(module
  (memory (export "memory") 64)
  (func (export "fill") (param $at i32) (param $count i32) (param $byte i32) (param $times i32) (result i32)
    (local $i i32)
    (loop $times
      (local.set $i (i32.const 0))
      (loop $bytes
        (i32.store8 (i32.add (local.get $at) (local.get $i)) (local.get $byte))
        (br_if $bytes (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $count))))
      (br_if $times (local.tee $times (i32.sub (local.get $times) (i32.const 1)))))
    (local.get $i)))"#;

/// The exit status, and all that was printed.
fn run(module: &str, arguments: &str) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, module).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_vplan-wasmtime"));
    let output = command.arg(file.path()).args(arguments.split_whitespace()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_last_line_has_the_speed_up_and_a_trap_in_both_is_no_error() {
    for (arguments, end) in [
        ("0 999 -1 1", "results (999)"),
        ("--epochs 0 999 7 1", "results (999)"),
        ("--fuel 500 0 999 7 1", "all fuel consumed"),
        ("4194203 999 7 1", "out of bounds"),
    ] {
        let (status, output) = run(FILL, &format!("--invoke fill {arguments}"));
        assert!(status == 0 && output.contains("vectorized 1 of") && output.contains(end), "{output}");
        assert!(output.lines().last().unwrap().contains("speed-up "), "{output}");
    }
}

#[test]
fn bad_input_is_an_error() {
    for (module, arguments, message) in [
        (FILL, "--invoke other", "no function `other`"),
        (FILL, "--invoke fill 1", "takes 4 arguments"),
        (FILL, "--invoke fill 1 2 3 x", "`x` is no argument"),
        ("(module (func oops))", "--invoke f", ":1:15"),
    ] {
        let (status, output) = run(module, arguments);
        assert!(status == 2 && output.contains(message), "{output}");
    }
}

#[test]
fn each_kind_of_difference_is_found() {
    let settings = Settings { fuel: Some(1 << 30), ..Settings::default() };
    let compiled = Compiled::new(FILL.as_bytes(), settings, Some(&Options::new())).unwrap();
    let call = |arguments: [&str; 4]| compiled.call("fill", &arguments).unwrap();
    let difference = |arguments| call(["0", "99", "7", "1"]).difference(&call(arguments));
    assert_eq!(difference(["0", "99", "7", "1"]), None);
    assert!(difference(["0", "98", "7", "1"]).unwrap().contains("end differently"));
    assert!(difference(["0", "99", "7", "2"]).unwrap().contains("fuel"));
    assert!(difference(["1", "99", "7", "1"]).unwrap().contains("first at address 0x0"));
}

#[test]
fn a_long_vector_loop_notices_new_epochs() {
    let settings = Settings { epochs: true, ..Settings::default() };
    let compiled = Compiled::new(FILL.as_bytes(), settings, Some(&Options::new())).unwrap();
    assert!(compiled.loops.iter().any(|each| each.choice().is_some()));
    assert!(compiled.call("fill", &["0", "4000000", "7", "2000"]).unwrap().epochs > 0);
}
