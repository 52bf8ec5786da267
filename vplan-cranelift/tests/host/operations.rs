//! Every operation, on every lane type, in vectors shorter and longer than a register.

use strum::IntoEnumIterator;
use vplan::ir::{Binary, Cast, Plan, Predicate, Unary};

use crate::native::{ISAS, cases, reference};

const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
const FLOATS: [&str; 2] = ["f32", "f64"];
const LANES: [&str; 6] = ["i8", "i16", "i32", "i64", "f32", "f64"];
const LENGTHS: [u32; 5] = [1, 2, 4, 8, 32];

/// The function around `body`, unless that does not verify for these lanes.
///
/// In `body`, `T` is the lane type, `V` its vector and `N` the length. It has vectors `%x`, `%y` and
/// `%z`, a mask `%m` from 32-bit lanes, a scalar `%s`, a lane number `%k` and addresses `%p` and
/// `%q`. What it calls `%r` is stored.
fn function(body: &str, ty: &str, length: u32) -> Option<Plan> {
    let text = format!(
        "func @f(ptr object %out, ptr object %p, ptr object %q, ptr object %w, ptr object %c) {{
        %x = load V %p\n%y = load V %q\n%z = load V %w\n%s = load T %w
        %words = load <N x i32> %c\n%m = icmp sgt %words, 1
        %word = load i32 %c\n%k = urem %word, N
        {body}\nstore %out, %r\nreturn\n}}"
    );
    text.replace('V', "<N x T>").replace('T', ty).replace('N', &length.to_string()).parse().ok()
}

