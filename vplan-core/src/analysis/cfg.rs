//! The flow graph: predecessors, an order of the blocks, and dominators.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::Loops;
use crate::{Block, BlockMap, Plan};

/// Most plans have no more blocks than this.
type Scratch<T> = SmallVec<[T; 32]>;

/// The parent of a block that has none yet.
const UNKNOWN: usize = usize::MAX;

#[derive(Clone, Debug, Default)]
struct Entry {
    predecessors: SmallVec<[Block; 2]>,
    /// The position of the immediate dominator.
    dominator: usize,
    /// The blocks that this one dominates are numbered `first..first + dominated`.
    first: usize,
    dominated: usize,
}

impl Entry {
    fn dominates(&self, other: &Self) -> bool {
        (self.first..self.first + self.dominated).contains(&other.first)
    }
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

    /// Iterates to a fixed point over the order. One round is enough if the graph is reducible.
    fn find_dominators(&mut self) {
        let mut parents = Scratch::from_elem(UNKNOWN, self.order.len());
        parents[0] = 0;
        self.improve(&mut parents);
        self.number(&parents);
        let is_natural = |(position, entry): (usize, &Entry)| {
            let sources = entry.predecessors.iter().rev().map(|&from| self.positions[from]);
            sources.take_while(|&from| from >= position).all(|from| entry.dominates(&self.entries[from]))
        };
        if !self.entries.iter().enumerate().all(is_natural) {
            while self.improve(&mut parents) {}
            self.number(&parents);
        }
    }

    /// Gives each block the common ancestor of its predecessors as its parent. Says whether any changed.
    fn improve(&self, parents: &mut [usize]) -> bool {
        let mut changed = false;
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
        changed
    }

    /// Numbers the tree so that a query is O(1).
    fn number(&mut self, parents: &[usize]) {
        let (sizes, free) =
            (&mut Scratch::from_elem(1, parents.len())[..], &mut Scratch::from_elem(0, parents.len())[..]);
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
        self.entry(a).dominates(self.entry(b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Op, Recipe, Type};

    /// Whether the entry leads to `to` on a path that keeps clear of `avoided`.
    fn reaches(plan: &Plan, to: Block, avoided: Block) -> bool {
        let (mut seen, mut work) = (vec![avoided], vec![plan.entry()]);
        while let Some(block) = work.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                work.extend(plan.successors(block));
            }
        }
        seen[1..].contains(&to)
    }

    /// One plan is rewired again and again, so that a graph remembered for too long would show.
    #[test]
    fn dominators_are_right_in_every_graph_of_four_blocks() {
        let mut plan = Plan::new("graph");
        let blocks = [plan.entry(), plan.add_block("a"), plan.add_block("b"), plan.add_block("c")];
        let going_to = |to: &[Block]| Recipe::new(Op::Jump, Type::VOID, &[]).with_blocks(to);
        let ends = blocks.map(|block| plan.append(block, going_to(&[])));
        for wiring in 0..3usize.pow(8) {
            let target = |edge: u32| blocks[1 + wiring / 3usize.pow(edge) % 3];
            for (edge, end) in (0..).step_by(2).zip(ends) {
                plan.replace(end, going_to(&[target(edge), target(edge + 1)]));
            }
            let cfg = Cfg::new(&plan);
            for &a in cfg.order() {
                for &b in cfg.order() {
                    assert_eq!(cfg.dominates(a, b), !reaches(&plan, b, a), "wiring {wiring}");
                }
            }
        }
    }
}
