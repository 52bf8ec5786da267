//! Programs that notice more than results: float flags, subnormals, memory tags, a sanitizer.

use crate::platform::*;
use crate::plugin::{SKYLAKE, assert_has, compile};

const PRELUDE: &str = "#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define SUBJECT __attribute__((noinline))
#define DRIVER __attribute__((optnone))
";

/// Builds `source` with the plugin and runs it. Gives the remarks and the output.
fn build_and_run(flags: &str, options: &str, runner: &str, source: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    let mut clang = clang_with_plugin(
        &format!("{flags} -fuse-ld=lld -Rpass=vplan -Rpass-missed=vplan -xc - -lm"),
        options,
    );
    clang.arg("-o").arg(&program);
    let remarks = text(&succeed(clang, format!("{PRELUDE}{source}")).stderr);
    assert!(!remarks.contains("warning"), "{remarks}");
    let mut run = command(runner);
    run.arg(&program);
    (remarks, text(&succeed(run, "").stdout))
}

#[test]
fn idle_lanes_raise_no_flag() {
    let source = r#"SUBJECT void f(double *restrict y, const double *a, const double *b, long n) {
      for (long i = 0; i < n; i++) y[i] = __builtin_sqrt(a[i] - 1) / b[i] + 6 / b[i];
    }
    DRIVER int main(void) {
      double y[3], a[] = {2, 5, 10}, b[] = {1, 2, 3};
      f(y, a, b, 3);
      printf("%g %d", y[2], fetestexcept(FE_INVALID | FE_DIVBYZERO));
    }"#;
    let (remarks, output) =
        build_and_run(&format!("{} -fno-math-errno", HOST.flags), "--vf 4 --tail mask", "env", source);
    assert_has(&remarks, "tail mask");
    assert_eq!(output, "3 0");
}

#[test]
fn a_strict_function_gets_no_floats() {
    let source = "float f(unsigned char *x, const unsigned char *y, long n, float z) {
      for (long i = 0; i < n; i++) x[i] /= y[i];
      return z * z;
    }";
    let divides_floats = |model: &str| {
        let (module, remarks) =
            compile(&format!("{SKYLAKE} {model} -emit-llvm -Rpass=vplan"), "--vf 8", source);
        assert_has(&remarks, "loop vectorized");
        module.contains("x float>")
    };
    assert!(divides_floats("") && !divides_floats("-ffp-model=strict"));
}

#[test]
fn a_function_without_nans_is_given_none() {
    let source = "void f(float *restrict y, const float *x, long n) {
      float most = x[0];
      for (long i = 0; i < n; i++) y[i] = most = x[i] < 5 ? __builtin_fmaxf(most, x[i]) : most;
    }";
    let (module, remarks) =
        compile(&format!("{SKYLAKE} -ffast-math -emit-llvm -Rpass=vplan"), "--vf 8", source);
    assert_has(&remarks, "loop vectorized");
    assert!(!module.contains("0x7FF") && !module.contains("0xFFF"), "{module}");
}

#[test]
fn subnormals_survive_on_32_bit_arm() {
    let source = r#"SUBJECT void f(float *x, long n) { for (long i = 0; i < n; i++) x[i] += x[i]; }
    DRIVER int main(void) {
      float x[32] = {0x1p-140f};
      f(x, 32);
      printf("%a", x[0]);
    }"#;
    let flags = "--target=armv7a-linux-gnueabihf -mfpu=neon -static";
    let (remarks, output) = build_and_run(flags, "--vf 4", "qemu-arm", source);
    assert_has(&remarks, "[inexact-floats]");
    assert_eq!(output, "0x1p-139");
    assert_has(
        &build_and_run(&format!("{flags} -ffast-math"), "--vf 4", "qemu-arm", source).0,
        "loop vectorized",
    );
}

#[test]
fn a_search_stays_within_its_memory_tag() {
    let source = r#"SUBJECT long f(const short *p, short x) { long i = 0; while (p[i] != x) i++; return i; }
    DRIVER int main(void) {
      long total = 0;
      for (int n = 1; n <= 70; n++)
        for (int skipped = 0; skipped < n; skipped += 3) {
          short *p = calloc(n, 2);
          p[n - 1] = 7, total += f(p + skipped, 7) + skipped == n - 1;
        }
      printf("%ld", total);
    }"#;
    let runner = "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max -E GLIBC_TUNABLES=glibc.mem.tagging=3";
    for platform in [NEON, SVE] {
        let (remarks, output) = build_and_run(platform.flags, "", runner, source);
        assert_has(&remarks, "loop vectorized");
        assert_eq!(output, "852");
    }
}

#[test]
fn a_sanitizer_sees_no_load_that_the_source_lacks() {
    let source = "int table[64];
    int f(const int *keep) { int sum = 0; for (int i = 0; i < 64; i++) if (keep[i]) sum += table[i]; return sum; }";
    let vector_loads = |flags: &str| {
        let (module, _) = compile(
            &format!("{SKYLAKE} {flags} -fno-unroll-loops -emit-llvm"),
            "--vf 8 --interleave 1",
            source,
        );
        module.matches("load <8 x i32>").count()
    };
    assert_eq!((vector_loads(""), vector_loads("-fsanitize=address")), (2, 1));
}

/// The back end would merge the truncation into the store, and get one active lane wrong.
#[test]
fn every_x86_has_the_fence_before_a_masked_store() {
    let source = "void f(char *restrict y, const int *x, int n) { for (int i = 0; i < n; i++) y[i] = x[i]; }";
    for triple in ["x86_64-linux-gnu", "i686-linux-gnu", "i386-freebsd"] {
        let (module, _) =
            compile(&format!("--target={triple} -march=znver4 -emit-llvm"), "--vf 16 --tail mask", source);
        assert_has(&module, "llvm.arithmetic.fence");
    }
}
