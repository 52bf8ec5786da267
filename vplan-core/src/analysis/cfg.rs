//! The flow graph: predecessors, an order of the blocks, and dominators.

use smallvec::SmallVec;

use crate::{Block, BlockMap, Plan};

#[derive(Clone, Debug, Default)]
struct Entry {
    position: usize,
    predecessors: SmallVec<[Block; 2]>,
    /// The position of the immediate dominator.
    dominator: usize,
    /// The blocks that this one dominates are numbered `first..first + dominated`.
    first: usize,
    dominated: usize,
}

/// The reachable blocks of a plan and the edges between them. It holds until an edge changes.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    entries: BlockMap<Entry>,
}

impl Cfg {
    /// Analyses `plan`.
    pub fn new(plan: &Plan) -> Self {
        let mut entries = BlockMap::with_capacity(plan.blocks().len());
        let mut order = Vec::with_capacity(plan.blocks().len());
        let mut path = vec![(plan.entry(), plan.successors(plan.entry()).iter())];
        entries.insert(plan.entry(), Entry::default());
        while let Some((block, successors)) = path.last_mut() {
            match successors.next_back() {
                Some(&next) if entries.contains_key(next) => {}
                Some(&next) => {
                    entries.insert(next, Entry::default());
                    path.push((next, plan.successors(next).iter()));
                }
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        for (position, &block) in order.iter().enumerate() {
            entries[block].position = position;
            for &successor in plan.successors(block) {
                if entries[successor].predecessors.last() != Some(&block) {
                    entries[successor].predecessors.push(block);
                }
            }
        }
        let mut cfg = Self { order, entries };
        cfg.find_dominators();
        cfg
    }

    /// Iterates to a fixed point over the order, then numbers the tree so that a query is O(1).
    fn find_dominators(&mut self) {
        const UNKNOWN: usize = usize::MAX;
        let mut parents = vec![UNKNOWN; self.order.len()];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (position, &block) in self.order.iter().enumerate().skip(1) {
                let from = self.predecessors(block).iter().map(|&from| self.position(from));
                let common = from.filter(|&from| parents[from] != UNKNOWN).reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (parents[a.max(b)], a.min(b));
                    }
                    a
                });
                let common = common.expect("a predecessor comes earlier in the order");
                changed |= std::mem::replace(&mut parents[position], common) != common;
            }
        }
        let mut sizes = vec![1; parents.len()];
        (1..parents.len()).rev().for_each(|position| sizes[parents[position]] += sizes[position]);
        let mut free = vec![0; parents.len()];
        for (position, &block) in self.order.iter().enumerate() {
            let entry = &mut self.entries[block];
            (entry.dominator, entry.dominated) = (parents[position], sizes[position]);
            entry.first = free[entry.dominator];
            free[entry.dominator] += entry.dominated;
            free[position] = entry.first + 1;
        }
    }

    /// The reachable blocks in reverse postorder: each before its successors, back edges aside.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Whether the entry leads to `block`. The other methods take only such blocks.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.entries.contains_key(block)
    }

    /// Where `block` stands in [`Self::order`].
    pub fn position(&self, block: Block) -> usize {
        self.entries[block].position
    }

    /// The reachable blocks that go to `block`, each once, in order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.entries[block].predecessors
    }

    /// The immediate dominator; `None` for the entry.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        let entry = &self.entries[block];
        (entry.position > 0).then(|| self.order[entry.dominator])
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let a = &self.entries[a];
        (a.first..a.first + a.dominated).contains(&self.entries[b].first)
    }
}
