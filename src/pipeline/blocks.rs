//! Packs the straight-line code that no vector loop has replaced, where the cost model expects a gain.

use std::fmt;

use vplan_core::analysis::{self, Cfg, Loops};
use vplan_core::{Block, Plan, Reason, Source, Stamp, Value};
use vplan_cost::{Estimate, Setting};
use vplan_transforms::{COMBINE_BLOCK, FINISH, Fragment, Kernel, Run, hoist_from, remove_unreachable_blocks};

use super::host::keep_contract;
use crate::{Goal, LoopId, LoopReport, Packing, Planner, Remark, Step};

/// A stretch of straight-line code that could be packed into vectors, and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BlockReport {
    /// The name of its plan.
    pub function: String,
    /// Where it came from.
    pub source: Option<Source>,
    /// Its recipes as scalar code.
    pub recipes: u32,
    /// The lanes of the longest pack.
    pub lanes: u32,
    /// The checks that the packed form makes at run time.
    pub checks: u32,
    /// The cost of one run of the scalar code.
    pub scalar: Estimate,
    /// The same for the best packed form.
    pub packed: Estimate,
    /// Whether that form was taken.
    pub vectorized: bool,
}

impl BlockReport {
    /// How many times as fast as the scalar code the packed form is expected to be.
    pub fn speedup(&self) -> f64 {
        self.scalar.per_element / self.packed.per_element
    }
}

/// The outcome in one line.
impl fmt::Display for BlockReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { recipes, lanes, checks, .. } = self;
        match checks {
            _ if !self.vectorized => f.write_str("not vectorized: the scalar code is expected to do as well"),
            0 => write!(f, "vectorized: {recipes} operations in packs of up to {lanes} lanes"),
            _ => write!(
                f,
                "vectorized: {recipes} operations in packs of up to {lanes} lanes, run-time checks: {checks}"
            ),
        }
    }
}

