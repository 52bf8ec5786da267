//! What the function at hand permits of the floats that a transform makes up or folds away.

use vplan_core::{Binary, Cast, Feature, Flags, Op, Plan, Recipe, Target, Type, Unary, float_promises};

/// The target's rules for floats.
#[derive(Clone, Copy, Default)]
pub(crate) struct FloatRules {
    promises: Flags,
    /// [`Feature::StrictFloats`].
    pub(crate) is_strict: bool,
}

impl FloatRules {
    pub(crate) fn of(target: &dyn Target) -> Self {
        Self { promises: float_promises(target), is_strict: target.has(Feature::StrictFloats) }
    }

    /// The identity of `op`, unless it is a NaN or an infinity that the function rules out. Only a
    /// minimum or a maximum has such a one, and there any of its terms serves in its place.
    pub(crate) fn identity(self, op: Binary, ty: Type, flags: Flags) -> Option<u64> {
        op.identity(ty, flags).filter(|&bits| Some(bits) == op.identity(ty, flags | self.promises))
    }

    /// Whether `recipe` must run as it stands, for the flag that it raises or the NaN that it makes.
    #[inline]
    pub(crate) fn observes(self, plan: &Plan, recipe: &Recipe) -> bool {
        self.is_strict
            && (computes_on_floats(plan, recipe)
                || matches!(recipe.op, Op::Cast(Cast::SiToFp | Cast::UiToFp)))
    }
}

/// Whether `recipe` reads floats as numbers, and so may raise the invalid flag. Others only move bits.
pub(crate) fn computes_on_floats(plan: &Plan, recipe: &Recipe) -> bool {
    match recipe.op {
        Op::Unary(Unary::Freeze | Unary::FNeg | Unary::FAbs) | Op::Binary(Binary::CopySign) => false,
        Op::Cast(Cast::Bitcast) => false,
        Op::Unary(_)
        | Op::Binary(_)
        | Op::Ternary(_)
        | Op::Compare(_)
        | Op::Cast(_)
        | Op::Reduce(_)
        | Op::Scan(_) => plan.ty(recipe.first()).is_float(),
        _ => false,
    }
}
