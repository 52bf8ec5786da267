//! The attempt to vectorize one loop, up to the decision.

use std::cell::OnceCell;

use vplan_core::analysis::{self, Cfg, Loops};
use vplan_core::text::Listing;
use vplan_core::{AccessForm, Choice, Feature, Hints, Lanes, Placement, Plan, Reason, Refusal, Tail, Type};
use vplan_cost::Problem;
use vplan_transforms::{
    Analysis, CHAIN, CLASSIFY, Context, Kernel, PREPARE, Recovered, Summary, is_search, screen,
};

use super::draft::Draft;
use super::features;
use crate::decide::{Limits, decide};
use crate::{LoopId, LoopReport, Overrides, Planner, Remark, Stage};

/// A loop in a canonical function.
pub(super) struct Site<'a, 'f> {
    pub(super) planner: &'a Planner,
    pub(super) function: &'f Plan,
    /// The function laid out, once a remark has quoted from it.
    pub(super) listing: &'a OnceCell<Listing<'f>>,
    pub(super) cfg: &'a Cfg,
    pub(super) loops: &'a Loops,
    pub(super) id: analysis::LoopId,
    pub(super) name: LoopId,
    pub(super) is_observed: bool,
}

/// What was decided for a loop.
pub(super) struct Attempt {
    report: LoopReport,
    /// The abstract form that won, if one did.
    winner: Option<Draft>,
}

/// The scalar loop with its reductions placed one way, and what follows from that.
struct Variant {
    placement: Placement,
    flat: Draft,
    analysis: Analysis,
    summary: Summary,
}

impl Attempt {
    /// If the loop is vectorized, the speed-up that can be counted on.
    pub(super) fn gain(&self) -> Option<f64> {
        self.winner
            .as_ref()
            .map(|_| if self.report.version.is_some() { 1.0 } else { self.report.speedup().unwrap_or(1.0) })
    }

    /// Whether the loop ends by combining or searching its lanes, which the loop around it would not.
    pub(super) fn ends_across_lanes(&self) -> bool {
        self.winner.is_some() && (self.report.features.reductions > 0 || self.report.features.exits > 1)
    }

    /// Gives way to another loop of the nest.
    pub(super) fn withdraw(&mut self) {
        if self.winner.take().is_some() {
            self.report.outcome =
                Err(Remark { source: self.report.source, ..Reason::OtherLoopChosen.into() });
            self.report.notes.clear();
        }
    }

    pub(super) fn into_parts(self) -> (LoopReport, Option<Draft>) {
        (self.report, self.winner)
    }
}

impl Site<'_, '_> {
    fn hints(&self) -> &Hints {
        self.function.hints(self.loops[self.id].header)
    }

    /// Whether the user wants this very loop vectorized.
    pub(super) fn is_asked_for(&self) -> bool {
        let decided = self.planner.options().decisions().get(&self.name).and_then(|decision| decision.vf);
        self.hints().force || self.hints().width.or(decided).is_some()
    }

    pub(super) fn refuse(&self, reason: Reason) -> Attempt {
        self.refuse_with(self.remark(self.function, reason.into()))
    }

    fn refuse_with(&self, remark: Remark) -> Attempt {
        let mut report = LoopReport::new(self.name.clone(), self.hints().source, Err(remark));
        report.features = features::count(self.function, self.loops, self.id);
        Attempt { report, winner: None }
    }

    fn remark(&self, plan: &Plan, refusal: Refusal) -> Remark {
        let source = refusal.recipe.and_then(|recipe| plan[recipe].source).or(self.hints().source);
        let quote = |recipe| match std::ptr::eq(plan, self.function) {
            true => self.listing.get_or_init(|| Listing::new(self.function)).recipe(recipe).to_string(),
            false => plan.describe(recipe),
        };
        Remark { reason: refusal.reason, recipe: refusal.recipe.map(quote), source }
    }

    pub(super) fn attempt(&self) -> Attempt {
        let _span = tracing::info_span!("loop", id = %self.name).entered();
        let plain = || self.plan().unwrap_or_else(|remark| self.refuse_with(remark));
        self.admit().ok().and_then(|_| self.plan_recovered()).unwrap_or_else(plain)
    }

