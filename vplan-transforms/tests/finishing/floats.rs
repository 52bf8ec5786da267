//! Finishing keeps to what the function says of floats.

use strum::IntoEnumIterator;
use vplan_core::*;
use vplan_cost::Machine;
use vplan_transforms::Context;

use crate::support::{function, operations, recipes, run};

fn machine(name: &str, features: &[Feature]) -> Machine {
    features
        .iter()
        .fold(Machine::named(name).unwrap(), |machine, &feature| machine.with_feature(feature, true))
}

fn finish(plan: &Plan, machine: &Machine, vf: u32, interleave: u32) -> Plan {
    let mut context = Context::new(machine);
    (context.choice, context.reduce_with) =
        (Choice::new(Lanes::fixed(vf), interleave), Some(ReduceForm::Shuffle));
    run(plan, &["unroll", "lower", "legalize"], &context)
}

fn uses_a_nan_or_an_infinity(plan: &Plan) -> bool {
    let mut inputs = recipes(plan).flat_map(Recipe::inputs).filter(|&input| plan.ty(input).is_float());
    inputs.any(|input| {
        let is_special = |&bits: &u64| !eval::to_f64(plan.ty(input).element(), bits).is_finite();
        match &plan[input].op {
            Op::Const(bits) => is_special(bits),
            Op::ConstVector(lanes) => lanes.iter().flatten().any(is_special),
            _ => false,
        }
    })
}

#[test]
fn no_nan_or_infinity_is_brought_into_a_function_that_has_none() {
    let finite = machine("generic", &[Feature::NoNans, Feature::NoInfinities]);
    for op in Binary::iter().filter(|op| op.is_float() && op.is_idempotent()) {
        let body = format!(
            "%r = reduce {op} %s, %x mask(%m); %t = scan {op} %x; %u = reduce {op} %s, %x; return %r, %t, %u"
        );
        let plan = function("<vf x f32> %x, f32 %s, <vf x i1> %m", "", &body);
        for (vf, interleave) in [(4, 1), (4, 2), (6, 1)] {
            assert!(uses_a_nan_or_an_infinity(&finish(&plan, &machine("generic", &[]), vf, interleave)));
            let finished = finish(&plan, &finite, vf, interleave);
            let folded = run(&finished, &["simplify"], &Context::new(&finite));
            assert!(!uses_a_nan_or_an_infinity(&finished) && !uses_a_nan_or_an_infinity(&folded), "{folded}");
        }
    }
}

#[test]
fn strict_floats_lose_no_operation_and_gain_none() {
    let [lax, strict] =
        [&[][..], &[Feature::StrictFloats]].map(|features| machine("cranelift-x86-64", features));
    let idle = function(
        "f32 %x",
        "",
        "%a = fadd %x, -0.0; %b = fmul %a, 1.0; %c = fdiv f32 1.0, 0.0; return %b, %c",
    );
    assert_eq!(operations(&finish(&idle, &lax, 4, 1)), "return");
    assert_eq!(operations(&finish(&idle, &strict, 4, 1)), "fadd fmul fdiv return");

    let masked = function(
        "<vf x f32> %x, <vf x f32> %y, <vf x i1> %m",
        "",
        "%r = fadd reassoc %x, %y mask(%m); return %r",
    );
    assert_eq!(operations(&finish(&masked, &lax, 4, 1)), "select fadd return");
    assert_eq!(operations(&finish(&masked, &strict, 4, 1)), "fadd select return");
}

/// The operands of each division of `plan`, returned in place of its results.
fn returning_divided(mut plan: Plan) -> Plan {
    let divided: Vec<Value> = recipes(&plan)
        .filter(|recipe| recipe.op == Op::Binary(Binary::FDiv))
        .flat_map(Recipe::inputs)
        .collect();
    let end = plan.terminator(plan.entry()).unwrap();
    plan.replace(end, Recipe::new(Op::Return(0), Type::VOID, &divided));
    plan
}

#[test]
fn padding_and_idle_lanes_divide_by_no_zero() {
    let cranelift = machine("cranelift-x86-64", &[]);
    let padded = function(
        "ptr %p",
        "",
        "%x = load <vf x f32> %p; %y = fdiv %x, %x; %z = fdiv %y, %x; store %p, %z; return",
    );
    let repeated = "%x = load <2 x f32> %p; %r = shuffle %x, poison, [0, 1, 0, 1]; %y = fdiv %r, %r";
    let expected = function("ptr %p", "", &format!("{repeated}; return %r, %r, %y, %r"));
    let mut padded = returning_divided(finish(&padded, &cranelift, 2, 1));
    let stores =
        |plan: &Plan| Vec::from_iter(plan.recipes(plan.entry()).filter(|&it| plan[it].op == Op::Store));
    padded.erase_all(&stores(&padded));
    check::refines(&expected, &padded, &check::Settings::default()).unwrap();

    let params = "<4 x f32> %x, <4 x f32> %y, <4 x i1> %m";
    let masked = finish(&function(params, "", "%r = fdiv %x, %y mask(%m); return %r"), &cranelift, 4, 1);
    let expected = function(params, "", "%d = select %m, %y, 1.0; return %x, %d");
    check::refines(&expected, &returning_divided(masked), &check::Settings::default()).unwrap();
}
