//! Every operation keeps its meaning through `unroll` and `lower`, and ends as what the target has.

use strum::IntoEnumIterator;
use vplan_core::*;
use vplan_transforms::Context;

use crate::support::{Having, function, operations, recipes, run};

const SHAPES: [(Lanes, u32); 7] = [
    (Lanes::fixed(4), 1),
    (Lanes::fixed(2), 4),
    (Lanes::fixed(8), 2),
    (Lanes::fixed(1), 2),
    (Lanes::fixed(16), 1),
    (Lanes::scalable(2), 1),
    (Lanes::scalable(4), 2),
];

fn finish(plan: &Plan, target: Having, (vf, interleave): (Lanes, u32), form: Option<ReduceForm>) -> Plan {
    let mut context = Context::new(&target);
    (context.choice, context.reduce_with) = (Choice::new(vf, interleave), form);
    let plan = run(plan, &["unroll", "lower"], &context);
    for recipe in recipes(&plan) {
        let last = recipe.operands.last().map_or(recipe.ty, |&last| plan.ty(last));
        let is_native = match &recipe.op {
            Op::Load | Op::Store => {
                let (form, data) = AccessForm::of(&plan, recipe);
                target.supports_access(form, data, recipe.op == Op::Store)
            }
            Op::Opaque(opaque) => !last.is_vector() || Some(opaque.variants[0].lanes) == last.lanes(),
            _ if recipe.mask.is_some() => false,
            Op::Reduce(_) if last.is_bool() => true,
            op if op.is_terminator() || matches!(op, Op::Phi | Op::Unary(Unary::Freeze)) => true,
            op => !(recipe.ty.is_vector() || last.is_vector()) || target.supports(op, recipe.ty, last),
        };
        assert!(is_native && !recipe.flags.contains(Flags::REPLICATE), "{target:?} lacks {recipe:?}\n{plan}");
    }
    plan
}

/// Finishes a function of `%x`, `%y` and `%z` of `lane`s in every shape, on a different target each.
fn everywhere(lane: &str, body: &str) {
    let vector = format!("<vf x {lane}>");
    let params = format!("{vector} %x, {vector} %y, {vector} %z, <vf x i1> %m, {lane} %s, ptr %p, i64 %k");
    let body = body.replace('V', &vector).replace(" T", &format!(" {lane}"));
    let plans = ["", "big-endian"].map(|order| function(&params, order, &body));
    let seed = body.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
    for (index, shape) in SHAPES.into_iter().enumerate() {
        let extreme = if index % 2 == 0 { Having::Least } else { Having::All };
        finish(&plans[index / 2 % 2], extreme, shape, None);
        finish(&plans[index % 2], Having::Some(seed.wrapping_add(index as u64)), shape, None);
    }
}

fn lanes_for(is_float: bool) -> &'static [&'static str] {
    if is_float { &["f32", "f64"] } else { &["i8", "i24", "i64"] }
}

#[test]
fn arithmetic() {
    for op in Unary::iter() {
        let is_float = !matches!(
            op,
            Unary::Abs | Unary::Ctpop | Unary::Ctlz | Unary::Cttz | Unary::Bswap | Unary::BitReverse
        );
        lanes_for(is_float).iter().for_each(|lane| everywhere(lane, &format!("%r = {op} %x; return %r")));
    }
    for op in Binary::iter() {
        let divisor = if op.is_division() { "%h = lshr %y, 2; %d = or %h, 1" } else { "%d = freeze %y" };
        let body = format!("{divisor}; %r = {op} %x, %d; %q = {op} %z, %d mask(%m); return %r, %q");
        lanes_for(op.is_float()).iter().for_each(|lane| everywhere(lane, &body));
    }
    for op in Ternary::iter() {
        let body = format!("%r = {op} %x, %y, %z; %q = {op} %x, %y, 3; return %r, %q");
        lanes_for(matches!(op, Ternary::Fma | Ternary::FMulAdd))
            .iter()
            .for_each(|lane| everywhere(lane, &body));
    }
}

#[test]
fn comparisons_and_casts() {
    for predicate in Predicate::iter() {
        let name = predicate.to_string();
        let (lane, test) =
            name.strip_prefix('f').map_or(("i8", format!("icmp {name}")), |it| ("f32", format!("fcmp {it}")));
        everywhere(lane, &format!("%r = {test} %x, %y; return %r"));
    }
    for (cast, to) in [("trunc", "i8"), ("trunc", "i1"), ("zext", "i64"), ("sext", "i64"), ("uitofp", "f64")]
    {
        everywhere("i32", &format!("%r = {cast} %x to <vf x {to}>; return %r"));
    }
    everywhere("i32", "%r = bitcast %x to <vf*4 x i8>; return %r");
}

#[test]
fn lane_movements() {
    for body in [
        "%r = reverse %x",
        "%r = splice %x, %y",
        "%r = interleave %x, %y",
        "%r = interleave %x, %y, %z",
        "%w = interleave %x, %y, %z; %v = reverse %w; %r = deinterleave %v, 1 of 3",
        "%r = compress %x, %m",
        "%i = and %y, 1; %r = permute <2 x T> [5, 9], %i",
        "%i = and %k, 7; %r = extract %x, %i",
        "%n = lane-count i64 vf; %i = sub %n, 1; %r = extract %x, %i",
        "%i = and %k, 7; %r = insert %x, %s, %i",
        "%e = extract %x, 1; %r = broadcast %e to V",
        "%r = step-vector V",
        "%i = and %k, 31; %r = active-lane-mask i64 3, %i to <vf x i1>",
        "%i = and %s, 7; %j = extract %x, 0; %r = active-lane-mask %i, %j to <vf x i1>",
        "%r = count-active-lanes %m",
        "%r = first-active-lane %m",
        "%c = icmp eq %x, %y; %r = first-active-lane %c",
    ] {
        ["i8", "i32", "i64"].iter().for_each(|lane| everywhere(lane, &format!("{body}; return %r")));
    }
}

