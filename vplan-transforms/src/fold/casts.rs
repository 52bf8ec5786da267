//! Makes one integer cast, or none, of several.
//!
//! ```text
//! %w = zext i64 %x:i8    =>    %n = zext i32 %x
//! %n = trunc i32 %w
//! ```

use vplan_core::{Cast, Emit, Op, Plan, Recipe, Type, Value, sign_extend, truncate};

use crate::pattern::{Pattern, any, extended, trunc};

/// The furthest value from which one cast gives `x` at `bits` bits, and whether that cast is signed.
fn furthest(plan: &Plan, mut x: Value, bits: u32, mut signed: bool) -> (Value, bool) {
    while plan.ty(x).bits() != bits {
        let is_cut = plan.ty(x).bits() > bits;
        match (extended(any).of(plan, x), trunc(any).of(plan, x)) {
            // A zero extension clears the sign, so either extension of it brings in zeros.
            (Some((source, by_sign)), _) if is_cut || signed || !by_sign => (x, signed) = (source, by_sign),
            (_, Some(source)) if is_cut => x = source,
            _ => break,
        }
    }
    (x, signed)
}

/// The value of `recipe` by fewer casts, if it resizes what another cast has resized.
pub(crate) fn fold_cast(recipe: &Recipe, out: &mut impl Emit) -> Option<Value> {
    let Op::Cast(cast @ (Cast::Trunc | Cast::ZExt | Cast::SExt)) = recipe.op else { return None };
    let (source, signed) = furthest(out.plan(), recipe.first(), recipe.ty.bits(), cast == Cast::SExt);
    (source != recipe.first()).then(|| resized(out, source, recipe.ty.bits(), signed))
}

/// `x` truncated or extended to `bits` bits, by one cast at most. A broadcast is cast as a scalar.
pub(crate) fn resized(out: &mut impl Emit, x: Value, bits: u32, signed: bool) -> Value {
    let (x, signed) = furthest(out.plan(), x, bits, signed);
    let (source, ty) = (&out.plan()[x], out.ty(x).with_element(Type::int(bits)));
    match (&source.op, ty.lanes()) {
        _ if source.ty == ty => x,
        (&Op::Const(bits), _) => {
            let number = out.plan().as_signed(x).filter(|_| signed);
            out.constant(ty, number.map_or(bits, |number| number as u64))
        }
        (Op::ConstVector(lanes), _) => {
            let extend = |lane| if signed { sign_extend(lane, source.ty.bits()) as u64 } else { lane };
            let lanes: Vec<_> =
                lanes.iter().map(|lane| lane.map(|lane| truncate(extend(lane), bits))).collect();
            crate::lanes::constant(out, ty, lanes)
        }
        (Op::Poison, _) => out.poison(ty),
        (Op::Splat, Some(lanes)) => {
            let scalar = resized(out, source.first(), bits, signed);
            out.splat(scalar, lanes)
        }
        _ => out.resize(x, ty, signed),
    }
}
