//! The contract with a back end: a finished plan holds the core, and what its [`Target`] admits.

use super::{Invariant, VerifyError, verify};
use crate::{
    AccessForm, Binary, Cast, DataLayout, Feature, Flags, Lanes, Op, Plan, Recipe, Target, Type, Unary,
};

/// Checks that `plan` is valid, and that the back end of `target` [can emit](can_emit) every recipe.
pub fn verify_for(plan: &Plan, target: &dyn Target) -> Result<(), VerifyError> {
    verify(plan)?;
    let mut recipes = plan.blocks().flat_map(|block| plan.recipes(block));
    match recipes.find(|&value| !can_emit(plan, &plan[value], target)) {
        Some(value) => {
            let detail = format!("it is not in the core, and `{}` does not support it", target.name());
            Err(Invariant::Target.broken_by(plan, value, detail))
        }
        None => Ok(()),
    }
}

/// Whether `recipe`, whose inputs are values of `plan`, is in the core or supported by `target`, on
/// types that the target [holds](holds_type). `docs/embedding.md` lists the core.
pub fn can_emit(plan: &Plan, recipe: &Recipe, target: &dyn Target) -> bool {
    let mut has_vectors = false;
    for ty in recipe.inputs().map(|input| plan.ty(input)).chain([recipe.ty]).filter(|ty| ty.is_vector()) {
        if !holds_type(target, plan.layout(), ty) {
            return false;
        }
        has_vectors = true;
    }
    let last = recipe.operands.last().map_or(recipe.ty, |&last| plan.ty(last));
    let is_supported = || target.supports(&recipe.op, recipe.ty, last);
    match (&recipe.op, &recipe.operands[..]) {
        _ if recipe.flags.contains(Flags::REPLICATE) => false,
        (Op::Load | Op::Store, _) if AccessForm::row_length(plan, recipe) > 1 => false,
        (Op::Load | Op::Store, _) => {
            let (form, data) = AccessForm::of(plan, recipe);
            (form == AccessForm::Plain && !has_vectors)
                || target.supports_access(form, data, recipe.op == Op::Store)
        }
        (Op::Opaque(opaque), _) => {
            recipe.mask.is_none() || opaque.variants.iter().any(|variant| variant.masked)
        }
        _ if recipe.mask.is_some() => false,
        (Op::Phi | Op::Unary(Unary::Freeze) | Op::Splat, _) => true,
        (Op::Extract | Op::Insert, &[.., lane]) => {
            plan.as_const(lane).is_some() || target.has(Feature::AnyVectorType)
        }
        (Op::Shuffle(_), _) => {
            let is_within_registers = recipe.ty == last && !last.is_bool();
            is_within_registers || target.has(Feature::AnyVectorType) || is_supported()
        }
        (op, _) => op.is_terminator() || (!has_vectors && is_core_on_scalars(op)) || is_supported(),
    }
}

/// The scalar operations that guards, counts and the ends of inductions are made of.
fn is_core_on_scalars(op: &Op) -> bool {
    use Binary::*;
    use Cast::*;
    matches!(
        op,
        Op::Binary(Add | Sub | Mul | UDiv | URem | And | Or | Xor | Shl | LShr | AShr | FAdd | FSub | FMul)
            | Op::Cast(Trunc | ZExt | SExt | PtrToInt | Bitcast | SiToFp | UiToFp)
            | Op::Compare(_)
            | Op::Select
            | Op::PtrAdd(_)
    )
}

/// Whether the back end of `target` has values of type `ty`.
///
/// Without [`Feature::AnyVectorType`] a vector fills one register, and a mask has as many lanes as
/// such a vector. Shorter ones are held only where the target supports an [`Op::Part`] that gives them.
pub fn holds_type(target: &dyn Target, layout: DataLayout, ty: Type) -> bool {
    let Some(lanes) = ty.lanes() else { return true };
    let Some(count) = lanes.as_fixed() else {
        return !lanes.is_symbolic() && target.scalable_bits().is_some();
    };
    let register = target.vector_bits();
    let lane = if ty.is_bool() { (register / count).clamp(8, 64) } else { layout.bits(ty) };
    let fits = count.is_power_of_two() && matches!(lane, 8 | 16 | 32 | 64) && count * lane <= register;
    let is_taken_short = || {
        let whole = ty.with_lanes(Lanes::fixed((register / lane).min(Lanes::MAX)));
        target.supports(&Op::Part(0), ty, whole)
    };
    (fits && count * lane == register) || target.has(Feature::AnyVectorType) || (fits && is_taken_short())
}
