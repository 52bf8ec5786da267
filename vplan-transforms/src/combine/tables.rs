//! Looks up a small table in registers, where all that an index can reach is known to be readable.
//!
//! ```text
//! %i = and %x, 15                         %i = and %x, 15
//! %p = ptradd %table, %i * 1        =>    %t = load <16 x i8> %table
//! %y = load <vf x i8> %p                  %y = permute %t, %i
//! ```
//!
//! A table that never changes becomes a constant. A longer one is looked up a register at a time,
//! and the high bits of the index select among the results.

use vplan_core::Feature;
use vplan_core::{Binary, Builder, Emit, Lanes, Op, Plan, Predicate, Recipe, Target, Type, Value};

use super::{supersede, vector_recipes};
use crate::facts::Ranges;
use crate::fold::resized;

pub(super) fn permute_tables(plan: &mut Plan, target: &dyn Target) {
    let is_gather = |recipe: &Recipe| {
        recipe.op == Op::Load
            && plan.ty(recipe.address()).lanes() == recipe.ty.lanes()
            && matches!(recipe.ty.bits(), 8 | 16 | 32 | 64)
    };
    // A load of the whole table reads entries that the gather may not, and can have no alias class.
    let may_load_whole = !target.has(Feature::CheckedMemory) && !target.has(Feature::ExclusiveClasses);
    let mut ranges = Ranges::default();
    for gather in vector_recipes(plan, |recipe| is_gather(recipe) && !recipe.ty.is_ptr()) {
        let ty = plan.ty(gather);
        let lanes = target.table_lanes(ty);
        // A gather costs about a cycle a lane, and so does each register of the table for all lanes.
        let most_registers = (target.vector_bits() / ty.bits() / 2).min(16);
        if let Some(table) = Table::of(plan, &mut ranges, gather)
            && (table.is_constant(plan) || may_load_whole)
            && table.entries <= lanes * most_registers
            && target.supports(&Op::Permute, ty, ty.with_element(Type::int(ty.bits())))
        {
            let found = table.look_up(plan, gather, lanes);
            supersede(plan, gather, found);
        }
    }
}

/// The entries that a gather can read.
struct Table {
    /// The parameter that they lie in, and the offset in bytes of the first.
    base: Value,
    offset: u64,
    entries: u32,
    /// The gather's index, and the index of the first entry.
    index: Value,
    first: i64,
}

impl Table {
    fn is_constant(&self, plan: &Plan) -> bool {
        plan.facts(self.base).is_some_and(|facts| facts.contents.is_some())
    }

    fn of(plan: &Plan, ranges: &mut Ranges, gather: Value) -> Option<Self> {
        let size = u64::from(plan.ty(gather).bits() / 8);
        let (mut base, mut offset, mut index) = (plan[gather].address(), 0i128, None);
        loop {
            let step = &plan[base];
            match step.op {
                Op::Splat => {}
                Op::PtrAdd(scale) => match plan.as_signed(step.index()) {
                    Some(count) => offset = offset.checked_add(i128::from(count) * i128::from(scale))?,
                    None if scale == size && index.is_none() => index = Some(step.index()),
                    None => return None,
                },
                _ => break,
            }
            base = step.first();
        }
        let (index, facts) = (index.filter(|&index| plan.ty(index).is_vector())?, plan.facts(base)?);
        let readable =
            facts.dereferenceable.max(facts.contents.as_ref().map_or(0, |bytes| bytes.len() as u64));
        let mut range = ranges.of(plan, index);
        if facts.object && facts.contents.is_some() {
            // Nothing but the table itself can be reached from it.
            let (size, length) = (i128::from(size), i128::from(readable));
            range.low = range.low.max(-offset.div_euclid(size));
            range.high = range.high.min((length - offset).div_euclid(size) - 1);
        }
        let entries = u32::try_from(range.high - range.low + 1).ok().filter(|&entries| entries > 0)?;
        let offset = u64::try_from(offset.checked_add(range.low * i128::from(size))?).ok()?;
        let is_readable = offset.checked_add(u64::from(entries) * size)? <= readable;
        is_readable.then_some(Self { base, offset, entries, index, first: range.low as i64 })
    }

    fn look_up(&self, plan: &mut Plan, gather: Value, lanes: u32) -> Value {
        let access = plan[gather].clone();
        let b = &mut Builder::before(plan, gather);
        let mut position = resized(b, self.index, access.ty.bits(), true);
        if self.first != 0 {
            position = b.binary_int(Binary::Sub, position, self.first);
        }
        let within = if self.entries > lanes {
            b.binary_int(Binary::And, position, (lanes - 1).into())
        } else {
            position
        };
        let mut found = Vec::new();
        for first in (0..self.entries).step_by(lanes as usize) {
            let register = self.register(b, &access, first, lanes.min(self.entries - first));
            found.push(match b.plan().as_const(register) {
                Some(bits) => b.constant(access.ty, bits),
                None => b.op(Op::Permute, access.ty, &[register, within]),
            });
        }
        let mut bit = i64::from(lanes);
        while found.len() > 1 {
            let tested = b.binary_int(Binary::And, position, bit);
            let is_clear = b.compare_int(Predicate::Eq, tested, 0);
            let choose = |pair: &[Value]| match *pair {
                [lower, upper] if lower != upper => b.select(is_clear, lower, upper),
                _ => pair[0],
            };
            found = found.chunks(2).map(choose).collect();
            bit *= 2;
        }
        found[0]
    }

    /// `count` entries from the one at `first` on.
    fn register(&self, b: &mut Builder<'_>, access: &Recipe, first: u32, count: u32) -> Value {
        let size = access.ty.bits() / 8;
        let offset = self.offset + u64::from(first * size);
        let bytes = offset as usize..offset as usize + (count * size) as usize;
        let contents = b.plan().facts(self.base).and_then(|facts| facts.contents.as_ref()?.get(bytes));
        if let Some(bytes) = contents {
            let order = b.plan().layout().byte_order;
            let entry = |bytes: &[u8]| {
                (0..size).map(|at| u64::from(bytes[order.position(at, size) as usize]) << (8 * at)).sum()
            };
            let mut entries: Vec<_> = bytes.chunks(size as usize).map(|bytes| Some(entry(bytes))).collect();
            entries.resize(count.next_power_of_two() as usize, entries[0]);
            let ty = access.ty.with_lanes(Lanes::fixed(entries.len() as u32));
            return crate::lanes::constant(b, ty, entries);
        }
        let offset = b.constant(Type::I64, offset);
        let address = b.ptr_add(self.base, offset, 1);
        // The gather's alias class and flags speak only of the entries that it did read.
        b.load(access.ty.with_lanes(Lanes::fixed(count)), address)
    }
}
