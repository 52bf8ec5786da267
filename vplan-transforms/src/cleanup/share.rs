//! Replaces a recipe by an equal one that dominates it, and a load by an earlier one from the same
//! address in its block, if nothing is written between them.
//!
//! ```text
//! %x = load %p                  %x = load %p
//! %y = load %p, mask %m   =>    %s = add %x, %x
//! %s = add %x, %y
//! ```

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use vplan_core::analysis::Cfg;
use vplan_core::{AliasClass, Flags, Op, Operands, Plan, Type, Value};

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    ty: Type,
    operands: Operands,
    mask: Option<Value>,
    /// The flags that change what a recipe means.
    kind: Flags,
    /// Loads of two classes stay two, since the facts of neither speak for the other.
    class: AliasClass,
    /// For a load, which state of memory it reads.
    memory: u32,
}

pub(crate) fn share_recipes(plan: &mut Plan) {
    let weakenable = Flags::POISONING | Flags::FAST_MATH;
    let cfg = Cfg::new(plan);
    let mut known = FxHashMap::with_capacity_and_hasher(plan.size(), Default::default());
    let mut memory = 0;
    for &block in cfg.order() {
        memory += 1;
        let mut next = plan.recipes(block).next();
        while let Some(value) = next {
            next = plan.next(value);
            let recipe = &plan[value];
            memory += u32::from(recipe.writes_memory());
            if recipe.writes_memory() || recipe.op == Op::Phi || recipe.op.is_terminator() {
                continue;
            }
            let mut key = Key {
                op: recipe.op.clone(),
                ty: recipe.ty,
                operands: recipe.operands.clone(),
                mask: None,
                kind: recipe.flags - weakenable,
                class: recipe.class,
                memory: if recipe.reads_memory() { memory } else { 0 },
            };
            // An unmasked load serves for a masked one, whose other lanes are poison.
            if recipe.op != Op::Load || recipe.mask.is_none() || !known.contains_key(&key) {
                key.mask = recipe.mask;
            }
            let dominates = |first| plan.block_of(first).is_some_and(|at| cfg.dominates(at, block));
            match known.entry(key) {
                Entry::Occupied(first) if dominates(*first.get()) => {
                    let first = *first.get();
                    plan.set_flags(first, plan[first].flags & plan[value].flags);
                    plan.replace_all_uses(value, first);
                    plan.erase(value);
                }
                entry => drop(entry.insert_entry(value)),
            }
        }
    }
}
