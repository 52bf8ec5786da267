//! The lanewise operations on [`Lane`]s: [`eval`] gives the bits, and this their certainty.

use super::Certainty::{self, Arbitrary, Exact, Near, Unknown};
use super::Lane;
use crate::eval::{self, to_f64};
use crate::{Binary, Cast, Flags, Predicate, Ternary, Type, Unary, truncate};

/// What `freeze` makes of poison, cut to the lane's width. It is odd, so a frozen condition is true.
const FROZEN: u64 = 0x5a5a_5a5a_5a5a_5a5b;

pub(super) fn unary(op: Unary, ty: Type, flags: Flags, x: Lane) -> Lane {
    use Unary::*;
    if op == Freeze && x.is_poison() {
        return Lane { bits: truncate(FROZEN, ty.bits()), certainty: Arbitrary };
    }
    let result = Lane::from(eval::unary(op, ty, flags, x.bits));
    match op {
        Freeze => x,
        FNeg | FAbs => passed_on(ty, flags, result.loosened(x.certainty)),
        Sqrt | Exp | Exp2 | Log | Log2 | Log10 | Sin | Cos if flags.contains(Flags::AFN) => {
            computed(ty, flags, &[x], result).loosened(Near)
        }
        _ if ty.is_float() => computed(ty, flags, &[x], result),
        _ => result.loosened(x.certainty),
    }
}

/// `chained` says that the operation may be one link of a longer product.
pub(super) fn binary(op: Binary, ty: Type, flags: Flags, x: Lane, y: Lane, chained: bool) -> Lane {
    use Binary::*;
    let result = Lane::from(eval::binary(op, ty, flags, x.bits, y.bits));
    if !ty.is_float() {
        let certainty = x.certainty.or(y.certainty);
        let decides =
            |lane: Lane| lane.is_exact() && lane.bits == truncate(if op == Or { !0 } else { 0 }, ty.bits());
        let decided = matches!((op, certainty), (And | Or, Arbitrary)) && (decides(x) || decides(y));
        return if decided { result } else { result.loosened(certainty) };
    }
    let is_zero = |lane: Lane| to_f64(ty, lane.bits) == 0.0;
    let latitude = match op {
        FDiv | Pow | CopySign if !y.is_exact() || (is_zero(y) && flags.contains(Flags::NSZ)) => Arbitrary,
        Pow if !x.is_exact() => Arbitrary,
        Pow if flags.contains(Flags::AFN) => Near,
        FDiv if flags.intersects(Flags::ARCP | Flags::AFN) => Near,
        // Zero hides how large the other factors grow, and they may be multiplied first.
        FMul if chained && is_zero(result) && flags.contains(Flags::REASSOC) => Unknown,
        FAdd | FSub | FMul => rounding_latitude(ty, flags, &[x, y, result]),
        MinNum | MaxNum if is_zero(x) && is_zero(y) && x.bits != y.bits => Near,
        _ => Exact,
    };
    computed(ty, flags, &[x, y], result).loosened(latitude)
}

pub(super) fn ternary(op: Ternary, ty: Type, flags: Flags, [x, y, z]: [Lane; 3]) -> Lane {
    let evaluate = |op| Lane::from(eval::ternary(op, ty, flags, x.bits, y.bits, z.bits));
    let result = evaluate(op);
    if !ty.is_float() {
        return result.loosened(x.certainty.or(y.certainty).or(z.certainty));
    }
    let fusing = if op == Ternary::FMulAdd && evaluate(Ternary::Fma) != result { Arbitrary } else { Exact };
    computed(ty, flags, &[x, y, z], result).loosened(fusing.or(rounding_latitude(
        ty,
        flags,
        &[x, y, z, result],
    )))
}

pub(super) fn compare(predicate: Predicate, ty: Type, flags: Flags, x: Lane, y: Lane) -> Lane {
    let result = Lane::from(eval::compare(predicate, ty, flags, x.bits, y.bits).map(u64::from));
    result.loosened(as_number(ty, x).or(as_number(ty, y)))
}

pub(super) fn cast(cast: Cast, from: Type, to: Type, flags: Flags, x: Lane) -> Lane {
    let result = Lane::from(eval::cast(cast, from, to, flags, x.bits));
    match cast {
        Cast::FpExt | Cast::FpTrunc if x.is_exact() => computed(to, flags, &[], result),
        Cast::FpExt | Cast::FpTrunc => result.loosened(as_number(from, x).or(Near)),
        _ => result.loosened(as_number(from, x)),
    }
}

pub(super) fn select(ty: Type, flags: Flags, condition: Lane, x: Lane, y: Lane) -> Lane {
    let chosen = if condition.bits != 0 { x } else { y };
    let chosen = if condition.is_exact() { chosen } else { chosen.loosened(condition.certainty) };
    if flags.is_empty() || !ty.is_float() {
        return chosen;
    }
    let kept = eval::unary(Unary::FAbs, ty, flags, chosen.bits).is_some();
    if kept { passed_on(ty, flags, chosen) } else { Lane::POISON }
}

/// The certainty of a lane's value as a number, to which neither a zero's sign nor the kind of NaN
/// matters.
fn as_number(ty: Type, lane: Lane) -> Certainty {
    match lane.certainty {
        Near if is_zero_or_nan(ty, lane) => Exact,
        certainty => certainty.spread(),
    }
}

fn is_zero_or_nan(ty: Type, lane: Lane) -> bool {
    let x = to_f64(ty, lane.bits);
    x == 0.0 || x.is_nan()
}

/// A float that keeps the bits of an operand, apart from what `nsz` permits.
fn passed_on(ty: Type, flags: Flags, lane: Lane) -> Lane {
    if flags.contains(Flags::NSZ) && to_f64(ty, lane.bits) == 0.0 { lane.loosened(Near) } else { lane }
}

/// A float computed from `operands`.
fn computed(ty: Type, flags: Flags, operands: &[Lane], mut result: Lane) -> Lane {
    let mut either_zero = flags.contains(Flags::NSZ);
    for &operand in operands {
        either_zero |= !operand.is_exact();
        result = result.loosened(as_number(ty, operand));
    }
    let x = to_f64(ty, result.bits);
    if x.is_nan() || (x == 0.0 && either_zero) { result.loosened(Near) } else { result }
}

/// What `reassoc` and `contract` permit, given an operation's operands and result. They permit
/// nothing among numbers so round and small that sums of hundreds of them are exact in any order.
fn rounding_latitude(ty: Type, flags: Flags, numbers: &[Lane]) -> Certainty {
    if !flags.intersects(Flags::REASSOC | Flags::CONTRACT) {
        return Exact;
    }
    let (units, limit) = match ty.bits() {
        16 => (1.0, 32.0),
        32 => (4.0, 16384.0),
        _ => (256.0, 1e9),
    };
    let is_round = |lane: &Lane| {
        let x = to_f64(ty, lane.bits);
        x.abs() <= limit && (x * units).fract() == 0.0
    };
    if numbers.iter().all(is_round) { Exact } else { Unknown }
}
