//! Which accesses may be carried out where the scalar loop would not have: ahead of an early exit,
//! out of order although they may trap, or without their mask.

use vplan_core::{AccessForm, Binary, Feature, Flags, Lanes, Op, Plan, Reason, Refusal, Target, Value};

use super::access::{Access, Extent, Pattern};
use super::body::Body;
use super::condition::{Condition, Literal};
use super::exits::Exits;
use super::groups::MAX_SPARSE_FACTOR;
use super::polynomial::Atom;

pub(super) struct Safety<'a> {
    pub(super) plan: &'a Plan,
    pub(super) body: &'a Body,
    pub(super) exits: &'a Exits,
    pub(super) target: &'a dyn Target,
    /// A constant that no iteration number in the vector loop exceeds.
    pub(super) last_iteration: Option<u64>,
    /// For each node, whether an early exit depends on it.
    pub(super) decides_exit: &'a [bool],
}

/// Where the certain access that follows a conditional one is made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Between {
    /// In the same iteration.
    Fields,
    /// In the next.
    Iterations,
}

impl Safety<'_> {
    /// Makes each access safe, and returns the extents that a guard must find within the
    /// accessible bytes of their parameters.
    pub(super) fn secure(&self, accesses: &mut [Access]) -> Result<Vec<(Extent, Value)>, Refusal> {
        let mut within = Vec::new();
        for position in 0..accesses.len() {
            let access = &accesses[position];
            let may_trap = self.plan[access.recipe].flags.contains(Flags::MAY_TRAP);
            let is_ahead = self.decides_exit[access.node];
            let could_lose_mask = access.mask.is_some() && !access.is_store;
            if !(may_trap || is_ahead || could_lose_mask) {
                continue;
            }
            let bounds = self.bounds(access);
            let header = self.body.flat.header;
            let is_proven = bounds.as_ref().is_some_and(|(extent, base)| {
                extent.is_dereferenceable(self.plan, *base, header, self.last_iteration)
            });
            let is_touched_anyway = !may_trap && !is_ahead && self.is_touched_anyway(access, accesses);
            let neighbours = (!may_trap && !is_ahead && could_lose_mask)
                .then(|| self.lies_between(access, accesses))
                .flatten();
            let access = &mut accesses[position];
            access.needs_next = !is_proven && !is_touched_anyway && neighbours == Some(Between::Iterations);
            if is_proven || is_touched_anyway || neighbours.is_some() {
                access.is_unguarded = could_lose_mask || is_ahead;
            } else if is_ahead && !may_trap && self.can_speculate(access) {
                access.is_speculative = true;
            } else if is_ahead || may_trap {
                let has_length = |&(_, base): &(Extent, Value)| {
                    self.plan
                        .facts(base)
                        .is_some_and(|facts| facts.dereferenceable > 0 || facts.length_param.is_some())
                };
                let reason = if may_trap { Reason::MayTrap } else { Reason::UnsafeReadAhead };
                within.push(bounds.filter(has_length).ok_or(reason.at(access.recipe))?);
                access.is_unguarded = !access.is_store;
            }
            if access.is_unguarded && !access.pattern.is_packed() {
                access.mask = None;
            }
        }
        Ok(within)
    }

    /// The extent of an access, even in lanes that the scalar loop skips, and its base.
    fn bounds(&self, access: &Access) -> Option<(Extent, Value)> {
        let header = self.body.flat.header;
        let is_never_poison = |atom| match atom {
            Atom::Varying { value, .. } => self.is_loaded(value),
            _ => true,
        };
        let runs_anyway = self.plan[access.recipe].mask.is_none() && !self.decides_exit[access.node];
        let extent = access
            .extent(self.plan, header)
            .filter(|_| runs_anyway || access.address.atoms().all(is_never_poison))?;
        extent.spans.iter().all(|&(of, _)| of == header).then_some((extent, access.base(self.plan)?))
    }

    /// The loads that the addresses of unguarded accesses rest on. Memory may hold poison.
    pub(super) fn loaded_indices(&self, accesses: &[Access]) -> Vec<Value> {
        let atoms = accesses.iter().filter(|access| access.is_unguarded).flat_map(|it| it.address.atoms());
        let load = |atom| match atom {
            Atom::Varying { value, .. } if self.plan[value].op == Op::Load => Some(value),
            Atom::Varying { value, .. } => self.plan[value].operands.first().copied(),
            _ => None,
        };
        atoms.filter_map(load).collect()
    }

    /// Whether `value` is loaded in every lane, and at most cut down by a constant.
    fn is_loaded(&self, value: Value) -> bool {
        let recipe = &self.plan[value];
        match (&recipe.op, &recipe.operands[..]) {
            _ if recipe.mask.is_some() => false,
            (Op::Binary(Binary::And), &[x, y]) => {
                self.plan.as_const(y).is_some() && self.plan[x].op == Op::Load && self.plan[x].mask.is_none()
            }
            (op, _) => *op == Op::Load,
        }
    }

    /// Whether every iteration touches the bytes of `access`, whatever its mask.
    fn is_touched_anyway(&self, access: &Access, all: &[Access]) -> bool {
        let is_lawful = matches!(access.pattern, Pattern::Uniform | Pattern::Strided(_) | Pattern::Spaced);
        let covers = |other: &&Access| {
            !other.is_nested && other.size >= access.size && other.address == access.address
        };
        let cases = all
            .iter()
            .filter(covers)
            .map(|other| Condition::of_mask(self.plan, self.plan[other.recipe].mask));
        is_lawful && Condition::cover_all(&cases.collect::<Vec<_>>())
    }

    /// Whether a field of a small record lies after one that every iteration touches and before
    /// another. So few bytes between two that can be read are readable too.
    fn lies_between(&self, field: &Access, all: &[Access]) -> Option<Between> {
        let Pattern::Strided(stride @ 2..=MAX_SPARSE_FACTOR) = field.pattern else { return None };
        let is_certain = |other: &&Access| self.plan[other.recipe].mask.is_none() && !other.is_nested;
        let offsets =
            || all.iter().filter(is_certain).filter_map(|other| other.address.distance_from(&field.address));
        let record = stride * field.size;
        offsets().find(|offset| (field.size - record..=0).contains(offset) && !field.is_nested)?;
        match offsets().any(|offset| (field.size..record).contains(&offset)) {
            true => Some(Between::Fields),
            false => self.exits.early.is_empty().then_some(Between::Iterations),
        }
    }

    /// Whether the load can stay within pages that the scalar loop touches.
    fn can_speculate(&self, load: &Access) -> bool {
        let Pattern::Strided(stride) = load.pattern else {
            return load.pattern == Pattern::Uniform && load.mask.is_none();
        };
        // Where no exit can be taken without making the load, the first lane that asks for it is real.
        // Exits before a load with no mask are tested for the first lane, before it is made.
        let guard = Condition::of_mask(self.plan, load.mask);
        let is_needed_to_leave = |(stay, branch): &(Literal, Value)| {
            (load.mask.is_none() || self.body.nodes[*branch] > load.node)
                && Condition::of(self.plan, stay.value, !stay.holds).implies(&guard)
        };
        let can_mask = self.target.supports_access(AccessForm::Masked, load.ty.with_lanes(Lanes::VF), false);
        self.target.has(Feature::SpeculativeLoads)
            && self.exits.early.iter().all(is_needed_to_leave)
            && if can_mask {
                stride.abs() <= MAX_SPARSE_FACTOR
            } else {
                stride.abs() == 1 && load.mask.is_none()
            }
    }
}
