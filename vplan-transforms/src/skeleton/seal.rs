//! Takes out what only the skeleton's transforms needed. A header mask that is left is true, since
//! its loop runs whole vector iterations, and a phi through which nothing hands over is its operand.
//!
//! ```text
//! %active = active-lane-mask header-mask %i, %stop
//! %x = load %p mask(%active)                          =>    %x = load %p
//! %s1 = select %active, (add %s, %x), %s                    %s1 = add %s, %x
//! ```

use vplan_core::analysis::Cfg;
use vplan_core::{Binary, Block, Builder, Cast, Emit, Flags, Op, PhiKind, Plan, Recipe, Type, Value};

use super::is_header_mask;
use crate::Pass;
use crate::cleanup::{remove_dead_recipes, remove_unreachable_blocks};
use crate::floats::FloatRules;
use crate::fold::fold;

pub(crate) const SEAL_VECTOR_LOOPS: Pass = Pass::new(
    "seal-vector-loops",
    "drops the header masks of the loops whose tails are not folded",
    |plan, context| seal(plan, FloatRules::of(context.target)),
);

fn seal(plan: &mut Plan, rules: FloatRules) {
    let is_scaffolding =
        |value: Value| is_header_mask(plan, value) || plan[value].kind == Some(PhiKind::Resume);
    if !plan.all_recipes().any(|(value, _)| is_scaffolding(value)) {
        return;
    }
    // A branch that is settled can leave a phi with one operand, which may settle another. One sweep
    // in order sees to all that, unless an edge is lost that leads back.
    while sweep(plan, rules) {}
    remove_unreachable_blocks(plan);
    remove_dead_recipes(plan, &[]);
}

/// Settles every recipe, and says whether a block lost an edge after its turn.
fn sweep(plan: &mut Plan, rules: FloatRules) -> bool {
    let (cfg, mut is_too_late) = (Cfg::new(plan), false);
    for &block in cfg.order() {
        let is_entered =
            |&from: &Block| plan.successors(from).contains(&block) && !cfg.dominates(block, from);
        let is_reached = block == plan.entry() || cfg.predecessors(block).iter().any(is_entered);
        let mut next = plan.recipes(block).next().filter(|_| is_reached);
        while let Some(value) = next {
            next = plan.next(value);
            if let Some(new) = settled(plan, value, rules) {
                plan.replace_all_uses(value, new);
                plan.erase(value);
            }
        }
        let last = plan.terminator(block).expect("a block ends in a terminator");
        let Some(end) = settled_end(plan, last, is_reached) else { continue };
        for skipped in plan[last].blocks.clone().into_iter().filter(|to| !end.blocks.contains(to)) {
            is_too_late |= cfg.position(skipped) <= cfg.position(block)
                && (is_reached || !cfg.dominates(skipped, block));
            plan.remove_predecessor(skipped, block);
        }
        plan.replace(last, end);
    }
    is_too_late
}

/// What becomes of the terminator `last`, if it has lost an edge.
fn settled_end(plan: &Plan, last: Value, is_reached: bool) -> Option<Recipe> {
    if !is_reached {
        return Some(Recipe::new(Op::Unreachable, Type::VOID, &[]));
    }
    let (Op::Branch, &[yes, no]) = (&plan[last].op, &plan[last].blocks[..]) else { return None };
    let taken = if plan.as_const(plan[last].condition()).filter(|_| yes != no)? == 1 { yes } else { no };
    Some(Recipe::jump(taken))
}

/// Drops the marks and masks that a recipe no longer needs, and gives what it comes to, if that is known.
fn settled(plan: &mut Plan, value: Value, rules: FloatRules) -> Option<Value> {
    let is_full = |plan: &Plan, mask: Value| plan.as_signed(mask) == Some(-1);
    if plan[value].kind == Some(PhiKind::Resume) {
        plan.set_kind(value, None);
    }
    if plan[value].mask.is_some_and(|mask| is_full(plan, mask)) {
        plan.set_mask(value, None);
        plan.set_flags(value, plan[value].flags - Flags::PACKED);
    }
    let (recipe, ty) = (&plan[value], plan.ty(value));
    let are_full = || recipe.operands.iter().all(|&operand| is_full(plan, operand));
    match (&recipe.op, &recipe.operands[..]) {
        (Op::Phi, [first, rest @ ..]) => rest.iter().all(|other| other == first).then_some(*first),
        (Op::LaneMask, _) if is_header_mask(plan, value) => Some(plan.constant(ty, 1)),
        (Op::Reverse | Op::Interleave | Op::Cast(Cast::Bitcast), _) if are_full() => {
            Some(plan.constant(ty, u64::MAX))
        }
        (Op::Reduce(Binary::Or), &[_, lanes]) if is_full(plan, lanes) && recipe.mask.is_none() => {
            Some(plan.constant(ty, u64::MAX))
        }
        (Op::CountTrue, &[mask]) if are_full() => {
            let lanes = plan.ty(mask).lanes()?;
            Some(Builder::before(plan, value).lane_count(lanes, ty))
        }
        (_, operands) if operands.iter().any(|&operand| plan[operand].op.is_constant()) => {
            let recipe = recipe.clone();
            fold(&mut Builder::before(plan, value), &recipe, rules)
        }
        _ => None,
    }
}
