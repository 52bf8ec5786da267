//! Memory: objects with exact bounds, whose every byte knows its certainty.

use std::iter::repeat_n;
use std::ops::{Deref, DerefMut, Range};

use super::{Certainty, Lane};
use crate::{ByteOrder, Type, truncate};

/// The size of a page, within which a speculative load may leave its object.
pub const PAGE: u64 = 4096;

/// One byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) byte: u8,
    pub(crate) certainty: Certainty,
    /// For the first byte of a stored lane, that lane's size; otherwise 0.
    pub(crate) lane_size: u8,
    pub(crate) written: bool,
}

impl Cell {
    pub(crate) const POISON: Self = Self { certainty: Certainty::Poison, ..Self::new(0) };

    pub(crate) const fn new(byte: u8) -> Self {
        Self { byte, certainty: Certainty::Exact, lane_size: 0, written: false }
    }
}

/// The lane of type `ty` that `cells` hold.
pub(crate) fn read(cells: &[Cell], ty: Type, order: ByteOrder) -> Lane {
    let mut lane = Lane::new(0);
    for cell in cells {
        lane = Lane { bits: lane.bits << 8 | cell.byte as u64, certainty: lane.certainty.or(cell.certainty) };
    }
    if matches!(order, ByteOrder::Little) && lane.bits != 0 {
        lane.bits = lane.bits.swap_bytes() >> (64 - 8 * cells.len());
    }
    if !lane.is_exact() {
        let is_whole =
            usize::from(cells[0].lane_size) == cells.len() && cells[1..].iter().all(|c| c.lane_size == 0);
        lane.certainty = if is_whole && ty.is_float() { lane.certainty } else { lane.certainty.spread() };
    }
    Lane { bits: truncate(lane.bits, ty.bits()), ..lane }
}

/// Stores `lane` into `cells`.
pub(crate) fn write(cells: &mut [Cell], lane: Lane, order: ByteOrder) {
    let (mut significance, size) = (0, cells.len() as u32);
    while significance < size {
        let (position, byte) = (order.position(significance, size), (lane.bits >> (8 * significance)) as u8);
        let lane_size = if position == 0 { size as u8 } else { 0 };
        cells[position as usize] = Cell { byte, certainty: lane.certainty, lane_size, written: true };
        significance += 1;
    }
}

/// Bytes that can grow cheaply at both ends, since loops also count down.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Cells {
    buffer: Vec<Cell>,
    /// The room at the front, all poison.
    spare: usize,
}

impl Cells {
    fn grow_at_front(&mut self, by: usize) {
        if by > self.spare {
            let room = by + self.len();
            self.buffer.splice(..0, repeat_n(Cell::POISON, room));
            self.spare += room;
        }
        self.spare -= by;
    }

    fn grow_to(&mut self, len: u64) {
        self.buffer.resize(self.spare + len as usize, Cell::POISON);
    }
}

impl Deref for Cells {
    type Target = [Cell];

    fn deref(&self) -> &[Cell] {
        &self.buffer[self.spare..]
    }
}

impl DerefMut for Cells {
    fn deref_mut(&mut self) -> &mut [Cell] {
        &mut self.buffer[self.spare..]
    }
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

/// A run of bytes that may be accessed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub(crate) base: u64,
    pub(crate) cells: Cells,
}

impl Object {
    /// The addresses of its bytes.
    pub fn range(&self) -> Range<u64> {
        self.base..self.end()
    }

    /// Its bytes, with some value in place of poison.
    pub fn bytes(&self) -> Vec<u8> {
        self.cells.iter().map(|cell| cell.byte).collect()
    }

    fn end(&self) -> u64 {
        self.base + self.cells.len() as u64
    }
}

/// The objects that a plan may access. Every other address is out of bounds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// In order of address.
    pub(crate) objects: Vec<Object>,
}

impl Memory {
    /// Adds an object that holds `bytes`, at the start of a page well past all others, and returns
    /// its address.
    pub fn allocate(&mut self, bytes: &[u8]) -> u64 {
        let base = self.objects.last().map_or(0, Object::end).next_multiple_of(PAGE) + PAGE;
        self.set_bytes(base, bytes);
        base
    }

    /// Puts `bytes` at `address`, making or growing an object to hold them.
    pub fn set_bytes(&mut self, address: u64, bytes: &[u8]) {
        let cells = self.cover(address, bytes.len(), 0);
        cells.iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = Cell::new(byte));
    }

    /// The objects, in order of address.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// The lane of type `ty` at `address`, if an object holds it.
    pub fn load(&self, address: u64, ty: Type, order: ByteOrder) -> Option<Lane> {
        Some(read(self.cells(address, ty.bits().div_ceil(8) as usize)?, ty, order))
    }

    /// The last object that starts at or before `address`, and the offset from its start.
    fn locate(&self, address: u64) -> Option<(usize, usize)> {
        let index = self.objects.partition_point(|object| object.base <= address).checked_sub(1)?;
        Some((index, usize::try_from(address - self.objects[index].base).ok()?))
    }

    /// The `size` bytes at `address`, if one object holds them all.
    pub(crate) fn cells(&self, address: u64, size: usize) -> Option<&[Cell]> {
        let (index, offset) = self.locate(address)?;
        self.objects[index].cells.get(offset..offset.checked_add(size)?)
    }

    pub(crate) fn cells_mut(&mut self, address: u64, size: usize) -> Option<&mut [Cell]> {
        let (index, offset) = self.locate(address)?;
        self.objects[index].cells.get_mut(offset..offset.checked_add(size)?)
    }

    /// Whether some object has a byte in the page of `address`.
    pub(crate) fn is_mapped(&self, address: u64) -> bool {
        let page = address & !(PAGE - 1);
        let up_to_page = self.objects.partition_point(|object| object.base <= page + (PAGE - 1));
        let last = self.objects[..up_to_page].iter().rfind(|object| !object.cells.is_empty());
        last.is_some_and(|object| object.end() > page)
    }

    /// Makes one object hold the `size` bytes at `address`, together with every object at most
    /// `reach` bytes away, and returns those bytes. New bytes are poison.
    pub(crate) fn cover(&mut self, address: u64, size: usize, reach: u64) -> &mut [Cell] {
        let end = address + size as u64;
        let first = self.objects.partition_point(|object| object.end().saturating_add(reach) < address);
        let after = self.objects.partition_point(|object| object.base <= end.saturating_add(reach));
        if first == after {
            self.objects.insert(first, Object { base: address, cells: Cells::default() });
        }
        let joined: Vec<_> = self.objects.drain(first + 1..after.max(first + 1)).collect();
        let object = &mut self.objects[first];
        if address < object.base {
            object.cells.grow_at_front((object.base - address) as usize);
            object.base = address;
        }
        for next in joined {
            object.cells.grow_to(next.base - object.base);
            object.cells.buffer.extend_from_slice(&next.cells);
        }
        object.cells.grow_to(end.max(object.end()) - object.base);
        &mut object.cells[(address - object.base) as usize..][..size]
    }
}
