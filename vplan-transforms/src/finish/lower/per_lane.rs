//! Carries out a recipe as one scalar copy for each active lane.
//!
//! ```text
//! store %p, <2 x i32> %x mask(%m)    =>    if (extract %m, 0) { store %p, (extract %x, 0) }
//!                                          if (extract %m, 1) { store %p + 4, (extract %x, 1) }
//! ```
//!
//! For a scalable vector the copies are the iterations of a loop.

use vplan_core::{AccessForm, Binary, Cast, Emit, Flags, Lanes, Op, Predicate, Recipe, Type, Value};

use crate::address::aligned_at;
use crate::copy::Out;
use crate::lanes;

/// Emits `step` for each lane, first to last. It gets the lane's number, as an `i64`, and what the
/// step before it gave.
pub(super) fn fold_lanes<const N: usize>(
    out: &mut Out<'_>,
    lanes: Lanes,
    start: [Value; N],
    mut step: impl FnMut(&mut Out<'_>, Value, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let Some(count) = lanes.as_fixed() else { return loop_over_lanes(out, lanes, start, step) };
    (0..count).fold(start, |so_far, lane| {
        let lane = out.constant(Type::I64, lane.into());
        step(out, lane, so_far)
    })
}

/// The same with one copy of `step`, in a loop.
fn loop_over_lanes<const N: usize>(
    out: &mut Out<'_>,
    lanes: Lanes,
    start: [Value; N],
    mut step: impl FnMut(&mut Out<'_>, Value, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let (first, end) = (out.int(Type::I64, 0), out.lane_count(lanes, Type::I64));
    let (before, header, after) = (out.block(), out.add_block("lanes"), out.add_block("lanes.end"));
    let is_cold = out.plan().hints(before).cold;
    let hints = out.plan_mut().hints_mut(header);
    (hints.vectorized, hints.cold) = (true, is_cold);
    out.jump(header);
    out.switch_to(header);
    let lane = out.phi(Type::I64, &[(before, first)]);
    let phis = start.map(|start| out.phi(out.ty(start), &[(before, start)]));
    let results = step(out, lane, phis);
    let (next, latch) = (out.binary_int(Binary::Add, lane, 1), out.block());
    for (phi, result) in phis.into_iter().zip(results).chain([(lane, next)]) {
        out.plan_mut().add_incoming(phi, latch, result);
    }
    let goes_on = out.compare(Predicate::Ult, next, end);
    out.fork(goes_on, header, after);
    out.switch_to(after);
    results
}

/// The vector of type `ty` with what `make` gives for each lane.
pub(super) fn build(
    out: &mut Out<'_>,
    ty: Type,
    mut make: impl FnMut(&mut Out<'_>, Value) -> Value,
) -> Value {
    let blank = out.poison(ty);
    fold_lanes(out, ty.lanes().expect("a vector"), [blank], |out, lane, [vector]| {
        let scalar = make(out, lane);
        [out.op(Op::Insert, ty, &[vector, scalar, lane])]
    })[0]
}

/// `recipe` as scalar copies, each behind a branch if there is a mask.
pub(crate) fn replicate(recipe: &Recipe, out: &mut Out<'_>) -> Value {
    let lanes = lanes::lengths(out.plan(), recipe).next();
    let when_active =
        |out: &mut Out<'_>, lane, otherwise, body: &dyn Fn(&mut Out<'_>) -> Value| match recipe.mask {
            Some(mask) => {
                let is_active = lane_of(out, mask, lane);
                out.when(is_active, otherwise, body)
            }
            None => body(out),
        };
    let inactive = match recipe.op {
        Op::Binary(_) if recipe.mask.is_some() => Some(recipe.first()),
        _ => (recipe.ty != Type::VOID).then(|| out.poison(recipe.ty)),
    };
    match (lanes, inactive) {
        (None, _) => {
            let lane = out.int(Type::I64, 0);
            when_active(out, lane, inactive, &|out| scalar_copy(recipe, lane, out))
        }
        (Some(lanes), None) => {
            fold_lanes(out, lanes, [], |out, lane, []| {
                when_active(out, lane, None, &|out| scalar_copy(recipe, lane, out));
                []
            });
            out.nothing()
        }
        (Some(lanes), Some(inactive)) => fold_lanes(out, lanes, [inactive], |out, lane, [vector]| {
            [when_active(out, lane, Some(vector), &|out| {
                let scalar = scalar_copy(recipe, lane, out);
                out.op(Op::Insert, recipe.ty, &[vector, scalar, lane])
            })]
        })[0],
    }
}

/// The masked load `recipe` as one load, where that stays in a page that an active lane reads from.
pub(super) fn load_whole(recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    const PAGE_BYTES: i64 = 4096;
    let bytes = i64::from(recipe.ty.fixed_lanes()? * out.plan().layout().bytes(recipe.ty));
    let any = out.any(recipe.mask.filter(|_| bytes < PAGE_BYTES)?);
    let blank = out.poison(recipe.ty);
    // With no active lane the address may be poison.
    Some(out.when(any, Some(blank), |out| {
        let address = out.cast(Cast::PtrToInt, recipe.address(), Type::I64);
        let in_page = out.binary_int(Binary::And, address, PAGE_BYTES - 1);
        let fits = out.compare_int(Predicate::Ule, in_page, PAGE_BYTES - bytes);
        let unmasked = recipe.clone().with_mask(None).with_flags(recipe.flags | Flags::SPECULATIVE);
        let (whole, straddles) = (out.when(fits, Some(blank), |out| out.emit(unmasked)), out.not(fits));
        out.when(straddles, Some(whole), |out| load_seldom(recipe, out))
    }))
}

/// The masked load `recipe` lane by lane, in little code.
fn load_seldom(recipe: &Recipe, out: &mut Out<'_>) -> Value {
    let (lanes, mask) = recipe.ty.lanes().zip(recipe.mask).expect("it is a masked vector load");
    let (blank, block) = (out.poison(recipe.ty), out.block());
    out.plan_mut().hints_mut(block).cold = true;
    loop_over_lanes(out, lanes, [blank], |out, lane, [vector]| {
        let is_active = out.extract(mask, lane);
        [out.when(is_active, Some(vector), |out| {
            let scalar = scalar_copy(recipe, lane, out);
            out.op(Op::Insert, recipe.ty, &[vector, scalar, lane])
        })]
    })[0]
}

/// A gather or scatter of rows, as one consecutive access for each.
pub(super) fn row_by_row(recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let (count, data) = (out.ty(recipe.address()).fixed_lanes()?, AccessForm::of(out.plan(), recipe).1);
    let ty = data.with_lanes(Lanes::fixed(AccessForm::row_length(out.plan(), recipe)));
    let rows = (0..count).map(|row| {
        let lane = out.constant(Type::I64, row.into());
        let address = lane_of(out, recipe.address(), lane);
        let Some(stored) = recipe.stored() else { return out.emit(recipe.retyped(ty, &[address])) };
        let part = if count > 1 { out.op(Op::Part(row), ty, &[stored]) } else { stored };
        out.emit(recipe.retyped(Type::VOID, &[address, part]))
    });
    let rows: Vec<Value> = rows.collect();
    Some(if recipe.op == Op::Load && count > 1 { out.op(Op::Concat, data, &rows) } else { rows[0] })
}

/// The unmasked scalar recipe for one lane.
pub(super) fn scalar_copy(recipe: &Recipe, lane: Value, out: &mut Out<'_>) -> Value {
    let mut copy = recipe.clone().with_mask(None).map_inputs(|input| lane_of(out, input, lane));
    copy.ty = recipe.ty.element();
    copy.flags -= Flags::REPLICATE;
    if recipe.is_access() && !out.ty(recipe.first()).is_vector() {
        let data = copy.stored().map_or(copy.ty, |stored| out.ty(stored));
        let bytes = out.plan().layout().bytes(data).into();
        copy = copy.with_first(out.ptr_add(recipe.address(), lane, bytes));
        copy.align = aligned_at(recipe.align, bytes * out.plan().as_const(lane).unwrap_or(1));
    }
    out.emit(copy)
}

/// One lane of `value`; a scalar serves every lane. An address is worked out as a scalar, since
/// that is free in an access and spares a vector of the widest lanes.
pub(super) fn lane_of(out: &mut Out<'_>, value: Value, lane: Value) -> Value {
    fn search(out: &mut Out<'_>, value: Value, lane: Value, depth: u32) -> Value {
        let recipe = &out.plan()[value];
        match recipe.op {
            _ if !recipe.ty.is_vector() => value,
            _ if depth > 0 && AccessForm::is_address_arithmetic(out.plan(), recipe) => {
                let mut scalar = recipe.clone().map_inputs(|input| search(out, input, lane, depth - 1));
                scalar.ty = scalar.ty.element();
                out.emit(scalar)
            }
            _ => out.extract(value, lane),
        }
    }
    search(out, value, lane, if out.ty(value).is_ptr() { 4 } else { 0 })
}
