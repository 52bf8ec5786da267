//! How each load and store moves through memory.

use vplan_core::{Block, Op, Plan, Type, Value, ValueMap, sign_extend};

use super::Assumptions;
use super::body::Body;
use super::condition::Condition;
use super::evolution::Evolution;
use super::exits::Exits;
use super::extent::Extent;
use super::polynomial::{AddRec, Atom, Polynomial};
use super::schedule::Schedule;
use super::strides::likely_strides;
use super::updates::Update;
use crate::carried::{Carried, ConditionalInduction, Kind};

/// The most bytes in a record that is taken apart byte by byte.
const MAX_PACKED_RECORD: i64 = 7;

/// A load or a store.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub(crate) recipe: Value,
    pub(crate) node: usize,
    pub(crate) is_store: bool,
    pub(crate) is_nested: bool,
    /// The type of its data, and the bytes that it takes.
    pub(crate) ty: Type,
    pub(crate) size: i64,
    pub(crate) address: Polynomial,
    pub(crate) pattern: Pattern,
    /// Its mask, unless it is safe without.
    pub(crate) mask: Option<Value>,
    /// Whether it reads ahead of an early exit, within a page.
    pub(crate) is_speculative: bool,
    /// Whether it is carried out in lanes where the scalar loop skips it.
    pub(crate) is_unguarded: bool,
    /// Whether that is safe only as long as another iteration follows.
    pub(crate) needs_next: bool,
    /// If it repeats its elements, the dividend in the first iteration, unless a period begins there.
    /// The address is then that for a quotient of 0.
    pub(crate) phase: Option<Polynomial>,
    /// If it stands for a load and an operation too, those.
    pub(crate) update: Option<Update>,
}

/// How the addresses of neighbouring lanes relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// They are the same.
    Uniform,
    /// They lie this many elements apart: 1 is consecutive and -1 reversed.
    Strided(i64),
    /// They lie some other invariant number of bytes apart.
    Spaced,
    /// Those of the active lanes are consecutive, upwards or downwards.
    Packed { is_reversed: bool },
    /// A store in every iteration, at the conditional induction whose phi has this position. The next iteration
    /// overwrites it unless that advances.
    Trailing(usize),
    /// `period` lanes in a row share an element, and the next share the one `stride` further on. The
    /// address is that of the first iteration.
    Repeated { period: u32, stride: u32 },
    /// They go round so many consecutive elements. The address is that of the first.
    Cyclic(u32),
    /// In no known way.
    Indexed,
}

impl Pattern {
    /// Whether the access follows a conditional induction.
    pub(crate) fn is_packed(self) -> bool {
        matches!(self, Self::Packed { .. } | Self::Trailing(_))
    }

    pub(crate) fn is_periodic(self) -> bool {
        matches!(self, Self::Repeated { .. } | Self::Cyclic(_))
    }
}

/// The accesses of a loop.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    /// In the order of the body.
    pub(crate) accesses: Vec<Access>,
    pub(super) positions: ValueMap<usize>,
    /// The fewest lanes that their patterns allow.
    pub(crate) min_lanes: u32,
    /// The loads that give an index to an access in lanes where the scalar loop skips it.
    pub(crate) frozen: Vec<Value>,
    /// Whether no byte may be read that the scalar loop does not read.
    pub(super) is_checked: bool,
    /// What the addresses rest on.
    pub(super) assumes: Vec<usize>,
}

impl Memory {
    pub(super) fn of(
        plan: &Plan,
        body: &Body,
        evolution: &mut Evolution<'_>,
        carried: &[Carried],
        updates: &[Update],
        exits: &Exits,
        Assumptions { strides, .. }: &mut Assumptions,
    ) -> Self {
        let iteration = Atom::Iteration(body.flat.header);
        let mut all = Self::default();
        let is_own =
            |&&value: &&Value| plan[value].is_access() && updates.iter().all(|update| update.load != value);
        for &recipe in body.values.iter().filter(is_own) {
            let is_store = plan[recipe].op == Op::Store;
            let ty = plan.ty(plan[recipe].stored().unwrap_or(recipe));
            let mut form = evolution.form(plan[recipe].address(), true);
            form.polynomial.constant =
                sign_extend(form.polynomial.constant as u64, plan.layout().pointer_bits);
            let access = Access {
                recipe,
                node: body.nodes[recipe],
                is_store,
                is_nested: body.is_nested(recipe),
                ty,
                size: plan.layout().bytes(ty).into(),
                address: form.polynomial,
                pattern: Pattern::Indexed,
                mask: plan[recipe].mask,
                is_speculative: false,
                is_unguarded: false,
                needs_next: false,
                phase: None,
                update: updates.iter().copied().find(|update| update.store == recipe),
            };
            all.assumes.extend(form.assumes);
            all.positions.insert(recipe, all.accesses.len());
            all.accesses.push(access);
        }
        *strides = likely_strides(plan, &all.accesses, exits, iteration);
        for access in &mut all.accesses {
            strides
                .iter()
                .for_each(|&(stride, value)| access.address = access.address.assuming(stride, value));
            access.pattern = access.find_pattern(plan, iteration, carried);
        }
        all
    }

