//! Loads and stores.

use vplan::ir::*;

use super::Emitter;
use crate::host::{Kind, Node, Val};

impl Emitter<'_> {
    pub(super) fn access(&self, recipe: &Recipe, operands: &[Val]) -> Option<Val> {
        let (form, data) = AccessForm::of(self.plan, recipe);
        let is_speculative = recipe.flags.contains(Flags::SPECULATIVE);
        let address = if is_speculative { self.laundered(recipe.address())? } else { operands[0] };
        let stored = operands.get(1).copied();
        let access = match (form, stored) {
            _ if data.is_vector() && !data.bits().is_multiple_of(8) => return None,
            (AccessForm::Plain, None) => self.b.load(self.ty(data), address, recipe.align, is_speculative),
            (AccessForm::Plain, Some(value)) => self.b.store(address, value, recipe.align),
            // The back end makes a branch of a masked store of one lane.
            (AccessForm::Masked, Some(value)) if !data.is_vector() => {
                let one = |ty: Type, lane| self.b.splat(self.ty(ty.with_lanes(Lanes::fixed(1))), lane);
                let arguments = [one(data, value), address, one(Type::BOOL, self.mask(recipe, data)?)];
                self.call("masked.store", Type::VOID, &arguments)?.with_argument_align(1, recipe.align)
            }
            (AccessForm::Masked, Some(value)) => {
                self.masked_access(recipe, address, Some(self.fenced_for_masked_store(data, value)?))?
            }
            _ => self.masked_access(recipe, address, stored)?,
        };
        if is_speculative {
            return Some(self.b.freeze(access));
        }
        if recipe.flags.contains(Flags::NONTEMPORAL) {
            let mark = Node::list(self.origin.function, None, &[self.constant(Type::I32, 1)]);
            access.set_metadata(Kind::NonTemporal, Some(mark));
        }
        if let Some(tags) = recipe.class.0.checked_sub(1).and_then(|at| self.origin.classes.get(at as usize))
        {
            let all =
                [(Kind::Tbaa, tags.tbaa), (Kind::AliasScope, tags.scopes), (Kind::NoAlias, tags.noalias)];
            for (kind, node) in all.into_iter().filter(|(_, node)| node.is_some()) {
                access.set_metadata(kind, node);
            }
        }
        Some(access)
    }

    /// The address as an offset from a pointer whose object the optimizer cannot know, so that
    /// reading past that object tells it nothing. The pointer seldom changes within the loop.
    fn laundered(&self, mut address: Value) -> Option<Val> {
        let mut steps = Vec::new();
        while let Op::PtrAdd(scale) = self.plan[address].op
            && self.values.contains_key(self.plan[address].first())
            && let Some(index) = self.value(self.plan[address].index())
        {
            steps.push((index, self.plan.ty(self.plan[address].index()), scale));
            address = self.plan[address].first();
        }
        let base = self.value(address).filter(|_| !self.plan.ty(address).is_vector())?;
        let base = *self.laundered.borrow_mut().entry(base).or_insert_with(|| self.b.launder(base));
        Some(steps.iter().rfold(base, |at, &(index, ty, scale)| self.offset(at, index, ty, scale)))
    }

    fn masked_access(&self, recipe: &Recipe, address: Val, stored: Option<Val>) -> Option<Val> {
        let (form, data) = AccessForm::of(self.plan, recipe);
        let limited = self.explicit_length(recipe).filter(|_| form != AccessForm::Packed);
        let names = match form {
            AccessForm::Packed => ["masked.expandload", "masked.compressstore"],
            AccessForm::Indexed if limited.is_some() => ["vp.gather", "vp.scatter"],
            AccessForm::Indexed => ["masked.gather", "masked.scatter"],
            _ if limited.is_some() => ["vp.load", "vp.store"],
            _ => ["masked.load", "masked.store"],
        };
        let (mask, last) = match limited {
            Some((mask, length)) => (mask, Some(length)),
            None => (self.mask(recipe, data)?, stored.is_none().then(|| self.ty(data).poison())),
        };
        let arguments: Vec<_> = stored.into_iter().chain([address, mask]).chain(last).collect();
        let position = u32::from(stored.is_some());
        Some(
            self.call(names[position as usize], recipe.ty, &arguments)?
                .with_argument_align(position, recipe.align),
        )
    }

    /// On a target whose accesses take a length: the mask without its lane mask, and the number
    /// of lanes that the lane mask leaves.
    fn explicit_length(&self, access: &Recipe) -> Option<(Val, Val)> {
        let mask = &self.plan[access.mask.filter(|_| self.target.has(Feature::ExplicitVectorLength))?];
        let (prefix, rest) = match mask.operands[..] {
            [outer, inner, no] if mask.op == Op::Select && self.plan.as_const(no) == Some(0) => {
                (&self.plan[outer], self.value(inner)?)
            }
            _ => (mask, self.constant(mask.ty, 1)),
        };
        let count = (prefix.op == Op::LaneMask).then(|| self.active_lanes(prefix))??;
        Some((rest, self.b.resize(count, self.ty(Type::I32), false)))
    }

    /// A lane of a constant vector, read from a table in memory. LLVM would copy it to the stack.
    pub(super) fn look_up(&mut self, table: Val, ty: Type, lane: Val) -> Option<Val> {
        let (function, count) = (self.origin.function, ty.fixed_lanes()?);
        let global = *self.tables.entry(table).or_insert_with(|| function.add_constant("vplan.table", table));
        let lane = self.b.freeze(self.b.resize(lane, self.ty(Type::I64), false));
        let bound = if count.is_power_of_two() { Binary::And } else { Binary::UMin };
        let lane = self.binary(bound, Type::I64, lane, self.constant(Type::I64, (count - 1).into()))?;
        let element = self.ty(ty.element());
        Some(self.b.load(element, self.b.index(element, global, lane), self.plan.layout().bytes(ty), false))
    }
}
