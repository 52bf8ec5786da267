//! A named transform, and what it is told.

use vplan_core::{Block, Choice, Lanes, Plan, ReduceForm, Target};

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
    /// The header of the loop at hand, while it is scalar. Without one, every loop is meant.
    pub header: Option<Block>,
}

impl<'a> Context<'a> {
    /// A context for `target` that chooses four lanes and a scalar tail.
    pub fn new(target: &'a dyn Target) -> Self {
        Self { target, choice: Choice::new(Lanes::fixed(4), 1), reduce_with: None, header: None }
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
