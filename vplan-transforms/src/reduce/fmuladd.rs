//! Splits each multiply-add on a chain that is reduced in the loop, so that every link is one
//! operation. A true `fma` rounds once, and is never split.
//!
//! ```text
//! %s1 = fmuladd %a, %b, %s0    =>    %p = fmul %a, %b
//!                                    %s1 = fadd %s0, %p
//! ```
//!
//! A machine that fuses would round the scalar loop's step once and the split one twice. So a chain
//! in strict order stays whole there, unless the user forces it in-loop. For the same reason such a
//! chain's `fmul` and `fadd` become one `fmuladd`, where `contract` lets the back end fuse them.

use vplan_core::{Binary, Builder, Emit, Flags, Op, Placement, Plan, Recipe, Ternary, Unary, Value};

use super::cycles::{Values, for_each_header_phi};
use crate::Context;

const FMULADD: Op = Op::Ternary(Ternary::FMulAdd);

pub(super) fn split_fmuladd(plan: &mut Plan, context: &Context<'_>, placement: Placement) {
    let is_in_loop = placement == Placement::InLoop;
    let keeps_strict_chains =
        context.target.fuses_multiply_add() && !(is_in_loop && context.placement_is_forced);
    for_each_header_phi(plan, context.header, |plan, header| {
        if !plan.ty(header.phi).is_float() {
            return;
        }
        let cycle = header.cycle(plan);
        let is_strict = cycle.iter().any(|&link| {
            matches!(plan[link].op, Op::Binary(_) | Op::Ternary(_))
                && !plan[link].flags.contains(Flags::REASSOC)
        });
        if is_strict && keeps_strict_chains {
            cycle.iter().for_each(|&link| fuse(plan, link, &cycle));
        } else if is_strict || is_in_loop {
            cycle.iter().for_each(|&link| split(plan, link, &cycle));
        }
    });
}

fn split(plan: &mut Plan, link: Value, cycle: &Values) {
    let Recipe { ty, flags, source, .. } = plan[link];
    if let (&FMULADD, &[a, b, sum]) = (&plan[link].op, &plan[link].operands[..])
        && !cycle.contains(&a)
        && !cycle.contains(&b)
    {
        let product = Builder::before(plan, link).binary_with(Binary::FMul, a, b, flags);
        let add = Recipe::new(Op::Binary(Binary::FAdd), ty, &[sum, product]);
        plan.replace(link, add.with_flags(flags).with_source(source));
    }
}

fn fuse(plan: &mut Plan, link: Value, cycle: &Values) {
    let contracts = |value: Value, op| {
        plan[value].op == Op::Binary(op)
            && plan[value].mask.is_none()
            && plan[value].flags.contains(Flags::CONTRACT)
    };
    let is_product = |x: Value| contracts(x, Binary::FMul) && plan.users(x).len() == 1 && !cycle.contains(&x);
    let subtracts = contracts(link, Binary::FSub);
    let (sum, product) = match plan[link].operands[..] {
        _ if !subtracts && !contracts(link, Binary::FAdd) => return,
        [x, y] if is_product(y) => (x, y),
        [x, y] if is_product(x) && !subtracts => (y, x),
        _ => return,
    };
    let Recipe { ty, flags, source, .. } = plan[link];
    let &[mut a, b] = &plan[product].operands[..] else { return };
    if subtracts {
        a = Builder::before(plan, link).unary(Unary::FNeg, a);
    }
    let fused = Recipe::new(FMULADD, ty, &[a, b, sum]).with_flags(flags & plan[product].flags);
    plan.replace(link, fused.with_source(source));
}
