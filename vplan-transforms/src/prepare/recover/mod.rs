//! The transforms that recover a plain loop from one that has been through a compiler before, as a
//! WebAssembly loop has: unrolled by clang, and given a check for fuel or epochs by the runtime.
//!
//! The planner runs them on a copy of the loop, which is [`Recovered`]. The function takes that copy
//! only if it is vectorized.

mod copies;
mod counted;
mod polls;
mod recovered;
mod remainders;
mod reroll;
mod side_exits;

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Op, Plan, Value};

pub use self::recovered::Recovered;
pub use self::remainders::expect_short_remainders;
use super::canonicalize_loops;
use crate::Pass;
use crate::analysis::flat::Flat;
use crate::analysis::outline::Outline;
use crate::cleanup::remove_dead_recipes;
use crate::floats::FloatRules;
use crate::widen::Expander;

/// The most recipes in a loop that is looked at. This also bounds the depth of recursion.
const MAX_RECIPES: usize = 600;

/// The transforms, in order.
pub(crate) const RECOVER: &[Pass] = &[
    Pass::new(
        "expect-short-remainders",
        "notes the loops that run only what an unrolled loop left over",
        |plan, _| {
            canonicalize_loops(plan);
            expect_short_remainders(plan, &Loops::new(&Cfg::new(plan)));
        },
    ),
    Pass::new(
        "side-exit-cold-calls",
        "runs a loop in strips that need no check for fuel or interrupts",
        |plan, _| {
            canonicalize_loops(plan);
            rewrite_loops(plan, side_exits::side_exit_cold_calls);
        },
    ),
    Pass::new("reroll-loops", "makes one iteration of each copy in an unrolled loop", |plan, _| {
        canonicalize_loops(plan);
        rewrite_loops(plan, reroll::reroll);
    }),
];

/// Whether the canonical loop `id` begins with a check for fuel or interrupts, and has no other call.
pub(super) fn is_polled(plan: &Plan, loops: &Loops, id: LoopId) -> bool {
    Shape::of(plan, loops, id).and_then(|shape| polls::Polls::of(plan, shape)).is_some()
}

/// Rewrites each innermost loop of a canonical plan, and gives what the last rewrite that was made gave.
fn rewrite_loops<T>(plan: &mut Plan, rewrite: fn(&mut Plan, Shape<'_>) -> Option<T>) -> Option<T> {
    // A rewrite touches no block of another innermost loop, so the forest holds for the rest.
    let (loops, mut last) = (Loops::new(&Cfg::new(plan)), None);
    for id in loops.ids() {
        last = Shape::of(plan, &loops, id).and_then(|shape| rewrite(plan, shape)).or(last);
    }
    if last.is_some() {
        canonicalize_loops(plan);
        remove_dead_recipes(plan, &[]);
    }
    last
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
        let phi = plan.phis(header).next().filter(|_| loops[id].children.is_empty())?;
        let preheader = *plan[phi].blocks.iter().find(|&&from| from != latch)?;
        let shape = Self { loops, id, preheader, header, latch };
        shape.recipes(plan).nth(MAX_RECIPES).is_none().then_some(shape)
    }

    fn blocks(self) -> &'l [Block] {
        &self.loops[self.id].blocks
    }

    fn recipes(self, plan: &Plan) -> impl Iterator<Item = Value> {
        plan.recipes_in(self.blocks())
    }

    /// What scalar evolution needs of it.
    fn outline(self, plan: &Plan) -> Outline {
        let Self { preheader: entry, header, latch, .. } = self;
        let flat = Flat { entry, header, latch, phis: plan.phis(header).collect(), steps: Vec::new() };
        Outline::new(plan, flat, self.blocks())
    }

    /// A builder at the end of the preheader. It folds only integers here, so no rule for floats matters.
    fn expander(self, plan: &mut Plan) -> Expander<'_> {
        let source = plan.hints(self.header).source;
        let mut code = Expander::new(plan, self.preheader, FloatRules::default());
        code.b.set_source(source);
        code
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
