//! Makes the arithmetic of an abstract vector plan cheaper, before any candidate is costed.

mod bitmaps;
mod byte_pairs;
mod clamps;
mod conversions;
mod division;
mod elementary;
mod extrema;
mod halving;
mod idioms;
mod idle_arms;
mod narrow;
mod pairs;
mod partial;
mod reciprocal;
mod tables;
pub(crate) mod tally;
#[cfg(test)]
mod tests;
mod widths;
mod words;

use vplan_core::analysis::Cfg;
use vplan_core::{Binary, Plan, Recipe, Value};

use crate::Pass;
use crate::pattern::{Pattern, add, any, any_binary, binary};

pub(crate) const READ_BITMAPS: Pass =
    Pass::new("read-bitmaps", "turns a test of one bit after another into a mask", |plan, context| {
        bitmaps::read_bitmaps(plan, context.target);
    });

pub(crate) const WRITE_BITMAPS: Pass = Pass::new(
    "write-bitmaps",
    "turns a sum of one bit for each lane into the bits of a mask",
    |plan, context| {
        bitmaps::write_bitmaps(plan, context.target);
    },
);

pub(crate) const PERMUTE_TABLES: Pass =
    Pass::new("permute-tables", "turns gathers from small tables into permutes", |plan, context| {
        tables::permute_tables(plan, context.target);
    });

pub(crate) const FORM_CLAMPS: Pass =
    Pass::new("form-clamps", "makes a minimum and a maximum of an unsigned range test", |plan, _| {
        clamps::form_clamps(plan);
    });

pub(crate) const FORM_BYTE_PRODUCTS: Pass = Pass::new(
    "form-byte-products",
    "multiplies and adds two bytes of a 16-bit sum at once",
    |plan, context| byte_pairs::form_byte_products(plan, context.target),
);

pub(crate) const SHIFT_FIELDS: Pass = Pass::new(
    "shift-fields",
    "takes narrow fields out of wider words, and puts them in, by shifts",
    |plan, context| words::shift_fields(plan, context.target),
);

pub(crate) const FORM_NARROW_IDIOMS: Pass = Pass::new(
    "form-narrow-idioms",
    "finds saturating, averaging and high-half operations in wider arithmetic",
    |plan, context| idioms::form_narrow_idioms(plan, context.target),
);

pub(crate) const NARROW_LANES: Pass =
    Pass::new("narrow-lanes", "computes integers in the narrowest lanes that pay", |plan, context| {
        narrow::narrow_lanes(plan, context.target);
    });

pub(crate) const NARROW_EXTREMA: Pass =
    Pass::new("narrow-extrema", "keeps the minimum or maximum of narrow numbers narrow", |plan, _| {
        extrema::narrow_extrema(plan);
    });

pub(crate) const FORM_PARTIAL_REDUCTIONS: Pass =
    Pass::new("form-partial-reductions", "sums narrow terms into fewer, wider lanes", |plan, context| {
        partial::form_partial_reductions(plan, context.target);
    });

pub(crate) const EXPAND_DIVISIONS: Pass = Pass::new(
    "expand-divisions",
    "divides by multiplying, or divides integers as floats",
    |plan, context| {
        division::expand_divisions(plan, context.target);
        reciprocal::multiply_by_reciprocals(plan);
    },
);

pub(crate) const EXPAND_CONVERSIONS: Pass = Pass::new(
    "expand-conversions",
    "converts floats to saturated or truncated integers by plain, narrow conversions",
    |plan, context| {
        conversions::expand_saturating_casts(plan, context.target);
        conversions::narrow_truncated_casts(plan, context.target);
    },
);

pub(crate) const FORM_PAIR_PRODUCTS: Pass = Pass::new(
    "form-pair-products",
    "multiplies and adds two narrow terms of a sum at once",
    |plan, context| {
        pairs::form_pair_products(plan, context.target);
    },
);

pub(crate) const APPROXIMATE_FUNCTIONS: Pass = Pass::new(
    "approximate-functions",
    "computes exponentials, logarithms and sines inline where `afn` permits",
    |plan, context| elementary::approximate_functions(plan, context.target),
);

pub(crate) const HALVE_RECORDS: Pass =
    Pass::new("halve-records", "takes long records apart in steps of two", |plan, context| {
        halving::halve_records(plan, context.target);
    });

pub(crate) const SKIP_IDLE_ARMS: Pass = Pass::new(
    "skip-idle-arms",
    "branches around costly masked work when no lane is active",
    |plan, context| {
        idle_arms::skip_idle_arms(plan, context.target);
    },
);

/// The recipes that give vectors and are `wanted`, each after its operands but for phis.
pub(crate) fn vector_recipes(plan: &Plan, wanted: impl Fn(&Recipe) -> bool) -> Vec<Value> {
    let mut chosen = Vec::new();
    if !plan.all_recipes().any(|(_, recipe)| recipe.ty.is_vector() && wanted(recipe)) {
        return chosen;
    }
    for &block in Cfg::new(plan).order() {
        for value in plan.recipes(block) {
            if plan.ty(value).is_vector() && wanted(&plan[value]) {
                chosen.push(value);
            }
        }
    }
    chosen
}

/// The operation and operands of `value`, if it is a binary recipe with no mask.
pub(crate) fn as_binary(plan: &Plan, value: Value) -> Option<(Binary, Value, Value)> {
    any_binary(any, any).of(plan, value)
}

/// The operands of `value`, if it is `op` with no mask.
pub(crate) fn operands_of(plan: &Plan, value: Value, op: Binary) -> Option<[Value; 2]> {
    binary(op, any, any).of(plan, value).map(Into::into)
}

/// What `sums` add up, last first, looking through each addition that nothing else uses.
pub(crate) fn terms_of_sums(plan: &Plan, mut sums: Vec<Value>) -> Vec<Value> {
    let mut terms = Vec::new();
    while let Some(value) = sums.pop() {
        match add(any, any).used_once().of(plan, value) {
            Some((x, y)) => sums.extend([x, y]),
            None => terms.push(value),
        }
    }
    terms
}

/// Puts `new` in the place of the recipe `old`.
pub(crate) fn supersede(plan: &mut Plan, old: Value, new: Value) {
    plan.replace_all_uses(old, new);
    plan.erase(old);
}
