//! What each clean-up reducer does, and what it must leave alone.

use vplan_transforms::Context;

use crate::support::{Having, function, operations, run};

#[track_caller]
fn check_with(attributes: &str, params: &str, body: &str, expected: &str) {
    let plan = run(&function(params, attributes, body), &["simplify"], &Context::new(&Having::All));
    assert_eq!(operations(&plan), expected, "\n{plan}");
}

#[track_caller]
fn check(params: &str, body: &str, expected: &str) {
    check_with("", params, body, expected);
}

#[test]
fn overwritten_stores_go() {
    let params = "ptr %p, ptr %q, ptr noalias %r, <4 x i8> %v, <4 x i1> %m, <4 x i1> %n";
    let around = |between: &str| format!("store %p, i32 1; {between}; store %p, i32 2; return %x");
    check(params, &around("%x = load i32 %r"), "load store return");
    check(params, &around("%x = load i32 %q"), "store load store return");
    check(params, &around("%x = load may-trap i32 %r"), "store load store return");
    check(params, &around("%x = call i32 @f() reads"), "store call store return");
    check(params, "store %p, %v mask(%m); store %p, i32 2; return", "store return");
    check(params, "store %p, %v mask(%m); store %p, %v mask(%n); return", "store store return");
    check(params, "store %p, i64 1; store %p, i32 2; return", "store store return");
}

#[test]
fn stores_are_forwarded() {
    let params = "ptr %p, ptr %q, ptr noalias %r, i32 %v";
    check(params, "store %p, %v; store %r, i32 0; %x = load i32 %p; return %x", "store store return");
    check(params, "store %p, %v; store %q, i32 0; %x = load i32 %p; return %x", "store store load return");
    check(params, "store %p, %v; call @f(); %x = load i32 %p; return %x", "store call load return");
}

#[test]
fn values_are_numbered_folded_and_lowered() {
    check(
        "i32 %x, i32 %y",
        "%a = add nsw %x, %y; %b = add %x, %y; %c = sub %a, %b; return %c, %b",
        "add return",
    );
    check("i32 %x", "%k = add i32 3, 5; %a = mul %x, %k; %b = urem %x, %k; return %a, %b", "shl and return");
    check("i32 %x", "%a = sdiv %x, 8; return %a", "ashr lshr add ashr return");
}

#[test]
fn decided_branches_go() {
    let guards = |second: &str| {
        format!(
            "%a = icmp ult %n, 4; branch %a, short, long; long:; %b = icmp {second}; branch %b, short, rest
            rest:; return i8 1; short:; return i8 0"
        )
    };
    check("i64 %n", &guards("eq %n, 0"), "icmp branch return return");
    check("i64 %n", &guards("eq %n, 4"), "icmp branch icmp branch return return");
    let counted = |trips: u32| {
        format!("jump loop; loop:; %i = phi i64 [0, entry], [%next, loop]; %a = ptradd %p, %i * 1
            store %a, <8 x i8> 7; %next = add %i, 8; %c = icmp ult %next, {trips}; branch %c, loop, exit; exit:; return")
    };
    check("ptr %p", &counted(8), "store return");
    check("ptr %p", &counted(16), "jump phi ptradd store add icmp branch return");
}

#[test]
fn the_low_parts_of_wide_lanes_are_a_truncation() {
    let pick = |lanes: &str| format!("%t = shuffle %x, poison, [{lanes}]; return %t");
    let (defined, little, big) = ("<16 x i16> noundef %x", pick("0, 4, 8, 12"), pick("3, 7, 11, 15"));
    check(defined, &little, "bitcast trunc return");
    check(defined, &big, "shuffle return");
    check_with("big-endian", defined, &little, "shuffle return");
    check_with("big-endian", defined, &big, "bitcast trunc return");
    check("<16 x i16> %x", &little, "shuffle return");
    check("<4 x i64> %w", &format!("%x = bitcast %w to <16 x i16>; {little}"), "trunc return");
    check(defined, &pick("0, 8"), "shuffle return");
}

#[test]
fn woven_zeros_are_an_extension() {
    let weave =
        |lanes: &str| format!("%s = shuffle %x, 0, [{lanes}]; %z = bitcast %s to <2 x i32>; return %z");
    check("<2 x i16> %x", &weave("0, 2, 1, 2"), "zext return");
    check("<2 x i16> %x", &weave("2, 0, 2, 1"), "shuffle bitcast return");
    check_with("big-endian", "<2 x i16> %x", &weave("2, 0, 2, 1"), "zext return");
}

#[test]
fn both_forms_fold_alike() {
    let shifted = "%s = shl %x, 32; %h = bitcast %s to <8 x i32>";
    check("<4 x i64> %x", &format!("{shifted}; %t = trunc %s to <4 x i32>; return %t"), "return");
    check("<4 x i64> %x", &format!("{shifted}; %t = shuffle %h, poison, [0, 2, 4, 6]; return %t"), "return");
    let high_first = format!("{shifted}; %t = shuffle %h, poison, [1, 3, 5, 7]; return %t");
    check_with("big-endian", "<4 x i64> %x", &high_first, "return");
    for form in
        ["%t = shuffle %x, poison, [0, 2, 4, 6]", "%w = bitcast %x to <4 x i32>; %t = trunc %w to <4 x i16>"]
    {
        check("<8 x i16> noundef %x", &format!("{form}; %e = extract %t, 3; return %e"), "extract return");
    }
}

#[test]
fn extracted_lanes_become_shuffles() {
    let build =
        "%a = extract %x, 3; %b = extract %y, 0; %u = insert <3 x i16> poison, %a, 0; %v = insert %u, %b, 1";
    check("<4 x i16> %x, <4 x i16> %y", &format!("{build}; return %v"), "shuffle return");
    check("<4 x i16> %x, <2 x i16> %y", &format!("{build}; return %v"), "shuffle shuffle return");
    let split = "%x = part %w, 0 of 2; %y = part %w, 1 of 2";
    check("<8 x i16> %w", &format!("{split}; {build}; return %v"), "shuffle return");
    let three = format!("{build}; %c = extract %z, 1; %t = insert %v, %c, 2; return %t");
    check("<3 x i16> %z, <4 x i16> %x, <4 x i16> %y", &three, "shuffle shuffle return");
}

#[test]
fn shuffles_combine_unless_that_costs_more() {
    let params = "<4 x i32> %x, <4 x i32> %y";
    let woven = "%a = shuffle %x, %y, [0, 4, 1, 5]";
    check(params, &format!("{woven}; %b = shuffle %a, poison, [1, 3]; return %b"), "shuffle return");
    check(
        params,
        &format!("{woven}; %b = shuffle %a, poison, [3, 2, 1, 0]; return %b"),
        "shuffle shuffle return",
    );
}
