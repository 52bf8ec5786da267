//! Finds the way round a loop that meets no call, no inner loop and no refill.

use rustc_hash::FxHashSet;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Op, Plan, Predicate, Recipe, Value};

use super::cells::Cells;
use crate::analysis::condition::{Condition, Literal};

/// A longer path is left alone: its copy would add much code.
const MAX_RECIPES: usize = 200;

/// The blocks of a canonical loop that lie on such a way.
pub(super) struct FastPath {
    pub(super) preheader: Block,
    pub(super) header: Block,
    pub(super) latch: Block,
    /// The header of an inner loop that looks for the next element to work on, as a filter does. To go
    /// round it is to go round the outer loop with no more done, so the strip makes one loop of both.
    pub(super) search: Option<Block>,
    /// In reverse postorder.
    pub(super) blocks: Vec<Block>,
    /// Those of them that an iteration can come to after a slow one, in the same order.
    pub(super) tail: Vec<Block>,
    /// The other blocks of the loop.
    pub(super) slow: FxHashSet<Block>,
    /// Whether any of them has a call.
    pub(super) calls: bool,
    pub(super) cells: Cells,
}

impl FastPath {
    pub(super) fn of(plan: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Self> {
        let (all, header, latch) = (&loops[id].blocks, loops[id].header, loops[id].latches[0]);
        let has_call = |&block: &Block| plan.recipes(block).any(|value| is_call(&plan[value]));
        if all.len() < 3 || plan.hints(header).disable || plan.hints(header).vectorized {
            return None;
        }
        let calls = all.iter().any(has_call);
        let refill = refill_of(plan, header);
        (calls || refill.is_some() || !loops[id].children.is_empty()).then_some(())?;
        let search = search_of(plan, loops, id).filter(|_| calls);
        let is_header = |block: Block| block == header || Some(block) == search;

        let mut reached = FxHashSet::from_iter([header]);
        let mut blocks = Vec::new();
        for &block in all {
            let is_outside_inner_loops =
                loops.innermost(block).is_some_and(|own| is_header(loops[own].header));
            if reached.contains(&block)
                && is_outside_inner_loops
                && !has_call(&block)
                && Some(block) != refill
            {
                reached.extend(plan.successors(block));
                blocks.push(block);
            }
        }
        let mut fast = FxHashSet::default();
        for &block in blocks.iter().rev() {
            let goes_on = |&to: &Block| fast.contains(&to) || (block != header && is_header(to));
            if plan.successors(block).iter().any(goes_on) {
                fast.insert(block);
            }
        }
        blocks.retain(|block| fast.contains(block));
        (fast.contains(&latch) && blocks.len() < all.len()).then_some(())?;

        let slow: FxHashSet<_> = all.iter().copied().filter(|block| !fast.contains(block)).collect();
        let recipes: Vec<Value> = blocks.iter().flat_map(|&block| plan.recipes(block)).collect();
        (recipes.len() <= MAX_RECIPES && recipes.iter().all(|&value| is_plain(&plan[value]))).then_some(())?;
        let mut tail = Vec::new();
        for &block in &blocks[1..] {
            if cfg.predecessors(block).iter().any(|from| slow.contains(from) || tail.contains(from)) {
                tail.push(block);
            }
        }
        let is_onward = |&block: &Block| {
            Some(block) != search && plan.successors(block).iter().all(|&to| Some(to) != search)
        };
        (tail.contains(&latch) && tail.iter().all(is_onward)).then_some(())?;
        let mut compared = Vec::new();
        for branch in blocks.iter().filter_map(|&block| plan.terminator(block)) {
            let Some(arm) = plan[branch].blocks.iter().position(|to| slow.contains(to)) else { continue };
            for literal in Condition::of(plan, plan[branch].first(), arm == 1).0 {
                compared.extend(literal.comparison(plan).into_iter().flat_map(|(x, _, y)| [x, y]));
            }
        }
        Some(Self {
            preheader: loops.preheader(plan, cfg, id)?,
            tail,
            cells: Cells::of(plan, header, &recipes, &compared)?,
            header,
            latch,
            search,
            blocks,
            slow,
            calls,
        })
    }

    pub(super) fn is_header(&self, block: Block) -> bool {
        block == self.header || Some(block) == self.search
    }
}

fn is_call(recipe: &Recipe) -> bool {
    matches!(recipe.op, Op::Opaque(_)) && (recipe.has_effect() || recipe.reads_memory())
}

/// Whether a recipe is scalar, and if it branches, has at most two ways to go that differ.
fn is_plain(recipe: &Recipe) -> bool {
    let is_simple = match recipe.blocks[..] {
        _ if recipe.op == Op::Phi => true,
        [yes, no] => recipe.op == Op::Branch && yes != no,
        _ => !matches!(recipe.op, Op::Switch(_)),
    };
    is_simple && recipe.mask.is_none() && !recipe.ty.is_vector()
}

/// The block to which a header goes when one of its phis has met another, as a cursor meets its end.
fn refill_of(plan: &Plan, header: Block) -> Option<Block> {
    let branch = Some(&plan[plan.terminator(header)?]).filter(|last| last.op == Op::Branch)?;
    let is_carried = |value: Value| plan[value].op == Op::Phi && plan.block_of(value) == Some(header);
    let keeps_apart = |literal: &Literal| {
        literal
            .comparison(plan)
            .is_some_and(|(x, test, y)| test == Predicate::Ne && is_carried(x) && is_carried(y))
    };
    let arm = (0..2).find(|&arm| Condition::of(plan, branch.first(), arm == 1).0.iter().any(keeps_apart))?;
    Some(branch.blocks[arm])
}

/// The inner loop with which each iteration begins, if it takes over phis that nothing else reads. Only
/// stores may come before it. It has none itself, so to make them again each time round changes nothing.
fn search_of(plan: &Plan, loops: &Loops, id: LoopId) -> Option<Block> {
    let header = loops[id].header;
    let first = plan.recipes(header).find(|&value| !matches!(plan[value].op, Op::Phi | Op::Store))?;
    let (Op::Jump, &[search]) = (&plan[first].op, &plan[first].blocks[..]) else { return None };
    let takes_over = |phi: Value| {
        let start = plan[phi].incoming_from(header);
        start.is_some_and(|start| plan.block_of(start) == Some(header) && plan.users(start).len() == 1)
    };
    let mut recipes = loops[loops.headed_by(search)?].blocks.iter().flat_map(|&block| plan.recipes(block));
    (plan.phis(search).all(takes_over) && !recipes.any(|value| plan[value].writes_memory())).then_some(search)
}
