//! A named transform, and what it is told.

use vplan_core::{Block, Choice, Lanes, Plan, ReduceForm, Regrouping, Target};

/// What a transform may consult besides the plan.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The machine and its host.
    pub target: &'a dyn Target,
    /// The planner's decision for the loop at hand.
    pub choice: Choice,
    /// The form that overrides the target's for finishing reductions.
    pub reduce_with: Option<ReduceForm>,
    /// Whether the user asked for the placement in `choice`, which is otherwise one candidate.
    pub placement_is_forced: bool,
    /// Whether a loop may read ahead of an early exit. Without a word on that, the target says.
    pub read_ahead: Option<bool>,
    /// Whether the tail may yet be folded, so that the vector body needs a header mask.
    pub may_fold_tail: bool,
    /// The fewest iterations for which the vector loops are worth entering.
    pub min_trip_count: u32,
    /// The fewest iterations from a store to a load of what it wrote that a run-time check lets through.
    pub min_forwarding_distance: u32,
    /// The fewest bytes that a run must store for `align-stores` to peel any iterations.
    pub min_aligned_bytes: u32,
    /// The cost model's weights for working on whole records.
    pub regrouping: Regrouping,
    /// The header of the loop at hand, while it is scalar. Without one, every loop is meant.
    pub header: Option<Block>,
}

impl<'a> Context<'a> {
    /// A context for `target` that chooses four lanes and a scalar tail.
    pub fn new(target: &'a dyn Target) -> Self {
        Self {
            target,
            choice: Choice::new(Lanes::fixed(4), 1),
            reduce_with: None,
            placement_is_forced: true,
            read_ahead: None,
            may_fold_tail: true,
            min_trip_count: 1,
            min_forwarding_distance: 0,
            min_aligned_bytes: 0,
            regrouping: Regrouping::default(),
            header: None,
        }
    }
}

/// A named plan-to-plan transform.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    run: fn(&mut Plan, &Context<'_>),
}

impl Pass {
    /// The transform `run`, which must leave a plan that refines its input.
    pub const fn new(name: &'static str, summary: &'static str, run: fn(&mut Plan, &Context<'_>)) -> Self {
        Self { name, summary, run }
    }

    /// Transforms `plan`.
    pub fn run(&self, plan: &mut Plan, context: &Context<'_>) {
        (self.run)(plan, context);
    }
}
