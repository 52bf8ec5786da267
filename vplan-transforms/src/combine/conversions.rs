//! Converts floats to integers with saturation, as Rust's `as` does, where no vector instruction does;
//! and to 32 bits at once where only those of 64 are kept, as of C's `lrintf`.
//!
//! ```text
//! %r = fptouisat <vf x i8> %x    =>    %low = pickmax 0.0, %x
//!                                      %in = pickmin %low, 255.0
//!                                      %r = trunc (fptosi <vf x i32> %in)
//! ```

use vplan_core::{
    Binary, Builder, Cast, Emit, Flags, Op, Plan, Predicate, Recipe, Target, Type, Unary, float_promises,
};

use super::{supersede, vector_recipes};
use crate::facts::Range;
use crate::floats::FloatRules;
use crate::pattern::{Pattern, any, cast, trunc, unary};

pub(super) fn expand_saturating_casts(plan: &mut Plan, target: &dyn Target) {
    let is_lacking = |recipe: &Recipe| {
        let is_unsigned = recipe.op == Op::Cast(Cast::FpToUiSat) && recipe.ty.bits() >= 32;
        let plain = Op::Cast(if is_unsigned { Cast::FpToUi } else { Cast::FpToSi });
        matches!(recipe.op, Op::Cast(Cast::FpToSiSat | Cast::FpToUiSat))
            && plan.ty(recipe.first()).bits() >= 32
            && !recipe.flags.contains(Flags::REPLICATE)
            && !target.supports(&recipe.op, recipe.ty, plan.ty(recipe.first()))
            && target.supports(&Op::Cast(Cast::FpToSi), recipe.ty, plan.ty(recipe.first()))
            && target.supports(&plain, recipe.ty.element(), plan.ty(recipe.first()).element())
    };
    for cast in vector_recipes(plan, is_lacking) {
        let (x, ty, signed) = (plan[cast].first(), plan.ty(cast), plan[cast].op == Op::Cast(Cast::FpToSiSat));
        let (float, Range { low, high }) = (plan.ty(x), Range::full(ty.bits(), signed));
        let mut b = Builder::before(plan, cast);
        // The greatest float that is no greater than `high`: the bound without the bits that do not fit.
        let digits = if float.bits() == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let lost = (ty.bits() - u32::from(signed)).saturating_sub(digits);
        let [least, most] = [low, high >> lost << lost].map(|bound| b.float(float, bound as f64));
        // A NaN keeps the first operand, and so becomes the least integer.
        let within = b.binary(Binary::PickMax, least, x);
        let within = b.binary(Binary::PickMin, within, most);
        let mut result = match ty.bits() {
            ..32 => b.cast(Cast::FpToSi, within, Type::I32),
            _ => b.cast(if signed { Cast::FpToSi } else { Cast::FpToUi }, within, ty),
        };
        if lost > 0 {
            let (is_over, high) = (b.compare(Predicate::FOgt, x, most), b.int(b.ty(result), high as i64));
            result = b.select(is_over, high, result);
        }
        if signed && !float_promises(target).contains(Flags::NNAN) {
            let (is_number, zero) = (b.compare(Predicate::FOrd, x, x), b.int(b.ty(result), 0));
            result = b.select(is_number, result, zero);
        }
        let result = b.resize(result, ty, signed);
        supersede(plan, cast, result);
    }
}

/// The low 32 bits of a whole float stay as they are when the nearest multiple of 2^32 is taken from
/// it, which is exact. A single that is not whole is less than 2^23, and that multiple is 0.
pub(super) fn narrow_truncated_casts(plan: &mut Plan, target: &dyn Target) {
    const WRAP: f64 = (1u64 << 32) as f64;
    let converted = cast(Cast::FpToSi, any).used_once();
    let low_bits = trunc(unary(Unary::Freeze, converted).used_once().or(converted));
    for cut in vector_recipes(plan, |recipe| recipe.op == Op::Cast(Cast::Trunc) && recipe.ty.bits() <= 32) {
        let is_long = plan.ty(plan[cut].first()).bits() == 64 && !FloatRules::of(target).is_strict;
        let Some(x) = low_bits.of(plan, cut).filter(|&x| is_long && plan.ty(x).bits() == 32) else {
            continue;
        };
        let (ty, float, mut b) = (plan.ty(cut), plan.ty(x), Builder::before(plan, cut));
        let [down, up, edge, least] =
            [1.0 / WRAP, WRAP, WRAP / 2.0, -WRAP / 2.0].map(|it| b.float(float, it));
        let turns = b.binary(Binary::FMul, x, down);
        let turns = b.unary(Unary::RoundEven, turns);
        let multiple = b.binary(Binary::FMul, turns, up);
        let rest = b.binary(Binary::FSub, x, multiple);
        // Of the remainders only 2^31 does not fit, which has the bits of the least. A NaN gives 0,
        // as the low bits of a scalar conversion do on x86 and Arm.
        let (fits, is_edge) =
            (b.compare(Predicate::FOlt, rest, edge), b.compare(Predicate::FOeq, rest, edge));
        let zero = b.float(float, 0.0);
        let other = b.select(is_edge, least, zero);
        let rest = b.select(fits, rest, other);
        let bits = b.cast(Cast::FpToSi, rest, Type::I32);
        let bits = b.unary(Unary::Freeze, bits);
        let bits = b.resize(bits, ty, true);
        supersede(plan, cut, bits);
    }
}
