//! Gives the symbols `vf` and `ve` their values, and unrolls by the interleave count.
//!
//! With VF 4, interleaved twice:
//!
//! ```text
//! %sum = phi <vf x i32> 0, %next       =>    %sum0 = phi <4 x i32> 0, %next0
//! %x = load <vf x i32> %p                    %sum1 = phi <4 x i32> 0, %next1
//! %next = add %sum, %x                       %x0 = load <4 x i32> %p
//! %i1 = add %i, (lanecount vf)               %x1 = load <4 x i32> (%p + 16)
//!                                            %next0 = add %sum0, %x0
//!                                            %next1 = add %sum1, %x1
//!                                            %i1 = add %i, 8
//! ```
//!
//! Replicate regions of fixed length become straight code, and vectors of one lane become scalars.

mod one_lane;

use vplan_core::{Choice, Emit, Lanes, Op, Plan, Recipe, Scale, Type, Value};

pub(crate) use self::one_lane::OneLane;
use crate::cleanup::Cse;
use crate::cleanup::simplify::simplifier;
use crate::copy::{Fixpoint, Old, OldBlock, Out, Reducer, copy};
use crate::finish::split::{Policy, Split};
use crate::floats::FloatRules;
use crate::fold::Folding;
use crate::{Context, Pass};

pub(crate) const UNROLL: Pass = Pass::new(
    "unroll",
    "gives `vf` and `ve` their values, and splits each vector by the interleave count",
    unroll,
);

fn unroll(plan: &mut Plan, context: &Context<'_>) {
    let (choice, rules) = (context.choice, FloatRules::of(context.target));
    let stack = Symbols(choice)
        .then(Split(Interleaving { choice, register_bits: context.target.vector_bits() }, rules));
    *plan = copy(plan, stack.then(simplifier(plan, context.target)));
    if OneLane::is_needed(plan) {
        *plan = copy(plan, OneLane.then(Fixpoint(Folding(rules))).then(Cse::new(plan)));
    }
}

/// Resolves symbolic lengths, and unrolls the replicate regions that are then of fixed length.
struct Symbols(Choice);

impl Symbols {
    fn resolve(&self, lanes: Lanes) -> Lanes {
        match lanes.scale() {
            Scale::Vf => lanes.resolve(self.0.vf.times(self.0.interleave)),
            _ => lanes.resolve(self.0.epilogue_vf),
        }
    }
}

impl Reducer for Symbols {
    fn retype(&self, ty: Type) -> Type {
        ty.lanes().map_or(ty, |lanes| ty.with_lanes(self.resolve(lanes)))
    }

    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let Op::LaneCount(lanes) = recipe.op else { return None };
        Some(out.op(Op::LaneCount(self.resolve(lanes)), recipe.ty, &[]))
    }

    fn unrolls(&self, block: OldBlock<'_>) -> Option<u32> {
        self.resolve(block.hints().replicate?).as_fixed()
    }

    fn on_block(&mut self, _: OldBlock<'_>, out: &mut Out<'_>) {
        let block = out.block();
        let replicate = &mut out.plan_mut().hints_mut(block).replicate;
        *replicate = replicate.map(|lanes| self.resolve(lanes));
    }
}

/// Splits whatever was measured in `vf` by the interleave count.
struct Interleaving {
    choice: Choice,
    register_bits: u32,
}

impl Interleaving {
    /// Work on the records of a collapsed group has several times `vf` lanes. Hosts do best with so
    /// many vectors of `vf`, if those fill a register, above all where it is three or five times.
    fn fields(&self, old: Old<'_>) -> u32 {
        let data = if *old.op() == Op::Store { old.operand(1) } else { old };
        let is_plain = match old.op() {
            Op::Load => !old.users().any(|user| matches!(user.op(), Op::Deinterleave(_))),
            Op::Store => *data.op() != Op::Interleave,
            op => op.is_lanewise(),
        };
        let fields =
            data.ty().lanes().and_then(|lanes| lanes.ratio(Lanes::VF)).filter(|_| is_plain).unwrap_or(1);
        let least = if fields.is_power_of_two() { self.register_bits } else { 128 };
        if self.choice.vf.min_count() * data.ty().bits() >= least { fields } else { 1 }
    }
}

impl Policy for Interleaving {
    fn parts(&self, _: &Recipe, out: &Out<'_>) -> Option<u32> {
        let old = out.origin();
        let is_measured = is_in_vf(old) || old.inputs().any(is_in_vf);
        is_measured.then(|| self.choice.interleave * self.fields(old)).filter(|&parts| parts > 1)
    }

    fn phi_parts(&self, phi: Old<'_>) -> Option<u32> {
        is_in_vf(phi).then_some(self.choice.interleave)
    }
}

fn is_in_vf(old: Old<'_>) -> bool {
    old.ty().lanes().is_some_and(|lanes| lanes.scale() == Scale::Vf)
}
