//! Divides integers without a divide instruction, which vector units lack or run a lane at a time.
//!
//! ```text
//! udiv %x, 10                =>    lshr (umulhi %x, 0xcccccccd), 3
//! udiv %x, (broadcast %d)    =>    %q = umulhi %x, (broadcast (udiv -1, %d)), or one more
//! sdiv %x, %y                =>    fptosi (fdiv (sitofp %x), (sitofp %y))
//! ```
//!
//! Every result is exact. No expansion is ever undefined, so a mask becomes a plain select.

use vplan_core::{
    Binary, Builder, Cast, Emit, Feature, Op, Plan, Predicate, Recipe, Target, Type, Unary, Value,
};

use super::{supersede, vector_recipes};
use crate::cleanup::hoist;
use crate::facts::Ranges;

pub(super) fn expand_divisions(plan: &mut Plan, target: &dyn Target) {
    let is_division = |recipe: &Recipe| matches!(recipe.op, Op::Binary(op) if op.is_division());
    let divisions =
        vector_recipes(plan, |recipe| is_division(recipe) && matches!(recipe.ty.bits(), 8 | 16 | 32 | 64));
    if !divisions.is_empty() {
        // A multiplier is computed beside the broadcast of its divisor.
        hoist(plan);
    }
    let mut ranges = Ranges::default();
    for value in divisions {
        let Recipe { op: Op::Binary(op), ty, mask, .. } = plan[value] else { continue };
        let [x, y] = plan[value].unpack();
        let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
        let [dividend, divisor] = [x, y].map(|operand| ranges.read(plan, operand, is_signed));
        let division = Division {
            x,
            y,
            ty,
            signed: dividend.low < 0 || divisor.low < 0,
            remainder: matches!(op, Binary::URem | Binary::SRem),
            largest: dividend.high.max(-dividend.low) as u128,
            largest_divisor: divisor.high.max(-divisor.low) as u128,
            target,
        };
        let result = match plan[y].op {
            Op::Const(0) | Op::Poison => None,
            Op::Const(_) => Some(division.by_constant(&mut Builder::before(plan, value))),
            Op::Splat => Some(division.by_invariant(plan, value)),
            _ => division.as_floats(&mut Builder::before(plan, value)),
        };
        if let Some(result) = result {
            let result = mask.map_or(result, |mask| Builder::before(plan, value).select(mask, result, x));
            supersede(plan, value, result);
        }
    }
}

struct Division<'a> {
    x: Value,
    y: Value,
    ty: Type,
    /// Whether an operand may be negative.
    signed: bool,
    remainder: bool,
    /// Bounds on the magnitudes of `x` and `y`.
    largest: u128,
    largest_divisor: u128,
    target: &'a dyn Target,
}

