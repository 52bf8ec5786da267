//! Reads a bitmap as the mask that it is.
//!
//! ```text
//! %r = interleave %bytes, … eight times
//! %b = and (lshr %r, [0, 1, …, 7, 0, 1, …]), 1    =>    %b = zext (bitcast %bytes to <vf x i1>)
//! ```

use vplan_core::{Binary, Builder, Cast, Emit, Op, Plan, Target, Value};

use super::{operands_of, supersede, vector_recipes};
use crate::analysis::updates::masks_are_bitmaps;

pub(super) fn read_bitmaps(plan: &mut Plan, target: &dyn Target) {
    let repeats = |value| plan[value].op == Op::Interleave && plan[value].operands.len() >= 8;
    if !masks_are_bitmaps(plan, target) || !plan.blocks().any(|block| plan.recipes(block).any(repeats)) {
        return;
    }
    for test in
        vector_recipes(plan, |recipe| matches!(recipe.op, Op::Binary(Binary::And) | Op::Cast(Cast::Trunc)))
    {
        let Some((words, if_set)) = tested_words(plan, test) else { continue };
        let (ty, mut b) = (plan.ty(test), Builder::before(plan, test));
        let mask = b.bitcast(words, ty.mask());
        let [one, zero] = [1, 0].map(|number| b.int(ty, number));
        let bit = if ty.is_bool() { mask } else { b.select(mask, if_set.unwrap_or(one), zero) };
        supersede(plan, test, bit);
    }
}

/// The words of which `test` takes one bit in each lane, and what it gives for a set bit if not 1.
fn tested_words(plan: &Plan, test: Value) -> Option<(Value, Option<Value>)> {
    let shifted_down = |value| {
        let [words, by] =
            operands_of(plan, value, Binary::LShr).or(operands_of(plan, value, Binary::AShr))?;
        words_of(plan, words, by)
    };
    let Some([x, y]) = operands_of(plan, test, Binary::And) else {
        return Some((shifted_down(plan[test].operands[0]).filter(|_| plan.ty(test).is_bool())?, None));
    };
    [(x, y), (y, x)].into_iter().find_map(|(value, bit)| match operands_of(plan, bit, Binary::Shl) {
        Some([one, by]) if plan.as_const(one) == Some(1) => Some((words_of(plan, value, by)?, Some(bit))),
        _ => Some((shifted_down(value).filter(|_| plan.as_const(bit) == Some(1))?, None)),
    })
}

/// The words that `repeated` holds once for each of their bits, if `by` numbers those bits.
fn words_of(plan: &Plan, repeated: Value, by: Value) -> Option<Value> {
    let inner = |value: Value, casts: &[Cast]| match plan[value].op {
        Op::Cast(cast) if casts.contains(&cast) && plan.ty(value).bits() >= 8 => plan[value].operands[0],
        _ => value,
    };
    let repeated = &plan[inner(repeated, &[Cast::ZExt, Cast::SExt])];
    let [steps, last] = operands_of(plan, inner(by, &[Cast::ZExt, Cast::Trunc]), Binary::And)?;
    let (words, width) = (*repeated.operands.first()?, repeated.ty.bits());
    let is_spread = repeated.op == Op::Interleave && repeated.operands[..] == vec![words; width as usize];
    let numbers_bits = plan[steps].op == Op::StepVector && plan.as_const(last) == Some(u64::from(width) - 1);
    (is_spread && numbers_bits).then_some(words)
}
