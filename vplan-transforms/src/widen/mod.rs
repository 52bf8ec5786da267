//! Puts one vector loop, whose width is still a symbol, in front of a flat scalar loop.
//!
//! ```text
//! vector.guard   work to do, and all assumptions hold? ──no──┐
//! vector.test    enough left, and far enough apart? ──no──┐  │
//! vector.body    vf iterations at a time                  │  │
//! middle.block   all done? ──yes──► exit                  │  │
//! vector.next ◄───────────────────────────────────────────┘  │
//! scalar.ph   ◄──────────────────────────────────────────────┘
//! ```
//!
//! The loop runs whole vector iterations only, but where it could also run a short one its body
//! stands under a header mask. The transforms in [`skeleton`](crate::skeleton) go on from there.
//!
//! A vector iteration in which some lane would take an early exit does nothing and is left to the
//! next loop. So only the scalar loop ever takes such an exit, and it computes the live-outs itself.

mod ahead;
mod body;
mod checks;
mod count;
mod expander;
mod frame;
mod groups;
mod idle;
mod interleave;
mod memory;
mod nested;
mod periodic;
mod replicate;
mod seldom;
mod state;
mod updates;

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Binary, Block, Emit, Plan, Predicate, Target, Type, Value};

pub(crate) use self::body::VectorBody;
pub(crate) use self::expander::Expander;
pub(crate) use self::interleave::FORM_INTERLEAVE_GROUPS;
use self::state::State;
use crate::analysis::Analysis;
use crate::cleanup::{remove_dead_recipes, remove_unreachable_blocks};
use crate::floats::FloatRules;
use crate::{Context, Pass, canonicalize_loops};

pub(crate) const WIDEN_BODY: Pass = Pass::new(
    "widen-body",
    "puts a vector loop under a header mask before each legal flat loop",
    widen_innermost_loops,
);

fn widen_innermost_loops(plan: &mut Plan, context: &Context<'_>) {
    canonicalize_loops(plan);
    let loops = Loops::new(&Cfg::new(plan));
    for header in loops.ids().filter(|&id| loops[id].children.is_empty()).map(|id| loops[id].header) {
        let hints = plan.hints(header);
        if hints.vectorized || hints.disable {
            continue;
        }
        match Analysis::new(plan, header, context, Some(context.choice.vf)) {
            Ok(analysis) if analysis.summary(plan, context.target).allows(context.choice) => {
                *plan = widen_body(plan, &analysis, context).0;
            }
            outcome => tracing::debug!(refusal = ?outcome.err(), "not widened"),
        }
    }
    remove_unreachable_blocks(plan);
    remove_dead_recipes(plan, &[]);
}

/// Widens the loop that `analysis` describes, in a copy of `scalar`. Gives the block that goes on to
/// the scalar loop as well.
pub(crate) fn widen_body(scalar: &Plan, analysis: &Analysis, context: &Context<'_>) -> (Plan, Block) {
    assert!(analysis.is_current(scalar), "stale analysis: it is of another plan or an earlier revision");
    let flat = &analysis.body.flat;
    let mut plan = scalar.with_room(2 * scalar.size() + 40);
    let guard = plan.add_block("vector.guard");
    plan.redirect(flat.entry, flat.header, guard);
    plan.hints_mut(flat.header).vectorized = true;

    let mut code = Expander::new(&mut plan, guard, FloatRules::of(context.target));
    code.b.set_source(scalar.hints(flat.header).source);
    let required = code.int(Type::BOOL, 1);
    let is_masked = context.may_fold_tail && analysis.can_mask();
    let resume = Widener {
        scalar,
        analysis,
        target: context.target,
        code,
        required,
        is_masked,
        min_distance: context.min_forwarding_distance,
    }
    .build();
    (plan, resume)
}

/// Builds what stands around the vector body.
struct Widener<'a> {
    /// The plan as it was. Its values are those of the new plan too.
    scalar: &'a Plan,
    analysis: &'a Analysis,
    target: &'a dyn Target,
    code: Expander<'a>,
    /// What the next branch checks.
    required: Value,
    /// Whether the body gets a header mask.
    is_masked: bool,
    /// [`Context::min_forwarding_distance`].
    min_distance: u32,
}

impl Widener<'_> {
    fn build(&mut self) -> Block {
        let (analysis, guard) = (self.analysis, self.code.b.block());
        let zero = self.code.int(Type::I64, 0);
        let first = self.resume_phi(&[(analysis.body.flat.entry, zero)]);
        let initial = analysis.phis.carried.iter().map(|phi| phi.kind.initial_state(&mut self.code, phi));
        let start = State { index: first, phis: initial.collect() };
        self.code.compute_ahead(&analysis.assumptions.invariants);
        let count = self.count_iterations();
        self.require_assumptions();
        if !analysis.reads_ahead() {
            self.require_disjoint_extents(zero, count);
        }

        // This also turns away a count of 2^64, which wraps to 0.
        let has_work = self.code.b.compare(Predicate::Ugt, count, first);
        let checks = self.take_required();
        let passes = self.code.b.binary(Binary::And, has_work, checks);
        let skipped = (guard, self.scalar_values(&start));
        let resume = self.code.b.add_block("scalar.ph");
        let mut end = self.junction("vector.end");
        let mut reached = if analysis.reads_ahead() {
            self.code.go_on_if(passes, "page.ph", resume);
            self.run_page_by_page(start, count, &mut end)
        } else {
            self.code.go_on_if(passes, "vector.test", resume);
            self.vector_loop((guard, &start), count, &mut end)
        };
        if end.is_reached() {
            self.go_to(&mut end, reached);
            reached = self.enter(end);
        } else {
            self.code.plan_mut().remove_block(end.block);
        }
        let stopped = (self.code.b.block(), self.scalar_values(&reached));
        self.resume_scalar_loop(resume, [skipped, stopped]);
        resume
    }
}
