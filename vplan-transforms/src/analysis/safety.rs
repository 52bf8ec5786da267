//! Which accesses may be carried out where the scalar loop would not have: ahead of an early exit,
//! out of order although they may trap, or without their mask.

use vplan_core::{AccessForm, Binary, Feature, Flags, Lanes, Op, Plan, Reason, Refusal, Value};

use super::access::{Access, Memory, Pattern};
use super::body::Body;
use super::condition::{Condition, Literal};
use super::dependence::Dependences;
use super::exits::Exits;
use super::extent::{Confined, Extent};
use super::groups::MAX_SPARSE_FACTOR;
use super::polynomial::Atom;
use super::truth::always_one_of;
use crate::Context;

/// The bytes that one tag protects.
pub(crate) const GRANULE_BYTES: i64 = 16;

pub(super) struct Safety<'a> {
    pub(super) plan: &'a Plan,
    pub(super) body: &'a Body,
    pub(super) exits: &'a Exits,
    pub(super) context: &'a Context<'a>,
    /// A constant that no iteration number in the vector loop exceeds.
    pub(super) last_iteration: Option<u64>,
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
    pub(super) fn secure(&self, memory: &mut Memory) -> Result<Vec<Confined>, Refusal> {
        let (accesses, mut within) = (&mut memory.accesses, Vec::new());
        for position in 0..accesses.len() {
            let access = &accesses[position];
            let may_trap = self.plan[access.recipe].flags.contains(Flags::MAY_TRAP);
            let is_ahead = self.exits.decided_by[access.node];
            let could_lose_mask = access.mask.is_some() && !access.is_store;
            if !(may_trap || is_ahead || could_lose_mask) {
                continue;
            }
            // A sanitizer minds a load even from memory that is known to be there.
            if memory.is_checked && is_ahead {
                return Err(Reason::UnsafeReadAhead.at(access.recipe));
            }
            let bounds = self.bounds(access).filter(|_| !memory.is_checked);
            let header = self.body.flat.header;
            let is_proven = bounds.as_ref().is_some_and(|(extent, base)| {
                extent.is_dereferenceable(self.plan, *base, header, self.last_iteration)
            });
            let is_touched_anyway = !may_trap && !is_ahead && self.is_touched_anyway(access, accesses);
            let neighbours = (!may_trap && !is_ahead && could_lose_mask && !memory.is_checked)
                .then(|| self.lies_between(access, accesses))
                .flatten();
            let can_speculate = is_ahead && !may_trap && self.can_speculate(access, accesses);
            let access = &mut accesses[position];
            access.needs_next = !is_proven && !is_touched_anyway && neighbours == Some(Between::Iterations);
            if is_proven || is_touched_anyway || neighbours.is_some() {
                access.is_unguarded = could_lose_mask || is_ahead;
            } else if can_speculate {
                access.is_speculative = true;
            } else if is_ahead || may_trap {
                let has_length = |&(_, base): &(Extent, Value)| {
                    self.plan
                        .facts(base)
                        .is_some_and(|facts| facts.dereferenceable > 0 || facts.length_param.is_some())
                };
                let reason = if may_trap { Reason::MayTrap } else { Reason::UnsafeReadAhead };
                let (mut extent, base) = bounds.filter(has_length).ok_or(reason.at(access.recipe))?;
                extent.start = extent.start.plus(&Atom::Invariant { value: base, signed: false }.into(), -1);
                within.push(Confined { extent, base: Some(base), end: u64::MAX });
                access.is_unguarded = !access.is_store;
            }
            if access.is_unguarded && !access.pattern.is_packed() {
                access.mask = None;
            }
        }
        memory.frozen = self.loaded_indices(&memory.accesses);
        Ok(within)
    }

    /// Where memory is tagged, no vector that is read ahead is longer than a granule.
    pub(super) fn keep_within_granules(&self, memory: &Memory, dependences: &mut Dependences) {
        let ahead =
            memory.accesses.iter().filter(|load| load.is_speculative && load.pattern != Pattern::Uniform);
        for load in ahead.filter(|_| self.context.target.has(Feature::TaggedMemory)) {
            dependences.limit_lanes((GRANULE_BYTES / load.size) as u32);
        }
    }

    /// The extent of an access, even in lanes that the scalar loop skips, and its base.
    fn bounds(&self, access: &Access) -> Option<(Extent, Value)> {
        let header = self.body.flat.header;
        let is_never_poison = |atom| match atom {
            Atom::Varying { value, .. } => self.is_loaded(value),
            _ => true,
        };
        let runs_anyway = self.plan[access.recipe].mask.is_none() && !self.exits.decided_by[access.node];
        let extent = access
            .extent(self.plan, header)
            .filter(|_| runs_anyway || access.address.atoms().all(is_never_poison))?;
        let is_bounded = |of| of == header || self.exits.inner_bounds.iter().any(|&(inner, _)| inner == of);
        extent.spans.iter().all(|&(of, _)| is_bounded(of)).then_some((extent, access.base(self.plan)?))
    }

    /// The loads that the addresses of unguarded accesses rest on. Memory may hold poison.
    fn loaded_indices(&self, accesses: &[Access]) -> Vec<Value> {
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
        let is_regular = matches!(access.pattern, Pattern::Uniform | Pattern::Strided(_) | Pattern::Spaced);
        let covers = |other: &&Access| {
            !other.is_nested && other.size >= access.size && other.address == access.address
        };
        let masks: Vec<_> = all.iter().filter(covers).map(|other| self.plan[other.recipe].mask).collect();
        is_regular && always_one_of(self.plan, &masks)
    }

    /// Whether a field of a small record lies after one that every iteration touches and before
    /// another.
    ///
    /// The three addresses differ by constants, so they come from one pointer and lie in one object.
    /// An object has no holes, and so every byte between two that are touched can be read. The later
    /// access is a field of the same record, or else the earlier one again in the next iteration, which
    /// only a loop with no early exit is sure to make.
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
    fn can_speculate(&self, load: &Access, all: &[Access]) -> bool {
        let target = self.context.target;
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
        // Granule after granule is read with no test between, so the first lane of each must be real,
        // and streams must reach their ends together.
        let is_in_step = |other: &Access| other.pattern == Pattern::Uniform || other.size == load.size;
        let suits_granules = stride.abs() == 1
            && self.exits.early.iter().all(|(_, branch)| self.body.nodes[*branch] > load.node)
            && all.iter().filter(|other| self.exits.decided_by[other.node]).all(is_in_step);
        let can_mask = target.supports_access(AccessForm::Masked, load.ty.with_lanes(Lanes::VF), false);
        target.has(Feature::SpeculativeLoads)
            && self.context.read_ahead != Some(false)
            && (suits_granules || !target.has(Feature::TaggedMemory))
            && self.exits.early.iter().all(is_needed_to_leave)
            && stride.abs() <= MAX_SPARSE_FACTOR
            && (can_mask || (load.mask.is_none() && self.fills_record(load, stride, all)))
    }

    /// Whether `load` and those beside it read every field of their record ahead, so that no gap needs a mask.
    fn fills_record(&self, load: &Access, stride: i64, all: &[Access]) -> bool {
        let is_alike = |other: &&Access| {
            (other.ty, other.pattern, other.mask) == (load.ty, load.pattern, None)
                && self.exits.decided_by[other.node]
        };
        let offsets =
            || all.iter().filter(is_alike).filter_map(|other| other.address.distance_from(&load.address));
        let first = offsets().min().unwrap_or(0);
        stride.abs() == 1
            || (offsets().count() == stride.unsigned_abs() as usize
                && (0..stride.abs()).all(|field| offsets().any(|offset| offset == first + field * load.size)))
    }
}