/// A fragment after each pass so far, the last of which is its present state.
type History = Vec<(&'static str, Fragment)>;

/// The best packing of a run, if it has any.
type Study = Option<(BlockReport, History)>;

/// The studies that [`compete`] has made, for [`pack`] to take over. Each has the revision of the function
/// for which it holds, and the first recipe of its run.
#[derive(Default)]
pub(super) struct Studies(Vec<((Stamp, Value), Study)>);

impl Studies {
    fn keep(&mut self, function: &Plan, run: &Run, study: Study) {
        self.0.push(((function.stamp(), run.recipes()[0]), study));
    }

    fn take(&mut self, function: &Plan, run: &Run) -> Option<Study> {
        self.0.retain(|((stamp, _), _)| *stamp == function.stamp());
        let position = self.0.iter().position(|((_, first), _)| *first == run.recipes()[0])?;
        Some(self.0.swap_remove(position).1)
    }
}

/// Withdraws each vector loop that gains less than packing its blocks would, and lists their ordinals.
pub(super) fn compete(
    planner: &Planner,
    function: &Plan,
    loops: &Loops,
    gains: &[Option<f64>],
    reports: &mut [LoopReport],
    studies: &mut Studies,
) -> Vec<usize> {
    let mut losers = Vec::new();
    for (ordinal, (id, report)) in loops.ids().rev().zip(reports).enumerate() {
        if gains[ordinal]
            .is_some_and(|across| beat(planner, function, loops, id, &report.id, across, studies))
        {
            report.outcome = Err(Remark { source: report.source, ..Reason::BodyPacked.into() });
            report.notes.clear();
            losers.push(ordinal);
        }
    }
    losers
}

/// Whether the loop `id` is expected to gain more from packing its blocks than `across` iterations.
fn beat(
    planner: &Planner,
    function: &Plan,
    loops: &Loops,
    id: analysis::LoopId,
    name: &LoopId,
    across: f64,
    studies: &mut Studies,
) -> bool {
    let hints = function.hints(loops[id].header);
    let is_forced = hints.force || planner.overrides(name, hints).vf.is_some();
    if is_forced || planner.options().packing() == Packing::Off {
        return false;
    }
    // Nearly all the time of a nest goes to its innermost loops.
    let is_innermost =
        |&&block: &&Block| loops.innermost(block).is_some_and(|own| loops[own].children.is_empty());
    let blocks = || loops[id].blocks.iter().filter(is_innermost);
    let size = blocks().map(|&block| function.recipes(block).count()).sum::<usize>() as f64;
    let is_preferred = planner.options().packing() == Packing::Force;
    // A pack takes a load, an operation and a store for each lane.
    if across > size / 3.0 && !is_preferred {
        return false;
    }
    let runs = blocks().flat_map(|&block| Run::all_in(function, block, planner.target()));
    let (mut covered, mut time) = (0.0, 0.0);
    for run in runs {
        let study = study(planner, function, &run, false);
        if let Some((report, _)) = study.as_ref().filter(|(report, _)| report.vectorized) {
            covered += f64::from(report.recipes);
            time += f64::from(report.recipes) / report.speedup();
        }
        studies.keep(function, &run, study);
    }
    // The phis and the branch of a block take next to no time.
    let idle = blocks().map(|&block| function.phis(block).count() + 1).sum::<usize>() as f64;
    let within = (size - idle) / (time + size - idle - covered);
    tracing::debug!(across, within, "lanes across iterations or within one");
    covered > 0.0 && (within > across || is_preferred)
}

/// The loops among the `candidates` whose bodies would be one block but for some cheap branches.
pub(super) fn flattened(function: &Plan, cfg: &Cfg, loops: &Loops, candidates: &[Block]) -> Vec<Kernel> {
    let open = loops.ids().filter(|&id| candidates.contains(&loops[id].header));
    open.filter_map(|id| Kernel::flattened(function, cfg, loops, id)).collect()
}

/// Puts each of those `kernels` in the place of its loop if most of it can then be packed.
pub(super) fn pack_flattened(
    planner: &Planner,
    function: &mut Plan,
    kernels: Vec<Kernel>,
    observer: &mut Option<&mut dyn FnMut(&Step<'_>)>,
) -> Vec<BlockReport> {
    let mut reports = Vec::new();
    for mut kernel in kernels {
        let (header, plan) = (kernel.header(), kernel.plan_mut());
        let size = plan.recipes(header).count() as u32;
        let own = pack(planner, plan, &[header], Studies::default(), &mut None);
        if 2 * own.iter().filter(|report| report.vectorized).map(|report| report.recipes).sum::<u32>() > size
        {
            kernel.splice_version(function);
            remove_unreachable_blocks(function);
            observer
                .iter_mut()
                .for_each(|see| see(&Step { name: "pack-blocks", plan: function, choice: None }));
            reports.extend(own);
        }
    }
    reports
}

/// Packs the blocks of `function` that are still scalar, and that the user does not want so.
pub(super) fn pack(
    planner: &Planner,
    function: &mut Plan,
    candidates: &[Block],
    mut studies: Studies,
    observer: &mut Option<&mut dyn FnMut(&Step<'_>)>,
) -> Vec<BlockReport> {
    let (mut reports, mut added) = (Vec::new(), Vec::new());
    for &block in candidates {
        if !function.contains_block(block) {
            continue;
        }
        let first = reports.len();
        // A run that is replaced leaves those before it as they are.
        for run in Run::all_in(function, block, planner.target()).iter().rev() {
            // An earlier study has kept no history for an observer.
            let earlier = studies.take(function, run).filter(|_| observer.is_none());
            let study = earlier.unwrap_or_else(|| study(planner, function, run, observer.is_some()));
            let Some((mut report, mut history)) = study else { continue };
            tracing::debug!(%report, speedup = report.speedup(), "block");
            if report.vectorized {
                FINISH.iter().for_each(|pass| step(&mut history, pass, planner, observer.is_some()));
                report.vectorized =
                    keep_contract(planner, function, &history[history.len() - 1].1.plan).is_ok();
            }
            if report.vectorized {
                if let Some(observer) = observer {
                    for (name, fragment) in &history {
                        let mut plan = function.clone();
                        fragment.splice(&mut plan, run);
                        observer(&Step { name, plan: &plan, choice: None });
                    }
                }
                added.extend(history[history.len() - 1].1.splice(function, run));
            }
            reports.insert(first, report);
        }
    }
    if !added.is_empty() {
        hoist_from(function, |block| added.contains(&block));
    }
    reports
}

/// The blocks that may be packed, given the `reports` on the loops in the order of their ordinals.
pub(super) fn candidates(
    planner: &Planner,
    function: &Plan,
    cfg: &Cfg,
    loops: &Loops,
    reports: &[LoopReport],
) -> Vec<Block> {
    let is_open = |(id, report): (analysis::LoopId, &LoopReport)| {
        let hints = function.hints(loops[id].header);
        report.choice().is_none() && !hints.vectorized && !planner.overrides(&report.id, hints).scalar
    };
    let closed: Vec<_> =
        loops.ids().rev().zip(reports).filter(|&each| !is_open(each)).map(|(id, _)| id).collect();
    let is_wanted = |&block: &Block| {
        planner.options().packing() != Packing::Off
            && !function.hints(block).cold
            && !loops.around(block).any(|id| closed.contains(&id))
    };
    cfg.order().iter().copied().filter(is_wanted).collect()
}

/// The best way to pack `run`, if there is any.
fn study(planner: &Planner, function: &Plan, run: &Run, is_observed: bool) -> Study {
    let mut setting = Setting::new(planner.machine(), &[]);
    setting.target = planner.target();
    let cost = |fragment: &mut Fragment| {
        fragment.hoist();
        planner.cost_model().estimate_block(&fragment.plan, setting)
    };
    let combined = run.packings(function, planner.target()).into_iter().map(|fragment| {
        let mut history = vec![("pack-blocks", fragment)];
        COMBINE_BLOCK.iter().for_each(|pass| step(&mut history, pass, planner, is_observed));
        (cost(&mut history.last_mut().expect("it has a start").1), history)
    });
    let (packed, history) = combined.min_by(|a, b| a.0.cycles.total_cmp(&b.0.cycles))?;
    let (scalar, Fragment { lanes, checks, .. }) =
        (cost(&mut run.unpacked(function, planner.target())), &history[0].1);
    let is_small = planner.options().goal() == Goal::Speed || (*checks == 0 && packed.size < scalar.size);
    let report = BlockReport {
        function: function.name().into(),
        source: run.recipes().iter().rev().find_map(|&value| function[value].source),
        recipes: run.recipes().len() as u32,
        lanes: *lanes,
        checks: *checks,
        scalar,
        packed,
        vectorized: planner.options().packing() == Packing::Force
            || (packed.cycles < scalar.cycles && is_small),
    };
    Some((report, history))
}

fn step(history: &mut History, pass: &vplan_transforms::Pass, planner: &Planner, is_observed: bool) {
    let _span = tracing::debug_span!("pass", name = pass.name).entered();
    if is_observed {
        history.push((pass.name, history[history.len() - 1].1.clone()));
    }
    pass.run(&mut history.last_mut().expect("it has a start").1.plan, &planner.context());
}