    /// One lane at a time, an address that is no add-recurrence is computed as it stands.
    pub(super) fn index_serial_accesses(&mut self, schedule: &Schedule) {
        for &position in schedule.serial_members().filter_map(|member| self.positions.get(member)) {
            let pattern = &mut self.accesses[position].pattern;
            if pattern.is_packed() || pattern.is_periodic() {
                *pattern = Pattern::Indexed;
            }
        }
    }
}

impl Access {
    /// Whether elements of its type lie in a vector as they do in an array.
    pub(crate) fn is_regular(&self) -> bool {
        self.ty.bits() >= 8 && self.ty.bits().is_power_of_two()
    }

    fn find_pattern(&self, plan: &Plan, iteration: Atom, carried: &[Carried]) -> Pattern {
        let is_known = |atom| matches!(atom, Atom::Invariant { .. } | Atom::Iteration(_));
        if !self.address.atoms().all(is_known) {
            let packs = |(position, phi): (usize, &Carried)| {
                let Kind::ConditionalInduction(ConditionalInduction { when, .. }) = &phi.kind else {
                    return None;
                };
                let step = AddRec::of(&self.address, Atom::Advances(phi.phi))?.step.as_constant()?;
                match self.mask {
                    _ if step.unsigned_abs() != self.size as u64 || !self.is_regular() || self.is_nested => {
                        None
                    }
                    None => (self.is_store && step > 0).then_some(Pattern::Trailing(position)),
                    mask => Condition::of_mask(plan, mask)
                        .is_same_as(when)
                        .then_some(Pattern::Packed { is_reversed: step < 0 }),
                }
            };
            return carried.iter().enumerate().find_map(packs).unwrap_or(Pattern::Indexed);
        }
        let step = self.address.split(iteration).1;
        match step.as_constant() {
            Some(0) => Pattern::Uniform,
            Some(bytes) if self.is_regular() && bytes % self.size == 0 && bytes.unsigned_abs() < 1 << 24 => {
                Pattern::Strided(bytes / self.size)
            }
            _ if step.is_invariant() => Pattern::Spaced,
            _ => Pattern::Indexed,
        }
    }

    /// For a load from short records that are no whole number of its elements long, their bytes.
    pub(crate) fn packed_record(&self, header: Block) -> Option<u32> {
        let is_plain =
            self.pattern == Pattern::Spaced && !self.is_store && self.mask.is_none() && self.is_regular();
        let step = is_plain.then(|| self.address.split(Atom::Iteration(header)).1.as_constant())??;
        (self.size < step
            && step <= MAX_PACKED_RECORD
            && !self.is_nested
            && !self.is_unguarded
            && !self.ty.is_ptr())
        .then_some(step as u32)
    }

    /// The pointer that the address is an offset from.
    pub(crate) fn base(&self, plan: &Plan) -> Option<Value> {
        self.address.atoms().find_map(|atom| match atom {
            Atom::Invariant { value, .. } | Atom::Varying { value, .. } => {
                plan.ty(value).is_ptr().then_some(value)
            }
            _ => None,
        })
    }

    /// The memory that it can touch over the whole loop, if that has bounds.
    pub(crate) fn extent(&self, plan: &Plan, header: Block) -> Option<Extent> {
        let mut extent = Extent::of(plan, header, &self.address, self.size)?;
        match self.pattern {
            _ if self.phase.is_some() => return None,
            Pattern::Repeated { period, stride } => {
                extent.spans.push((header, (self.size * i64::from(stride)).into()));
                extent.every = period;
            }
            Pattern::Cyclic(elements) => extent.width *= i64::from(elements),
            _ => {}
        }
        Some(extent)
    }
}