    /// The attempt on this loop as it was before it was unrolled or given checks. Where a compiler has
    /// done that, there is no other attempt. Where a person has, the loop may do better as it stands.
    fn plan_recovered(&self) -> Option<Attempt> {
        let target = self.planner.target();
        let recovered = Recovered::of(self.function, self.loops, self.id, target)?;
        let (function, name) = (recovered.plan(), self.name.clone());
        let cfg = &Cfg::new(function);
        let loops = &Loops::new(cfg);
        let id = loops.ids().find(|&id| loops[id].children.is_empty())?;
        let outcome = Site { function, listing: &OnceCell::new(), cfg, loops, id, name, ..*self }.plan();
        let mut attempt = outcome.unwrap_or_else(|remark| self.refuse_with(remark));
        match &mut attempt.winner {
            Some(winner) => winner.recovered = Some(Box::new(recovered)),
            None if target.has(Feature::CompiledInput) => {}
            None => return None,
        }
        Some(attempt)
    }

    /// What is forced on the loop, unless its hints or the options rule it out.
    fn admit(&self) -> Result<Overrides, Reason> {
        let (planner, hints) = (self.planner, self.hints());
        let forced = planner.overrides(&self.name, hints);
        let guesses = planner.guesses();
        let is_brief = || {
            hints.expected_trips.is_some_and(|trips| trips < guesses.min_expected_trips)
                || hints.peers > guesses.max_peers
                || (!guesses.tries_searches && is_search(self.function, self.loops, self.id))
        };
        let is_free =
            forced == Overrides::default() && !hints.force && planner.options().trip_count().is_none();
        match () {
            _ if forced.scalar => Err(Reason::Disabled),
            _ if planner.target().vector_bits() == 0 => Err(Reason::NoVectorUnit),
            _ if hints.vectorized => Err(Reason::AlreadyVector),
            _ if is_free && is_brief() => Err(Reason::NotProfitable),
            _ => Ok(forced),
        }
    }

    fn plan(&self) -> Result<Attempt, Remark> {
        let (planner, function) = (self.planner, self.function);
        let forced = self.admit().map_err(|reason| self.remark(function, reason.into()))?;
        let preheader = match self.loops.preheader(function, self.cfg, self.id) {
            Some(preheader) => screen(function, self.loops, self.id).map(|()| preheader),
            None => Err(Reason::ControlFlow.into()),
        };
        let preheader = preheader.map_err(|refusal| self.remark(function, refusal))?;
        let kernel = Kernel::extract(function, self.loops, self.id, preheader);
        let (mut scalar, header) = (kernel.plan().clone(), kernel.header());

        let mut context = planner.context();
        let mut prepared = Draft::new(kernel, self.is_observed);
        if let Err(failure) = prepared.run_own(planner, Stage::Scalar, &context) {
            let mut attempt = self.refuse(Reason::PassFailed);
            failure.refuse(&mut attempt.report);
            return Ok(attempt);
        }
        prepared.run(PREPARE, &context);
        prepared.remove_dead_recipes();
        context.header = Some(header);
        prepared.run(CLASSIFY, &context);
        let variants = self.variants(prepared, forced, context)?;
        let summary = variants[0].summary;
        for (inner, trips) in variants[0].analysis.inner_trip_counts() {
            scalar.hints_mut(inner).expected_trips = Some(trips);
        }
        let hinted = &mut scalar.hints_mut(header).max_trips;
        *hinted = [*hinted, summary.likely_max_trip_count].into_iter().flatten().min();
        if let Some(cause) =
            summary.serial.filter(|_| summary.is_all_serial && !planner.guesses().tries_serial_loops)
        {
            return Err(self.remark(variants[0].flat.kernel.plan(), cause));
        }

        let unmasked_count =
            summary.max_trip_count.map(|count| count.saturating_sub(summary.keeps_last_iteration.into()));
        let is_short = forced.vf.zip(unmasked_count).is_some_and(|(vf, count)| count < vf.min_count().into());
        let must_mask = is_short && forced.tail.is_none();
        context.may_fold_tail = must_mask || self.could_mask(forced.tail);
        if forced.vf.is_none() {
            context.min_forwarding_distance = planner.guesses().min_forwarding_distance;
        }
        let mut drafts: Vec<Draft> =
            variants.iter().map(|variant| variant.flat.widen(&variant.analysis, &context)).collect();
        let sketches =
            drafts.iter().zip(&variants).map(|(draft, variant)| draft.sketch(variant.placement, context));
        let sketches = sketches
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| self.remark(function, Reason::NeverEntered.into()))?;
        let can_mask = sketches.iter().all(|sketch| sketch.masked.is_some());
        let must_mask = must_mask && can_mask;
        let Summary { trip_count, max_lanes, can_scale, .. } = summary;
        let mut problem = Problem::new(&scalar, header, &sketches);
        problem.id = &self.name;
        problem.features = features::count(function, self.loops, self.id);
        (problem.features.reductions, problem.features.checks, problem.features.trip_count) =
            (summary.reductions, summary.checks, trip_count);
        problem.trip_count = trip_count;
        problem.max_trip_count = summary.max_trip_count;
        problem.exits_early = summary.exits_early;
        problem.keeps_last_iteration = summary.keeps_last_iteration;
        problem.forwarding_distance = summary.forwarding_distance;
        problem.has_open_distance = summary.has_open_distance;
        let mut report = decide(
            planner,
            problem,
            Limits {
                min_lanes: summary.min_lanes,
                max_lanes,
                can_scale,
                can_mask,
                must_mask,
                can_start_late: summary.can_start_late,
            },
        );

