use std::fmt::Write;

use super::*;

/// A function of `%a` and `%b`, which are `%x` and `%y` extended to 32 bits, that returns `%r`.
fn widened(extend: &str, bits: u32, body: &str) -> String {
    let body = body.replace("; ", "\n");
    format!(
        "func @f(<vf x i{bits}> %x, <vf x i{bits}> %y, <vf x i32> %w) {{
           %a = {extend} %x to i32\n%b = {extend} %y to i32\n{body}\nreturn %r\n}}"
    )
    .replace(" to i", " to <vf x i")
    .lines()
    .map(|line| if line.contains(" to <") { format!("{line}>\n") } else { format!("{line}\n") })
    .collect()
}

#[track_caller]
fn assert_narrows(extend: &str, bits: u32, body: &str, has: &[&str]) {
    assert_becomes(&widened(extend, bits, body), "x86-64-v4", has, &["to <vf x i32>"]);
}

#[test]
fn demanded_bits_and_ranges_narrow_arithmetic() {
    assert_narrows(
        "zext",
        8,
        "%p = mul nsw %a, %b; %s = add %p, %b; %h = lshr %s, 8; %r = trunc %h to i8",
        &["i16"],
    );
    assert_narrows("zext", 8, "%d = sub %a, %b; %r = icmp sgt %d, 100", &["i16"]);
    assert_narrows("zext", 8, "%r = icmp slt %a, %b", &["icmp ult"]);
    assert_narrows("sext", 8, "%c = icmp ne %a, -1; %s = select %c, %b, 7; %r = trunc %s to i16", &["sext"]);
}

#[test]
fn a_recipe_between_wide_ones_stays_wide() {
    let text = widened("zext", 8, "%h = lshr %w, 28; %s = add %h, 1; %r = mul %s, %w");
    assert_becomes(&text, "x86-64-v4", &[], &["trunc"]);
}

#[test]
fn clamped_sums_saturate() {
    assert_narrows("zext", 8, "%s = add %a, %b; %m = umin %s, 255; %r = trunc %m to i8", &["uaddsat"]);
    assert_narrows("zext", 8, "%s = add %a, -16; %m = smax %s, 0; %r = trunc %m to i8", &["usubsat"]);
    let body = "%s = sub %a, %b; %m = smin %s, 32767; %n = smax %m, -32767; %r = trunc %n to i16";
    assert_becomes(&widened("sext", 16, body), "x86-64", &["ssubsat", "smax"], &["smin", "sext"]);
}

#[test]
fn halved_sums_average() {
    assert_narrows(
        "zext",
        8,
        "%s = add %a, 1; %t = add %s, %b; %h = lshr %t, 1; %r = trunc %h to i8",
        &["uavg"],
    );
    assert_narrows("zext", 16, "%t = add %a, %b; %h = ashr %t, 1; %r = trunc %h to i16", &["uavg", "xor"]);
    assert_narrows("sext", 16, "%t = add %a, %b; %h = lshr %t, 1; %r = trunc %h to i16", &["and", "xor"]);
    assert_narrows(
        "sext",
        8,
        "%s = add %a, 1; %t = add %s, %b; %h = ashr %t, 1; %r = trunc %h to i8",
        &["xor"],
    );
    assert_becomes(
        &widened("sext", 16, "%t = add %a, %b; %r = lshr %t, 1"),
        "x86-64-v4",
        &["lshr"],
        &["xor"],
    );
}

#[test]
fn shifted_products_take_the_high_half() {
    for (extend, op) in [("zext", "umulhi"), ("sext", "smulhi")] {
        for shift in ["lshr %p, 15", "ashr %p, 16", "lshr %p, 19", "ashr %p, 19"] {
            assert_narrows(
                extend,
                16,
                &format!("%p = mul %a, %b; %h = {shift}; %r = trunc %h to i16"),
                &[op],
            );
        }
    }
}

#[test]
fn a_cycle_of_which_few_bits_matter_is_narrowed() {
    let text = "func @f(<vf x i8> %x) {
          jump loop
        loop:
          %i = phi i64 [0, entry], [%j, loop]
          %s = phi <vf x i32> [300, entry], [%t, loop]
          %a = zext %x to <vf x i32>
          %low = and %s, 255
          %t = add nuw nsw %low, %a
          %j = add %i, 1
          %more = icmp ult %j, 5
          branch %more, loop, exit
        exit:
          %r = trunc %t to <vf x i8>
          return %r
        }";
    assert_becomes(text, "generic", &["phi <vf x i8>"], &["i32"]);
}

#[test]
fn a_wide_invariant_does_not_widen_a_comparison() {
    for (extend, predicates) in [("zext", "eq ne ult ule ugt uge slt sge"), ("sext", "eq ne slt sle sgt sge")]
    {
        for predicate in predicates.split(' ') {
            let text = format!(
                "func @f(<vf x i8> %x, i10 %k) {{
                   %a = {extend} %x to <vf x i32>\n%wide = sext %k to i32\n%b = broadcast %wide to <vf x i32>
                   %r = icmp {predicate} %a, %b\n%s = icmp {predicate} %b, %a\nreturn %r, %s\n}}"
            );
            assert_becomes(&text, "generic", &[], &["<vf x i32>", "<vf x i16>"]);
        }
    }
}

