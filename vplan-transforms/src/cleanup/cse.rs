//! Common subexpression elimination: a recipe gives way to an equal one that dominates it.
//!
//! ```text
//! %x = load %p                  %x = load %p
//! %y = load %p, mask %m   =>    %s = add %x, %x
//! %s = add %x, %y
//! ```
//!
//! One table serves in place and at the bottom of a copy. In place it takes loads too, within a
//! block and while nothing is written.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use vplan_core::analysis::Cfg;
use vplan_core::{Emit, Flags, Op, Plan, Recipe, Value};

use crate::copy::{Out, Reducer};

/// The latest recipe with each hash. As a reducer it stands at the bottom of a stack.
#[derive(Default)]
pub(crate) struct Cse {
    latest: FxHashMap<u64, Value>,
    /// The hash of the recipe that is on its way into the output plan.
    pending: Option<u64>,
}

impl Cse {
    /// A table for `plan` or a copy of it.
    pub(crate) fn new(plan: &Plan) -> Self {
        Self {
            latest: FxHashMap::with_capacity_and_hasher(plan.size() * 3 / 2, FxBuildHasher),
            pending: None,
        }
    }

    /// The latest recipe that does what `recipe` would under `mask`. Without one that is
    /// available, [`Reducer::on_added`] is to follow.
    #[inline]
    fn find(&mut self, plan: &Plan, recipe: &Recipe, mask: Option<Value>) -> Option<Value> {
        let found = *self.latest.get(self.pending.insert(hash(recipe, mask)))?;
        let other = &plan[found];
        // A promise or a permission can go, except where it decides an order or means what the host will.
        let may_differ = match recipe.op {
            Op::Opaque(_) | Op::Reduce(_) | Op::Scan(_) => Flags::empty(),
            _ => Flags::POISONING | Flags::FAST_MATH,
        };
        let is_equal = (&other.op, other.ty, &other.operands) == (&recipe.op, recipe.ty, &recipe.operands)
            && (other.mask, other.class) == (mask, recipe.class)
            && may_differ.contains(other.flags ^ recipe.flags);
        is_equal.then_some(found)
    }
}

/// Loads of two classes stay two, since the facts of neither speak for the other.
#[inline]
fn hash(recipe: &Recipe, mask: Option<Value>) -> u64 {
    let mut hasher = FxHasher::default();
    (&recipe.op, recipe.ty, recipe.class).hash(&mut hasher);
    recipe.operands.iter().chain(&mask).for_each(|input| hasher.write_usize(input.slot()));
    hasher.finish()
}

/// Lets `first` serve for a recipe with these `flags` too.
fn share(plan: &mut Plan, first: Value, flags: Flags) -> Value {
    plan.set_flags(first, plan[first].flags & flags);
    first
}

impl Reducer for Cse {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        if recipe.has_effect() || recipe.reads_memory() {
            self.pending = None;
            return None;
        }
        let first = self.find(out.plan(), recipe, recipe.mask).filter(|&it| out.is_available(it))?;
        Some(share(out.plan_mut(), first, recipe.flags))
    }

    #[inline]
    fn on_added(&mut self, value: Value) {
        if let Some(hash) = self.pending.take() {
            self.latest.insert(hash, value);
        }
    }
}

pub(crate) fn share_recipes(plan: &mut Plan) {
    let cfg = Cfg::new(plan);
    let (mut pure, mut reads) = (Cse::new(plan), Cse::default());
    for &block in cfg.order() {
        reads.latest.clear();
        let mut next = plan.recipes(block).next();
        while let Some(value) = next {
            next = plan.next(value);
            let recipe = &plan[value];
            if recipe.writes_memory() {
                reads.latest.clear();
            }
            if recipe.writes_memory() || matches!(recipe.op, Op::Phi) || recipe.op.is_terminator() {
                continue;
            }
            let table = if recipe.reads_memory() { &mut reads } else { &mut pure };
            // An unmasked load serves for a masked one, whose other lanes are poison.
            let unmasked = (matches!(recipe.op, Op::Load) && recipe.mask.is_some())
                .then(|| table.find(plan, recipe, None))
                .flatten();
            let dominates = |&first: &Value| plan.block_of(first).is_some_and(|at| cfg.dominates(at, block));
            match unmasked.or_else(|| table.find(plan, recipe, recipe.mask)).filter(dominates) {
                Some(first) => {
                    share(plan, first, plan[value].flags);
                    plan.replace_all_uses(value, first);
                    plan.erase(value);
                }
                None => table.on_added(value),
            }
        }
    }
}
