//! Versioning on a stride: the vector loop runs only if a run-time stride has its likeliest value.
//!
//! That is the least one at which no two iterations share an element: 1 for `a[i * s]`, and 4 for
//! `a[i * s]` beside `a[i * s + 3]`. Beside `a[i * s + k]` it is hardly 1, and there is no guess. Nor is there one
//! for the rows of a block: more than a pixel in each, or few of them.

use vplan_core::Plan;

use super::access::Access;
use super::exits::Exits;
use super::polynomial::{AddRec, Atom};

/// Accesses that are this many elements apart lie in different rows.
const MAX_STRIDE: i64 = 8;

/// The most fields in a pixel, and the most rows in a block.
const MAX_FIELDS: i64 = 4;
const MAX_ROWS: u64 = 16;

/// A record this long is loaded as a row, about as fast at any stride.
const BLOCK_BYTES: i64 = 16;

/// Each run-time stride of the accesses, with its likeliest value.
pub(super) fn likely_strides(
    plan: &Plan,
    accesses: &[Access],
    exits: &Exits,
    iteration: Atom,
) -> Vec<(Atom, i64)> {
    if exits.last_iteration_at_most().is_some_and(|last| last < MAX_ROWS) {
        return Vec::new();
    }
    // A stride that the trip count depends on is the length of a row.
    let is_bound = |atom| exits.bounds.iter().any(|bound| bound.limit.atoms().any(|other| other == atom));
    let strided = accesses.iter().filter_map(|access| Some((access, run_time_stride(access, iteration)?)));
    let strided: Vec<_> = strided.filter(|&(_, (stride, _))| !is_bound(stride)).collect();
    let has_unknown_fields = |stride: Atom| {
        let walks = || strided.iter().filter(move |(_, (own, _))| *own == stride).map(|(access, _)| access);
        let are_fields = |a: &Access, b: &Access| {
            a.base(plan) == b.base(plan) && a.address.distance_from(&b.address).is_none()
        };
        walks().any(|a| walks().any(|b| are_fields(a, b)))
    };
    let mut likely: Vec<(Atom, i64)> = Vec::new();
    for &(access, (stride, elements)) in &strided {
        let offsets = strided.iter().filter_map(|(other, _)| other.address.distance_from(&access.address));
        let fields = offsets.map(|bytes| bytes / access.size).filter(|field| (0..MAX_STRIDE).contains(field));
        let record = 1 + fields.max().unwrap_or(0) / elements;
        match likely.iter_mut().find(|(known, _)| *known == stride) {
            Some((_, value)) => *value = record.max(*value),
            None => likely.push((stride, record)),
        }
    }
    let fills_block = |stride, fields| {
        strided
            .iter()
            .any(|&(access, (own, _))| own == stride && fields > 2 && fields * access.size >= BLOCK_BYTES)
    };
    likely.retain(|&(stride, fields)| {
        fields <= MAX_FIELDS && !fills_block(stride, fields) && !has_unknown_fields(stride)
    });
    likely
}

/// The live-in by which the access moves, and the elements that it counts: one, or the two of a complex number.
fn run_time_stride(access: &Access, iteration: Atom) -> Option<(Atom, i64)> {
    let step = AddRec::of(&access.address, iteration)?.step;
    let [(monomial, bytes)] = step.terms() else { return None };
    let &[stride] = &monomial[..] else { return None };
    let elements = [1, 2].into_iter().find(|count| bytes.unsigned_abs() == (count * access.size) as u64)?;
    (step.constant == 0).then_some((stride, elements))
}
