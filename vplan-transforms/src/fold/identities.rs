//! Applies the laws that make a recipe one of its operands, a constant, or a plainer recipe.
//!
//! ```text
//! %a = add %x, 0                  =>    %x
//! %b = select true, %x, %y        =>    %x
//! %c = load %p, mask all-true     =>    %c = load %p
//! ```

use vplan_core::{Binary, Cast, Emit, Flags, Op, Plan, Predicate, Recipe, Unary, Value, truncate};

use crate::facts::is_never_poison;
use crate::pattern::{self, Pattern, any, bitcast, constant, not};

#[inline]
pub(super) fn fold(recipe: &Recipe, out: &mut impl Emit) -> Option<Value> {
    let plan = out.plan();
    if let Some(mask) = recipe.mask {
        return constant_mask(recipe, plan.as_const(mask)? != 0, out);
    }
    match (&recipe.op, &recipe.operands[..]) {
        (&Op::Binary(op), &[x, y]) => binary(recipe, op, x, y, out),
        (&Op::Compare(predicate), &[x, y]) if !predicate.is_float() => {
            let holds = decided(plan, predicate, x, y)?;
            Some(out.constant(recipe.ty, holds.into()))
        }
        (Op::Select, &[condition, x, y]) => select(recipe, condition, x, y, out),
        (Op::PtrAdd(_), &[pointer, index]) => {
            (plan.as_const(index) == Some(0) && plan.ty(pointer) == recipe.ty).then_some(pointer)
        }
        (Op::Cast(Cast::Bitcast), &[x]) if plan.ty(x) == recipe.ty => Some(x),
        (Op::Cast(Cast::Bitcast), &[x]) => {
            bitcast(any).of(plan, x).map(|original| out.bitcast(original, recipe.ty))
        }
        (Op::Unary(Unary::Freeze), &[x]) => is_never_poison(plan, x).then_some(x),
        _ => None,
    }
}

fn constant_mask(recipe: &Recipe, is_active: bool, out: &mut impl Emit) -> Option<Value> {
    Some(match recipe.op {
        Op::Opaque(_) if recipe.ty.is_vector() && !recipe.flags.contains(Flags::REPLICATE) => return None,
        _ if is_active => out.emit(recipe.clone().with_mask(None).with_flags(recipe.flags - Flags::PACKED)),
        Op::Binary(_) | Op::Reduce(_) => recipe.first(),
        _ if recipe.ty.bits() == 0 && !recipe.ty.is_opaque() => Value::default(),
        _ => out.poison(recipe.ty),
    })
}

fn binary(recipe: &Recipe, op: Binary, x: Value, y: Value, out: &mut impl Emit) -> Option<Value> {
    use Binary::*;
    let (plan, ty) = (out.plan(), recipe.ty);
    if op.is_commutative() && plan[x].op.is_constant() && !plan[y].op.is_constant() {
        return Some(out.emit(recipe.retyped(ty, &[y, x])));
    }
    if x == y && ty.is_int() {
        return match op {
            Sub | Xor | USubSat | SSubSat => Some(out.int(ty, 0)),
            _ => op.is_idempotent().then_some(x),
        };
    }
    let ones = truncate(u64::MAX, ty.bits());
    match (op, plan.as_const(y)) {
        (_, Some(bits))
            if (ty.is_int() || matches!(op, FAdd | FMul)) && op.identity(ty, recipe.flags) == Some(bits) =>
        {
            Some(x)
        }
        (Sub | Shl | LShr | AShr | UAddSat | SAddSat | USubSat | SSubSat, Some(0)) | (UDiv, Some(1)) => {
            Some(x)
        }
        (Mul | And | UMin, Some(0)) => Some(y),
        (URem, Some(1)) => Some(out.int(ty, 0)),
        (Or | UMax, Some(bits)) if bits == ones => Some(y),
        (Add | Mul | And | Or | Xor, _) if plan[y].op.is_constant() => {
            let (variable, first) = pattern::binary(op, any, constant).of(plan, x)?;
            let is_foldable =
                ty.fixed_lanes().is_some() || plan.as_const(first).and(plan.as_const(y)).is_some();
            (is_foldable && !plan[variable].op.is_constant()).then(|| {
                let both = out.binary(op, first, y);
                out.binary(op, variable, both)
            })
        }
        _ => None,
    }
}

/// The result of an integer comparison of a value with itself or with an end of its range.
fn decided(plan: &Plan, predicate: Predicate, x: Value, y: Value) -> Option<bool> {
    use Predicate::*;
    match (predicate, plan.as_const(x), plan.as_const(y)) {
        _ if x == y => Some(matches!(predicate, Eq | Ule | Uge | Sle | Sge)),
        (Ult, _, Some(0)) | (Ugt, Some(0), _) => Some(false),
        (Uge, _, Some(0)) | (Ule, Some(0), _) => Some(true),
        _ => None,
    }
}

fn select(recipe: &Recipe, condition: Value, x: Value, y: Value, out: &mut impl Emit) -> Option<Value> {
    let plan = out.plan();
    match (plan.as_const(condition), plan.as_const(x), plan.as_const(y)) {
        (Some(0), ..) => Some(y),
        (Some(_), ..) => Some(x),
        _ if x == y || plan[y].op == Op::Poison => Some(x),
        _ if plan[x].op == Op::Poison => Some(y),
        (_, Some(1), Some(0)) if plan.ty(condition) == recipe.ty => Some(condition),
        _ => {
            let opposite = not(any).of(plan, condition)?;
            Some(out.emit(recipe.retyped(recipe.ty, &[opposite, y, x])))
        }
    }
}
