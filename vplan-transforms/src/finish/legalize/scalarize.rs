//! The last resort: what a host cannot emit even in its registers is lowered again, down to scalars.
//!
//! ```text
//! %b = load <4 x i8> %p        =>    %b0 = load i8 %p    …
//! %w = zext <4 x i32> %b             %w = insert (insert poison, (zext %b0), 0), (zext %b1), 1    …
//! ```
//!
//! A vector of a type that the host lacks is only ever put together from scalars or other lanes,
//! and only ever taken apart again. Folding joins the two, which leaves the vector dead.

use vplan_core::{AccessForm, DataLayout, Emit, Feature, Op, Plan, Recipe, Target, Type, Unary, Value};
use vplan_core::{can_emit, holds_type};

use crate::cleanup::{self, Cse};
use crate::copy::{Fixpoint, Old, Out, Reducer, Values, copy};
use crate::finish::lower::{Lowering, replicate};
use crate::floats::FloatRules;
use crate::fold::Folding;
use crate::{Context, lanes};

pub(super) fn scalarize(plan: &mut Plan, context: &Context<'_>) {
    let held = Held { target: context.target, layout: plan.layout() };
    let context = Context { target: &held, ..*context };
    // The branches of masked lanes bring phis of their own, which a second copy takes apart.
    for _ in 0..2 {
        if plan.all_recipes().all(|(_, recipe)| can_emit(plan, recipe, held.target)) {
            return;
        }
        let expansions = Fixpoint(Folding(FloatRules::of(&held)).then(Scalarize(&held, Lowering(&context))));
        *plan = copy(plan, Phis(&held).then(expansions).then(Cse::new(plan)));
        cleanup::remove_dead_recipes(plan, &[]);
        cleanup::hoist(plan);
    }
}

/// A target that supports nothing on the types that it does not hold.
struct Held<'t> {
    target: &'t dyn Target,
    layout: DataLayout,
}

impl Held<'_> {
    fn holds(&self, ty: Type) -> bool {
        holds_type(self.target, self.layout, ty)
    }
}

impl Target for Held<'_> {
    fn name(&self) -> &str {
        self.target.name()
    }

    fn vector_bits(&self) -> u32 {
        self.target.vector_bits()
    }

    fn supports(&self, op: &Op, result: Type, operand: Type) -> bool {
        self.holds(result) && self.holds(operand) && self.target.supports(op, result, operand)
    }

    /// The mask or the addresses may be what is not held, so only a plain access is sure.
    fn supports_access(&self, form: AccessForm, data: Type, store: bool) -> bool {
        form == AccessForm::Plain && self.holds(data) && self.target.supports_access(form, data, store)
    }

    fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }
}

#[derive(Clone, Copy)]
struct Scalarize<'a>(&'a Held<'a>, Lowering<'a>);

impl Reducer for Scalarize<'_> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let is_held = self.0.holds(recipe.ty);
        match recipe.op {
            _ if can_emit(out.plan(), recipe, self.0.target) => None,
            _ if lanes::is_rearrangement(recipe) => is_held.then(|| lanes::lane_by_lane(recipe, out)),
            Op::Splat => None,
            Op::Unary(Unary::Freeze) | Op::Opaque(_) => Some(replicate(recipe, out)),
            _ => self.1.on_output(recipe, out),
        }
    }
}

/// Gives each lane of a type that is not held a phi of its own.
struct Phis<'a>(&'a Held<'a>);

impl Reducer for Phis<'_> {
    fn take_apart(&mut self, phi: Old<'_>, value: Value, out: &mut Out<'_>) -> Option<Values> {
        let count = phi.ty().fixed_lanes().filter(|_| !self.0.holds(phi.ty()))?;
        Some((0..count).map(|lane| out.extract_at(value, lane)).collect())
    }

    fn put_together(&mut self, phi: Old<'_>, pieces: &[Value], out: &mut Out<'_>) -> Option<Value> {
        let blank = out.poison(phi.ty());
        Some((0..).zip(pieces).fold(blank, |vector, (lane, &scalar)| out.insert_at(vector, scalar, lane)))
    }
}
