//! Loads and stores in all their forms.

use super::machine::{Machine, Stop};
use super::memory::{self, Cell};
use super::program::Step;
use super::{End, Fault, Lane, mix};
use crate::{Flags, truncate};

impl Machine<'_> {
    pub(super) fn access(&mut self, step: &Step) -> Result<(), Stop> {
        let (addresses, stored) = (step.operands[0], step.operands.get(1));
        let data = *stored.unwrap_or(&step.result);
        let size = data.ty.bits().div_ceil(8) as usize;
        let packed = step.recipe.flags.contains(Flags::PACKED);
        let row = if addresses.is_vector { data.len / addresses.len } else { 1 };
        let mut accessed = 0;
        for lane in 0..data.len {
            if !self.is_active(step, lane)? {
                if stored.is_none() {
                    self.lanes[data.start + lane] = Lane::POISON;
                }
                continue;
            }
            let base = self.decisive(self.get(addresses, lane / row))?;
            if base & (u64::from(step.recipe.align) - 1) != 0 {
                return Err(Fault::Misaligned(base).into());
            }
            let position = match (addresses.is_vector, packed) {
                (true, _) => lane % row,
                (false, true) => accessed,
                (false, false) => lane,
            };
            let address = truncate(base.wrapping_add((position * size) as u64), self.layout.pointer_bits);
            accessed += 1;
            self.watcher.access(&mut self.memory, step.value, address, size)?;
            match stored {
                Some(_) => self.store(step, address, size, self.get(data, lane))?,
                None => self.lanes[data.start + lane] = self.load(step, address, size)?,
            }
        }
        Ok(())
    }

    fn load(&self, step: &Step, address: u64, size: usize) -> Result<Lane, Stop> {
        let (ty, order) = (step.result.ty, self.layout.byte_order);
        if let Some(cells) = self.memory.cells(address, size) {
            return Ok(memory::read(cells, ty, order));
        }
        let bytes = (0..size as u64).map(|offset| address.wrapping_add(offset));
        if !step.recipe.flags.contains(Flags::SPECULATIVE)
            || !bytes.clone().all(|at| self.memory.is_mapped(at))
        {
            return Err(out_of_bounds(step, address));
        }
        // Whole lanes of zeros and of ones are the likeliest to be taken for data.
        let stray = Cell::new([0, 0, 1, 0xff][mix(self.settings.seed, address) as usize % 4]);
        let cells: Vec<_> = bytes.map(|at| self.memory.cells(at, 1).map_or(stray, |cell| cell[0])).collect();
        Ok(memory::read(&cells, ty, order))
    }

    fn store(&mut self, step: &Step, address: u64, size: usize, lane: Lane) -> Result<(), Stop> {
        let Some(cells) = self.memory.cells_mut(address, size) else {
            return Err(out_of_bounds(step, address));
        };
        self.world.toggle(address, cells);
        memory::write(cells, lane, self.layout.byte_order);
        self.world.toggle(address, cells);
        Ok(())
    }
}

fn out_of_bounds(step: &Step, address: u64) -> Stop {
    if step.recipe.flags.contains(Flags::MAY_TRAP) {
        Stop::End(End::Trapped(None))
    } else {
        Fault::OutOfBounds(address).into()
    }
}
