//! Which accesses must keep their order, and which run-time checks tell the others apart.

use std::cell::OnceCell;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use vplan_core::analysis::may_alias;
use vplan_core::{Block, Plan, Reason, Refusal, Value};

use super::access::{Access, Pattern};
use super::exits::Bound;
use super::extent::Extent;
use super::polynomial::{Atom, Polynomial};
use super::streams;
use super::tables::Table;

/// The most run-time checks that a loop may need.
const MAX_CHECKS: usize = 128;

/// A dependence this many iterations long is left to the limit on the vector length.
const FAR: i128 = 1024;

/// Two accesses in one column may lie this many rows apart.
const MAX_ROWS: i64 = 4;

/// The access `from` must come before the access `to`, in all lanes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// They meet in this order.
    Known,
    /// They meet against their order in the body, at least this many iterations apart: a vector
    /// that is no longer needs no edge.
    Backward(u32),
    /// A check on their distance counts on this order.
    Checked,
    /// Nothing rules out that they meet in this order.
    Unknown,
}

/// A check that depends on the number of lanes, `w`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spacing {
    /// `bytes` is not strictly between 0 and `w * step`.
    /// If `is_forwarded`, a load reads at that distance what a store wrote.
    NotJustAhead { bytes: Polynomial, step: i64, is_forwarded: bool },
    /// The magnitude of `bytes` is at least `w * step + extra`.
    Apart { bytes: Polynomial, step: i64, extra: i64 },
    /// The magnitude of `bytes` is below `limit`, whatever the lanes.
    Below { bytes: Polynomial, limit: u64 },
}

/// The dependences of a loop. Accesses are named by their positions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dependences {
    pub(crate) edges: Vec<Edge>,
    /// The most lanes that are safe, if there is a limit.
    pub(crate) max_lanes: Option<u32>,
    /// The fewest iterations from a store to a load of what it wrote.
    pub(crate) forwarding_distance: Option<u32>,
    pub(crate) spacings: IndexSet<Spacing, FxBuildHasher>,
    /// Groups of accesses that move together, and whether all of them are surely carried out.
    pub(crate) extents: Vec<(Extent, bool)>,
    /// The pairs of extents that must not overlap.
    pub(crate) disjoint: IndexSet<(usize, usize), FxBuildHasher>,
    /// During the search, for each length of a row and step along it, the rows that must lie apart.
    tables: IndexMap<(Polynomial, i64), Table, FxBuildHasher>,
}

/// What the search for dependences is told.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) header: Block,
    pub(crate) accesses: &'a [Access],
    /// A constant that the iteration number does not exceed.
    pub(crate) last_iteration: Option<u64>,
    /// The inner loops whose trip counts have a bound.
    pub(crate) inner_bounds: &'a [(Block, Bound)],
    /// The recipes that are speculated to be invariant.
    pub(crate) invariants: &'a [Value],
    /// Whether the loop may stop short of its bounds, or those are only speculated.
    pub(crate) may_stop_short: bool,
    pub(crate) checks: Checks,
}

/// Which checks tell accesses apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Checks {
    /// Distances where that is possible. They are cheaper than extents, and pass more often, but pin
    /// the order of the accesses.
    Distances,
    Extents,
    /// One extent for all the rows of a table, and one check of their length.
    Tables,
}

