//! Finishes a reduction in the form that the target or the user picks.
//!
//! For `reduce add %s, <4 x i32> %x`, each form but the intrinsic ends by adding `%s`:
//!
//! ```text
//! shuffle           %a = add %x, %x[2, 3, _, _]    %b = add %a, %a[1, _, _, _]    %b[0]
//! shuffle-scalar    %a = add %x, %x[2, 3, _, _]    add %a[0], %a[1]
//! halving           %a = add %x[0, 1], %x[2, 3]    add %a[0], %a[1]
//! ordered           add (add (add (add %s, %x[0]), %x[1]), %x[2]), %x[3]
//! ```

use vplan_core::{Binary, Emit, Flags, Op, Predicate, Recipe, ReduceForm, Target, Unary, Value};

use super::masks::mask_bits;
use super::per_lane::fold_lanes;
use crate::copy::Out;
use crate::finish::split;
use crate::floats::FloatRules;
use crate::{Context, lanes};

pub(super) fn finish(recipe: &Recipe, op: Binary, context: &Context<'_>, out: &mut Out<'_>) -> Option<Value> {
    let [start, terms] = recipe.unpack();
    let (ty, flags) = (out.ty(terms), recipe.flags & Flags::FAST_MATH);
    let Some(lanes) = ty.lanes() else {
        return Some(out.emit(
            Recipe::new(Op::Binary(op), ty, &[start, terms]).with_flags(flags).with_mask(recipe.mask),
        ));
    };
    let rules = FloatRules::of(context.target);
    if let Some(mask) = recipe.mask {
        let filler = split::filler(out, recipe, op, ty, rules);
        let terms = out.select(mask, terms, filler);
        return Some(split::reduce_filled(out, recipe, op, terms, rules));
    }
    let has_intrinsic = context.target.supports(&recipe.op, recipe.ty, ty);
    if ty.is_bool() && lanes.as_fixed().is_some() {
        // Legalization knows how a mask lies in its registers.
        return (!has_intrinsic).then(|| {
            of_mask(op, start, terms, context.target, out)
                .unwrap_or_else(|| in_order(op, flags, start, terms, out))
        });
    }
    let asked = context.reduce_with.filter(|&form| form != ReduceForm::Intrinsic || has_intrinsic);
    let form = asked.unwrap_or_else(|| context.target.reduce_form(op, ty));
    let has_intrinsic =
        has_intrinsic && (op.is_reorderable(flags) || matches!(op, Binary::FAdd | Binary::FMul));
    let total = match (form, lanes.as_fixed()) {
        (ReduceForm::Ordered, _) => return Some(in_order(op, flags, start, terms, out)),
        (ReduceForm::Intrinsic, _) | (_, None) if has_intrinsic => return None,
        (_, Some(count)) if op.is_reorderable(flags) => in_a_tree(form, op, flags, terms, count, rules, out),
        _ => return Some(in_order(op, flags, start, terms, out)),
    };
    let starts_blank =
        out.plan().as_const(start) == op.identity(ty, flags) && !rules.observes(out.plan(), recipe);
    Some(if starts_blank { total } else { out.binary_with(op, start, total, flags) })
}

fn in_order(op: Binary, flags: Flags, start: Value, terms: Value, out: &mut Out<'_>) -> Value {
    fold_lanes(out, out.ty(terms).lanes().expect("a vector"), [start], |out, lane, [so_far]| {
        let term = out.extract(terms, lane);
        [out.binary_with(op, so_far, term, flags)]
    })[0]
}

/// Halves the lanes that matter until one is left.
fn in_a_tree(
    form: ReduceForm,
    op: Binary,
    flags: Flags,
    mut x: Value,
    count: u32,
    rules: FloatRules,
    out: &mut Out<'_>,
) -> Value {
    let width = count.next_power_of_two();
    if width != count {
        // Without an identity the first lane fills the others, which a minimum may take in twice.
        let identity = rules.identity(op, out.ty(x), flags).map_or(x, |bits| out.constant(out.ty(x), bits));
        x = out.shuffle(
            x,
            identity,
            &(0..width).map(|lane| Some(lane.min(count))).collect::<lanes::Positions>(),
        );
    }
    let ends_in_scalars = form != ReduceForm::Shuffle && width > 1;
    for half in (u32::from(ends_in_scalars)..width.ilog2()).rev().map(|level| 1 << level) {
        let length = if form == ReduceForm::Halving { half } else { width };
        let low = lanes::fitted(out, x, length);
        let high = lanes::pick(out, x, length, |lane| (lane < half).then_some(half + lane));
        x = out.binary_with(op, low, high, flags);
    }
    let first = out.extract_at(x, 0);
    if !ends_in_scalars {
        return first;
    }
    let second = out.extract_at(x, 1);
    out.binary_with(op, first, second, flags)
}

/// Any lane, all lanes or their parity, as a test of the mask's bits.
fn of_mask(op: Binary, start: Value, mask: Value, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    use Binary::*;
    Some(mask_bits(mask, target, out)?.into_iter().fold(start, |so_far, bits| {
        let found = match op {
            Or | UMax | SMin | UAddSat => out.compare_int(Predicate::Ne, bits, 0),
            Add | Xor => {
                let count = out.unary(Unary::Ctpop, bits);
                out.resize(count, out.ty(start), false)
            }
            _ => out.compare_int(Predicate::Eq, bits, -1),
        };
        out.binary(op, so_far, found)
    }))
}
