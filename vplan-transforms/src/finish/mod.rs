//! Takes an abstract plan to one that the host can emit.

pub(crate) mod legalize;
pub(crate) mod lower;
mod split;
pub(crate) mod unroll;
mod windows;

pub(crate) use self::windows::SLIDE_WINDOWS;
use vplan_core::{Plan, Recipe};

/// Whether `test` holds for a recipe that is used or has an effect. If none does, a copy is spared.
fn any_recipe(plan: &Plan, test: impl Fn(&Recipe) -> bool) -> bool {
    plan.all_recipes()
        .any(|(value, recipe)| test(recipe) && (plan.users(value).len() > 0 || recipe.has_effect()))
}