#[test]
fn extrema_stay_narrow_unless_no_term_could_be_told_from_the_least() {
    let text = |op: &str, extend: &str, start: &str, mask: &str| {
        let identity = match op {
            "smax" => i32::MIN,
            "smin" => i32::MAX,
            _ => -1,
        };
        format!(
            "func @f(<vf x i8> %x, i32 %any) {{
               %few = and %any, 127
               jump loop
             loop:
               %i = phi i64 [0, entry], [%j, loop]
               %s = phi <vf x i32> [{identity}, entry], [%t, loop]
               %a = {extend} %x to <vf x i32>
               %m = icmp eq %x, 77
               %t = {op} %s, %a {mask}
               %j = add %i, 1
               %more = icmp ult %j, 2
               branch %more, loop, middle
             middle:
               %r = reduce {op} {start}, %t
               return %r
             }}"
        )
    };
    for (op, extend) in [("smax", "sext"), ("smin", "sext"), ("smax", "zext"), ("umin", "zext")] {
        assert_becomes(&text(op, extend, "%any", ""), "generic", &[], &["<vf x i32>"]);
        assert_becomes(&text(op, extend, "%few", "mask(%m)"), "generic", &[], &["<vf x i32>"]);
        assert_becomes(&text(op, extend, "%any", "mask(%m)"), "generic", &["phi <vf x i32>"], &[]);
    }
}

/// A function of bytes, words and doublewords that computes at random in lanes of `bits` bits.
fn random_expression(random: &mut TestRng, bits: u32) -> String {
    let ty = format!("<vf x i{bits}>");
    let mut text = "func @f(<vf x i8> %p, <vf x i8> %q, <vf x i16> %r, <vf x i16> %s, i8 %k) {\n".to_owned();
    text += "%t = broadcast %k to <vf x i8>\n";
    let mut pick = |count: usize| random.next_u32() as usize % count;
    let sources = [["p", "q", "t"], ["r", "s", "t"], ["p", "r", "s"]][pick(3)];
    for (at, source) in sources.iter().enumerate() {
        writeln!(text, "%v{at} = {} %{source} to {ty}", ["zext", "zext", "sext"][pick(3)]).unwrap();
    }
    let constants = [1, 1, 3, 100, 127, 128, 255, 256, 32767, 65535, -1, -16, -128, -32768, 0];
    let count = 5 + pick(7);
    for at in 3..count {
        let (x, constant) = (at - 1 - pick(2) * pick(3), constants[pick(constants.len())]);
        let other = format!("%v{}", pick(at));
        let y = if pick(3) == 0 { constant.to_string() } else { other.clone() };
        let predicate = ["eq", "slt", "ult", "sge", "ugt"][pick(5)];
        writeln!(text, "%c{at} = icmp {predicate} %v{}, {y}", pick(at)).unwrap();
        let mask = if pick(8) == 0 { format!("mask(%c{at})") } else { String::new() };
        let recipe = match pick(14) {
            0..4 => format!(
                "{} {} %v{x}, {y} {mask}",
                ["add", "add", "sub", "mul"][pick(4)],
                ["", "nsw", "nuw"][pick(3)]
            ),
            4 => format!("{} %v{x}, {y} {mask}", ["and", "or", "xor"][pick(3)]),
            5 | 6 => format!("{} %v{x}, {constant} {mask}", ["smin", "smax", "umin", "umax"][pick(4)]),
            7 | 8 => format!(
                "{} %v{x}, {} {mask}",
                ["shl", "lshr", "ashr"][pick(3)],
                [1, 1, 4, 8, 15, 16, 17][pick(7)]
            ),
            9 => format!("{} %v{x}, {y}", ["shl", "lshr", "ashr", "smin", "umax"][pick(5)]),
            10 => format!("select %c{at}, %v{x}, {y}"),
            11 => format!("{} %v{x}", ["abs", "abs", "reverse"][pick(3)]),
            12 => {
                writeln!(text, "%z{at} = icmp ne {other}, 0").unwrap();
                format!("{} %v{x}, {y} mask(%z{at})", ["udiv", "sdiv", "urem", "srem"][pick(4)])
            }
            _ => {
                writeln!(text, "%n{at} = trunc %v{x} to <vf x i{}>", [1, 8, 12, 16][pick(4)]).unwrap();
                format!("{} %n{at} to {ty}", ["zext", "sext"][pick(2)])
            }
        };
        writeln!(text, "%v{at} = {recipe}").unwrap();
    }
    let last = count - 1;
    match pick(3) {
        0 => text + &format!("return %v{last}, %c{last}\n}}"),
        kept => text + &format!("%out = trunc %v{last} to <vf x i{}>\nreturn %out\n}}", 8 * kept),
    }
}

#[test]
fn random_expressions_keep_their_meaning() {
    let (mut random, mut changed) = (seeded(1), 0);
    for case in 0..1500 {
        let text = random_expression(&mut random, [32, 32, 64][case % 3]);
        let (before, after) = refine(&text, ["x86-64-v4", "cranelift-x86-64"][case % 2]);
        changed += u32::from(compare(&before, &after, 2) > 0 && before.to_string() != after.to_string());
    }
    assert!(changed > 1000, "only {changed} cases were changed and defined");
}
