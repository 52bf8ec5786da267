//! Interleave groups: accesses that together walk an array of small records, or reach a short row.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use vplan_core::{Feature, Plan, Target, Value};

use super::access::{Access, Pattern};
use super::dependence::Search;
use super::graph::Graph;

/// The most fields that a record may have, and the most if the loop skips more than half of them.
const MAX_FACTOR: i64 = 64;
pub(super) const MAX_SPARSE_FACTOR: i64 = 8;

/// The most fields in a row.
const MAX_ROW: i64 = 16;

/// The most groups that an access is tried in, which keeps the search linear.
const MAX_OPEN_GROUPS: usize = 64;

/// Loads that are done where the first of them stood, or stores where the last did.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub(crate) is_store: bool,
    /// Whether the records lie apart, each a row with no gap. The stride is then its length.
    pub(crate) is_row: bool,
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

/// Groups the accesses that are `is_alone` in their task. `rank` gives each node's place in the
/// schedule, and no access moves across an edge of `graph`.
pub(super) fn find_groups(
    Search { plan, accesses, .. }: Search<'_>,
    is_alone: impl Fn(Value) -> bool,
    graph: &Graph,
    rank: &[usize],
    target: &dyn Target,
) -> Vec<Group> {
    let is_scattered = |access: &Access| match access.pattern {
        Pattern::Strided(stride) => stride.abs() > 1,
        pattern => matches!(pattern, Pattern::Spaced | Pattern::Indexed),
    };
    let mut open: Vec<usize> = (0..accesses.len())
        .filter(|&at| is_scattered(&accesses[at]) && is_alone(accesses[at].recipe))
        .collect();
    if open.is_empty() {
        return Vec::new();
    }
    open.sort_by_key(|&access| rank[accesses[access].node]);
    let mover = Mover::new(plan, accesses, graph, rank, target);
    let mut groups = records(&mover, &open);
    let grouped: FxHashSet<usize> =
        groups.iter().flat_map(|group| &group.members).map(|&(_, at)| at).collect();
    open.retain(|access| !grouped.contains(access));
    // A scalable vector has no rows that a back end could take one by one.
    if target.scalable_bits().is_none() {
        groups.extend(rows(&mover, &open));
    }
    mover.drop_crossing_loads(&mut groups, graph);
    groups
}

/// Knows how far each access may move in the schedule.
struct Mover<'a> {
    plan: &'a Plan,
    accesses: &'a [Access],
    rank: &'a [usize],
    target: &'a dyn Target,
    /// For each node, the last access or exit test that it waits for, and the first that waits for it.
    ready: Vec<Option<usize>>,
    due: Vec<usize>,
}

impl<'a> Mover<'a> {
    fn new(
        plan: &'a Plan,
        accesses: &'a [Access],
        graph: &Graph,
        rank: &'a [usize],
        target: &'a dyn Target,
    ) -> Self {
        let mut is_barrier = vec![false; graph.len()];
        let barriers = accesses.iter().map(|access| access.node).chain([graph.len() - 1]);
        barriers.for_each(|node| is_barrier[node] = true);
        let (mut ready, mut due) = (vec![None; graph.len()], vec![usize::MAX; graph.len()]);
        for later in 0..graph.len() {
            for &earlier in graph.needs(later).iter().filter(|&&earlier| is_barrier[earlier]) {
                ready[later] = ready[later].max(Some(rank[earlier]));
                due[earlier] = due[earlier].min(rank[later]);
            }
        }
        Self { plan, accesses, rank, target, ready, due }
    }

