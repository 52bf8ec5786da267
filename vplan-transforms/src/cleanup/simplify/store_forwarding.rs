//! Gives a load the value that was last stored to its address, or loaded from it.
//!
//! ```text
//! store %p, %a    =>    store %p, %a
//! %b = load %p          %c = add %a, 1
//! %c = add %b, 1
//! ```

use smallvec::SmallVec;
use vplan_core::analysis::{may_alias, root};
use vplan_core::{AccessForm, Block, Emit, Flags, Op, Plan, Recipe, Value};

use crate::access_facts::speaks_for;
use crate::address::Extent;
use crate::copy::{OldBlock, Out, Reducer};

/// This many accesses are remembered.
const WINDOW: usize = 16;

#[derive(Default)]
pub(super) struct StoreForwarding {
    /// The accesses whose data memory still holds, latest first.
    current: SmallVec<[Value; WINDOW]>,
    /// The block at whose end that is so.
    block: Block,
}

impl Reducer for StoreForwarding {
    fn on_block(&mut self, _: OldBlock<'_>, out: &mut Out<'_>) {
        if out.sole_predecessor() != Some(self.block) {
            self.current.clear();
        }
        self.block = out.block();
    }

    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        if out.block() != self.block || (recipe.writes_memory() && !recipe.is_access()) {
            self.current.clear();
            self.block = out.block();
        }
        if !recipe.is_access() {
            return None;
        }
        let plan = out.plan();
        if let Some(&earlier) = self.current.iter().find(|&&earlier| supplies(plan, &plan[earlier], recipe)) {
            return Some(plan[earlier].stored().unwrap_or(earlier));
        }
        let access = out.emit(recipe.clone());
        if recipe.op == Op::Store {
            self.current.retain(|&mut earlier| !may_clobber(out.plan(), access, earlier));
        }
        self.current.truncate(WINDOW - 1);
        self.current.insert(0, access);
        Some(access)
    }
}

/// Whether `earlier` has the data that `load` reads. The lanes of a scatter may overwrite each other.
fn supplies(plan: &Plan, earlier: &Recipe, load: &Recipe) -> bool {
    if load.op != Op::Load || earlier.address() != load.address() {
        return false;
    }
    let ((form, data), is_packed) = (AccessForm::of(plan, earlier), load.flags.contains(Flags::PACKED));
    data == load.ty
        && speaks_for(earlier, load)
        && earlier.flags.contains(Flags::PACKED) == is_packed
        && (earlier.mask.is_none() || earlier.mask == load.mask)
        && !(form == AccessForm::Indexed && earlier.op == Op::Store)
        && (load.flags.contains(Flags::SPECULATIVE) || !earlier.flags.contains(Flags::SPECULATIVE))
}

fn may_clobber(plan: &Plan, store: Value, earlier: Value) -> bool {
    // A phi of the output may not have all its operands yet, so its origins are not known.
    let is_open = |access: Value| matches!(plan[root(plan, plan[access].address())].op, Op::Phi | Op::Select);
    let extents = || Extent::of(plan, &plan[store]).zip(Extent::of(plan, &plan[earlier]));
    (is_open(store) || is_open(earlier) || may_alias(plan, store, earlier))
        && !extents().is_some_and(|(a, b)| a.is_apart_from(&b))
}
