//! The cycle of recipes through one header phi, as the kinds look at it.

use smallvec::SmallVec;
use vplan_core::{Binary, Flags, Op, Plan, Recipe, Ternary, Type, Value, analysis};

use super::Carried;
use crate::analysis::body::Body;

/// The most links that a kind takes which works on each link apart, or interleaves their terms.
const MAX_LINKS: usize = 32;

pub(crate) struct Cycle<'a> {
    pub(super) plan: &'a Plan,
    pub(super) body: &'a Body,
    pub(super) carried: &'a Carried,
    pub(super) ty: Type,
    pub(super) links: SmallVec<[Link<'a>; 4]>,
    /// Whether the loop uses a running value, and not just the last.
    pub(super) is_observed: bool,
    /// Whether no link's mask is on the cycle. Only a serial phi can be otherwise.
    has_free_masks: bool,
}

pub(super) struct Link<'a> {
    pub(super) value: Value,
    pub(super) recipe: &'a Recipe,
    /// For each operand, whether it is on the cycle.
    pub(super) chained: SmallVec<[bool; 3]>,
}

impl Link<'_> {
    /// Its operation and which operands are chained, to match on.
    pub(super) fn shape(&self) -> (&Op, &[bool]) {
        (&self.recipe.op, &self.chained)
    }

    /// How it takes in its term, if it could be the link of a reduction.
    pub(super) fn reducing(&self) -> Option<analysis::Link> {
        analysis::Link::of(self.recipe, |operand| self.terms().all(|term| term != operand))
    }

    /// The operands that are not on the cycle.
    pub(super) fn terms(&self) -> impl Iterator<Item = Value> + '_ {
        self.recipe
            .operands
            .iter()
            .zip(&self.chained)
            .filter(|(_, chained)| !**chained)
            .map(|(&term, _)| term)
    }
}

impl<'a> Cycle<'a> {
    /// `sunk` says which stores can be put off until after the loop.
    pub(super) fn new(
        plan: &'a Plan,
        body: &'a Body,
        carried: &'a Carried,
        on_cycle: &dyn Fn(Value) -> bool,
        sunk: &[Value],
    ) -> Self {
        let link = |&value: &Value| {
            let chained = plan[value].operands.iter().map(|&operand| on_cycle(operand)).collect();
            Link { value, recipe: &plan[value], chained }
        };
        let links: SmallVec<_> = carried.links.iter().map(link).collect();
        let has_free_masks = !links.iter().any(|link: &Link<'_>| link.recipe.mask.is_some_and(on_cycle));
        let is_observed = carried.links.iter().chain([&carried.phi]).any(|&value| {
            let is_final_store = |user| value == carried.next && sunk.contains(&user);
            body.users(plan, value).any(|user| !on_cycle(user) && !is_final_store(user))
        });
        Self { plan, body, carried, ty: plan.ty(carried.phi), links, is_observed, has_free_masks }
    }

    /// The links, if there are some and their masks do not depend on the phi.
    pub(super) fn chain(&self) -> Option<&[Link<'a>]> {
        (self.has_free_masks && !self.links.is_empty()).then_some(&self.links)
    }

    /// The same, if they are few.
    pub(super) fn short_chain(&self) -> Option<&[Link<'a>]> {
        self.chain().filter(|links| links.len() <= MAX_LINKS)
    }

    pub(super) fn is_invariant(&self, value: Value) -> bool {
        !self.body.contains(value)
    }

    /// The one operation with which every path takes terms into the running value, and the flags
    /// that all links share.
    pub(super) fn accumulation(&self) -> Option<(Binary, Flags)> {
        let (mut kind, mut flags) = (None, Flags::FAST_MATH);
        for link in self.chain()? {
            let op = match link.shape() {
                (Op::Select, [false, true, true]) => continue,
                (Op::Ternary(Ternary::FMulAdd | Ternary::Fma), [false, false, true]) => Binary::FAdd,
                _ => link.reducing()?.op,
            };
            if kind.replace(op).is_some_and(|other| other != op) {
                return None;
            }
            flags &= link.recipe.flags;
        }
        let op = kind?;
        Some((op, if is_conditional(self.plan, self.carried) { keeping_zeros(op, flags) } else { flags }))
    }

    /// What a cycle of selects, each of which keeps the running value or replaces it, replaces it by.
    pub(super) fn replacements(&self) -> Option<SmallVec<[Value; 2]>> {
        let links = self.chain().filter(|_| !self.is_observed)?;
        let are_selects = links.iter().all(|link| matches!(link.shape(), (Op::Select, [false, ..])));
        let replacements: SmallVec<_> = links.iter().flat_map(|link| link.terms().skip(1)).collect();
        (are_selects && !replacements.is_empty()).then_some(replacements)
    }
}

/// Whether an iteration may skip a link.
pub(super) fn is_conditional(plan: &Plan, carried: &Carried) -> bool {
    carried.links.iter().any(|&link| plan[link].op == Op::Select || plan[link].mask.is_some())
}

/// The flags for a sum that may take in no term: a zero that nothing is added to keeps its sign.
pub(super) fn keeping_zeros(op: Binary, flags: Flags) -> Flags {
    if op == Binary::FAdd { flags - Flags::NSZ } else { flags }
}
