//! Rolls an unrolled loop back, so that its accesses are consecutive and its chains have one link.
//!
//! ```text
//! loop:                                    %count = 2 * (the iterations that the loop ran)
//!   %s1 = add %s,  (load %a[%i])         loop:
//!   %s2 = add %s1, (load %a[%i + 1])  =>   %s1 = add %s, (load %a[%i])
//!   %i2 = add %i, 2                        %i1 = add %i, 1
//!   branch (ne %i2, %n), loop, exit        branch (ne (sub %left, 1), 0), loop, exit
//! ```
//!
//! The new loop counts for itself, so it stops only at the end of what was a whole iteration. The
//! old inductions need not divide among the copies, as fuel does not: their last values follow
//! from the count.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Op, Plan, Predicate, Type, Value, truncate};

use super::Shape;
use super::copies::{Line, Part, Row};
use super::counted::{CountedExit, induction, word};
use crate::access_facts;
use crate::analysis::polynomial::AddRec;
use crate::cleanup::hoist_from;
use crate::widen::Expander;

/// The most copies in a loop.
const MAX_COPIES: usize = 16;

/// Stands for any later iteration, and for the last of a loop that steps over its limit for ever. No
/// machine gets that far, and the number of copies times this does not wrap.
const NEVER: u64 = 1 << 59;

/// The numbers of copies that a quick look at a loop leaves open, the largest first.
pub(super) fn factors(plan: &Plan, shape: Shape<'_>) -> impl Iterator<Item = usize> + use<> {
    let hints = plan.hints(shape.header);
    let count = |op: Op| shape.recipes(plan).filter(|&value| plan[value].op == op).count();
    let (loads, stores) = (count(Op::Load), count(Op::Store));
    // What the user says of the loop's iterations need not hold of the copies.
    let is_described = hints.independent || hints.width.is_some() || hints.disable || hints.vectorized;
    let most = MAX_COPIES.min(if stores == 0 { loads } else { stores });
    (2..=most).rev().filter(move |&copies| stores.is_multiple_of(copies) && !is_described)
}

/// A loop that has been rolled back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rolled {
    pub(super) copies: usize,
    /// The phi that counts its iterations down.
    pub(super) left: Value,
    /// The number of its iterations.
    pub(super) count: Value,
}

pub(super) fn reroll(plan: &mut Plan, shape: Shape<'_>) -> Option<Rolled> {
    let (hints, mut factors) = (*plan.hints(shape.header), factors(plan, shape).peekable());
    factors.peek()?;
    straight_line(plan, shape)?;
    let exits: Vec<CountedExit> = CountedExit::all(plan, shape).into_iter().collect::<Option<_>>()?;
    if exits.is_empty() {
        return None;
    }
    hoist_from(plan, |block| shape.holds(block));
    let values = straight_line(plan, shape)?;
    let inductions = inductions(plan, shape, &values);
    let results = exits.iter().flat_map(|exit| plan.phis(exit.to)).map(|phi| plan[phi].first());
    let is_plain = |&value: &Value| shape.defines(plan, value) && !inductions.contains_key(&value);
    let live_outs: Vec<Value> = results.filter(is_plain).collect();
    let line = Line { plan, shape, inductions: &inductions, values: &values, live_outs: &live_outs };
    let (copies, rows) = factors.find_map(|copies| Some((copies, line.rows(copies)?)))?;
    tracing::debug!(copies, "rolled a loop back");

    let (body, done) = (plan.add_block("rolled"), plan.add_block("rolled.exit"));
    *plan.hints_mut(body) = hints;
    plan.hints_mut(body).expected_trips =
        hints.expected_trips.map(|trips| trips.saturating_mul(copies as u32));
    let code = &mut shape.expander(plan);
    let mut lasts: Vec<Value> = exits.iter().map(|exit| last_iteration(code, exit)).collect();
    // An earlier exit may spare the loop a test on poison.
    lasts[1..].iter_mut().for_each(|last| *last = code.freeze(*last));
    let last = lasts.iter().copied().reduce(|x, y| code.binary(Binary::UMin, x, y))?;
    let is_wide = exits.iter().any(|exit| exit.ty.bits() > 32);
    let bounded = if is_wide { code.binary_int(Binary::UMin, last, NEVER as i64) } else { last };
    let iterations = code.binary_int(Binary::Add, bounded, 1);
    let count = code.binary_int(Binary::Mul, iterations, copies as i64);

    code.b.switch_to(body);
    let (rolled, b) = (emit_rows(code, shape, &rows, &values), &mut code.b);
    let left = b.phi(Type::I64, &[(shape.preheader, count)]);
    let fewer = b.binary_int(Binary::Add, left, -1);
    b.plan_mut().add_incoming(left, body, fewer);
    let goes_on = b.compare_int(Predicate::Ne, fewer, 0);
    b.branch(goes_on, body, done);

    b.switch_to(done);
    for (position, exit) in exits.iter().enumerate() {
        for phi in code.plan().phis(exit.to).collect::<Vec<_>>() {
            let old = code.plan_mut().remove_incoming(phi, exit.from).expect("the exit is its own");
            let new = match inductions.get(&old) {
                _ if !shape.defines(code.plan(), old) => old,
                Some(add_rec) => code.add_rec(add_rec, code.ty(old), last),
                None => {
                    rolled[rows.iter().position(|(row, _)| row.last() == Some(&old)).expect("it has a row")]
                }
            };
            let from = code.b.block();
            code.plan_mut().add_incoming(phi, from, new);
        }
        let b = &mut code.b;
        if position + 1 == exits.len() {
            b.jump(exit.to);
        } else {
            let (is_taken, later) =
                (b.compare(Predicate::Eq, lasts[position], last), b.add_block("rolled.exit"));
            b.branch(is_taken, exit.to, later);
            b.switch_to(later);
        }
    }
    plan.redirect(shape.preheader, shape.header, body);
    Some(Rolled { copies, left, count })
}

