//! Removes the recipes that no effect depends on, cycles of them included.
//!
//! ```text
//! %a = phi 0, %b        =>    (nothing)
//! %b = add %a, 1
//! ```

use vplan_core::{PhiKind, Plan, Value};

/// Removes every recipe that neither an effect nor one of `kept` needs.
pub(crate) fn remove_dead_recipes(plan: &mut Plan, kept: &[Value]) {
    let mut marks = Marks { is_needed: vec![false; plan.slots()], work: Vec::with_capacity(plan.size()) };
    let mut unmarked = 0;
    for (value, recipe) in plan.all_recipes() {
        unmarked += 1;
        if recipe.has_effect() || matches!(recipe.kind, Some(PhiKind::Resume)) {
            marks.need(value);
        }
    }
    kept.iter().for_each(|&value| marks.need(value));
    while let Some(value) = marks.work.pop() {
        let recipe = &plan[value];
        unmarked -= usize::from(!recipe.op.is_live_in());
        recipe.inputs().for_each(|input| marks.need(input));
    }
    if unmarked > 0 {
        let mut dead = marks.work;
        for block in plan.blocks() {
            dead.extend(plan.recipes(block).filter(|value| !marks.is_needed[value.slot()]));
        }
        plan.erase_all(&dead);
    }
}

struct Marks {
    /// By slot.
    is_needed: Vec<bool>,
    /// The needed values whose inputs are yet to be marked.
    work: Vec<Value>,
}

impl Marks {
    #[inline(always)]
    fn need(&mut self, value: Value) {
        if !std::mem::replace(&mut self.is_needed[value.slot()], true) {
            self.work.push(value);
        }
    }
}