    /// Brings together the accesses, given in order and each with a stride, that lie within one stride.
    fn gather(&self, strided: impl Iterator<Item = (usize, i64)>) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for (position, stride) in strided {
            let (access, newest) = (&self.accesses[position], groups.iter_mut().rev().take(MAX_OPEN_GROUPS));
            let mut alike = newest.filter(|group| group.stride == stride);
            match alike.find_map(|group| Some((self.field_in(group, access)?, group))) {
                Some((field, group)) => group.members.push((field, position)),
                None => {
                    let members = smallvec![(0, position)];
                    groups.push(Group { is_store: access.is_store, is_row: false, stride, members });
                }
            }
        }
        groups
    }

    /// Each move was judged with all else in its place. But a store that goes down and a load that
    /// goes up may pass each other halfway, so that load's group is given up.
    fn drop_crossing_loads(&self, groups: &mut Vec<Group>, graph: &Graph) {
        let nodes = |group: &Group| -> SmallVec<[usize; 4]> {
            group.members.iter().map(|&(_, access)| self.accesses[access].node).collect()
        };
        let mut places = self.rank.to_vec();
        for stores in groups.iter().filter(|group| group.is_store).map(nodes) {
            let last = stores.iter().map(|&node| self.rank[node]).max().expect("a group has members");
            stores.iter().for_each(|&node| places[node] = last);
        }
        groups.retain(|group| {
            let own = nodes(group);
            let first = own.iter().map(|&node| self.rank[node]).min().expect("a group has members");
            let has_passed = |&needed: &usize| places[needed] != self.rank[needed] && places[needed] > first;
            group.is_store || !own.iter().any(|&node| graph.needs(node).iter().any(has_passed))
        });
    }

    /// The field of `group` that `access` reaches, counted from the first member, if it can join.
    fn field_in(&self, group: &Group, access: &Access) -> Option<i64> {
        let Self { plan, accesses, rank, .. } = *self;
        let first = &accesses[group.members[0].1];
        let is_alike = (first.is_store, first.ty) == (access.is_store, access.ty)
            && (access.is_store || first.mask == access.mask)
            && (plan[first.recipe].class == plan[access.recipe].class
                || !self.target.has(Feature::ExclusiveClasses));
        let bytes = access.address.distance_from(&first.address);
        let field = bytes.filter(|bytes| is_alike && bytes % access.size == 0)? / access.size;
        let can_wait =
            |&(other, at): &(i64, usize)| other != field && self.due[accesses[at].node] > rank[access.node];
        let may_move = match access.is_store {
            true => group.members.iter().all(can_wait),
            false => self.ready[access.node] < Some(rank[first.node]),
        };
        (may_move && group.fields().all(|other| other.abs_diff(field) < group.stride.unsigned_abs()))
            .then_some(field)
    }
}

fn fits_row(access: &Access) -> bool {
    access.mask.is_none() && access.is_regular() && !access.is_speculative && access.update.is_none()
}

/// The runs of neighbouring fields among the `open` accesses. Each lane has its row, wherever that lies.
fn rows(mover: &Mover<'_>, open: &[usize]) -> Vec<Group> {
    let plain = open.iter().filter(|&&at| fits_row(&mover.accesses[at]));
    let mut rows = Vec::new();
    for Group { is_store, mut members, .. } in mover.gather(plain.map(|&at| (at, MAX_FACTOR))) {
        members.sort_unstable();
        for run in members.chunk_by(|(field, _), (next, _)| next - field <= 1).flat_map(pieces) {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            let mut members: SmallVec<[_; 4]> = run.iter().map(|&(field, at)| (field - first, at)).collect();
            members.sort_by_key(|&(_, at)| mover.rank[mover.accesses[at].node]);
            rows.extend((last > first).then(|| Group {
                is_store,
                is_row: true,
                stride: last - first + 1,
                members,
            }));
        }
    }
    rows
}

/// Cuts neighbouring fields, given in order, into rows that are short or whose length is a power of two.
fn pieces(mut fields: &[(i64, usize)]) -> impl Iterator<Item = &[(i64, usize)]> {
    std::iter::from_fn(move || {
        let (first, last) = (fields.first()?.0, fields.last()?.0);
        let length = if last - first < 4 { 4 } else { MAX_ROW.min(1 << (last - first + 1).ilog2()) };
        fields.split_off(..fields.partition_point(|&(field, _)| field < first + length))
    })
}

/// The groups among the `open` accesses whose records lie side by side.
fn records(mover: &Mover<'_>, open: &[usize]) -> Vec<Group> {
    let Mover { accesses, target, .. } = *mover;
    let mut groups = mover.gather(open.iter().filter_map(|&at| match accesses[at].pattern {
        Pattern::Strided(stride) if stride.abs() <= MAX_FACTOR => Some((at, stride)),
        _ => None,
    }));
    // Every field of a long record takes a shuffle of all its registers, unless the fields are a power of
    // two, so that they can share zips. Otherwise it is better cut into rows.
    groups.retain(|group| {
        let is_zipped =
            group.factor().is_power_of_two() || !group.members.iter().all(|&(_, at)| fits_row(&accesses[at]));
        group.stride.abs() <= MAX_SPARSE_FACTOR
            || (is_zipped && group.factor() as usize <= 2 * group.members.len())
    });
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
