//! Puts vector loops, whose widths are still symbols, in front of a flat scalar loop.
//!
//! ```text
//! guards ───────────────────────────┐
//!   vector loop, vf lanes a trip    │    Each loop goes on from where the one before it stopped,
//!   middle block ──────────► exit   │    and is skipped if too few iterations are left for it or
//!   epilogue, ve lanes a trip       │    its accesses lie too close for its width.
//!   middle block ──────────► exit   │
//! scalar loop ◄─────────────────────┘
//! ```
//!
//! A trip in which some lane would take an early exit does nothing and is left to the next loop. So
//! only the scalar loop ever takes such an exit, and it computes the live-outs itself.

mod ahead;
mod carried;
mod code;
mod count;
mod fill;
mod groups;
mod guards;
mod linear;
mod memory;
mod nested;
mod periodic;
mod progress;
mod scans;
mod searches;
mod segments;
mod seldom;
mod serial;
mod stage;
mod trip;
mod updates;

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Emit, Lanes, Plan, Predicate, Tail, Target, Type, Value};

use self::code::Code;
use self::progress::{Junction, Progress};
use self::stage::{Masking, Stage};
use crate::analysis::Analysis;
use crate::cleanup::{remove_dead_recipes, remove_unreachable_blocks};
use crate::prepare::if_convert;
use crate::{Context, Pass};

pub(crate) const WIDEN: Pass = Pass::new(
    "widen",
    "puts guards, vector loops and middle blocks before each legal loop",
    widen_innermost_loops,
);

/// A plan in which one loop has been widened.
pub(crate) struct Widened {
    pub(crate) plan: Plan,
    /// The header of each vector loop, in order.
    pub(crate) headers: Vec<Block>,
    /// The block that goes on to the scalar loop. It is unreachable if that loop is never needed.
    pub(crate) resume: Block,
}

/// Widens the loop that `analysis` describes, in a copy of `scalar`.
pub(crate) fn widen(scalar: &Plan, analysis: &Analysis, target: &dyn Target, tail: Tail) -> Widened {
    let flat = &analysis.body.flat;
    let mut plan = scalar.clone();
    let stages = stages(tail);
    plan.reserve(stages.len() * (2 * scalar.size() + 32), 16);
    let first = plan.add_block("vector.guard");
    plan.replace_block(plan.terminator(flat.entry).expect("it goes to the header"), flat.header, first);
    plan.hints_mut(flat.header).vectorized = true;

    let mut code = Code::new(&mut plan, first);
    code.b.set_source(scalar.hints(flat.header).source);
    let required = code.int(Type::BOOL, 1);
    let mut widener = Widener { scalar, analysis, target, code, required, headers: Vec::new() };
    let resume = widener.build(stages);
    Widened { headers: widener.headers, plan, resume }
}

fn stages(tail: Tail) -> Vec<Stage> {
    let stage = |lanes, masking| Stage { lanes, masking };
    let main = stage(Lanes::VF, Masking::None);
    match tail {
        Tail::Epilogue => vec![main, stage(Lanes::VE, Masking::None)],
        Tail::MaskedEpilogue => vec![main, stage(Lanes::VE, Masking::ActiveLanes)],
        Tail::Mask => vec![stage(Lanes::VF, Masking::ActiveLanes)],
        Tail::Evl => vec![stage(Lanes::VF, Masking::ExplicitLength)],
        _ => vec![main],
    }
}

/// Builds what stands around the vector loops.
struct Widener<'a> {
    /// The plan as it was. Its values are those of the new plan too.
    scalar: &'a Plan,
    analysis: &'a Analysis,
    target: &'a dyn Target,
    code: Code<'a>,
    /// What the next guard checks.
    required: Value,
    headers: Vec<Block>,
}

impl Widener<'_> {
    fn build(&mut self, stages: Vec<Stage>) -> Block {
        let mut remainder = self.junction("scalar.ph");
        let start = self.no_progress();
        self.code.compute_ahead(&self.analysis.presumed);
        let count = self.count_iterations();
        self.require_assumptions();
        if self.analysis.live_outs.is_some() && stages.iter().any(|stage| stage.masking != Masking::None) {
            // A count of 2^64 wraps.
            self.require_that(Predicate::Ne, count, start.index);
        }
        if self.analysis.accesses.iter().any(|access| access.is_speculative) {
            self.run_page_by_page(stages, start, count, &mut remainder);
        } else {
            self.require_disjoint_extents(start.index, count);
            self.guard("vector.check", &mut remainder, &start);
            if let Some(progress) = self.run_stages(&stages, start, count, &mut remainder) {
                self.go_to(&mut remainder, progress);
            }
        }
        let resume = remainder.block;
        let progress = if remainder.is_reached() { self.enter(remainder) } else { self.no_progress() };
        self.code.b.switch_to(resume);
        self.resume_scalar_loop(&progress);
        resume
    }

    /// Runs each stage from where the last stopped, up to the iteration `end`. Returns how far they
    /// got, unless they always finish the loop.
    fn run_stages(
        &mut self,
        stages: &[Stage],
        mut progress: Progress,
        end: Value,
        remainder: &mut Junction,
    ) -> Option<Progress> {
        for &stage in stages {
            let mut next = self.junction("vector.next");
            self.run_stage(stage, &progress, end, &mut next, remainder);
            if !next.is_reached() {
                self.code.plan_mut().remove_block(next.block);
                return None;
            }
            progress = self.enter(next);
        }
        Some(progress)
    }
}

fn widen_innermost_loops(plan: &mut Plan, context: &Context<'_>) {
    if_convert(plan);
    let loops = Loops::new(&Cfg::new(plan));
    for header in loops.ids().filter(|&id| loops[id].children.is_empty()).map(|id| loops[id].header) {
        let hints = plan.hints(header);
        if hints.vectorized || hints.disable {
            continue;
        }
        let Ok(analysis) = Analysis::new(plan, header, context.target, Some(context.choice.vf)) else {
            continue;
        };
        let summary = analysis.summary(plan, context.target);
        if summary.allows(context.choice) {
            *plan = widen(plan, &analysis, context.target, context.choice.tail).plan;
        }
    }
    remove_unreachable_blocks(plan);
    remove_dead_recipes(plan, &[]);
}
