//! The transforms that give a loop another trip count, which suits vectors better. They work on the
//! function, before its loops are planned one by one.

mod collapse;
mod split;
mod versions;

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Feature, Op, Plan, Target};

use super::canonicalize_loops;
use crate::analysis::outline::Outline;
use crate::floats::FloatRules;
use crate::{Context, Pass};

/// The most blocks in a loop that is looked at.
const MAX_BLOCKS: usize = 12;

/// A canonical loop.
#[derive(Clone, Copy)]
struct Site<'a> {
    loops: &'a Loops,
    id: LoopId,
    outline: &'a Outline,
    target: &'a dyn Target,
}

impl Site<'_> {
    fn rules(self) -> FloatRules {
        FloatRules::of(self.target)
    }
}

/// What is done to one loop. It gives `Some` if it has changed the plan.
type Rewrite = fn(&mut Plan, Site<'_>) -> Option<()>;

const REWRITES: [Rewrite; 3] =
    [collapse::collapse_nest, versions::version_on_inner_count, split::split_at_invariant];

/// The transforms of [`recount_loops`].
pub(crate) const RECOUNT: &[Pass] = &[
    Pass::new(
        "collapse-nests",
        "runs a nest as one long loop where its rows lie end to end",
        |plan, context| {
            run(plan, context, 0);
        },
    ),
    Pass::new(
        "version-inner-counts",
        "copies a loop over records for 2, 3 and 4 fields, with the loop over those unrolled",
        |plan, context| run(plan, context, 1),
    ),
    Pass::new(
        "split-at-invariants",
        "splits a loop at the iteration that stores to what all of them load",
        |plan, context| run(plan, context, 2),
    ),
    Pass::new(
        "recount-loops",
        "the first of the three before that applies, for each loop",
        |plan, context| {
            canonicalize_loops(plan);
            recount_loops(plan, context.target);
        },
    ),
];

fn run(plan: &mut Plan, context: &Context<'_>, rewrite: usize) {
    canonicalize_loops(plan);
    rewrite_loops(plan, context.target, &REWRITES[rewrite..=rewrite]);
}

/// Runs `collapse-nests`, `version-inner-counts` and `split-at-invariants` on a canonical plan, and says
/// whether it changed.
pub fn recount_loops(plan: &mut Plan, target: &dyn Target) -> bool {
    rewrite_loops(plan, target, &REWRITES)
}

fn rewrite_loops(plan: &mut Plan, target: &dyn Target, rewrites: &[Rewrite]) -> bool {
    if target.vector_bits() == 0 || target.has(Feature::CheckedMemory) {
        return false;
    }
    let (mut cfg, mut has_changed) = (Cfg::new(plan), false);
    let mut loops = Loops::new(&cfg);
    let headers: Vec<_> = loops.ids().map(|id| loops[id].header).collect();
    for header in headers {
        let Some(id) = loops.headed_by(header).filter(|&id| is_open(plan, &loops, id)) else { continue };
        let Some(outline) = Outline::of(plan, &cfg, &loops, id) else { continue };
        let site = Site { loops: &loops, id, outline: &outline, target };
        if rewrites.iter().any(|rewrite| rewrite(plan, site).is_some()) {
            canonicalize_loops(plan);
            cfg = Cfg::new(plan);
            (loops, has_changed) = (Loops::new(&cfg), true);
        }
    }
    has_changed
}

/// Whether a loop is small, has no call with effects, and bears no word of the user's that a new trip
/// count would belie.
fn is_open(plan: &Plan, loops: &Loops, id: LoopId) -> bool {
    let blocks = &loops[id].blocks;
    let is_described = |&block| {
        let hints = plan.hints(block);
        hints.disable || hints.force || hints.vectorized || hints.independent || hints.width.is_some()
    };
    let is_obscure = |value| matches!(plan[value].op, Op::Opaque(_)) && plan[value].reads_memory();
    blocks.len() <= MAX_BLOCKS
        && !plan.hints(loops[id].header).cold
        && !blocks.iter().any(is_described)
        && !blocks.iter().flat_map(|&block| plan.recipes(block)).any(is_obscure)
}
