//! Changing the width of integers without piling one cast on another.

use vplan_core::{Cast, Emit, Op, Plan, Type, Value};

/// The operand of `value` and whether it is read as signed, if `value` is an extension.
pub(super) fn as_extension(plan: &Plan, value: Value) -> Option<(Value, bool)> {
    match plan[value].op {
        Op::Cast(Cast::ZExt) => Some((plan[value].operands[0], false)),
        Op::Cast(Cast::SExt) => Some((plan[value].operands[0], true)),
        _ => None,
    }
}

/// Whether `value` is one number in all lanes, so that another width costs a loop nothing.
pub(super) fn is_uniform(plan: &Plan, value: Value) -> bool {
    matches!(plan[value].op, Op::Const(_) | Op::Poison | Op::Splat)
}

/// `x` truncated or extended to `bits` bits, by one cast from the furthest value that can give it.
pub(super) fn resized(b: &mut impl Emit, mut x: Value, bits: u32, mut signed: bool) -> Value {
    loop {
        let (plan, have) = (b.plan(), b.ty(x).bits());
        match as_extension(plan, x) {
            _ if have == bits => return x,
            Some((source, by_sign)) if have > bits || signed || !by_sign => (x, signed) = (source, by_sign),
            None if have > bits && plan[x].op == Op::Cast(Cast::Trunc) => x = plan[x].operands[0],
            _ => break,
        }
    }
    let ty = b.ty(x).with_element(Type::int(bits));
    match (&b.plan()[x].op, ty.lanes()) {
        (&Op::Const(bits), _) => {
            let number = b.plan().as_signed(x).filter(|_| signed);
            b.constant(ty, number.map_or(bits, |number| number as u64))
        }
        (Op::Poison, _) => b.poison(ty),
        (Op::Splat, Some(lanes)) => {
            let scalar = b.plan()[x].operands[0];
            let scalar = resized(b, scalar, bits, signed);
            b.splat(scalar, lanes)
        }
        _ => b.resize(x, ty, signed),
    }
}
