//! Runs a perfect nest as one long loop where its rows lie end to end, as the channels of pixels do and
//! the rows of an image with no padding.
//!
//! ```text
//! for (i = 0; i < rows; i++)             more = stride == n ? rows - 1 : 0;
//!   for (j = 0; j < n; j++)        =>    for (i = 0; i < rows - more; i++)
//!     f(a[i * stride + j]);                for (j = 0; j < n + more * n; j++)
//!                                            f(a[i * stride + j]);
//! ```
//!
//! Only the limits change, so no code is copied. An address `base + i * down + j * across` with
//! `down == n * across` is the same in iteration `(0, i * n + j)` as in `(i, j)`. If the position in the
//! nest goes into nothing but such addresses, the long loop does all that the nest did, in its order.

use indexmap::IndexSet;
use vplan_core::{Binary, Emit, Flags, Op, Plan, Predicate, Type, Value, ValueSet};

use super::Site;
use crate::analysis::evolution::Evolution;
use crate::analysis::flat::Flat;
use crate::analysis::outline::Countdown;
use crate::analysis::polynomial::{AddRec, Atom, Polynomial};
use crate::widen::Expander;

/// The most strides that are tested.
const MAX_STRIDES: usize = 3;

pub(super) fn collapse_nest(plan: &mut Plan, site: Site<'_>) -> Option<()> {
    let (outer, inner) = (&site.outline.flat, site.outline.inner()?);
    let evolution = &mut site.outline.evolution(plan);
    let (rows, row) = (Countdown::of(plan, outer, evolution)?, Countdown::of(plan, inner, evolution)?);
    // A constant count is worth more to the inner loop than a long one.
    (row.count.as_constant().is_none() && plan.layout().bits(plan.ty(row.limit)) == 64).then_some(())?;
    let (mut strides, mut moved) = (IndexSet::new(), Vec::new());
    let (mut of_rows, mut is_certain) = (Vec::new(), true);
    let mut positions = ValueSet::new(plan);
    let threaded = threaded_phis(plan, outer, inner);
    for &block in &site.loops[site.id].blocks {
        let is_inner = site.loops.innermost(block) != Some(site.id);
        for value in plan.recipes(block) {
            let recipe = &plan[value];
            let is_header_phi = recipe.op == Op::Phi && [outer.header, inner.header].contains(&block);
            let is_moved = recipe.inputs().any(|input| positions.contains(input));
            let is_exit = recipe.op == Op::Branch && [outer.latch, inner.latch].contains(&block);
            match recipe.op {
                _ if is_header_phi && !threaded.contains(&value) => _ = positions.insert(value),
                _ if is_header_phi || is_exit || value == row.test || value == rows.test => {}
                Op::Jump => {}
                _ if !is_inner => {
                    (recipe.op == Op::Phi || plan.is_speculatable(value)).then_some(())?;
                    if is_moved {
                        positions.insert(value);
                        of_rows.push(value);
                    }
                }
                _ if !is_moved => {}
                Op::Load | Op::Store if recipe.inputs().skip(1).all(|input| !positions.contains(input)) => {
                    is_certain &= block == inner.header && recipe.mask.is_none();
                    strides.extend(steps(evolution, recipe.address(), outer, inner)?);
                }
                _ if is_linear(plan, value) => {
                    positions.insert(value);
                    moved.push(value);
                }
                _ => return None,
            }
        }
    }
    // The first row's addresses now serve all rows. If that row may never use them, they may be poison.
    if !is_certain {
        of_rows.iter().all(|&value| is_linear(plan, value)).then_some(())?;
        moved.extend(of_rows);
    }
    let carried = threaded.iter().copied().chain(plan.phis(outer.exits().next()?.to));
    let escapes = carried.flat_map(|phi| plan[phi].inputs()).any(|input| positions.contains(input));
    (!escapes && strides.len() <= MAX_STRIDES).then_some(())?;

    let code = &mut Expander::new(plan, outer.entry, site.rules());
    let (last_row, last) = (rows.expand(code), row.expand(code));
    let (count, both) = (code.binary_int(Binary::Add, last, 1), code.binary(Binary::Or, last_row, last));
    let mut fits = code.compare_int(Predicate::Ult, both, 1 << 31);
    for (down, across) in strides {
        let (down, length) = (code.invariant(&down, Type::I64), code.binary_int(Binary::Mul, count, across));
        let is_adjacent = code.compare(Predicate::Eq, down, length);
        fits = code.binary(Binary::And, fits, is_adjacent);
    }
    // A stride may be poison if no access that uses it is ever made.
    let (fits, none) = (code.freeze(fits), code.int(Type::I64, 0));
    let more_rows = code.select(fits, last_row, none);
    let (more, fewer) =
        (code.binary(Binary::Mul, more_rows, count), code.binary(Binary::Sub, none, more_rows));
    let limits = [(row.test, row.moved_limit(code, more)), (rows.test, rows.moved_limit(code, fewer))];
    limits.into_iter().for_each(|(test, limit)| plan.set_operand(test, 1, limit));
    moved.into_iter().for_each(|value| plan.set_flags(value, plan[value].flags - Flags::POISONING));
    let hints = plan.hints_mut(inner.header);
    (hints.expected_trips, hints.max_trips) = (None, None);
    tracing::debug!(header = plan.block_name(outer.header), "the nest is one loop if its rows are adjacent");
    Some(())
}

/// Whether `value` agrees with its polynomial whatever the position, once it promises nothing.
fn is_linear(plan: &Plan, value: Value) -> bool {
    matches!(
        plan[value].op,
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) | Op::PtrAdd(_)
    ) && plan[value].inputs().all(|input| plan.layout().bits(plan.ty(input)) == 64)
}

/// The phis of both loops that hand one value through all iterations, as for a sum or a cursor.
fn threaded_phis(plan: &Plan, outer: &Flat, inner: &Flat) -> Vec<Value> {
    let pair = |&own: &Value| {
        let around = Some(inner.start(plan, own)).filter(|start| outer.phis.contains(start))?;
        let result = &plan[outer.next(plan, around)];
        let is_handed_on = result.op == Op::Phi && result.operands[..] == [inner.next(plan, own)];
        (is_handed_on && plan.users(around).len() == 1).then_some([own, around])
    };
    inner.phis.iter().filter_map(pair).flatten().collect()
}

/// How far `address` moves down the nest and across it, unless it stands still. There is no answer
/// if the two can hardly fit.
fn steps(
    evolution: &mut Evolution<'_>,
    address: Value,
    outer: &Flat,
    inner: &Flat,
) -> Option<Option<(Polynomial, i64)>> {
    let (rest, across) = evolution.form(address, true).unconditional()?.split(Atom::Iteration(inner.header));
    let down = AddRec::of(&rest, Atom::Iteration(outer.header))?.step;
    match (down.as_constant(), across.as_constant()?) {
        (Some(0), 0) => Some(None),
        (Some(_), _) | (_, 0) => None,
        (None, across) => Some(Some((down, across))),
    }
}
