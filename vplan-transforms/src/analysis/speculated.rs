//! Bounds and pointers that a loop loads again and again, because a store might change them.
//!
//! They are speculated to be invariant, and loaded once before the guards. The checks on dependences must
//! then show that no store reaches them.

use rustc_hash::FxHashSet;
use vplan_core::{Flags, Op, Plan, Value};

use super::body::Body;
use super::flat::Step;

/// Such loads and what is computed from them alone, in order, as far as addresses and exits need them.
pub(super) fn speculated_invariants(plan: &Plan, body: &Body) -> Vec<Value> {
    let is_written = |address| {
        body.users(plan, address).any(|user| plan[user].op == Op::Store && plan[user].address() == address)
    };
    let mut steady = FxHashSet::default();
    // The first iteration surely makes a load that no exit or trap comes before. If a store does,
    // a pointer that was loaded ahead of it may be stale, and is not followed.
    let (mut is_certain, mut has_stored) = (true, false);
    for step in &body.flat.steps {
        let &Step::Recipe(value) = step else {
            is_certain = false;
            continue;
        };
        let recipe = &plan[value];
        is_certain &= !recipe.flags.contains(Flags::MAY_TRAP);
        has_stored |= recipe.writes_memory();
        let is_steady = match recipe.op {
            _ if recipe.inputs().any(|input| body.contains(input) && !steady.contains(&input)) => false,
            Op::Load => {
                let address = recipe.address();
                let is_stale = has_stored && body.contains(address);
                is_certain
                    && !is_stale
                    && recipe.mask.is_none()
                    && !recipe.ty.is_float()
                    && !is_written(address)
            }
            _ => plan.is_speculatable(value),
        };
        steady.extend(is_steady.then_some(value));
    }
    if steady.is_empty() {
        return Vec::new();
    }
    let addresses = body.values.iter().filter(|&&value| plan[value].is_access());
    let mut work: Vec<Value> = addresses.map(|&access| plan[access].address()).collect();
    let nest = body.flat.nested().map(|nested| &nested.body).chain([&body.flat]);
    work.extend(nest.flat_map(|flat| flat.exits().map(|exit| exit.stay.value)));
    let mut needed = FxHashSet::default();
    while let Some(value) = work.pop() {
        if body.contains(value) && needed.insert(value) {
            work.extend(plan[value].inputs());
        }
    }
    body.values.iter().copied().filter(|value| steady.contains(value) && needed.contains(value)).collect()
}
