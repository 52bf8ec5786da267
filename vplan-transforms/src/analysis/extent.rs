//! The range that an address or an integer stays within over a loop.

use vplan_core::{Block, Plan, Value};

use super::polynomial::{Atom, Polynomial};
use crate::facts::Range;

/// `width` bytes from `start`, moved along by each span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub(crate) start: Polynomial,
    pub(crate) width: i64,
    /// A loop's header, and the most bytes that one of its iterations moves the access by.
    pub(crate) spans: Vec<(Block, Polynomial)>,
    /// Whether a span is a conditional induction's, which may move by less.
    pub(crate) is_counted: bool,
    /// It moves only once in this many iterations.
    pub(crate) every: u32,
    /// It is repeated at each multiple of this length, up to so many.
    pub(crate) rows: Option<(Polynomial, i64)>,
}

impl Extent {
    /// Where `width` bytes at `position` lie over the whole of the loop `header`, if that has bounds.
    pub(crate) fn of(plan: &Plan, header: Block, position: &Polynomial, width: i64) -> Option<Self> {
        let mut extent = Self {
            start: position.clone(),
            width,
            spans: Vec::new(),
            is_counted: false,
            every: 1,
            rows: None,
        };
        loop {
            let Some(atom) = extent.start.atoms().find(|atom| !matches!(atom, Atom::Invariant { .. })) else {
                return Some(extent);
            };
            let (rest, step) = extent.start.split(atom);
            extent.start = rest;
            match atom {
                _ if !step.is_invariant() => return None,
                Atom::Iteration(of) => extent.spans.push((of, step)),
                Atom::Varying { value, signed } if plan.ty(value).is_int() => {
                    let range = Range::of(plan, value)
                        .read(plan.ty(value).bits(), signed || plan.ty(value).bits() == 64);
                    let step = i128::from(step.as_constant().filter(|_| range.fits(24, true))?);
                    let (low, high) = (range.low * step, range.high * step);
                    extent.start = extent.start.offset(i32::try_from(low.min(high)).ok()?.into());
                    extent.width += i64::from(i32::try_from(low.abs_diff(high)).ok()?);
                }
                Atom::Advances(_) => {
                    extent.spans.push((header, step));
                    extent.is_counted = true;
                }
                _ => return None,
            }
        }
    }

    /// Grows to cover `other` too, if the two move together.
    pub(crate) fn absorb(&mut self, other: &Self) -> bool {
        let near = |offset: &i64| {
            offset.unsigned_abs() < 1 << 16 && (&self.spans, self.every) == (&other.spans, other.every)
        };
        let Some(offset) = other.start.distance_from(&self.start).filter(near) else { return false };
        self.is_counted |= other.is_counted;
        self.width = self.width.max(offset + other.width) - offset.min(0);
        self.start.constant = self.start.constant.wrapping_add(offset.min(0));
        true
    }

    /// The bytes that it covers in iterations up to `last`, counted from its start, if they are constants.
    pub(crate) fn bytes(&self, header: Block, last: Option<u64>) -> Option<std::ops::Range<i128>> {
        let mut bytes = 0..i128::from(self.width);
        for (of, step) in &self.spans {
            let last = u32::try_from(last.filter(|_| *of == header)?).ok()?;
            let moved = i128::from(step.as_constant()?) * i128::from(last);
            bytes = bytes.start + moved.min(0)..bytes.end + moved.max(0);
        }
        Some(bytes)
    }

    /// Whether the two overlap even before they move.
    pub(crate) fn begins_within(&self, other: &Self) -> bool {
        other.start.distance_from(&self.start).is_some_and(|gap| -other.width < gap && gap < self.width)
    }

    /// Whether it lies within the dereferenceable bytes of `base`, in iterations up to `last`.
    pub(crate) fn is_dereferenceable(
        &self,
        plan: &Plan,
        base: Value,
        header: Block,
        last: Option<u64>,
    ) -> bool {
        let bounds = || {
            let start = self.start.distance_from(&Atom::Invariant { value: base, signed: false }.into())?;
            let (start, bytes) = (i128::from(start), self.bytes(header, last)?);
            let facts = plan.facts(base)?;
            let size =
                facts.dereferenceable.max(facts.contents.as_ref().map_or(0, |bytes| bytes.len() as u64));
            Some(start + bytes.start >= 0 && start + bytes.end <= size.into())
        };
        bounds().unwrap_or(false)
    }
}

/// An extent that is taken to lie between 0 and an end, which a guard must check. It is that of an
/// access from its base, or that of a narrow integer, which then does not wrap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Confined {
    pub(crate) extent: Extent,
    /// It ends within the accessible bytes of this parameter.
    pub(crate) base: Option<Value>,
    /// It ends at this number or before.
    pub(crate) end: u64,
}

impl Confined {
    /// As few as say the same, or a little more. In a sandbox one check then does for an index and
    /// for all the accesses near it.
    pub(crate) fn merged(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for new in all {
            // The small range of a narrow integer would hold back whatever shared its check.
            let is_wide = |it: &Self| it.end >= 1 << 32;
            let can_share = |old: &Self| {
                (old.base == new.base && old.end == new.end)
                    || (old.base.zip(new.base).is_none_or(|(a, b)| a == b) && is_wide(old) && is_wide(&new))
            };
            match merged.iter_mut().position(|old| can_share(old) && old.extent.absorb(&new.extent)) {
                Some(at) => {
                    (merged[at].base, merged[at].end) =
                        (merged[at].base.or(new.base), merged[at].end.min(new.end))
                }
                None => merged.push(new),
            }
        }
        merged
    }
}
