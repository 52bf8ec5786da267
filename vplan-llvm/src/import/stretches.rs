//! Finds the straight-line code outside the nests, and makes a stretch of it a region for a while.

use vplan::ir::Effects;
use vplan::transforms::worth_importing::LEAST_BLOCK;

use super::nests::Nest;
use super::opaque;
use crate::host::{Blk, Opcode, Val};

/// Instructions that follow one another, with no call or the like among them.
pub(crate) struct Stretch([Val; 2]);

impl Stretch {
    /// Those of `block` that are long enough to be worth a plan.
    pub(crate) fn all_in(block: Blk) -> Vec<Self> {
        let is_access =
            |instruction: &&Val| instruction.is(Opcode::LLVMLoad) || instruction.is(Opcode::LLVMStore);
        let (recipes, accesses) = LEAST_BLOCK;
        if block.instructions().nth(recipes).is_none() {
            return Vec::new();
        }
        let instructions: Vec<Val> = block.instructions().collect();
        let stretches = instructions.split(|&instruction| match instruction {
            _ if is_access(&&instruction) => !instruction.is_simple(),
            _ if opaque::is_marker(instruction) => !opaque::declares_scope(instruction),
            _ => instruction.is(Opcode::LLVMPHI) || opaque::effects(instruction) > Effects::Pure,
        });
        let long = stretches
            .filter(|each| each.len() >= recipes && each.iter().filter(is_access).count() >= accesses);
        long.map(|each| Self([each[0], each[each.len() - 1]])).collect()
    }

    /// Lends `edit` the stretch as a block of its own. Unless that changes it, the block is rejoined.
    pub(crate) fn isolated<E>(&self, edit: impl FnOnce(&Nest) -> Result<bool, E>) -> Result<bool, E> {
        let [first, last] = self.0;
        let (own, after) = (Blk::split_at(first), Blk::split_at(last.next().expect("a terminator follows")));
        let changed = edit(&Nest::straight(own));
        if !matches!(changed, Ok(true)) {
            [after, own].into_iter().for_each(Blk::join_predecessor);
        }
        changed
    }
}
