//! Sums up a sketch: its guards, and each vector loop with the code that only it needs.

use vplan_core::{Block, Op};

use crate::region::{Region, Stretch, Survey};
use crate::{Setting, Sketch};

/// A sketch, summed up.
pub(crate) struct Form {
    /// What runs whichever loops do.
    pub(crate) guards: Stretch,
    pub(crate) unmasked: VectorLoop,
    pub(crate) masked: Option<VectorLoop>,
    /// Whether a loop that meets an early exit works out which lane takes it.
    pub(crate) finds_exit: bool,
}

/// A vector loop with its preheader and its middle blocks.
pub(crate) struct VectorLoop {
    pub(crate) before: Stretch,
    pub(crate) body: Region,
    pub(crate) after: Stretch,
}

impl Form {
    pub(crate) fn new(sketch: &Sketch, setting: Setting<'_>) -> Self {
        let (plan, mut survey) = (&sketch.plan, Survey::new(&sketch.plan, setting));
        let (cfg, loops) = (&survey.cfg, &survey.loops);
        let headers = [Some(sketch.unmasked), sketch.masked.filter(|&header| cfg.is_reachable(header))];
        let preheaders = headers.map(|header| cfg.dominator(header?));
        // The vector loops may stand in a loop of their own, which goes round seldom.
        let runs_once = |&&block: &&Block| {
            loops
                .innermost(block)
                .is_none_or(|id| loops.contains(id, sketch.unmasked) && loops[id].header != sketch.unmasked)
        };
        let mut owned: [Vec<Block>; 3] = Default::default();
        for &block in cfg.order().iter().filter(runs_once) {
            let owner = preheaders.iter().rposition(|own| own.is_some_and(|own| cfg.dominates(own, block)));
            owned[owner.map_or(0, |owner| owner + 1)].push(block);
        }
        let [common, unmasked, masked] = owned;
        let finds_exit =
            unmasked.iter().flat_map(|&block| plan.recipes(block)).any(|x| plan[x].op == Op::FirstTrue);

        let guards = survey.stretch(common);
        let mut vector_loop = |header, blocks: Vec<Block>| VectorLoop {
            before: survey.stretch(blocks.iter().copied().take(1)),
            body: survey.region(header),
            after: survey.stretch(blocks.iter().copied().skip(1)),
        };
        let unmasked = vector_loop(sketch.unmasked, unmasked);
        Self { guards, unmasked, masked: headers[1].map(|header| vector_loop(header, masked)), finds_exit }
    }
}
