use vplan_core::{AccessForm, Binary, Feature, Lanes, Op, Partial, Target, Type};

use super::*;

fn vector(element: Type, lanes: u32) -> Type {
    element.with_lanes(Lanes::fixed(lanes))
}

fn has_vnni(machine: &Machine) -> bool {
    machine.supports(&Op::Partial(Partial::UsDot), vector(Type::I32, 8), vector(Type::I8, 32))
}

fn error(text: &str) -> String {
    Machine::parse(text, "t.toml").unwrap_err().to_string()
}

#[test]
fn every_builtin_loads_and_says_where_its_numbers_come_from() {
    for name in Machine::names() {
        let machine = Machine::named(name).unwrap();
        assert_eq!(machine.name(), name);
        assert!(!machine.summary().is_empty() && !machine.provenance().is_empty(), "{name}");
    }
}

#[test]
fn attributes_pick_the_target() {
    let cases = [
        ("x86_64-pc-linux-gnu", "", "", "x86-64"),
        ("x86_64-pc-linux-gnu", "x86-64", "+avx2", "x86-64-v3"),
        ("x86_64-pc-linux-gnu", "unheard-of", "+avx512f,+avx512bw,+avx512vl", "x86-64-v4"),
        ("x86_64-pc-linux-gnu", "cascadelake", "", "skylake-avx512"),
        ("x86_64-pc-linux-gnu", "znver4", "-avx512f", "x86-64-v3"),
        ("x86_64-pc-linux-gnu", "znver3", "", "zen3"),
        ("x86_64-pc-linux-gnu", "haswell", "-avx", "x86-64-v2"),
        ("aarch64-linux-gnu", "generic", "+neon,+sve", "neoverse-sve"),
        ("aarch64-linux-gnu", "neoverse-v1", "-sve", "neoverse-neon"),
        ("riscv64-linux-gnu", "", "+m,+v", "rvv"),
        ("riscv64-linux-gnu", "", "+m", "generic"),
        ("s390x-linux-gnu", "z13", "", "generic-be"),
        ("", "znver4", "+avx2", "generic"),
    ];
    for (triple, cpu, features, expected) in cases {
        assert_eq!(Machine::for_llvm(triple, cpu, features).name(), expected, "{triple} {cpu} {features}");
    }
}

#[test]
fn no_instruction_is_claimed_that_the_features_lack() {
    let x86 = |cpu, features| Machine::for_llvm("x86_64", cpu, features);
    assert!(!has_vnni(&x86("skylake-avx512", "")));
    assert!(has_vnni(&x86("cascadelake", "+avx512vnni")));
    assert!(has_vnni(&x86("znver4", "")));
    assert!(!has_vnni(&x86("znver4", "+avx512vnni,-avx512vnni")));
    let packs_bytes =
        |machine: Machine| machine.supports_access(AccessForm::Packed, vector(Type::I8, 64), true);
    assert!(packs_bytes(x86("sapphirerapids", "")) && !packs_bytes(x86("skylake-avx512", "")));
    let sdot = |features| {
        let machine = Machine::for_llvm("aarch64", "generic", features);
        machine.supports(&Op::Partial(Partial::SDot), vector(Type::I32, 4), vector(Type::I8, 16))
    };
    assert!(sdot("+dotprod") && !sdot("+neon"));
}

#[test]
fn a_file_overrides_single_fields_of_its_parent() {
    let text = "\u{feff}version = 1\r\ninherits = 'x86-64-v3'\r\n[vector]\r\nmul-32 = { latency = 7 }\r\n\
                gather = false\r\n[lacks]\r\nmul = ['<i8>']\r\n";
    let machine = Machine::parse(text, "mine.toml").unwrap();
    let mul = machine.vector(Class::Mul, 32).unwrap();
    assert_eq!((machine.name(), mul.latency, mul.uops, mul.unit), ("mine", 7.0, 2.0, Unit::Float));
    assert!(!machine.supports_access(AccessForm::Indexed, vector(Type::I32, 8), false));
    let multiplies = |ty| machine.supports(&Op::Binary(Binary::Mul), ty, ty);
    assert!(!multiplies(vector(Type::I8, 16)) && multiplies(Type::I8) && multiplies(vector(Type::I16, 8)));
}

#[test]
fn errors_give_a_line_and_a_suggestion() {
    assert_eq!(error("name = 'x'"), "t.toml:1: no version; begin with `version = 1`");
    assert_eq!(
        error("version = 1\n[core]\nisue-width = 4"),
        "t.toml:3: unknown name `isue-width`; did you mean `issue-width`?"
    );
    assert_eq!(error("version = 1\n[core]\nvector-bits = 200"), "t.toml:3: 200 is no power of two; try 256");
    assert_eq!(
        error("version = 1\n\n[units]\nload = 0"),
        "t.toml:4: impossible value; give a number from 0.01 to 64"
    );
    assert_eq!(
        error("version = 1\ninherits = 'zen44'"),
        "t.toml:2: unknown target `zen44`; did you mean `zen4`?"
    );
    assert!(error("version = 1\n[vector]\nmul = { latency = nan }").starts_with("t.toml:3: impossible"));
    assert!(error("version = 1\n[vector\n").starts_with("t.toml:2: "));
}

#[test]
fn switched_features_outlive_a_change_of_target() {
    let sanitized = Machine::named("x86-64").unwrap().with_feature(Feature::SpeculativeLoads, false);
    let zen = Machine::named("zen4").unwrap();
    assert!(zen.has(Feature::SpeculativeLoads));
    assert!(!zen.with_features_of(&sanitized).has(Feature::SpeculativeLoads));
}

#[test]
fn a_written_target_reads_back_the_same() {
    for name in Machine::names() {
        let machine = Machine::named(name).unwrap();
        let copy = Machine::parse(&machine.to_string(), "copy.toml").unwrap();
        assert_eq!((&copy.timings, copy.to_string()), (&machine.timings, machine.to_string()), "{name}");
    }
}
