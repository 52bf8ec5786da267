//! Superword-level parallelism: like operations within one block become the lanes of a vector.
//!
//! ```text
//! store %p[0], (add %a[0], 1)
//! store %p[1], %a[1]              =>    store %p, (add (load <4 x i32> %a), [1, 0, 5, 7])
//! store %p[2], (add 5, %a[2])
//! store %p[3], (add %a[3], 7)
//! ```
//!
//! A [`Run`] is a stretch of a block in which every load may precede every store. From its seeds a
//! graph of packs grows toward the loads, which is emitted as a [`Fragment`]: a small plan that the
//! planner combines, costs and finishes as it does a vector loop, and splices in if it wins.
//!
//! A vector loop has lanes within its iterations too where it works on records: see `collapse`.

mod assemble;
mod collapse;
mod emit;
mod fields;
mod flatten;
mod graph;
mod likeness;
mod matching;
mod picks;
mod places;
mod reroll;
mod route;
mod run;
mod seeds;
mod splice;

use vplan_core::Plan;
use vplan_core::analysis::Cfg;

pub use self::emit::Fragment;
pub use self::run::Run;
use crate::{Context, Pass};

pub(crate) const REROLL_FIELDS: Pass = Pass::new(
    "reroll-fields",
    "packs or sums, on longer vectors, what is computed from each field",
    |plan, context| {
        reroll::reroll_fields(plan, context);
    },
);

pub(crate) const COLLAPSE_GROUPS: Pass = Pass::new(
    "collapse-groups",
    "does at full width what is done alike to each member of an interleave group",
    |plan, context| {
        let stamp = plan.stamp();
        collapse::collapse_groups(plan, context.regrouping);
        // What is stored is no longer needed field by field, so a sum of the same may now be rolled up.
        if plan.stamp() != stamp {
            reroll::reroll_fields(plan, context);
        }
    },
);

pub(crate) const PACK_BLOCKS: Pass =
    Pass::new("pack-blocks", "makes vectors of the like operations within a block", pack_blocks);

pub(crate) const ROUTE_SHUFFLES: Pass = Pass::new(
    "route-shuffles",
    "breaks shuffles of many registers into steps that they share",
    |plan, context| route::route_shuffles(plan, context.target),
);

/// Takes the first packing of each run, whatever it costs.
fn pack_blocks(plan: &mut Plan, context: &Context<'_>) {
    for block in Cfg::new(plan).order().to_vec() {
        for run in Run::all_in(plan, block, context.target).iter().rev() {
            if let Some(fragment) = run.packings(plan, context.target).first() {
                fragment.splice(plan, run);
            }
        }
    }
}
