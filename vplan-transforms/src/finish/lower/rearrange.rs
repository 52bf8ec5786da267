//! Spells each movement of a fixed vector's lanes as shuffles.
//!
//! ```text
//! %w = interleave <2 x i32> %a, %b, %c    =>    %ab = shuffle %a, %b, [0, 1, 2, 3]
//!                                               %c_ = shuffle %c, poison, [0, 1, _, _]
//!                                               %w = shuffle %ab, %c_, [0, 2, 4, 1, 3, 5]
//! ```
//!
//! That is the form in which back ends find their interleaving stores.

use vplan_core::{Cast, Emit, Op, Recipe, Target, Value};

use crate::copy::Out;
use crate::lanes::{self, Positions};

pub(super) fn as_shuffle(recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    if !lanes::is_rearrangement(recipe) || matches!(recipe.op, Op::Shuffle(_)) {
        return None;
    }
    let (count, each) = (recipe.operands.len() as u32, lanes::length(out.plan(), recipe.first()));
    Some(match recipe.op {
        Op::Concat => joined(&recipe.operands, &|lane| lane, out),
        Op::Interleave => joined(&recipe.operands, &|lane| lane % count * each + lane / count, out),
        _ => lanes::assemble(out, recipe.ty.element(), lanes::sources(out.plan(), recipe)),
    })
}

/// All the lanes of `parts`, each from the given `position` among them.
fn joined(parts: &[Value], position: &dyn Fn(u32) -> u32, out: &mut Out<'_>) -> Value {
    let [first, _, ..] = *parts else { return parts[0] };
    let count = lanes::length(out.plan(), first) * parts.len() as u32;
    let (front, back) = parts.split_at(parts.len().next_power_of_two() / 2);
    let [front, back] = [front, back].map(|half| joined(half, &|lane| lane, out));
    let back = lanes::fitted(out, back, lanes::length(out.plan(), front));
    out.shuffle(front, back, &(0..count).map(|lane| Some(position(lane))).collect::<Positions>())
}

/// A lane that is extracted and broadcast never has to leave the vector registers.
pub(super) fn splat_of_lane(splat: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let (vector, at) = lanes::extracted(out.plan(), &out.plan()[splat.first()])?;
    let count = splat.ty.fixed_lanes().filter(|_| out.ty(vector) == splat.ty)?;
    Some(lanes::pick(out, vector, count, |_| Some(at)))
}

/// A `trunc` or a `zext` as the shuffle that it amounts to, if the target prefers that.
pub(super) fn cast(recipe: &Recipe, cast: Cast, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (x, count) = (recipe.first(), recipe.ty.fixed_lanes()?);
    let (narrow, wide) = match cast {
        Cast::Trunc => (recipe.ty, out.ty(x)),
        Cast::ZExt => (out.ty(x), recipe.ty),
        _ => return None,
    };
    let parts = wide.bits() / narrow.bits();
    let is_whole = narrow.bits().is_multiple_of(8) && wide.bits().is_multiple_of(narrow.bits());
    let all = narrow.with_lanes(narrow.lanes()?.checked_times(parts)?);
    let (result, operand) = if cast == Cast::Trunc { (all, wide) } else { (wide, all) };
    if !is_whole
        || !target.prefers_shuffle(cast, recipe.ty, out.ty(x))
        || !target.supports(&Op::Cast(Cast::Bitcast), result, operand)
    {
        return None;
    }
    let lowest = out.plan().layout().byte_order.position(0, parts);
    if cast == Cast::Trunc {
        let all = out.bitcast(x, all);
        return Some(lanes::pick(out, all, count, |lane| Some(lane * parts + lowest)));
    }
    let position = |lane| Some(lane / parts + if lane % parts == lowest { 0 } else { count });
    let zeros = out.int(narrow, 0);
    let woven = out.shuffle(x, zeros, &(0..count * parts).map(position).collect::<Positions>());
    Some(out.bitcast(woven, wide))
}
