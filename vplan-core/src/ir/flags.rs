//! What a recipe promises, permits or needs beyond its operation.

bitflags::bitflags! {
    /// The flags of a recipe. A broken promise makes the result poison, lane by lane.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// Promises no signed wrap (`add`, `sub`, `mul`, `shl`, `trunc`, `abs`).
        const NSW = 1 << 0;
        /// Promises no unsigned wrap (`add`, `sub`, `mul`, `shl`, `trunc`, `ptradd`).
        const NUW = 1 << 1;
        /// Promises that a division or a right shift drops no set bit.
        const EXACT = 1 << 2;
        /// Promises that the operands of an `or` share no set bit.
        const DISJOINT = 1 << 3;
        /// Promises that the operand of a `zext` or `uitofp` is not negative.
        const NNEG = 1 << 4;
        /// Promises that a `ptradd` stays within its object, or just past its end.
        const INBOUNDS = 1 << 5;
        /// Promises that no operand or result is a NaN.
        const NNAN = 1 << 6;
        /// Promises that no operand or result is infinite.
        const NINF = 1 << 7;
        /// Permits a zero of either sign.
        const NSZ = 1 << 8;
        /// Permits a reciprocal in place of a division.
        const ARCP = 1 << 9;
        /// Permits fusing a multiplication into an addition.
        const CONTRACT = 1 << 10;
        /// Permits approximating a function.
        const AFN = 1 << 11;
        /// Permits reassociation. A float `reduce` without it goes lane by lane, in order.
        const REASSOC = 1 << 12;
        /// An access outside every object traps, after all earlier effects, where otherwise it
        /// would be undefined.
        const MAY_TRAP = 1 << 13;
        /// The load reads memory that nothing writes while the plan runs.
        const READONLY = 1 << 14;
        /// The load may read past its object, within the page of its first byte. Those lanes hold
        /// arbitrary values that are not poison.
        const SPECULATIVE = 1 << 15;
        /// The active lanes of this masked access lie side by side in memory, from its address on:
        /// a compressing store or an expanding load.
        const PACKED = 1 << 16;
        /// The vector recipe is carried out as one scalar copy for each active lane, in order.
        const REPLICATE = 1 << 17;
        /// The access is not worth keeping in the cache. A hint: it changes no result.
        const NONTEMPORAL = 1 << 18;
        /// The `active-lane-mask` guards only against the end of its vector loop, so that every lane
        /// may be taken as active for as long as that loop runs whole vector iterations.
        const HEADER_MASK = 1 << 19;
        /// The gather or scatter reaches one field of records that lie side by side, and is meant to
        /// become one access with those next to it.
        const GROUPED = 1 << 20;
        /// In a whole vector iteration, all bytes of the records of this grouped load can be read.
        const PADDED = 1 << 21;
    }
}

impl Flags {
    /// The promises: they must go when a recipe runs on operands that it did not see before.
    pub const POISONING: Self = Self::NSW
        .union(Self::NUW)
        .union(Self::EXACT)
        .union(Self::DISJOINT)
        .union(Self::NNEG)
        .union(Self::INBOUNDS)
        .union(Self::NNAN)
        .union(Self::NINF);

    /// The promises and permissions about floats.
    pub const FAST_MATH: Self = Self::NNAN
        .union(Self::NINF)
        .union(Self::NSZ)
        .union(Self::ARCP)
        .union(Self::CONTRACT)
        .union(Self::AFN)
        .union(Self::REASSOC);
}