/// Those of a loop's `values`, and of their operands, that are add-recurrences.
fn inductions(plan: &Plan, shape: Shape<'_>, values: &[Value]) -> FxHashMap<Value, AddRec> {
    let outline = shape.outline(plan);
    let evolution = &mut outline.evolution(plan);
    let live_ins = values.iter().flat_map(|&value| plan[value].inputs()).filter(|&it| !outline.contains(it));
    // In order, so that no search goes deep.
    let all = live_ins.chain(values.iter().copied());
    all.filter_map(|value| Some((value, induction(plan, evolution, value)?))).collect()
}

/// The recipes of a loop with no branch but its exits, and no effect after the first of those.
pub(super) fn straight_line(plan: &Plan, shape: Shape<'_>) -> Option<Vec<Value>> {
    let (mut values, mut may_have_left) = (Vec::new(), false);
    for &block in shape.blocks() {
        for value in plan.recipes(block).filter(|&value| !plan[value].op.is_terminator()) {
            let recipe = &plan[value];
            let is_allowed = match recipe.op {
                Op::Phi => block == shape.header,
                Op::Load | Op::Store => !may_have_left,
                _ => plan.is_speculatable(value),
            };
            (is_allowed && recipe.mask.is_none()).then_some(())?;
            values.push(value);
        }
        let successors = plan.successors(block);
        (successors.iter().filter(|&&to| shape.holds(to)).count() == 1).then_some(())?;
        may_have_left |= successors.len() > 1;
    }
    Some(values)
}

/// The number of the iteration that takes `exit`, from 0, as an `i64`.
///
/// With `step = odd << zeros`, `i * step = distance` has a solution only if the distance ends in as
/// many zeros. The least is then `(distance * inverse(odd)) >> zeros`, in the induction's width.
fn last_iteration(b: &mut Expander<'_>, exit: &CountedExit) -> Value {
    if exit.predicate != Predicate::Ne {
        return first_beyond(b, exit);
    }
    let zeros = exit.step.trailing_zeros();
    let odd = exit.step >> zeros;
    // An odd number is its own inverse in three bits, and each of Newton's steps doubles them.
    let inverse = (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))));
    let scaled = exit.distance().scaled(inverse as i64).wrapped(exit.ty.bits());
    let low_bits = (1 << zeros) - 1;
    if let Some(scaled) = scaled.as_constant().map(|scaled| truncate(scaled as u64, exit.ty.bits())) {
        return b.constant(Type::I64, if scaled & low_bits == 0 { scaled >> zeros } else { NEVER });
    }
    let is_surely_met = scaled.trailing_zeros(b.plan()) >= zeros;
    let scaled = b.invariant(&scaled, exit.ty);
    let scaled = b.resize(scaled, Type::I64, false);
    let quotient = b.binary_int(Binary::LShr, scaled, zeros.into());
    if is_surely_met {
        return quotient;
    }
    let rest = b.binary_int(Binary::And, scaled, low_bits as i64);
    let is_met = b.compare_int(Predicate::Eq, rest, 0);
    let never = b.constant(Type::I64, NEVER);
    b.select(is_met, quotient, never)
}

