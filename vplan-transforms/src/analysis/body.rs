//! A flat loop as a graph: a node for each header phi and each step, and the edges of its data flow.

use vplan_core::{Op, Plan, Value, ValueMap};

use super::flat::{Flat, Nested, Step};
use super::graph::Graph;

/// A flat loop with its nodes numbered: the phis, then the steps, then the test of the early exits.
/// An inner loop is a single node.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub(crate) flat: Flat,
    /// The node of each value in the loop.
    pub(crate) nodes: ValueMap<usize>,
    /// Every value in the loop, in order.
    pub(crate) values: Vec<Value>,
}

impl Body {
    pub(crate) fn new(plan: &Plan, flat: Flat) -> Self {
        let mut nodes = ValueMap::with_capacity(plan.slots());
        let mut values = Vec::with_capacity(flat.phis.len() + flat.steps.len());
        values.extend(&flat.phis);
        nodes.extend(flat.phis.iter().enumerate().map(|(node, &phi)| (phi, node)));
        for (position, step) in flat.steps.iter().enumerate() {
            step.for_each_value(&mut |value| {
                nodes.insert(value, flat.phis.len() + position);
                values.push(value);
            });
        }
        Self { flat, nodes, values }
    }

    /// The node that tests the early exits. It is the last.
    pub(crate) fn exit_node(&self) -> usize {
        self.flat.phis.len() + self.flat.steps.len()
    }

    pub(crate) fn contains(&self, value: Value) -> bool {
        self.nodes.contains_key(value)
    }

    pub(crate) fn step(&self, node: usize) -> Option<&Step> {
        self.flat.steps.get(node.checked_sub(self.flat.phis.len())?)
    }

    /// The inner loop that a node stands for.
    pub(crate) fn inner_loop(&self, node: usize) -> &Nested {
        let Some(Step::Loop(nested)) = self.step(node) else { unreachable!("the node is a loop") };
        nested
    }

    /// The phi or recipe that a node stands for.
    pub(crate) fn value(&self, node: usize) -> Option<Value> {
        match self.step(node) {
            Some(&Step::Recipe(value)) => Some(value),
            _ => self.flat.phis.get(node).copied(),
        }
    }

    /// Whether `value` belongs to an inner loop.
    pub(crate) fn is_nested(&self, value: Value) -> bool {
        matches!(self.step(self.nodes[value]), Some(Step::Loop(_)))
    }

    /// The users of `value` within the loop.
    pub(crate) fn users<'a>(&'a self, plan: &'a Plan, value: Value) -> impl Iterator<Item = Value> + 'a {
        plan.users(value).filter(|&user| self.contains(user))
    }

    /// Orders each value before its users. A header phi waits for its next value unless it is
    /// `closed`, that is, computed from the iteration number.
    pub(crate) fn data_flow(&self, plan: &Plan, closed: impl Fn(usize) -> bool) -> Graph {
        let mut graph = Graph::new(self.exit_node() + 1);
        let guards =
            self.flat.nested().filter_map(|nested| Some((nested.guard?, nested.body.exits().next()?.branch)));
        let uses = self.values.iter().flat_map(|&user| plan[user].inputs().map(move |input| (input, user)));
        for (input, user) in uses.chain(guards) {
            let node = self.nodes[user];
            let is_closed = plan[user].op == Op::Phi && node < self.flat.phis.len() && closed(node);
            if let Some(&from) = self.nodes.get(input).filter(|_| !is_closed) {
                graph.order(from, node);
            }
        }
        graph
    }
}
