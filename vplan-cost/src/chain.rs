//! Finds the longest chains of dependent recipes in a loop's body.

use std::ops::Range;

use smallvec::SmallVec;
use vplan_core::{Plan, Value, ValueMap};

use crate::count::{Sum, Width};
use crate::price::Delay;

/// The recipes of one iteration in order, with their delays.
pub(crate) struct Body {
    pub(crate) nodes: Vec<Node>,
    pub(crate) positions: ValueMap<u32>,
}

/// A recipe of a [`Body`].
pub(crate) struct Node {
    pub(crate) value: Value,
    /// The earlier nodes that it uses, and whether as its first operand.
    pub(crate) inputs: SmallVec<[(u32, bool); 3]>,
    delays: Range<usize>,
    /// Its latency at a typical width: from any other operand, and from the first.
    latency: [f32; 2],
}

/// The longest way to a node: its length, and the input by which it comes.
type Way = Option<(f32, Option<(u32, bool)>)>;

impl Body {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { nodes: Vec::with_capacity(32), positions: ValueMap::with_capacity(plan.slots()) }
    }

    /// Adds `value`, whose delays are those of `all` from `first` on.
    pub(crate) fn push(&mut self, plan: &Plan, value: Value, all: &[Delay], first: usize) {
        let inputs = plan[value].inputs().enumerate();
        let inputs =
            inputs.filter_map(|(slot, input)| Some((*self.positions.get(input)?, slot == 0))).collect();
        let mut latency = [0.0; 2];
        for delay in &all[first..] {
            let cycles = delay.count.at(Width::TYPICAL) * delay.cycles;
            latency[0] += cycles;
            latency[1] += if delay.spares_total { 0.0 } else { cycles };
        }
        self.positions.insert(value, self.nodes.len() as u32);
        self.nodes.push(Node { value, inputs, delays: first..all.len(), latency });
    }

    /// The latency of the longest chain of all.
    pub(crate) fn depth(&self, delays: &[Delay]) -> Sum<f32> {
        let ways = self.ways(self.nodes.len(), |_| true);
        let length = |&position: &usize| ways[position].map_or(0.0, |(length, _)| length);
        let last = (0..ways.len()).max_by(|a, b| length(a).total_cmp(&length(b)));
        last.map(|last| self.latency(&ways, last, delays)).unwrap_or_default()
    }

    /// The latency of the longest chain from `phi` to `next`, if there is one.
    pub(crate) fn cycle(&self, phi: Value, next: Value, delays: &[Delay]) -> Option<Sum<f32>> {
        let (first, last) = (*self.positions.get(phi)? as usize, *self.positions.get(next)? as usize);
        let ways = self.ways(last + 1, |position| position == first);
        ways[last].map(|_| self.latency(&ways, last, delays))
    }

    /// The longest way from a start to each of the first `count` nodes.
    fn ways(&self, count: usize, is_start: impl Fn(usize) -> bool) -> SmallVec<[Way; 64]> {
        let mut ways: SmallVec<[Way; 64]> = SmallVec::with_capacity(count);
        for (position, node) in self.nodes[..count].iter().enumerate() {
            let mut longest = is_start(position).then_some((node.latency[0], None));
            for &(input, is_first) in &node.inputs {
                let Some((before, _)) = ways[input as usize] else { continue };
                let length = before + node.latency[usize::from(is_first)];
                if longest.is_none_or(|(known, _)| length > known) {
                    longest = Some((length, Some((input, is_first))));
                }
            }
            ways.push(longest);
        }
        ways
    }

    /// Sums the delays on the way to the node `last`.
    fn latency(&self, ways: &[Way], last: usize, delays: &[Delay]) -> Sum<f32> {
        let mut sum = Sum::default();
        let mut position = Some(last);
        while let Some(current) = position {
            let from = ways[current].and_then(|(_, from)| from);
            let by_total = from.is_some_and(|(_, is_first)| is_first);
            for delay in &delays[self.nodes[current].delays.clone()] {
                if !(by_total && delay.spares_total) {
                    *sum.entry(delay.count) += delay.cycles;
                }
            }
            position = from.map(|(input, _)| input as usize);
        }
        sum
    }
}
