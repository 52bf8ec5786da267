//! The transforms that bring a scalar loop into the shape that analysis reads.

mod addresses;
mod back_edge;
mod bit_tests;
mod canonical;
mod carry_loads;
mod if_convert;
mod join_exits;
mod pairs;
mod recount;
mod recover;
mod runs;
mod settled;
mod stores;
mod strips;

pub use canonical::canonicalize_loops;
pub(crate) use if_convert::if_convert;
pub use pairs::scalarize_pairs;
pub(crate) use recount::RECOUNT;
pub use recount::recount_loops;
pub(crate) use recover::RECOVER;
pub use recover::{Recovered, expect_short_remainders};
pub use runs::nest_plain_runs;
pub use settled::exit_when_settled;
pub use strips::strip_mine_fast_paths;

use crate::Pass;

pub(crate) const CANONICALIZE_LOOPS: Pass = Pass::new(
    "canonicalize-loops",
    "gives each loop one entry, one latch and exits of its own",
    |plan, _| {
        canonicalize_loops(plan);
    },
);

pub(crate) const SCALARIZE_PAIRS: Pass =
    Pass::new("scalarize-pairs", "takes apart the vectors of two floats in a loop", |plan, _| {
        canonicalize_loops(plan);
        scalarize_pairs(plan);
    });

pub(crate) const EXIT_WHEN_SETTLED: Pass = Pass::new(
    "exit-when-settled",
    "leaves a loop once a flag has made all further iterations idle",
    |plan, _| {
        canonicalize_loops(plan);
        exit_when_settled(plan);
    },
);

pub(crate) const NEST_PLAIN_RUNS: Pass = Pass::new(
    "nest-plain-runs",
    "gives a loop of its own to the elements that need no call and move a cursor by one",
    |plan, _| {
        canonicalize_loops(plan);
        nest_plain_runs(plan);
    },
);

pub(crate) const STRIP_MINE_FAST_PATHS: Pass = Pass::new(
    "strip-mine-fast-paths",
    "gives a loop of its own to the iterations before a counter leads to a call or a refill",
    |plan, context| {
        canonicalize_loops(plan);
        strip_mine_fast_paths(plan, context.target);
    },
);

pub(crate) const SIMPLIFY_BACK_EDGES: Pass = Pass::new(
    "simplify-back-edges",
    "simplifies the next value of each phi, given that no exit was taken",
    |plan, _| back_edge::simplify_back_edges(plan),
);

pub(crate) const IF_CONVERT: Pass =
    Pass::new("if-convert", "turns the branches in a loop into masks and blends", |plan, _| if_convert(plan));

pub(crate) const SPLIT_CHOSEN_ADDRESSES: Pass = Pass::new(
    "split-chosen-addresses",
    "makes a masked access for each address that a select chooses among",
    |plan, _| addresses::split_chosen_addresses(plan),
);

pub(crate) const CANONICALIZE_BIT_TESTS: Pass = Pass::new(
    "canonicalize-bit-tests",
    "spells the test of a bit in a bitmap so that lanes need no shift",
    bit_tests::canonicalize_bit_tests,
);

pub(crate) const MERGE_STORES: Pass =
    Pass::new("merge-stores", "makes one store of masked stores to the same address", |plan, _| {
        stores::merge_stores(plan);
    });

pub(crate) const CARRY_LOADS: Pass =
    Pass::new("carry-loads", "replaces a load by what the iteration before has at hand", |plan, _| {
        carry_loads::carry_loads(plan);
    });
