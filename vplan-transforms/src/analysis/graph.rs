//! What must come before what within one iteration of the vector loop.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use smallvec::SmallVec;

/// A directed graph on the numbers below some bound.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    /// For each node, those that must come before it.
    needs: Vec<SmallVec<[usize; 4]>>,
}

/// The strongly connected components of a graph, each after those that it needs.
#[derive(Clone, Debug)]
pub(crate) struct Components {
    /// The nodes, component by component, in ascending order within each.
    nodes: Vec<usize>,
    /// For each node, the position of its component.
    pub(crate) rank: Vec<usize>,
}

impl Graph {
    pub(crate) fn new(nodes: usize) -> Self {
        Self { needs: vec![SmallVec::new(); nodes] }
    }

    pub(crate) fn len(&self) -> usize {
        self.needs.len()
    }

    /// Requires `earlier` to come before `later`.
    pub(crate) fn order(&mut self, earlier: usize, later: usize) {
        if earlier != later {
            self.needs[later].push(earlier);
        }
    }

    pub(crate) fn needs(&self, node: usize) -> &[usize] {
        &self.needs[node]
    }

    /// For each node, whether it is one of `roots` or needed by one.
    pub(crate) fn ancestors(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut found = vec![false; self.len()];
        let mut work: Vec<usize> = roots.into_iter().collect();
        while let Some(node) = work.pop() {
            if !std::mem::replace(&mut found[node], true) {
                work.extend(self.needs(node));
            }
        }
        found
    }

    /// The components in the order of `preferred`, which names every node, as far as the edges allow.
    pub(crate) fn components(&self, preferred: impl IntoIterator<Item = usize>) -> Components {
        // Kosaraju's search takes its roots in the order of their numbers, and finishes what a root needs first.
        let (mut graph, mut numbers) =
            (DiGraph::<usize, ()>::with_capacity(self.len(), 2 * self.len()), vec![None; self.len()]);
        for node in preferred {
            numbers[node].get_or_insert_with(|| graph.add_node(node));
        }
        let number = |node: usize| numbers[node].expect("every node is named");
        let is_after_its_needs =
            |node| self.needs(node).iter().all(|&earlier| number(earlier) < number(node));
        if (0..self.len()).all(is_after_its_needs) {
            // Most loops have no cycle, and can stay in that order.
            let rank = (0..self.len()).map(|node| number(node).index()).collect();
            return Components { nodes: graph.node_weights().copied().collect(), rank };
        }
        for (later, needs) in self.needs.iter().enumerate() {
            graph.extend_with_edges(needs.iter().map(|&earlier| (number(earlier), number(later))));
        }
        let mut found = Components { nodes: Vec::with_capacity(self.len()), rank: vec![0; self.len()] };
        for (rank, members) in kosaraju_scc(&graph).iter().rev().enumerate() {
            let first = found.nodes.len();
            found.nodes.extend(members.iter().map(|&member| graph[member]));
            found.nodes[first..].sort_unstable();
            found.nodes[first..].iter().for_each(|&node| found.rank[node] = rank);
        }
        found
    }
}

impl Components {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[usize]> {
        self.nodes.chunk_by(|&a, &b| self.are_joined(a, b))
    }

    pub(crate) fn are_joined(&self, a: usize, b: usize) -> bool {
        self.rank[a] == self.rank[b]
    }
}