/// Each case gives each body one of its types, one length and one ISA. 120 cases try all of them.
fn try_all(types: &[&str], bodies: impl IntoIterator<Item = impl AsRef<str>>) {
    let (mut failures, mut runs) = (Vec::new(), 0);
    for (position, body) in bodies.into_iter().enumerate() {
        let body = body.as_ref();
        let types: Vec<_> = types.iter().filter(|ty| function(body, ty, 8).is_some()).collect();
        for turn in cases(1).map(|case| case as usize + position).filter(|_| !types.is_empty()) {
            let (ty, length) = (types[turn / ISAS.len() % types.len()], LENGTHS[turn % LENGTHS.len()]);
            let Some(plan) = function(body, ty, length) else { continue };
            match ISAS[turn % ISAS.len()].check_plan(&plan, &reference(&plan, 6)) {
                Ok(conclusive) => runs += conclusive,
                Err(error) => failures.push(format!("{body:?} with {length} x {ty} {error}")),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(runs > 0, "nothing ran");
}

/// Whether the last bit of an operation's result depends on the math library.
fn is_inexact(name: &str) -> bool {
    ["exp", "log", "sin", "cos", "pow"].iter().any(|math| name.starts_with(math))
}

#[test]
fn unary() {
    let names = Unary::iter().map(<&str>::from).filter(|name| !is_inexact(name));
    try_all(&LANES, names.flat_map(|op| [format!("%r = {op} %x"), format!("%r = {op} %s")]));
}

#[test]
fn binary() {
    let names = Binary::iter().map(<&str>::from).filter(|name| !is_inexact(name));
    let bodies = |op| {
        let scalar = format!("%t = load T %p\n%r = {op} %t, %s");
        [
            format!("%r = {op} %x, %y"),
            format!("%r = {op} %x, 6"),
            format!("%r = {op} %x, %y mask(%m)"),
            scalar,
        ]
    };
    try_all(&LANES, names.flat_map(bodies));
}

#[test]
fn arithmetic_on_truth_values() {
    let body = |op| format!("%b = icmp slt %x, %y\n%t = {op} %b, %m\n%r = select %t, %x, %z");
    try_all(&INTEGERS, Binary::iter().filter(|op| !op.is_division()).map(<&str>::from).map(body));
}

#[test]
fn shifts_and_rotations() {
    let bodies = |op| {
        [
            format!("%n = and %y, 7\n%r = {op} %x, %n"),
            format!("%n = and %s, 7\n%all = broadcast %n to V\n%r = {op} %x, %all"),
        ]
    };
    try_all(&INTEGERS, ["shl", "lshr", "ashr"].into_iter().flat_map(bodies));
    let bodies = |op| {
        [
            format!("%r = {op} %x, %y, %z"),
            format!("%r = {op} %x, %x, 3"),
            format!("%t = load T %p\n%r = {op} %t, %s, %s"),
        ]
    };
    try_all(&LANES, ["fshl", "fshr", "fma", "fmuladd"].into_iter().flat_map(bodies));
}

#[test]
fn comparisons() {
    let spelled = |predicate: Predicate| match predicate.to_string().strip_prefix('f') {
        Some(name) => format!("fcmp {name}"),
        None => format!("icmp {predicate}"),
    };
    let bodies = |compare| {
        let scalar = format!("%t = load T %p\n%b = {compare} %t, %s\n%r = zext %b to i8");
        [format!("%b = {compare} %x, %y\n%r = select %b, %words, 7"), scalar]
    };
    try_all(&LANES, Predicate::iter().map(spelled).flat_map(bodies));
}

#[test]
fn conversions() {
    let bodies = |cast| {
        LANES
            .into_iter()
            .flat_map(move |to| [format!("%r = {cast} %x to <N x {to}>"), format!("%r = {cast} %s to {to}")])
    };
    try_all(&LANES, Cast::iter().flat_map(bodies));
    try_all(
        &INTEGERS,
        ["%r = zext %m to V", "%r = sext %m to V", "%b = trunc %x to <N x i1>\n%r = select %b, %y, %z"],
    );
    try_all(&FLOATS, ["%r = uitofp %m to V", "%r = sitofp %m to V"]);
    try_all(&INTEGERS, ["%b = icmp slt %x, %y\n%bits = bitcast %b to iN\n%r = zext %bits to i64"]);
}

#[test]
fn moving_lanes() {
    try_all(
        &LANES,
        [
            "%r = broadcast %s to V",
            "%r = extract %x, %k",
            "%r = insert %x, %s, %k",
            "%r = reverse %x",
            "%r = splice %x, %y",
            "%r = interleave %x, %y",
            "%r = interleave %x, %y, %z",
            "%r = deinterleave %x, 1 of 2",
            "%all = load <3 x T> %p\n%r = shuffle %all, %all, [2, 0, 4, 1, 1]",
            "%all = concat %x, %y, %z\n%r = deinterleave %all, 2 of 3",
            "%r = part %x, 1 of 2",
            "%r = compress %x, %m",
            "%at = and %words, 3\n%table = load <4 x T> %p\n%r = permute %table, %at",
            "%b = reverse %m\n%r = select %b, %x, %y",
            "%b = icmp eq %k, 0\n%r = select %b, %x, %y",
            "%b = active-lane-mask %k, N to <N x i1>\n%r = select %b, %x, %y",
            "%r = step-vector V",
        ],
    );
}

#[test]
fn combining_lanes() {
    let bodies = |op| {
        [
            format!("%r = reduce {op} %s, %x"),
            format!("%r = reduce {op} %s, %x mask(%m)"),
            format!("%r = scan {op} %x"),
        ]
    };
    try_all(&LANES, Binary::iter().filter(|op| op.reduces()).flat_map(bodies));
    let of_mask = |test| format!("%b = icmp slt %x, %y\n%both = and %b, %m\n{test}");
    let any = |op| format!("%one = reduce {op} false, %both\n%r = zext %one to i8");
    let tests = [
        "%r = count-active-lanes %both".into(),
        "%r = first-active-lane %both".into(),
        any("or"),
        any("xor"),
    ];
    try_all(&INTEGERS, tests.map(of_mask));
    let partial = |term| {
        format!(
            "%few = part %words, 0 of 4\n%sums = partial-reduce {term} %few, %x, %y\n%r = reduce add 0, %sums"
        )
    };
    try_all(&["i8", "i16"], ["sdot", "udot", "usdot", "sad"].map(partial));
}

#[test]
fn accesses() {
    let addresses = "%at = and %words, 7\n%base = broadcast %q to <N x ptr>\n%each = ptradd %base, %at * 8";
    try_all(
        &LANES,
        [
            "%some = load V %q mask(%m)\n%r = select %m, %some, %x".into(),
            "%some = load packed V %q mask(%m)\n%r = select %m, %some, %x".into(),
            "store %q, %x mask(%m)\n%r = load V %q".into(),
            "store packed %q, %x mask(%m)\n%r = load V %q".into(),
            format!("{addresses}\n%r = load V %each"),
            format!("{addresses}\nstore %each, %x mask(%m)\n%r = load V %q"),
        ],
    );
}

/// Without AVX, Cranelift folds a load into `cmpps`, which faults unless it is aligned.
#[test]
fn an_unaligned_float_comparison() {
    let plan = function("%b = fcmp ole %x, %y\n%r = sext %b to <N x i32>", "f32", 4).unwrap();
    for isa in &*ISAS {
        isa.check_plan(&plan, &reference(&plan, 8)).unwrap();
    }
}
