//! One loop on its way through the passes.

use vplan_core::analysis::Cfg;
use vplan_core::{Choice, Lanes, PhiKind, Placement, Plan, Refusal, Stamp, Tail};
use vplan_cost::Sketch;
use vplan_transforms::{
    ALIGN_STORES, Analysis, BRANCH, COMBINE, Context, FINISH, Kernel, Pass, Recovered, SKELETON, TIDY,
    remove_unreachable_blocks,
};

use super::host::{Failure, keep_contract};
use crate::{LoopReport, Planner, Stage, Step};

/// A copy of a loop, which the function takes only if it wins.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) kernel: Kernel,
    /// If anyone watches, the kernel after each pass so far.
    history: Option<Vec<(&'static str, Kernel)>>,
    /// The revision of the kernel at which it last had no dead recipes.
    swept: Option<Stamp>,
    /// The recovered form of the function's loop, if the kernel comes from that.
    pub(super) recovered: Option<Box<Recovered>>,
}

impl Draft {
    pub(super) fn new(kernel: Kernel, is_observed: bool) -> Self {
        let history = is_observed.then(|| vec![("extract", kernel.clone())]);
        Self { kernel, history, swept: None, recovered: None }
    }

    pub(super) fn run<'p>(&mut self, passes: impl IntoIterator<Item = &'p Pass>, context: &Context<'_>) {
        for pass in passes {
            let _span = tracing::debug_span!("pass", name = pass.name).entered();
            pass.run(self.kernel.plan_mut(), context);
            self.record(pass.name);
        }
    }

    /// Runs the host's own passes for `stage`.
    pub(super) fn run_own(
        &mut self,
        planner: &Planner,
        stage: Stage,
        context: &Context<'_>,
    ) -> Result<(), Failure> {
        for pass in planner.passes(stage) {
            let _span = tracing::debug_span!("pass", name = pass.name()).entered();
            let changed = pass.apply_checked(self.kernel.plan_mut(), context).map_err(Failure::Pass)?;
            tracing::debug!(changed);
            self.record(pass.name());
        }
        Ok(())
    }

    pub(super) fn remove_dead_recipes(&mut self) {
        if self.swept != Some(self.kernel.plan().stamp()) {
            self.kernel.remove_dead_recipes();
            self.swept = Some(self.kernel.plan().stamp());
        }
        self.record("remove-dead-recipes");
    }

    fn record(&mut self, name: &'static str) {
        if let Some(history) = &mut self.history {
            history.push((name, self.kernel.clone()));
        }
    }

    /// Proves that the scalar loop can be widened, and brings the kinds of its phis up to date.
    pub(super) fn analyse(
        &mut self,
        context: &Context<'_>,
        lanes: Option<Lanes>,
    ) -> Result<Analysis, Refusal> {
        let (_span, header) = (tracing::debug_span!("analysis").entered(), self.kernel.header());
        Analysis::new(self.kernel.plan_mut(), header, context, lanes)
    }

    /// The one vector body of this scalar loop, combined.
    pub(super) fn widen(&self, analysis: &Analysis, context: &Context<'_>) -> Self {
        let kernel = tracing::debug_span!("pass", name = "widen-body")
            .in_scope(|| self.kernel.widen(analysis, context));
        let mut draft = Self { kernel, history: self.history.clone(), swept: None, recovered: None };
        draft.kernel.remove_dead_recipes();
        draft.record("widen-body");
        draft.run(COMBINE.iter().chain(TIDY), context);
        draft.remove_dead_recipes();
        draft.run(BRANCH, context);
        draft
    }

    /// What the cost model sees of a vector body: an unmasked loop, and if it can be a masked one,
    /// from which the cost of every tail follows. There is none if its guards can never pass.
    pub(super) fn sketch(&self, placement: Placement, mut context: Context<'_>) -> Option<Sketch> {
        let (body, can_fold_tail) = (self.kernel.plan(), self.kernel.can_fold_tail());
        let mut plan = body.with_room(body.size());
        context.choice.tail = if can_fold_tail { Tail::MaskedEpilogue } else { Tail::Mask };
        SKELETON.iter().chain(&TIDY[..1]).for_each(|pass| pass.run(&mut plan, &context));
        let cfg = Cfg::new(&plan);
        let is_index = |phi| plan[phi].kind == Some(PhiKind::CanonicalInduction);
        // Folding may show that every vector iteration leaves early, and then no loop is left.
        let goes_round = |block| cfg.predecessors(block).iter().any(|&latch| cfg.dominates(block, latch));
        let mut headers =
            cfg.order().iter().copied().filter(|&block| plan.phis(block).any(is_index) && goes_round(block));
        let (unmasked, masked) = (headers.next(), headers.next().filter(|_| can_fold_tail));
        Some(Sketch::new(plan, unmasked?, masked, placement))
    }

    /// Lets `scalar`, the loop as it was extracted, run the first `count` iterations.
    pub(super) fn add_prologue(&mut self, scalar: Plan, count: u32, context: &Context<'_>) {
        self.kernel.add_prologue(scalar, count, context);
        self.record("add-prologue");
    }

    /// Takes the winner's vector body to loops that the host can emit.
    pub(super) fn finish(
        mut self,
        planner: &Planner,
        function: &Plan,
        choice: Choice,
        report: &LoopReport,
    ) -> Result<Self, Failure> {
        let mut context = planner.context();
        (context.choice, context.min_trip_count) = (choice, report.min_trip_count);
        if report.aligns_stores {
            context.min_aligned_bytes = planner.guesses().min_aligned_bytes;
            self.run([&ALIGN_STORES], &context);
        }
        self.run(SKELETON, &context);
        // The series of that name ends here.
        self.record("widen");
        self.run(TIDY, &context);
        self.run_own(planner, Stage::Abstract, &context)?;
        self.run(FINISH, &context);
        keep_contract(planner, function, self.kernel.plan())?;
        self.run_own(planner, Stage::Concrete, &context)?;
        Ok(self)
    }

    /// Puts the loop into its function. An observer sees the function with each earlier state of it.
    pub(super) fn splice(
        self,
        function: &mut Plan,
        choice: Choice,
        min_trip_count: u32,
        observer: &mut Option<&mut dyn FnMut(&Step<'_>)>,
    ) {
        let least = choice.fewest_iterations().max(min_trip_count);
        let put_back = |kernel: &Kernel, function: &mut Plan| match self.recovered.clone() {
            Some(recovered) => recovered.splice(kernel, least, function),
            None => kernel.splice(function),
        };
        if let Some((observer, history)) = observer.as_mut().zip(self.history) {
            for (name, kernel) in history {
                let mut plan = function.clone();
                put_back(&kernel, &mut plan);
                remove_unreachable_blocks(&mut plan);
                observer(&Step { name, plan: &plan, choice: Some(choice) });
            }
        }
        put_back(&self.kernel, function);
    }
}
