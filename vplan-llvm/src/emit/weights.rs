//! The plan's hints on how often a block runs, as branch weights.

use vplan::ir::{Block, Type};

use super::Emitter;
use crate::host::{Kind, Node, Val};

/// The odds against a cold block. They are those that clang gives `__builtin_expect`.
const COLD_ODDS: u32 = 2000;

impl Emitter<'_> {
    /// Weighs a new branch to `targets` if just one of them is cold.
    pub(super) fn weigh_cold_edge(&self, branch: Val, targets: &[Block]) {
        let weights = [0, 1].map(|arm| if self.plan.hints(targets[arm]).cold { 1 } else { COLD_ODDS });
        if weights[0] != weights[1] {
            self.weigh(branch, weights);
        }
    }

    /// The weights on the scalar loop's latch counted all iterations, of which it now runs the last few.
    pub(super) fn weigh_remainder(&self, header: Block, latch: Block) {
        let (hints, branch) = (self.plan.hints(header), self.blocks[latch].terminator());
        let (Some(trips), &[first, second]) = (hints.expected_trips, self.plan.successors(latch)) else {
            return;
        };
        if hints.vectorized && branch.metadata(Kind::Profile).is_some() {
            self.weigh(branch, [first, second].map(|to| if to == header { trips.max(2) - 1 } else { 1 }));
        }
    }

    fn weigh(&self, branch: Val, weights: [u32; 2]) {
        let weights = weights.map(|weight| self.constant(Type::I32, weight.into()));
        let node = Node::list(self.origin.function, Some("branch_weights"), &weights);
        branch.set_metadata(Kind::Profile, Some(node));
    }
}
