//! What a function may use comes from the function.

use vplan::ir::{Feature, Target};
use vplan::{Machine, Options};
use vplan_llvm::Program;

use crate::platform::*;
use crate::plugin::{ICELAKE, SCALE, SKYLAKE, assert_has, compile};

const NIBBLES: &str = r#"void spell(char *restrict to, const unsigned char *from, long n) {
  for (long i = 0; i < n; i++) to[i] = "ACGTacgt-+*/<>=?"[from[i] >> 4];
}"#;

/// A module of one function with these attributes.
fn program(triple: &str, attributes: &str) -> Program {
    let module = format!("target triple = \"{triple}\"\ndefine void @f() {attributes} {{ ret void }}");
    Program::parse("test.ll", module.as_bytes()).unwrap()
}

fn machine(triple: &str, attributes: &str, options: &str) -> Machine {
    let program = program(triple, attributes);
    program.functions().next().unwrap().planner(Options::parse(options).unwrap()).machine().clone()
}

#[test]
fn widths_are_those_of_the_back_end() {
    for (triple, attributes, bits, scalable_bits) in [
        ("", "", 128, None),
        ("x86_64-linux-gnu", r#""target-cpu"="znver4""#, 512, None),
        ("x86_64-linux-gnu", r#""target-cpu"="znver4" "prefer-vector-width"="128""#, 128, None),
        ("x86_64-linux-gnu", r#""target-cpu"="skylake-avx512""#, 256, None),
        ("x86_64-linux-gnu", r#""target-cpu"="skylake-avx512" "prefer-vector-width"="512""#, 512, None),
        ("x86_64-linux-gnu", r#""target-cpu"="arrowlake""#, 256, None),
        ("x86_64-linux-gnu", r#""target-cpu"="unheard-of""#, 0, None),
        ("x86_64-linux-gnu", r#""use-soft-float"="true""#, 0, None),
        ("i686-linux-gnu", r#""target-cpu"="pentium3""#, 0, None),
        ("i686-linux-gnu", r#""target-cpu"="haswell""#, 256, None),
        ("aarch64-linux-gnu", r#""target-features"="+sve2,+sme""#, 128, Some(128)),
        ("aarch64-linux-gnu", r#""target-features"="+sve2,+sme" "aarch64_pstate_sm_enabled""#, 0, None),
        ("aarch64-linux-gnu", r#""target-features"="+sme" "aarch64_pstate_sm_compatible""#, 0, None),
        ("riscv64-linux-gnu", r#""target-features"="+v""#, 128, Some(64)),
        ("riscv64-linux-gnu", r#""target-features"="+m""#, 0, None),
        ("s390x-linux-gnu", r#""target-cpu"="z10""#, 0, None),
        ("wasm32", r#""target-features"="+simd128""#, 128, None),
        ("bpf", "", 0, None),
    ] {
        let machine = machine(triple, attributes, "");
        let found = (machine.vector_bits(), machine.scalable_bits());
        assert_eq!(found, (bits, scalable_bits), "{triple} {attributes}");
    }
}

#[test]
fn what_the_function_says_outlives_a_named_target() {
    let (x86, arm) = ("x86_64-linux-gnu", "armv7a-linux-gnueabihf");
    for (triple, attributes, target, feature, expected) in [
        ("aarch64-linux-gnu", "", "generic", Feature::TaggedMemory, true),
        (x86, "", "generic", Feature::TaggedMemory, false),
        (x86, "sanitize_thread", "x86-64", Feature::CheckedMemory, true),
        (x86, "sanitize_address", "x86-64", Feature::SpeculativeLoads, false),
        (x86, "", "x86-64", Feature::SpeculativeLoads, true),
        ("aarch64-none-elf", "", "neoverse-neon", Feature::SpeculativeLoads, false),
        (x86, r#""no-nans-fp-math"="true""#, "x86-64", Feature::NoNans, true),
        (x86, r#""no-nans-fp-math"="true""#, "x86-64", Feature::NoInfinities, false),
        (x86, r#""no-infs-fp-math"="true""#, "x86-64", Feature::NoInfinities, true),
        (x86, "strictfp", "x86-64", Feature::StrictFloats, true),
        (arm, r#""target-features"="+neon""#, "generic", Feature::InexactFloatVectors, true),
        ("aarch64-linux-gnu", "", "generic", Feature::InexactFloatVectors, false),
    ] {
        for options in [String::new(), format!("--target {target}")] {
            let found = machine(triple, attributes, &options).has(feature);
            assert_eq!(found, expected, "{feature:?} for {triple} {attributes} {options}");
        }
    }
}

#[test]
fn with_no_vector_unit_a_remark_says_so() {
    let streaming = format!("__arm_locally_streaming {NIBBLES}");
    for (flags, source) in [
        ("--target=i686-linux-gnu -march=i686", NIBBLES),
        ("--target=x86_64-linux-gnu -mno-sse", NIBBLES),
        ("--target=thumbv7em-none-eabi", SCALE),
        ("--target=aarch64-linux-gnu -march=armv9-a+sme", &streaming),
    ] {
        let (module, messages) =
            compile(&format!("{flags} -emit-llvm -Rpass-missed=vplan"), "--vf 16", source);
        assert_has(&messages, "[no-vector-unit]");
        assert!(!module.contains("<16 x"), "{module}");
    }
}

#[test]
fn a_target_that_the_function_cannot_run_is_an_error() {
    for (flags, target, cause) in [
        (SKYLAKE, "neoverse-sve", "it is compiled for x86_64"),
        (SKYLAKE, "zen4", "it is compiled without `avx512f`"),
        (NEON.flags, "neoverse-sve", "it is compiled without `sve`"),
        ("--target=riscv64-linux-gnu -march=rv64gc", "generic", "it may use no vector registers"),
    ] {
        let output =
            run(clang_with_plugin(&format!("{flags} -S -o - -xc -"), &format!("--target {target}")), SCALE);
        let error =
            format!("error: VPLAN_OPTIONS: `scale` cannot run code for the target `{target}`: {cause}");
        assert_has(&text(&output.stderr), &error);
        assert_eq!(output.status.code(), Some(1));
    }
    let (narrow, _) = compile(SKYLAKE, "--target x86-64-v2", SCALE);
    assert!(narrow.contains("vmulps") && !narrow.contains("ymm"), "{narrow}");
}

#[test]
fn a_forced_width_brings_no_register_wider_than_the_function_prefers() {
    let source = "void look(int *restrict to, const int *from, long n) {
      static const int squares[16] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225};
      for (long i = 0; i < n; i++) to[i] = squares[from[i] & 15];
    }";
    for source in [source, NIBBLES] {
        let (narrow, _) = compile(ICELAKE, "--vf 64 --target sapphirerapids", source);
        assert!(narrow.contains("ymm") && !narrow.contains("zmm"), "{narrow}");
        assert_has(&compile(&format!("{ICELAKE} -mprefer-vector-width=512"), "--vf 64", source).0, "zmm");
    }
}

#[test]
fn scalable_halves_need_their_extension() {
    let source = SCALE.replace("float", "_Float16");
    for (march, scales) in [("rv64gcv", false), ("rv64gcv_zvfh", true)] {
        let flags = format!("--target=riscv64-linux-gnu -march={march} -Rpass=vplan");
        assert_eq!(compile(&flags, "--vf vscalex4", &source).1.contains("vectorized"), scales);
        assert_has(&compile(&flags, "--vf 8 --tail mask", &source).1, "vectorized");
    }
}

#[test]
fn webassembly_gets_its_own_instructions() {
    assert_has(&compile("--target=wasm32 -msimd128", "", NIBBLES).0, "i8x16.swizzle");
}

#[test]
fn a_multiply_add_is_fused_where_the_function_fuses_it() {
    for (triple, features, target, fuses) in [
        ("x86_64-linux-gnu", "+sse2", "x86-64", false),
        ("x86_64-linux-gnu", "+avx2", "x86-64-v3", false),
        ("x86_64-linux-gnu", "+fma", "x86-64", true),
        ("x86_64-linux-gnu", "+fma4", "x86-64-v2", true),
        ("x86_64-linux-gnu", "+avx512f", "generic", true),
        ("armv7a-linux-gnueabihf", "+neon,+vfp4", "generic", true),
        ("wasm32", "+simd128", "generic", false),
    ] {
        for options in [String::new(), format!("--target {target}")] {
            let machine = machine(triple, &format!(r#""target-features"="{features}""#), &options);
            assert_eq!(machine.fuses_multiply_add(), fuses, "{triple} {features} {options}");
        }
    }
}

#[test]
fn lanes_with_no_vector_arithmetic_are_fused_as_scalars_are() {
    let source = SCALE.replace("x[i] *= 3", "x[i] = x[i] * x[i] + 1");
    let (module, messages) = compile(&format!("{} -emit-llvm -Rpass=vplan", S390X.flags), "--vf 4", &source);
    assert_has(&messages, "loop vectorized");
    assert!(!module.contains("= fmul"), "{module}");
}
