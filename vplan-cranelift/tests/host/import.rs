//! An imported instruction means to the interpreter what it means to Cranelift.

use vplan::ir::Op;
use vplan_cranelift::{Options, Parts};

use crate::native::{Isa, parse, reference};

/// Checks `body`, which computes `v9` from `v1`, `v2` and `v3` of type `T`, or accesses `v0`.
fn check(types: &[&str], bodies: impl IntoIterator<Item = impl AsRef<str>>) {
    for body in bodies {
        for ty in types {
            let text = format!(
                "function %f(i64, T, T, T) {{\nblock0(v0: i64, v1: T, v2: T, v3: T):\n{}\nstore notrap v9, v0\nreturn\n}}",
                body.as_ref()
            );
            let (function, isa) = (parse(&text.replace('T', ty)), Isa::native());
            let whole = Parts::whole(&function, &Options::new());
            let plan = whole.plan(0);
            let mut recipes = plan.blocks().flat_map(|block| plan.recipes(block));
            assert!(recipes.all(|value| !matches!(plan[value].op, Op::Opaque(_))), "{plan}");
            let reference = reference(plan, 16);
            for runs in [isa.check(&function, &reference), isa.check_plan(plan, &reference)] {
                assert!(runs.unwrap_or_else(|error| panic!("{error}\n{plan}")) > 0, "{plan}");
            }
        }
    }
}

fn each(opcodes: &str, operands: &str) -> Vec<String> {
    opcodes.split(", ").map(|opcode| format!("v9 = {opcode} {operands}")).collect()
}

#[test]
fn integers() {
    let types = ["i8", "i64"];
    check(
        &types,
        each(
            "iabs, ineg, bnot, popcnt, clz, ctz, bitrev, bmask.i32, fcvt_from_sint.f32, fcvt_from_uint.f64",
            "v1",
        ),
    );
    check(
        &types,
        each(
            "iadd, isub, imul, band, bor, bxor, ishl, ushr, sshr, rotl, rotr, smin, smax, umin, umax",
            "v1, v2",
        ),
    );
    check(&types, each("udiv, sdiv, urem, srem, umulhi, smulhi, icmp eq, icmp slt, icmp uge", "v1, v2"));
    check(&types, each("select, bitselect", "v1, v2, v3"));
    check(&["i32"], each("bswap, uextend.i64, sextend.i64, ireduce.i8, bitcast.f32", "v1"));
    check(&["i32"], ["v9 = uadd_overflow_trap v1, v2, user1", "trapz v1, user2\nv9 = iadd v1, v2"]);
}

#[test]
fn overflow_flags() {
    for opcode in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
        let results = ["v9, v8", "v8, v9"];
        check(&["i8", "i32", "i64"], results.map(|results| format!("{results} = {opcode}_overflow v1, v2")));
    }
}

#[test]
fn floats() {
    let types = ["f32", "f64"];
    check(&types, each("fneg, fabs, sqrt, floor, ceil, trunc, nearest", "v1"));
    check(
        &types,
        each("fcvt_to_sint.i32, fcvt_to_uint.i64, fcvt_to_sint_sat.i64, fcvt_to_uint_sat.i32", "v1"),
    );
    check(
        &types,
        each("fadd, fsub, fmul, fdiv, fmin, fmax, fcopysign, fcmp lt, fcmp ne, fcmp one, fcmp uge", "v1, v2"),
    );
    check(&types, each("fma", "v1, v2, v3"));
}

#[test]
fn truth_values() {
    let compares = "v4 = icmp slt v1, v2\nv5 = icmp ult v2, v3\nv6 = iconst.i8 1";
    let uses = [
        "band v4, v5",
        "bxor v4, v6",
        "bnot v4",
        "iadd v4, v5",
        "icmp eq v4, v5",
        "icmp ne v4, v6",
        "sextend.i32 v4",
        "select v5, v4, v6",
    ];
    check(&["i32"], uses.map(|using| format!("{compares}\nv9 = {using}")));
}

#[test]
fn accesses() {
    check(&["i64"], each("uload8.i32, sload8.i64, sload16.i32, uload32, load.i32 little", "notrap v0+8"));
    check(
        &["i64"],
        ["istore8", "istore16", "istore32"].map(|store| format!("{store} notrap v1, v0+9\nv9 = iadd v1, v2")),
    );
}
