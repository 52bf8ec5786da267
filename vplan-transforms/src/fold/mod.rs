//! The folds that look only at a recipe and its operands. They serve any builder, in a copy or not.

mod casts;
mod constants;
mod identities;
mod lane_access;

use vplan_core::{Emit, Recipe, Value};

pub(crate) use self::casts::{fold_cast, resized};
pub(crate) use self::constants::evaluate;
use crate::copy::{Out, Reducer};
use crate::floats::FloatRules;

/// A simpler value for `recipe`, made through `out`. It brings in no operation that the plan did
/// not have, and so is safe at any stage.
#[inline]
pub(crate) fn fold(out: &mut impl Emit, recipe: &Recipe, rules: FloatRules) -> Option<Value> {
    if rules.observes(out.plan(), recipe) {
        return None;
    }
    constants::fold(recipe, out)
        .or_else(|| identities::fold(recipe, out))
        .or_else(|| lane_access::fold(recipe, out))
}

/// [`fold`] as a reducer. One fold may leave work for another, so it belongs in a fixpoint.
#[derive(Clone, Copy)]
pub(crate) struct Folding(pub(crate) FloatRules);

impl Reducer for Folding {
    #[inline]
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        fold(out, recipe, self.0)
    }
}
