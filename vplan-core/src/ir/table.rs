//! Tables beside a plan, and the stamps that tie them to it.

use std::sync::atomic::{AtomicU64, Ordering};

use slotmap::{Key, SecondaryMap};

use super::{Block, Plan, Value};

/// A transform's working notes on values, which outlive its own edits.
pub type ValueMap<T> = SecondaryMap<Value, T>;

/// A transform's working notes on blocks.
pub type BlockMap<T> = SecondaryMap<Block, T>;

/// A set of values of one plan.
#[derive(Clone, Debug, Default)]
pub struct ValueSet {
    /// For each slot of the plan, the version of its value if that is in the set. No version is 0.
    versions: Vec<u32>,
}

impl ValueSet {
    /// An empty set, with room for the values of `plan`.
    pub fn new(plan: &Plan) -> Self {
        Self { versions: vec![0; plan.slots()] }
    }

    /// Adds `value`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, value: Value) -> bool {
        let (slot, version) = Self::split(value);
        if slot >= self.versions.len() {
            self.versions.resize(2 * slot + 1, 0);
        }
        std::mem::replace(&mut self.versions[slot], version) != version
    }

    /// Whether it holds `value`.
    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        let (slot, version) = Self::split(value);
        self.versions.get(slot) == Some(&version)
    }

    #[inline]
    fn split(value: Value) -> (usize, u32) {
        let bits = value.data().as_ffi();
        (bits as u32 as usize, (bits >> 32) as u32)
    }
}

/// One revision of one plan. A clone is another plan, though it uses the same keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    plan: u64,
    revision: u64,
}

impl Stamp {
    /// Whether `plan` is the plan that gave this stamp, however much it was edited since.
    pub fn is_of(self, plan: &Plan) -> bool {
        self.plan == plan.stamp().plan
    }

    /// Panics unless `plan` is the plan that gave this stamp, unchanged since.
    #[track_caller]
    pub(crate) fn assert_current(self, plan: &Plan) {
        assert!(self == plan.stamp(), "stale analysis: it is of another plan or an earlier revision");
    }
}

/// A plan's own stamp.
#[derive(Debug)]
pub(super) struct Identity(Stamp);

impl Identity {
    pub(super) fn stamp(&self) -> Stamp {
        self.0
    }

    pub(super) fn touch(&mut self) {
        self.0.revision += 1;
    }
}

impl Default for Identity {
    fn default() -> Self {
        static PLANS: AtomicU64 = AtomicU64::new(0);
        Self(Stamp { plan: PLANS.fetch_add(1, Ordering::Relaxed), revision: 0 })
    }
}

/// The result of an analysis for each value, readable only against the revision it was made for.
#[derive(Clone, Debug)]
pub struct SideTable<T> {
    stamp: Stamp,
    entries: ValueMap<T>,
}

impl<T> SideTable<T> {
    /// An empty table for `plan` as it stands.
    pub fn new(plan: &Plan) -> Self {
        Self { stamp: plan.stamp(), entries: ValueMap::new() }
    }

    /// Records the entry for `value`.
    pub fn insert(&mut self, value: Value, entry: T) {
        self.entries.insert(value, entry);
    }

    /// The entry for `value`. Panics if the table is stale for `plan`.
    #[track_caller]
    pub fn get(&self, plan: &Plan, value: Value) -> Option<&T> {
        self.stamp.assert_current(plan);
        self.entries.get(value)
    }
}
