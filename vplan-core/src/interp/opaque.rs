//! Opaque operations. Each gives a digest of its name and operands, and of whatever else its
//! effects let it see, so its scalar, replicated and vector forms agree.

use rustc_hash::FxHashSet;

use super::machine::Machine;
use super::memory::Cell;
use super::program::Step;
use super::{Certainty, Fault, Lane, mix};
use crate::{Effects, Opaque, Type, eval, truncate};

/// What opaque operations can see, and what they have done.
#[derive(Default)]
pub(super) struct World {
    exposes_memory: bool,
    /// A digest of how memory differs from the input's, whatever the order of the stores.
    changes: u64,
    /// Whether a byte that is not exact has been stored or overwritten.
    blurred: bool,
    pub(super) effects: u64,
    pub(super) calls: FxHashSet<u64>,
}

impl World {
    pub(super) fn new(exposes_memory: bool) -> Self {
        Self { exposes_memory, ..Self::default() }
    }

    /// Takes the bytes at `address` out of the digest, or puts them in.
    pub(super) fn toggle(&mut self, address: u64, cells: &[Cell]) {
        if self.exposes_memory {
            for (cell, at) in cells.iter().zip(address..) {
                self.changes ^= mix(at, cell.byte.into());
                self.blurred |= cell.certainty != Certainty::Exact;
            }
        }
    }
}

impl Machine<'_> {
    pub(super) fn call(&mut self, step: &Step, opaque: &Opaque) -> Result<(), Fault> {
        let name = opaque.name.bytes().fold(0, |digest, byte| mix(digest, byte.into()));
        let inputs = step.operands.iter().chain(&step.mask);
        let lanes = inputs.map(|slot| slot.len).fold(step.result.len, usize::max);
        for lane in 0..lanes {
            let mut result = Lane::POISON;
            if self.is_active(step, lane)? {
                result = self.call_once(step, opaque.effects, name, lane);
            }
            self.lanes[step.result.at(lane)] = result;
        }
        Ok(())
    }

    fn call_once(&mut self, step: &Step, effects: Effects, name: u64, lane: usize) -> Lane {
        let (mut digest, mut certainty) = (name, Certainty::Exact);
        for slot in &step.operands {
            let operand = self.get(*slot, lane.min(slot.len - 1));
            digest = mix(digest, operand.bits().unwrap_or(u64::MAX));
            certainty = certainty.or(operand.certainty.spread());
        }
        if effects >= Effects::Pure {
            self.world.calls.insert(digest);
            self.ambiguous |= certainty != Certainty::Exact;
        }
        if effects >= Effects::Reads {
            digest = mix(mix(digest, self.world.changes), self.world.effects);
            self.ambiguous |= self.world.blurred;
        }
        if effects == Effects::Any {
            self.world.effects = digest;
        }
        Lane { bits: self.plausible(step.recipe.ty, digest), certainty }
    }

    /// A value that can serve as a count, an index, a term of an exact sum, or an address.
    fn plausible(&self, ty: Type, digest: u64) -> u64 {
        if ty.is_float() {
            eval::from_f64(ty, (digest % 61) as f64 - 20.0)
        } else if ty.is_ptr() {
            truncate(digest, self.layout.pointer_bits - 2) & !63
        } else if ty.is_int() {
            truncate(digest % 101, ty.bits())
        } else {
            digest
        }
    }
}
