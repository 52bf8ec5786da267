//! Expands the operations that find a lane by a number known only at run time.
//!
//! ```text
//! %v = insert %u, %x, %k    =>    %here = icmp eq [0, 1, 2, 3], (broadcast %k)
//!                                 %v = select %here, (broadcast %x), %u
//! ```

use vplan_core::{Emit, Feature, Op, Predicate, Recipe, Target, Type, Value};

use super::per_lane;
use crate::copy::Out;

/// Whether the host takes a lane number that is not a constant.
pub(super) fn takes_any_lane(target: &dyn Target) -> bool {
    target.has(Feature::AnyVectorType)
}

/// The number of lanes of a fixed `vector`, if the host cannot find `lane` among them.
fn searched(vector: Value, lane: Value, target: &dyn Target, out: &Out<'_>) -> Option<u32> {
    out.ty(vector).fixed_lanes().filter(|_| out.plan().as_const(lane).is_none() && !takes_any_lane(target))
}

pub(super) fn extract(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let [vector, lane] = recipe.unpack();
    let count = searched(vector, lane, target, out)?;
    Some(choose(vector, count, lane, out))
}

pub(super) fn insert(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (&[vector, scalar, lane], lanes) = (&recipe.operands[..], recipe.ty.lanes()?) else { return None };
    let count = searched(vector, lane, target, out)?;
    let bits = out.plan().layout().bits(recipe.ty).max(count.ilog2() + 1).next_power_of_two().max(8);
    let lane = out.resize(lane, Type::int(bits), false);
    let (lane, scalar) = (out.splat(lane, lanes), out.splat(scalar, lanes));
    let steps = out.op(Op::StepVector, out.ty(lane), &[]);
    let is_here = out.compare(Predicate::Eq, steps, lane);
    Some(out.select(is_here, scalar, vector))
}

pub(super) fn permute(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let [table, positions] = recipe.unpack();
    match out.ty(table).fixed_lanes().filter(|_| !takes_any_lane(target)) {
        Some(count) => choose(table, count, positions, out),
        None => per_lane::build(out, recipe.ty, |out, lane| {
            let position = out.extract(positions, lane);
            out.extract(table, position)
        }),
    }
}

/// The lane of `table` at `position`, a scalar or a vector, by a select for each of its `count` lanes.
fn choose(table: Value, count: u32, position: Value, out: &mut Out<'_>) -> Value {
    let ty = out.ty(position);
    let entry = |out: &mut Out<'_>, at| {
        let entry = out.extract_at(table, at);
        ty.lanes().map_or(entry, |lanes| out.splat(entry, lanes))
    };
    let first = entry(out, 0);
    (1..count.min(1 << ty.bits().min(31))).fold(first, |elsewhere, at| {
        let (is_here, here) = (out.compare_int(Predicate::Eq, position, at.into()), entry(out, at));
        out.select(is_here, here, elsewhere)
    })
}
