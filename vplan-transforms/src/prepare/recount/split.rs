//! Splits a loop at the one iteration that stores to what all of them load, as in the inner loop of
//! Floyd and Warshall. On either side of it the load is invariant.
//!
//! ```text
//! for (j = 0; j < n; j++)                for (j = 0, end = k < n ? k + 1 : n; j < n; end = n)
//!   row[j] = f(row[k], j);         =>      for (x = row[k]; j < end; j++)
//!                                            row[j] = f(x, j);
//! ```
//!
//! Both accesses have one size and are aligned to it, and the store moves by that much, so they meet in
//! at most one iteration. There the load comes first, and still reads what the earlier ones did.

use vplan_core::analysis::may_alias;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Predicate, Type, Value};

use super::Site;
use crate::analysis::flat::Flat;
use crate::analysis::outline::Countdown;
use crate::analysis::polynomial::{AddRec, Atom};
use crate::widen::Expander;

pub(super) fn split_at_invariant(plan: &mut Plan, site: Site<'_>) -> Option<()> {
    let flat = Some(&site.outline.flat).filter(|_| site.outline.inner().is_none())?;
    let leading = || plan.recipes(flat.header).take_while(|&value| !plan[value].has_effect());
    let load = leading().find(|&value| {
        plan[value].op == Op::Load && plan[value].inputs().all(|input| !site.outline.contains(input))
    })?;
    let recipes = plan.recipes_in(&site.loops[site.id].blocks);
    let rivals = recipes.filter(|&value| plan[value].writes_memory() && may_alias(plan, load, value));
    let [store] = rivals.take(2).collect::<Vec<_>>()[..] else { return None };
    let size = plan.layout().bytes(plan.ty(load));
    let is_element = |access: Value| {
        let (recipe, ty) = (&plan[access], plan.ty(plan[access].stored().unwrap_or(access)));
        ty == plan.ty(load)
            && !ty.is_vector()
            && recipe.align >= size
            && !recipe.flags.contains(Flags::MAY_TRAP)
    };
    (size.is_power_of_two() && is_element(load) && is_element(store)).then_some(())?;

    let evolution = &mut site.outline.evolution(plan);
    let countdown = Countdown::of(plan, flat, evolution)?;
    let [loaded, stored] = [load, store].map(|it| evolution.form(plan[it].address(), true).unconditional());
    let stored = AddRec::of(&stored?, Atom::Iteration(flat.header))?;
    let gap = loaded?.plus(&stored.start, -1);
    // Dependence analysis settles a constant gap, and a check does well between two arrays.
    let is_pointer = |atom| matches!(atom, Atom::Invariant { value, .. } if plan.ty(value).is_ptr());
    let is_in_row = gap.as_constant().is_none() && !gap.atoms().any(is_pointer);
    (is_in_row && stored.step.as_constant() == Some(size.into()) && plan.layout().pointer_bits == 64)
        .then_some(())?;

    let code = &mut Expander::new(plan, flat.entry, site.rules());
    let (gap, last) = (code.invariant(&gap, Type::I64), countdown.expand(code));
    // A store that is never made may have a poison address. The loop may then be split anywhere.
    let gap = code.freeze(gap);
    let meeting = code.binary_int(Binary::LShr, gap, size.ilog2().into());
    let first_end = code.binary(Binary::UMin, meeting, last);
    let fewer = code.binary(Binary::Sub, first_end, last);
    let first_limit = countdown.moved_limit(code, fewer);
    run_twice(plan, flat, &countdown, first_limit, load);
    tracing::debug!(header = plan.block_name(flat.header), "the loop is split at its invariant");
    Some(())
}

/// Runs the loop up to `first_limit` and then up to its own, with `load` made before each run.
fn run_twice(plan: &mut Plan, flat: &Flat, countdown: &Countdown, first_limit: Value, load: Value) {
    let exit = *flat.exits().next().expect("it has an exit");
    let (before, after) = (plan.add_block("segment"), plan.add_block("segment.end"));
    plan.hints_mut(before).source = plan.hints(flat.header).source;
    plan.redirect(flat.entry, flat.header, before);
    plan.replace_block(exit.branch, exit.to, after);
    plan.replace_predecessor(exit.to, flat.latch, after);
    for &phi in &flat.phis {
        let (start, next) = (flat.start(plan, phi), flat.next(plan, phi));
        let mut b = Builder::at_end(plan, before);
        let resumed = b.phi(b.ty(phi), &[(flat.entry, start), (after, next)]);
        plan.remove_incoming(phi, flat.entry);
        plan.add_incoming(phi, before, resumed);
    }
    let mut b = Builder::at_end(plan, before);
    let limit = b.phi(b.ty(first_limit), &[(flat.entry, first_limit), (after, countdown.limit)]);
    b.switch_to(after);
    let goes_on = b.compare(Predicate::Ne, limit, countdown.limit);
    b.branch(goes_on, before, exit.to);
    plan.set_operand(countdown.test, 1, limit);
    plan.move_to_end(load, before);
    Builder::at_end(plan, before).jump(flat.header);
}
