//! Reads a bitmap as the mask that it is, and writes a mask as one.
//!
//! ```text
//! %r = interleave %bytes, … eight times
//! %b = and (lshr %r, [0, 1, …, 7, 0, 1, …]), 1    =>    %b = zext (bitcast %bytes to <vf x i1>)
//!
//! %w = reduce or 0, (select %m, [1, 2, 4, …], 0)  =>    %w = zext (bitcast %m to i16)
//! ```

use vplan_core::{Binary, Builder, Cast, Emit, Op, Plan, Target, Type, Value};

use super::{operands_of, supersede, vector_recipes};
use crate::analysis::updates::masks_are_bitmaps;
use crate::lanes::constant_lane;
use crate::pattern::{Pattern, any, constant, exactly, reduce, select, shl, zext};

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

pub(super) fn write_bitmaps(plan: &mut Plan, target: &dyn Target) {
    let flags = select(any, constant, exactly(0));
    let shifted = shl(zext(any), constant);
    let bitmap = |sum: Value| {
        let (op, _, terms) = reduce(any, any).of(plan, sum)?;
        let (ty, count) = (plan.ty(terms), plan.ty(terms).fixed_lanes()?);
        let ((mask, bits), shifts) = match flags.of(plan, terms) {
            Some((mask, bits, ())) => ((mask, bits), false),
            None => (shifted.of(plan, terms)?, true),
        };
        let is_own =
            |lane| constant_lane(&plan[bits], lane) == Some(if shifts { lane.into() } else { 1 << lane });
        let fits = plan.ty(mask) == ty.mask() && (8..=ty.bits()).contains(&count) && count.is_power_of_two();
        (matches!(op, Binary::Or | Binary::Add) && fits && (0..count).all(is_own))
            .then_some((sum, op, mask, count))
    };
    let found: Vec<_> = plan.blocks().flat_map(|block| plan.recipes(block)).filter_map(bitmap).collect();
    for (sum, op, mask, count) in found {
        if masks_are_bitmaps(plan, target) {
            let (start, ty, mut b) = (plan[sum].first(), plan.ty(sum), Builder::before(plan, sum));
            let bits = b.bitcast(mask, Type::int(count));
            let bits = b.resize(bits, ty, false);
            let total = b.binary(op, start, bits);
            supersede(plan, sum, total);
        }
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
        return Some((shifted_down(plan[test].first()).filter(|_| plan.ty(test).is_bool())?, None));
    };
    [(x, y), (y, x)].into_iter().find_map(|(value, bit)| match operands_of(plan, bit, Binary::Shl) {
        Some([one, by]) if plan.as_const(one) == Some(1) => Some((words_of(plan, value, by)?, Some(bit))),
        _ => Some((shifted_down(value).filter(|_| plan.as_const(bit) == Some(1))?, None)),
    })
}

/// The words that `repeated` holds once for each of their bits, if `by` numbers those bits.
fn words_of(plan: &Plan, repeated: Value, by: Value) -> Option<Value> {
    let inner = |value: Value, casts: &[Cast]| match plan[value].op {
        Op::Cast(cast) if casts.contains(&cast) && plan.ty(value).bits() >= 8 => plan[value].first(),
        _ => value,
    };
    let repeated = &plan[inner(repeated, &[Cast::ZExt, Cast::SExt])];
    let [steps, last] = operands_of(plan, inner(by, &[Cast::ZExt, Cast::Trunc]), Binary::And)?;
    let (words, width) = (*repeated.operands.first()?, repeated.ty.bits());
    let is_spread = repeated.op == Op::Interleave && repeated.operands[..] == vec![words; width as usize];
    let numbers_bits = plan[steps].op == Op::StepVector && plan.as_const(last) == Some(u64::from(width) - 1);
    (is_spread && numbers_bits).then_some(words)
}
