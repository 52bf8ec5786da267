//! Drops a store whose bytes are all written again before anything can see them.
//!
//! ```text
//! store %p, %a    =>    store %p, %b
//! store %p, %b
//! ```
//!
//! That depends on what comes later, so the input plan is analysed first, and the stores are
//! dropped by their input ids.

use smallvec::SmallVec;
use vplan_core::analysis::may_alias;
use vplan_core::{AccessForm, Block, Flags, Op, Plan, SideTable, Value};

use crate::access_facts::speaks_for;
use crate::address::Extent;
use crate::copy::{Old, Out, Reducer};

/// A store is compared with this many later ones at most.
const WINDOW: usize = 16;

pub(super) struct StoreElimination {
    overwritten: SideTable<()>,
}

impl Reducer for StoreElimination {
    fn on_input(&mut self, old: Old<'_>, out: &mut Out<'_>) -> Option<Value> {
        matches!(old.op(), Op::Store).then(|| old.entry(&self.overwritten))?.map(|()| out.nothing())
    }
}

impl StoreElimination {
    pub(super) fn new(plan: &Plan) -> Self {
        let mut this = Self { overwritten: SideTable::new(plan) };
        plan.blocks().for_each(|block| this.scan(plan, block));
        this
    }

    /// Walks a block backwards, keeping the stores that are sure to run before memory is seen.
    fn scan(&mut self, plan: &Plan, block: Block) {
        let mut later: SmallVec<[Value; WINDOW]> = SmallVec::new();
        for value in std::iter::successors(plan.terminator(block), |&value| plan.previous(value)) {
            let recipe = &plan[value];
            match recipe.op {
                _ if recipe.flags.contains(Flags::MAY_TRAP) => later.clear(),
                Op::Load => later.retain(|&mut store| !may_overlap(plan, store, value)),
                Op::Store if later.iter().any(|&store| overwrites(plan, store, value)) => {
                    self.overwritten.insert(value, ());
                }
                Op::Store => {
                    later.truncate(WINDOW - 1);
                    later.insert(0, value);
                }
                _ if recipe.reads_memory() => later.clear(),
                _ => {}
            }
        }
    }
}

fn extents(plan: &Plan, a: Value, b: Value) -> Option<(Extent, Extent)> {
    Some((Extent::of(plan, &plan[a])?, Extent::of(plan, &plan[b])?))
}

fn may_overlap(plan: &Plan, a: Value, b: Value) -> bool {
    !extents(plan, a, b).is_some_and(|(a, b)| a.is_apart_from(&b)) && may_alias(plan, a, b)
}

fn overwrites(plan: &Plan, later: Value, earlier: Value) -> bool {
    let shape = |store: Value| (plan[store].address(), plan[store].mask, AccessForm::of(plan, &plan[store]));
    let covers = || extents(plan, later, earlier).is_some_and(|(later, earlier)| later.covers(&earlier));
    // The loads between the two were held against the later store alone.
    speaks_for(&plan[later], &plan[earlier])
        && (shape(later) == shape(earlier) || (plan[later].mask.is_none() && covers()))
}
