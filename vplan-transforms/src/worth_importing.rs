//! The sizes and odds by which a host tells what is worth a plan, before there is one to look at.

/// The fewest instructions, and accesses among them, for which straight-line code outside the loops
/// is worth a host's import.
pub const LEAST_BLOCK: (usize, usize) = (32, 8);

/// The most instructions with which a loop is imported together with the loops in it.
pub const MAX_NEST_SIZE: usize = 400;

/// The most instructions in a loop with calls that not every iteration makes, whose fast path may get a
/// loop of its own.
pub const MAX_SIZE_WITH_CALLS: usize = 100;

/// The most bytes in a constant table whose contents are of use, to look them up in registers.
pub const MAX_TABLE_BYTES: u64 = 512;

/// The greatest bound on a loop's iterations that is worth a hint. A greater one says only how wide the
/// induction is.
pub const MAX_TELLING_TRIPS: u32 = 1 << 14;

/// A block is cold if the edge to it has less than one part in so many of its branch's weight.
pub const SELDOM: u64 = 100;

/// The most instructions that a vector loop may come to if the host unrolls it away.
pub const MAX_UNROLLED_SIZE: usize = 256;

/// A loop that never runs more iterations than this only loses if the host unrolls it for an unknown count.
pub const FEW_TRIPS: u32 = 7;
