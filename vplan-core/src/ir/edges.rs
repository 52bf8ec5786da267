//! The edits that rewire the flow graph. An edge is named twice: by the terminator that takes it, and
//! by the phis where it ends.

use smallvec::SmallVec;

use super::{Block, Plan, Value};

/// Edges.
impl Plan {
    /// Leads the edges from `from` to `old` to the block `new`. No phi changes. Panics if `from` has
    /// no terminator.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        self.replace_block(self.terminator(from).expect("a block with edges has a terminator"), old, new);
    }

    /// Makes the phis of `block` take from `new` what they took from `old`.
    pub fn replace_predecessor(&mut self, block: Block, old: Block, new: Block) {
        for phi in self.phis(block).collect::<SmallVec<[_; 8]>>() {
            self.replace_block(phi, old, new);
        }
    }

    /// Takes from the phis of `block` the values that come from `from`.
    pub fn remove_predecessor(&mut self, block: Block, from: Block) {
        for phi in self.phis(block).collect::<SmallVec<[_; 8]>>() {
            self.remove_incoming(phi, from);
        }
    }

    /// Moves `first` and all that follows it in its block to the end of another block, `to`. The edges
    /// go with the terminator, so the phis where they end then name `to`.
    pub fn move_tail(&mut self, first: Value, to: Block) {
        let from = self.block_of(first).expect("parameters and constants stand in no block");
        assert_ne!(from, to, "the tail is there already");
        let mut next = Some(first);
        while let Some(value) = next {
            next = self.next(value);
            self.move_to_end(value, to);
        }
        for successor in SmallVec::<[Block; 2]>::from_slice(self.successors(to)) {
            self.replace_predecessor(successor, from, to);
        }
    }
}