        let winner = match (&mut report.outcome, summary.serial) {
            (Ok(choice), _) => {
                let position = variants
                    .iter()
                    .position(|variant| variant.placement == choice.placement)
                    .unwrap_or_default();
                let mut draft = drafts.swap_remove(position);
                if report.prologue > 0 {
                    draft.add_prologue(scalar, report.prologue, &context);
                }
                Some(draft)
            }
            (Err(remark), Some(cause)) if remark.reason == Reason::NotProfitable => {
                *remark = self.remark(variants[0].flat.kernel.plan(), cause);
                None
            }
            (Err(remark), _) => {
                remark.source = remark.source.or(self.hints().source);
                None
            }
        };
        let plan = variants[0].flat.kernel.plan();
        report.version =
            summary.stride.map(|(stride, value)| (plan.value_name(stride).map(String::from), value));
        Ok(Attempt { report, winner })
    }

    /// Whether a masked loop is worth sketching: it is asked for, or the target has masked accesses.
    fn could_mask(&self, forced: Option<Tail>) -> bool {
        let word = Type::I32.with_lanes(Lanes::VF);
        forced.map_or_else(
            || self.planner.target().supports_access(AccessForm::Masked, word, false),
            |tail| !matches!(tail, Tail::Scalar | Tail::Epilogue),
        )
    }

    /// The loop with each placement of its reductions that is worth a look.
    fn variants(
        &self,
        prepared: Draft,
        forced: Overrides,
        mut context: Context<'_>,
    ) -> Result<Vec<Variant>, Remark> {
        let lanes =
            [forced.vf, forced.epilogue_vf].into_iter().flatten().min_by_key(|lanes| lanes.as_fixed());
        let forced = forced.placement.filter(|_| forced.vf != Some(Lanes::fixed(1)));
        context.placement_is_forced = forced.is_some();
        let mut place = |mut flat: Draft, placement| {
            context.choice = Choice::new(Lanes::VF, 1);
            context.choice.placement = placement;
            flat.run(CHAIN, &context);
            flat.remove_dead_recipes();
            let analysis =
                flat.analyse(&context, lanes).map_err(|refusal| self.remark(flat.kernel.plan(), refusal))?;
            let summary = analysis.summary(flat.kernel.plan(), context.target);
            Ok::<_, Remark>(Variant { placement, flat, analysis, summary })
        };
        let first = place(prepared, forced.unwrap_or(Placement::OutOfLoop))?;
        let is_open = forced.is_none() && first.summary.has_reductions;
        let second = is_open.then(|| place(first.flat.clone(), Placement::InLoop).ok()).flatten();
        let is_as_free = |other: &Variant| {
            other.summary.serial.is_none() && other.summary.can_mask == first.summary.can_mask
        };
        let second = second.filter(is_as_free);
        Ok([first].into_iter().chain(second).collect())
    }
}
