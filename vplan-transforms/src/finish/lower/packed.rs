//! Expands a compressing store or an expanding load.
//!
//! ```text
//! store packed %p, %x mask(%m)    =>    %first = active-lane-mask 0, (count-active-lanes %m)
//!                                       store %p, (compress %x, %m) mask(%first)
//! ```
//!
//! That form is taken even where there is a compressing store, which is no faster on any machine
//! and a hundred times slower on some.

use vplan_core::{AccessForm, Binary, ByteOrder, Emit, Flags, Op, Predicate, Recipe, Target, Type, Value};

use super::compress::{has_table, parts_with_tables, registers};
use super::per_lane::fold_lanes;
use super::set_bits;
use crate::address::aligned_at;
use crate::copy::Out;
use crate::finish::split;
use crate::floats::FloatRules;
use crate::pattern::{Pattern, add, any, constant, splat};

pub(super) fn access(recipe: &Recipe, data: Type, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (is_store, mask) = (recipe.op == Op::Store, recipe.mask?);
    let can_mask = target.supports_access(AccessForm::Masked, data, is_store);
    let positions = data.with_element(Type::int(out.plan().layout().bits(data).max(8)));
    if is_store
        && !can_mask
        && let Some(stored) = of_positions(recipe, data, mask, out)
    {
        return Some(stored);
    }
    if let Some(parts) = split::split(recipe, registers(data, target), FloatRules::of(target), out) {
        return Some(parts);
    }
    if let Some(stored) = recipe.stored()
        && can_mask
        && (target.supports(&Op::Compress, data, data.mask()) || has_table(data, target))
    {
        let packed = out.op(Op::Compress, data, &[stored, mask]);
        return Some(of_first_lanes(recipe.retyped(recipe.ty, &[recipe.address(), packed]), mask, out));
    }
    if target.supports_access(AccessForm::Packed, data, is_store) {
        return None;
    }
    if is_store
        && can_mask
        && let Some(parts) = parts_with_tables(data, target)
    {
        return split::split(recipe, parts, FloatRules::of(target), out);
    }
    let is_short = data.fixed_lanes().is_some_and(|count| count < 256);
    if !is_store && can_mask && is_short && target.supports(&Op::Permute, data, positions) {
        let (packed, ones) = (of_first_lanes(recipe.clone(), mask, out), out.resize(mask, positions, false));
        let counts = out.op(Op::Scan(Binary::Add), positions, &[ones]);
        let before = out.binary(Binary::Sub, counts, ones);
        return Some(out.op(Op::Permute, data, &[packed, before]));
    }
    let mut scalar =
        recipe.clone().with_mask(None).with_flags(recipe.flags - Flags::PACKED - Flags::REPLICATE);
    scalar.ty = recipe.ty.element();
    scalar.align = aligned_at(recipe.align, out.plan().layout().bytes(data).into());
    Some(match recipe.flags.contains(Flags::MAY_TRAP) {
        true => with_branches(&scalar, data, mask, out),
        false => without_branches(&scalar, data, mask, out),
    })
}

/// A store of the numbers of the active lanes, from some start on, as a loop over the set bits of the
/// mask. That is how a filter fills a selection vector.
fn of_positions(store: &Recipe, data: Type, mask: Value, out: &mut Out<'_>) -> Option<Value> {
    // Only in this byte order is the lowest bit of a mask its first lane.
    let is_little = out.plan().layout().byte_order == ByteOrder::Little;
    let count = data.fixed_lanes().filter(|&count| count <= 64 && is_little)?;
    let (first, steps) = add(splat(any), constant).of(out.plan(), store.stored()?)?;
    let Op::ConstVector(steps) = &out.plan()[steps].op else { return None };
    steps.iter().zip(0..).all(|(&step, lane)| step == Some(lane)).then_some(())?;
    let size = out.plan().layout().bytes(data).into();
    let flags = store.flags - Flags::PACKED - Flags::REPLICATE;
    let scalar = store.clone().with_mask(None).with_flags(flags).with_align(aligned_at(store.align, size));

    let bits = out.bitcast(mask, Type::int(count));
    Some(set_bits::for_each(out, bits, [store.address()], |out, lane, [address]| {
        let lane = out.resize(lane, data.element(), false);
        let (position, one) = (out.binary(Binary::Add, first, lane), out.int(Type::I64, 1));
        out.emit(scalar.retyped(Type::VOID, &[address, position]));
        [out.ptr_add(address, one, size)]
    }))
}

