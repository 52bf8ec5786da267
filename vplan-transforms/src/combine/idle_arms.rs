//! Skips a costly arm of an if-converted branch when no lane takes it.
//!
//! ```text
//! %q = fdiv %x, %y                          branch (reduce or %m), arm, arm.end
//! store %addresses, %q mask(%m)      =>   arm:
//!                                           %q = fdiv %x, %y
//!                                           store %addresses, %q mask(%m)
//! ```
//!
//! An arm is its stores, and all that only they or the selects on its mask use. With no lane active
//! it writes nothing and none of its values is chosen, so poison can stand for them.

use rustc_hash::FxHashSet;
use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{AccessForm, Binary, Block, Builder, Emit, Op, Plan, Target, Unary, Value};

use crate::pattern::{Pattern, any, exactly, select};
use crate::skeleton::is_header_mask;

/// The fewest slow operations for which a test and a branch pay. One alone is no slower than a
/// branch that is guessed wrong now and then.
const MIN_SLOW_OPERATIONS: usize = 2;

/// The most masks of a block that are looked at, which keeps the search linear.
const MAX_MASKS: usize = 8;

pub(super) fn skip_idle_arms(plan: &mut Plan, target: &dyn Target) {
    if !plan.values().any(|value| condition(plan, value).is_some()) {
        return;
    }
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    for &first in cfg
        .order()
        .iter()
        .filter(|&&block| loops.innermost(block).is_some() && !plan.hints(block).cold)
        .collect::<Vec<_>>()
    {
        let masks: indexmap::IndexSet<Value> =
            plan.recipes(first).filter_map(|value| condition(plan, value)).collect();
        let mut block = first;
        for mask in masks.into_iter().take(MAX_MASKS) {
            let arm = arm(plan, block, mask);
            if arm.iter().map(|&value| slowness(plan, value, target)).sum::<usize>() >= MIN_SLOW_OPERATIONS
                && can_gather(plan, &arm)
            {
                block = branch_around(plan, block, mask, &arm);
            }
        }
    }
}

/// The mask of a vector store or the condition of a vector select, without the header mask.
fn condition(plan: &Plan, value: Value) -> Option<Value> {
    let recipe = &plan[value];
    let mask = if recipe.op == Op::Select {
        recipe.first()
    } else {
        recipe.mask.filter(|_| recipe.op == Op::Store)?
    };
    let mask = match select(any, any, exactly(0)).of(plan, mask) {
        Some((outer, inner, ())) if is_header_mask(plan, outer) => inner,
        _ => mask,
    };
    let is_data = plan.ty(mask).is_vector() && plan.block_of(mask).is_some() && !is_header_mask(plan, mask);
    (is_data && !recipe.ty.is_bool()).then_some(mask)
}

/// How many slow operations a recipe counts for.
fn slowness(plan: &Plan, value: Value, target: &dyn Target) -> usize {
    use Unary::*;
    let recipe = &plan[value];
    match recipe.op {
        Op::Load | Op::Store => match AccessForm::of(plan, recipe) {
            (_, data) if !data.is_vector() => 0,
            // Lowering gives it a branch in any case.
            _ if AccessForm::uniform_mask(plan, recipe).is_some() => 1,
            _ if recipe.mask.is_some() && AccessForm::goes_by_lane(plan, recipe, target) => 2,
            (form, _) => (form == AccessForm::Indexed).into(),
        },
        _ if !recipe.ty.is_vector() => 0,
        Op::Binary(Binary::FDiv) | Op::Unary(Sqrt) => 1,
        Op::Binary(op) if op.is_division() => 2,
        Op::Binary(Binary::FRem | Binary::Pow)
        | Op::Unary(Exp | Exp2 | Log | Log2 | Log10 | Sin | Cos)
        | Op::Opaque(_) => 2,
        _ => 0,
    }
}

/// The recipes of `block` that matter only where `mask` is true, in order.
fn arm(plan: &Plan, block: Block, mask: Value) -> Vec<Value> {
    let (mut arm, mut members) = (Vec::new(), FxHashSet::default());
    let recipes: Vec<Value> = plan.recipes(block).collect();
    // The mask must be known where the arm ends, so the arm's last recipe comes after it.
    let mut is_past_mask = true;
    for &value in recipes.iter().rev() {
        is_past_mask &= value != mask;
        if !is_past_mask && arm.is_empty() {
            break;
        }
        let is_chosen_by_mask = |user: Value| {
            let is_one_arm =
                select(any, any, any).of(plan, user).is_some_and(|(c, _, no)| c != value && no != value);
            is_one_arm && condition(plan, user) == Some(mask) && plan.block_of(user) == Some(block)
        };
        let belongs = match plan[value].op {
            Op::Store => condition(plan, value) == Some(mask),
            _ if value == mask || plan[value].op == Op::Phi || plan[value].has_effect() => false,
            _ => plan.users(value).all(|user| members.contains(&user) || is_chosen_by_mask(user)),
        };
        if belongs {
            members.insert(value);
            arm.push(value);
        }
    }
    arm.reverse();
    arm
}

/// Whether the arm can move down to its last recipe: past no user, and no access past a store.
fn can_gather(plan: &Plan, arm: &[Value]) -> bool {
    let (mut members, mut passed) = (arm.iter().peekable(), FxHashSet::default());
    let (mut reads, mut writes) = (false, false);
    for value in std::iter::successors(arm.first().copied(), |&value| plan.next(value)) {
        let recipe = &plan[value];
        if members.next_if(|&&member| member == value).is_some() {
            (reads, writes) = (reads || recipe.reads_memory(), writes || recipe.writes_memory());
            passed.insert(value);
        } else if members.peek().is_none() {
            break;
        } else if recipe.inputs().any(|input| passed.contains(&input))
            || (recipe.writes_memory() && (reads || writes))
            || (recipe.reads_memory() && writes)
        {
            return false;
        }
    }
    true
}

/// Gives the arm a block of its own, and returns the one in which `block` goes on.
fn branch_around(plan: &mut Plan, block: Block, mask: Value, arm: &[Value]) -> Block {
    let (taken, join) = (plan.add_block("arm"), plan.add_block("arm.end"));
    let last = arm[arm.len() - 1];
    let source = plan[last].source;
    plan.move_tail(plan.next(last).expect("a terminator follows"), join);
    arm.iter().for_each(|&value| plan.move_to_end(value, taken));
    let mut b = Builder::at_end(plan, block);
    b.set_source(source);
    // A lane whose condition is poison is idle, or gives poison whichever way this goes.
    let lanes = b.unary(Unary::Freeze, mask);
    let any_lane = b.any(lanes);
    b.branch(any_lane, taken, join);
    b.switch_to(taken);
    b.jump(join);
    for &value in arm {
        let selects: Vec<Value> =
            plan.users(value).filter(|&user| plan.block_of(user) == Some(join)).collect();
        if !selects.is_empty() {
            let mut b = Builder::at_end(plan, join);
            let unused = b.poison(b.ty(value));
            let merged = b.phi(b.ty(value), &[(block, unused), (taken, value)]);
            selects.into_iter().for_each(|select| plan.set_operand(select, 1, merged));
        }
    }
    join
}
