//! Picks the form of a loop: the one that the cost model expects to be fastest, among those that
//! are legal and that the options leave open.

use vplan_core::text::Listing;
use vplan_core::{Plan, Reason, Value};
use vplan_cost::{Problem, Profile, Setting};

use crate::search::Search;
pub(crate) use crate::space::Limits;
use crate::space::Space;
use crate::{Goal, LoopReport, Planner, RecipeCost};

/// Costs the forms of a loop and picks one.
pub(crate) fn decide(planner: &Planner, mut problem: Problem<'_>, limits: Limits) -> LoopReport {
    let (options, hints) = (planner.options(), problem.scalar.hints(problem.header));
    let forced = planner.overrides(problem.id, hints);
    let (id, outline) = (problem.id, problem.features);
    let refused = |reason: Reason| LoopReport {
        features: outline,
        ..LoopReport::new(id.clone(), hints.source, Err(reason.into()))
    };
    if forced.scalar {
        return refused(Reason::Disabled);
    }
    let guesses = planner.guesses().among(hints.peers);
    let goal = if hints.cold { Goal::MinSize } else { options.goal() };
    let must_vectorize = hints.force || forced.vf.is_some();
    // A loop that only counts has no work for lanes: it prefetches, or it takes a remainder by subtracting.
    let only_counts = limits.can_start_late && !problem.exits_early && outline.loads + outline.stores == 0;
    if only_counts && !must_vectorize {
        return refused(Reason::NotProfitable);
    }
    // Forcing overrides cost, in short runs too.
    let minds_short_runs = !must_vectorize && goal == Goal::Speed;
    if limits.can_start_late && problem.exits_early && minds_short_runs {
        problem.prologue = guesses.search_prologue[usize::from(problem.is_inner())];
    }
    let space = Space::new(&problem, planner.target(), limits, forced, goal);
    let trip_counts = guesses.trip_counts_of(&problem, options.trip_count());
    let mut setting = Setting::new(planner.machine(), &trip_counts);
    (setting.target, setting.reduce_with) = (planner.target(), options.reduce_with());
    setting.is_for_size = goal != Goal::Speed;
    if options.explain() || !planner.has_default_model() {
        problem.features.profile = Some(Profile::new(&problem, setting));
    }
    let mut estimator = planner.cost_model().study(&problem, setting);

    let search = match planner.has_default_model() {
        true => Ok(Search::guided(&space, &mut *estimator, &guesses)),
        false => Search::exhaustive(&space, &mut *estimator, &guesses),
    };
    let search = match search {
        Ok(search) => search,
        Err(error) => return LoopReport { model_error: Some(error), ..refused(Reason::CostModelFailed) },
    };
    let Some(winner) = search.winner(must_vectorize) else {
        return refused(if forced.vf.is_some() { Reason::ForcedWidth } else { Reason::Dependence });
    };
    let candidates = search.into_candidates(options.explain());
    let outcome = winner.choice.ok_or(Reason::NotProfitable.into());
    let mut report = LoopReport::new(id.clone(), hints.source, outcome);
    (report.features, report.inner_count) = (problem.features, hints.inner_count);
    if let Some(choice) = winner.choice {
        report.notes = forced.unmet_by(choice);
        if minds_short_runs {
            report.prologue = problem.prologue;
            report.min_trip_count = estimator.min_trip_count(choice);
            report.aligns_stores = limits.can_start_late
                && !problem.exits_early
                && estimator.aligned(choice, guesses.min_aligned_bytes).is_some_and(|[skewed, aligned]| {
                    guesses.score(&aligned, false) < guesses.score(&skewed, false)
                });
        }
    }
    if options.explain() {
        let plan = winner.choice.map_or(problem.scalar, |choice| &problem.sketch(choice.placement).plan);
        report.recipes = describe(plan, estimator.recipe_costs(winner.choice));
        report.costed = Some(plan.clone());
        report.scalar = Some(problem.scalar.clone());
        report.target = Some(planner.target().name().into());
    }
    report.candidates = candidates;
    report
}

fn describe(plan: &Plan, costs: Vec<(Value, f64)>) -> Vec<RecipeCost> {
    let listing = Listing::new(plan);
    let describe = |(value, cycles)| RecipeCost {
        value,
        recipe: listing.recipe(value).to_string(),
        source: plan[value].source,
        cycles,
    };
    costs.into_iter().map(describe).collect()
}
