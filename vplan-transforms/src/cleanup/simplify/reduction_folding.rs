//! Recognises every way to spell out a reduction, and folds it back to `reduce`.
//!
//! ```text
//! %a = add %x, (shuffle %x, poison, [2, 3, _, _])
//! %b = add %a, (shuffle %a, poison, [1, _, _, _])    =>    %r = reduce add %start, %x
//! %r = add %start, (extract %b, 0)
//! ```

use smallvec::{SmallVec, smallvec};
use vplan_core::{Binary, Cast, Emit, Flags, Op, Plan, Predicate, Recipe, Type, Unary, Value};

use crate::copy::{Out, Reducer};
use crate::floats::FloatRules;
use crate::lanes::{self, extracted as lane};
use crate::pattern::{Pattern, any, bitcast, unary, zext};

#[derive(Clone, Copy)]
pub(super) struct ReductionFolding(pub(super) FloatRules);

impl Reducer for ReductionFolding {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        if recipe.ty.is_vector() || recipe.mask.is_some() || (self.0.is_strict && recipe.ty.is_float()) {
            return None;
        }
        let plan = out.plan();
        let found = match (&recipe.op, &recipe.operands[..]) {
            (Op::Extract, _) => {
                let (vector, at) = lane(plan, recipe)?;
                let Op::Binary(op) = plan[vector].op else { return None };
                tree(plan, op, Flags::FAST_MATH, vector, smallvec![at])
            }
            (&Op::Binary(op), &[x, y]) if op.reduces() => (scalar_step(plan, op, recipe.flags, x, y))
                .or_else(|| chain(plan, op, recipe))
                .or_else(|| late_start(plan, op, recipe.flags, x, y))
                .or_else(|| late_start(plan, op, recipe.flags, y, x)),
            (&Op::Compare(predicate), &[x, y]) => match (predicate, plan.as_signed(y)?) {
                (Predicate::Ne, 0) => of_mask_bits(plan, Binary::Or, x),
                (Predicate::Eq, -1) => of_mask_bits(plan, Binary::And, x),
                _ => None,
            },
            (Op::Cast(Cast::Trunc), &[x]) if recipe.ty.is_bool() => {
                of_mask_bits(plan, Binary::Xor, unary(Unary::Ctpop, zext(any).or(any)).of(plan, x)?)
            }
            _ => None,
        };
        let Reduction { op, flags, start, vector } = found?;
        let start =
            start.or_else(|| Some(out.constant(recipe.ty, self.0.identity(op, recipe.ty, flags)?)))?;
        Some(out.reduce(op, start, vector, flags))
    }
}

#[derive(Clone, Copy)]
struct Reduction {
    op: Binary,
    flags: Flags,
    /// `None` is the identity.
    start: Option<Value>,
    vector: Value,
}

fn reduction(op: Binary, flags: Flags, start: Option<Value>, vector: Value) -> Reduction {
    Reduction {
        op,
        flags: if op.is_float() { flags & Flags::FAST_MATH } else { Flags::empty() },
        start,
        vector,
    }
}

/// The two operands of `recipe`, if it is a plain `op`.
fn step(recipe: &Recipe, op: Binary) -> Option<[Value; 2]> {
    recipe.operands.first_chunk().copied().filter(|_| recipe.op == Op::Binary(op) && recipe.mask.is_none())
}

/// The last step of the `shuffle-scalar` and `halving` forms.
fn scalar_step(plan: &Plan, op: Binary, flags: Flags, x: Value, y: Value) -> Option<Reduction> {
    let ((vector, a), (other, b)) = (lane(plan, &plan[x])?, lane(plan, &plan[y])?);
    (vector == other && a != b && op.is_reorderable(flags))
        .then(|| tree(plan, op, flags, vector, smallvec![a, b]))?
}