impl Search<'_> {
    pub(crate) fn run(self) -> Result<Dependences, Refusal> {
        let mut found = Dependences::default();
        let mut groups = vec![None; self.accesses.len()];
        let motions = vec![OnceCell::new(); self.accesses.len()];
        let members = streams::members(self.accesses, self.header);
        for (later, b) in self.accesses.iter().enumerate() {
            for (earlier, a) in self.accesses.iter().enumerate().take(later + usize::from(b.is_nested)) {
                if !(a.is_store || b.is_store) {
                    continue;
                }
                let alike = members[earlier].zip(members[later]);
                if alike.is_some_and(|(a, b)| a.is_lost_in_crowd(b, FAR)) {
                    // They never fall in one vector iteration, so their order is free.
                    found.limit_lanes(FAR as u32);
                    continue;
                }
                if !may_alias(self.plan, a.recipe, b.recipe) {
                    continue;
                }
                let mut pair =
                    Pair { search: &self, found: &mut found, motions: &motions, earlier, later, a, b };
                if self.is_independent(a) && self.is_independent(b) {
                    pair.keep_order(Cause::Known);
                } else if let Some((gap, step)) = alike.and_then(|(a, b)| Some((a.gap(b)?, a.step))) {
                    pair.at_constant_distance(gap.into(), step.into());
                } else if pair.by_evolution().is_none() && pair.by_extents(&mut groups).is_none() {
                    pair.keep_both_orders(Cause::Unknown);
                }
                if found.checks() > MAX_CHECKS {
                    return Err(Reason::TooManyChecks.at(b.recipe));
                }
            }
        }
        for ((row, step), table) in std::mem::take(&mut found.tables) {
            found.spacings.extend(table.spacings(&row, step, self.plan.layout().pointer_bits));
        }
        let always_meet = |&(a, b): &(usize, usize)| found.extents[a].0.begins_within(&found.extents[b].0);
        if found.disjoint.iter().any(always_meet) { Err(Reason::NeverEntered.into()) } else { Ok(found) }
    }

    /// Whether `access` may share its checks with those in other rows. In a sandbox they could be other arrays.
    fn has_rows(&self, access: &Access) -> bool {
        let base = access.base(self.plan).and_then(|base| self.plan.facts(base));
        self.checks == Checks::Tables
            && matches!(access.pattern, Pattern::Strided(_))
            && !access.is_nested
            && base.is_none_or(|facts| facts.length_param.is_none())
    }

    /// Whether the user's promise of independent iterations settles this access. It leaves the order
    /// within an iteration as it is, so an access that moves out of the loop needs the usual checks.
    fn is_independent(&self, access: &Access) -> bool {
        let moves_out = || {
            access.update.is_some()
                || matches!(access.pattern, Pattern::Cyclic(_))
                || self.invariants.contains(&access.recipe)
        };
        self.plan.hints(self.header).independent && !access.is_nested && !moves_out()
    }
}

/// Two accesses that may alias, `a` before `b` in the body.
struct Pair<'a> {
    search: &'a Search<'a>,
    found: &'a mut Dependences,
    /// For each access, what [`Self::motion`] gives. An access is in many pairs.
    motions: &'a [OnceCell<(Polynomial, Polynomial)>],
    earlier: usize,
    later: usize,
    a: &'a Access,
    b: &'a Access,
}