#[test]
fn accesses() {
    const ADDRESSES: &str = "%i = and %y, 15; %b = broadcast %p to <vf x ptr>; %a = ptradd %b, %i * 8";
    for lane in ["i16", "i64"] {
        for (flags, mask) in
            [("", ""), ("", "mask(%m)"), ("packed", "mask(%m)"), ("packed may-trap", "mask(%m)")]
        {
            everywhere(lane, &format!("%r = load {flags} V %p {mask}; return %r"));
            everywhere(lane, &format!("store {flags} %p, %x {mask}; return"));
        }
        for (shape, mask) in [("", ""), ("", "mask(%m)"), ("REPLICATE", "mask(%m)")] {
            everywhere(lane, &format!("{ADDRESSES}; {shape} %r = load V %a {mask}; return %r"));
            everywhere(lane, &format!("{ADDRESSES}; {shape} store %a, %x {mask}; return"));
        }
    }
}

#[test]
fn calls_and_replicate_regions() {
    everywhere("i32", "REPLICATE call @print(%x, %s) mask(%m); return");
    everywhere("f32", "REPLICATE %r = call V @g(%x, %s) pure; return %r");
    for mask in ["", "mask(%m)"] {
        let variants = "variant(@g4, 4) variant(@g2, 2, masked) variant(@gx, vscale x 2, masked)";
        everywhere("f32", &format!("%r = call V @g(%x) pure {variants} {mask}; return %r"));
    }
    everywhere(
        "i32",
        "%n = lane-count i64 vf; jump lanes
        lanes: replicate(vf)
        %lane = phi i64 [0, entry], [%next, lanes]; %all = phi V [poison, entry], [%more, lanes]
        %t = phi T [%s, entry], [%u, lanes]
        %e = extract %x, %lane; %on = extract %m, %lane; %u = mul %t, %e; store %p, %u mask(%on)
        %more = insert %all, %u, %lane; %next = add %lane, 1; %c = icmp ult %next, %n; branch %c, lanes, exit
        exit:; return %more, %u",
    );
}

fn reducing() -> impl Iterator<Item = (Binary, &'static str, &'static str)> {
    let kinds = |op: Binary| match op.is_float() {
        true => [(op, "f32", ""), (op, "f64", "fast")],
        false => [(op, "i8", ""), (op, "i1", "")],
    };
    Binary::iter().filter(|op| op.reduces()).flat_map(kinds)
}

#[test]
fn scans_and_partial_sums() {
    for (op, lane, flags) in reducing() {
        everywhere(lane, &format!("%r = scan {op} {flags} %x; return %r"));
    }
    for term in Partial::iter() {
        let sums = format!(
            "%w = zext %z to <vf x i32>; %v = partial-reduce {term} %w, %x, %y; %r = reduce add 0, %v"
        );
        everywhere("i8", &format!("{sums}; return %r"));
        let sums =
            format!("%v = partial-reduce {term} <vf/4 x i32> 0, %x, %y; %r = reduce add 0, %v; return %r");
        finish(&function("<vf x i16> %x, <vf x i16> %y", "", &sums), Having::Least, SHAPES[2], None);
    }
}

#[test]
fn every_form_of_a_reduction_is_right_and_folds_back() {
    for (op, lane, flags) in reducing() {
        everywhere(lane, &format!("%r = reduce {op} {flags} %s, %x mask(%m); return %r"));
        let plan = function(
            &format!("<vf x {lane}> %x, {lane} %s"),
            "",
            &format!("%r = reduce {op} {flags} %s, %x; return %r"),
        );
        for form in ReduceForm::iter() {
            finish(&plan, Having::All, SHAPES[6], Some(form));
            for count in [2, 6, 8] {
                let lowered = finish(&plan, Having::All, (Lanes::fixed(count), 1), Some(form));
                let folded = run(&lowered, &["simplify"], &Context::new(&Having::All));
                assert_eq!(operations(&folded), "reduce return", "{form}\n{lowered}\n{folded}");
            }
        }
    }
}

#[test]
fn each_form_has_its_own_shape() {
    let shape = |flags: &str, form| {
        let plan =
            function("<vf x f32> %x, f32 %s", "", &format!("%r = reduce fadd {flags} %s, %x; return %r"));
        operations(&finish(&plan, Having::All, SHAPES[0], Some(form)))
    };
    let ordered = "extract fadd extract fadd extract fadd extract fadd return";
    assert_eq!(shape("reassoc", ReduceForm::Intrinsic), "reduce return");
    assert_eq!(shape("reassoc", ReduceForm::Shuffle), "shuffle fadd shuffle fadd extract fadd return");
    assert_eq!(shape("reassoc", ReduceForm::ShuffleScalar), "shuffle fadd extract extract fadd fadd return");
    assert_eq!(
        shape("reassoc", ReduceForm::Halving),
        "shuffle shuffle fadd extract extract fadd fadd return"
    );
    assert_eq!(shape("reassoc", ReduceForm::Ordered), ordered);
    assert_eq!(shape("", ReduceForm::Halving), ordered);
}
