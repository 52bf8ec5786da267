//! What a target file says, once its inheritance is resolved.

use strum::{EnumCount, EnumIter, EnumString, IntoStaticStr, VariantNames};

/// A kind of execution unit.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, EnumIter, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Unit {
    /// Scalar integer arithmetic.
    Scalar,
    /// The scalar units that multiply.
    Multiply,
    /// Branches.
    Branch,
    /// Loads.
    Load,
    /// Stores.
    Store,
    /// Vector and floating-point work of any kind.
    Vector,
    /// The vector units that do floating-point arithmetic and multiply.
    Float,
    /// The vector units that shift.
    Shift,
    /// The vector units that move data between lanes.
    Shuffle,
    /// Division and square root.
    Divide,
}

impl Unit {
    /// Its name in a target file.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The larger group whose pipes this unit's are among.
    pub(crate) fn within(self) -> Option<Self> {
        match self {
            Self::Multiply | Self::Branch => Some(Self::Scalar),
            Self::Float | Self::Shift | Self::Shuffle => Some(Self::Vector),
            _ => None,
        }
    }
}

/// A class of instructions that cost the same. `docs/targets.md` says what each covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Class {
    Add,
    Logic,
    Shift,
    ShiftLanes,
    Rotate,
    Mul,
    MulHigh,
    MulWide,
    DotHalves,
    DotBytes,
    Div,
    MinMax,
    Saturate,
    Compare,
    Select,
    CountBits,
    CountZeros,
    Fadd,
    Fmul,
    Fma,
    Fdiv,
    Sqrt,
    Fcompare,
    Fpick,
    FminMax,
    Round,
    Convert,
    Math,
    Extend,
    Truncate,
    ShuffleNarrow,
    Shuffle,
    ShuffleTwo,
    Splice,
    Permute,
    PermuteTwo,
    Compress,
    Splat,
    Extract,
    Insert,
    MaskLogic,
    MaskBits,
    LaneMask,
    Load,
    Store,
    StoreAddress,
    MaskedLoad,
    MaskedStore,
    Gather,
    GatherStart,
    Scatter,
    ScatterStart,
    Sdot,
    Udot,
    Usdot,
    Sad,
    Reduce,
    Branch,
    Call,
}

/// A number in the `[core]` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Parameter {
    VectorBits,
    ScalableBits,
    Vscale,
    WideBits,
    DividerBits,
    VectorRegisters,
    MaskRegisters,
    IssueWidth,
    Window,
    TakenBranch,
    Mispredict,
    Unpredictable,
    Forward,
    ForwardStall,
    History,
    HostUnroll,
    HostForwards,
    HostPacks,
    WideSlowdown,
    HeavyBits,
    MaskedFault,
    CacheBytes,
    CacheBandwidth,
}

impl Parameter {
    /// The least and the greatest value that it can have.
    pub(super) fn range(self) -> (f32, f32) {
        match self {
            Self::VectorBits | Self::DividerBits => (64.0, 4096.0),
            Self::ScalableBits | Self::WideBits | Self::HeavyBits => (0.0, 4096.0),
            Self::Vscale | Self::IssueWidth | Self::HostUnroll | Self::HostPacks | Self::WideSlowdown => {
                (1.0, 64.0)
            }
            Self::VectorRegisters => (4.0, 1024.0),
            Self::Window | Self::History | Self::CacheBandwidth => (1.0, 4096.0),
            Self::CacheBytes => (0.0, 1e9),
            Self::Unpredictable | Self::HostForwards => (0.0, 1.0),
            _ => (0.0, 1024.0),
        }
    }

    /// Whether it must be a power of two, unless it is zero.
    pub(super) fn is_size(self) -> bool {
        matches!(
            self,
            Self::VectorBits
                | Self::ScalableBits
                | Self::WideBits
                | Self::DividerBits
                | Self::HeavyBits
                | Self::Vscale
        )
    }
}

/// What one instruction of a class takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timing {
    pub(crate) unit: Unit,
    /// Slots in the front end.
    pub(crate) uops: f32,
    /// Cycles for which it occupies one pipe of its unit.
    pub(crate) busy: f32,
    /// Cycles from its operands to its result.
    pub(crate) latency: f32,
}

/// One line of the `[scalar]` or `[vector]` table. A later line overrides an earlier one.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub(super) vector: bool,
    pub(super) class: Class,
    /// The width of a lane; `None` stands for every width.
    pub(super) bits: Option<u32>,
    /// `None` if there is no such instruction.
    pub(super) timing: Option<Timing>,
    /// The extension without which the line does not count.
    pub(super) needs: Option<String>,
}

/// A target file, laid over those that it inherits from.
#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    pub(super) name: String,
    pub(super) summary: String,
    pub(super) provenance: String,
    /// The architecture and the LLVM features of the built-in target that it is or inherits from.
    pub(super) architecture: Option<super::Architecture>,
    pub(super) requires: &'static [&'static str],
    pub(super) features: Vec<vplan_core::Feature>,
    pub(super) extensions: Vec<String>,
    pub(super) parameters: [f32; Parameter::COUNT],
    pub(super) pipes: [f32; Unit::COUNT],
    pub(super) wide_pipes: [Option<f32>; Unit::COUNT],
    pub(super) lines: Vec<Line>,
    pub(super) lacks: super::legality::Lacks,
}
