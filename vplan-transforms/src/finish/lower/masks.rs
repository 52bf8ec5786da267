//! Expands the operations that make, count and obey masks.
//!
//! ```text
//! %m = active-lane-mask %i, %n    =>    %m = icmp slt [0, 1, 2, 3], (broadcast min(%n - %i, …))
//! %k = count-active-lanes %m            %k = ctpop (bitcast %m to i4)
//! ```

use vplan_core::{
    AccessForm, Binary, Cast, Emit, Feature, Flags, Op, Predicate, Recipe, Target, Type, Unary, Value,
};

use super::per_lane::fold_lanes;
use crate::copy::{Out, Values};
use crate::finish::split;
use crate::floats::FloatRules;
use crate::lanes;
use crate::pattern::{Pattern, any, bitcast};

/// Masks the second operand if some value of it changes nothing, which keeps the select off a
/// loop-carried chain. A machine with mask registers does the select on the result for free.
pub(super) fn masked_binary(
    recipe: &Recipe,
    op: Binary,
    target: &dyn Target,
    out: &mut Out<'_>,
) -> Option<Value> {
    use Binary::*;
    let (ty, flags, mask) = (recipe.ty, recipe.flags, recipe.mask?);
    let [x, mut y] = recipe.unpack();
    let neutral = match op {
        _ if op.is_division() => Some(1),
        // An idle lane is divided by one, which raises no flag.
        FDiv | FRem => FMul.identity(ty, flags),
        _ if target.has_mask_registers() && ty.is_vector() => None,
        _ if ty.is_float() && target.has(Feature::StrictFloats) => None,
        Sub | Shl | LShr | AShr | UAddSat | SAddSat | USubSat | SSubSat => Some(0),
        FSub if flags.contains(Flags::REASSOC) => Some(0),
        FAdd if flags.contains(Flags::REASSOC) => op.identity(ty, flags),
        _ if ty.is_int() => op.identity(ty, flags),
        _ => None,
    };
    if let Some(bits) = neutral {
        let neutral = out.constant(ty, bits);
        y = out.select(mask, y, neutral);
    }
    let keeps_x =
        neutral.is_some() && !matches!(op, URem | SRem | FDiv | FRem) && !(op == SDiv && ty.is_bool());
    let result = out.binary_with(op, x, y, if keeps_x { flags - Flags::NNAN - Flags::NINF } else { flags });
    Some(if keeps_x { result } else { out.select(mask, result, x) })
}

/// Makes and obeys the mask of a group of three, five or more fields in parts that mask registers can
/// hold. A host would go lane by lane.
pub(super) fn split_odd(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let mask = match recipe.op {
        Op::LaneMask => recipe.ty,
        Op::Select if recipe.ty.is_bool() => recipe.ty,
        Op::Load | Op::Store if AccessForm::of(out.plan(), recipe).0 == AccessForm::Masked => {
            out.ty(recipe.mask?)
        }
        _ => return None,
    };
    let count = mask.fixed_lanes().filter(|count| count.is_multiple_of(4) && !count.is_power_of_two())?;
    target
        .has_mask_registers()
        .then(|| split::split(recipe, count >> count.trailing_zeros(), FloatRules::of(target), out))?
}

pub(super) fn lane_mask(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let lanes = recipe.ty.lanes().expect("a mask has lanes");
    let [base, limit] = recipe.unpack().map(|operand| out.resize(operand, Type::I64, false));
    let Some(count) = lanes.as_fixed() else {
        let remaining = out.binary(Binary::USubSat, limit, base);
        let (steps, remaining) =
            (out.op(Op::StepVector, Type::I64.with_lanes(lanes), &[]), out.splat(remaining, lanes));
        return out.compare(Predicate::Ult, steps, remaining);
    };
    if target.has_mask_registers()
        && count <= 64
        && starts_low(out)
        && target.supports(&Op::Cast(Cast::Bitcast), recipe.ty, Type::int(count))
    {
        let remaining = out.binary(Binary::USubSat, limit, base);
        let (active, all) =
            (out.binary_int(Binary::UMin, remaining, count.into()), out.int(Type::I64, count.into()));
        let (ones, inactive) =
            (out.constant(Type::I64, u64::MAX >> (64 - count)), out.binary(Binary::Sub, all, active));
        let mut bits = out.binary(Binary::LShr, ones, inactive);
        if count == 64 {
            let is_empty = out.compare_int(Predicate::Eq, active, 0);
            bits = out.select(is_empty, active, bits);
        }
        let bits = out.resize(bits, Type::int(count), false);
        return out.bitcast(bits, recipe.ty);
    }
    // The lanes fill one register. The parts of an unrolled mask differ only in their constant steps.
    let lane = Type::int(
        (target.vector_bits() / count).next_power_of_two().clamp(if count < 128 { 8 } else { 16 }, 64),
    );
    let most = (1u64 << (lane.bits().min(32) - 1)) - 1;
    let (first, remaining) = match out.plan().as_const(base) {
        Some(first) if first <= most - u64::from(count) => (first, limit),
        _ => (0, out.binary(Binary::USubSat, limit, base)),
    };
    let remaining = out.binary_int(Binary::UMin, remaining, most as i64);
    let remaining = out.resize(remaining, lane, false);
    let remaining = out.splat(remaining, lanes);
    let steps = lanes::constant(out, lane.with_lanes(lanes), (first..first + u64::from(count)).map(Some));
    out.compare(Predicate::Slt, steps, remaining)
}

