//! Clean-ups. All but [`simplify`] edit in place, so that the values they keep keep their names.

mod cse;
mod dead;
mod hoist;
mod loads;
pub(crate) mod simplify;
mod unreachable;

pub(crate) use cse::{Cse, share_recipes};
pub(crate) use dead::remove_dead_recipes;
pub(crate) use hoist::hoist;
pub use hoist::hoist_from;
pub use unreachable::remove_unreachable_blocks;

use crate::Pass;

pub(crate) const HOIST: Pass =
    Pass::new("hoist", "moves invariant recipes out of loops", |plan, _| hoist(plan));

pub(crate) const SHARE_RECIPES: Pass =
    Pass::new("share-recipes", "makes equal recipes one, in place", |plan, _| share_recipes(plan));

pub(crate) const MERGE_LOADS: Pass =
    Pass::new("merge-loads", "makes one load of masked loads from the same address", |plan, _| {
        loads::merge_loads(plan);
    });

pub(crate) const REMOVE_DEAD_RECIPES: Pass =
    Pass::new("remove-dead-recipes", "removes recipes that no effect depends on", |plan, _| {
        remove_dead_recipes(plan, &[]);
    });
