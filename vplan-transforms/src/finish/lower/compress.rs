//! Expands a compress into a permute, whose positions come from a table with a row for each mask.
//!
//! ```text
//! %c = compress <4 x i32> %x, %m    =>    %row = extract <16 x i32> [rows], (bitcast %m to i4)
//!                                         %c = permute %x, (bitcast %row to <4 x i8>)
//! ```
//!
//! Without a permute, or with too many lanes for a table, the lanes are inserted one by one.

use vplan_core::{Binary, Emit, Op, Recipe, Target, Type, Value};

use super::indexing::takes_any_lane;
use super::per_lane::fold_lanes;
use crate::copy::Out;
use crate::lanes;

/// The most lanes whose positions, a byte each, fit the integer that a row is.
const MAX_TABLE_LANES: u32 = 8;

/// The registers that a vector of type `ty` fills. An instruction compresses only one, and what LLVM 22
/// makes of more is slow and can fault.
pub(super) fn registers(ty: Type, target: &dyn Target) -> u32 {
    let bits = if ty.fixed_lanes().is_some() { Some(target.vector_bits()) } else { target.scalable_bits() };
    let lane = if ty.is_ptr() { 64 } else { ty.bits() };
    ty.lanes().zip(bits).map_or(1, |(lanes, bits)| (lanes.min_count() * lane).div_ceil(bits.max(lane)))
}

/// Whether a vector of type `ty` can be compressed by a table.
pub(super) fn has_table(ty: Type, target: &dyn Target) -> bool {
    ty.fixed_lanes().is_some_and(|count| count <= MAX_TABLE_LANES)
        && takes_any_lane(target)
        && target.supports(&Op::Permute, permuted(ty), permuted(ty).with_element(Type::I32))
}

/// The fewest parts of a vector of type `ty` that have tables.
pub(super) fn parts_with_tables(ty: Type, target: &dyn Target) -> Option<u32> {
    let count = ty.fixed_lanes()?;
    let fits = |&each: &u32| count.is_multiple_of(each) && has_table(lanes::resized(ty, each), target);
    [MAX_TABLE_LANES, MAX_TABLE_LANES / 2].into_iter().find(fits).map(|each| count / each)
}

/// `ty` with each lane of 64 bits as two, since more machines can permute those.
fn permuted(ty: Type) -> Type {
    match ty.fixed_lanes() {
        Some(count) if ty.bits() == 64 && !ty.is_ptr() && 2 * count <= MAX_TABLE_LANES => {
            lanes::resized(Type::I32, 2 * count)
        }
        _ => ty,
    }
}

pub(super) fn compress(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let (ty, [x, mask]) = (recipe.ty, recipe.unpack());
    if has_table(ty, target) {
        return by_table(x, mask, out);
    }
    let start = [out.poison(ty), out.int(Type::I64, 0)];
    fold_lanes(out, ty.lanes().expect("a vector"), start, |out, lane, [packed, next]| {
        let (scalar, is_active) = (out.extract(x, lane), out.extract(mask, lane));
        let step = out.resize(is_active, Type::I64, false);
        [out.op(Op::Insert, ty, &[packed, scalar, next]), out.binary(Binary::Add, next, step)]
    })[0]
}

fn by_table(x: Value, mask: Value, out: &mut Out<'_>) -> Value {
    let (ty, count, order) = (out.ty(x), lanes::length(out.plan(), x), out.plan().layout().byte_order);
    let pieces = out.bitcast(x, permuted(ty));
    let length = lanes::length(out.plan(), pieces);
    let (each, bytes) = (length / count, length.next_power_of_two());
    let row = |bits: u32| {
        let active = (0..length).filter(|piece| bits >> order.position(piece / each, count) & 1 != 0);
        Some((0..).zip(active).map(|(to, from)| u64::from(from) << (8 * order.position(to, bytes))).sum())
    };
    let table =
        lanes::constant(out, lanes::resized(Type::int(8 * bytes), 1 << count), (0..1 << count).map(row));
    let bits = out.bitcast(mask, Type::int(count));
    let bits = out.resize(bits, Type::I64, false);
    let row = out.extract(table, bits);
    let positions = out.bitcast(row, lanes::resized(Type::I8, bytes));
    let positions = lanes::fitted(out, positions, length);
    let packed = out.op(Op::Permute, permuted(ty), &[pieces, positions]);
    out.bitcast(packed, ty)
}
