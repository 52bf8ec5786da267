//! Which interleave groups collapse to plain wide operations.

use vplan_transforms::Context;

use crate::support::{Having, function, operations, run};

/// Runs `body` on the fields `%x0`, `%x1`, `%y0` and `%y1` of two vectors of records.
#[track_caller]
fn check(passes: &[&str], body: &str, expected: &str) {
    let fields = ["x", "y"]
        .map(|it| format!("%{it}0 = deinterleave %{it}, 0 of 2; %{it}1 = deinterleave %{it}, 1 of 2"));
    let params = "<vf*2 x i32> %x, <vf*2 x i32> %y, <vf x i32> %v, <vf x i32> %w, ptr %p";
    let plan = function(params, "", &format!("{}; {body}", fields.join(";")));
    let plan = run(&plan, &[passes, &["remove-dead-recipes"]].concat(), &Context::new(&Having::All));
    assert_eq!(operations(&plan), expected, "\n{plan}");
}

#[track_caller]
fn collapses(members: &str, expected: &str) {
    check(&["collapse-groups"], &format!("{members}; %r = interleave %a, %b; return %r"), expected);
}

#[test]
fn shared_operations_become_wide() {
    collapses("%a = add nsw %x0, %y0; %b = add %y1, %x1", "add return");
    collapses("%a = mul %x0, 3; %b = mul %x1, 5", "interleave mul return");
    collapses("%a = sub %x0, %y0; %b = sub %y1, %x1", "interleave select interleave select sub return");
    collapses("%a = mul %x0, 3; %b = freeze %x1", "mul freeze interleave select return");
}

#[test]
fn a_butterfly_collapses_with_both_its_stores() {
    let body = "%t0 = mul %y0, %y0; %t1 = mul %y1, %y1; \
        %a = add %x0, %t1; %b = sub %x1, %t0; %r = interleave %a, %b; store %p, %r; \
        %c = add %x0, %t0; %d = add %x1, %t1; %s = interleave %c, %d; store %p, %s; return";
    let expected = "deinterleave deinterleave interleave mul add sub interleave select store \
        deinterleave deinterleave interleave add store return";
    check(&["collapse-groups"], body, expected);
}

#[test]
fn what_would_take_more_shuffles_stays() {
    collapses(
        "%s = splice %v, %w; %t = splice %w, %v; %a = add %s, %t; %b = add %t, %x0",
        "deinterleave splice splice add add interleave return",
    );
    collapses("%a = udiv %x0, 3; %b = udiv %x1, 5", "deinterleave deinterleave udiv udiv interleave return");
}

#[test]
fn reversals_cancel() {
    let body = "%a = reverse %v; %b = reverse %w; %c = sub %a, %b; %r = reverse %c; return %r";
    check(&["collapse-groups"], body, "sub return");
}

#[test]
fn exchanged_fields_are_one_shuffle() {
    check(&["unroll"], "%r = interleave %x1, %x0; return %r", "shuffle return");
}
