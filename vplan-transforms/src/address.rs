//! Addresses as constant offsets from a base.

use std::ops::Range;

use vplan_core::{AccessForm, Plan, Recipe, Value};

use crate::pattern::{Pattern, any, int, ptr_add};

/// The alignment of an address that is `offset` bytes past one aligned to `align`.
pub(crate) fn aligned_at(align: u32, offset: u64) -> u32 {
    1 << align.trailing_zeros().min(offset.trailing_zeros())
}

/// The bytes that an access may touch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    base: Value,
    bytes: Range<i64>,
}

impl Extent {
    /// Offsets are followed this far, in bytes and in recipes, so that none wraps.
    const REACH: (i64, usize) = (1 << 14, 8);

    /// The extent of a scalar or consecutive access of fixed size.
    pub(crate) fn of(plan: &Plan, access: &Recipe) -> Option<Self> {
        let (form, data) = AccessForm::of(plan, access);
        let count = data.lanes().map_or(Some(1), |lanes| lanes.as_fixed())?;
        let size = i64::from(count * plan.layout().bytes(data));
        let (mut base, mut offset) = (access.address(), 0i64);
        for _ in 0..Self::REACH.1 {
            let Some((pointer, index, scale)) = ptr_add(any, int).of(plan, base) else { break };
            let total = index.checked_mul(scale as i64).and_then(|step| step.checked_add(offset));
            let Some(total) = total.filter(|total| (-Self::REACH.0..Self::REACH.0).contains(total)) else {
                break;
            };
            (base, offset) = (pointer, total);
        }
        (form != AccessForm::Indexed && (1..Self::REACH.0).contains(&size))
            .then_some(Self { base, bytes: offset..offset + size })
    }

    /// Whether the two are sure to share no byte.
    pub(crate) fn is_apart_from(&self, other: &Self) -> bool {
        self.base == other.base
            && (self.bytes.end <= other.bytes.start || other.bytes.end <= self.bytes.start)
    }

    /// Whether this one holds every byte of `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.base == other.base && self.bytes.start <= other.bytes.start && other.bytes.end <= self.bytes.end
    }
}