/// `access` on as many lanes, from the first on, as `mask` has active.
fn of_first_lanes(access: Recipe, mask: Value, out: &mut Out<'_>) -> Value {
    let (first, count) = (out.int(Type::I64, 0), out.op(Op::CountTrue, Type::I64, &[mask]));
    let (mask, flags) = (out.op(Op::LaneMask, out.ty(mask), &[first, count]), access.flags - Flags::PACKED);
    out.emit(access.with_mask(mask).with_flags(flags))
}

/// Does the `scalar` access at element `slot`: it stores `lane` of the data, or loads that of `loaded`.
fn one_lane(scalar: &Recipe, data: Type, [slot, lane, loaded]: [Value; 3], out: &mut Out<'_>) -> Value {
    let address = out.ptr_add(scalar.address(), slot, out.plan().layout().bytes(data).into());
    let mut access = scalar.clone().with_first(address);
    if let Some(stored) = access.operands.get_mut(1) {
        *stored = out.extract(*stored, lane);
        out.emit(access);
        return loaded;
    }
    let x = out.emit(access);
    out.op(Op::Insert, data, &[loaded, x, lane])
}

fn with_branches(scalar: &Recipe, data: Type, mask: Value, out: &mut Out<'_>) -> Value {
    let start = [out.poison(data), out.int(Type::I64, 0)];
    fold_lanes(out, data.lanes().expect("a vector"), start, |out, lane, [loaded, slot]| {
        let is_active = out.extract(mask, lane);
        let loaded =
            out.when(is_active, Some(loaded), |out| one_lane(scalar, data, [slot, lane, loaded], out));
        let step = out.resize(is_active, Type::I64, false);
        [loaded, out.binary(Binary::Add, slot, step)]
    })[0]
}

/// Runs every lane, if any is active. An inactive lane takes the slot of the next active one, or
/// else the last slot, which a store therefore writes once more at the end.
fn without_branches(scalar: &Recipe, data: Type, mask: Value, out: &mut Out<'_>) -> Value {
    let (blank, count) = (out.poison(data), out.op(Op::CountTrue, Type::I64, &[mask]));
    let any = out.compare_int(Predicate::Ne, count, 0);
    out.when(any, Some(blank), |out| {
        let last = out.binary_int(Binary::Sub, count, 1);
        let start = [blank, out.int(Type::I64, 0), out.poison(data.element())];
        let [loaded, _, latest] =
            fold_lanes(out, data.lanes().expect("a vector"), start, |out, lane, so_far| {
                let [loaded, slot, mut latest] = so_far;
                let (is_active, within) = (out.extract(mask, lane), out.binary(Binary::UMin, slot, last));
                if let Some(stored) = scalar.stored() {
                    let x = out.extract(stored, lane);
                    latest = out.select(is_active, x, latest);
                }
                let step = out.resize(is_active, Type::I64, false);
                [
                    one_lane(scalar, data, [within, lane, loaded], out),
                    out.binary(Binary::Add, slot, step),
                    latest,
                ]
            });
        if scalar.op == Op::Store {
            let address = out.ptr_add(scalar.address(), last, out.plan().layout().bytes(data).into());
            out.emit(scalar.retyped(Type::VOID, &[address, latest]));
        }
        loaded
    })
}
