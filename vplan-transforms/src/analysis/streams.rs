//! Accesses whose addresses differ only by constants, and move by one constant step.
//!
//! Two of a stream meet at a constant distance, which takes no polynomial to work out. In a crowded
//! stream most pairs lie further apart than any vector is long, and need no look at all.

use rustc_hash::FxHashMap;
use vplan_core::Block;

use super::access::{Access, Pattern};
use super::polynomial::{AddRec, Atom};

/// A stream with more accesses than this is crowded.
const CROWD: usize = 32;

/// The place of an access in its stream.
#[derive(Clone, Copy)]
pub(super) struct Member {
    stream: usize,
    offset: i64,
    pub(super) step: i64,
    size: i64,
    is_crowded: bool,
}

/// For each of the `accesses` of the loop at `header`, its place in a stream, if it has one.
pub(super) fn members(accesses: &[Access], header: Block) -> Vec<Option<Member>> {
    let mut streams = FxHashMap::default();
    let mut members = Vec::with_capacity(accesses.len());
    for access in accesses {
        let is_walked = !access.is_nested && matches!(access.pattern, Pattern::Strided(_));
        let fresh = streams.len();
        let (stream, step, count) = streams.entry(access.address.terms()).or_insert_with(|| {
            let step =
                AddRec::of(&access.address, Atom::Iteration(header)).and_then(|it| it.step.as_constant());
            (fresh, step.filter(|&step| step != 0), 0)
        });
        *count += 1;
        let (offset, size, is_crowded) = (access.address.constant, access.size, *count > CROWD);
        members.push(step.filter(|_| is_walked).map(|step| Member {
            stream: *stream,
            offset,
            step,
            size,
            is_crowded,
        }));
    }
    members
}

impl Member {
    /// How many bytes after this access the `later` one starts, if they are of one stream.
    pub(super) fn gap(self, later: Self) -> Option<i64> {
        (self.stream == later.stream).then(|| later.offset.wrapping_sub(self.offset))
    }

    /// Whether the two are of a crowded stream, and meet no sooner than `iterations` apart, either way.
    pub(super) fn is_lost_in_crowd(self, later: Self, iterations: i128) -> bool {
        let reach = || iterations * i128::from(self.step).abs() + i128::from(self.size + later.size);
        later.is_crowded && self.gap(later).is_some_and(|gap| i128::from(gap).abs() >= reach())
    }
}
