//! The plugin, as a user of clang meets it.

use crate::platform::*;

pub(crate) const SKYLAKE: &str = "--target=x86_64-linux-gnu -march=skylake";
pub(crate) const ICELAKE: &str = "--target=x86_64-linux-gnu -march=icelake-server";

pub(crate) const SCALE: &str = "void scale(float *x, long n) {
  for (long i = 0; i < n; i++) x[i] *= 3;
}";

const FIND: &str = "long find(const char *p, char c) { long i = 0; while (p[i] != c) i++; return i; }";

/// The output and the messages for `source`.
pub(crate) fn compile(flags: &str, options: &str, source: &str) -> (String, String) {
    let output =
        succeed(clang_with_plugin(&format!("{flags} -fno-math-errno -S -o - -xc -"), options), source);
    let messages = text(&output.stderr);
    assert!(!messages.contains("warning"), "{messages}");
    (text(&output.stdout), messages)
}

#[track_caller]
pub(crate) fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in\n{text}");
}

#[test]
fn remarks_have_a_line() {
    let source = format!("{SCALE}\nvoid g(void);\nvoid calls(int n) {{\n while (n--) g();\n}}");
    let (_, messages) = compile(&format!("{SKYLAKE} -Rpass=vplan -Rpass-missed=vplan"), "--vf 4", &source);
    assert_has(&messages, "<stdin>:2:3: remark: loop vectorized: vf 4");
    assert_has(&messages, "<stdin>:6:2: remark: loop not vectorized: an operation may have side effects");
}

/// One declaration would stand for all rows once the nest is collapsed.
#[test]
fn a_scope_that_each_row_declares_is_forgotten() {
    let source = "static void row(int *restrict d, const int *restrict s, long n) {
      for (long j = 0; j < n; j++) d[j] = s[j] * 3 + 1;
    }
    void note(void);
    void f(int *a, long d, long rows, long n, long times) {
      if (rows <= 0 || n <= 0) return;
      for (long r = 0; r < times; r++) {
        for (long i = 0; i < rows; i++) row(a + d + i * n, a + i * n, n);
        if (a[0] == 12345) note();
      }
    }";
    let (ir, _) = compile(&format!("{SKYLAKE} -fwrapv -emit-llvm"), "", source);
    assert_has(&ir, "<8 x i32>");
    assert!(!ir.contains("!alias.scope") && !ir.contains("!noalias"), "{ir}");
}

#[test]
fn a_product_of_constants_stays_fused() {
    let source = "void ramp(float *a, float x) { for (int i = 0; i < 96; i++) a[i] = (i >> 2) * 0.37f + x; }";
    let (assembly, _) = compile(&format!("{SKYLAKE} -O2"), "--vf 32 --interleave 1", source);
    assert_has(&assembly, "vfmadd");
    assert!(!assembly.contains("vaddps"), "{assembly}");
}

#[test]
fn a_bad_option_is_an_error() {
    let output = run(clang_with_plugin("-S -o - -xc -", "--vf three"), SCALE);
    assert_eq!(output.status.code(), Some(1));
    assert_has(&text(&output.stderr), "error: VPLAN_OPTIONS: ");
}

#[test]
fn opt_knows_the_pass_by_name() {
    let scalar = succeed(clang(&format!("{SKYLAKE} -O1 -S -emit-llvm -o - -xc -")), SCALE).stdout;
    let mut opt = command("opt-22 -S -passes=vplan,verify -load-pass-plugin");
    opt.arg(plugin()).env("VPLAN_OPTIONS", "--vf 16");
    assert_has(&text(&succeed(opt, scalar).stdout), "fmul <16 x float>");
}

#[test]
fn pragmas_are_followed() {
    let with = |pragma: &str| {
        let source = SCALE.replace("  for", &format!("#pragma clang loop {pragma}\n  for"));
        compile(&format!("{SKYLAKE} -emit-llvm"), "", &source).0
    };
    assert_has(&with("vectorize_width(2) interleave_count(1)"), "fmul <2 x float>");
    assert!(!with("vectorize(disable)").contains(" x float>"));
}

#[test]
fn later_passes_do_not_unroll_the_loop_or_its_remainder() {
    let (module, _) = compile(&format!("{SKYLAKE} -emit-llvm"), "--vf 8 --interleave 2 --tail scalar", SCALE);
    assert_eq!((module.matches("fmul <8 x float>").count(), module.matches("fmul float").count()), (2, 1));
}

#[test]
fn vector_code_keeps_its_source_lines() {
    let (module, _) = compile(&format!("{SKYLAKE} -g -emit-llvm"), "--vf 8", SCALE);
    let product = module.lines().find(|line| line.contains("fmul <8 x float>")).unwrap();
    assert_has(&module, &format!("\n{} = !DILocation(line: 2,", product.rsplit_once("!dbg ").unwrap().1));
}

#[test]
fn reading_ahead_is_hidden_from_the_optimizer_and_off_under_sanitizers() {
    let (module, _) = compile(&format!("{SKYLAKE} -emit-llvm"), "--vf 32", FIND);
    assert_has(&module, "load volatile <32 x i8>");
    for sanitizer in ["address", "memory", "thread"] {
        let (_, messages) =
            compile(&format!("{SKYLAKE} -fsanitize={sanitizer} -Rpass-missed=vplan"), "--vf 32", FIND);
        assert_has(&messages, "[unsafe-read-ahead]");
    }
}

