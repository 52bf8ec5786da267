//! What the planner decides for a loop, and passes to the transforms.

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::{Lanes, Type};

/// How the iterations that do not fill an iteration of the vector loop are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Tail {
    /// By the scalar loop.
    Scalar,
    /// By a narrower vector loop, and then the scalar loop.
    Epilogue,
    /// By a second vector loop under a mask.
    MaskedEpilogue,
    /// By the vector loop itself, every vector iteration of which runs under an active-lane mask.
    Mask,
    /// By the vector loop itself, every vector iteration of which has an explicit vector length.
    Evl,
}

/// Where the lanes of a reduction are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Placement {
    /// In every vector iteration, into a scalar.
    InLoop,
    /// Once, after a loop that keeps a vector of partial results.
    OutOfLoop,
}

/// How a `reduce` recipe is finally carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ReduceForm {
    /// By the host's own operation.
    Intrinsic,
    /// By log2(VF) shuffles at full width, then an extract of lane 0.
    Shuffle,
    /// The same, but the last step combines two lanes as scalars.
    ShuffleScalar,
    /// By combining the low and the high half, down to two lanes, then the scalar step.
    Halving,
    /// Lane by lane.
    Ordered,
}

/// One way to vectorize a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Choice {
    /// The vectorization factor: the lanes of each vector, fixed or scalable.
    pub vf: Lanes,
    /// How many vectors of each value one vector iteration handles. The symbol `vf` of an abstract plan stands
    /// for all their lanes together.
    pub interleave: u32,
    /// The tail strategy.
    pub tail: Tail,
    /// The lanes of the epilogue, if the strategy has one: the symbol `ve`.
    pub epilogue_vf: Lanes,
    /// Where the reductions that have a choice are combined.
    pub placement: Placement,
}

impl Choice {
    /// `vf` lanes interleaved `interleave` times, with a scalar tail and out-of-loop reductions.
    pub fn new(vf: Lanes, interleave: u32) -> Self {
        Self { vf, interleave, tail: Tail::Scalar, epilogue_vf: vf, placement: Placement::OutOfLoop }
    }

    /// The fewest iterations that one of its vector loops takes.
    pub fn fewest_iterations(self) -> u32 {
        match self.tail {
            Tail::Scalar => self.vf.min_count() * self.interleave,
            Tail::Epilogue => self.epilogue_vf.min_count(),
            _ => 1,
        }
    }
}

/// The weights by which a loop over records chooses, before it is costed, between working on whole
/// records and on each field. An operation on a field is as much work as its lanes have bits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Regrouping {
    /// The operations that move one field into or out of its records, for each field that they have.
    pub moves_per_field: u32,
    /// The bits that a mask counts for when it is moved: it becomes an integer, and a mask again.
    pub mask_bits: u32,
    /// The operations that add in some fields and subtract in the others: one of each, and a blend.
    pub alternation: u32,
}

impl Default for Regrouping {
    fn default() -> Self {
        Self { moves_per_field: 1, mask_bits: 48, alternation: 3 }
    }
}

impl Regrouping {
    /// The work of moving one field of type `ty` into or out of records of so many `fields`.
    pub fn cost(self, fields: u32, ty: Type) -> u32 {
        self.moves_per_field * fields * if ty.is_bool() { self.mask_bits } else { ty.bits().max(8) }
    }
}
