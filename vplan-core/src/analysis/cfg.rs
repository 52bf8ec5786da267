//! The flow graph: predecessors, an order of the blocks, and dominators.

use std::sync::{Arc, OnceLock};

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use smallvec::SmallVec;

use super::Loops;
use crate::{Block, Plan};

/// The reachable blocks of a plan and the edges between them. It holds until an edge changes.
#[derive(Clone, Debug)]
pub struct Cfg(Arc<Graph>);

#[derive(Debug)]
struct Graph {
    /// A node for the slot of each block, with the block and its position if it is reachable.
    edges: DiGraph<Option<(Block, u32)>, ()>,
    order: Vec<Block>,
    /// In that order, like the tree.
    predecessors: Vec<SmallVec<[Block; 2]>>,
    /// Most questions about dominance are answered without it.
    tree: OnceLock<Vec<Branch>>,
    loops: OnceLock<Loops>,
}

/// A block in the dominator tree, which is numbered so that a query takes constant time.
#[derive(Clone, Debug)]
struct Branch {
    /// The position of the immediate dominator.
    parent: usize,
    /// The blocks that this one dominates are numbered `first..first + size`.
    first: usize,
    size: usize,
}

#[inline]
fn node(block: Block) -> NodeIndex {
    NodeIndex::new(block.slot())
}

impl Graph {
    fn new(plan: &Plan) -> Self {
        let slots = plan.blocks().last().map_or(0, Block::slot) + 1;
        let mut edges = DiGraph::with_capacity(slots, 2 * slots);
        (0..slots).for_each(|_| _ = edges.add_node(None));
        for block in plan.blocks() {
            edges[node(block)] = Some((block, u32::MAX));
            // Edges are listed latest first. This way a first successor comes first in the order.
            for &successor in plan.successors(block).iter().rev() {
                edges.add_edge(node(block), node(successor), ());
            }
        }
        let mut order = Vec::with_capacity(slots);
        let mut search = DfsPostOrder::empty(&edges);
        search.stack.reserve(slots);
        search.move_to(node(plan.entry()));
        order.extend(search.iter(&edges).filter_map(|at| edges[at]).map(|(block, _)| block));
        order.reverse();
        edges.node_weights_mut().for_each(|weight| *weight = None);
        (0..).zip(&order).for_each(|(position, &block)| edges[node(block)] = Some((block, position)));

        let predecessors = order.iter().map(|_| SmallVec::new()).collect();
        let mut graph = Self { edges, order, predecessors, tree: OnceLock::new(), loops: OnceLock::new() };
        for &block in &graph.order {
            for &successor in plan.successors(block) {
                let position = graph.position(successor).expect("it is reachable");
                if graph.predecessors[position].last() != Some(&block) {
                    graph.predecessors[position].push(block);
                }
            }
        }
        graph
    }

    #[inline]
    fn position(&self, block: Block) -> Option<usize> {
        let (holder, position) = (*self.edges.node_weight(node(block))?)?;
        (holder == block).then_some(position as usize)
    }

    fn tree(&self) -> &[Branch] {
        self.tree.get_or_init(|| self.reducible_tree().unwrap_or_else(|| self.any_tree()))
    }

    /// The dominator tree in one pass, if each edge that retreats goes to a block that dominates its source.
    ///
    /// Such an edge only returns to a block that the path has passed, so it changes no dominator. Without
    /// those edges a block comes after all its predecessors, and its parent is their nearest common ancestor.
    fn reducible_tree(&self) -> Option<Vec<Branch>> {
        let sources = |to: usize| self.predecessors[to].iter().rev().filter_map(|&from| self.position(from));
        let mut tree = vec![Branch::under(0); self.order.len()];
        for to in 1..tree.len() {
            let common_ancestor = |mut a: usize, mut b: usize| {
                while a != b {
                    (a, b) = (a.min(b), tree[a.max(b)].parent);
                }
                a
            };
            tree[to].parent = sources(to).filter(|&from| from < to).reduce(common_ancestor)?;
        }
        number(&mut tree);
        let is_sound = |to: usize| sources(to).all(|from| from < to || tree[to].holds(&tree[from]));
        (0..tree.len()).all(is_sound).then_some(tree)
    }

    /// The dominator tree of any graph.
    #[cold]
    fn any_tree(&self) -> Vec<Branch> {
        let dominators = dominators::simple_fast(&self.edges, node(self.order[0]));
        let branch = |&block: &Block| {
            let parent = dominators.immediate_dominator(node(block)).and_then(|at| self.edges[at]);
            Branch::under(parent.map_or(0, |(_, position)| position as usize))
        };
        let mut tree: Vec<Branch> = self.order.iter().map(branch).collect();
        number(&mut tree);
        tree
    }
}

impl Branch {
    /// A leaf that has no number yet.
    fn under(parent: usize) -> Self {
        Self { parent, first: 0, size: 1 }
    }

    #[inline]
    fn holds(&self, other: &Self) -> bool {
        (self.first..self.first + self.size).contains(&other.first)
    }
}

/// A parent comes before its children, so sizes add up backwards and numbers are dealt forwards.
fn number(tree: &mut [Branch]) {
    for position in (1..tree.len()).rev() {
        let Branch { parent, size, .. } = tree[position];
        tree[parent].size += size;
    }
    let mut free = SmallVec::<[usize; 32]>::from_elem(1, tree.len());
    for (position, branch) in tree.iter_mut().enumerate().skip(1) {
        branch.first = free[branch.parent];
        free[branch.parent] += branch.size;
        free[position] = branch.first + 1;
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

    /// The reachable blocks in reverse postorder: each before its successors, back edges aside.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.0.order
    }

    /// Whether the entry leads to `block`. The other methods take only such blocks.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.0.position(block).is_some()
    }

    /// Where `block` stands in [`Self::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.0.position(block).expect("a reachable block")
    }

    /// The reachable blocks that go to `block`, each once, in order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.0.predecessors[self.position(block)]
    }

    /// The immediate dominator; `None` for the entry.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        let mut others = self.predecessors(block).iter().copied().filter(|&from| from != block);
        let first = others.next().filter(|_| self.position(block) > 0)?;
        Some(if others.next().is_none() {
            first
        } else {
            self.order()[self.0.tree()[self.position(block)].parent]
        })
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.position(a), self.position(b));
        if a == 0 || a >= b {
            return a <= b;
        }
        let tree = self.0.tree();
        tree[a].holds(&tree[b])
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
    fn dominators_and_latches_are_right_in_every_graph_of_four_blocks() {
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
                let found = Loops::new(&cfg);
                let latches = found.headed_by(a).map_or(&[][..], |id| &found[id].latches);
                let back_edges = cfg.predecessors(a).iter().filter(|&&from| cfg.dominates(a, from));
                assert!(back_edges.eq(latches), "wiring {wiring}");
            }
        }
    }
}
