//! Turns vectors of one lane into scalars.
//!
//! ```text
//! %x = load <1 x i32> %p, mask %m    =>    %x = load i32 %p, mask %m
//! %s = splice %previous, %x                %previous
//! ```
//!
//! Such a value becomes the `splat` of a scalar, which folding then looks through.

use smallvec::smallvec;
use vplan_core::{Cast, Emit, Flags, Lanes, Op, Plan, Predicate, Recipe, Type, Value};

use crate::copy::{Old, Out, Reducer, Values};
use crate::lanes;

const ONE: Lanes = Lanes::fixed(1);

#[derive(Clone, Copy)]
pub(crate) struct OneLane;

impl OneLane {
    pub(crate) fn is_needed(plan: &Plan) -> bool {
        let is_one = |value: Value| plan.ty(value).lanes() == Some(ONE);
        plan.values()
            .any(|value| is_one(value) && (plan.block_of(value).is_some() || plan.users(value).len() > 0))
    }
}

fn touches_one_lane(plan: &Plan, recipe: &Recipe) -> bool {
    lanes::lengths(plan, recipe).any(|lanes| lanes == ONE)
}

impl Reducer for OneLane {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        if !touches_one_lane(out.plan(), recipe) {
            return None;
        }
        if lanes::is_rearrangement(recipe) {
            return Some(lanes::lane_by_lane(recipe, out));
        }
        let element = recipe.ty.element();
        let result = match (&recipe.op, &recipe.operands[..]) {
            (Op::Extract, &[x, lane]) if out.plan().as_const(lane) != Some(0) => scalar(out, x),
            (Op::Scan(_) | Op::Compress, &[x, ..]) => return Some(x),
            (Op::Insert, &[_, x, _]) => x,
            (Op::StepVector, _) => out.int(element, 0),
            (Op::LaneMask, &[base, limit]) => out.compare(Predicate::Ult, base, limit),
            (Op::CountTrue | Op::FirstTrue, &[mask]) => {
                let is_true = scalar(out, mask);
                let counts = if recipe.op == Op::CountTrue { is_true } else { out.not(is_true) };
                out.resize(counts, element, false)
            }
            (Op::Permute, &[table, positions]) => {
                let position = scalar(out, positions);
                if out.ty(position).is_vector() {
                    return None;
                }
                out.extract(table, position)
            }
            (Op::Cast(Cast::Bitcast), &[x]) => {
                let x = scalar(out, x);
                out.bitcast(x, scalar_type(recipe.ty))
            }
            (Op::Opaque(opaque), _)
                if opaque.variants.is_empty() && !recipe.flags.contains(Flags::REPLICATE) =>
            {
                return None;
            }
            (Op::Load | Op::Store | Op::Opaque(_) | Op::Reduce(_), _) => on_scalars(recipe, out),
            _ if recipe.op.is_lanewise() => on_scalars(recipe, out),
            _ => return None,
        };
        Some(as_type(out, result, recipe.ty))
    }

    fn take_apart(&mut self, phi: Old<'_>, value: Value, out: &mut Out<'_>) -> Option<Values> {
        (phi.ty().lanes() == Some(ONE)).then(|| smallvec![scalar(out, value)])
    }

    fn put_together(&mut self, phi: Old<'_>, pieces: &[Value], out: &mut Out<'_>) -> Option<Value> {
        (phi.ty().lanes() == Some(ONE)).then(|| out.splat(pieces[0], ONE))
    }
}

fn scalar_type(ty: Type) -> Type {
    if ty.lanes() == Some(ONE) { ty.element() } else { ty }
}

/// The one lane of `value`, if it has just one, and else `value`.
fn scalar(out: &mut Out<'_>, value: Value) -> Value {
    if out.ty(value).lanes() == Some(ONE) { out.extract_at(value, 0) } else { value }
}

/// The inverse of [`scalar`].
fn as_type(out: &mut Out<'_>, value: Value, ty: Type) -> Value {
    if ty.lanes() != Some(ONE) {
        return value;
    }
    out.inherit_name(value);
    out.splat(value, ONE)
}

fn on_scalars(recipe: &Recipe, out: &mut Out<'_>) -> Value {
    let mut recipe = recipe.map_inputs(|input| scalar(out, input));
    recipe.ty = scalar_type(recipe.ty);
    recipe.flags -= Flags::REPLICATE | Flags::PACKED;
    out.emit(recipe)
}
