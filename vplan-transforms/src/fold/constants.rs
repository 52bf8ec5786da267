//! Works out the recipes whose operands are constants, by the interpreter's rules.
//!
//! ```text
//! %a = stepvector <4 x i32>    =>    <8, 9, 10, 11>
//! %b = add %a, 8
//! ```

use smallvec::SmallVec;
use vplan_core::{Binary, Cast, Emit, Op, Plan, Recipe, Ternary, Unary, Value, eval, truncate};

use crate::lanes::{self, constant_lane};

/// The bits of a lane; `None` is poison.
type Bits = Option<u64>;

#[inline]
pub(super) fn fold(recipe: &Recipe, out: &mut impl Emit) -> Option<Value> {
    let plan = out.plan();
    let is_number = recipe.ty.is_int() || recipe.ty.is_float();
    if !is_number || !recipe.inputs().all(|input| plan[input].op.is_constant()) || recipe.has_effect() {
        return None;
    }
    let is_uniform = |input: Value| !matches!(plan[input].op, Op::ConstVector(_));
    let works_alike = keeps_lanes(plan, recipe) || matches!(recipe.op, Op::Splat | Op::LaneCount(_));
    let count = match recipe.ty.lanes() {
        Some(lanes) if !(works_alike && recipe.inputs().all(is_uniform)) => lanes.as_fixed()?,
        _ => 1,
    };
    let folded: SmallVec<[Bits; 16]> =
        (0..count).map(|lane| fold_lane(plan, recipe, lane)).collect::<Option<_>>()?;
    Some(lanes::constant(out, recipe.ty, folded))
}

fn keeps_lanes(plan: &Plan, recipe: &Recipe) -> bool {
    let regroups = || plan.ty(recipe.first()).lanes() != recipe.ty.lanes();
    recipe.op.is_lanewise() && !(recipe.op == Op::Cast(Cast::Bitcast) && regroups())
}

/// One lane of the result, or `None` if it is better left to the machine.
fn fold_lane(plan: &Plan, recipe: &Recipe, lane: u32) -> Option<Bits> {
    let operand = |position: usize, lane| constant_lane(&plan[recipe.operands[position]], lane);
    let first_lanes = || plan.ty(recipe.first()).fixed_lanes();
    let wrapped = |number: u32| Some(truncate(number.into(), recipe.ty.bits()));
    Some(match recipe.op {
        _ if keeps_lanes(plan, recipe) => evaluate(plan, recipe, |position| operand(position, lane))?,
        _ if lanes::is_rearrangement(recipe) => {
            lanes::source(plan, recipe, lane).and_then(|(vector, at)| constant_lane(&plan[vector], at))
        }
        Op::Cast(Cast::Bitcast) => regroup_bits(plan, recipe, lane)?,
        Op::Splat => operand(0, 0),
        Op::StepVector => wrapped(lane),
        Op::LaneCount(lanes) => wrapped(lanes.as_fixed()?),
        Op::LaneMask => Some((u64::from(lane) < operand(1, 0)?.saturating_sub(operand(0, 0)?)).into()),
        Op::Insert if operand(2, 0)? == u64::from(lane) => operand(1, 0),
        Op::Insert => operand(0, lane),
        Op::CountTrue => {
            wrapped((0..first_lanes()?).map(|lane| operand(0, lane)).sum::<Option<u64>>()? as u32)
        }
        Op::FirstTrue => {
            let count = first_lanes()?;
            wrapped((0..count).find(|&lane| operand(0, lane) != Some(0)).unwrap_or(count))
        }
        Op::Reduce(op) if recipe.ty.is_int() && recipe.mask.is_none() => {
            let combine = |so_far, lane| eval::binary(op, recipe.ty, recipe.flags, so_far, operand(1, lane)?);
            Some((0..plan.ty(recipe.terms()).fixed_lanes()?).try_fold(operand(0, 0)?, combine)?)
        }
        _ => return None,
    })
}

/// One lane of a lanewise `recipe`, from that lane of each `operand`. Leaves alone what is
/// undefined, what gives a NaN, and what machines round differently.
pub(crate) fn evaluate(plan: &Plan, recipe: &Recipe, operand: impl Fn(usize) -> Bits) -> Option<Bits> {
    use Unary::*;
    let (ty, from, flags) = (recipe.ty.element(), plan.ty(recipe.first()).element(), recipe.flags);
    let bits = match recipe.op {
        _ if recipe.mask.is_some() || !(from.is_int() || from.is_float()) => return None,
        Op::Unary(Exp | Exp2 | Log | Log2 | Log10 | Sin | Cos) => return None,
        Op::Binary(Binary::Pow) | Op::Ternary(Ternary::FMulAdd) => return None,
        Op::Unary(Freeze) => Some(operand(0).unwrap_or(0)),
        Op::Select => {
            return Some(operand(0).and_then(|condition| operand(if condition != 0 { 1 } else { 2 })));
        }
        Op::Binary(op) if op.is_division() && eval::is_undefined(op, ty, operand(0)?, operand(1)?) => {
            return None;
        }
        _ if (0..recipe.operands.len()).any(|position| operand(position).is_none()) => None,
        Op::Unary(op) => eval::unary(op, ty, flags, operand(0)?),
        Op::Binary(op) => eval::binary(op, ty, flags, operand(0)?, operand(1)?),
        Op::Ternary(op) => eval::ternary(op, ty, flags, operand(0)?, operand(1)?, operand(2)?),
        Op::Compare(predicate) => {
            eval::compare(predicate, from, flags, operand(0)?, operand(1)?).map(u64::from)
        }
        Op::Cast(Cast::Bitcast) => return Some(operand(0)),
        Op::Cast(cast) => eval::cast(cast, from, ty, flags, operand(0)?),
        _ => return None,
    };
    let is_nan = ty.is_float() && bits.is_some_and(|bits| eval::to_f64(ty, bits).is_nan());
    (!is_nan).then_some(bits)
}

/// One lane of a bitcast between lanes of which the wider is a multiple of the narrower.
fn regroup_bits(plan: &Plan, recipe: &Recipe, lane: u32) -> Option<Bits> {
    let (source, order) = (&plan[recipe.first()], plan.layout().byte_order);
    let (from, to) = (source.ty.bits(), recipe.ty.bits());
    if source.ty.is_ptr() || from == 0 || !from.max(to).is_multiple_of(from.min(to)) {
        return None;
    }
    let parts = from.max(to) / from.min(to);
    Some(if from > to {
        constant_lane(source, lane / parts)
            .map(|wide| truncate(wide >> (order.position(lane % parts, parts) * to), to))
    } else {
        let field =
            |part| Some(constant_lane(source, lane * parts + part)? << (order.position(part, parts) * from));
        (0..parts).map(field).sum()
    })
}