/// Whether the first lane of a mask is the lowest bit of the integer that it is cast to.
fn starts_low(out: &Out<'_>) -> bool {
    out.plan().layout().byte_order.position(0, 2) == 0
}

/// Chooses between two masks that were integers while they still are, which takes no branch.
pub(super) fn select_bits(select: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let (&[condition, x, y], count) = (&select.operands[..], select.ty.fixed_lanes()?) else { return None };
    let was_integer =
        |mask: Value| bitcast(any).of(out.plan(), mask).is_some_and(|bits| !out.ty(bits).is_vector());
    let is_whole = |mask| was_integer(mask) || out.plan()[mask].op.is_constant() && !has_poison(mask, out);
    let is_wanted = select.ty.is_bool() && !out.ty(condition).is_vector() && was_integer(y) && is_whole(x);
    is_wanted.then(|| {
        let [x, y] = [x, y].map(|mask| out.bitcast(mask, Type::int(count)));
        let bits = out.select(condition, x, y);
        out.bitcast(bits, select.ty)
    })
}

fn has_poison(constant: Value, out: &Out<'_>) -> bool {
    (0..lanes::length(out.plan(), constant))
        .any(|lane| lanes::constant_lane(&out.plan()[constant], lane).is_none())
}

/// The type of the fewest equal integers with a bit for each lane of a fixed `mask`, if the target
/// can cast it to them.
pub(super) fn bits_type(mask: Type, target: &dyn Target) -> Option<Type> {
    let count = mask.fixed_lanes()?;
    let each = (1..=count.min(64)).rev().find(|&each| count.is_multiple_of(each))?;
    Some(Type::int(each))
        .filter(|&bits| target.supports(&Op::Cast(Cast::Bitcast), bits, lanes::resized(mask, each)))
}

/// A mask as integers of its [`bits_type`].
pub(super) fn mask_bits(mask: Value, target: &dyn Target, out: &mut Out<'_>) -> Option<Values> {
    let bits = bits_type(out.ty(mask), target)?;
    let parts = split::parts(out, mask, lanes::length(out.plan(), mask) / bits.bits());
    Some(parts.into_iter().map(|part| out.bitcast(part, bits)).collect())
}

pub(super) fn count_true(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let (mask, none) = (recipe.first(), out.int(recipe.ty, 0));
    let Some(words) = mask_bits(mask, target, out) else {
        let ones = out.resize(mask, recipe.ty, false);
        return out.reduce(Binary::Add, none, ones, Flags::empty());
    };
    words.into_iter().fold(none, |total, bits| {
        let bits = out.resize(bits, if out.ty(bits).bits() > 32 { Type::I64 } else { Type::I32 }, false);
        let count = out.unary(Unary::Ctpop, bits);
        let count = out.resize(count, recipe.ty, false);
        out.binary(Binary::Add, total, count)
    })
}

pub(super) fn first_true(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let mask = recipe.first();
    let first = if let Some(words) = mask_bits(mask, target, out) {
        let each = out.ty(words[0]).bits().into();
        let scan = if starts_low(out) { Unary::Cttz } else { Unary::Ctlz };
        let mut later = None;
        for &bits in words.iter().rev() {
            let here = out.unary(scan, bits);
            let here = out.resize(here, Type::I64, false);
            later = Some(later.map_or(here, |later| {
                let (is_later, later) =
                    (out.compare_int(Predicate::Eq, bits, 0), out.binary_int(Binary::Add, later, each));
                out.select(is_later, later, here)
            }));
        }
        later.expect("a mask has lanes")
    } else {
        let lanes = out.ty(mask).lanes().expect("a mask has lanes");
        let end = out.lane_count(lanes, Type::I64);
        fold_lanes(out, lanes, [end], |out, lane, [first]| {
            let (is_true, earlier) = (out.extract(mask, lane), out.binary(Binary::UMin, first, lane));
            [out.select(is_true, earlier, first)]
        })[0]
    };
    out.resize(first, recipe.ty, false)
}

/// The mask that a vector of words is the bitmap of, where masks are vectors too: each lane gets the
/// byte that holds its bit, and tests that.
pub(super) fn of_bitmap(bitcast: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (words, count) = (out.ty(bitcast.first()), bitcast.ty.fixed_lanes()?);
    let is_bitmap = bitcast.ty.is_bool() && words.is_int() && words.bits().is_multiple_of(8);
    let is_little = out.plan().layout().byte_order == vplan_core::ByteOrder::Little;
    (is_bitmap && is_little && !target.has_mask_registers()).then(|| {
        let bytes = out.bitcast(bitcast.first(), lanes::resized(Type::I8, count / 8));
        let spread = lanes::pick(out, bytes, count, |lane| Some(lane / 8));
        let bits = lanes::constant(out, out.ty(spread), (0..count).map(|lane| Some(1 << (lane % 8))));
        let tested = out.binary(Binary::And, spread, bits);
        out.compare(Predicate::Eq, tested, bits)
    })
}
