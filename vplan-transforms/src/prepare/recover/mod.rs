//! The transforms that recover a plain loop from one that has been through a compiler before, as a
//! WebAssembly loop has: unrolled by clang, and given a check for fuel or epochs by the runtime.
//!
//! They change what a loop's phis mean, so they work on the function and not on a kernel. A host
//! that meets such loops runs them before the planner. For any host the planner tries [`rolled_chains`].

mod copies;
mod counted;
mod polls;
mod remainders;
mod reroll;
mod side_exits;

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Binary, Block, Op, Plan, Predicate, Value};

use super::canonicalize_loops;
use crate::cleanup::remove_dead_recipes;
use crate::{Kernel, Pass};

/// The most recipes in a loop that is looked at. This also bounds the depth of recursion.
const MAX_RECIPES: usize = 600;

/// What is done to one loop. It gives `Some` if it has changed the blocks.
type Rewrite = fn(&mut Plan, Shape<'_>) -> Option<()>;

const REWRITES: [Rewrite; 3] =
    [remainders::expect_short_remainder, side_exits::side_exit_cold_calls, reroll::reroll];

/// The transforms of [`recover_loops`], in order.
pub(crate) const RECOVER: &[Pass] = &[
    Pass::new(
        "expect-short-remainders",
        "notes the loops that run only what an unrolled loop left over",
        |plan, _| {
            rewrite_loops(plan, &REWRITES[..1]);
        },
    ),
    Pass::new(
        "side-exit-cold-calls",
        "runs a loop in strips that need no check for fuel or interrupts",
        |plan, _| {
            rewrite_loops(plan, &REWRITES[1..2]);
        },
    ),
    Pass::new("reroll-loops", "makes one iteration of each copy in an unrolled loop", |plan, _| {
        rewrite_loops(plan, &REWRITES[2..]);
    }),
];

/// Runs the passes `expect-short-remainders`, `side-exit-cold-calls` and `reroll-loops`.
pub fn recover_loops(plan: &mut Plan) {
    rewrite_loops(plan, &REWRITES);
}

/// The canonical loop `id` as a kernel that is rolled back, if it is unrolled and hands a value from
/// each copy to the next. Copies that do not are packed side by side instead.
pub fn rolled_chains(plan: &Plan, loops: &Loops, id: LoopId) -> Option<Kernel> {
    let shape = Shape::of(plan, loops, id).filter(|_| loops[id].children.is_empty())?;
    reroll::factors(plan, shape).next()?;
    plan.phis(shape.header).nth(1)?;
    let inductions = counted::Inductions::of(plan, shape);
    plan.phis(shape.header).find(|&phi| inductions.get(plan, shape, phi).is_none())?;
    let mut kernel = Kernel::extract(plan, loops, id, shape.preheader);
    rewrite_loops(kernel.plan_mut(), &REWRITES[2..]).then_some(kernel)
}

/// Gives whether a loop has changed.
fn rewrite_loops(plan: &mut Plan, rewrites: &[Rewrite]) -> bool {
    let mut has_changed = false;
    canonicalize_loops(plan);
    let mut loops = Loops::new(&Cfg::new(plan));
    for rewrite in rewrites {
        // A rewrite touches no block of another innermost loop, so the forest holds for the rest.
        let mut changed = false;
        for id in loops.ids().filter(|&id| loops[id].children.is_empty()) {
            changed |= Shape::of(plan, &loops, id).and_then(|shape| rewrite(plan, shape)).is_some();
        }
        if changed {
            canonicalize_loops(plan);
            remove_dead_recipes(plan, &[]);
            (loops, has_changed) = (Loops::new(&Cfg::new(plan)), true);
        }
    }
    has_changed
}

/// A canonical innermost loop.
#[derive(Clone, Copy)]
struct Shape<'l> {
    loops: &'l Loops,
    id: LoopId,
    preheader: Block,
    header: Block,
    latch: Block,
}

impl<'l> Shape<'l> {
    fn of(plan: &Plan, loops: &'l Loops, id: LoopId) -> Option<Self> {
        let (header, latch) = (loops[id].header, loops[id].latches[0]);
        let phi = plan.phis(header).next()?;
        let preheader = *plan[phi].blocks.iter().find(|&&from| from != latch)?;
        let shape = Self { loops, id, preheader, header, latch };
        shape.recipes(plan).nth(MAX_RECIPES).is_none().then_some(shape)
    }

    fn blocks(self) -> &'l [Block] {
        &self.loops[self.id].blocks
    }

    fn recipes(self, plan: &Plan) -> impl Iterator<Item = Value> {
        self.blocks().iter().flat_map(move |&block| plan.recipes(block))
    }

    fn exiting(self, plan: &Plan) -> impl Iterator<Item = Block> {
        let leaves = move |&block: &Block| plan.successors(block).iter().any(|&to| !self.holds(to));
        self.blocks().iter().copied().filter(leaves)
    }

    fn holds(self, block: Block) -> bool {
        self.blocks().contains(&block)
    }

    fn defines(self, plan: &Plan, value: Value) -> bool {
        plan.block_of(value).is_some_and(|block| self.holds(block))
    }

    fn is_header_phi(self, plan: &Plan, value: Value) -> bool {
        plan[value].op == Op::Phi && plan.block_of(value) == Some(self.header)
    }

    /// The value of a header phi in the first iteration.
    fn start(self, plan: &Plan, phi: Value) -> Value {
        plan[phi].incoming_from(self.preheader).expect("a phi has a value for each predecessor")
    }

    /// The value of a header phi in the next iteration.
    fn next(self, plan: &Plan, phi: Value) -> Value {
        plan[phi].incoming_from(self.latch).expect("a phi has a value for each predecessor")
    }
}

/// The comparison that holds when `condition` equals `truth`.
fn comparison(plan: &Plan, condition: Value, truth: bool) -> Option<(Value, Predicate, Value)> {
    match (&plan[condition].op, &plan[condition].operands[..]) {
        (&Op::Compare(predicate), &[x, y]) => {
            Some((x, if truth { predicate } else { predicate.inverse() }, y))
        }
        (Op::Binary(Binary::Xor), &[x, y]) if plan.as_const(y) == Some(1) => comparison(plan, x, !truth),
        _ => None,
    }
}
