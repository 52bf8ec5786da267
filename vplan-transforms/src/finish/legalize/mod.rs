//! Fits vectors to the registers of a host that lacks [`Feature::AnyVectorType`].
//!
//! Afterwards every vector fills one register, and a mask has as many lanes as the vectors that it
//! comes from or selects between. If the target supports `part`, a shorter vector occurs on its way
//! between a register and memory or a conversion:
//!
//! ```text
//! %bytes = load <4 x i8> %p                  ; touches four bytes
//! %whole = shuffle %bytes, poison, [0, 1, 2, 3, poison, …]
//! %half  = part %whole, 0 of 2
//! %words = zext <8 x i8> %half to i16
//! ```

mod conversions;
mod masks;
mod pad;
mod partial;
mod scalarize;
mod shifts;
mod wide;

use vplan_core::{Binary, Cast, Feature, Op, Plan, Recipe, Target, Type, Unary};

use crate::cleanup::Cse;
use crate::copy::{Fixpoint, Reducer, copy};
use crate::finish::split::Split;
use crate::floats::FloatRules;
use crate::{Context, Pass, cleanup};

/// Splits wide vectors, pads narrow ones, and takes what the host still lacks lane by lane.
pub(crate) const LEGALIZE: Pass =
    Pass::new("legalize", "fits vectors and masks to whole registers", legalize);

/// The first half of [`LEGALIZE`].
pub(crate) const SPLIT_VECTORS: Pass =
    Pass::new("split-vectors", "splits vectors that are wider than a register", split_vectors);

/// The second half of [`LEGALIZE`].
pub(crate) const PAD_VECTORS: Pass =
    Pass::new("pad-vectors", "pads vectors that are narrower than a register", pad_vectors);

fn legalize(plan: &mut Plan, context: &Context<'_>) {
    split_vectors(plan, context);
    pad_vectors(plan, context);
    if !context.target.has(Feature::AnyVectorType) {
        scalarize::scalarize(plan, context);
    }
}

fn split_vectors(plan: &mut Plan, context: &Context<'_>) {
    let Some(register) = Register::of(plan, context.target) else { return };
    if !super::any_recipe(plan, |recipe| !register.takes(plan, recipe)) {
        return;
    }
    let steps = conversions::Conversions(register, context.target)
        .then(masks::Masks(register))
        .then(shifts::Shifts(context.target))
        .then(partial::PartialSums);
    *plan = copy(
        plan,
        Fixpoint(steps)
            .then(Split(wide::ByRegister(register), FloatRules::of(context.target)))
            .then(Cse::new(plan)),
    );
    cleanup::remove_dead_recipes(plan, &[]);
}

fn pad_vectors(plan: &mut Plan, context: &Context<'_>) {
    let Some(register) = Register::of(plan, context.target) else { return };
    if super::any_recipe(plan, |recipe| pad::concerns(register, plan, recipe)) {
        *plan = copy(plan, pad::Pad::new(register).then(Cse::new(plan)));
        cleanup::remove_dead_recipes(plan, &[]);
    }
}

/// The size of a vector register.
#[derive(Clone, Copy)]
struct Register {
    bits: u32,
    pointer_bits: u32,
}

impl Register {
    /// The target's register, if `plan` has to be fitted to it.
    fn of(plan: &Plan, target: &dyn Target) -> Option<Self> {
        let register = Self { bits: target.vector_bits(), pointer_bits: plan.layout().pointer_bits };
        let holds_any_lane = register.bits >= 64 && register.bits.is_power_of_two();
        (holds_any_lane && !target.has(Feature::AnyVectorType)).then_some(register)
    }

    /// Whether `recipe` is sure to need neither splitting nor smaller steps.
    fn takes(self, plan: &Plan, recipe: &Recipe) -> bool {
        use Binary::*;
        let Some(&last) = recipe.operands.last() else { return !recipe.ty.is_vector() };
        let (result, operand) = (recipe.ty, plan.ty(last));
        let fills = |ty: Type| {
            ty.fixed_lanes().is_none_or(|count| match ty.is_bool() {
                true => count.is_power_of_two() && count <= self.lanes(ty),
                false => count == self.lanes(ty),
            })
        };
        match recipe.op {
            Op::Extract => fills(plan.ty(recipe.first())),
            _ if !result.is_vector() && !operand.is_vector() => true,
            _ if !fills(result) || !fills(operand) => false,
            Op::Phi | Op::Select | Op::Splat | Op::Insert | Op::Unary(Unary::Freeze) => true,
            Op::Binary(And | Or | Xor) | Op::Cast(Cast::SExt | Cast::ZExt) => true,
            Op::Reduce(And | Or) => recipe.mask.is_none(),
            _ if operand.is_bool() => false,
            Op::Binary(Shl | LShr | AShr) => matches!(plan[last].op, Op::Const(_) | Op::Splat),
            Op::Load | Op::Store => !plan.ty(recipe.address()).is_vector(),
            Op::Cast(Cast::Bitcast) => !result.is_bool(),
            Op::Cast(Cast::SiToFp | Cast::FpToSi) => result.bits() >= 32,
            Op::Partial(_)
            | Op::Shuffle(_)
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::Ternary(_)
            | Op::Compare(_) => true,
            _ => false,
        }
    }

    /// The bits in a lane of `ty`. A truth value takes at least a byte.
    fn lane_bits(self, ty: Type) -> u32 {
        if ty.is_ptr() { self.pointer_bits } else { ty.bits().next_power_of_two().max(8) }
    }

    /// How many lanes of `ty` it holds.
    fn lanes(self, ty: Type) -> u32 {
        self.bits >> self.lane_bits(ty).ilog2()
    }
}
