//! Interleave groups: strided accesses that together walk an array of small records.

use smallvec::{SmallVec, smallvec};
use vplan_core::{Feature, Target, Value};

use super::access::{Access, Pattern};
use super::dependence::Search;
use super::graph::Graph;

/// The most fields that a record may have, and the most if the loop skips more than half of them.
const MAX_FACTOR: i64 = 64;
pub(super) const MAX_SPARSE_FACTOR: i64 = 8;

/// Loads that are done where the first of them stood, or stores where the last did.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub(crate) is_store: bool,
    /// The elements from one record to the next; negative when the walk goes down.
    pub(crate) stride: i64,
    /// Each access, with its field. The gap that no load touches lies at the far end of the walk.
    pub(crate) members: SmallVec<[(i64, usize); 4]>,
}

impl Group {
    pub(crate) fn factor(&self) -> u32 {
        self.stride.unsigned_abs() as u32
    }

    /// The access to a field, if there is one.
    pub(crate) fn member(&self, field: u32) -> Option<usize> {
        self.members.iter().find(|&&(at, _)| at == field.into()).map(|&(_, access)| access)
    }

    /// Whether a whole last record would reach past the last element that the loop touches.
    pub(crate) fn overshoots(&self) -> bool {
        self.member(if self.stride > 0 { self.factor() - 1 } else { 0 }).is_none()
    }

    fn fields(&self) -> impl Iterator<Item = i64> + '_ {
        self.members.iter().map(|&(field, _)| field)
    }
}

/// Groups the strided accesses that are `is_alone` in their task. `rank` gives each node's place in
/// the schedule, and no access moves across an edge of `graph`.
pub(super) fn find_groups(
    Search { plan, accesses, .. }: Search<'_>,
    is_alone: impl Fn(Value) -> bool,
    graph: &Graph,
    rank: &[usize],
    target: &dyn Target,
) -> Vec<Group> {
    let stride = |access: &Access| match access.pattern {
        Pattern::Strided(stride) if (2..=MAX_FACTOR).contains(&stride.abs()) && is_alone(access.recipe) => {
            Some(stride)
        }
        _ => None,
    };
    let mut strided: Vec<(usize, i64)> =
        (0..accesses.len()).filter_map(|at| Some((at, stride(&accesses[at])?))).collect();
    if strided.is_empty() {
        return Vec::new();
    }
    strided.sort_by_key(|&(access, _)| rank[accesses[access].node]);
    // For each node, the last access or exit test that it waits for, and the first that waits for it.
    let mut is_barrier = vec![false; graph.len()];
    accesses
        .iter()
        .map(|access| access.node)
        .chain([graph.len() - 1])
        .for_each(|node| is_barrier[node] = true);
    let (mut ready, mut due) = (vec![None; graph.len()], vec![usize::MAX; graph.len()]);
    for later in 0..graph.len() {
        for &earlier in graph.needs(later).iter().filter(|&&earlier| is_barrier[earlier]) {
            ready[later] = ready[later].max(Some(rank[earlier]));
            due[earlier] = due[earlier].min(rank[later]);
        }
    }

    let mut groups: Vec<Group> = Vec::new();
    for (position, stride) in strided {
        let access = &accesses[position];
        let field_in = |group: &Group| {
            let first = &accesses[group.members[0].1];
            let is_alike = (group.stride, first.is_store, first.ty) == (stride, access.is_store, access.ty)
                && (access.is_store || first.mask == access.mask)
                && (plan[first.recipe].class == plan[access.recipe].class
                    || !target.has(Feature::ExclusiveClasses));
            let bytes = access
                .address
                .distance_from(&first.address)
                .filter(|bytes| is_alike && bytes % access.size == 0)?;
            let field = bytes / access.size;
            let may_move = match access.is_store {
                true => group
                    .members
                    .iter()
                    .all(|&(other, at)| other != field && due[accesses[at].node] > rank[access.node]),
                false => ready[access.node] < Some(rank[first.node]),
            };
            (may_move && group.fields().all(|other| other.abs_diff(field) < stride.unsigned_abs()))
                .then_some(field)
        };
        match groups.iter_mut().rev().find_map(|group| Some((field_in(group)?, group))) {
            Some((field, group)) => group.members.push((field, position)),
            None => {
                groups.push(Group { is_store: access.is_store, stride, members: smallvec![(0, position)] })
            }
        }
    }
    groups.retain(|group| group.stride.abs() <= MAX_SPARSE_FACTOR.max(2 * group.members.len() as i64));
    for group in &mut groups {
        // A store that reached into the next vector iteration's records, even under a mask, would stall their load.
        let (first, highest) = (&accesses[group.members[0].1], group.fields().max().unwrap_or_default());
        let neighbours = accesses.iter().filter(|_| group.is_store).filter_map(|other| {
            let field = other.address.distance_from(&first.address)?.div_euclid(first.size);
            (field > highest - group.stride).then_some(field)
        });
        let origin = match group.stride > 0 {
            true => group.fields().chain(neighbours).min(),
            false => group.fields().max().map(|highest| highest + group.stride + 1),
        };
        group.members.iter_mut().for_each(|(field, _)| *field -= origin.unwrap_or_default());
    }
    if target.has(Feature::CheckedMemory) {
        groups
            .retain(|group| group.is_store || (0..group.factor()).all(|field| group.member(field).is_some()));
    }
    groups.retain_mut(|group| anchor(group, accesses).is_some());
    groups
}

/// A field that is readable only because the next iteration comes cannot begin a record: the gap at its
/// end would reach past all that iteration surely touches. Such a record begins at a certain access.
fn anchor(group: &mut Group, accesses: &[Access]) -> Option<()> {
    let first = group.member(0).map(|access| &accesses[access]);
    let Some(first) = first.filter(|first| first.needs_next && group.overshoots()) else { return Some(()) };
    let room = group.stride - 1 - group.fields().max()?;
    let certain =
        accesses.iter().filter(|other| other.mask.is_none() && !other.is_unguarded && !other.is_nested);
    let mut before =
        certain.filter_map(|other| Some((first.address.distance_from(&other.address)?, other.size)));
    let (bytes, _) = before
        .find(|&(bytes, size)| bytes >= 0 && bytes / first.size <= room && bytes % first.size <= size)?;
    group.members.iter_mut().for_each(|(field, _)| *field += bytes / first.size);
    Some(())
}