impl Division<'_> {
    /// The result, given the quotient.
    fn finish(&self, b: &mut Builder<'_>, quotient: Value) -> Value {
        if !self.remainder {
            return quotient;
        }
        let multiple = b.binary(Binary::Mul, quotient, self.y);
        b.binary(Binary::Sub, self.x, multiple)
    }

    fn by_constant(&self, b: &mut Builder<'_>) -> Value {
        use Binary::*;
        let (x, bits) = (self.x, self.ty.bits());
        let number = b.plan().as_signed(self.y).expect("it is a constant");
        let is_negative = self.signed && number < 0;
        let divisor =
            if is_negative { number.unsigned_abs() } else { vplan_core::truncate(number as u64, bits) };
        let quotient = if divisor.is_power_of_two() {
            if self.remainder && !self.signed {
                return b.binary_int(And, x, (divisor - 1) as i64);
            }
            let mut biased = x;
            if self.signed {
                let sign = b.binary_int(AShr, x, (bits - 1).into());
                let bias = b.binary_int(And, sign, (divisor - 1) as i64);
                biased = b.binary(Add, x, bias);
            }
            shifted(b, if self.signed { AShr } else { LShr }, biased, divisor.ilog2())
        } else if !self.signed && divisor.ilog2() == bits - 1 {
            let goes_once = b.compare(Predicate::Uge, x, self.y);
            b.cast(Cast::ZExt, goes_once, self.ty)
        } else {
            self.by_reciprocal(b, divisor.into())
        };
        let zero = b.constant(self.ty, 0);
        let quotient = if is_negative { b.binary(Sub, zero, quotient) } else { quotient };
        self.finish(b, quotient)
    }

    /// The quotient by a constant that is no power of two and lies below half the type's range.
    fn by_reciprocal(&self, b: &mut Builder<'_>, divisor: u128) -> Value {
        use Binary::*;
        let (x, bits) = (self.x, self.ty.bits());
        // Rounding the reciprocal up must add less than 1/divisor to the largest quotient.
        let is_precise = |scale: u128| (divisor - scale % divisor) * self.largest < scale;
        let shift =
            (0..).find(|shift| is_precise(1 << (bits + shift))).expect("the divisor's length is enough");
        let multiplier = (1u128 << (bits + shift)).div_ceil(divisor);
        let low_bits = b.constant(self.ty, multiplier as u64);
        let high = self.multiply_high(b, x, low_bits, self.signed);
        // A multiplier that is one bit too long acts as itself less 2^bits: add `x` back.
        let is_too_long = multiplier >> (bits - u32::from(self.signed)) != 0;
        if self.signed {
            let high = if is_too_long { b.binary(Add, high, x) } else { high };
            let (floor, sign) = (shifted(b, AShr, high, shift), shifted(b, AShr, x, bits - 1));
            b.binary(Sub, floor, sign)
        } else if is_too_long {
            let gap = b.binary(Sub, x, high);
            let half_gap = shifted(b, LShr, gap, 1);
            let mean = b.binary(Add, high, half_gap);
            shifted(b, LShr, mean, shift - 1)
        } else {
            shifted(b, LShr, high, shift)
        }
    }

    /// With the multiplier `(2^bits - 1) / divisor`, a quotient is right or one too small.
    fn by_invariant(&self, plan: &mut Plan, at: Value) -> Value {
        use Binary::*;
        let (lanes, divisor) = (self.ty.lanes().expect("it is a vector"), plan[self.y].first());
        // This runs even where the loop divides by nothing, so any divisor must do.
        let mut b = Builder::before(plan, self.y);
        let divisor = b.unary(Unary::Freeze, divisor);
        let divisor = if self.signed { b.unary(Unary::Abs, divisor) } else { divisor };
        let divisor = b.binary_int(UMax, divisor, 1);
        let all_ones = b.int(self.ty.element(), -1);
        let multiplier = b.binary(UDiv, all_ones, divisor);
        let [divisor, multiplier] = [divisor, multiplier].map(|scalar| b.splat(scalar, lanes));

        let b = &mut Builder::before(plan, at);
        let x = if self.signed { b.unary(Unary::Abs, self.x) } else { self.x };
        let estimate = self.multiply_high(b, x, multiplier, false);
        let multiple = b.binary(Mul, estimate, divisor);
        let rest = b.binary(Sub, x, multiple);
        let magnitude = if self.remainder {
            let less = b.binary(Sub, rest, divisor);
            b.binary(UMin, rest, less)
        } else {
            let is_short = b.compare(Predicate::Uge, rest, divisor);
            let minus_one = b.cast(Cast::SExt, is_short, self.ty);
            b.binary(Sub, estimate, minus_one)
        };
        if !self.signed {
            return magnitude;
        }
        let signs = if self.remainder { self.x } else { b.binary(Xor, self.x, self.y) };
        let sign = shifted(b, AShr, signs, self.ty.bits() - 1);
        let flipped = b.binary(Xor, magnitude, sign);
        b.binary(Sub, flipped, sign)
    }

    /// With a bit to spare in the significand, a quotient never rounds up to a whole number.
    fn as_floats(&self, b: &mut Builder<'_>) -> Option<Value> {
        // The float division would set the inexact flag.
        if self.target.has(Feature::StrictFloats) {
            return None;
        }
        let largest = self.largest.max(self.largest_divisor);
        let (float, _) =
            [(Type::F32, 23), (Type::F64, 52)].into_iter().find(|&(_, digits)| largest >> digits == 0)?;
        let (float, whole) =
            (self.ty.with_element(float), self.ty.with_element(Type::int(self.ty.bits().max(32))));
        let needs_top_bit = !self.signed && largest >> (whole.bits() - 1) != 0;
        let (there, back) =
            if needs_top_bit { (Cast::UiToFp, Cast::FpToUi) } else { (Cast::SiToFp, Cast::FpToSi) };
        if !self.target.supports(&Op::Cast(there), float, whole)
            || !self.target.supports(&Op::Binary(Binary::FDiv), float, float)
            || !self.target.supports(&Op::Cast(back), whole, float)
        {
            return None;
        }
        let [x, y] = [self.x, self.y].map(|operand| {
            let operand = b.resize(operand, whole, self.signed);
            b.cast(there, operand, float)
        });
        let quotient = b.binary(Binary::FDiv, x, y);
        let quotient = b.cast(back, quotient, whole);
        let quotient = b.resize(quotient, self.ty, false);
        Some(self.finish(b, quotient))
    }

    /// The high half of a product.
    fn multiply_high(&self, b: &mut Builder<'_>, x: Value, y: Value, signed: bool) -> Value {
        let (op, bits) = (if signed { Binary::SMulHi } else { Binary::UMulHi }, self.ty.bits());
        if bits == 64 {
            return multiply_high_by_halves(b, x, y, signed);
        }
        if bits > 8 && self.target.supports(&Op::Binary(op), self.ty, self.ty) {
            return b.binary(op, x, y);
        }
        let [x, y] = [x, y].map(|factor| crate::fold::resized(b, factor, 2 * bits, signed));
        let product = b.binary(Binary::Mul, x, y);
        let high = shifted(b, Binary::LShr, product, bits);
        b.resize(high, self.ty, false)
    }
}

