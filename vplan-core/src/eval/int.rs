//! Integer lanes of 1 to 64 bits.

use crate::{Binary, Flags, Predicate, Unary, sign_extend, truncate};

pub(super) fn unary(op: Unary, bits: u32, flags: Flags, x: u64) -> Option<u64> {
    let unused = 64 - bits;
    Some(match op {
        Unary::Abs if flags.contains(Flags::NSW) && x == 1 << (bits - 1) => return None,
        Unary::Abs => sign_extend(x, bits).unsigned_abs(),
        Unary::Ctpop => x.count_ones().into(),
        Unary::Ctlz => (x.leading_zeros() - unused).into(),
        Unary::Cttz => x.trailing_zeros().min(bits).into(),
        Unary::Bswap => x.swap_bytes() >> unused,
        Unary::BitReverse => x.reverse_bits() >> unused,
        _ => return None,
    })
}

pub(super) fn is_undefined(op: Binary, bits: u32, x: u64, y: u64) -> bool {
    match op {
        Binary::UDiv | Binary::URem => y == 0,
        Binary::SDiv | Binary::SRem => y == 0 || (sign_extend(y, bits) == -1 && x == 1 << (bits - 1)),
        _ => false,
    }
}

pub(super) fn binary(op: Binary, bits: u32, flags: Flags, x: u64, y: u64) -> Option<u64> {
    use Binary::*;
    let (ux, uy) = (x as i128, y as i128);
    let (sx, sy) = (sign_extend(x, bits) as i128, sign_extend(y, bits) as i128);
    let (least, greatest) = (-1 << (bits - 1), (1 << (bits - 1)) - 1);
    // Takes the true result for unsigned operands, and the one for signed operands.
    let wrapping = |unsigned: i128, signed: i128| {
        let broken = (unsigned >> bits != 0 && flags.contains(Flags::NUW))
            || ((signed < least || signed > greatest) && flags.contains(Flags::NSW));
        if broken { None } else { Some(unsigned) }
    };
    let exact =
        |result: i128, dropped: i128| (dropped == 0 || !flags.contains(Flags::EXACT)).then_some(result);
    let result = match op {
        Add => wrapping(ux + uy, sx + sy)?,
        Sub => wrapping(ux - uy, sx - sy)?,
        Mul => wrapping(ux.wrapping_mul(uy), sx * sy)?,
        UDiv | SDiv | URem | SRem if is_undefined(op, bits, x, y) => return None,
        UDiv => exact(ux / uy, ux % uy)?,
        SDiv => exact(sx / sy, sx % sy)?,
        URem => ux % uy,
        SRem => sx % sy,
        And => ux & uy,
        Or if x & y != 0 && flags.contains(Flags::DISJOINT) => return None,
        Or => ux | uy,
        Xor => ux ^ uy,
        Shl | LShr | AShr if y >= bits.into() => return None,
        Shl => wrapping(ux << y, sx << y)?,
        LShr => exact(ux >> y, ux & ((1 << y) - 1))?,
        AShr => exact(sx >> y, ux & ((1 << y) - 1))?,
        SMin => sx.min(sy),
        SMax => sx.max(sy),
        UMin => ux.min(uy),
        UMax => ux.max(uy),
        UAddSat => (ux + uy).min((1 << bits) - 1),
        SAddSat => (sx + sy).clamp(least, greatest),
        USubSat => (ux - uy).max(0),
        SSubSat => (sx - sy).clamp(least, greatest),
        UAvg => (ux + uy + 1) >> 1,
        UMulHi => ux.wrapping_mul(uy) >> bits,
        SMulHi => (sx * sy) >> bits,
        DotBytes => {
            let product = |by: u32| (ux >> by & 0xff) * i128::from((uy >> by) as i8);
            (product(0) + product(8)).clamp(i16::MIN.into(), i16::MAX.into())
        }
        DotHalves => {
            let (half, above) = (bits / 2, 128 - bits / 2);
            let low = |number: i128| number.checked_shl(above).map_or(0, |top| top >> above);
            low(sx) * low(sy) + (sx >> half) * (sy >> half)
        }
        _ => return None,
    };
    Some(truncate(result as u64, bits))
}

pub(super) fn funnel_shift(left: bool, bits: u32, high: u64, low: u64, amount: u64) -> u64 {
    let both = u128::from(high) << bits | u128::from(low);
    let amount = amount % u64::from(bits);
    let shifted = if left { both << amount >> bits } else { both >> amount };
    truncate(shifted as u64, bits)
}

pub(super) fn compare(predicate: Predicate, bits: u32, x: u64, y: u64) -> bool {
    use Predicate::*;
    match predicate {
        Eq => x == y,
        Ne => x != y,
        Ult => x < y,
        Ule => x <= y,
        Ugt => x > y,
        Uge => x >= y,
        Slt => sign_extend(x, bits) < sign_extend(y, bits),
        Sle => sign_extend(x, bits) <= sign_extend(y, bits),
        Sgt => sign_extend(x, bits) > sign_extend(y, bits),
        Sge => sign_extend(x, bits) >= sign_extend(y, bits),
        _ => false,
    }
}
