//! Makes one shuffle of a shuffle of shuffles, unless that costs the target more.
//!
//! ```text
//! %a = shuffle %x, %y, [0, 4, 1, 5]    =>    %b = shuffle %y, poison, [0, 1]
//! %b = shuffle %a, poison, [1, 3]
//! ```

use vplan_core::{Emit, Op, Plan, Recipe, ShuffleKind, Target, Type, Value};

use crate::copy::{Out, Reducer};
use crate::lanes::{self, Lane};

#[derive(Clone, Copy)]
pub(super) struct ShuffleCombining<'t>(pub(super) &'t dyn Target);

impl Reducer for ShuffleCombining<'_> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        if matches!(recipe.op, Op::Interleave | Op::Deinterleave(_) | Op::Reverse) {
            return within_one_vector(recipe, out);
        }
        let (Op::Shuffle(_), &[x, y]) = (&recipe.op, &recipe.operands[..]) else { return None };
        let can_open = |inner: &[Value]| inner.iter().all(|&it| lanes::is_rearrangement(&out.plan()[it]));
        let both = [x, y];
        let choices = [&both[..], &both[..1], &both[1..]].into_iter();
        let combined =
            choices.filter(|inner| can_open(inner)).find_map(|inner| self.combine(recipe, inner, out))?;
        Some(lanes::assemble(out, recipe.ty.element(), combined))
    }
}

impl ShuffleCombining<'_> {
    /// The lanes of `recipe`, followed through its `inner` operands, if one shuffle of them pays.
    fn combine(&self, recipe: &Recipe, inner: &[Value], out: &Out<'_>) -> Option<Vec<Lane>> {
        let plan = out.plan();
        let direct = lanes::sources(plan, recipe);
        let open = |(vector, at)| match inner.contains(&vector) {
            true => lanes::source(plan, &plan[vector], at),
            false => Some((vector, at)),
        };
        let combined: Vec<Lane> = direct.iter().map(|lane| lane.and_then(open)).collect();
        let cost_of = |&it: &Value| self.cost(plan, recipe.ty, &lanes::sources(plan, &plan[it])).unwrap_or(0);
        let saved: u32 = inner.iter().filter(|&&it| dies_here(it, out)).map(cost_of).sum();
        let pays = self.cost(plan, recipe.ty, &combined)? <= self.cost(plan, recipe.ty, &direct)? + saved;
        (pays && combined != direct).then_some(combined)
    }

    /// The cost of gathering `lanes`, if one shuffle can do it.
    fn cost(&self, plan: &Plan, ty: Type, lanes: &[Lane]) -> Option<u32> {
        let vectors = lanes::vectors(lanes);
        let Some(&first) = vectors.first() else { return Some(0) };
        let each = lanes::length(plan, first);
        (vectors.len() <= 2 && vectors.iter().all(|&other| lanes::length(plan, other) == each)).then(|| {
            let kind = ShuffleKind::of(&lanes::positions_in(&vectors, each, lanes), each);
            self.0.shuffle_cost(kind, lanes::resized(ty, each.max(lanes.len() as u32)))
        })
    }
}

/// Fields that are taken apart and put together again move within the vector that they came from.
/// Whatever the order, one shuffle of it costs no more than they do.
fn within_one_vector(recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let plan = out.plan();
    let is_moved = |&operand: &Value| match plan[operand].op {
        Op::Poison => true,
        ref op => lanes::is_rearrangement(&plan[operand]) && *op != Op::Concat,
    };
    // Other fields share each step of a record that is taken apart by halves.
    let is_step = [recipe, &plan[recipe.first()]].iter().all(|it| matches!(it.op, Op::Deinterleave(_)));
    if is_step || !lanes::is_rearrangement(recipe) || !recipe.operands.iter().all(is_moved) {
        return None;
    }
    let open = |(vector, at): (Value, u32)| {
        (plan[vector].op != Op::Poison).then(|| lanes::source(plan, &plan[vector], at))?
    };
    let combined: Vec<Lane> =
        lanes::sources(plan, recipe).into_iter().map(|lane| lane.and_then(open)).collect();
    (lanes::vectors(&combined).len() == 1).then(|| lanes::assemble(out, recipe.ty.element(), combined))
}

/// Whether the recipe being copied is the only user of `value`.
fn dies_here(value: Value, out: &Out<'_>) -> bool {
    let user = out.origin();
    out.plan().users(value).len() == 0
        && user.inputs().any(|old| out.mapped(old) == Some(value) && old.users().all(|other| other == user))
}
