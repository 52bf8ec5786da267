//! Splits each multiply-add on a chain that is reduced in the loop, so that every link is one
//! operation. A true `fma` rounds once, and is never split.
//!
//! ```text
//! %s1 = fmuladd %a, %b, %s0    =>    %p = fmul %a, %b
//!                                    %s1 = fadd %s0, %p
//! ```

use vplan_core::{Binary, Block, Builder, Emit, Flags, Op, Placement, Plan, Recipe, Ternary};

use super::cycles::for_each_header_phi;

const FMULADD: Op = Op::Ternary(Ternary::FMulAdd);

pub(super) fn split_fmuladd(plan: &mut Plan, only: Option<Block>, placement: Placement) {
    if !plan.blocks().flat_map(|block| plan.recipes(block)).any(|value| plan[value].op == FMULADD) {
        return;
    }
    for_each_header_phi(plan, only, |plan, header| {
        if !plan.ty(header.phi).is_float() {
            return;
        }
        let cycle = header.cycle(plan);
        let is_ordered = |&link| {
            matches!(plan[link].op, Op::Binary(_) | Op::Ternary(_))
                && !plan[link].flags.contains(Flags::REASSOC)
        };
        if placement != Placement::InLoop && !cycle.iter().any(is_ordered) {
            return;
        }
        for &link in &cycle {
            let Recipe { ty, flags, source, .. } = plan[link];
            if let (Op::Ternary(Ternary::FMulAdd), &[a, b, sum]) = (&plan[link].op, &plan[link].operands[..])
                && !cycle.contains(&a)
                && !cycle.contains(&b)
            {
                let product = Builder::before(plan, link).binary_with(Binary::FMul, a, b, flags);
                let add = Recipe::new(Op::Binary(Binary::FAdd), ty, &[sum, product]);
                plan.replace(link, add.with_flags(flags).with_source(source));
            }
        }
    });
}
