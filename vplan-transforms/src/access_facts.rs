//! What stays true of an access when it takes the place of another.
//!
//! An alias class and `readonly` speak only of the bytes whose values the access's own users see. A
//! load of the field `x` that is widened over the gap at `y` keeps its class, and so says nothing
//! about `y`. Every transform that merges, forwards or drops an access asks here.

use vplan_core::{AliasClass, Flags, Recipe};

/// Whether every store that the facts of `a` rule out is ruled out for `b` too. Only then may `a`
/// stand in for `b` across a store, or be asked about aliasing in its place.
pub(crate) fn speaks_for(a: &Recipe, b: &Recipe) -> bool {
    let class_holds = a.class == b.class || a.class == AliasClass::UNKNOWN;
    let readonly_holds = b.flags.contains(Flags::READONLY) || !a.flags.contains(Flags::READONLY);
    class_holds && readonly_holds
}

/// Leaves `both` the facts that are true of `other` as well, whose work it takes over.
pub(crate) fn merge(both: &mut Recipe, other: &Recipe) {
    // A promise needs both accesses to make it. A licence to read ahead is needed if either has it.
    let reads_ahead = (both.flags | other.flags) & Flags::SPECULATIVE;
    both.flags = (both.flags & other.flags) | reads_ahead;
    both.align = both.align.min(other.align);
    if both.class != other.class {
        both.class = AliasClass::UNKNOWN;
    }
}
