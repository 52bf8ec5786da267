//! The flow graph: predecessors, an order of the blocks, and dominators.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::Loops;
use crate::{Block, BlockMap, Plan};

/// Most plans have no more blocks than this.
type Scratch<T> = SmallVec<[T; 32]>;

#[derive(Clone, Debug, Default)]
struct Entry {
    predecessors: SmallVec<[Block; 2]>,
    /// The position of the immediate dominator.
    dominator: usize,
    /// The blocks that this one dominates are numbered `first..first + dominated`.
    first: usize,
    dominated: usize,
}

/// The reachable blocks of a plan and the edges between them. It holds until an edge changes.
#[derive(Clone, Debug)]
pub struct Cfg(Arc<Graph>);

#[derive(Debug)]
struct Graph {
    order: Vec<Block>,
    positions: BlockMap<usize>,
    /// In that order.
    entries: Vec<Entry>,
    loops: OnceLock<Loops>,
}

impl Graph {
    fn new(plan: &Plan) -> Self {
        let mut positions: BlockMap<usize> = BlockMap::with_capacity(2 * plan.blocks().len());
        let mut order = Vec::with_capacity(plan.blocks().len());
        let mut path = Scratch::new();
        path.push((plan.entry(), plan.successors(plan.entry()).iter()));
        positions.insert(plan.entry(), 0);
        while let Some((block, successors)) = path.last_mut() {
            match successors.next_back() {
                Some(&next) if positions.contains_key(next) => {}
                Some(&next) => {
                    positions.insert(next, 0);
                    path.push((next, plan.successors(next).iter()));
                }
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        let mut entries: Vec<Entry> = order.iter().map(|_| Entry::default()).collect();
        for &block in &order {
            for &successor in plan.successors(block) {
                let predecessors = &mut entries[positions[successor]].predecessors;
                if predecessors.last() != Some(&block) {
                    predecessors.push(block);
                }
            }
        }
        let mut graph = Self { order, positions, entries, loops: OnceLock::new() };
        graph.find_dominators();
        graph
    }

    /// Iterates to a fixed point over the order, then numbers the tree so that a query is O(1).
    fn find_dominators(&mut self) {
        const UNKNOWN: usize = usize::MAX;
        let filled = |item| Scratch::from_elem(item, self.order.len());
        let (parents, sizes, free) = (&mut filled(UNKNOWN)[..], &mut filled(1)[..], &mut filled(0)[..]);
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (position, entry) in self.entries.iter().enumerate().skip(1) {
                // The latest first, so that a long ladder of exits to one block is climbed once.
                let from = entry.predecessors.iter().rev().map(|&from| self.positions[from]);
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
        (1..parents.len()).rev().for_each(|position| sizes[parents[position]] += sizes[position]);
        for (position, entry) in self.entries.iter_mut().enumerate() {
            (entry.dominator, entry.dominated) = (parents[position], sizes[position]);
            entry.first = free[entry.dominator];
            free[entry.dominator] += entry.dominated;
            free[position] = entry.first + 1;
        }
    }
}

impl Cfg {
    /// Analyses `plan`. The plan remembers the result until an edge changes, so asking again is cheap.
    pub fn new(plan: &Plan) -> Self {
        plan.flow.get_or_init(|| Self(Arc::new(Graph::new(plan)))).clone()
    }

    pub(super) fn loops(&self) -> &OnceLock<Loops> {
        &self.0.loops
    }

    #[inline]
    fn entry(&self, block: Block) -> &Entry {
        &self.0.entries[self.position(block)]
    }

    /// The reachable blocks in reverse postorder: each before its successors, back edges aside.
    pub fn order(&self) -> &[Block] {
        &self.0.order
    }

    /// Whether the entry leads to `block`. The other methods take only such blocks.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.0.positions.contains_key(block)
    }

    /// Where `block` stands in [`Self::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.0.positions[block]
    }

    /// The reachable blocks that go to `block`, each once, in order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.entry(block).predecessors
    }

    /// The immediate dominator; `None` for the entry.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        (self.position(block) > 0).then(|| self.order()[self.entry(block).dominator])
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let a = self.entry(a);
        (a.first..a.first + a.dominated).contains(&self.entry(b).first)
    }
}
