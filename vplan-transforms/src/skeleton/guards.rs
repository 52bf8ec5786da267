//! Tests the trip count first and alone, so that a short run costs one compare.
//!
//! ```text
//! guard:                                       guard:
//!   %checks = …                                  branch (uge %count, least), check, scalar.ph
//!   branch (and %has_work, %checks), …    =>   check:
//!                                                %checks = …
//!                                                branch %checks, …, scalar.ph
//! ```

use vplan_core::{Binary, Block, Builder, Choice, Emit, Op, Plan, Predicate, Recipe, Type, Value, ValueSet};

use super::{VectorLoop, condition};
use crate::pattern::{Pattern, and, any, compare, int};
use crate::{Context, Pass};

pub(crate) const ADD_GUARDS: Pass =
    Pass::new("add-guards", "turns short runs away before any run-time check is made", add_guards);

fn add_guards(plan: &mut Plan, context: &Context<'_>) {
    for guard in VectorLoop::guards(plan) {
        note_count(plan, guard, context.choice);
        split(plan, guard, context.choice.fewest_iterations().max(context.min_trip_count));
    }
}

/// Tells the host how many iterations the main loop has, if that is a constant.
fn note_count(plan: &mut Plan, guard: Block, choice: Choice) -> Option<()> {
    let ((_, count, _), _) = and(compare(int, any), any).of(plan, condition(plan, guard)?)?;
    let trips = u32::try_from(count).ok()? / choice.vf.times(choice.interleave).as_fixed()?;
    for main in VectorLoop::all(plan).into_iter().filter(|main| main.guard == guard) {
        plan.hints_mut(main.header).expected_trips = Some(trips).filter(|&trips| trips > 1);
    }
    Some(())
}

fn split(plan: &mut Plan, guard: Block, least: u32) -> Option<()> {
    let passes = condition(plan, guard)?;
    let ((Predicate::Ugt, count, first), checks) = and(compare(any, any), any).of(plan, passes)? else {
        return None;
    };
    let branch = plan.terminator(guard)?;
    let [vector, scalar] = plan[branch].blocks[..] else { return None };
    let b = &mut Builder::before(plan, branch);
    let last_too_few = b.binary_int(Binary::Add, first, i64::from(least) - 1);
    let is_long = b.compare(Predicate::Ugt, count, last_too_few);
    plan.set_operand(branch, 0, is_long);

    // What the short way needs stays, and the rest moves behind the branch.
    let skipping: Vec<(Value, Value)> =
        plan.phis(scalar).filter_map(|phi| Some((phi, plan[phi].incoming_from(guard)?))).collect();
    let mut needed = ValueSet::new(plan);
    skipping.iter().for_each(|&(_, value)| _ = needed.insert(value));
    let mut moved = Vec::new();
    for value in plan.recipes(guard).collect::<Vec<_>>().into_iter().rev() {
        let is_used_later = plan.users(value).any(|user| plan.block_of(user) == Some(scalar));
        if value == branch || plan[value].op == Op::Phi || needed.contains(value) || is_used_later {
            plan[value].inputs().for_each(|input| _ = needed.insert(input));
        } else {
            moved.push(value);
        }
    }
    let check = plan.add_block("vector.check");
    moved.into_iter().rev().for_each(|value| plan.move_to_end(value, check));
    let second = Recipe::new(Op::Branch, Type::VOID, &[checks]).with_blocks(&[vector, scalar]);
    plan.append(check, second.with_source(plan[branch].source));
    plan.replace_block(branch, vector, check);
    plan.replace_predecessor(vector, guard, check);
    skipping.into_iter().for_each(|(phi, value)| plan.add_incoming(phi, check, value));
    Some(())
}
