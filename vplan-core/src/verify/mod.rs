//! The verifier. A plan that passes is safe to give to any analysis, transform or host.
//!
//! Each [`Invariant`] is one rule. Unreachable blocks are allowed: they keep the rules that can be
//! checked without dominance.

mod contract;
mod flow;
mod types;

#[cfg(test)]
mod tests;

use strum::{Display, IntoStaticStr};

pub use self::contract::{can_emit, holds_type, verify_for};
use crate::{Block, Op, Plan, Source, Type, Value};

/// A rule that every plan keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Invariant {
    /// Addresses have 16, 32 or 64 bits. Parameters are values, and the length of one is another,
    /// a scalar integer. No alias class is disjoint from itself or from the unknown class.
    Signature,
    /// A block holds phis, then other recipes, then exactly one terminator.
    BlockShape,
    /// A terminator names as many blocks as its operation needs, all in the plan and none the
    /// entry. The cases of a switch differ.
    Edges,
    /// A phi has one operand for each reachable predecessor, and none for another reachable block.
    /// The entry has no phi.
    PhiEdges,
    /// A definition comes before each use on every path. A phi uses an operand at the end of the
    /// block that it comes from. Even in unreachable code, every cycle of uses passes a phi.
    Dominance,
    /// Operands and result have the number and types that the operation asks for, and a constant
    /// fits its type. Lanes are integers, floats or addresses, at most `vf*64` of them.
    Types,
    /// Only a load, store, binary, reduce or opaque recipe has a mask: a truth value for each lane.
    Mask,
    /// An alignment is a power of two. Only a load is `readonly` or `speculative`, only a masked
    /// consecutive vector access is `packed`, and only a recipe with lanes is replicated.
    Attributes,
    /// The returns of one exit give results of the same types.
    Results,
    /// A hinted width is not symbolic, and a hinted interleave count is not zero.
    Hints,
    /// Each recipe is in the core or supported by the target. Only [`verify_for`] checks this.
    Target,
}

/// An invariant that a plan breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place} breaks the `{invariant}` invariant: {detail}")]
#[non_exhaustive]
pub struct VerifyError {
    /// Which one.
    pub invariant: Invariant,
    /// The recipe at fault, if one is.
    pub recipe: Option<Value>,
    /// The source tag of the recipe or block at fault.
    pub tag: Option<Source>,
    /// The recipe, block or function at fault, as text.
    pub place: String,
    /// What was expected.
    pub detail: String,
}

type Result<T = ()> = std::result::Result<T, VerifyError>;

impl Invariant {
    fn broken_in_function(self, plan: &Plan, detail: impl Into<String>) -> VerifyError {
        let place = format!("the function `{}`", plan.name());
        VerifyError { invariant: self, recipe: None, tag: None, place, detail: detail.into() }
    }

    fn broken_in(self, plan: &Plan, block: Block, detail: impl Into<String>) -> VerifyError {
        let place = format!("the block `{}`", plan.block_name(block));
        VerifyError { place, tag: plan.hints(block).source, ..self.broken_in_function(plan, detail) }
    }

    fn broken_by(self, plan: &Plan, value: Value, detail: impl Into<String>) -> VerifyError {
        let place = format!("`{:.200}`", plan.describe(value));
        VerifyError {
            place,
            recipe: Some(value),
            tag: plan[value].source,
            ..self.broken_in_function(plan, detail)
        }
    }
}

/// Checks every [`Invariant`] that needs no target, in time about linear in the size of `plan`.
pub fn verify(plan: &Plan) -> std::result::Result<(), VerifyError> {
    check_signature(plan)?;
    for block in plan.blocks() {
        check_hints(plan, block)?;
        flow::check_block(plan, block)?;
        plan.recipes(block).try_for_each(|value| types::check_recipe(plan, value))?;
    }
    check_results(plan)?;
    flow::check_uses(plan)
}

fn check_signature(plan: &Plan) -> Result {
    let broken = |detail: &str| Err(Invariant::Signature.broken_in_function(plan, detail));
    if !matches!(plan.layout().pointer_bits, 16 | 32 | 64) {
        return broken("an address has 16, 32 or 64 bits");
    }
    if plan.disjoint_classes().any(|(a, b)| a == b || a == crate::AliasClass::UNKNOWN) {
        return broken("no class is disjoint from itself, or from class 0");
    }
    let types: Vec<Type> = plan.params().map(|param| plan.ty(param)).collect();
    if !types.iter().all(|&ty| types::is_value(ty)) {
        return broken("a parameter is void, or a vector of what cannot be a lane");
    }
    let is_length =
        |position: u32| types.get(position as usize).is_some_and(|ty| ty.is_int() && !ty.is_vector());
    if !plan.params().filter_map(|param| plan.facts(param)?.length_param).all(is_length) {
        return broken("a length is a parameter, and a scalar integer");
    }
    Ok(())
}

fn check_hints(plan: &Plan, block: Block) -> Result {
    let hints = plan.hints(block);
    if hints.width.is_some_and(|width| width.is_symbolic()) || hints.interleave == Some(0) {
        return Err(Invariant::Hints.broken_in(
            plan,
            block,
            "a width or an interleave count is a positive number",
        ));
    }
    Ok(())
}

fn check_results(plan: &Plan) -> Result {
    let mut exits = rustc_hash::FxHashMap::default();
    let types = |value: Value| plan[value].operands.iter().map(|&result| plan.ty(result));
    for value in plan.blocks().filter_map(|block| plan.terminator(block)) {
        let Op::Return(exit) = plan[value].op else { continue };
        let first = *exits.entry(exit).or_insert(value);
        if !types(value).eq(types(first)) {
            let detail =
                format!("its results differ in number or type from those of `{}`", plan.describe(first));
            return Err(Invariant::Results.broken_by(plan, value, detail));
        }
    }
    Ok(())
}
