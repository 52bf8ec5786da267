//! What transforms ask about the machine and the host compiler.

use crate::{Binary, Cast, Flags, Op, Plan, Recipe, ReduceForm, ShuffleKind, Type, Value};

/// A machine, as seen through one host compiler.
///
/// A target says what is legal and which of two local forms it prefers. It never costs a loop.
pub trait Target: Send + Sync {
    /// Its name.
    fn name(&self) -> &str;

    /// The bits in the widest fixed-length vector register, or 0 if there is no vector unit.
    fn vector_bits(&self) -> u32;

    /// The bits in a scalable register when `vscale` is 1, if it has such registers.
    fn scalable_bits(&self) -> Option<u32> {
        None
    }

    /// Whether the host can emit `op` as it stands, with a result of type `result` and a last
    /// operand of type `operand`. Lowering expands what it cannot, down to the core
    /// that [`can_emit`](crate::can_emit) always admits. Lengths may be symbolic.
    fn supports(&self, op: &Op, result: Type, operand: Type) -> bool;

    /// Whether the host can emit this form of access to `data`, as a store or as a load.
    fn supports_access(&self, form: AccessForm, data: Type, store: bool) -> bool;

    /// Whether it has a feature.
    fn has(&self, feature: Feature) -> bool;

    /// The best way to reduce a vector of type `ty` with `op`, when the order is free.
    fn reduce_form(&self, op: Binary, ty: Type) -> ReduceForm {
        let intrinsic = self.supports(&Op::Reduce(op), ty.element(), ty);
        if intrinsic { ReduceForm::Intrinsic } else { ReduceForm::Shuffle }
    }

    /// Whether scalar code may round a multiply-add only once. If so, a sum of products in strict
    /// order is never taken apart, which would change its bits.
    fn fuses_multiply_add(&self) -> bool {
        true
    }

    /// Whether a mask is one bit a lane in a register of its own, which an integer can be moved to.
    fn has_mask_registers(&self) -> bool {
        false
    }

    /// About how many instructions a shuffle takes, where `ty` is the longer of its result and its
    /// operands. It serves only to compare shuffles with each other.
    fn shuffle_cost(&self, kind: ShuffleKind, _ty: Type) -> u32 {
        match kind {
            ShuffleKind::Identity | ShuffleKind::Subvector(0) => 0,
            ShuffleKind::General { two_sources: true } => 3,
            ShuffleKind::General { .. } | ShuffleKind::Strided { .. } => 2,
            _ => 1,
        }
    }

    /// How many entries of type `ty` one `permute` looks up among. Bytes seldom leave their 128 bits.
    fn table_lanes(&self, ty: Type) -> u32 {
        if ty.bits() == 8 { 16 } else { self.vector_bits() / ty.bits() }
    }

    /// Whether records of so many `fields` of type `ty` are best taken apart and put together by zips
    /// within each 128 bits, because no one instruction takes any lanes of two registers.
    fn zips_records(&self, fields: u32, ty: Type) -> bool {
        let is_plain = matches!(ty.bits(), 8 | 16 | 32 | 64) && !ty.is_ptr();
        let is_lacking =
            self.vector_bits() == 256 && self.scalable_bits().is_none() && !self.has_mask_registers();
        is_plain && is_lacking && fields >= 2 && fields.is_power_of_two()
    }

    /// Whether a `trunc` or `zext` of a vector is better done as a shuffle and a bitcast.
    fn prefers_shuffle(&self, cast: Cast, result: Type, operand: Type) -> bool {
        !self.supports(&Op::Cast(cast), result, operand)
    }
}

/// Something that a target has or lacks as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// The host takes vectors of any length and lane type, masks among them, and fits them to
    /// registers itself. Without this the plan is legalized to whole registers.
    AnyVectorType,
    /// The host can emit a [`Flags::SPECULATIVE`] load, and pages have at least 4096 bytes.
    SpeculativeLoads,
    /// Accesses take an explicit vector length.
    ExplicitVectorLength,
    /// A library has vector forms of `exp`, `log`, `sin`, `cos` and `pow`.
    VectorMath,
    /// A gather with no mask is slower than one load for each lane.
    SlowGathers,
    /// Memory may be protected in granules of 16 bytes, as by Arm's memory tagging, so a
    /// [`Flags::SPECULATIVE`] load must stay within the granule of its first byte.
    TaggedMemory,
    /// A tool checks each access, so no load is made that the scalar loop would not make, not even
    /// from memory that is known to be there.
    CheckedMemory,
    /// The function promises its back end that no float is a NaN, so none is brought in.
    NoNans,
    /// The function promises its back end that no float is infinite, so none is brought in.
    NoInfinities,
    /// Each float operation can be observed, by its exception flags or the NaN that it makes, so
    /// none is added and none is folded away.
    StrictFloats,
    /// Float arithmetic on vectors gives other results than on scalars, as on ARMv7's NEON, which
    /// flushes subnormals. Only operations that permit approximation are widened.
    InexactFloatVectors,
    /// The host takes an access with no alias class to be apart from those that have one, so
    /// accesses of two classes are never made one.
    ExclusiveClasses,
    /// With [`Feature::SpeculativeLoads`], a masked load that the target lacks is made without its
    /// mask where all its lanes lie in the page of an active one.
    WholeLoads,
    /// The host's loops may have been through a compiler before, as WebAssembly's have: unrolled, and
    /// given a check for fuel. The planner recovers the plain loop, and the host can emit a call twice.
    CompiledInput,
}

