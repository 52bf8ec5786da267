//! The planner: a machine, options, and what a host brings of its own.

use std::sync::Arc;

use vplan_core::{Choice, Hints, Plan, Target};
use vplan_cost::{Additive, Bounds, CostModel, Guesses, Machine};
use vplan_transforms::{Context, Transform};

use crate::{LoopId, Model, Options, Overrides, Report, pipeline};

/// Vectorizes plans for one machine. It keeps no state, so many threads can share one.
#[derive(Clone)]
pub struct Planner {
    machine: Machine,
    options: Options,
    target: Option<Arc<dyn Target>>,
    model: Option<Arc<dyn CostModel>>,
    guesses: Option<Guesses>,
    passes: Vec<(Stage, Arc<dyn Transform>)>,
}

/// Where a host's own pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// On each scalar loop, before it is analysed.
    Scalar,
    /// On the abstract vector loop, once its width is chosen.
    Abstract,
    /// On the concrete vector loop, last of all. What it leaves, the host must be able to emit.
    Concrete,
}

/// The state of a plan after one transform.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The name of the transform.
    pub name: &'static str,
    /// The whole plan.
    pub plan: &'a Plan,
    /// The decision for the loop at hand, once it is made.
    pub choice: Option<Choice>,
}

impl Planner {
    /// A planner for `machine`, with the default options.
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            options: Options::new(),
            target: None,
            model: None,
            guesses: None,
            passes: Vec::new(),
        }
    }

    /// Sets the options. A target among them replaces the machine, but keeps the features that
    /// [`Machine::with_feature`] switched.
    pub fn with_options(mut self, options: Options) -> Self {
        if let Some(target) = options.target() {
            self.machine = target.clone().with_features_of(&self.machine);
        }
        Self { options, ..self }
    }

    /// Lets the host's own `target` say what is legal. The machine still says what it costs.
    pub fn with_target(self, target: impl Target + 'static) -> Self {
        Self { target: Some(Arc::new(target)), ..self }
    }

    /// Replaces the built-in cost models.
    pub fn with_cost_model(self, model: impl CostModel + 'static) -> Self {
        Self { model: Some(Arc::new(model)), ..self }
    }

    /// Keeps the cost model, but replaces what it takes for granted.
    pub fn with_guesses(self, guesses: Guesses) -> Self {
        Self { guesses: Some(guesses), ..self }
    }

    /// Adds a pass of the host's own, after those already added at that stage. A loop on which it
    /// fails stays scalar: see [`Report::pass_error`].
    pub fn with_pass(mut self, stage: Stage, pass: impl Transform + 'static) -> Self {
        self.passes.push((stage, Arc::new(pass)));
        self
    }

    /// The machine whose costs count.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// What says which operations are legal.
    pub fn target(&self) -> &dyn Target {
        self.target.as_deref().unwrap_or(&self.machine)
    }

    pub(crate) fn has_own_target(&self) -> bool {
        self.target.is_some()
    }

    /// The cost model: the host's own, or else the one that the options name.
    pub(crate) fn cost_model(&self) -> &dyn CostModel {
        match (&self.model, self.options.program(), self.options.cost_model()) {
            (Some(own), ..) => &**own,
            (_, Some(program), _) => program,
            (.., Model::Bounds) => &Bounds,
            (.., Model::Additive) => &Additive,
        }
    }

    pub(crate) fn guesses(&self) -> Guesses {
        self.guesses.clone().unwrap_or_else(|| self.cost_model().guesses())
    }

    /// Whether the cost model is the default one, whose estimates the search knows how to climb.
    pub(crate) fn has_default_model(&self) -> bool {
        self.model.is_none() && self.options.program().is_none() && self.options.cost_model() == Model::Bounds
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// What to tell a pass that runs alone: the target, and the choice that the options force.
    pub fn context(&self) -> Context<'_> {
        let (mut context, forced) = (Context::new(self.target()), self.options.overrides());
        let choice = &mut context.choice;
        choice.vf = forced.vf.unwrap_or(choice.vf);
        choice.interleave = forced.interleave.unwrap_or(choice.interleave);
        choice.tail = forced.tail.unwrap_or(choice.tail);
        choice.epilogue_vf = forced.epilogue_vf.unwrap_or(choice.vf);
        choice.placement = forced.placement.unwrap_or(choice.placement);
        context.read_ahead = self.options.read_ahead();
        context.reduce_with = self.options.reduce_with();
        context.regrouping = self.cost_model().guesses().regrouping;
        context
    }

    /// Vectorizes every loop of `plan` that is legal and worth it. A plan that is not valid is refused.
    pub fn vectorize(&self, plan: &mut Plan) -> Report {
        if self.options.check() { self.vectorize_checked(plan) } else { pipeline::run(self, plan, None) }
    }

    /// The same, showing the plan to `observer` after each transform.
    pub fn vectorize_observed(&self, plan: &mut Plan, observer: &mut dyn FnMut(&Step<'_>)) -> Report {
        pipeline::run(self, plan, Some(observer))
    }

    /// The host's own passes for `stage`, in order.
    pub(crate) fn passes(&self, stage: Stage) -> impl Iterator<Item = &dyn Transform> {
        self.passes.iter().filter(move |(at, _)| *at == stage).map(|(_, pass)| &**pass)
    }

    /// What is forced on a loop: by a decision, or else by its hints, or else by the options.
    /// A hint for scalable vectors means nothing on a target that has none.
    pub(crate) fn overrides(&self, id: &LoopId, hints: &Hints) -> Overrides {
        let hinted = Overrides {
            scalar: hints.disable,
            vf: hints.width.filter(|vf| vf.as_fixed().is_some() || self.target().scalable_bits().is_some()),
            interleave: hints.interleave,
            ..Overrides::default()
        };
        self.options.decisions().get(id).unwrap_or_default().or(hinted.or(self.options.overrides()))
    }
}

impl std::fmt::Debug for Planner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut planner = f.debug_struct("Planner");
        planner.field("target", &self.target().name()).field("options", &self.options).finish_non_exhaustive()
    }
}
