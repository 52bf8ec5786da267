//! Makes one block of a loop's body whose few branches only choose among cheap values, as clamps do, so
//! that packs can grow across them.

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Op, Plan};

use crate::Kernel;
use crate::cleanup::{remove_dead_recipes, remove_unreachable_blocks};
use crate::prepare::if_convert;

/// The body must have this many recipes for each one under a condition. The flat body then takes about as
/// long as the branches did, however well those were guessed.
const RECIPES_FOR_EACH_SPECULATED: usize = 4;

impl Kernel {
    /// The canonical loop `id` with its body flat, if it has such branches and stores enough to pack.
    pub fn flattened(function: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Self> {
        let (blocks, latch) = (&loops[id].blocks, loops[id].latches[0]);
        (blocks.len() > 2 && loops[id].children.is_empty()).then_some(())?;
        let (mut recipes, mut speculated, mut stores) = (0, 0, 0);
        for &block in blocks {
            for value in function.recipes(block).filter(|&value| !function[value].op.is_terminator()) {
                if !cfg.dominates(block, latch) && function[value].op != Op::Phi {
                    function.is_speculatable(value).then_some(())?;
                    speculated += 1;
                }
                recipes += 1;
                stores += usize::from(function[value].op == Op::Store);
            }
        }
        let is_counted = matches!(loops.exits(function, id)[..], [(from, _)] if from == latch);
        (is_counted && stores >= 4 && recipes >= RECIPES_FOR_EACH_SPECULATED * speculated).then_some(())?;

        let mut kernel = Self::extract(function, loops, id, loops.preheader(function, cfg, id)?);
        if_convert(kernel.plan_mut());
        remove_unreachable_blocks(kernel.plan_mut());
        remove_dead_recipes(kernel.plan_mut(), &[]);
        Some(kernel)
    }
}
