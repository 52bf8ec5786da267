//! Fits a widened opaque operation to one of its vector variants, or else replicates it.
//!
//! ```text
//! %y = call <8 x f32> @f(%x) variant(@f4, 4)    =>    %y0 = call <4 x f32> @f(%x0) variant(@f4, 4)
//!                                                     %y1 = call <4 x f32> @f(%x1) variant(@f4, 4)
//! ```
//!
//! The variant that is to be called is the only one left.

use std::sync::Arc;

use vplan_core::{Effects, Emit, Flags, Op, Opaque, Recipe, Type, Value, Variant};

use super::per_lane;
use crate::copy::{Out, Values};
use crate::finish::split;
use crate::lanes;

pub(super) fn call(recipe: &Recipe, opaque: &Opaque, out: &mut Out<'_>) -> Option<Value> {
    let is_replicated = recipe.flags.contains(Flags::REPLICATE);
    let lanes = lanes::lengths(out.plan(), recipe).next();
    let Some(lanes) = lanes.filter(|_| !is_replicated && !opaque.variants.is_empty()) else {
        return (is_replicated || recipe.mask.is_some()).then(|| per_lane::replicate(recipe, out));
    };
    let needs_mask = recipe.mask.is_some() && opaque.effects != Effects::Speculatable;
    let usable = opaque.variants.iter().filter(|variant| variant.masked || !needs_mask);
    let calls = |variant: &'_ Variant| Some((lanes.ratio(variant.lanes)?, variant.masked));
    let Some(((count, _), variant)) = usable.filter_map(|it| Some((calls(it)?, it))).min_by_key(|it| it.0)
    else {
        return Some(per_lane::replicate(recipe, out));
    };
    let mask = recipe.mask.filter(|_| variant.masked);
    if count == 1 && opaque.variants.len() == 1 && mask == recipe.mask {
        return None;
    }
    let mut chosen = opaque.clone();
    chosen.variants = vec![variant.clone()];
    let mut whole = recipe.clone().with_mask(mask);
    whole.op = Op::Opaque(Arc::new(chosen));
    if recipe.ty.is_vector() {
        whole.ty = recipe.ty.with_lanes(variant.lanes);
    }
    let call = |index| {
        let part = whole.map_inputs(|input| split::part(out, input, index, count));
        out.emit(part)
    };
    let parts: Values = (0..count).map(call).collect();
    Some(if recipe.ty == Type::VOID { out.nothing() } else { split::concat(out, &parts) })
}
