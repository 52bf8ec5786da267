//! Each vector operation that a target says it has, emitted as it stands and run.

use vplan::Machine;
use vplan::ir::{AccessForm, Binary, Op, Plan, Target};

use crate::native::Batch;
use crate::platform::*;

/// Recipes that make `%r` from the vectors `%x` and `%y`, the mask `%m` and the scalars `%s`, `%i`
/// and `%n`. `T` is the lane type, `V` the vector and `N` its length.
const ON_INTEGERS: &[&str] = &[
    "%r = uavg %x, %y",
    "%r = umulhi %x, %y",
    "%r = smulhi %x, %y",
    "%r = dothalves %x, %y",
    "%r = dotbytes %x, %y",
    "%r = ssubsat %x, %y",
    "%r = ctlz %x",
    "%r = bswap %x",
    "%r = abs %x",
    "%r = fshl %x, %y, %x",
    "%r = sub %x, %y mask(%m)",
    "%some = icmp sgt %y, 0; %r = srem %x, %y mask(%some)",
    "%r = step-vector V",
    "%r = lane-count i64 N",
    "%l = active-lane-mask %i, %n to <N x i1>; %r = select %l, %x, %y",
    "%r = reduce add %s, %x mask(%m)",
    "%r = reduce smin %s, %x mask(%m)",
    "%r = reduce umax %s, %x",
    "%r = reduce mul %s, %x",
    "%c = count-active-lanes %m to i32; %r = zext %c to i64",
    "%c = first-active-lane %m to i32; %r = zext %c to i64",
    "%at = and %y, 1; %r = permute %x, %at",
    "%last = lane-count T N; %by = broadcast %last to V; %at = urem %y, %by; %r = permute %x, %at",
    "%t = concat %x, %y; %last = lane-count T N; %by = broadcast %last to V; %at = urem %y, %by; \
     %far = add %at, %at; %r = permute %t, %far",
    "%at = and %s, 3; %table = const <4 x T> [7, 1, 5, 2]; %r = extract %table, %at",
];

const ON_FLOATS: &[&str] = &[
    "%r = pickmin %x, %y",
    "%r = pickmax %x, %y mask(%m)",
    "%r = maximum %x, %y",
    "%r = minimumnum %x, %y",
    "%r = roundeven %x",
    "%r = fptosisat %x to <N x i32>",
    "%r = reduce fadd %s, %x mask(%m)",
    "%r = reduce minimum %s, %x",
    "%r = reduce pickmax nnan nsz %s, %x mask(%m)",
];

const ON_EITHER: &[&str] = &[
    "%r = reverse %x",
    "%r = splice %x, %y",
    "%r = interleave %x, %y",
    "%r = interleave %x, %y, %x",
    "%w = concat %x, %y; %r = deinterleave %w, 1 of 2",
    "%w = interleave %x, %y; %r = part %w, 1 of 2",
    "%r = compress %x, %m",
    "%v = load V %p mask(%m); %r = select %m, %v, %y",
    "%v = load packed V %p mask(%m); %r = select %m, %v, %y",
    "store %out, %x mask(%m); %r = freeze %n",
    "store packed %out, %x mask(%m); %r = freeze %n",
    "%l = active-lane-mask %i, %n to <N x i1>; %k = select %l, %m, false; %v = load V %p mask(%l); \
     store %out, %v mask(%k); %r = freeze %n",
    "%at = step-vector <N x i64>; %all = broadcast %p to <N x ptr>; %each = ptradd %all, %at * 24; \
     %v = load V %each mask(%m); %r = select %m, %v, %y",
    "%at = step-vector <N x i64>; %all = broadcast %out to <N x ptr>; %each = ptradd %all, %at * 16; \
     store %each, %x mask(%m); %r = freeze %n",
];

