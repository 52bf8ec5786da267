//! An `invoke` in a loop. To the plan it is a call, which may unwind like any other, and a jump. The
//! instruction stays where it is, and only its normal edge is redirected.

use rustc_hash::FxHashSet;

use crate::host::{Blk, Opcode, Val};

/// Where an `invoke` goes when the call returns, and when it unwinds.
pub(crate) fn destinations(instruction: Val) -> Option<[Blk; 2]> {
    let mut successors = instruction.is(Opcode::LLVMInvoke).then(|| instruction.block().successors())?;
    Some([successors.next()?, successors.next()?])
}

/// Whether the plan need not know of the edge to `unwind`: no value of `region` is used beyond it.
pub(crate) fn is_hidden(unwind: Blk, region: &[Blk]) -> bool {
    let (mut beyond, mut work) = (FxHashSet::from_iter([unwind]), vec![unwind]);
    while let Some(block) = work.pop() {
        work.extend(block.successors().filter(|&to| beyond.insert(to)));
    }
    let is_own = |value: Val| value.is_instruction() && region.contains(&value.block());
    let mut values = region.iter().flat_map(|block| block.instructions());
    !region.iter().any(|block| beyond.contains(block))
        && !unwind.phis().flat_map(Val::incoming).any(|(_, value)| is_own(value))
        && !values.any(|value| value.use_blocks().any(|at| beyond.contains(&at)))
}
