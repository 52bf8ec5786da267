//! Folds what the known bits of each lane decide.
//!
//! ```text
//! %s = shl <4 x i64> %x, 32    =>    <0, 0, 0, 0>
//! %t = trunc <4 x i32> %s
//! ```

use smallvec::SmallVec;
use vplan_core::{Binary, Cast, Emit, Op, Recipe, Value, truncate};

use crate::copy::{Out, Reducer};
use crate::facts::Known;
use crate::lanes;
use crate::pattern::{Shape, and, any, compare, uint};

#[derive(Clone, Copy)]
pub(super) struct KnownBits;

impl Reducer for KnownBits {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let (plan, width) = (out.plan(), recipe.ty.bits());
        match recipe.op {
            _ if !recipe.ty.is_int() || recipe.mask.is_some() => None,
            Op::Compare(_) => {
                let (predicate, x, against) = compare(any, uint).of_recipe(plan, recipe)?;
                let ty = Some(plan.ty(x)).filter(|ty| ty.is_int())?;
                let holds = Known::of(plan, x).decides(predicate, against, ty.bits())?;
                Some(out.constant(recipe.ty, holds.into()))
            }
            _ if let Some((x, kept)) = and(any, uint).of_recipe(plan, recipe)
                && truncate(!(kept | Known::of(plan, x).zeros), width) == 0 =>
            {
                Some(x)
            }
            Op::Binary(Binary::And | Binary::LShr) | Op::Cast(Cast::Trunc) | Op::Shuffle(_) | Op::Extract => {
                let bits = |lane| Known::of_lane(plan, recipe, lane).constant(width);
                let known: SmallVec<[u64; 16]> = match recipe.ty.fixed_lanes() {
                    Some(count) => (0..count).map(|lane| bits(Some(lane))).collect::<Option<_>>()?,
                    None => [bits(None)?].into_iter().collect(),
                };
                Some(lanes::constant(out, recipe.ty, known.into_iter().map(Some)))
            }
            _ => None,
        }
    }
}
