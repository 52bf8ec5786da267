//! Turns the shuffles that amount to a cast into that cast, which is the canonical form.
//!
//! On a little-endian machine, with `%x` of type `<8 x i16>`:
//!
//! ```text
//! %t = shuffle %x, poison, [0, 2, 4, 6]        =>    %w = bitcast <4 x i32> %x
//!                                                    %t = trunc <4 x i16> %w
//!
//! %s = shuffle %t, 0, [0, 4, 1, 4, 2, 4, 3, 4]    =>    %z = zext <4 x i32> %t
//! %z = bitcast <4 x i32> %s
//! ```

use vplan_core::{Binary, Cast, Emit, Op, Plan, Recipe, ShuffleKind, Target, Type, Value};

use crate::copy::{Out, Reducer};
use crate::facts::is_never_poison;
use crate::lanes::{self, Lane};
use crate::pattern::{Pattern, Shape, any, bitcast, extract, uint};

#[derive(Clone, Copy)]
pub(super) struct ShuffleOrCast<'t>(pub(super) &'t dyn Target);

impl Reducer for ShuffleOrCast<'_> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        match recipe.op {
            _ if !recipe.ty.is_int() => None,
            Op::Shuffle(_) => self.truncation(recipe, out),
            Op::Cast(Cast::Bitcast) => zero_extension(recipe, out),
            Op::Extract => lane_of_truncation(recipe, out),
            _ => None,
        }
    }
}

/// Every `stride`-th lane of all of `source`, from lane `first` on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Strided {
    pub(crate) source: Value,
    pub(crate) first: u32,
    pub(crate) stride: u32,
}

/// `recipe` as a strided pick of lanes, whether it is a `deinterleave`, a shuffle or a cast.
pub(crate) fn strided(plan: &Plan, recipe: &Recipe) -> Option<Strided> {
    let operand = *recipe.operands.first()?;
    let source = match recipe.op {
        Op::Deinterleave(_) | Op::Shuffle(_) => operand,
        Op::Cast(Cast::Trunc) => bitcast(any).of(plan, operand)?,
        _ => return None,
    };
    let stride = plan.ty(source).lanes()?.ratio(recipe.ty.lanes()?)?;
    let first = match &recipe.op {
        Op::Deinterleave(first) => *first,
        Op::Shuffle(positions) => {
            let (lane, at) = (0..).zip(positions.iter()).find_map(|(lane, &at)| Some((lane, at?)))?;
            let first = at.checked_sub(lane * stride).filter(|&first| first < stride)?;
            let fits =
                (0..).zip(positions.iter()).all(|(lane, at)| at.is_none_or(|at| at == first + lane * stride));
            fits.then_some(first)?
        }
        _ => plan.layout().byte_order.position(0, stride),
    };
    (stride > 1 && plan.ty(source).element() == recipe.ty.element()).then_some(Strided {
        source,
        first,
        stride,
    })
}

impl ShuffleOrCast<'_> {
    /// A lane that the shuffle drops must not be poison, or it would poison its whole wide lane.
    fn truncation(&self, shuffle: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let plan = out.plan();
        let Strided { source, first, stride } = strided(plan, shuffle)?;
        let bits = Some(shuffle.ty.bits() * stride).filter(|bits| matches!(bits, 16 | 32 | 64))?;
        let wide = shuffle.ty.with_element(Type::int(bits));
        let came_wide = bitcast(any)
            .of(plan, source)
            .map(|x| plan.ty(x))
            .is_some_and(|ty| ty.bits().is_multiple_of(bits) && !ty.is_ptr());
        let folds = first == plan.layout().byte_order.position(0, stride)
            && shuffle.ty.bits() >= 8
            && self.0.supports(&Op::Binary(Binary::Add), wide, wide)
            && (came_wide || is_never_poison(plan, source));
        folds.then(|| {
            let wide = out.bitcast(source, wide);
            out.cast(Cast::Trunc, wide, shuffle.ty)
        })
    }
}

fn zero_extension(bitcast: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let plan = out.plan();
    let woven = Some(&plan[bitcast.first()]).filter(|it| lanes::is_rearrangement(it) && it.ty.is_int())?;
    let count = bitcast.ty.fixed_lanes()?;
    let parts = woven.ty.lanes()?.ratio(bitcast.ty.lanes()?).filter(|&parts| parts > 1)?;
    let lowest = plan.layout().byte_order.position(0, parts);
    let is_zero = |lane: Lane| {
        lane.is_none_or(|(vector, at)| {
            plan[vector].op.is_constant() && lanes::constant_lane(&plan[vector], at).unwrap_or(0) == 0
        })
    };
    let mut upper = (0..count * parts).filter(|lane| lane % parts != lowest);
    if !upper.all(|lane| is_zero(lanes::source(plan, woven, lane))) {
        return None;
    }
    let low: Vec<Lane> = (0..count).map(|lane| lanes::source(plan, woven, lane * parts + lowest)).collect();
    let &[source] = &lanes::vectors(&low)[..] else { return None };
    let each = lanes::length(plan, source);
    let kind = ShuffleKind::of(&lanes::positions_in(&[source], each, &low), each);
    matches!(kind, ShuffleKind::Identity | ShuffleKind::Subvector(_)).then(|| {
        let narrow = lanes::assemble(out, out.ty(source).element(), low);
        out.cast(Cast::ZExt, narrow, bitcast.ty)
    })
}

/// A lane of the cast form is a lane of the original vector, just as a lane of the shuffle is.
fn lane_of_truncation(recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let plan = out.plan();
    let (vector, at) = extract(any, uint).of_recipe(plan, recipe)?;
    let Strided { source, first, stride } = strided(plan, &plan[vector])?;
    (at < plan.ty(vector).lanes()?.min_count().into())
        .then(|| out.extract_at(source, first + at as u32 * stride))
}
