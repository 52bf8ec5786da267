//! Removes the recipes that no effect depends on, cycles of them included.
//!
//! ```text
//! %a = phi 0, %b        =>    (nothing)
//! %b = add %a, 1
//! ```

use vplan_core::{PhiKind, Plan, Value, ValueSet};

/// Removes every recipe that neither an effect nor one of `kept` needs.
pub(crate) fn remove_dead_recipes(plan: &mut Plan, kept: &[Value]) {
    let (mut work, mut idle) = (Vec::with_capacity(plan.size()), Vec::with_capacity(plan.size()));
    for block in plan.blocks() {
        for value in plan.recipes(block) {
            let is_root = plan[value].has_effect() || plan[value].kind == Some(PhiKind::Resume);
            if is_root { work.push(value) } else { idle.push(value) }
        }
    }
    work.extend(kept);
    let live = needed_by(plan, work);
    idle.retain(|&value| !live.contains(value));
    plan.erase_all(&idle);
}

/// The values of `work` and all that they depend on.
fn needed_by(plan: &Plan, mut work: Vec<Value>) -> ValueSet {
    let mut needed = ValueSet::new(plan);
    work.retain(|&value| needed.insert(value));
    while let Some(value) = work.pop() {
        plan[value].inputs().filter(|&input| needed.insert(input)).for_each(|input| work.push(input));
    }
    needed
}
