//! Float lanes. Narrow ones are computed as `f64`, which is wide enough that rounding a sum,
//! product, quotient or root a second time does no harm.

use std::cmp::Ordering::{Equal, Greater, Less};

use crate::{Binary, Cast, Flags, Predicate, Scalar, Type, Unary, truncate};

/// The number that `bits` stand for in the float type `ty`.
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    match ty.scalar() {
        Scalar::F16 => from_half(bits),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the float of type `ty` nearest to `x`. Every NaN gives the same quiet one.
pub fn from_f64(ty: Type, x: f64) -> u64 {
    match ty.scalar() {
        Scalar::F16 if x.is_nan() => 0x7e00,
        Scalar::F32 if x.is_nan() => 0x7fc0_0000,
        _ if x.is_nan() => 0x7ff8 << 48,
        Scalar::F16 => to_half(x),
        Scalar::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn from_half(bits: u64) -> f64 {
    let fraction = (bits & 0x3ff) as f64;
    let magnitude = match bits >> 10 & 0x1f {
        0 => fraction * power_of_two(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * power_of_two(exponent as i64 - 25),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

fn to_half(x: f64) -> u64 {
    let magnitude = x.abs().min(65536.0);
    let exponent = ((magnitude.to_bits() >> 52) as i64 - 1023).max(-14);
    let units = (magnitude * power_of_two(10 - exponent)).round_ties_even() as u64;
    u64::from(x.is_sign_negative()) << 15 | ((((exponent + 14) as u64) << 10) + units)
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// Whether these operands break no promise in `flags`.
fn allowed(flags: Flags, numbers: &[f64]) -> bool {
    let breaks = |x: &f64| flags.contains(if x.is_nan() { Flags::NNAN } else { Flags::NINF });
    flags.is_empty() || numbers.iter().all(|x| x.is_finite() || !breaks(x))
}

/// `result`, unless it or an operand breaks a promise.
fn promised(ty: Type, flags: Flags, operands: &[f64], result: u64) -> Option<u64> {
    (allowed(flags, operands) && allowed(flags, &[to_f64(ty, result)])).then_some(result)
}

pub(super) fn unary(op: Unary, ty: Type, flags: Flags, bits: u64) -> Option<u64> {
    use Unary::*;
    let x = to_f64(ty, bits);
    let result = match op {
        FNeg => return promised(ty, flags, &[], bits ^ sign_bit(ty)),
        FAbs => return promised(ty, flags, &[], bits & !sign_bit(ty)),
        Sqrt => x.sqrt(),
        Floor => x.floor(),
        Ceil => x.ceil(),
        FTrunc => x.trunc(),
        Round => x.round(),
        RoundEven => x.round_ties_even(),
        Exp => x.exp(),
        Exp2 => x.exp2(),
        Log => x.ln(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Sin => x.sin(),
        Cos => x.cos(),
        _ => return None,
    };
    promised(ty, flags, &[x], from_f64(ty, result))
}

pub(super) fn binary(op: Binary, ty: Type, flags: Flags, x_bits: u64, y_bits: u64) -> Option<u64> {
    use Binary::*;
    let (x, y) = (to_f64(ty, x_bits), to_f64(ty, y_bits));
    let pick = |second: bool| if second { y_bits } else { x_bits };
    let result = match op {
        FAdd => from_f64(ty, x + y),
        FSub => from_f64(ty, x - y),
        FMul => from_f64(ty, x * y),
        FDiv => from_f64(ty, x / y),
        FRem => from_f64(ty, x % y),
        Pow => from_f64(ty, x.powf(y)),
        CopySign => x_bits & !sign_bit(ty) | y_bits & sign_bit(ty),
        PickMin => pick(y < x),
        PickMax => pick(y > x),
        Minimum | Maximum if x.is_nan() || y.is_nan() => from_f64(ty, f64::NAN),
        MinNum | MaxNum | MinimumNum | MaximumNum if x.is_nan() || y.is_nan() => pick(!y.is_nan()),
        MinNum | Minimum | MinimumNum => pick(y.total_cmp(&x).is_lt()),
        MaxNum | Maximum | MaximumNum => pick(y.total_cmp(&x).is_gt()),
        _ => return None,
    };
    promised(ty, flags, &[x, y], result)
}

pub(super) fn multiply_add(fused: bool, ty: Type, flags: Flags, operands: [u64; 3]) -> Option<u64> {
    let [x, y, z] = operands.map(|bits| to_f64(ty, bits));
    let result = match ty.scalar() {
        _ if !fused => to_f64(ty, from_f64(ty, x * y)) + z,
        Scalar::F32 => (x as f32).mul_add(y as f32, z as f32).into(),
        _ => x.mul_add(y, z),
    };
    promised(ty, flags, &[x, y, z], from_f64(ty, result))
}

pub(super) fn compare(predicate: Predicate, ty: Type, flags: Flags, x: u64, y: u64) -> Option<bool> {
    use Predicate::*;
    let (x, y) = (to_f64(ty, x), to_f64(ty, y));
    allowed(flags, &[x, y]).then_some(match x.partial_cmp(&y) {
        None => matches!(predicate, FUeq | FUne | FUlt | FUle | FUgt | FUge | FUno),
        Some(Less) => matches!(predicate, FOne | FOlt | FOle | FUne | FUlt | FUle | FOrd),
        Some(Equal) => matches!(predicate, FOeq | FOle | FOge | FUeq | FUle | FUge | FOrd),
        Some(Greater) => matches!(predicate, FOne | FOgt | FOge | FUne | FUgt | FUge | FOrd),
    })
}

pub(super) fn resize(from: Type, to: Type, flags: Flags, bits: u64) -> Option<u64> {
    promised(to, flags, &[], from_f64(to, to_f64(from, bits)))
}

pub(super) fn to_int(cast: Cast, x: f64, bits: u32) -> Option<u64> {
    let least: i128 = if matches!(cast, Cast::FpToSi | Cast::FpToSiSat) { -1 << (bits - 1) } else { 0 };
    let nearest = (x as i128).clamp(least, least + (1 << bits) - 1);
    let fits = !x.is_nan() && nearest == x as i128;
    (fits || matches!(cast, Cast::FpToSiSat | Cast::FpToUiSat)).then_some(truncate(nearest as u64, bits))
}

pub(super) fn from_int(ty: Type, x: i128) -> u64 {
    from_f64(ty, if ty.scalar() == Scalar::F32 { (x as f32).into() } else { x as f64 })
}
