//! Converts floats to integers with saturation, as Rust's `as` does, where no vector instruction does.
//!
//! ```text
//! %r = fptouisat <vf x i8> %x    =>    %low = pickmax 0.0, %x
//!                                      %in = pickmin %low, 255.0
//!                                      %r = trunc (fptosi <vf x i32> %in)
//! ```

use vplan_core::{
    Binary, Builder, Cast, Emit, Flags, Op, Plan, Predicate, Recipe, Target, Type, float_promises,
};

use super::{supersede, vector_recipes};
use crate::facts::Range;

pub(super) fn expand_saturating_casts(plan: &mut Plan, target: &dyn Target) {
    let is_lacking = |recipe: &Recipe| {
        matches!(recipe.op, Op::Cast(Cast::FpToSiSat | Cast::FpToUiSat))
            && plan.ty(recipe.first()).bits() >= 32
            && !recipe.flags.contains(Flags::REPLICATE)
            && !target.supports(&recipe.op, recipe.ty, plan.ty(recipe.first()))
            && target.supports(&Op::Cast(Cast::FpToSi), recipe.ty, plan.ty(recipe.first()))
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
