//! What a host knows and copies into the plan.

use std::sync::Arc;

use super::{Lanes, Type};

/// The order of a lane's bytes in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The least significant byte comes first.
    #[default]
    Little,
    /// The most significant byte comes first.
    Big,
}

impl ByteOrder {
    /// When a wide lane is cast to `parts` narrow ones, the position among them of the part with
    /// this `significance`, 0 being the lowest. The mapping is its own inverse.
    #[inline]
    pub fn position(self, significance: u32, parts: u32) -> u32 {
        match self {
            Self::Little => significance,
            Self::Big => parts - 1 - significance,
        }
    }
}

/// How values lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DataLayout {
    /// The byte order.
    pub byte_order: ByteOrder,
    /// The width of an address: 16, 32 or 64.
    pub pointer_bits: u32,
}

impl DataLayout {
    /// A layout with this byte order and width of an address.
    pub fn new(byte_order: ByteOrder, pointer_bits: u32) -> Self {
        Self { byte_order, pointer_bits }
    }

    /// The bits in one lane of `ty`.
    #[inline]
    pub fn bits(self, ty: Type) -> u32 {
        if ty.is_ptr() { self.pointer_bits } else { ty.bits() }
    }

    /// The bytes that one lane of `ty` takes in memory.
    #[inline]
    pub fn bytes(self, ty: Type) -> u32 {
        self.bits(ty).div_ceil(8)
    }
}

impl Default for DataLayout {
    fn default() -> Self {
        Self::new(ByteOrder::Little, 64)
    }
}

/// What is known of a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParamFacts {
    /// C's `restrict`: memory reached through this pointer is reached through no other parameter,
    /// unless it is only read.
    pub noalias: bool,
    /// It points into an object of its own, such as a global or a stack slot, which no other
    /// `object` parameter points into.
    pub object: bool,
    /// It may have been computed from another parameter, so that `noalias` on that one says nothing
    /// about it. A host sets this on a live-in whose origin it did not follow.
    pub derived: bool,
    /// It is not poison.
    pub noundef: bool,
    /// This many bytes from it on can be accessed without a fault.
    pub dereferenceable: u64,
    /// The position of an integer parameter that gives such a number of bytes at run time.
    pub length_param: Option<u32>,
    /// The bytes that it points to, which never change. For an `object` these are all that it has.
    pub contents: Option<Arc<[u8]>>,
}

/// A set of accesses that the host can tell apart from others: by type, by scope or by region.
/// See [`Plan::declare_disjoint`](super::Plan::declare_disjoint).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AliasClass(pub u32);

impl AliasClass {
    /// The class of an access about which nothing is known.
    pub const UNKNOWN: Self = Self(0);
}

/// The host's tag for where a recipe or a loop came from. It is carried along for remarks and
/// debug locations, and never consulted. In a plan read from text it is the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Source(pub u32);

/// What is said about a loop. It stands on the loop's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hints {
    /// The user wants the loop left scalar.
    pub disable: bool,
    /// The user wants the loop vectorized, whatever it costs.
    pub force: bool,
    /// The vectorization factor that the user wants.
    pub width: Option<Lanes>,
    /// The interleave count that the user wants.
    pub interleave: Option<u32>,
    /// The user promises that no iteration touches memory that another one writes.
    pub independent: bool,
    /// The usual number of iterations, from a profile or from branch weights.
    pub expected_trips: Option<u32>,
    /// The most iterations that the host sees room for. It is no promise, and bears only on costs.
    pub max_trips: Option<u32>,
    /// The loop is a version for when a loop within it, which it has unrolled, runs this many iterations.
    pub inner_count: Option<u32>,
    /// The loop came out of a vectorizer, as a vector loop or as its remainder.
    pub vectorized: bool,
    /// The loop is a replicate region: a single block that runs once for each of these lanes.
    pub replicate: Option<Lanes>,
    /// The block, which need not be a header, is seldom reached. Such a loop is optimized for size.
    pub cold: bool,
    /// The loop lies within another, which the plan need not hold.
    pub inner: bool,
    /// The other innermost loops in its function, which the plan need not hold. It bears only on costs.
    pub peers: u32,
    /// Where the loop came from.
    pub source: Option<Source>,
}
