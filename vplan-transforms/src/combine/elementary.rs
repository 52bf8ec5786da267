//! Computes exponentials, logarithms, sines and cosines with a few multiply-adds, where `afn` permits an
//! approximation and there is no vector library.
//!
//! ```text
//! exp %x    =>    2^n * series(r),            where x = n * ln 2 + r
//! log %x    =>    n * ln 2 + 2 * atanh(s),    where x = 2^n * (1 + s) / (1 - s)
//! sin %x    =>    series(t),                  where x = (n + t) * 2π
//! ```
//!
//! Results are within four units in the last place. Subnormals, zeros, infinities and NaNs give what
//! the library gives, unless a flag rules them out.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E, TAU};

use vplan_core::{Binary, Builder, Cast, Emit, Feature, Flags, Op, Plan, Predicate, Recipe};
use vplan_core::{Target, Ternary, Type, Unary, Value, float_promises};

use super::{supersede, vector_recipes};

/// The leading bits of ln 2, few enough that a multiple by any exponent is exact, and the rest.
const LN_2_HEAD: f64 = 355.0 / 512.0;
const LN_2_TAIL: f64 = -2.121_944_400_546_905_8e-4;

/// The first 196 bits of 1/2π after the point, 28 at a time, so that a product with a single is exact
/// as a double. The greatest single has 128 bits before its point.
const TURNS: [u32; 7] = [0x28be60d, 0xb939105, 0x4a7f09d, 0x5f47d4d, 0x377036d, 0x8a5664f, 0x10e4107];

/// The first 128 bits of π, 32 at a time, so that a multiple by up to 2^21 halves is exact.
const HALF_TURN: [u32; 4] = [0xc90f_daa2, 0x2168_c234, 0xc4c6_628b, 0x80dc_1cd1];

/// The greatest angle of a double that those bits reduce. The library does greater ones.
const MAX_ANGLE: f64 = 1e6;

pub(super) fn approximate_functions(plan: &mut Plan, target: &dyn Target) {
    use Unary::*;
    if target.has(Feature::VectorMath) || target.has(Feature::StrictFloats) {
        return;
    }
    let wanted = |recipe: &Recipe| {
        let is_wave = matches!(recipe.op, Op::Unary(Sin | Cos));
        let doubles = recipe.ty.with_element(Type::F64);
        (matches!(recipe.op, Op::Unary(Exp | Exp2 | Log | Log2 | Log10))
            || (is_wave && target.supports(&Op::Binary(Binary::FMul), doubles, doubles)))
            && recipe.flags.contains(Flags::AFN)
            && recipe.ty.bits() >= 32
            && target.supports(&Op::Binary(Binary::FDiv), recipe.ty, recipe.ty)
    };
    for value in vector_recipes(plan, wanted) {
        let Recipe { op: Op::Unary(op), ty, flags, .. } = plan[value] else { continue };
        let (x, flags) = (plan[value].first(), flags | float_promises(target));
        let format = if ty.bits() == 32 { &SINGLE } else { &DOUBLE };
        let mut floats = Floats { b: Builder::before(plan, value), ty, format };
        let result = match op {
            Exp | Exp2 => floats.exp(op, x),
            Sin | Cos if ty.bits() == 32 => floats.wave(op, x),
            Sin | Cos => floats.long_wave(op, x),
            _ => floats.log(op, x, flags),
        };
        supersede(plan, value, result);
    }
}

/// A float format, and how many terms of each series its precision needs.
struct Format {
    fraction_bits: i32,
    bias: i32,
    exp_terms: u32,
    log_terms: u32,
}

const SINGLE: Format = Format { fraction_bits: 23, bias: 127, exp_terms: 7, log_terms: 5 };
const DOUBLE: Format = Format { fraction_bits: 52, bias: 1023, exp_terms: 13, log_terms: 10 };

struct Floats<'p> {
    b: Builder<'p>,
    ty: Type,
    format: &'static Format,
}

