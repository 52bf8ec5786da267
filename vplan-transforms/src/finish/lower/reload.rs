//! Loads single lanes from memory, where a vector is loaded only to be taken apart.
//!
//! ```text
//! %v = load <4 x i8> %p      =>    %a = load i8 %p
//! %a = extract %v, 0               %b = load i8 (%p + 1)
//! %b = extract %v, 1
//! ```
//!
//! Those are the indices of a gather that goes lane by lane. A load is cheaper than an extract.

use rustc_hash::FxHashSet;
use vplan_core::{Cast, Emit, Feature, Flags, Op, Plan, Recipe, Target, Type, Value};

use crate::address::aligned_at;
use crate::copy::{Old, OldBlock, Out, Reducer};
use crate::finish::any_recipe;

/// Whether a lane of a load is taken. A host that fits vectors itself does this for all but indices.
pub(super) fn is_due(plan: &Plan, target: &dyn Target) -> bool {
    let is_lane = |value: Value| plan[value].op == Op::Extract && plan[plan[value].first()].op == Op::Load;
    let is_index = |user: &Recipe| matches!(user.op, Op::PtrAdd(_) | Op::Cast(Cast::ZExt | Cast::SExt));
    let is_left = target.has(Feature::AnyVectorType);
    any_recipe(plan, |user| (is_index(user) || !is_left) && user.inputs().any(is_lane))
}

#[derive(Default)]
pub(super) struct Reload {
    /// Such loads of the input in the block so far whose data memory still holds.
    current: FxHashSet<Value>,
}

impl Reducer for Reload {
    fn on_block(&mut self, _: OldBlock<'_>, _: &mut Out<'_>) {
        self.current.clear();
    }

    fn on_input(&mut self, old: Old<'_>, out: &mut Out<'_>) -> Option<Value> {
        if old.recipe().writes_memory() {
            self.current.clear();
        } else if is_only_taken_apart(old) {
            self.current.insert(old.id());
        } else if *old.op() == Op::Extract && self.current.contains(&old.operand(0).id()) {
            let (load, lane) = (old.operand(0), old.operand(1));
            let bytes = u64::from(old.ty().bits() / 8);
            let (first, index) = (out.mapped(load.operand(0))?, out.constant(Type::I64, lane.as_const()?));
            let address = out.ptr_add(first, index, bytes);
            let align = aligned_at(load.recipe().align, bytes * lane.as_const()?);
            return Some(out.emit(load.recipe().retyped(old.ty(), &[address]).with_align(align)));
        }
        None
    }
}

fn is_only_taken_apart(load: Old<'_>) -> bool {
    let Some(lanes) = load.ty().fixed_lanes().filter(|_| *load.op() == Op::Load) else { return false };
    let is_plain = load.mask().is_none() && !load.operand(0).ty().is_vector();
    let takes_a_lane = |user: Old<'_>| {
        *user.op() == Op::Extract && user.operand(1).as_const().is_some_and(|lane| lane < lanes.into())
    };
    is_plain
        && !load.flags().intersects(Flags::MAY_TRAP | Flags::SPECULATIVE)
        && !load.ty().is_ptr()
        && matches!(load.ty().bits(), 8 | 16 | 32 | 64)
        && load.users().all(takes_a_lane)
}
