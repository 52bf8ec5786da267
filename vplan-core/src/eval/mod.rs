//! What each operation does to one lane, as pure functions on bits.
//!
//! The [interpreter](crate::interp) and constant folding both use them. Operands hold no bit above
//! their type's width, and neither do results. `None` is poison. Only the kind of lane in a type
//! matters, and an address counts as the integer that [`lane_type`] gives for it.
//!
//! ```
//! use vplan_core::{Binary, Flags, Type, eval};
//!
//! assert_eq!(eval::binary(Binary::Add, Type::I8, Flags::empty(), 127, 1), Some(128));
//! assert_eq!(eval::binary(Binary::Add, Type::I8, Flags::NSW, 127, 1), None);
//! ```

mod float;
mod int;
#[cfg(test)]
mod tests;

pub use float::{from_f64, to_f64};

use crate::{Binary, Cast, DataLayout, Flags, Predicate, Ternary, Type, Unary, sign_extend, truncate};

/// One lane of `ty`, with an address as an integer of its width.
pub fn lane_type(layout: DataLayout, ty: Type) -> Type {
    if ty.is_ptr() { Type::int(layout.pointer_bits) } else { ty.element() }
}

/// `op` applied to `x`.
pub fn unary(op: Unary, ty: Type, flags: Flags, x: u64) -> Option<u64> {
    match op {
        Unary::Freeze => Some(x),
        _ if ty.is_float() => float::unary(op, ty, flags, x),
        _ => int::unary(op, ty.bits(), flags, x),
    }
}

/// `op` applied to `x` and `y`. It is also `None` where the operation [`is_undefined`].
pub fn binary(op: Binary, ty: Type, flags: Flags, x: u64, y: u64) -> Option<u64> {
    if ty.is_float() { float::binary(op, ty, flags, x, y) } else { int::binary(op, ty.bits(), flags, x, y) }
}

/// Whether `op` is a division by zero, or a signed one that overflows.
pub fn is_undefined(op: Binary, ty: Type, x: u64, y: u64) -> bool {
    int::is_undefined(op, ty.bits(), x, y)
}

/// `op` applied to `x`, `y` and `z`. `fmuladd` rounds twice.
pub fn ternary(op: Ternary, ty: Type, flags: Flags, x: u64, y: u64, z: u64) -> Option<u64> {
    match op {
        Ternary::Fma | Ternary::FMulAdd => float::multiply_add(op == Ternary::Fma, ty, flags, [x, y, z]),
        Ternary::Fshl | Ternary::Fshr => Some(int::funnel_shift(op == Ternary::Fshl, ty.bits(), x, y, z)),
    }
}

/// Whether `predicate` holds of `x` and `y`, which have type `ty`.
pub fn compare(predicate: Predicate, ty: Type, flags: Flags, x: u64, y: u64) -> Option<bool> {
    if ty.is_float() {
        float::compare(predicate, ty, flags, x, y)
    } else {
        Some(int::compare(predicate, ty.bits(), x, y))
    }
}

/// `x` converted from type `from` to type `to`. A bitcast must keep the width of a lane.
pub fn cast(cast: Cast, from: Type, to: Type, flags: Flags, x: u64) -> Option<u64> {
    use Cast::*;
    let (signed, narrow) = (sign_extend(x, from.bits()), truncate(x, to.bits()));
    match cast {
        ZExt | UiToFp if flags.contains(Flags::NNEG) && signed < 0 => None,
        Trunc if flags.contains(Flags::NUW) && narrow != x => None,
        Trunc if flags.contains(Flags::NSW) && sign_extend(narrow, to.bits()) != signed => None,
        Trunc | ZExt | PtrToInt | IntToPtr | Bitcast => Some(narrow),
        SExt => Some(truncate(signed as u64, to.bits())),
        FpTrunc | FpExt => float::resize(from, to, flags, x),
        FpToSi | FpToUi | FpToSiSat | FpToUiSat => float::to_int(cast, to_f64(from, x), to.bits()),
        SiToFp => Some(float::from_int(to, signed.into())),
        UiToFp => Some(float::from_int(to, x.into())),
    }
}

/// `pointer` plus `scale` times `index`, an integer of `index_bits` bits. Whether an `inbounds`
/// result lies in an object is for the caller to see.
pub fn ptr_add(
    layout: DataLayout,
    flags: Flags,
    pointer: u64,
    index: u64,
    index_bits: u32,
    scale: u64,
) -> Option<u64> {
    let bits = layout.pointer_bits;
    let wide = sign_extend(index, index_bits);
    let index = truncate(wide as u64, bits);
    if flags.contains(Flags::INBOUNDS) {
        let offset = i128::from(wide) * i128::from(sign_extend(scale, bits));
        let fits = offset == sign_extend(offset as u64, bits).into();
        if !fits || (i128::from(pointer) + offset) >> bits != 0 {
            return None;
        }
    }
    let sum = u128::from(pointer) + u128::from(index) * u128::from(truncate(scale, bits));
    (!flags.contains(Flags::NUW) || sum >> bits == 0).then_some(truncate(sum as u64, bits))
}
