//! Follows lanes through the recipes that only move them.
//!
//! ```text
//! %v = insert %u, %x, 2
//! %r = reverse %v              =>    %x
//! %e = extract %r, 1
//! ```

use vplan_core::{Emit, Op, Plan, Recipe, Value};

use crate::lanes::{self, Positions};

/// A lane is followed through this many recipes at most.
const MAX_STEPS: usize = 256;

#[inline]
pub(super) fn fold(recipe: &Recipe, out: &mut impl Emit) -> Option<Value> {
    let plan = out.plan();
    match (&recipe.op, &recipe.operands[..]) {
        (Op::Extract, &[vector, lane]) => extract(vector, lane, out),
        (Op::Insert, &[vector, scalar, _]) => (plan[scalar].op == Op::Poison).then_some(vector),
        (Op::Shuffle(positions), &[x, y]) => shuffle(recipe, positions, x, y, out),
        (Op::Reverse, &[x]) if plan[x].op == Op::Reverse => Some(plan[x].first()),
        (Op::Reverse | Op::Part(_) | Op::Deinterleave(_), &[x]) => uniform(recipe, x, out),
        (Op::Splice, &[x, y]) if x == y => uniform(recipe, x, out),
        _ => None,
    }
}

/// Any choice of lanes from an `x` whose lanes are all alike.
fn uniform(recipe: &Recipe, x: Value, out: &mut impl Emit) -> Option<Value> {
    let x = &out.plan()[x];
    let same =
        matches!(x.op, Op::Splat | Op::Const(_) | Op::Poison).then(|| x.retyped(recipe.ty, &x.operands))?;
    Some(out.emit(same))
}

fn extract(vector: Value, lane: Value, out: &mut impl Emit) -> Option<Value> {
    let (plan, ty) = (out.plan(), out.ty(vector));
    let start = plan.as_const(lane).and_then(|at| u32::try_from(at).ok());
    let start = start.filter(|&at| ty.lanes().is_some_and(|lanes| at < lanes.min_count()));
    let (origin, at) = match start.map(|at| follow(plan, vector, at)) {
        Some(None) => return Some(out.poison(ty.element())),
        Some(Some((origin, at))) => (origin, Some(at)),
        None => (vector, None),
    };
    let recipe = &plan[origin];
    let same_lane =
        |other| if at.is_some() { plan.as_const(other) == at.map(u64::from) } else { other == lane };
    match (&recipe.op, at) {
        (Op::Splat, _) => Some(recipe.first()),
        (Op::Insert, _)
            if let [_, scalar, place] = recipe.unpack()
                && same_lane(place) =>
        {
            Some(scalar)
        }
        (Op::Const(_) | Op::Poison, _) | (Op::ConstVector(_), Some(_)) => {
            let bits = lanes::constant_lane(recipe, at.unwrap_or(0));
            Some(lanes::constant(out, ty.element(), [bits]))
        }
        (Op::StepVector, Some(at)) => Some(out.constant(ty.element(), at.into())),
        (Op::StepVector, None) => Some(out.resize(lane, ty.element(), false)),
        (_, Some(at)) if origin != vector => Some(out.extract_at(origin, at)),
        _ => None,
    }
}

/// The earliest vector that holds this lane.
fn follow(plan: &Plan, mut vector: Value, mut at: u32) -> lanes::Lane {
    for _ in 0..MAX_STEPS {
        let recipe = &plan[vector];
        if lanes::is_rearrangement(recipe) {
            (vector, at) = lanes::source(plan, recipe, at)?;
        } else if recipe.op == Op::Insert
            && let [before, _, place] = recipe.unpack()
            && plan.as_const(place).is_some_and(|other| other != at.into())
        {
            vector = before;
        } else {
            break;
        }
    }
    Some((vector, at))
}

/// Puts the one source of a shuffle first and poison second, and drops a shuffle that moves nothing.
fn shuffle(
    recipe: &Recipe,
    positions: &[Option<u32>],
    x: Value,
    y: Value,
    out: &mut impl Emit,
) -> Option<Value> {
    let (plan, each) = (out.plan(), lanes::length(out.plan(), x));
    let uses = |index: u32, operand: Value| {
        plan[operand].op != Op::Poison && positions.iter().flatten().any(|at| at / each == index)
    };
    let only = match (uses(0, x), uses(1, y)) {
        (false, false) => return Some(out.poison(recipe.ty)),
        (true, true) if x != y => return None,
        (true, _) => x,
        (false, true) => y,
    };
    let lane = |lane| lanes::source(plan, recipe, lane).map(|(_, at)| at);
    let plain: Positions = (0..positions.len() as u32).map(lane).collect();
    if plan.ty(only) == recipe.ty && (0..).zip(&plain).all(|(lane, at)| at.is_none_or(|at| at == lane)) {
        return Some(only);
    }
    let is_plain = plain[..] == *positions && plan[y].op == Op::Poison;
    uniform(recipe, only, out).or_else(|| {
        (!is_plain).then(|| lanes::pick(out, only, plain.len() as u32, |lane| plain[lane as usize]))
    })
}
