//! Removes the recipes that no effect depends on, cycles of them included.
//!
//! ```text
//! %a = phi 0, %b        =>    (nothing)
//! %b = add %a, 1
//! ```

use vplan_core::{Plan, Value, ValueMap};

/// Removes every recipe that neither an effect nor one of `kept` needs.
pub(crate) fn remove_dead_recipes(plan: &mut Plan, kept: &[Value]) {
    let mut recipes: Vec<Value> = plan.blocks().flat_map(|block| plan.recipes(block)).collect();
    let mut work: Vec<Value> = recipes.iter().copied().filter(|&value| plan[value].has_effect()).collect();
    work.extend(kept);
    let mut live = ValueMap::with_capacity(plan.size());
    while let Some(value) = work.pop() {
        if live.insert(value, ()).is_none() {
            work.extend(plan[value].inputs());
        }
    }
    recipes.retain(|&value| !live.contains_key(value));
    plan.erase_all(&recipes);
}