/// The same where the test is one of order. If it passes at all, the distance fits unsigned.
fn first_beyond(b: &mut Expander<'_>, exit: &CountedExit) -> Value {
    let [low, high] = [&exit.low, &exit.high].map(|side| b.invariant(side, exit.ty));
    let is_strict = matches!(exit.predicate, Predicate::Ult | Predicate::Slt);
    let distance = b.binary(Binary::Sub, high, low);
    let distance = b.binary_int(Binary::Sub, distance, is_strict.into());
    let steps = b.binary_int(Binary::UDiv, distance, exit.step as i64);
    let steps = b.resize(steps, Type::I64, false);
    let (passes, none) = (b.compare(exit.predicate, low, high), b.int(Type::I64, 0));
    let last = b.binary_int(Binary::Add, steps, 1);
    b.select(passes, last, none)
}

/// Emits one value for each row, into the block that is the whole new loop.
fn emit_rows(code: &mut Expander<'_>, shape: Shape<'_>, rows: &[(Row, Part)], order: &[Value]) -> Vec<Value> {
    let (body, mut phis) = (code.b.block(), FxHashMap::default());
    let mut rolled: Vec<Value> = Vec::new();
    for (row, part) in rows {
        rolled.push(match part {
            Part::Induction(add_rec) => emit_induction(code, shape, row[0], add_rec, &mut phis),
            Part::Phi { .. } => {
                code.b.phi(code.ty(row[0]), &[(shape.preheader, shape.start(code.plan(), row[0]))])
            }
            Part::LiveIn | Part::Recipe { .. } => row[0],
        });
    }
    let b = &mut code.b;
    // The last copy has its operands before their users, and its loads between the right stores.
    for &value in order {
        for (position, (row, part)) in rows.iter().enumerate() {
            if let (Part::Recipe { operands }, true) = (part, row.last() == Some(&value)) {
                let operands: Vec<Value> = operands.iter().map(|&operand| rolled[operand]).collect();
                let mut recipe = b.plan()[value].retyped(b.ty(value), &operands);
                row.iter().for_each(|&copy| access_facts::merge(&mut recipe, &b.plan()[copy]));
                rolled[position] = b.emit(recipe);
            }
        }
    }
    for (position, (_, part)) in rows.iter().enumerate() {
        if let Part::Phi { next } = *part {
            b.plan_mut().add_incoming(rolled[position], body, rolled[next]);
        }
    }
    rolled
}

/// Inductions that differ by a constant share a phi. `phis` holds each with the constant in its start.
fn emit_induction(
    code: &mut Expander<'_>,
    shape: Shape<'_>,
    old: Value,
    AddRec { start, step }: &AddRec,
    phis: &mut FxHashMap<(AddRec, Type), (Value, i64)>,
) -> Value {
    let (ty, word) = (code.ty(old), word(code.plan(), old));
    let moved = |code: &mut Expander<'_>, x, by| {
        if ty.is_ptr() { code.ptr_add(x, by, 1) } else { code.binary(Binary::Add, x, by) }
    };
    let family = AddRec { start: start.clone().offset(start.constant.wrapping_neg()), step: step.clone() };
    if let Some(&(phi, constant)) = phis.get(&(family.clone(), ty)) {
        let offset = code.int(word, start.constant.wrapping_sub(constant));
        return moved(code, phi, offset);
    }
    let (first, step, body) = (code.invariant(start, ty), code.invariant(step, word), code.b.block());
    let phi = code.b.phi(ty, &[(shape.preheader, first)]);
    let next = moved(code, phi, step);
    code.plan_mut().add_incoming(phi, body, next);
    phis.insert((family, ty), (phi, start.constant));
    phi
}
