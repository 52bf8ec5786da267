//! The regions of a plan: its loops, and the replicate regions among them.
//!
//! Regions are found from the flow graph, so that no transform can leave them out of date.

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
pub struct Loops {
    loops: Vec<Loop>,
    innermost: BlockMap<LoopId>,
}

impl Loops {
    /// Finds the loops of the plan that `cfg` describes.
    pub fn new(cfg: &Cfg) -> Self {
        let mut forest = Self { loops: Vec::new(), innermost: BlockMap::new() };
        for &header in cfg.order().iter().rev() {
            let predecessors = cfg.predecessors(header).iter().copied();
            let latches: SmallVec<_> = predecessors.filter(|&from| cfg.dominates(header, from)).collect();
            if !latches.is_empty() {
                forest.discover(cfg, header, latches);
            }
        }
        for id in forest.ids() {
            if let Some(parent) = forest[id].parent {
                forest.loops[id.0].depth = forest[parent].depth + 1;
                forest.loops[parent.0].children.push(id);
            }
        }
        for &block in cfg.order() {
            let mut around = forest.innermost(block);
            while let Some(id) = around {
                forest.loops[id.0].blocks.push(block);
                around = forest[id].parent;
            }
        }
        forest
    }

    /// Walks back from the latches to the header, adopting the loops met on the way.
    fn discover(&mut self, cfg: &Cfg, header: Block, latches: SmallVec<[Block; 1]>) {
        let id = LoopId(self.loops.len());
        let mut work = latches.to_vec();
        let (blocks, children) = (SmallVec::new(), SmallVec::new());
        self.loops.push(Loop { header, latches, blocks, parent: None, children, depth: 0 });
        self.innermost.insert(header, id);
        while let Some(block) = work.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost.insert(block, id);
                    work.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner.0].parent = Some(id);
                    work.extend(cfg.predecessors(self[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// Every loop, in the order of the headers, so each before those in it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        (0..self.loops.len()).rev().map(LoopId)
    }

    /// The innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost.get(block).copied()
    }

    /// The loop that `block` heads.
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.innermost(block), |&id| self[id].parent)
    }

    /// Whether the loop, or one in it, holds `block`.
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.around(block).any(|around| around == id)
    }

    /// The one block outside the loop that goes to its header, if it goes nowhere else.
    pub fn preheader(&self, plan: &Plan, cfg: &Cfg, id: LoopId) -> Option<Block> {
        let mut entries = cfg.predecessors(self[id].header).iter().filter(|&&from| !self.contains(id, from));
        let first = *entries.next()?;
        (entries.next().is_none() && plan.successors(first).len() == 1).then_some(first)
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

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.0]
    }
}
