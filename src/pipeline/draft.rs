//! One loop on its way through the passes.

use vplan_core::{Block, Choice, Plan, Stamp, Tail};
use vplan_transforms::{Analysis, COMBINE, Context, FINISH, Kernel, Pass, TIDY, remove_unreachable_blocks};

use crate::{Planner, Stage, Step};

/// A copy of a loop, which the function takes only if it wins.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) kernel: Kernel,
    /// If anyone watches, the kernel after each pass so far.
    history: Option<Vec<(&'static str, Kernel)>>,
    /// The revision of the kernel at which it last had no dead recipes.
    swept: Option<Stamp>,
}

impl Draft {
    pub(super) fn new(kernel: Kernel, is_observed: bool) -> Self {
        Self { kernel, history: is_observed.then(Vec::new), swept: None }
    }

    pub(super) fn run<'p>(&mut self, passes: impl IntoIterator<Item = &'p Pass>, context: &Context<'_>) {
        for pass in passes {
            let _span = tracing::debug_span!("pass", name = pass.name).entered();
            pass.run(self.kernel.plan_mut(), context);
            self.record(pass.name);
        }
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

    /// The abstract vector form of this scalar loop, with the headers of its vector loops.
    pub(super) fn widen(&self, analysis: &Analysis, tail: Tail, context: &Context<'_>) -> (Self, Vec<Block>) {
        let span = tracing::debug_span!("pass", name = "widen").entered();
        let (kernel, headers) = self.kernel.widen(analysis, context.target, tail);
        drop(span);
        let mut draft = Self { kernel, history: self.history.clone(), swept: None };
        draft.record("widen");
        draft.remove_dead_recipes();
        draft.run(COMBINE.iter().chain(TIDY), context);
        draft.remove_dead_recipes();
        (draft, headers)
    }

    /// Takes an abstract loop to one that the host can emit.
    pub(super) fn finish(mut self, planner: &Planner, choice: Choice) -> Self {
        let mut context = planner.context();
        context.choice = choice;
        self.run(
            planner.passes(Stage::Abstract).chain(FINISH).chain(planner.passes(Stage::Concrete)),
            &context,
        );
        self
    }

    /// Puts the loop into its function. An observer sees the function with each earlier state of it.
    pub(super) fn splice(
        self,
        function: &mut Plan,
        choice: Choice,
        observer: &mut Option<&mut dyn FnMut(&Step<'_>)>,
    ) {
        if let Some((observer, history)) = observer.as_mut().zip(self.history) {
            for (name, kernel) in history {
                let mut plan = function.clone();
                kernel.splice(&mut plan);
                remove_unreachable_blocks(&mut plan);
                observer(&Step { name, plan: &plan, choice: Some(choice) });
            }
        }
        self.kernel.splice(function);
    }
}