#[test]
fn a_store_stays_nontemporal() {
    let source = SCALE.replace("x[i] *= 3", "__builtin_nontemporal_store(i, (long *)x + i)");
    let (module, _) = compile(&format!("{SKYLAKE} -emit-llvm"), "--vf 4", &source);
    let stores: Vec<_> = module.lines().filter(|line| line.contains("store <4 x i64>")).collect();
    assert!(!stores.is_empty() && stores.iter().all(|store| store.contains("!nontemporal")), "{module}");
}

#[test]
fn lanes_do_not_share_what_is_private_to_an_iteration() {
    let source = r#"int printf(const char *, ...);
    __attribute__((noinline)) void choose(int *to, const int *from, int n) {
      _Pragma("clang loop vectorize(assume_safety)")
      for (int i = 0; i < n; i++) { int ways[2] = {from[i], -from[i]}; to[i] = ways[from[i] / 3 % 2]; }
    }
    __attribute__((noinline)) void tally(int *bins, const int *from, int n) {
      _Pragma("omp simd reduction(+ : bins[:4])")
      for (int i = 0; i < n; i++) bins[from[i] / 10] += from[i];
    }
    int from[40], to[40], bins[4];
    int main(void) {
      for (int i = 0; i < 40; i++) from[i] = i;
      choose(to, from, 40), tally(bins, from, 40);
      printf("%d %d %d %d, %d %d", to[1], to[4], to[8], to[9], bins[0], bins[3]);
    }"#;
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("private");
    for options in ["", "--vf 8"] {
        let mut clang = clang_with_plugin(&format!("{} -fopenmp-simd -xc -", HOST.flags), options);
        clang.arg("-o").arg(&program);
        succeed(clang, source);
        assert_eq!(text(&succeed(std::process::Command::new(&program), "").stdout), "1 -4 8 -9, 45 345");
    }
}

/// Instruction selection would go on for ever, so `timeout` ends it.
#[test]
fn repeated_bytes_of_a_sum_get_through_the_back_end() {
    let source = "void twice(char *restrict to, const char *x, const char *y, long n) {
      for (long i = 0; i < n; i++) to[2 * i] = to[2 * i + 1] = x[i] + y[i];
    }
    void running(char *restrict to, const char *x, long n) {
      char sum = 0;
      for (long i = 0; i < n; i++) to[i] = sum ^= x[i];
    }
    void before(char *restrict to, const char *x, const char *y, long n) {
      for (long i = 0; i < n; i++) to[i] = x[i / 2] - y[i / 2];
    }";
    let (module, _) = compile("--target=x86_64-linux-gnu -march=znver4 -emit-llvm", "--vf 64", source);
    assert_has(&module, "add <64 x i8>");
    succeed(command("timeout 60 llc-22 -o -"), module);
}

#[test]
fn partial_sums_become_their_instructions() {
    let sum = |x: &str, y: &str, term: &str| {
        format!(
            "int f(const {x} *x, const {y} *y, long n) {{ int s = 0; for (long i = 0; i < n; i++) s += {term}; return s; }}"
        )
    };
    let (unsigned, signed, product) = ("unsigned char", "signed char", "x[i] * y[i]");
    for (flags, source, instruction) in [
        (ICELAKE, sum(unsigned, signed, product), "vpdpbusd"),
        (SKYLAKE, sum("short", "short", product), "vpmaddwd"),
        (SKYLAKE, sum(unsigned, unsigned, "__builtin_abs(x[i] - y[i])"), "vpsadbw"),
        (SKYLAKE, sum(unsigned, unsigned, "x[i]"), "vpsadbw"),
        (ICELAKE, sum(unsigned, unsigned, "x[i] == y[i]"), "popcnt"),
        (NEON.flags, sum(signed, signed, product), "sdot"),
        (NEON.flags, sum(unsigned, unsigned, product), "udot"),
        (SVE.flags, sum(signed, signed, product), "sdot"),
    ] {
        assert_has(&compile(flags, "", &source).0, instruction);
    }
}

#[test]
fn calls_take_their_vector_forms() {
    let each = |call: &str| format!("void f(float *x, long n) {{ for (long i = 0; i < n; i++) {call}; }}");
    let (code, _) = compile(&format!("{SKYLAKE} -fveclib=libmvec"), "", &each("x[i] = __builtin_sinf(x[i])"));
    assert_has(&code, "_ZGVdN8v_sinf");
    let (code, _) = compile(SKYLAKE, "", &each("__builtin_assume(x[i] > 0), x[i] = __builtin_floorf(x[i])"));
    assert_has(&code, "vroundps");
}

#[test]
fn a_checked_build_is_the_same_build() {
    let (checked, _) = compile(SKYLAKE, "--check", SCALE);
    assert_has(&checked, "vmulps");
    assert_eq!(checked, compile(SKYLAKE, "", SCALE).0);
}

#[test]
fn for_size_a_vector_loop_replaces_the_scalar_one_or_is_not_made() {
    let (fixed, open) =
        ("for (int i = 0; i < 64; i++) x[i] *= 3;", "for (int i = 0; i < n; i++) x[i] += y[i];");
    for (flags, attribute, before) in
        [("-Os", "", ""), ("", "__attribute__((cold))", ""), ("", "", "if (__builtin_expect(n > 9, 0))")]
    {
        let build = |body: &str| {
            let source = format!("{attribute} void f(float *x, float *y, int n) {{ {before} {body} }}");
            compile(&format!("{SKYLAKE} {flags} -fno-unroll-loops"), "", &source).0
        };
        assert!(build(fixed).contains("vmulps") && !build(fixed).contains("vmulss"), "{}", build(fixed));
        assert!(!build(open).contains("vaddps"), "{}", build(open));
    }
}
