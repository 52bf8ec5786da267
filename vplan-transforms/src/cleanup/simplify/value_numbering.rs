//! Reuses the value of an equal recipe that dominates this one.
//!
//! ```text
//! %a = add %x, %y    =>    %a = add %x, %y
//! %b = add %x, %y          %c = mul %a, %a
//! %c = mul %a, %b
//! ```

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use vplan_core::{Emit, Op, Plan, Recipe, Value};

use crate::copy::{Out, Reducer};

/// Stands at the bottom of a stack.
#[derive(Default)]
pub(crate) struct ValueNumbering {
    /// The latest recipe with each hash.
    latest: FxHashMap<u64, Value>,
}

impl ValueNumbering {
    pub(crate) fn for_copy_of(plan: &Plan) -> Self {
        Self { latest: FxHashMap::with_capacity_and_hasher(2 * plan.size(), FxBuildHasher) }
    }
}

impl Reducer for ValueNumbering {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        if recipe.has_effect() || recipe.reads_memory() {
            return None;
        }
        let hash = FxBuildHasher.hash_one((&recipe.op, recipe.ty, &recipe.operands[..], recipe.mask));
        let earlier = self.latest.get(&hash).copied();
        if let Some(earlier) =
            earlier.filter(|&it| out.is_available(it) && does_the_same(&out.plan()[it], recipe))
        {
            let promised_by_both = out.plan()[earlier].flags & recipe.flags;
            out.plan_mut().set_flags(earlier, promised_by_both);
            return Some(earlier);
        }
        let value = out.emit(recipe.clone());
        self.latest.insert(hash, value);
        Some(value)
    }
}

/// Whether the two differ at most in flags that either can do without.
fn does_the_same(a: &Recipe, b: &Recipe) -> bool {
    let needs_its_flags = matches!(a.op, Op::Opaque(_) | Op::Reduce(_) | Op::Scan(_));
    (&a.op, a.ty, &a.operands, a.mask) == (&b.op, b.ty, &b.operands, b.mask)
        && (a.flags == b.flags || !needs_its_flags)
}
