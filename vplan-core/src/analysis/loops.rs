//! The regions of a plan: its loops, and the replicate regions among them.
//!
//! Regions are found from the flow graph, so that no transform can leave them out of date.

use std::iter::successors;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Cfg;
use crate::{Block, BlockMap, Plan};

/// Names a loop in [`Loops`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(usize);

/// A natural loop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The block through which it is entered.
    pub header: Block,
    /// The blocks that go back to the header.
    pub latches: SmallVec<[Block; 1]>,
    /// Its blocks and those of the loops in it, in reverse postorder.
    pub blocks: SmallVec<[Block; 4]>,
    /// The loop around it.
    pub parent: Option<LoopId>,
    /// The loops directly in it.
    pub children: SmallVec<[LoopId; 2]>,
    /// The number of loops around it.
    pub depth: u32,
}

/// The forest of a plan's natural loops. It holds until an edge changes.
#[derive(Clone, Debug)]
pub struct Loops(Arc<Forest>);

#[derive(Debug)]
struct Forest {
    /// Each before the loops around it.
    loops: Vec<Loop>,
    innermost: BlockMap<LoopId>,
    is_reducible: bool,
}

impl Forest {
    fn new(cfg: &Cfg) -> Self {
        // In a reducible graph the back edges are those that retreat, which takes no dominators to see.
        let retreats = |from, to| cfg.position(from) >= cfg.position(to);
        let mut forest = Self::without_blocks(cfg, retreats).unwrap_or_else(|| {
            let forest = Self::without_blocks(cfg, |from, to| cfg.dominates(to, from));
            Self { is_reducible: false, ..forest.expect("each header dominates its latches") }
        });
        for &block in cfg.order() {
            let mut around = forest.innermost.get(block).copied();
            while let Some(id) = around {
                forest.loops[id.0].blocks.push(block);
                around = forest.loops[id.0].parent;
            }
        }
        forest
    }

    /// Takes each edge that `is_back_edge` accepts for one. Gives up if that proves false.
    fn without_blocks(cfg: &Cfg, is_back_edge: impl Fn(Block, Block) -> bool) -> Option<Self> {
        let innermost = BlockMap::with_capacity(2 * cfg.order().len());
        let mut forest = Self { loops: Vec::new(), innermost, is_reducible: true };
        for &header in cfg.order().iter().rev() {
            let latches = cfg.predecessors(header).iter().copied().filter(|&from| is_back_edge(from, header));
            if latches.clone().next().is_some() {
                forest.discover(cfg, header, latches.collect())?;
            }
        }
        forest.drop_tall_loops();
        let loops = &mut forest.loops;
        for id in (0..loops.len()).rev() {
            if let Some(parent) = loops[id].parent {
                loops[id].depth = loops[parent.0].depth + 1;
                loops[parent.0].children.push(LoopId(id));
            }
        }
        Some(forest)
    }

    /// Forgets the loops that hold too many levels of others.
    fn drop_tall_loops(&mut self) {
        if self.loops.len() <= Loops::MAX_LEVELS {
            return;
        }
        let mut levels = vec![1; self.loops.len()];
        for (id, found) in self.loops.iter().enumerate() {
            if let Some(parent) = found.parent {
                levels[parent.0] = levels[parent.0].max(levels[id] + 1);
            }
        }
        let mut fresh = (0..).map(LoopId);
        let ids: Vec<_> =
            levels.iter().map(|&levels| (levels <= Loops::MAX_LEVELS).then(|| fresh.next())?).collect();
        self.innermost.retain(|_, id| ids[id.0].map(|new| *id = new).is_some());
        self.loops.iter_mut().for_each(|found| found.parent = found.parent.and_then(|parent| ids[parent.0]));
        let mut ids = ids.iter();
        self.loops.retain(|_| ids.next().is_some_and(Option::is_some));
    }

    /// Walks back from the latches to the header, adopting the loops met on the way. Gives up at a
    /// block before the header, which shows a way to a latch that avoids it.
    fn discover(&mut self, cfg: &Cfg, header: Block, latches: SmallVec<[Block; 1]>) -> Option<()> {
        let id = LoopId(self.loops.len());
        let mut work = SmallVec::<[Block; 8]>::from_slice(&latches);
        let (blocks, children) = (SmallVec::new(), SmallVec::new());
        self.loops.push(Loop { header, latches, blocks, parent: None, children, depth: 0 });
        self.innermost.insert(header, id);
        while let Some(block) = work.pop() {
            (cfg.position(block) >= cfg.position(header)).then_some(())?;
            match successors(self.innermost.get(block).copied(), |id| self.loops[id.0].parent).last() {
                None => {
                    self.innermost.insert(block, id);
                    work.extend_from_slice(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner.0].parent = Some(id);
                    work.extend_from_slice(cfg.predecessors(self.loops[inner.0].header));
                }
                Some(_) => {}
            }
        }
        Some(())
    }
}

impl Loops {
    /// The most levels of a nest, from the inside out. Like an irreducible cycle, one further out
    /// counts as no loop, which keeps the work on a nest linear.
    pub const MAX_LEVELS: usize = 32;

    /// Finds the loops of the plan that `cfg` describes. Asking again is cheap.
    pub fn new(cfg: &Cfg) -> Self {
        cfg.loops().get_or_init(|| Self(Arc::new(Forest::new(cfg)))).clone()
    }

    /// Whether every cycle is entered through one header.
    pub fn is_reducible(&self) -> bool {
        self.0.is_reducible
    }

    /// Every loop, in the order of the headers, so each before those in it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        (0..self.0.loops.len()).rev().map(LoopId)
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.0.innermost.get(block).copied()
    }

    /// The loop that `block` heads.
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// The loops that hold `block`, from the inside out.
    #[inline]
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        successors(self.innermost(block), |&id| self[id].parent)
    }

    /// Whether the loop, or one in it, holds `block`.
    #[inline]
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.around(block).any(|around| around == id)
    }

    /// The one block outside the loop that goes to its header, if it goes nowhere else.
    pub fn preheader(&self, plan: &Plan, cfg: &Cfg, id: LoopId) -> Option<Block> {
        self.entering(cfg, id).filter(|&from| plan.successors(from).len() == 1)
    }

    /// The block outside the loop that goes to its header, if there is only one.
    pub fn entering(&self, cfg: &Cfg, id: LoopId) -> Option<Block> {
        let mut entries = cfg.predecessors(self[id].header).iter().filter(|&&from| !self.contains(id, from));
        let first = *entries.next()?;
        entries.next().is_none().then_some(first)
    }

    /// The edges that leave the loop, each once, in the order of its blocks.
    pub fn exits(&self, plan: &Plan, id: LoopId) -> Vec<(Block, Block)> {
        let mut exits = Vec::new();
        for &from in &self[id].blocks {
            let first = exits.len();
            for &to in plan.successors(from) {
                if !self.contains(id, to) && !exits[first..].contains(&(from, to)) {
                    exits.push((from, to));
                }
            }
        }
        exits
    }
}

impl std::ops::Index<LoopId> for Loops {
    type Output = Loop;

    #[inline]
    fn index(&self, id: LoopId) -> &Loop {
        &self.0.loops[id.0]
    }
}
