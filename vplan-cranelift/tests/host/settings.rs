//! What a function and its ISA say beside the instructions: cold marks, regions and flags.

use vplan::ir::{Feature, Target};
use vplan_cranelift::codegen::ir::{Function, Opcode};
use vplan_cranelift::codegen::isa;
use vplan_cranelift::codegen::settings::{self, Configurable};
use vplan_cranelift::{Options, machine_for, vectorize};

use crate::front_ends::increment;
use crate::native::{Isa, forced, parse, vectorize_checked};

/// For each instruction with this opcode, whether its block is cold.
fn coldness(function: &Function, opcode: Opcode) -> Vec<bool> {
    let layout = &function.layout;
    let insts = layout.blocks().flat_map(|block| layout.block_insts(block).map(move |inst| (block, inst)));
    let chosen = insts.filter(|&(_, inst)| function.dfg.insts[inst].opcode() == opcode);
    chosen.map(|(block, _)| layout.is_cold(block)).collect()
}

#[test]
fn cold_marks_stay() {
    let vectorized = |text: String| {
        let mut function = parse(&text);
        assert!(vectorize(&mut function, &*Isa::native().isa, &forced()).changed());
        function
    };
    let plain = increment("notrap", "notrap");
    let rare = "brif v10, block4, block5\nblock4 cold:\nstore notrap v12, v13\njump block5\nblock5:";
    let stores = coldness(&vectorized(plain.replace("store notrap v12, v13", rare)), Opcode::Store);
    assert_eq!(stores.iter().filter(|&&is_cold| is_cold).count(), 1);
    let all_cold = plain.replace("block1(v5: i64):", "block1(v5: i64) cold:");
    let loads = coldness(&vectorized(all_cold), Opcode::Load);
    assert!(loads.len() > 1 && loads.iter().all(|&is_cold| is_cold));
}

#[test]
fn each_system_and_flag_has_its_features() {
    let has = |triple: &str, flag: Option<&str>, feature| {
        let mut flags = settings::builder();
        flag.inspect(|flag| flags.enable(flag).unwrap());
        let isa = isa::lookup_by_name(triple).unwrap().finish(settings::Flags::new(flags)).unwrap();
        machine_for(&*isa).unwrap().has(feature)
    };
    let (x86, arm) = ("x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu");
    assert!(has(x86, Some("enable_nan_canonicalization"), Feature::StrictFloats));
    assert!(!has(x86, None, Feature::StrictFloats));
    assert!(has(arm, None, Feature::TaggedMemory) && !has(x86, None, Feature::TaggedMemory));
    assert!(has(arm, None, Feature::SpeculativeLoads));
    assert!(!has("aarch64-unknown-none", None, Feature::SpeculativeLoads));
}

#[test]
fn a_hash_of_64_bits_pays_where_lanes_that_wide_can_be_multiplied() {
    let mix = "v20 = imul v10, v1\nv21 = ushr v20, v11\nv22 = bxor v20, v21\nv12 = imul v22, v0";
    let text = increment("notrap region0", "notrap region1").replace("v12 = iadd v10, v11", mix);
    let text = text.replace("load.i32", "load.i64").replace("iconst.i64 4", "iconst.i64 8");
    let mut builder = isa::lookup_by_name("x86_64").unwrap();
    builder.enable("skylake-avx512").unwrap();
    let isa = builder.finish(settings::Flags::new(settings::builder())).unwrap();
    assert_eq!(machine_for(&*isa).unwrap().name(), "cranelift-x86-64-avx512");
    let report = vectorize(&mut parse(&text), &*isa, &Options::new());
    assert!(report.changed(), "{report}");
}

#[test]
fn equal_readonly_loads_are_one_base() {
    let base = |result| format!("{result} = load.i64 notrap aligned readonly can_move v3");
    let text = increment("notrap", "notrap")
        .replace("v9 = iadd v8, v1", &format!("{}\nv9 = iadd v20, v8", base("v20")))
        .replace("v13 = iadd v0, v8", &format!("{}\nv13 = iadd v21, v8", base("v21")));
    let report = vectorize(&mut parse(&text), &*Isa::native().isa, &forced());
    assert!(report.changed() && report.loops[0].features.checks == 0, "{report}");
}

#[test]
fn checked_arithmetic_is_an_early_exit() {
    for opcode in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
        let checked = format!("v12, v20 = {opcode}_overflow v10, v10\nbrif v20, block3, block4\nblock4:");
        let text = increment("notrap region0", "notrap region1").replace("v12 = iadd v10, v11", &checked);
        let report = vectorize_checked(&parse(&text), &forced());
        assert!(report.changed(), "{opcode}: {report}");
    }
}
