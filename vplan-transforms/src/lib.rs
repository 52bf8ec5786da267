//! The plan-to-plan transforms of the vplan loop vectorizer.
//!
//! Each transform is a [`Pass`]: it has a name, can run alone on any plan, and leaves a plan that
//! refines the one it was given. The crate `vplan` runs them in order, and makes the choices.
//!
//! ```
//! use vplan_core::Plan;
//! use vplan_cost::Machine;
//! use vplan_transforms::{Context, passes};
//!
//! let mut plan: Plan = "func @f(i32 %x) {\n %y = mul %x, 8\n return %y\n}".parse()?;
//! let simplify = passes().find(|pass| pass.name == "simplify").unwrap();
//! simplify.run(&mut plan, &Context::new(&Machine::load("generic")?));
//! assert!(plan.to_string().contains("shl i32 %x, 3"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Use them through `vplan::transforms`. A [`Pipeline`] runs any of them, by name or by series. The
//! hidden items serve only the costing of one loop at a time in the crate `vplan`, and may change in
//! any release.

mod access_facts;
mod address;
mod analysis;
mod carried;
mod cleanup;
mod combine;
pub mod copy;
mod facts;
mod finish;
mod floats;
mod fold;
mod graft;
mod kernel;
mod lanes;
mod pass;
pub mod pattern;
mod pipeline;
mod prepare;
mod reduce;
mod skeleton;
mod slp;
mod widen;
pub mod worth_importing;

use cleanup::simplify;
use finish::{legalize, lower, unroll};

#[doc(hidden)]
pub use analysis::{Analysis, Summary, is_search, screen};
#[doc(hidden)]
pub use cleanup::{hoist_from, remove_unreachable_blocks};
#[doc(hidden)]
pub use kernel::Kernel;
pub use pass::{Context, Pass};
pub use pipeline::{Outcome, PassError, Pipeline, Transform};
#[doc(hidden)]
pub use prepare::{
    Recovered, canonicalize_loops, exit_when_settled, expect_short_remainders, nest_plain_runs,
    recount_loops, scalarize_pairs, strip_mine_fast_paths,
};
#[doc(hidden)]
pub use reduce::compose_float_picks;
#[doc(hidden)]
pub use skeleton::ALIGN_STORES;
#[doc(hidden)]
pub use slp::{Fragment, Run};

/// The passes that make a scalar loop one straight line, in order.
pub const PREPARE: &[Pass] = &[
    prepare::SIMPLIFY_BACK_EDGES,
    prepare::IF_CONVERT,
    cleanup::HOIST,
    cleanup::SHARE_RECIPES,
    prepare::SPLIT_CHOSEN_ADDRESSES,
    prepare::CANONICALIZE_BIT_TESTS,
    prepare::MERGE_STORES,
    prepare::CARRY_LOADS,
    reduce::NARROW_CHAINS,
    reduce::COMPOSE_MIN_MAX,
];

/// The pass that says what each header phi carries.
pub const CLASSIFY: &[Pass] = &[carried::CLASSIFY_PHIS];

/// The passes that straighten its reduction chains and place them, in order.
pub const CHAIN: &[Pass] =
    &[reduce::SPLIT_FMULADD, reduce::FOLD_CONDITIONAL_LINKS, reduce::ADJUST_IN_LOOP_REDUCTIONS];

/// The passes that put a tail, an epilogue and guards around the winner, in order.
pub const SKELETON: &[Pass] =
    &[skeleton::FOLD_TAIL, skeleton::ADD_EPILOGUE, skeleton::ADD_GUARDS, skeleton::SEAL_VECTOR_LOOPS];

/// The passes that take a flat scalar loop to one vector body, in order.
pub const BODY: &[Pass] = &[carried::CLASSIFY_PHIS, widen::WIDEN_BODY, widen::FORM_INTERLEAVE_GROUPS];

