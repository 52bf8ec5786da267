//! Takes the loops of a plan through the transforms: which loops to try, and which attempts to keep.

mod attempt;
mod blocks;
mod draft;
mod features;
mod host;

use std::cell::OnceCell;

use vplan_core::analysis::{self, Cfg, Loops};
use vplan_core::{Feature, Plan, Reason};
use vplan_transforms::{
    canonicalize_loops, compose_float_picks, exit_when_settled, expect_short_remainders, hoist_from,
    nest_plain_runs, recount_loops, remove_unreachable_blocks, scalarize_pairs, strip_mine_fast_paths,
};

use self::attempt::{Attempt, Site};
pub use self::blocks::BlockReport;
use crate::{Goal, LoopId, Planner, Report, Step};

pub(crate) fn run(planner: &Planner, plan: &mut Plan, observer: Option<&mut dyn FnMut(&Step<'_>)>) -> Report {
    if let Some(refusal) = host::refuse_invalid(plan) {
        return refusal;
    }
    // A host can keep the instructions of unchanged recipes only in the very plan that it made.
    let untouched = plan.clone();
    let mut function = std::mem::replace(plan, untouched);
    canonicalize_loops(&mut function);
    let mut outlines = Vec::from_iter(observer.is_some().then(|| ("canonicalize-loops", function.clone())));
    let mut outline = |name, change: &dyn Fn(&mut Plan) -> bool| {
        if change(&mut function) && observer.is_some() {
            outlines.push((name, function.clone()));
        }
    };
    outline("scalarize-pairs", &scalarize_pairs);
    outline("exit-when-settled", &exit_when_settled);
    outline("strip-mine-fast-paths", &|function| strip_mine_fast_paths(function, planner.target()));
    if planner.options().goal() == Goal::Speed {
        outline("recount-loops", &|function| recount_loops(function, planner.target()));
        outline("nest-plain-runs", &nest_plain_runs);
    }
    outline("compose-min-max", &compose_float_picks);
    let cfg = Cfg::new(&function);
    let loops = Loops::new(&cfg);
    if planner.target().has(Feature::CompiledInput) {
        expect_short_remainders(&mut function, &loops);
    }
    let ids: Vec<analysis::LoopId> = loops.ids().collect();
    let ordinal = |id| ids.binary_search_by(|other| other.cmp(&id).reverse()).expect("it is a loop");

    let (listing, guesses) = (OnceCell::new(), planner.guesses());

    // Inner loops come first.
    let mut attempts: Vec<Option<Attempt>> = ids.iter().map(|_| None).collect();
    for &id in ids.iter().rev() {
        let name = LoopId::new(function.name(), ordinal(id) as u32);
        let site = Site {
            planner,
            function: &function,
            listing: &listing,
            cfg: &cfg,
            loops: &loops,
            id,
            name,
            is_observed: observer.is_some(),
        };
        // No loop with deeper ones in it is vectorized.
        let children = || loops[id].children.iter();
        let inner =
            || children().chain(children().flat_map(|&child| &loops[child].children)).map(|&it| ordinal(it));
        let is_short_lived =
            inner().any(|child| attempts[child].as_ref().is_some_and(Attempt::ends_across_lanes));
        let rival = inner().filter_map(|child| attempts[child].as_ref()?.gain()).reduce(f64::max);
        let rival = rival.map(|gain| guesses.to_beat(gain, is_short_lived));
        let mut attempt = match rival {
            Some(None) if !site.is_asked_for() => site.refuse(Reason::OtherLoopChosen),
            _ => site.attempt(),
        };
        match (attempt.gain(), rival.flatten()) {
            (Some(gain), Some(rival)) if gain <= rival && !site.is_asked_for() => attempt.withdraw(),
            (Some(_), _) => inner().for_each(|child| attempts[child].iter_mut().for_each(Attempt::withdraw)),
            (None, _) => {}
        }
        attempts[ordinal(id)] = Some(attempt);
    }

    drop(listing);

    let gains: Vec<_> = attempts.iter().flatten().map(Attempt::gain).collect();
    let (mut reports, mut drafts): (Vec<_>, Vec<_>) =
        attempts.into_iter().flatten().map(Attempt::into_parts).unzip();
    let mut studies = blocks::Studies::default();
    blocks::compete(planner, &function, &loops, &gains, &mut reports, &mut studies)
        .into_iter()
        .for_each(|loser| drafts[loser] = None);
    let scalar_blocks = blocks::candidates(planner, &function, &cfg, &loops, &reports);
    let flattened = blocks::flattened(&function, &cfg, &loops, &scalar_blocks);
    let (mut report, mut observer) = (Report { loops: reports, ..Report::default() }, observer);
    report.loops.iter().for_each(|each| tracing::info!(id = %each.id, "{each}"));
    if report.changed() {
        if let Some(observer) = &mut observer {
            outlines.iter().for_each(|(name, plan)| observer(&Step { name, plan, choice: None }));
        }
        for (each, draft) in report.loops.iter_mut().zip(drafts) {
            if let Some((draft, choice)) = draft.zip(each.choice()) {
                match draft.finish(planner, &function, choice, each) {
                    Ok(finished) => {
                        finished.splice(&mut function, choice, each.min_trip_count, &mut observer)
                    }
                    Err(failure) => failure.refuse(each),
                }
            }
        }
        remove_unreachable_blocks(&mut function);
        if loops.ids().any(|id| loops[id].parent.is_some()) {
            // The checks and set-up of an inner loop need not be made again each time round the outer.
            hoist_from(&mut function, |block| loops.innermost(block).is_none());
        }
    }
    report.blocks = blocks::pack_flattened(planner, &mut function, flattened, &mut observer);
    report.blocks.extend(blocks::pack(planner, &mut function, &scalar_blocks, studies, &mut observer));
    if report.changed() {
        host::fit(planner, plan, &mut function, &mut report);
    }
    if report.changed() {
        *plan = function;
    }
    report
}