impl<'a> Pair<'a> {
    /// The address of the access at `position` in the first iteration, and what each iteration adds.
    fn motion(&self, position: usize) -> &'a (Polynomial, Polynomial) {
        let Search { accesses, header, .. } = *self.search;
        self.motions[position].get_or_init(|| accesses[position].address.split(Atom::Iteration(header)))
    }

    fn keep_order(&mut self, cause: Cause) {
        self.found.edges.push(Edge { from: self.earlier, to: self.later, cause });
    }

    fn keep_both_orders(&mut self, cause: Cause) {
        self.keep_order(cause);
        self.found.edges.push(Edge { from: self.later, to: self.earlier, cause });
    }

    /// Settles the pair from the add-recurrences of its addresses, if they are alike.
    fn by_evolution(&mut self) -> Option<()> {
        let (a, b) = (self.a, self.b);
        if a.pattern.is_periodic() || b.pattern.is_periodic() {
            return None;
        }
        if a.is_nested || b.is_nested {
            return self.across_nest();
        }
        if b.pattern.is_packed() {
            return self.packing_in_place();
        }
        let ((first, step), (second, other_step)) = (self.motion(self.earlier), self.motion(self.later));
        (step == other_step && [first, second, step].iter().all(|part| part.is_invariant())).then_some(())?;
        let gap = second.clone().plus(first, -1);
        match (gap.as_constant(), step.as_constant()) {
            (Some(gap), Some(step)) => self.at_constant_distance(gap.into(), step.into()),
            // If the step exceeds the gap and both sizes, they can meet only within one iteration.
            (Some(gap), None) if gap.unsigned_abs() < 1 << 24 => {
                self.found.require_magnitude(step.clone(), gap.abs() + a.size.max(b.size));
                if -b.size < gap && gap < a.size {
                    self.keep_order(Cause::Known);
                }
            }
            // The order of the body is wrong only if `b` runs ahead of `a` by less than a vector.
            (None, Some(step))
                if self.search.checks == Checks::Distances
                    && a.size == b.size
                    && step.unsigned_abs() == a.size as u64 =>
            {
                self.found.spacings.insert(Spacing::NotJustAhead {
                    bytes: gap.scaled(step.signum()),
                    step: a.size,
                    is_forwarded: b.is_store && !a.is_store,
                });
                self.keep_order(Cause::Checked);
            }
            (None, Some(step)) if self.search.has_rows(a) => {
                let (row, count) = gap.rows(self.search.plan)?;
                // In a vector iteration each covers `(w - 1) * step` bytes and its own size.
                let extra = gap.constant.abs() + a.size.max(b.size) - step.abs();
                self.found.tables.entry((row, step.abs())).or_default().add(count.abs(), extra);
            }
            _ => return None,
        }
        Some(())
    }

    /// `b` starts `gap` bytes after `a`, and both move by `step`.
    ///
    /// Let `a` be `d` iterations later than `b`, and the step positive. Measured from the start of `a`
    /// in the iteration of `b`, `a` covers `d * step .. d * step + size_a` and `b` covers
    /// `gap .. gap + size_b`. They share a byte if `gap - size_a < d * step < gap + size_b`. A negative
    /// step is the mirror image, in which each access begins at its last byte.
    ///
    /// For `d <= 0` the scalar loop makes `a` first, and so does the vector loop if it keeps the order
    /// of the body. For `d > 0` it makes `b` first: either the two change places, or they never fall in
    /// one vector iteration, which holds for up to `d` lanes.
    fn at_constant_distance(&mut self, gap: i128, step: i128) {
        let (size_a, size_b) = (i128::from(self.a.size), i128::from(self.b.size));
        if step == 0 {
            if -size_b < gap && gap < size_a {
                self.keep_both_orders(Cause::Known);
            }
            return;
        }
        // They meet when `a` is `least..=most` iterations later than `b`.
        let gap = if step < 0 { size_a - size_b - gap } else { gap };
        let reach = self.search.last_iteration.map_or(i128::MAX, i128::from);
        let least = ((gap - size_a).div_euclid(step.abs()) + 1).max(-reach);
        let most = (gap + size_b - 1).div_euclid(step.abs()).min(reach);
        if least > most {
            return;
        }
        if least <= 0 {
            self.keep_order(Cause::Known);
            self.note_forwarding(self.a, self.b, -most.min(0));
        }
        if most > 0 {
            let distance = least.clamp(1, FAR);
            self.note_forwarding(self.b, self.a, distance);
            match distance {
                FAR => self.found.limit_lanes(FAR as u32),
                _ => self.found.edges.push(Edge {
                    from: self.later,
                    to: self.earlier,
                    cause: Cause::Backward(distance as u32),
                }),
            }
        }
    }

    fn note_forwarding(&mut self, from: &Access, to: &Access, distance: i128) {
        if from.is_store && !to.is_store && (1..FAR).contains(&distance) {
            let known = self.found.forwarding_distance.unwrap_or(u32::MAX);
            self.found.forwarding_distance = Some(known.min(distance as u32));
        }
    }

    /// A packed access that starts no further on than a consecutive one never gets ahead of it.
    fn packing_in_place(&mut self) -> Option<()> {
        let (a, b) = (self.a, self.b);
        let advances = b.address.atoms().find(|atom| matches!(atom, Atom::Advances(_)))?;
        let (start, _) = self.motion(self.earlier);
        let lead = b.address.split(advances).0.distance_from(start)?;
        (a.pattern == Pattern::Strided(1) && a.size == b.size && lead <= 0)
            .then(|| self.keep_order(Cause::Known))
    }

    /// With an inner loop involved, lanes must not meet at all. That holds if both accesses keep to
    /// one column of a table.
    ///
    /// Lane `l` of either is at `base + l * step + r * row`, for some whole number `r` that the inner
    /// iterations give. Two lanes of a vector are at least `step` and less than `lanes * step` apart.
    /// If a row is at least `lanes * step` long, no whole number of rows makes up for that, so only
    /// accesses of one lane meet, and a lane keeps the order of the scalar loop.
    fn across_nest(&mut self) -> Option<()> {
        let (a, b, outer) = (self.a, self.b, Atom::Iteration(self.search.header));
        let Pattern::Strided(elements) = a.pattern else { return None };
        (a.pattern == b.pattern && a.size == b.size).then_some(())?;
        // How each moves from row to row, and how far apart they start.
        let (mut moves, mut gap) = (Vec::new(), Polynomial::default());
        for (access, sign) in [(a, 1), (b, -1)] {
            let mut rest = access.address.split(outer).0;
            for inner in
                access.address.atoms().filter(|&atom| atom != outer && matches!(atom, Atom::Iteration(_)))
            {
                let step;
                (rest, step) = rest.split(inner);
                moves.extend((step.as_constant() != Some(0)).then_some(step));
            }
            gap = gap.plus(&rest, sign);
        }
        let row = moves.first().cloned().unwrap_or_default();
        let is_whole_rows =
            |bytes: &Polynomial| (-MAX_ROWS..=MAX_ROWS).any(|rows| row.scaled(rows) == *bytes);
        (row.is_invariant() && moves.iter().chain([&gap]).all(is_whole_rows)).then_some(())?;
        let step = elements.abs() * a.size;
        match row.as_constant().map(|bytes| (bytes.unsigned_abs() / step as u64).min(FAR as u64)) {
            _ if moves.is_empty() => {}
            Some(0 | 1) => return None,
            Some(lanes) => self.found.limit_lanes(lanes as u32),
            None => _ = self.found.spacings.insert(Spacing::Apart { bytes: row, step, extra: 0 }),
        }
        self.keep_order(Cause::Known);
        Some(())
    }

    /// Whether their extents share no byte, if constants settle that.
    fn are_apart(&self) -> Option<bool> {
        let Search { plan, header, last_iteration, .. } = *self.search;
        last_iteration?;
        let (a, b) = (self.a.extent(plan, header)?, self.b.extent(plan, header)?);
        let gap = i128::from(b.start.distance_from(&a.start)?);
        let (a, b) = (a.bytes(header, last_iteration)?, b.bytes(header, last_iteration)?);
        // Addresses that lie further apart may wrap around and meet.
        let is_near =
            (gap + b.end).max(a.end) - (gap + b.start).min(a.start) < 1 << (plan.layout().pointer_bits - 1);
        is_near.then_some(a.end <= gap + b.start || gap + b.end <= a.start)
    }

    /// Settles the pair by a check that their extents do not overlap, if it can ever pass.
    fn by_extents(&mut self, groups: &mut [Option<Option<usize>>]) -> Option<()> {
        let (a, b) = (self.a, self.b);
        let wanders = |access: &Access| {
            access.pattern == Pattern::Indexed || access.pattern.is_packed() || access.is_nested
        };
        // A base with a length may be that of a whole sandbox, which holds many arrays.
        let (plan, base) = (self.search.plan, a.base(self.search.plan));
        let has_length = base.and_then(|base| plan.facts(base)?.length_param).is_some();
        let same_base = base == b.base(plan) && !has_length;
        let starts = [self.earlier, self.later].map(|position| &self.motion(position).0);
        if self.are_apart() == Some(true) {
            return Some(());
        } else if starts[0] == starts[1] || (same_base && wanders(a) && wanders(b)) {
            return None;
        }
        let [first, second] = [self.earlier, self.later].map(|access| {
            *groups[access]
                .get_or_insert_with(|| self.found.group(self.search, &self.search.accesses[access]))
        });
        let (first, second) = (first?, second?);
        (first != second).then(|| _ = self.found.disjoint.insert((first.min(second), first.max(second))))
    }
}

