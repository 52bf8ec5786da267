//! Holds one outcome against another.

use crate::interp::memory::{self, Cell};
use crate::interp::{Certainty, End, Lane, Memory, Object, Outcome};
use crate::{ByteOrder, Op, Plan, Type};

/// Whether `after` is permitted by `before`, and if so whether that says anything.
pub(super) fn outcomes(
    first: &Plan,
    before: &Outcome,
    second: &Plan,
    after: &Outcome,
) -> Result<bool, String> {
    let mut tally = Tally::default();
    match (&before.end, &after.end) {
        (End::Returned { exit, results }, End::Returned { exit: other, results: others })
            if exit == other && results.iter().map(Vec::len).eq(others.iter().map(Vec::len)) =>
        {
            for (position, ty) in result_types(first, *exit).enumerate() {
                tally.result(position, ty, &results[position], &others[position])?;
            }
        }
        (End::Trapped(code), End::Trapped(other)) if code == other => {}
        (_, &End::Undefined(_, recipe)) => {
            return Err(format!("the plan {} in `{}`", after.end, second.describe(recipe)));
        }
        _ => return Err(format!("the plan {}, where before it {}", after.end, before.end)),
    }
    for (before, after) in before.memory.objects().iter().zip(after.memory.objects()) {
        tally.object(before, after, first.layout().byte_order)?;
    }
    if before.effects != after.effects {
        return Err("opaque operations have other effects, or see other memory".into());
    }
    if !after.calls.is_subset(&before.calls) {
        return Err("an opaque operation runs on operands that it did not before".into());
    }
    Ok(tally.fixed > 0 || tally.open == 0)
}

fn result_types(plan: &Plan, exit: u32) -> impl Iterator<Item = Type> {
    let mut ends = plan.blocks().filter_map(|block| plan.terminator(block));
    let end = ends.find(|&end| plan[end].op == Op::Return(exit));
    end.into_iter().flat_map(|end| &plan[end].operands).map(|&result| plan.ty(result))
}

/// Counts the lanes and bytes compared, by whether the first plan fixes them.
#[derive(Default)]
struct Tally {
    fixed: usize,
    open: usize,
}

impl Tally {
    fn permits(&mut self, before: Lane, after: Lane, ty: Type) -> bool {
        match before.certainty() {
            Certainty::Poison | Certainty::Unknown => self.open += 1,
            _ => self.fixed += 1,
        }
        before.permits(after, ty)
    }

    fn result(&mut self, position: usize, ty: Type, before: &[Lane], after: &[Lane]) -> Result<(), String> {
        for (lane, (&before, &after)) in before.iter().zip(after).enumerate() {
            if !self.permits(before, after, ty) {
                let lane = if ty.is_vector() { format!("lane {lane} of ") } else { String::new() };
                return Err(format!(
                    "{lane}result {position} is {}, not {}",
                    after.display(ty),
                    before.display(ty)
                ));
            }
        }
        Ok(())
    }

    fn object(&mut self, before: &Object, after: &Object, order: ByteOrder) -> Result<(), String> {
        let (old, new, mut offset) = (&*before.cells, &*after.cells, 0);
        while offset < old.len() {
            if !old[offset].written && !new[offset].written {
                offset += 1;
                continue;
            }
            let address = before.base + offset as u64;
            if !old[offset].written {
                return Err(format!("the byte at {address:#x} is written, where before it was not"));
            }
            let ty = stored_type(&old[offset..]);
            let bytes = offset..offset + ty.bits() as usize / 8;
            let (old, new) =
                (memory::read(&old[bytes.clone()], ty, order), memory::read(&new[bytes.clone()], ty, order));
            if !self.permits(old, new, ty) {
                return Err(format!(
                    "the {ty} at {address:#x} is {}, not {}",
                    new.display(ty),
                    old.display(ty)
                ));
            }
            offset = bytes.end;
        }
        Ok(())
    }
}

/// The type in which to compare the start of `cells`: a lane that is still whole, or else a byte.
fn stored_type(cells: &[Cell]) -> Type {
    let (first, size) = (cells[0], usize::from(cells[0].lane_size));
    let is_rest = |cell: &Cell| cell.lane_size == 0 && cell.certainty == first.certainty;
    match (first.certainty, size) {
        _ if size == 0 || !cells[1..size].iter().all(is_rest) => Type::I8,
        (Certainty::Near, 2) => Type::F16,
        (Certainty::Near, 4) => Type::F32,
        (Certainty::Near, 8) => Type::F64,
        _ => Type::int(8 * size as u32),
    }
}

pub(super) fn returned(exit: u32, results: &[Vec<u64>]) -> End {
    let results = results.iter().map(|lanes| lanes.iter().copied().map(Lane::new).collect()).collect();
    End::Returned { exit, results }
}

/// `memory` with these bytes in its objects. A byte counts as written if it has changed.
pub(super) fn memory_after(memory: &Memory, objects: &[Vec<u8>]) -> Memory {
    let sizes = memory.objects.iter().map(|object| object.cells.len());
    assert!(sizes.eq(objects.iter().map(Vec::len)), "the bytes of each of the input's objects");
    let mut memory = memory.clone();
    let cells = memory.objects.iter_mut().flat_map(|object| &mut *object.cells);
    for (cell, &byte) in cells.zip(objects.iter().flatten()) {
        *cell = Cell { written: cell.byte != byte, ..Cell::new(byte) };
    }
    memory
}
