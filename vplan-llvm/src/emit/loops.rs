//! The metadata of the emitted loops.

use vplan::ir::{Block, Type};
use vplan::transforms::worth_importing::MAX_UNROLLED_SIZE;

use super::Emitter;
use crate::host::{Kind, Node};

/// The properties that have been acted on once a loop is vectorized.
const SPENT: [&str; 4] = [
    "llvm.loop.vectorize.",
    "llvm.loop.interleave.",
    "llvm.loop.isvectorized",
    "llvm.loop.estimated_trip_count",
];

impl Emitter<'_> {
    pub(super) fn mark_loops(&self) {
        for &header in self.cfg.order() {
            let predecessors = self.cfg.predecessors(header).iter().copied();
            let latches: Vec<_> = predecessors.filter(|&from| self.cfg.dominates(header, from)).collect();
            if let Some(&first) = latches.first() {
                let id = self.loop_id(header);
                latches
                    .iter()
                    .for_each(|&latch| self.blocks[latch].terminator().set_metadata(Kind::Loop, id));
                self.weigh_remainder(header, first);
            }
        }
    }

    /// The original's ID. If the loop came out of the vectorizer, the ID also tells LLVM to
    /// neither vectorize it again nor unroll it where that only adds code.
    fn loop_id(&self, header: Block) -> Option<Node> {
        let (function, hints) = (self.origin.function, self.plan.hints(header));
        let original =
            hints.source.and_then(|source| self.origin.site(source)?.instruction.metadata(Kind::Loop));
        if !hints.vectorized && hints.replicate.is_none() {
            return original;
        }
        let is_spent = |property: &Node| {
            let name =
                (!property.is_location()).then(|| property.operands(function).first().copied()).flatten();
            name.is_some_and(|name| SPENT.iter().any(|prefix| name.as_text().starts_with(prefix)))
        };
        let inherited = original.iter().flat_map(|id| id.children(function).skip(1));
        let mut properties: Vec<_> = inherited.filter(|property| !is_spent(property)).collect();
        properties.push(Node::list(function, Some("llvm.loop.isvectorized"), &[self.constant(Type::I32, 1)]));
        let is_long = |trips| trips as usize * self.plan.recipes(header).count() > MAX_UNROLLED_SIZE;
        let unrolling = match (self.kept_block(header), hints.expected_trips, hints.max_trips) {
            (None, trips, _) if hints.cold || trips.is_some_and(is_long) => Some("llvm.loop.unroll.disable"),
            // A remainder with no expected number of iterations may have to run the whole loop.
            (Some(_), None, _) => None,
            // Only one with a constant bound can be unrolled away.
            (Some(_), Some(_), None) => Some("llvm.loop.unroll.disable"),
            _ => Some("llvm.loop.unroll.runtime.disable"),
        };
        properties.extend(unrolling.map(|name| Node::list(function, Some(name), &[])));
        Some(Node::loop_id(function, &properties))
    }
}