impl Dependences {
    pub(crate) fn checks(&self) -> usize {
        self.spacings.len() + self.disjoint.len()
    }

    pub(crate) fn limit_lanes(&mut self, lanes: u32) {
        self.max_lanes = Some(self.max_lanes.map_or(lanes, |known| known.min(lanes)));
    }

    /// Checks that the magnitude of `bytes` is at least `least`. Of several such checks the strictest will do.
    fn require_magnitude(&mut self, bytes: Polynomial, mut least: i64) {
        self.spacings.retain(|spacing| match spacing {
            Spacing::Apart { bytes: other, step: 0, extra } if *other == bytes => {
                least = least.max(*extra);
                false
            }
            _ => true,
        });
        self.spacings.insert(Spacing::Apart { bytes, step: 0, extra: least });
    }

    /// The position of an extent that covers `access`, if it has bounds.
    fn group(&mut self, search: &Search<'_>, access: &Access) -> Option<usize> {
        let extent = access.extent(search.plan, search.header)?;
        if !extent
            .spans
            .iter()
            .all(|(of, _)| *of == search.header || search.inner_bounds.iter().any(|(inner, _)| inner == of))
        {
            return None;
        }
        let is_walked = matches!(access.pattern, Pattern::Uniform | Pattern::Strided(_));
        let is_sure = is_walked
            && search.plan[access.recipe].mask.is_none()
            && !access.is_nested
            && !search.may_stop_short;
        let position = self
            .extents
            .iter_mut()
            .position(|(group, _)| {
                group.absorb(&extent) || (search.has_rows(access) && group.absorb_row(search.plan, &extent))
            })
            .unwrap_or_else(|| {
                self.extents.push((extent, true));
                self.extents.len() - 1
            });
        self.extents[position].1 &= is_sure;
        Some(position)
    }
}
