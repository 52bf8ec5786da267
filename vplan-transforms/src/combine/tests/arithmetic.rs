use vplan_core::check::refines;
use vplan_core::{Type, eval, sign_extend};

use super::*;

const DIVISIONS: [&str; 4] = ["udiv", "urem", "sdiv", "srem"];

#[test]
fn division_by_a_constant_multiplies() {
    let mut random = seeded(2);
    for bits in [8, 16, 32, 64] {
        let ones = truncate(u64::MAX, bits);
        let drawn: Vec<u64> = (0..12).map(|_| awkward(&mut random, bits)).collect();
        for divisor in
            [1, 3, 7, 10, 255, ones / 2, ones / 2 + 1, ones / 2 + 2, ones - 6].into_iter().chain(drawn)
        {
            let divisor = sign_extend(divisor, bits);
            for op in DIVISIONS.into_iter().filter(|_| !matches!(divisor, -1 | 0)) {
                let text = format!("func @f(<vf x i{bits}> %x) {{\n%r = {op} %x, {divisor}\nreturn %r\n}}");
                assert_becomes(&text, ["x86-64", "cranelift-x86-64"][divisor as usize % 2], &[], &[op]);
            }
        }
    }
}

#[test]
fn division_by_an_invariant_multiplies_and_survives_a_masked_zero() {
    for (bits, op) in [8, 16, 32, 64].into_iter().flat_map(|bits| DIVISIONS.map(|op| (bits, op))) {
        let text = format!(
            "func @f(<vf x i{bits}> %x, i{bits} %d) {{
               %y = broadcast %d to <vf x i{bits}>\n%m = icmp ne %y, 0\n%r = {op} %x, %y mask(%m)\nreturn %r\n}}"
        );
        let (before, after) = refine(&text, "x86-64");
        assert!(compare(&before, &after, 60) > 40);
        assert!(!after.to_string().contains("mask("), "{after}");
    }
}

#[test]
fn other_divisions_go_through_floats() {
    for (bits, float) in [(8, "f32"), (16, "f32"), (32, "f64")] {
        for op in DIVISIONS {
            let text = format!(
                "func @f(<vf x i{bits}> %x, <vf x i{bits}> %y) {{
                   %n = add %y, 1\n%m = icmp ugt %n, 1\n%r = {op} %x, %y mask(%m)\nreturn %r\n}}"
            );
            assert_becomes(&text, "x86-64-v4", &["fdiv", float], &[op]);
        }
    }
}

#[test]
fn exponentials_and_logarithms_are_within_four_units() {
    let mut random = seeded(3);
    for ty in [Type::F32, Type::F64] {
        let special =
            [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 88.7, 709.7, -103.0, -744.0];
        let mut lanes: Vec<u64> = special.map(|x| eval::from_f64(ty, x)).into();
        lanes.extend((0..2000).map(|_| awkward(&mut random, ty.bits())));
        for scale in [2.0, 150.0, 1100.0] {
            lanes.extend(
                (0..2000).map(|_| eval::from_f64(ty, f64::from(random.next_u32() as i32) / 2e9 * scale)),
            );
        }
        let mut input = Input::default();
        input.arguments.push(lanes.iter().copied().map(Lane::new).collect());
        for op in ["exp", "exp2", "log", "log2", "log10", "sin", "cos"] {
            let text = format!("func @f(<vf x {ty}> %x) {{\n%r = {op} afn %x\nreturn %r\n}}");
            let (before, after) = refine(&text, "x86-64-v4");
            // The library is left only the great angles of doubles.
            let keeps_call = ty == Type::F64 && matches!(op, "sin" | "cos");
            assert!(after.to_string().contains(op) == keeps_call && after.to_string().contains("fmuladd"));
            let [exact, near] =
                [before, after].map(|plan| results(&plan, &input, lanes.len() as u32).unwrap().concat());
            for ((exact, near), &x) in exact.iter().zip(near).zip(&lanes) {
                let [exact, near] = [exact.bits().unwrap(), near.bits().unwrap()];
                let [x, y, z] = [x, exact, near].map(|bits| eval::to_f64(ty, bits));
                assert!(
                    exact.abs_diff(near) <= 4 || (y.is_nan() && z.is_nan()),
                    "{op} {ty} {x} is {y}, not {z}"
                );
            }
            let (_, strict) = refine(&text.replace("afn", ""), "x86-64-v4");
            assert!(strict.to_string().contains(op));
        }
    }
}

fn looking_up(facts: &str, bits: u32, attributes: &str, index: &str) -> (Plan, Plan) {
    let text = format!(
        "func @f(ptr {facts} %table, <vf x i8> %x) {attributes} {{
           %i = {index}
           %wide = zext %i to <vf x i64>
           %base = broadcast %table to <vf x ptr>
           %p = ptradd %base, %wide * {}
           %r = load <vf x i{bits}> %p
           return %r
         }}",
        bits / 8
    );
    refine(&text, "x86-64-v4")
}

#[test]
fn small_tables_become_permutes() {
    let bytes: String = (0..=255u8).map(|at| format!("{:02x}", at.wrapping_mul(167))).collect();
    let contents = format!("contents(\"{bytes}\")");
    for (bits, index) in
        [(8, "and %x, 15"), (8, "urem %x, 37"), (8, "umax %x, 0"), (16, "lshr %x, 1"), (32, "and %x, 31")]
    {
        for (facts, attributes) in [(&*contents, ""), (&contents, "big-endian"), ("dereferenceable(256)", "")]
        {
            let (before, after) = looking_up(facts, bits, attributes, index);
            refines(&before, &after, &Settings::default().with_lanes(64, 4)).unwrap();
            let after = after.to_string();
            assert!(after.contains("permute") && !after.contains("load <vf"), "{after}");
        }
    }
}

#[test]
fn a_table_that_may_end_too_soon_is_gathered_with_short_indices() {
    let after = looking_up("dereferenceable(60)", 32, "", "and %x, 15").1.to_string();
    assert!(!after.contains("permute") && !after.contains("i64"), "{after}");
}
