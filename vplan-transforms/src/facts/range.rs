//! The least and greatest value of an integer.

use vplan_core::{Binary, Cast, Flags, Op, Plan, Predicate, Unary, Value, sign_extend};

use super::DEPTH;

/// Bounds on every lane of an integer that is not poison, read as a signed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Range {
    /// Every signed or unsigned number of `bits` bits.
    pub(crate) fn full(bits: u32, signed: bool) -> Self {
        let half = 1 << (bits - 1);
        if signed { Self { low: -half, high: half - 1 } } else { Self { low: 0, high: 2 * half - 1 } }
    }

    pub(crate) fn fits(self, bits: u32, signed: bool) -> bool {
        let full = Self::full(bits, signed);
        self.is_within(full.low, full.high)
    }

    pub(crate) fn is_within(self, low: i128, high: i128) -> bool {
        low <= self.low && self.high <= high
    }

    /// The bounds when the `bits` bits are read as a `signed` number, or an unsigned one.
    pub(crate) fn read(self, bits: u32, signed: bool) -> Self {
        if signed || self.low >= 0 { self } else { Self::full(bits, false) }
    }

    /// The least range that holds each of `ranges`.
    pub(crate) fn spanning_all(ranges: impl IntoIterator<Item = Self>) -> Self {
        let union = |a: Self, b: Self| Self { low: a.low.min(b.low), high: a.high.max(b.high) };
        ranges.into_iter().reduce(union).unwrap_or(Self { low: 0, high: 0 })
    }

    pub(crate) fn spanning(numbers: &[i128]) -> Self {
        let (low, high) =
            numbers.iter().fold((i128::MAX, i128::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        Self { low, high }
    }

    /// The result of comparing any number of the range with `against`, if it is the same for all.
    pub(crate) fn decides(self, predicate: Predicate, against: i128) -> Option<bool> {
        use Predicate::*;
        let (always, never) = match predicate {
            Eq => (self.is_within(against, against), !(self.low..=self.high).contains(&against)),
            Ult | Slt => (self.high < against, self.low >= against),
            Ugt | Sgt => (self.low > against, self.high <= against),
            _ => return self.decides(predicate.inverse(), against).map(|holds| !holds),
        };
        (always || never).then_some(always)
    }

    /// The minimum or maximum on `bits` bits that does what the wider `op` does to numbers of this
    /// range, and whether its result is to be extended by its sign.
    pub(crate) fn narrow_extremum(self, op: Binary, bits: u32) -> Option<(Binary, bool)> {
        use Binary::*;
        match op {
            SMin | UMin if self.fits(bits, false) => Some((UMin, false)),
            SMax | UMax if self.fits(bits, false) => Some((UMax, false)),
            SMin | SMax if self.fits(bits, true) => Some((op, true)),
            _ => None,
        }
    }

    /// The range of `value`, from the few recipes above it.
    pub(crate) fn of(plan: &Plan, value: Value) -> Self {
        fn at_depth(plan: &Plan, value: Value, depth: u32) -> Range {
            match depth {
                0 => Range::full(plan.ty(value).bits(), true),
                _ => Range::derive(plan, value, &mut |operand| at_depth(plan, operand, depth - 1)),
            }
        }
        at_depth(plan, value, DEPTH)
    }

    /// The range of `value`, given the ranges of its integer operands.
    pub(crate) fn derive(plan: &Plan, value: Value, range: &mut dyn FnMut(Value) -> Self) -> Self {
        let recipe = &plan[value];
        let bits = recipe.ty.bits();
        let derived = match (&recipe.op, &recipe.operands[..]) {
            (&Op::Binary(op), &[x, y]) => {
                let x = range(x);
                let kept = recipe.mask.map(|_| x);
                Self::binary(op, x, range(y), bits)
                    .map(|active| Self::spanning_all(kept.into_iter().chain([active])))
            }
            (Op::Poison, _) => Some(Self::spanning(&[0])),
            (Op::ConstVector(lanes), _) => {
                let lane = |&lane: &u64| Self::spanning(&[sign_extend(lane, bits).into()]);
                Some(Self::spanning_all(lanes.iter().flatten().map(lane)))
            }
            (Op::Permute | Op::Deinterleave(_) | Op::Reverse | Op::Extract, &[x, ..]) => Some(range(x)),
            (
                Op::Reduce(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) | Op::Insert,
                &[x, y, ..],
            ) => Some(Self::spanning_all([range(x), range(y)])),
            (Op::Splice | Op::Interleave | Op::Shuffle(_) | Op::Concat, all) => {
                Some(Self::spanning_all(all.iter().map(|&x| range(x))))
            }
            (Op::Const(_), _) => plan.as_signed(value).map(|c| Self::spanning(&[c.into()])),
            (Op::Splat | Op::Cast(Cast::SExt | Cast::Trunc), &[x]) => Some(range(x)),
            (Op::Cast(Cast::ZExt), &[x]) => {
                let x = range(x).read(plan.ty(x).bits(), recipe.flags.contains(Flags::NNEG));
                Some(Self { low: x.low.max(0), high: x.high.max(0) })
            }
            (Op::Select, &[_, x, y]) => {
                let (x, y) = (range(x), range(y));
                Some(Self::spanning(&[x.low, x.high, y.low, y.high]))
            }
            (Op::Unary(Unary::Abs), &[x]) => {
                let x = range(x);
                Some(Self { low: 0, high: x.high.max(-x.low) })
            }
            (Op::Unary(Unary::Ctpop | Unary::Ctlz | Unary::Cttz), _) => {
                Some(Self { low: 0, high: bits.into() })
            }
            _ => None,
        };
        derived.filter(|range| range.fits(bits, true)).unwrap_or(Self::full(bits, true))
    }

    fn binary(op: Binary, x: Self, y: Self, bits: u32) -> Option<Self> {
        let corners = |f: fn(i128, i128) -> i128, x: Self, y: Self| {
            Self::spanning(&[f(x.low, y.low), f(x.low, y.high), f(x.high, y.low), f(x.high, y.high)])
        };
        let (ux, uy) = (x.read(bits, false), y.read(bits, false));
        let by = Self { low: uy.low.min(63), high: uy.high.min(i128::from(bits) - 1) };
        Some(match op {
            Binary::Add => corners(|x, y| x + y, x, y),
            Binary::Sub => corners(|x, y| x - y, x, y),
            Binary::Mul => corners(|x, y| x * y, x, y),
            Binary::Shl => corners(|x, y| x << y, x, by),
            Binary::AShr => corners(|x, y| x >> y, x, by),
            Binary::LShr => corners(|x, y| x >> y, ux, by),
            Binary::SMin => corners(i128::min, x, y),
            Binary::SMax => corners(i128::max, x, y),
            Binary::UMin => corners(i128::min, ux, uy),
            Binary::UMax => corners(i128::max, ux, uy),
            Binary::UMulHi if bits <= 32 => Self { low: 0, high: (ux.high * uy.high) >> bits },
            Binary::SMulHi => {
                let product = corners(|x, y| x * y, x, y);
                Self { low: product.low >> bits, high: product.high >> bits }
            }
            Binary::UDiv => Self { low: 0, high: ux.high / uy.low.max(1) },
            Binary::URem => Self { low: 0, high: ux.high.min(uy.high - 1).max(0) },
            Binary::SDiv if y.low > 0 => corners(|x, y| x / y, x, y),
            Binary::SRem => {
                let most = (y.high.max(-y.low) - 1).max(0);
                Self { low: x.low.clamp(-most, 0), high: x.high.clamp(0, most) }
            }
            Binary::And if x.low >= 0 || y.low >= 0 => Self { low: 0, high: ux.high.min(uy.high) },
            Binary::And | Binary::Or | Binary::Xor => {
                let magnitude =
                    (x.high.max(y.high).max(!x.low).max(!y.low) as u128 + 1).next_power_of_two() as i128;
                Self { low: if x.low.min(y.low) < 0 { -magnitude } else { 0 }, high: magnitude - 1 }
            }
            _ => return None,
        })
    }
}
