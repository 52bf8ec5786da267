//! The transforms that bring a scalar loop into the shape that analysis reads.

mod canonical;
mod if_convert;
mod join_exits;

pub use canonical::canonicalize_loops;
pub(crate) use if_convert::if_convert;

use crate::Pass;

pub(crate) const CANONICALIZE_LOOPS: Pass = Pass::new(
    "canonicalize-loops",
    "gives each loop one entry, one latch and exits of its own",
    |plan, _| {
        canonicalize_loops(plan);
    },
);

pub(crate) const IF_CONVERT: Pass =
    Pass::new("if-convert", "turns the branches in a loop into masks and blends", |plan, _| if_convert(plan));