impl Floats<'_> {
    fn number(&mut self, number: f64) -> Value {
        self.b.float(self.ty, number)
    }

    fn with(&mut self, op: Binary, x: Value, number: f64) -> Value {
        let y = self.number(number);
        self.b.binary(op, x, y)
    }

    fn multiply_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.b.op(Op::Ternary(Ternary::FMulAdd), self.ty, &[x, y, z])
    }

    /// `x * factor + z`.
    fn scale_add(&mut self, x: Value, factor: f64, z: Value) -> Value {
        let factor = self.number(factor);
        self.multiply_add(x, factor, z)
    }

    fn bits_of(&mut self, x: Value) -> Value {
        self.b.bitcast(x, self.ty.with_element(Type::int(self.ty.bits())))
    }

    /// The polynomial in `x` with `terms` coefficients.
    fn series(&mut self, x: Value, terms: u32, coefficient: impl Fn(u32) -> f64) -> Value {
        let highest = self.number(coefficient(terms - 1));
        (0..terms - 1).rev().fold(highest, |sum, power| {
            let next = self.number(coefficient(power));
            self.multiply_add(sum, x, next)
        })
    }

    /// `instead` where `x` compares so with `bound`, and elsewhere `usual`.
    fn except(
        &mut self,
        usual: Value,
        (x, predicate, bound): (Value, Predicate, f64),
        instead: f64,
    ) -> Value {
        let (bound, instead) = (self.number(bound), self.number(instead));
        let holds = self.b.compare(predicate, x, bound);
        self.b.select(holds, instead, usual)
    }

    fn exp(&mut self, op: Unary, x: Value) -> Value {
        use Binary::*;
        let Format { fraction_bits, bias, exp_terms, .. } = *self.format;
        let to_base_two = if op == Unary::Exp { LOG2_E } else { 1.0 };
        // Past these bounds the result is infinite or zero. A NaN passes through.
        let x = self.with(PickMin, x, f64::from(bias + 2) / to_base_two);
        let x = self.with(PickMax, x, f64::from(-bias - fraction_bits - 2) / to_base_two);
        // Adding this rounds to a whole number, and leaves it in the low bits with two biases.
        let rounder = self.number(1.5 * 2f64.powi(fraction_bits) + f64::from(2 * bias));
        let rounded = self.scale_add(x, to_base_two, rounder);
        let n = self.b.binary(FSub, rounded, rounder);
        let (rest, unit) = if op == Unary::Exp {
            let coarse = self.scale_add(n, -LN_2_HEAD, x);
            (self.scale_add(n, -LN_2_TAIL, coarse), 1.0)
        } else {
            (self.b.binary(FSub, x, n), LN_2)
        };
        let power = self.series(rest, exp_terms, |power| (1..=power).map(|k| unit / f64::from(k)).product());
        // 2^n may be no normal number, but each of its halves is.
        let exponent = self.bits_of(rounded);
        let first = self.b.binary_int(LShr, exponent, 1);
        let second = self.b.binary(Sub, exponent, first);
        [first, second].into_iter().fold(power, |product, half| {
            let scale = self.b.binary_int(Shl, half, fraction_bits.into());
            let scale = self.b.bitcast(scale, self.ty);
            self.b.binary(FMul, product, scale)
        })
    }

    /// `x` less the nearest whole number.
    fn fraction(&mut self, x: Value) -> Value {
        let whole = self.b.unary(Unary::RoundEven, x);
        self.b.binary(Binary::FSub, x, whole)
    }

    fn wave(&mut self, op: Unary, x: Value) -> Value {
        use Binary::*;
        let (singles, wide) = (self.ty, self.b.cast(Cast::FpExt, x, Type::F64));
        self.ty = self.b.ty(wide);
        // The angle in turns, within ±1/2. A cosine is the sine of a quarter turn more.
        let mut turns = self.number(if op == Unary::Cos { 0.25 } else { 0.0 });
        for (nth, bits) in (1..).zip(TURNS) {
            let part = self.with(FMul, wide, f64::from(bits) * 0.5f64.powi(28 * nth));
            let part = self.fraction(part);
            turns = self.b.binary(FAdd, turns, part);
        }
        let turns = self.fraction(turns);
        // The sine is symmetric about a quarter turn.
        let (size, half) = (self.b.unary(Unary::FAbs, turns), self.number(0.5));
        let mirrored = self.b.binary(FSub, half, size);
        let size = self.b.binary(PickMin, size, mirrored);
        let turns = self.b.binary(CopySign, size, turns);
        let angle = self.with(FMul, turns, TAU);
        self.ty = singles;
        let angle = self.b.cast(Cast::FpTrunc, angle, singles);
        let result = self.sine(angle, 7);
        // A sum loses the sign of a zero.
        let is_zero = self.b.compare_int(Predicate::FOeq, x, 0);
        if op == Unary::Sin { self.b.select(is_zero, x, result) } else { result }
    }

    /// The sine of an `angle` within a quarter turn.
    fn sine(&mut self, angle: Value, terms: u32) -> Value {
        let square = self.b.binary(Binary::FMul, angle, angle);
        let coefficient = |power| (1..=power).map(|k| -1.0 / f64::from(2 * k * (2 * k + 1))).product();
        let series = self.series(square, terms, coefficient);
        self.b.binary(Binary::FMul, angle, series)
    }

    /// With a whole `k`, `sin(kπ + r)` and `cos((k - 1/2)π + r)` are both `sin r`, negated if `k` is odd.
    fn long_wave(&mut self, op: Unary, x: Value) -> Value {
        use Binary::*;
        let phase = if op == Unary::Cos { 0.5 } else { 0.0 };
        // Adding this rounds to a whole number, and leaves it in the low bits.
        let (rounder, shift) = (1.5 * 2f64.powi(self.format.fraction_bits), self.number(phase));
        let half_turns = self.scale_add(x, FRAC_1_PI, shift);
        let rounded = self.with(FAdd, half_turns, rounder);
        let whole = self.with(FSub, rounded, rounder);
        let (times, mut angle) = (self.with(FSub, whole, phase), x);
        for (nth, bits) in (0..).zip(HALF_TURN) {
            angle = self.scale_add(times, -f64::from(bits) * 0.5f64.powi(30 + 32 * nth), angle);
        }
        let (sine, count) = (self.sine(angle, 11), self.bits_of(rounded));
        let (sine, sign) = (self.bits_of(sine), self.b.binary_int(Shl, count, 63));
        let near = self.b.binary(Xor, sine, sign);
        let near = self.b.bitcast(near, self.ty);
        // `skip-idle-arms` branches around the call.
        let (size, most) = (self.b.unary(Unary::FAbs, x), self.number(MAX_ANGLE));
        let (is_far, far) = (self.b.compare(Predicate::FUgt, size, most), self.b.unary(op, x));
        self.b.select(is_far, far, near)
    }

    fn log(&mut self, op: Unary, x: Value, flags: Flags) -> Value {
        use Binary::*;
        let Format { fraction_bits, bias, log_terms, .. } = *self.format;
        let least_normal = self.number(2f64.powi(1 - bias));
        let is_subnormal = self.b.compare(Predicate::FOlt, x, least_normal);
        let enlarged = self.with(FMul, x, 2f64.powi(fraction_bits));
        let normal = self.b.select(is_subnormal, enlarged, x);
        // Counting from 1/√2 puts the significand between that and √2.
        let origin = self.number(FRAC_1_SQRT_2);
        let origin = self.b.plan().as_signed(origin).expect("it is a constant");
        let bits = self.bits_of(normal);
        let offset = self.b.binary_int(Sub, bits, origin);
        let fraction = self.b.binary_int(And, offset, (1 << fraction_bits) - 1);
        let significand = self.b.binary_int(Add, fraction, origin);
        let significand = self.b.bitcast(significand, self.ty);
        let exponent = self.b.binary_int(AShr, offset, fraction_bits.into());
        let exponent = self.b.resize(exponent, Type::I32, true);
        let n = self.b.cast(Cast::SiToFp, exponent, self.ty);
        let lessened = self.with(FSub, n, fraction_bits.into());
        let n = self.b.select(is_subnormal, lessened, n);

        let (of_two, of_e) = match op {
            Unary::Log => (LN_2, 1.0),
            Unary::Log2 => (1.0, LOG2_E),
            _ => (LOG10_2, LOG10_E),
        };
        let (above, sum) = (self.with(FSub, significand, 1.0), self.with(FAdd, significand, 1.0));
        let s = self.b.binary(FDiv, above, sum);
        let square = self.b.binary(FMul, s, s);
        let series = self.series(square, log_terms, |power| 2.0 * of_e / f64::from(2 * power + 1));
        let small = self.b.binary(FMul, s, series);
        let mut result = self.scale_add(n, of_two, small);
        if !flags.contains(Flags::NINF) {
            result = self.except(result, (x, Predicate::FOeq, 0.0), f64::NEG_INFINITY);
            result = self.except(result, (x, Predicate::FOeq, f64::INFINITY), f64::INFINITY);
        }
        if !flags.contains(Flags::NNAN) {
            result = self.except(result, (x, Predicate::FUlt, 0.0), f64::NAN);
        }
        result
    }
}
