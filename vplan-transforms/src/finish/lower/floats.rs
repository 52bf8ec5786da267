//! Expands float arithmetic, keeping each operation's rule for NaNs and signed zeros.
//!
//! ```text
//! %r = minnum %x, %y    =>    %r = select (fcmp uno %x, %x), %y, (pickmin %x, %y)
//! ```

use vplan_core::Binary::{self, *};
use vplan_core::{Emit, Flags, Op, Predicate, Recipe, Scalar, Target, Ternary, Type, Unary, Value};

use crate::copy::Out;
use crate::floats::FloatRules;

pub(super) fn expand(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (ty, flags) = (recipe.ty, recipe.flags & Flags::FAST_MATH);
    let sign = || 1i64 << (ty.bits() - 1);
    // Other operations raise other flags and make other NaNs, so a strict vector goes lane by lane.
    let is_definition = matches!(recipe.op, Op::Ternary(Ternary::FMulAdd) | Op::Binary(PickMin | PickMax));
    if ty.is_vector() && !is_definition && FloatRules::of(target).observes(out.plan(), recipe) {
        return None;
    }
    Some(match (&recipe.op, &recipe.operands[..]) {
        (Op::Unary(Unary::FNeg), &[x]) => on_bits([x], out, |out, [x]| out.binary_int(Xor, x, sign())),
        (Op::Unary(Unary::FAbs), &[x]) => on_bits([x], out, |out, [x]| out.binary_int(And, x, !sign())),
        (Op::Binary(CopySign), &[x, y]) => on_bits([x, y], out, |out, [x, y]| {
            let (magnitude, sign) = (out.binary_int(And, x, !sign()), out.binary_int(And, y, sign()));
            out.binary(Or, magnitude, sign)
        }),
        (Op::Unary(Unary::Round), &[x]) if ty.scalar() != Scalar::F16 => {
            // Adding a whole half would round the number just below a half up.
            let half = out.float(ty, 0.5);
            let almost_half = out.plan().as_const(half)? - 1;
            let almost_half = out.constant(ty, almost_half);
            let away = out.binary(CopySign, almost_half, x);
            let moved = out.binary(FAdd, x, away);
            out.unary(Unary::FTrunc, moved)
        }
        // Where scalars are fused, a vector that cannot be goes by lanes: two roundings would give other bits.
        (&Op::Unary(op @ (Unary::RoundEven | Unary::Floor | Unary::Ceil | Unary::FTrunc)), &[x])
            if ty.is_vector() && ty.scalar() != Scalar::F16 =>
        {
            rounded(op, x, out)
        }
        (Op::Ternary(Ternary::FMulAdd), &[x, y, z]) if !(ty.is_vector() && target.fuses_multiply_add()) => {
            let product = out.binary_with(FMul, x, y, flags);
            out.binary_with(FAdd, product, z, flags)
        }
        (Op::Compare(predicate @ (Predicate::FOne | Predicate::FUeq)), &[x, y]) => {
            let (less, greater) = (out.compare(Predicate::FOlt, x, y), out.compare(Predicate::FOgt, x, y));
            let differs = out.binary(Or, less, greater);
            if *predicate == Predicate::FOne { differs } else { out.not(differs) }
        }
        (&Op::Binary(op), &[x, y]) if op.is_float() && op.is_idempotent() => {
            extremum(op, flags, [x, y], target, out)
        }
        _ => return None,
    })
}

/// From 2^23 on, or 2^52, floats are whole. So adding that much to a lesser one rounds it to even.
fn rounded(op: Unary, x: Value, out: &mut Out<'_>) -> Value {
    let ty = out.ty(x);
    let digits = if ty.bits() == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let (size, whole) = (out.unary(Unary::FAbs, x), out.float(ty, 2f64.powi(digits as i32 - 1)));
    let raised = out.binary(FAdd, size, whole);
    let (nearest, is_small) = (out.binary(FSub, raised, whole), out.compare(Predicate::FOlt, size, whole));
    let nearest = out.select(is_small, nearest, size);
    let (signed, one, zero) = (out.binary(CopySign, nearest, x), out.float(ty, 1.0), out.float(ty, 0.0));
    let (from, exact, overshoots, back) = match op {
        Unary::Floor => (signed, x, Predicate::FOgt, FSub),
        Unary::Ceil => (signed, x, Predicate::FOlt, FAdd),
        Unary::FTrunc => (nearest, size, Predicate::FOgt, FSub),
        _ => return signed,
    };
    let is_past = out.compare(overshoots, from, exact);
    let step = out.select(is_past, one, zero);
    let stepped = out.binary(back, from, step);
    out.binary(CopySign, stepped, x)
}

/// The float whose bits `change` makes of the bits of `floats`.
fn on_bits<const N: usize>(
    floats: [Value; N],
    out: &mut Out<'_>,
    change: impl FnOnce(&mut Out<'_>, [Value; N]) -> Value,
) -> Value {
    let ty = out.ty(floats[0]);
    let bits = floats.map(|x| out.bitcast(x, ty.with_element(Type::int(ty.bits()))));
    let changed = change(out, bits);
    out.bitcast(changed, ty)
}

fn extremum(op: Binary, flags: Flags, [x, y]: [Value; 2], target: &dyn Target, out: &mut Out<'_>) -> Value {
    let (ty, is_least) = (out.ty(x), matches!(op, PickMin | MinNum | Minimum | MinimumNum));
    let pick = if is_least { PickMin } else { PickMax };
    if op == pick {
        let is_y = out.compare(if is_least { Predicate::FOlt } else { Predicate::FOgt }, y, x);
        return out.select(is_y, y, x);
    }
    let (keeps_nan, propagating) =
        (matches!(op, Minimum | Maximum), if is_least { Minimum } else { Maximum });
    let orders_zeros = !matches!(op, MinNum | MaxNum) && !flags.contains(Flags::NSZ);
    let may_be_nan = !flags.contains(Flags::NNAN);
    let unless_nan = |out: &mut Out<'_>, tested, instead, otherwise| {
        if !may_be_nan {
            return otherwise;
        }
        let is_nan = out.compare(Predicate::FUno, tested, tested);
        out.select(is_nan, instead, otherwise)
    };
    if orders_zeros && !keeps_nan && target.supports(&Op::Binary(propagating), ty, ty) {
        let (x, y) = (unless_nan(out, x, y, x), unless_nan(out, y, x, y));
        return out.binary(propagating, x, y);
    }
    let mut picked = out.binary(pick, x, y);
    if orders_zeros {
        // Equal floats differ at most in the sign of zero, which is set in the lesser one.
        let ties = out.compare(Predicate::FOeq, x, y);
        let tied = on_bits([x, y], out, |out, [x, y]| out.binary(if is_least { Or } else { And }, x, y));
        picked = out.select(ties, tied, picked);
    }
    unless_nan(out, if keeps_nan { y } else { x }, y, picked)
}
