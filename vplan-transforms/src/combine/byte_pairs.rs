//! Multiplies and adds two bytes of a 16-bit sum at once, where their weights are small constants.
//!
//! ```text
//! %a = zext (deinterleave %r, 0 of 2)
//! %b = zext (deinterleave %r, 1 of 2)    =>    %s = dotbytes (bitcast %r to <vf x i16>), (-1 << 8 | 3)
//! %s = sub (mul %a, 3), %b
//! ```
//!
//! That is a short filter on pixels, or the sum or the difference of two neighbours.

use vplan_core::{Binary, Builder, Emit, Op, Plan, Recipe, Target, Type, Value};

use super::{supersede, vector_recipes};
use crate::cleanup::{remove_dead_recipes, share_recipes};
use crate::pattern::{Pattern, add, any, deinterleave, int, mul, shl, sub, zext};

/// Weights that add up to no more than this, with either sign, cannot saturate: 255 * 128 < 2^15.
const MAX_WEIGHTS: i64 = 128;

/// A `term` that is added or taken away, and is so many `times` a byte.
#[derive(Clone, Copy)]
struct Tap {
    term: (Value, Binary),
    byte: Value,
    times: i64,
}

pub(super) fn form_byte_products(plan: &mut Plan, target: &dyn Target) {
    let is_sum = |recipe: &Recipe| {
        matches!(recipe.op, Op::Binary(Binary::Add | Binary::Sub))
            && recipe.ty.bits() == 16
            && recipe.mask.is_none()
    };
    let stamp = plan.stamp();
    for root in vector_recipes(plan, is_sum) {
        let (ty, goes_on) =
            (plan.ty(root), plan.users(root).len() == 1 && plan.users(root).all(|it| is_sum(&plan[it])));
        if goes_on || !target.supports(&Op::Binary(Binary::DotBytes), ty, ty) {
            continue;
        }
        let (mut taps, mut others) = terms(plan, root);
        taps.sort_by_key(|tap| deinterleave(any).of(plan, tap.byte));
        let mut pairs = take_pairs(&mut taps, |a, b| word(plan, [a.byte, b.byte]).is_some());
        // Bytes from elsewhere must first be woven together, which pays only in place of two multiplications.
        let (mut weighty, light): (Vec<_>, Vec<_>) = taps
            .iter()
            .partition(|tap| tap.times.abs() > 2 && deinterleave(any).of(plan, tap.byte).is_none());
        pairs.extend(take_pairs(&mut weighty, |_, _| true));
        others.extend(weighty.iter().chain(&light).map(|tap| tap.term));
        let mut b = Builder::before(plan, root);
        let products: Vec<Value> = pairs.iter().map(|&pair| product(&mut b, pair, ty)).collect();
        if let Some(sum) = products.into_iter().reduce(|x, y| b.binary(Binary::Add, x, y)) {
            let sum = others.into_iter().fold(sum, |sum, (term, sign)| b.binary(sign, sum, term));
            supersede(plan, root, sum);
        }
    }
    if plan.stamp() != stamp {
        share_recipes(plan);
        remove_dead_recipes(plan, &[]);
    }
}

/// The taps of the sum that ends in `root`, and its other terms.
fn terms(plan: &Plan, root: Value) -> (Vec<Tap>, Vec<(Value, Binary)>) {
    let (mut work, mut taps, mut others) = (vec![(root, 1)], Vec::new(), Vec::new());
    while let Some((value, sign)) = work.pop() {
        let (term, is_own) =
            ((value, if sign > 0 { Binary::Add } else { Binary::Sub }), plan.users(value).len() == 1);
        let doubled = shl(zext(any), int).of(plan, value).filter(|(_, by)| (0..7).contains(by));
        let scaled = mul(zext(any), int).of(plan, value).or(doubled.map(|(byte, by)| (byte, 1 << by)));
        let tap = scaled.or_else(|| Some((zext(any).of(plan, value)?, 1)));
        let parts = add(any, any).of(plan, value).map(|parts| (parts, sign));
        match parts.or_else(|| Some((sub(any, any).of(plan, value)?, -sign))) {
            Some(((x, y), second)) if is_own || value == root => work.extend([(y, second), (x, sign)]),
            _ => match tap.filter(|&(byte, times)| plan.ty(byte).bits() == 8 && times.abs() < MAX_WEIGHTS) {
                Some((byte, times)) => taps.push(Tap { term, byte, times: sign * times }),
                None => others.push(term),
            },
        }
    }
    (taps, others)
}

/// Takes out each tap with the one after it, if they `fit` together.
fn take_pairs(taps: &mut Vec<Tap>, fit: impl Fn(Tap, Tap) -> bool) -> Vec<[Tap; 2]> {
    let (mut pairs, mut at) = (Vec::new(), 0);
    while let Some(&[a, b]) = taps.get(at..at + 2) {
        if (a.times + b.times).abs() <= MAX_WEIGHTS && fit(a, b) {
            pairs.push([a, b]);
            taps.drain(at..at + 2);
        } else {
            at += 1;
        }
    }
    pairs
}

/// The records in which two `bytes` are one word, their type as words, and the number of that word.
fn word(plan: &Plan, bytes: [Value; 2]) -> Option<(Value, Type, u32)> {
    let ((records, at), next) =
        (deinterleave(any).of(plan, bytes[0])?, deinterleave(any).of(plan, bytes[1])?);
    let lanes = plan.ty(records).lanes()?;
    let is_even = at % 2 == 0 && lanes.ratio(plan.ty(bytes[0]).lanes()?)? % 2 == 0;
    (is_even && next == (records, at + 1)).then_some((
        records,
        Type::I16.with_lanes(lanes.divided(2)?),
        at / 2,
    ))
}

fn product(b: &mut Builder<'_>, taps: [Tap; 2], ty: Type) -> Value {
    let bytes = taps.map(|tap| tap.byte);
    let (records, all, at) = word(b.plan(), bytes).unwrap_or_else(|| {
        let twice = Type::I8.with_lanes(ty.lanes().map(|lanes| lanes.times(2)));
        (b.op(Op::Interleave, twice, &bytes), ty, 0)
    });
    let words = b.bitcast(records, all);
    let words = if all == ty { words } else { b.op(Op::Deinterleave(at), ty, &[words]) };
    let order = b.plan().layout().byte_order;
    let weights = (0..).zip(taps).map(|(nth, tap)| (tap.times & 0xff) << (8 * order.position(nth, 2)));
    b.binary_int(Binary::DotBytes, words, weights.sum())
}
