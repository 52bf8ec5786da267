//! What must come before what within one trip of the vector loop.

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

    /// Tarjan's algorithm, without recursion. The order is that of `preferred`, which names every
    /// node, as far as the edges allow: a library's would not keep it.
    pub(crate) fn components(&self, preferred: impl IntoIterator<Item = usize>) -> Components {
        const NONE: usize = usize::MAX;
        let mut found = Components { nodes: Vec::with_capacity(self.len()), rank: vec![NONE; self.len()] };
        let mut lowest = vec![NONE; self.len()];
        let (mut open, mut path, mut ranks) = (Vec::new(), Vec::new(), 0..);
        for root in preferred {
            let mut entering = (lowest[root] == NONE).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    lowest[node] = open.len();
                    path.push((node, open.len(), self.needs(node).iter()));
                    open.push(node);
                }
                let Some((node, depth, needs)) = path.last_mut() else { break };
                let (node, depth) = (*node, *depth);
                match needs.as_slice().first() {
                    Some(&next) if lowest[next] == NONE => entering = Some(next),
                    Some(&next) => {
                        needs.next();
                        if found.rank[next] == NONE {
                            lowest[node] = lowest[node].min(lowest[next]);
                        }
                    }
                    None => {
                        path.pop();
                        if lowest[node] == depth {
                            let rank = ranks.next().unwrap_or_default();
                            open[depth..].sort_unstable();
                            open[depth..].iter().for_each(|&member| found.rank[member] = rank);
                            found.nodes.extend(open.drain(depth..));
                        }
                    }
                }
            }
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
