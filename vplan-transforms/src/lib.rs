//! The plan-to-plan transforms of the vplan loop vectorizer.
//!
//! Each transform is a [`Pass`]: it has a name, can run alone on any plan, and leaves a plan that
//! refines the one it was given.

mod address;
pub mod copy;
mod lanes;
mod lower;
mod pass;
mod range;
mod refine;
mod simplify;
mod split;
mod tidy;
mod unroll;

pub use pass::{Context, Pass};

/// The passes that take a scalar plan to an abstract vector one, in order.
pub const VECTORIZE: &[Pass] = &[];

/// The passes that make the arithmetic of an abstract plan cheaper before it is costed, in order.
pub const REFINE: &[Pass] = &[
    refine::REROLL_FIELDS,
    refine::PERMUTE_TABLES,
    refine::FORM_NARROW_IDIOMS,
    refine::NARROW_LANES,
    refine::FORM_PARTIAL_REDUCTIONS,
    refine::EXPAND_DIVISIONS,
    refine::APPROXIMATE_FUNCTIONS,
];

/// The passes that take an abstract plan to one that the target's host can emit, in order.
pub const FINISH: &[Pass] = &[unroll::UNROLL, lower::LOWER];

/// The passes that the pipeline runs only as parts of others.
const PARTS: &[Pass] = &[simplify::SIMPLIFY, tidy::HOIST, tidy::SHARE_RECIPES, tidy::REMOVE_DEAD_RECIPES];

/// Every pass, each once.
pub fn passes() -> impl Iterator<Item = &'static Pass> {
    let mut seen = indexmap::IndexSet::new();
    [VECTORIZE, REFINE, FINISH, PARTS].into_iter().flatten().filter(move |pass| seen.insert(pass.name))
}
