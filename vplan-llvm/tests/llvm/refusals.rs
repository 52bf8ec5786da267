//! Loops that one small thing could keep scalar. Each must be vectorized, and print what it does without
//! the plugin.

use std::process::Command;

use crate::platform::*;
use crate::plugin::{SKYLAKE, assert_has, compile};

const PRELUDE: &str = r#"#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define SUBJECT __attribute__((noinline))
#define DRIVER __attribute__((optnone))
enum { N = 203 };
float xs[8 * N], ys[8 * N];
DRIVER static void fill(void) { for (int i = 0; i < 8 * N; i++) xs[i] = i * 37 % 101, ys[i] = i; }
DRIVER static void show(void) { for (int i = 0; i < 8 * N; i++) printf("%g ", ys[i] == ys[i] ? ys[i] : -1); }
"#;

/// Holds a program of `subject`, which has one loop, and of `calls` against a build without the plugin.
#[track_caller]
fn assert_vectorized_and_right(subject: &str, calls: &str) {
    let source = format!("{PRELUDE}{subject}\nDRIVER int main(void) {{ fill(); {calls}; show(); }}");
    let folder = tempfile::tempdir().unwrap();
    let build_and_run = |mut clang: Command| {
        let program = folder.path().join("program");
        clang.args([HOST.flags, "-fopenmp-simd", "-Rpass=vplan", "-xc", "-", "-lm", "-o"]).arg(&program);
        let messages = text(&succeed(clang, &source).stderr);
        (messages, text(&succeed(Command::new(program), "").stdout))
    };
    let (_, expected) = build_and_run(clang("-O0"));
    for options in ["--vf 4 --tail scalar --check", "--vf 8 --tail mask"] {
        let (messages, output) = build_and_run(clang_with_plugin("", options));
        assert_has(&messages, "loop vectorized");
        assert!(!messages.contains("warning"), "{messages}");
        assert_eq!(output, expected, "{options}");
    }
}

#[test]
fn a_prefetch_of_a_stream() {
    let subject = "SUBJECT void f(float *y, float *x, long n) {
      for (long i = 0; i < n; i++) __builtin_prefetch(x + i + 64), y[i] += x[i];
    }";
    assert_vectorized_and_right(subject, "f(ys, xs, N)");
}

#[test]
fn a_prefetch_through_an_index_is_kept() {
    let source = "void f(float *restrict y, float *x, int *at, long n) {
      for (long i = 0; i < n; i++) __builtin_prefetch(x + at[i + 8]), y[i] = x[at[i]];
    }";
    assert_has(&compile(&format!("{SKYLAKE} -Rpass-missed=vplan"), "--vf 8", source).1, "[opaque-effects]");
}

#[test]
fn structures_that_are_assigned() {
    for statement in [
        "y[i] = x[i], y[i].b += 1",
        "memset(y + i, 0, sizeof *y), y[i].c = x[i].a",
        "memset(y + i, 0x40 + (int)x[i].a % 2, sizeof *y)",
        "memmove(&y[i].b, &y[i].a, 3 * sizeof(float))",
    ] {
        let subject = format!(
            "typedef struct {{ float a, b, c, d, e; }} Five;
            SUBJECT void f(Five *restrict y, Five *x, long n) {{ for (long i = 0; i < n; i++) {statement}; }}"
        );
        assert_vectorized_and_right(&subject, "f((Five *)ys, (Five *)xs, N)");
    }
}

#[test]
fn points_that_are_passed_by_value() {
    let subject = "typedef struct { float x, y; } Point;
    static Point moved(Point p, Point by) { return (Point){p.y + by.x, p.x * by.y}; }
    SUBJECT void f(Point *restrict to, Point *from, Point by, long n) {
      for (long i = 0; i < n; i++) to[i] = moved(from[i], by);
    }";
    assert_vectorized_and_right(subject, "f((Point *)ys, (Point *)xs, (Point){3, 5}, N)");
}

#[test]
fn a_square_root_sets_errno_for_a_negative_number_alone() {
    let subject = "SUBJECT void f(float *y, float *x, long n) {
      for (long i = 0; i < n; i++) if (x[i] != -7) y[i] = sqrtf(x[i]);
    }";
    let calls = r#"for (int at = 0; at <= N; at++)
      for (int kind = 0; kind < 4; kind++) {
        xs[at] = (float[]){-1, -7, -0.0f, NAN}[kind], errno = 0;
        ys[at] = 0, f(ys, xs, N);
        printf("%d %g ", errno, ys[at] == ys[at] ? ys[at] : -1), xs[at] = 2;
      }"#;
    assert_vectorized_and_right(subject, calls);
    assert_vectorized_and_right(&subject.replace("if (x[i] != -7) y[i] =", "y[i] = 1 +"), calls);
}

#[test]
fn a_promise_of_safety_takes_nothing_away() {
    let subject = r#"SUBJECT void f(int *y, int *count) {
      _Pragma("clang loop vectorize(assume_safety)")
      for (int i = 0; i < *count; i++) y[i] += 1 << 23;
    }"#;
    assert_vectorized_and_right(subject, "f((int *)ys, &(int){N})");
}

#[test]
fn only_a_simd_pragma_reorders_and_only_a_reduction() {
    let is_reordered = |pragma: &str, statement: &str| {
        let source = format!(
            "float f(float *x, long n) {{ float s = 1; _Pragma(\"{pragma}\") for (long i = 0; i < n; i++) {statement}; return s; }}"
        );
        let (module, _) = compile(&format!("{SKYLAKE} -fopenmp-simd -emit-llvm"), "", &source);
        module.contains("reassoc")
    };
    assert!(is_reordered("omp simd reduction(+ : s)", "s += x[i] * x[i]"));
    assert!(is_reordered("omp simd reduction(* : s) safelen(8)", "if (x[i] > 0) s *= x[i]"));
    assert!(!is_reordered("clang loop vectorize(enable)", "s += x[i]"));
    assert!(!is_reordered("clang loop vectorize_width(8)", "s += x[i]"));
    assert!(!is_reordered("clang loop vectorize(assume_safety)", "x[i] = s += x[i]"));
    assert!(!is_reordered("clang loop vectorize(assume_safety)", "s = s * 0.5f + x[i]"));
}