/// The high half of a 64-bit product, from the four products of 32-bit halves.
fn multiply_high_by_halves(b: &mut Builder<'_>, x: Value, y: Value, signed: bool) -> Value {
    use Binary::*;
    let halves = |b: &mut Builder<'_>, x| (b.binary_int(And, x, u32::MAX.into()), shifted(b, LShr, x, 32));
    let multiply_add = |b: &mut Builder<'_>, x, y, z| {
        let product = b.binary(Mul, x, y);
        b.binary(Add, product, z)
    };
    let ((x_low, x_high), (y_low, y_high)) = (halves(b, x), halves(b, y));
    let lowest = b.binary(Mul, x_low, y_low);
    let carry = shifted(b, LShr, lowest, 32);
    let first = multiply_add(b, x_high, y_low, carry);
    let (first_low, first_high) = halves(b, first);
    let second = multiply_add(b, x_low, y_high, first_low);
    let second_high = shifted(b, LShr, second, 32);
    let highest = multiply_add(b, x_high, y_high, first_high);
    let mut high = b.binary(Add, highest, second_high);
    // Read as unsigned, a negative factor is 2^64 too large.
    for (factor, other) in [(x, y), (y, x)].into_iter().filter(|_| signed) {
        let sign = shifted(b, AShr, factor, 63);
        let excess = b.binary(And, sign, other);
        high = b.binary(Sub, high, excess);
    }
    high
}

fn shifted(b: &mut Builder<'_>, op: Binary, x: Value, by: u32) -> Value {
    if by == 0 { x } else { b.binary_int(op, x, by.into()) }
}
