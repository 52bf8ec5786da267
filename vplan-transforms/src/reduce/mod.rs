//! Reduction chains: the recipes that take a running value from a header phi back to that phi.
//!
//! Preparatory transforms make every link of a chain one binary operation, with a mask if it is
//! conditional. The in-loop adjustment can then walk a chain by its def-use edges alone.

mod conditional;
mod cycles;
mod fmuladd;
mod in_loop;
mod min_max;
mod narrow;

use vplan_core::{Lanes, Placement};

pub use self::min_max::compose_float_picks;
use crate::{Context, Pass};

pub(crate) const NARROW_CHAINS: Pass =
    Pass::new("narrow-chains", "takes the extensions off a chain that keeps only its low bits", |plan, _| {
        narrow::narrow_chains(plan);
    });

pub(crate) const COMPOSE_MIN_MAX: Pass =
    Pass::new("compose-min-max", "makes a compare and its select one minimum or maximum", |plan, _| {
        min_max::compose_min_max(plan);
    });

pub(crate) const SPLIT_FMULADD: Pass =
    Pass::new("split-fmuladd", "splits the multiply-adds on an in-loop reduction chain", |plan, context| {
        fmuladd::split_fmuladd(plan, context, placement(context));
    });

pub(crate) const FOLD_CONDITIONAL_LINKS: Pass =
    Pass::new("fold-conditional-links", "turns a select on a reduction chain into masks", |plan, _| {
        conditional::fold_conditional_links(plan);
    });

pub(crate) const ADJUST_IN_LOOP_REDUCTIONS: Pass = Pass::new(
    "adjust-in-loop-reductions",
    "makes each link of an in-loop chain a reduce",
    |plan, context| {
        in_loop::adjust_in_loop_reductions(plan, context.header, placement(context));
    },
);

/// Where the reductions go that have a choice. With one lane there is nothing to combine.
fn placement(context: &Context<'_>) -> Placement {
    if context.choice.vf == Lanes::fixed(1) { Placement::OutOfLoop } else { context.choice.placement }
}