/// Follows the `terms`, lanes of `vector`, up through steps that each combine two sets of lanes
/// of one vector. The result is the last vector of which every lane is a term.
fn tree(
    plan: &Plan,
    op: Binary,
    mut flags: Flags,
    mut vector: Value,
    mut terms: SmallVec<[u32; 16]>,
) -> Option<Reduction> {
    let mut found = None;
    loop {
        if terms.len() > 1 && terms.len() as u32 == lanes::length(plan, vector) {
            found = Some(reduction(op, flags, None, vector));
        }
        flags &= plan[vector].flags;
        let Some(operands) = step(&plan[vector], op).filter(|_| op.is_reorderable(flags)) else {
            return found;
        };
        let Some(earlier) =
            [1, 4].into_iter().find_map(|depth| terms_of(plan, op, flags, operands, &terms, depth))
        else {
            return found;
        };
        (vector, terms) = earlier;
    }
}

/// The one vector, at most `depth` shuffles back, of which these lanes of `x` and `y` are
/// all different lanes. Padding with the identity is left out.
fn terms_of(
    plan: &Plan,
    op: Binary,
    flags: Flags,
    [x, y]: [Value; 2],
    terms: &[u32],
    depth: u32,
) -> Option<(Value, SmallVec<[u32; 16]>)> {
    let (mut common, mut found) = (None, SmallVec::<[u32; 16]>::new());
    for (operand, other) in [(x, y), (y, x)] {
        let is_source = depth == 1 && lanes::is_rearrangement(&plan[other]) && plan[other].first() == operand;
        for &at in terms {
            let (mut vector, mut at) = (operand, at);
            for _ in 0..if is_source { 0 } else { depth } {
                if lanes::is_rearrangement(&plan[vector]) {
                    (vector, at) = lanes::source(plan, &plan[vector], at)?;
                }
            }
            if lanes::constant_lane(&plan[vector], at) != op.identity(plan.ty(vector), flags) {
                (*common.get_or_insert(vector) == vector).then(|| found.push(at))?;
            }
        }
    }
    found.sort_unstable();
    (found.len() > terms.len() && found.is_sorted_by(|a, b| a < b)).then_some((common?, found))
}

/// The `ordered` form, of which `link` takes in the last lane.
fn chain<'p>(plan: &'p Plan, op: Binary, mut link: &'p Recipe) -> Option<Reduction> {
    let [_, term] = link.unpack();
    let (vector, last) = lane(plan, &plan[term])?;
    let is_lane = |scalar: Value, at: u32| lane(plan, &plan[scalar]) == Some((vector, at));
    if last == 0 || last + 1 != lanes::length(plan, vector) {
        return None;
    }
    let mut flags = link.flags;
    for at in (0..last).rev() {
        let before = link.first();
        if at == 0 && is_lane(before, 0) {
            let needs_no_start = op.is_commutative() || op.is_reorderable(flags);
            return Some(reduction(op, flags, (!needs_no_start).then_some(before), vector));
        }
        link = &plan[before];
        flags &= link.flags;
        match step(link, op)? {
            [start, term] if at == 0 && is_lane(term, 0) => {
                return Some(reduction(op, flags, Some(start), vector));
            }
            [term, start] if at == 0 && is_lane(term, 0) && op.is_commutative() => {
                return Some(reduction(op, flags, Some(start), vector));
            }
            [_, term] if is_lane(term, at) => {}
            _ => return None,
        }
    }
    None
}

/// A reduction from the identity, to which `start` is added afterwards.
fn late_start(plan: &Plan, op: Binary, flags: Flags, start: Value, total: Value) -> Option<Reduction> {
    let total = Some(&plan[total]).filter(|it| it.op == Op::Reduce(op) && it.mask.is_none())?;
    let [first, terms] = total.unpack();
    let from_identity = plan.as_const(first) == op.identity(total.ty, total.flags);
    let flags = flags & total.flags;
    (from_identity && op.is_reorderable(flags)).then(|| reduction(op, flags, Some(start), terms))
}

/// The reduction of the mask whose bits `bits` are.
fn of_mask_bits(plan: &Plan, op: Binary, bits: Value) -> Option<Reduction> {
    let mask = bitcast(any).of(plan, bits)?;
    (plan.ty(mask).element() == Type::BOOL).then(|| reduction(op, Flags::empty(), None, mask))
}
