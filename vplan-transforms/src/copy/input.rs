//! The input plan as a reducer sees it: read-only, and with ids of its own type.

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Flags, Hints, Op, Plan, Recipe, SideTable, Type, Value};

/// The plan that is being copied.
#[derive(Debug)]
pub(crate) struct Input<'p> {
    pub(super) plan: &'p Plan,
    pub(super) cfg: Cfg,
    loops: Loops,
}

impl<'p> Input<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        let cfg = Cfg::new(plan);
        Self { plan, loops: Loops::new(&cfg), cfg }
    }

    /// Whether every cycle is entered through one header. Only then may a reducer drop an edge.
    pub(crate) fn is_reducible(&self) -> bool {
        self.loops.is_reducible()
    }

    /// The header of the innermost loop around `from`, if the edge to `to` leaves that loop and
    /// every iteration that does not leave earlier passes `from`.
    pub(crate) fn loop_ended_by(&self, from: OldBlock<'_>, to: OldBlock<'_>) -> Option<OldBlock<'p>> {
        let loops = &self.loops;
        let id = loops.innermost(from.id).filter(|&id| loops.is_reducible() && !loops.contains(id, to.id))?;
        let is_on_every_trip = loops[id].latches.iter().all(|&latch| self.cfg.dominates(from.id, latch));
        is_on_every_trip.then_some(OldBlock { plan: self.plan, id: loops[id].header })
    }

    /// Whether an edge leads to `block` from itself or from a block that is copied later.
    pub(super) fn is_revisited(&self, block: Block) -> bool {
        self.cfg
            .predecessors(block)
            .last()
            .is_some_and(|&last| self.cfg.position(last) >= self.cfg.position(block))
    }
}

/// A recipe, parameter or constant of the input plan.
#[derive(Clone, Copy)]
pub struct Old<'p> {
    pub(super) plan: &'p Plan,
    pub(super) id: Value,
}

impl PartialEq for Old<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'p> Old<'p> {
    fn at(self, id: Value) -> Self {
        Self { id, ..self }
    }

    /// Its key in the input plan.
    pub(crate) fn id(self) -> Value {
        self.id
    }

    /// Its recipe, whose inputs are keys of the input plan.
    pub(crate) fn recipe(self) -> &'p Recipe {
        &self.plan[self.id]
    }

    /// What it does.
    pub fn op(self) -> &'p Op {
        &self.plan[self.id].op
    }

    /// The type of its value.
    pub fn ty(self) -> Type {
        self.plan.ty(self.id)
    }

    /// Its promises and permissions.
    pub fn flags(self) -> Flags {
        self.plan[self.id].flags
    }

    /// The bits in every lane, if it is such a constant.
    pub fn as_const(self) -> Option<u64> {
        self.plan.as_const(self.id)
    }

    /// One of its operands.
    pub fn operand(self, position: usize) -> Self {
        self.at(self.plan[self.id].operands[position])
    }

    /// Its mask.
    pub fn mask(self) -> Option<Self> {
        self.plan[self.id].mask.map(|mask| self.at(mask))
    }

    /// Its operands, then its mask.
    pub fn inputs(self) -> impl Iterator<Item = Self> {
        self.plan[self.id].inputs().map(move |input| self.at(input))
    }

    /// The recipes that use it, once for each use.
    pub fn users(self) -> impl ExactSizeIterator<Item = Self> {
        self.plan.users(self.id).map(move |user| self.at(user))
    }

    /// The block that it stands in; `None` for a parameter or a constant.
    pub fn block(self) -> Option<OldBlock<'p>> {
        self.plan.block_of(self.id).map(|id| OldBlock { plan: self.plan, id })
    }

    /// Where a terminator goes, or where each operand of a phi comes from.
    pub fn blocks(self) -> impl Iterator<Item = OldBlock<'p>> {
        self.plan[self.id].blocks.iter().map(move |&id| OldBlock { plan: self.plan, id })
    }

    /// What an analysis of the input plan says about it. Panics if `table` is of another plan.
    pub fn entry<T>(self, table: &SideTable<T>) -> Option<&T> {
        table.get(self.plan, self.id)
    }
}

/// A block of the input plan.
#[derive(Clone, Copy)]
pub struct OldBlock<'p> {
    pub(super) plan: &'p Plan,
    pub(super) id: Block,
}

impl PartialEq for OldBlock<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'p> OldBlock<'p> {
    /// What is said about the loop that it heads.
    pub fn hints(self) -> &'p Hints {
        self.plan.hints(self.id)
    }

    /// Its recipes: phis first, terminator last.
    pub fn recipes(self) -> impl Iterator<Item = Old<'p>> {
        self.plan.recipes(self.id).map(move |id| Old { plan: self.plan, id })
    }

    /// Its terminator.
    pub fn terminator(self) -> Old<'p> {
        Old { plan: self.plan, id: self.plan.terminator(self.id).expect("a block ends in a terminator") }
    }
}
