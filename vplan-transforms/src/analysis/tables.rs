//! Accesses to many rows of a table whose rows have a run-time length, such as `a[k * n + i]` for each `k`.
//! Checked pair by pair, sixteen rows would take over a hundred checks.

use vplan_core::Plan;

use super::dependence::Spacing;
use super::extent::Extent;
use super::polynomial::{Atom, Polynomial};

/// The greatest multiple of a live-in between two rows, and the most bytes by which they are out of line.
const MAX_OFFSET: u64 = 1 << 16;

/// The pairs of accesses that lie `count * row` bytes apart, give or take a constant.
#[derive(Clone, Debug)]
pub(super) struct Table {
    least: i64,
    most: i64,
    /// By how much a distance must exceed the steps of a vector iteration.
    extra: i64,
}

impl Default for Table {
    fn default() -> Self {
        Self { least: i64::MAX, most: 0, extra: i64::MIN }
    }
}

impl Table {
    pub(super) fn add(&mut self, count: i64, extra: i64) {
        (self.least, self.most, self.extra) =
            (self.least.min(count), self.most.max(count), self.extra.max(extra));
    }

    /// If the nearest rows are far enough apart, so are all others, unless their distance wraps around.
    pub(super) fn spacings(&self, row: &Polynomial, step: i64, pointer_bits: u32) -> [Spacing; 2] {
        [
            Spacing::Apart { bytes: row.scaled(self.least), step, extra: self.extra },
            Spacing::Below { bytes: row.clone(), limit: (1 << (pointer_bits - 2)) / self.most as u64 },
        ]
    }
}

impl Polynomial {
    /// A distance that is a small multiple of one product of integers, but for a small constant: that
    /// product, and the multiple.
    pub(super) fn rows(&self, plan: &Plan) -> Option<(Self, i64)> {
        let &[(ref atoms, count)] = self.terms() else { return None };
        let is_length =
            |atom: &Atom| matches!(*atom, Atom::Invariant { value, .. } if plan.ty(value).is_int());
        let is_small = count.unsigned_abs().max(self.constant.unsigned_abs()) < MAX_OFFSET;
        (is_small && atoms.iter().all(is_length)).then_some(())?;
        Some((self.clone().offset(-self.constant).divided(count)?, count))
    }
}

impl Extent {
    /// Grows to cover `other` too, if the two move together in different rows.
    pub(super) fn absorb_row(&mut self, plan: &Plan, other: &Self) -> bool {
        let gap = other.start.clone().plus(&self.start, -1);
        let Some((row, count)) = gap.rows(plan) else { return false };
        let last = match &self.rows {
            Some((own, _)) if *own != row => return false,
            rows => rows.as_ref().map_or(0, |&(_, last)| last),
        };
        if !self.absorb(&Self { start: other.start.clone().plus(&row, -count), ..other.clone() }) {
            return false;
        }
        self.start = self.start.clone().plus(&row, count.min(0));
        self.rows = Some((row, last.max(count) - count.min(0)));
        true
    }
}
