//! The lane functions against Rust's own arithmetic.

use strum::IntoEnumIterator;

use super::*;

const NONE: Flags = Flags::empty();

#[test]
fn bytes_agree_with_rust() {
    use Binary::*;
    for (x, y) in (0..=255u8).flat_map(|x| (0..=255u8).step_by(5).map(move |y| (x, y))) {
        let (sx, sy) = (x as i8, y as i8);
        let signed = |result: Option<i8>| result.map(|result| result as u8);
        for (op, flags, expected) in [
            (Add, NONE, Some(x.wrapping_add(y))),
            (Add, Flags::NUW, x.checked_add(y)),
            (Add, Flags::NSW, signed(sx.checked_add(sy))),
            (Sub, Flags::NUW, x.checked_sub(y)),
            (Sub, Flags::NSW, signed(sx.checked_sub(sy))),
            (Mul, Flags::NUW, x.checked_mul(y)),
            (Mul, Flags::NSW, signed(sx.checked_mul(sy))),
            (UDiv, NONE, x.checked_div(y)),
            (SDiv, NONE, signed(sx.checked_div(sy))),
            (SRem, NONE, signed(sx.checked_rem(sy))),
            (Shl, NONE, x.checked_shl(y.into())),
            (AShr, NONE, signed(sx.checked_shr(y.into()))),
            (UAddSat, NONE, Some(x.saturating_add(y))),
            (SSubSat, NONE, signed(Some(sx.saturating_sub(sy)))),
        ] {
            let result = binary(op, Type::I8, flags, x.into(), y.into());
            assert_eq!(result, expected.map(u64::from), "{op} {flags:?} {x} {y}");
        }
    }
}

#[test]
fn full_width_products_keep_their_high_half() {
    assert_eq!(binary(Binary::UMulHi, Type::I64, NONE, u64::MAX, u64::MAX), Some(u64::MAX - 1));
    assert_eq!(binary(Binary::SMulHi, Type::I64, NONE, u64::MAX, 2), Some(u64::MAX));
    assert_eq!(binary(Binary::Mul, Type::I64, Flags::NUW, u64::MAX, u64::MAX), None);
    assert_eq!(ternary(Ternary::Fshl, Type::I64, NONE, 1, 1 << 63, 65), Some(3));
}

#[test]
fn every_half_survives_the_trip_through_f64() {
    for bits in (0..=0xffff).filter(|&bits| !to_f64(Type::F16, bits).is_nan()) {
        assert_eq!(from_f64(Type::F16, to_f64(Type::F16, bits)), bits);
    }
    assert_eq!(from_f64(Type::F16, 2049.0), from_f64(Type::F16, 2048.0));
    assert_eq!(from_f64(Type::F16, 65520.0), 0x7c00);
}

#[test]
fn each_minimum_has_its_own_rule() {
    let [nan, one, zero, minus_zero] = [f64::NAN, 1.0, 0.0, -0.0].map(f64::to_bits);
    let min = |op, x, y| binary(op, Type::F64, NONE, x, y).unwrap();
    assert_eq!([min(Binary::PickMin, nan, one), min(Binary::PickMin, one, nan)], [nan, one]);
    assert_eq!(min(Binary::PickMin, zero, minus_zero), zero);
    assert_eq!([min(Binary::MinNum, nan, one), min(Binary::Minimum, one, nan)], [one, nan]);
    assert_eq!(min(Binary::MinimumNum, zero, minus_zero), minus_zero);
    assert_eq!(binary(Binary::MinNum, Type::F64, Flags::NNAN, nan, one), None);
}

#[test]
fn predicates_obey_their_algebra() {
    let samples = [f64::NAN, -1.0, 0.0, 2.0].map(f64::to_bits);
    for predicate in Predicate::iter() {
        let ty = if predicate.is_float() { Type::F64 } else { Type::I64 };
        for (x, y) in samples.iter().flat_map(|&x| samples.map(|y| (x, y))) {
            let holds = compare(predicate, ty, NONE, x, y);
            assert_eq!(holds, compare(predicate.swapped(), ty, NONE, y, x));
            assert_ne!(holds, compare(predicate.inverse(), ty, NONE, x, y));
        }
    }
}

#[test]
fn conversions_know_their_range() {
    let convert = |op, x: f64| cast(op, Type::F64, Type::I8, NONE, x.to_bits());
    assert_eq!([convert(Cast::FpToSi, -128.9), convert(Cast::FpToSi, 128.0)], [Some(128), None]);
    assert_eq!([convert(Cast::FpToUi, -0.9), convert(Cast::FpToUi, f64::NAN)], [Some(0), None]);
    assert_eq!([convert(Cast::FpToSiSat, 1e9), convert(Cast::FpToUiSat, f64::NAN)], [Some(127), Some(0)]);
}
