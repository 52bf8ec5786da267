//! Divides floats by an invariant through its reciprocal, where `arcp` permits that.
//!
//! ```text
//! %q = fdiv arcp %x, (splat %d)    =>    %q = fmul %x, (splat (fdiv 1.0, %d))
//! ```

use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Recipe};

use super::{supersede, vector_recipes};

pub(super) fn multiply_by_reciprocals(plan: &mut Plan) {
    let wanted = |recipe: &Recipe| {
        let is_free = recipe.op == Op::Binary(Binary::FDiv) && recipe.flags.contains(Flags::ARCP);
        is_free && recipe.mask.is_none() && recipe.ty.bits() >= 32 && plan[recipe.divisor()].op == Op::Splat
    };
    for quotient in vector_recipes(plan, wanted) {
        let Recipe { ty, flags, .. } = plan[quotient];
        let [x, divisors] = plan[quotient].unpack();
        let (divisor, flags) = (plan[divisors].first(), flags - Flags::POISONING);
        let mut b = Builder::before(plan, quotient);
        let one = b.float(ty.element(), 1.0);
        let reciprocal = b.binary_with(Binary::FDiv, one, divisor, flags);
        let reciprocal = b.splat(reciprocal, ty.lanes().expect("it is a vector"));
        let product = b.binary_with(Binary::FMul, x, reciprocal, flags);
        supersede(plan, quotient, product);
    }
}