fn plan(recipes: &str, lane: &str, length: &str) -> Plan {
    let body = recipes.replace("; ", "\n").replace('V', "<N x T>");
    let source = format!(
        "func @f(ptr %p, ptr %q, ptr %flags, ptr noalias %out, ptr noalias %result, T %s, i8 %base, i8 %limit) {{
           %i = zext %base to i64
           %n = zext %limit to i64
           %x = load <N x T> %p
           %y = load <N x T> %q
           %bytes = load <N x i8> %flags
           %bit = trunc %bytes to <N x i1>
           %m = freeze %bit
           {body}
           store %result, %r
           return
         }}"
    );
    let source = source.replace('T', lane).replace('N', length);
    source.parse().unwrap_or_else(|error| panic!("{error}\n{source}"))
}

fn partial_sums(scale: &str, bytes: u32) -> Vec<Plan> {
    let forms = [
        ("sdot", 8, 32),
        ("udot", 8, 32),
        ("usdot", 8, 32),
        ("sad", 8, 32),
        ("sad", 8, 16),
        ("sdot", 16, 32),
    ];
    let each = |(term, narrow, wide): (&str, u32, u32)| {
        let recipes = format!(
            "%z = load <{scale}{} x i{wide}> %flags; %t = partial-reduce {term} %z, %x, %y; %r = reduce add 0, %t",
            bytes * 8 / wide
        );
        plan(&recipes, &format!("i{narrow}"), &format!("{scale}{}", bytes * 8 / narrow))
    };
    forms.map(each).into()
}

fn is_supported(plan: &Plan, machine: &Machine) -> bool {
    let mut recipes = plan.recipes(plan.entry()).map(|value| &plan[value]);
    recipes.all(|recipe| match recipe.is_access() {
        true => {
            let (form, data) = AccessForm::of(plan, recipe);
            machine.supports_access(form, data, recipe.writes_memory())
        }
        false => {
            let operand = recipe.operands.last().map_or(recipe.ty, |&last| plan.ty(last));
            let is_fixed =
                recipe.ty.lanes().or(operand.lanes()).is_none_or(|lanes| lanes.as_fixed().is_some());
            // LLVM has a generic form of every other operation.
            (is_fixed && !matches!(recipe.op, Op::Binary(Binary::DotHalves | Binary::DotBytes)))
                || machine.supports(&recipe.op, recipe.ty, operand)
        }
    })
}

/// Checks vectors of `bytes` bytes, after the prefix `scale`.
fn check(platform: Platform, scale: &str, bytes: u32) {
    let probe = Batch::new(platform, vec![plan("%r = freeze %n", "i8", "4")]);
    let machine = probe.program.functions().next().unwrap().machine();
    let mut plans = partial_sums(scale, bytes);
    for (lane, size) in [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("f32", 4), ("f64", 8)] {
        let own = if lane.starts_with('i') { ON_INTEGERS } else { ON_FLOATS };
        let length = format!("{scale}{}", bytes / size);
        plans.extend(own.iter().chain(ON_EITHER).map(|recipes| plan(recipes, lane, &length)));
    }
    plans.retain(|plan| is_supported(plan, &machine) && platform.can_run(plan));
    let count = plans.len();
    assert!(count > 100, "only {count} operations are supported");
    let conclusive = Batch::new(platform, plans).check(clang("-O1"), 12);
    assert!(conclusive * 10 >= count * 9, "only {conclusive} of {count} were conclusive");
}

#[test]
fn on_this_machine() {
    check(HOST, "", 16);
    check(HOST, "", 64);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn on_older_x86() {
    check(SSE2, "", 16);
    check(AVX2, "", 32);
}

#[test]
fn on_neon() {
    check(NEON, "", 16);
}

#[test]
fn on_sve() {
    check(SVE, "vscale x ", 16);
}

#[test]
fn on_rvv() {
    check(RVV, "vscale x ", 8);
}

#[test]
fn on_big_endian() {
    check(S390X, "", 16);
}