/// The promises that the function at hand makes its back end about every float.
pub fn float_promises(target: &dyn Target) -> Flags {
    let mut promises = Flags::empty();
    promises.set(Flags::NNAN, target.has(Feature::NoNans));
    promises.set(Flags::NINF, target.has(Feature::NoInfinities));
    promises
}

/// The way in which a load or store reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AccessForm {
    /// A scalar, or consecutive lanes.
    Plain,
    /// The same under a mask.
    Masked,
    /// An address for each lane, with or without a mask: a gather or a scatter.
    Indexed,
    /// The active lanes side by side: an expanding load or a compressing store.
    Packed,
}

impl AccessForm {
    /// Whether a load or store in `plan` is better done, or must be done, one lane at a time.
    pub fn goes_by_lane(plan: &Plan, access: &Recipe, target: &dyn Target) -> bool {
        let ((form, data), is_store) = (Self::of(plan, access), access.op == Op::Store);
        let is_plain_gather = form == Self::Indexed && !is_store && access.mask.is_none();
        let is_native =
            (form == Self::Plain && !data.is_vector()) || target.supports_access(form, data, is_store);
        !is_native
            || Self::row_length(plan, access) > 1
            || access.flags.contains(Flags::REPLICATE)
            || (is_plain_gather && target.has(Feature::SlowGathers))
    }

    /// How many consecutive lanes a gather or scatter has at each of its addresses; 1 for any other access.
    pub fn row_length(plan: &Plan, access: &Recipe) -> u32 {
        let rows = plan.ty(access.address()).lanes();
        rows.and_then(|rows| Self::of(plan, access).1.lanes()?.ratio(rows)).unwrap_or(1)
    }

    /// Whether an access that goes by lane has this step toward its addresses taken on scalars.
    pub fn is_address_arithmetic(plan: &Plan, recipe: &Recipe) -> bool {
        let is_regular = |&factor: &Value| {
            matches!(plan[factor].op, Op::Splat | Op::StepVector) || plan[factor].op.is_constant()
        };
        match recipe.op {
            _ if !recipe.ty.is_vector() || recipe.mask.is_some() => false,
            Op::PtrAdd(_) | Op::Cast(Cast::SExt | Cast::ZExt) => true,
            Op::Binary(Binary::Mul) => recipe.operands.iter().all(is_regular),
            _ => false,
        }
    }

    /// The one truth value that a vector access has in all lanes of its mask, if it has.
    pub fn uniform_mask(plan: &Plan, access: &Recipe) -> Option<Value> {
        access.mask.map(|mask| &plan[mask]).filter(|mask| mask.op == Op::Splat).map(Recipe::first)
    }

    /// Whether an access that goes by lane can mostly be one load: see [`Feature::WholeLoads`].
    pub fn may_load_whole(plan: &Plan, access: &Recipe, target: &dyn Target) -> bool {
        let (form, data) = Self::of(plan, access);
        let has_pages = target.has(Feature::SpeculativeLoads)
            && !target.has(Feature::TaggedMemory)
            && !target.has(Feature::CheckedMemory);
        (form, &access.op) == (Self::Masked, &Op::Load)
            && data.is_vector()
            && !access.flags.intersects(Flags::MAY_TRAP | Flags::REPLICATE)
            && target.has(Feature::WholeLoads)
            && has_pages
    }

    /// Whether a masked store that goes by lane is best made in a loop over the set bits of its mask, once it
    /// has more than eight lanes. A register then has too many for a branch each.
    pub fn may_store_by_bits(plan: &Plan, access: &Recipe, target: &dyn Target) -> bool {
        let (form, data) = Self::of(plan, access);
        let is_constant = |value: Value| plan[value].op.is_constant();
        let is_regular = |mask: Value| {
            is_constant(mask) || (plan[mask].op == Op::Interleave && plan[mask].inputs().any(is_constant))
        };
        (form, &access.op) == (Self::Masked, &Op::Store)
            && matches!(data.element(), Type::I8 | Type::I16)
            && !access.mask.is_some_and(is_regular)
            && !access.flags.intersects(Flags::MAY_TRAP | Flags::REPLICATE)
            && target.has(Feature::AnyVectorType)
            && plan.layout().byte_order == crate::ByteOrder::Little
    }

    /// The form of a load or store in `plan`, and the type of its data.
    pub fn of(plan: &Plan, access: &Recipe) -> (Self, Type) {
        let form = if plan.ty(access.first()).is_vector() {
            Self::Indexed
        } else if access.flags.contains(Flags::PACKED) {
            Self::Packed
        } else if access.mask.is_some() {
            Self::Masked
        } else {
            Self::Plain
        };
        (form, access.operands.get(1).map_or(access.ty, |&stored| plan.ty(stored)))
    }
}
