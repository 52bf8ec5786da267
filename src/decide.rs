//! Picks the form of a loop: the one that the cost model expects to be fastest, among those that
//! are legal and that the options leave open.

use vplan_core::text::Listing;
use vplan_core::{Plan, Reason, Value};
use vplan_cost::{Estimator, Problem, Setting};

pub(crate) use crate::space::Limits;
use crate::space::Space;
use crate::{Candidate, Goal, LoopId, LoopReport, Planner, RecipeCost};

/// The trip counts expected of a loop about which nothing is known. They are spread evenly on a
/// logarithmic scale, and leave all sorts of remainders.
const USUAL_TRIP_COUNTS: [u64; 7] = [13, 27, 70, 179, 505, 1300, 3415];
/// Code twice as large must be about 1.4% faster.
const SIZE_EXPONENT: f64 = 0.02;
/// How much faster than the scalar loop a vector loop must seem, since estimates err.
const MARGIN: f64 = 1.05;
/// How many main loops are tried with every tail, unless the report is to be complete.
const FINALISTS: usize = 3;

/// Costs the forms of a loop and picks one. The report lacks only the loop's features.
pub(crate) fn decide(planner: &Planner, id: LoopId, problem: &Problem<'_>, limits: Limits) -> LoopReport {
    let (options, hints) = (planner.options(), problem.scalar.hints(problem.header));
    let forced = planner.overrides(&id, hints);
    let refused = |reason: Reason| LoopReport::new(id.clone(), hints.source, Err(reason.into()));
    if forced.scalar {
        return refused(Reason::Disabled);
    }
    let space = Space::new(problem, planner.target(), limits, forced, options.goal());
    let trip_counts = trip_counts(problem, options.trip_count());
    let mut setting = Setting::new(planner.machine(), &trip_counts);
    (setting.target, setting.reduce_with) = (planner.target(), options.reduce_with());
    let mut estimator = planner.cost_model().study(problem, setting);

    let candidates = search(&space, &mut *estimator, options.goal(), options.explain());
    let must_vectorize = hints.force || forced.vf.is_some();
    let eligible = candidates.iter().skip(must_vectorize.into());
    let Some(winner) = eligible.min_by(|a, b| score(a, options.goal()).total_cmp(&score(b, options.goal())))
    else {
        return refused(if forced.vf.is_some() { Reason::ForcedWidth } else { Reason::Dependence });
    };
    let outcome = winner.choice.ok_or(Reason::NotProfitable.into());
    let mut report = LoopReport::new(id, hints.source, outcome);
    if let Some(choice) = winner.choice {
        report.notes = forced.unmet_by(choice);
    }
    if options.explain() {
        let plan = winner.choice.map_or(problem.scalar, |choice| &problem.sketch(choice.placement).plan);
        report.recipes = describe(plan, estimator.recipe_costs(winner.choice));
        report.costed = Some(plan.clone());
    }
    report.candidates = candidates;
    report
}

/// The trip counts to expect, all equally likely.
fn trip_counts(problem: &Problem<'_>, stated: Option<u64>) -> Vec<u64> {
    let most = problem.max_trip_count.unwrap_or(u64::MAX).max(1);
    let mut counts =
        match (problem.trip_count.or(stated), problem.scalar.hints(problem.header).expected_trips) {
            (Some(exact), _) => vec![exact],
            // An average says nothing about the remainder.
            (None, Some(usual)) => [5, 7, 9, 11].map(|eighths| u64::from(usual) * eighths / 8).into(),
            (None, None) => USUAL_TRIP_COUNTS.into(),
        };
    counts.iter_mut().for_each(|count| *count = (*count).clamp(1, most));
    counts.dedup();
    counts
}

/// Costs the scalar loop, then each main loop with its likeliest tail, then the best of those with
/// their other tails.
fn search(space: &Space, estimator: &mut dyn Estimator, goal: Goal, complete: bool) -> Vec<Candidate> {
    let mut cost = |choice| Candidate { choice, estimate: estimator.estimate(choice) };
    let mut candidates = vec![cost(None)];
    let likeliest = space.main_loops().filter_map(|main| space.tails(main).into_iter().next());
    candidates.extend(likeliest.map(|choice| cost(Some(choice))));

    let mut ranked: Vec<_> =
        candidates.iter().filter_map(|own| Some((score(own, goal), own.choice?))).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    for &(_, main) in ranked.iter().take(if complete { usize::MAX } else { FINALISTS }) {
        candidates.extend(space.tails(main).into_iter().skip(1).map(|choice| cost(Some(choice))));
    }
    if complete {
        candidates.sort_by_key(|candidate| candidate.choice.map(|choice| (choice.vf, choice.interleave)));
    }
    candidates
}

/// What the winner has least of.
fn score(candidate: &Candidate, goal: Goal) -> f64 {
    let (estimate, margin) = (candidate.estimate, if candidate.choice.is_some() { MARGIN } else { 1.0 });
    match goal {
        Goal::Speed => margin * estimate.cycles * estimate.size.powf(SIZE_EXPONENT),
        Goal::Size => margin * estimate.cycles * estimate.size,
    }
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
