//! Loops as front ends write them.

use vplan::ir::Reason;
use vplan_cranelift::file::File;
use vplan_cranelift::{Options, inst_of};

use crate::native::{Isa, forced, parse, vectorize_checked};

/// `a[i] = b[i] + 1`, with these flags on the load and on the store.
pub(crate) fn increment(load: &str, store: &str) -> String {
    format!(
        "function %increment(i64, i64, i64, i64) {{
            region0 = 0 \"first\"
            region1 = 1 \"second\"
        block0(v0: i64, v1: i64, v2: i64, v3: i64):
            v4 = iconst.i64 0
            jump block1(v4)
        block1(v5: i64):
            v6 = icmp ult v5, v2
            brif v6, block2, block3
        block2:
            v7 = iconst.i64 4
            v8 = imul v5, v7
            v9 = iadd v8, v1
            v10 = load.i32 {load} v9
            v11 = iconst.i32 1
            v12 = iadd v10, v11
            v13 = iadd v0, v8
            store {store} v12, v13
            v14 = iconst.i64 1
            v15 = iadd v5, v14
            jump block1(v15)
        block3:
            return
        }}"
    )
}

#[test]
fn the_benchmark_loops_are_vectorized() {
    for function in File::parse(include_str!("../../benches/loops.clif")).unwrap().functions {
        let report = vectorize_checked(&function, &Options::new());
        // Without masked stores a compress goes lane by lane, and pays only on unpredictable data.
        assert!(report.changed() || function.name.to_string() == "%filter", "{report}");
    }
}

#[test]
fn alias_facts_save_the_overlap_check() {
    let checks = |load, store, options: Options| {
        let report = vectorize_checked(&parse(&increment(load, store)), &options);
        assert!(report.changed(), "{report}");
        report.loops[0].features.checks
    };
    assert_eq!(checks("notrap", "notrap", forced()), 1);
    assert_eq!(checks("notrap region0", "notrap region0", forced()), 1);
    assert_eq!(checks("notrap region0", "notrap", forced()), 1);
    assert_eq!(checks("notrap region0", "notrap region1", forced()), 0);
    assert_eq!(checks("notrap readonly", "notrap", forced()), 0);
    assert_eq!(checks("notrap", "notrap", forced().with_no_overlap([0, 1])), 0);
    assert_eq!(checks("notrap", "notrap", forced().with_no_overlap([0, 9])), 1);
}

/// Addresses are a heap's base plus a 32-bit index that may wrap.
const WASM: &str = "
    function %scale(i64, i32, i32, i32) {
        region0 = 0 \"heap\"
    block0(v0: i64, v1: i32, v2: i32, v3: i32):
        brif v3, block1(v1, v2, v3), block2
    block1(v4: i32, v5: i32, v6: i32):
        v7 = uextend.i64 v5
        v8 = load.i64 notrap aligned readonly can_move v0+56
        v9 = iadd v8, v7
        v10 = load.f32 little region0 v9
        v11 = f32const 0x1.8p1
        v12 = fmul v10, v11
        v13 = uextend.i64 v4
        v14 = load.i64 notrap aligned readonly can_move v0+56
        v15 = iadd v14, v13
        store little region0 v12, v15+16
        v16 = iconst.i32 4
        v17 = iadd v4, v16
        v18 = iconst.i32 4
        v19 = iadd v5, v18
        v20 = iconst.i32 -1
        v21 = iadd v6, v20
        v22 = iconst.i32 0
        v23 = icmp ne v21, v22
        v24 = uextend.i32 v23
        brif v24, block1(v17, v19, v21), block2
    block2:
        return
    }";

#[test]
fn a_heap_of_no_known_length_needs_its_trap_order_waived() {
    let (function, options) = (parse(WASM), Options::new().with_accessible_bytes(0, 64));
    let report = vectorize_checked(&function, &options);
    assert_eq!(report.remarks().map(|remark| remark.reason).collect::<Vec<_>>(), [Reason::MayTrap]);
    let report = vectorize_checked(&function, &options.with_trap_order_waived(true));
    assert!(report.changed(), "{report}");
}

#[test]
fn values_pass_from_one_loop_to_the_next_and_out_of_every_exit() {
    let function = parse(
        "function %f(i64, i64) -> i32, i64 {
        block0(v0: i64, v1: i64):
            v2 = iconst.i64 0
            v3 = iconst.i32 0
            v4 = iconst.i64 1
            jump block1(v2, v3)
        block1(v5: i64, v6: i32):
            v7 = iadd v0, v5
            v8 = uload8.i32 notrap v7
            v9 = umax v6, v8
            v10 = iadd v5, v4
            v11 = icmp slt v10, v1
            brif v11, block1(v10, v9), block2(v2)
        block2(v12: i64):
            v13 = iadd v0, v12
            v14 = uload8.i32 notrap v13
            v15 = icmp eq v14, v9
            brif v15, block5(v14, v12), block3
        block3:
            brif v14, block4, block5(v6, v5)
        block4:
            v16 = iadd v12, v4
            v17 = icmp slt v16, v10
            brif v17, block2(v16), block6
        block5(v18: i32, v19: i64):
            return v18, v19
        block6:
            return v14, v16
        }",
    );
    let report = vectorize_checked(&function, &forced());
    let ids: Vec<_> = report.loops.iter().map(|each| each.id.to_string()).collect();
    assert_eq!((ids, report.remarks().count()), (vec!["f#0".into(), "f/1#0".into()], 0), "{report}");
}

#[test]
fn a_call_stays_and_is_named_in_the_remark() {
    let text = increment("notrap", "notrap").replace("region1 = 1 \"second\"", "fn0 = %log(i32)");
    let scalar = parse(&text.replace("v14 = ", "call fn0(v12)\nv14 = "));
    let mut function = scalar.clone();
    let report = vplan_cranelift::vectorize(&mut function, &*Isa::native().isa, &forced());
    let remark = report.remarks().next().unwrap();
    assert_eq!(remark.reason, Reason::OpaqueEffects);
    assert!(function.dfg.insts[inst_of(remark.source.unwrap())].opcode().is_call());
    assert!(function == scalar);
}

#[test]
fn a_file_keeps_its_comments_and_its_other_functions() {
    let (before, after) =
        ("test run ; {\n\nfunction %g() { ; kept\nblock0:\n  return\n}\n; two\n", "\n; run: %increment()\n");
    let mut file = File::parse(&format!("{before}{}{after}", increment("notrap", "notrap"))).unwrap();
    assert!(vplan_cranelift::vectorize(&mut file.functions[1], &*Isa::native().isa, &forced()).changed());
    assert_eq!(file.to_string(), format!("{before}{}{after}", file.functions[1].to_string().trim_end()));
}
