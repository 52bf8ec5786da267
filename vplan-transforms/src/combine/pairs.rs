//! Multiplies and adds two terms of a sum at once, where their factors have 16 bits and the sum more.
//!
//! ```text
//! %p = mul (sext %a), 3                 %ab = bitcast (interleave %a, %b) to <vf x i32>
//! %q = mul (sext %b), -11         =>    %s = dothalves %ab, (-11 << 16 | 3)
//! %s = add %p, %q
//! ```
//!
//! That is the tap of a filter, or a row of a colour matrix. Factors that were neighbours in memory
//! need no shuffle at all.

use vplan_core::{Binary, Builder, Emit, Op, Plan, Recipe, Target, Type, Value};

use super::{supersede, terms_of_sums, vector_recipes};
use crate::cleanup::remove_dead_recipes;
use crate::facts::{Ranges, demanded_bits};
use crate::fold::resized;
use crate::lanes::is_uniform;
use crate::pattern::{Pattern, any, deinterleave, extended, mul};

/// The users of a sum are followed this far to see which of its bits matter.
const DEPTH: u32 = 5;

pub(super) fn form_pair_products(plan: &mut Plan, target: &dyn Target) {
    let is_sum = |recipe: &Recipe| recipe.op == Op::Binary(Binary::Add) && recipe.ty.bits() == 32;
    let (mut ranges, stamp) = (Ranges::default(), plan.stamp());
    for root in vector_recipes(plan, |recipe| is_sum(recipe) && recipe.mask.is_none()) {
        // A sum that goes on is no root, and the terms of a reduction have instructions of their own.
        let goes_on = |user: Value| is_sum(&plan[user]) || matches!(plan[user].op, Op::Reduce(_));
        let is_carried = plan.users(root).any(|user| plan[user].op == Op::Phi);
        let ty = plan.ty(root);
        if is_carried
            || plan.users(root).all(goes_on)
            || !target.supports(&Op::Binary(Binary::DotHalves), ty, ty)
        {
            continue;
        }
        let (mut products, mut others) = (Vec::new(), Vec::new());
        for term in terms_of_sums(plan, plan[root].operands.to_vec()) {
            match factors(plan, &mut ranges, term) {
                Some(factors) => products.push((factors, term)),
                None => others.push(term),
            }
        }
        let fits_half = [true, false].into_iter().any(|signed| ranges.of(plan, root).fits(16, signed));
        if products.len() < 2 || fits_half || needed_bits(plan, &mut ranges, root, DEPTH) <= 16 {
            continue;
        }
        products.sort_by_key(|&([x, _], _)| field(plan, x));
        let (pairs, odd) = products.as_chunks();
        let mut b = Builder::before(plan, root);
        let mut terms: Vec<Value> = odd.iter().map(|&(_, term)| term).collect();
        for &[(these, _), (those, _)] in pairs {
            let [x, y] = [0, 1].map(|at| paired(&mut b, [these[at], those[at]]));
            terms.push(b.binary(Binary::DotHalves, x, y));
        }
        let sum = terms.into_iter().chain(others).reduce(|x, y| b.binary(Binary::Add, x, y));
        supersede(plan, root, sum.expect("it has a pair"));
    }
    if plan.stamp() != stamp {
        remove_dead_recipes(plan, &[]);
    }
}

/// The factors of `term`, the one that varies first, if both are at hand as signed 16-bit numbers.
fn factors(plan: &Plan, ranges: &mut Ranges, term: Value) -> Option<[Value; 2]> {
    let (x, y) = mul(any, any).used_once().of(plan, term)?;
    let is_fixed = |factor: Value| is_uniform(plan, factor) || plan[factor].op.is_constant();
    let is_at_hand = |factor| is_fixed(factor) || extended(any).matches(plan, factor);
    let fit = ranges.all_fit(plan, &[x, y], 16, true) && (is_at_hand(x) || is_at_hand(y));
    fit.then_some(if is_fixed(x) { [y, x] } else { [x, y] })
}

fn needed_bits(plan: &Plan, ranges: &mut Ranges, value: Value, depth: u32) -> u32 {
    let mut most = 0;
    for user in plan.users(value) {
        let own =
            if depth > 0 && plan.ty(user).is_int() { needed_bits(plan, ranges, user, depth - 1) } else { 64 };
        let position = plan[user].operands.iter().rposition(|&operand| operand == value).unwrap_or(0);
        most = most.max(demanded_bits(plan, ranges, user, position, own));
    }
    most.min(plan.ty(value).bits())
}

/// The records of which `factor` is an extended field, and the number of that.
fn field(plan: &Plan, factor: Value) -> Option<(Value, u32)> {
    extended(deinterleave(any)).of(plan, factor).map(|(field, _)| field)
}

/// The two `factors` as the halves of each lane, in the order of their addresses.
fn paired(b: &mut Builder<'_>, factors: [Value; 2]) -> Value {
    let (plan, ty) = (b.plan(), b.ty(factors[0]));
    if factors.iter().all(|&factor| is_uniform(plan, factor)) {
        let low = plan.layout().byte_order.position(0, 2) as usize;
        if let [Some(low), Some(high)] = [low, 1 - low].map(|at| plan.as_const(factors[at])) {
            return b.constant(ty, high << 16 | low & 0xffff);
        }
        let [low, high] = [low, 1 - low].map(|at| match b.plan()[factors[at]].op.clone() {
            Op::Splat => b.plan()[factors[at]].first(),
            constant => b.op(constant, Type::I32, &[]),
        });
        let (low, high) = (b.binary_int(Binary::And, low, 0xffff), b.binary_int(Binary::Shl, high, 16));
        let both = b.binary(Binary::Or, low, high);
        return b.splat(both, ty.lanes().expect("it is a vector"));
    }
    let twice = ty.lanes().map(|lanes| lanes.times(2));
    let (narrow, signed) = match factors.map(|factor| extended(any).of(plan, factor)) {
        [Some((x, signed)), Some((y, same))] if signed == same && plan.ty(x) == plan.ty(y) => {
            ([x, y], signed)
        }
        _ => (factors.map(|factor| resized(b, factor, 16, true)), true),
    };
    let woven = match factors.map(|factor| field(b.plan(), factor)) {
        [Some((records, 0)), Some((same, 1))]
            if records == same && b.ty(records) == b.ty(narrow[0]).with_lanes(twice) =>
        {
            records
        }
        _ => b.op(Op::Interleave, b.ty(narrow[0]).with_lanes(twice), &narrow),
    };
    let halves = b.resize(woven, Type::I16, signed);
    b.bitcast(halves, ty)
}