const WIDEN: Pass = Pass::new(
    "widen",
    "the series from `if-convert` and `classify-phis` to `seal-vector-loops`, without combining",
    |plan, context| {
        [prepare::IF_CONVERT].iter().chain(BODY).chain(SKELETON).for_each(|pass| pass.run(plan, context));
    },
);

/// The passes that leave in an abstract loop only what it must do in every iteration.
pub const TIDY: &[Pass] = &[cleanup::HOIST, cleanup::SHARE_RECIPES, cleanup::MERGE_LOADS];

/// The passes that make the arithmetic of an abstract plan cheaper before it is costed, in order.
pub const COMBINE: &[Pass] = &[
    widen::FORM_INTERLEAVE_GROUPS,
    combine::READ_BITMAPS,
    combine::FORM_CLAMPS,
    slp::REROLL_FIELDS,
    slp::COLLAPSE_GROUPS,
    combine::PERMUTE_TABLES,
    combine::EXPAND_CONVERSIONS,
    combine::FORM_NARROW_IDIOMS,
    combine::FORM_PAIR_PRODUCTS,
    combine::NARROW_EXTREMA,
    combine::NARROW_LANES,
    combine::NARROW_EXTREMA,
    combine::FORM_PARTIAL_REDUCTIONS,
    combine::EXPAND_DIVISIONS,
    combine::APPROXIMATE_FUNCTIONS,
    combine::FORM_BYTE_PRODUCTS,
    combine::SHIFT_FIELDS,
    combine::HALVE_RECORDS,
];

/// The pass that branches around idle work. It comes last, when all that can be shared is.
#[doc(hidden)]
pub const BRANCH: &[Pass] = &[combine::SKIP_IDLE_ARMS];

/// What [`COMBINE`] is for a block that has been packed.
pub const COMBINE_BLOCK: &[Pass] = &[
    cleanup::SHARE_RECIPES,
    combine::WRITE_BITMAPS,
    combine::FORM_CLAMPS,
    combine::EXPAND_CONVERSIONS,
    combine::FORM_NARROW_IDIOMS,
    combine::FORM_PAIR_PRODUCTS,
    combine::NARROW_LANES,
    combine::FORM_PARTIAL_REDUCTIONS,
    combine::APPROXIMATE_FUNCTIONS,
    slp::ROUTE_SHUFFLES,
];

/// The passes that take an abstract plan to one that the target's host can emit, in order.
pub const FINISH: &[Pass] = &[unroll::UNROLL, finish::SLIDE_WINDOWS, lower::LOWER, legalize::LEGALIZE];

/// The last of [`FINISH`]: those that any plan with no symbolic length needs before it is emitted.
pub const FIT: &[Pass] = &[lower::LOWER, legalize::LEGALIZE];

/// The passes that the pipeline runs only as parts of others.
const PARTS: &[Pass] =
    &[simplify::SIMPLIFY, legalize::SPLIT_VECTORS, legalize::PAD_VECTORS, cleanup::REMOVE_DEAD_RECIPES];

/// Every pass, each once.
pub fn passes() -> impl Iterator<Item = &'static Pass> {
    let mut seen = indexmap::IndexSet::new();
    let first = &[
        prepare::CANONICALIZE_LOOPS,
        prepare::SCALARIZE_PAIRS,
        prepare::EXIT_WHEN_SETTLED,
        prepare::NEST_PLAIN_RUNS,
        prepare::STRIP_MINE_FAST_PATHS,
    ];
    [
        prepare::RECOVER,
        first,
        prepare::RECOUNT,
        PREPARE,
        CLASSIFY,
        CHAIN,
        BODY,
        COMBINE,
        TIDY,
        BRANCH,
        &[ALIGN_STORES],
        SKELETON,
        &[slp::PACK_BLOCKS],
        COMBINE_BLOCK,
        FINISH,
        PARTS,
        &[WIDEN],
    ]
    .into_iter()
    .flatten()
    .filter(move |pass| seen.insert(pass.name))
}
