//! Straight-line code, and the conversions and products that the importer spells otherwise.

use std::process::Command;

use crate::platform::*;
use crate::plugin::{SKYLAKE, assert_has, compile};

/// The remarks on `source`, and what it prints with the plugin, which must be what it prints without.
fn run_both_ways(source: &str, options: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let flags = format!("{} -fno-math-errno -Rpass=vplan -xc - -lm", HOST.flags);
    let [ours, theirs] = [clang_with_plugin(&flags, options), clang(&flags)].map(|mut clang| {
        let program = folder.path().join("program");
        clang.arg("-o").arg(&program);
        let remarks = text(&succeed(clang, source).stderr);
        (remarks, text(&succeed(Command::new(&program), "").stdout))
    });
    assert_eq!(ours.1, theirs.1);
    ours
}

const SQUARE: &str = "int printf(const char *, ...);
__attribute__((noinline)) void multiply(int *out, const int *a, const int *b) {
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      out[4 * i + j] = a[4 * i] * b[j] + a[4 * i + 1] * b[4 + j] + a[4 * i + 2] * b[8 + j] + a[4 * i + 3] * b[12 + j];
}
int apart[16], m[16] = {1, 2, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 3, 0, 0, 1};
int main(void) { multiply(apart, m, m), multiply(m, m, m); printf(\"%d %d, %d %d\", apart[1], apart[13], m[1], m[13]); }";

#[test]
fn a_function_with_no_loop_is_packed_and_still_right_in_place() {
    let (remarks, output) = run_both_ways(SQUARE, "--slp force");
    assert_has(&remarks, "remark: block vectorized");
    assert_eq!(output, "4 6, 4 24");
}

#[test]
fn a_stretch_that_stays_scalar_is_left_as_it_was() {
    let flags = format!("{SKYLAKE} -emit-llvm");
    let plain = succeed(clang(&format!("{flags} -O3 -fno-vectorize -fno-math-errno -S -o - -xc -")), SQUARE);
    let body = |module: &str| module.split("define").nth(1).unwrap().to_owned();
    assert_eq!(body(&compile(&flags, "--slp off", SQUARE).0), body(&text(&plain.stdout)));
}

#[test]
fn types_that_plans_lack_are_passed_through() {
    let source = r#"int printf(const char *, ...); long lrintf(float);
    typedef unsigned long u64;
    #define KERNEL(name, to, from, value) __attribute__((noinline)) \
      void name(to *restrict y, const from *x, long k, int n) { for (int i = 0; i < n; i++) y[i] = value; }
    KERNEL(high, u64, u64, (unsigned __int128)x[i] * (u64)k >> 64)
    KERNEL(signed_high, long, long, (__int128)x[i] * k >> 64)
    KERNEL(widen, float, __bf16, x[i])
    KERNEL(nearest, int, float, lrintf(x[i]))
    u64 words[8] = {-1, 1ul << 63}, highs[8]; long lows[8]; int whole[8];
    unsigned short brains[8] = {0x3fc0, 0xc020};
    float wide[8], halves[8] = {2.5, -3.5, 0x1p31, -0x1.8p32, 0x1.000002p33};
    int main(void) {
      high(highs, words, 6, 8), signed_high(lows, (long *)words, 6, 8);
      widen(wide, (__bf16 *)brains, 0, 8), nearest(whole, halves, 0, 8);
      printf("%lu %lu, %ld %ld, %g %g,", highs[0], highs[1], lows[0], lows[1], wide[0], wide[1]);
      for (int i = 0; i < 5; i++) printf(" %d", whole[i]);
    }"#;
    let (remarks, output) = run_both_ways(source, "--vf 4 --interleave 1");
    assert_eq!(remarks.matches("loop vectorized").count(), 4, "{remarks}");
    assert_eq!(output, "5 3, -1 -3, 1.5 -2.5, 2 -4 -2147483648 -2147483648 1024");
}
