//! The operations. Each exists once, for scalars and vectors alike.

use std::sync::Arc;

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::Lanes;

/// What a recipe does. Unless it says otherwise, an operation works lane by lane, and a poison
/// operand makes that lane of the result poison.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// The parameter at this position. Like the constants, it stands in no block.
    Param(u32),
    /// These bits in every lane.
    Const(u64),
    /// The bits of each lane of a fixed vector; `None` is poison.
    ConstVector(Arc<[Option<u64>]>),
    /// Poison in every lane.
    Poison,

    /// `(x)`.
    Unary(Unary),
    /// `(x, y)`. Under a mask, an inactive lane keeps `x`.
    Binary(Binary),
    /// `(x, y, z)`.
    Ternary(Ternary),
    /// `(x, y)`, giving truth values.
    Compare(Predicate),
    /// `(x)`, converted to the recipe's type.
    Cast(Cast),
    /// `(condition, x, y)`. Poison in the operand not chosen does no harm, which makes this the
    /// blend of if-conversion. The condition has the lanes of the result, or is one scalar.
    Select,
    /// `(pointer, index)`: the pointer plus this many bytes times the index, which is
    /// sign-extended or truncated to the width of an address.
    PtrAdd(u64),

    /// `(address)`. From one address a vector is read consecutively; from a vector of addresses it
    /// is gathered. An inactive lane is not read, and is poison. With fewer addresses than lanes, and
    /// no mask, each address has a row of consecutive lanes.
    Load,
    /// `(address, value)`, consecutive or scattered. Lanes are written first to last, and inactive
    /// ones not at all.
    Store,
    /// Something only the host understands. With vector operands and the `REPLICATE` flag it is
    /// applied to each active lane; a scalar operand then serves every lane.
    Opaque(Arc<Opaque>),

    /// This number of lanes, as an integer.
    LaneCount(Lanes),
    /// The vector 0, 1, 2, …
    StepVector,
    /// `(base, limit)`: true in each lane for which `base + lane < limit`, unsigned and without
    /// wrapping.
    LaneMask,
    /// `(scalar)` in every lane.
    Splat,
    /// `(vector, lane)`. Past the end it is poison.
    Extract,
    /// `(vector, scalar, lane)`. Past the end it is poison.
    Insert,
    /// `(x, y)`, fixed vectors of one type: for each lane of the result, which has any length, its
    /// position in `x` followed by `y`; `None` is poison.
    Shuffle(Arc<[Option<u32>]>),
    /// `(table, positions)`: the table's lane at each position. Past the end it is poison.
    Permute,
    /// `(x)`, last lane first.
    Reverse,
    /// `(previous, current)`: the last lane of `previous`, then all but the last of `current`.
    Splice,
    /// `(a, b, …)`, giving `a0, b0, …, a1, b1, …`.
    Interleave,
    /// `(x)`: every n-th lane from this one on, where `x` is n times as long as the result.
    Deinterleave(u32),
    /// `(a, b, …)`, vectors of one type, end to end.
    Concat,
    /// `(x)`: this one of its equal parts, each as long as the result.
    Part(u32),
    /// `(x, mask)`: the lanes of `x` for which the mask is true, moved to the front; then poison.
    Compress,

    /// `(start, x)`: the scalar `start` combined with each active lane of `x`, first to last. If
    /// [`Binary::is_reorderable`], the order is free. A scalar `x` counts as one lane.
    Reduce(Binary),
    /// `(x)`: each lane combined with all those before it.
    Scan(Binary),
    /// `(sums, x, y)`: adds a term for each lane of the narrow `x` and `y` into the fewer, wider
    /// lanes of `sums`. Only the total is defined, not which lane a term goes to.
    Partial(Partial),
    /// `(mask)`: the number of true lanes, as an integer.
    CountTrue,
    /// `(mask)`: the position of the first true lane, or else the number of lanes.
    FirstTrue,

    /// One operand for each of the recipe's blocks: the one for the block that control came from.
    Phi,
    /// Goes to the recipe's one block.
    Jump,
    /// `(condition)`: goes to the first block if it is true, and else to the second.
    Branch,
    /// `(x)`: goes to block `n + 1` if `x` equals case `n`, and else to block 0.
    Switch(Arc<[u64]>),
    /// Leaves the plan by this exit, with the operands as results. A function has only exit 0; a
    /// loop taken out of one has an exit for each place where it can go on.
    Return(u32),
    /// Stops the program with this host-defined code. All earlier effects are visible.
    Trap(u32),
    /// Is never reached.
    Unreachable,
}

impl Op {
    /// Whether this is a parameter or a constant, which stand in no block.
    #[inline]
    pub fn is_live_in(&self) -> bool {
        matches!(self, Self::Param(_)) || self.is_constant()
    }

    /// Whether this is a constant or poison.
    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Const(_) | Self::ConstVector(_) | Self::Poison)
    }

    /// Whether this ends a block.
    #[inline]
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch | Switch(_) | Return(_) | Trap(_) | Unreachable)
    }

    /// Whether each lane of the result depends on that lane of the operands alone. A bitcast that
    /// changes the number of lanes is the exception, which takes the types to see.
    #[inline]
    pub fn is_lanewise(&self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(_) | Ternary(_) | Compare(_) | Cast(_) | Select | PtrAdd(_))
    }
}

/// Declares an enumeration of operations, each with its name in the text form.
macro_rules! operations {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(Display, EnumIter, EnumString, IntoStaticStr)]
        #[strum(serialize_all = "lowercase")]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }
    };
}

operations! {
    /// An operation on one operand, of the result's type.
    Unary {
        /// Turns poison into some fixed value.
        Freeze,
        /// The absolute value; the least integer gives itself.
        Abs,
        /// The number of set bits.
        Ctpop,
        /// The number of leading zeros; zero gives the width.
        Ctlz,
        /// The number of trailing zeros; zero gives the width.
        Cttz,
        /// The bytes in reverse order.
        Bswap,
        /// The bits in reverse order.
        BitReverse,
        /// Flips the sign bit.
        FNeg,
        /// Clears the sign bit.
        FAbs,
        /// The square root.
        Sqrt,
        /// Rounds down.
        Floor,
        /// Rounds up.
        Ceil,
        /// Rounds toward zero.
        FTrunc,
        /// Rounds to nearest, ties away from zero.
        Round,
        /// Rounds to nearest, ties to even.
        RoundEven,
        /// e to this power.
        Exp,
        /// 2 to this power.
        Exp2,
        /// The natural logarithm.
        Log,
        /// The logarithm to base 2.
        Log2,
        /// The logarithm to base 10.
        Log10,
        /// The sine.
        Sin,
        /// The cosine.
        Cos,
    }
}

operations! {
    /// An operation on two operands of the result's type.
    Binary {
        /// Wrapping addition.
        Add,
        /// Wrapping subtraction.
        Sub,
        /// Wrapping multiplication.
        Mul,
        /// Unsigned division. A zero or poison divisor is undefined.
        UDiv,
        /// Signed division. Overflow is undefined too.
        SDiv,
        /// Unsigned remainder, undefined where `udiv` is.
        URem,
        /// Signed remainder, undefined where `sdiv` is.
        SRem,
        /// Bitwise and.
        And,
        /// Bitwise or.
        Or,
        /// Bitwise exclusive or.
        Xor,
        /// Left shift. Every shift by the width or more is poison.
        Shl,
        /// Right shift that brings in zeros.
        LShr,
        /// Right shift that brings in the sign.
        AShr,
        /// Signed minimum.
        SMin,
        /// Signed maximum.
        SMax,
        /// Unsigned minimum.
        UMin,
        /// Unsigned maximum.
        UMax,
        /// Unsigned saturating addition.
        UAddSat,
        /// Signed saturating addition.
        SAddSat,
        /// Unsigned saturating subtraction.
        USubSat,
        /// Signed saturating subtraction.
        SSubSat,
        /// `(x + y + 1) / 2`, unsigned and without wrapping.
        UAvg,
        /// The high half of the unsigned product.
        UMulHi,
        /// The high half of the signed product.
        SMulHi,
        /// The product of the low halves plus that of the high halves, each half read as signed.
        DotHalves,
        /// The product of the lowest bytes plus that of the next, those of `x` read as unsigned and those of
        /// `y` as signed. The sum is saturated to 16 bits, and then extended by its sign or cut.
        DotBytes,
        /// Float addition.
        FAdd,
        /// Float subtraction.
        FSub,
        /// Float multiplication.
        FMul,
        /// Float division.
        FDiv,
        /// Float remainder, with the sign of `x`.
        FRem,
        /// `y < x ? y : x`, so that a tie or a NaN keeps `x`.
        PickMin,
        /// `y > x ? y : x`, so that a tie or a NaN keeps `x`.
        PickMax,
        /// The minimum, ignoring a NaN; of two zeros, either.
        MinNum,
        /// The maximum, ignoring a NaN; of two zeros, either.
        MaxNum,
        /// The minimum, or a NaN if there is one; -0 is less than +0.
        Minimum,
        /// The maximum, or a NaN if there is one; -0 is less than +0.
        Maximum,
        /// The minimum, ignoring a NaN; -0 is less than +0.
        MinimumNum,
        /// The maximum, ignoring a NaN; -0 is less than +0.
        MaximumNum,
        /// `x` with the sign of `y`.
        CopySign,
        /// `x` to the power `y`.
        Pow,
    }
}

operations! {
    /// An operation on three operands of the result's type.
    Ternary {
        /// `x * y + z`, rounded once.
        Fma,
        /// `x * y + z`, rounded once or twice.
        FMulAdd,
        /// The high half of `x:y` shifted left by `z` modulo the width.
        Fshl,
        /// The low half of `x:y` shifted right by `z` modulo the width.
        Fshr,
    }
}

operations! {
    /// A conversion.
    Cast {
        /// To a narrower integer.
        Trunc,
        /// To a wider integer, with zeros.
        ZExt,
        /// To a wider integer, with the sign.
        SExt,
        /// To a narrower float.
        FpTrunc,
        /// To a wider float.
        FpExt,
        /// Float to signed integer, toward zero; poison if it does not fit.
        FpToSi,
        /// Float to unsigned integer, toward zero; poison if it does not fit.
        FpToUi,
        /// Float to the nearest signed integer in range, toward zero; a NaN gives 0.
        FpToSiSat,
        /// Float to the nearest unsigned integer in range, toward zero; a NaN gives 0.
        FpToUiSat,
        /// Signed integer to float.
        SiToFp,
        /// Unsigned integer to float.
        UiToFp,
        /// Address to integer, zero-extended or truncated.
        PtrToInt,
        /// Integer to address, zero-extended or truncated.
        IntToPtr,
        /// The same bits as another type of that size, as if stored and loaded again. A lane is
        /// poison if any of its bits comes from a poison lane.
        Bitcast,
    }
}

operations! {
    /// A comparison. The first ten are for integers and addresses. Of those for floats, the `fo`
    /// kind is false and the `fu` kind true when an operand is a NaN.
    Predicate {
        /// Equal.
        Eq,
        /// Not equal.
        Ne,
        /// Unsigned less.
        Ult,
        /// Unsigned less or equal.
        Ule,
        /// Unsigned greater.
        Ugt,
        /// Unsigned greater or equal.
        Uge,
        /// Signed less.
        Slt,
        /// Signed less or equal.
        Sle,
        /// Signed greater.
        Sgt,
        /// Signed greater or equal.
        Sge,
        /// Ordered and equal.
        FOeq,
        /// Ordered and not equal.
        FOne,
        /// Ordered and less.
        FOlt,
        /// Ordered and less or equal.
        FOle,
        /// Ordered and greater.
        FOgt,
        /// Ordered and greater or equal.
        FOge,
        /// Neither is a NaN.
        FOrd,
        /// Unordered or equal.
        FUeq,
        /// Unordered or not equal.
        FUne,
        /// Unordered or less.
        FUlt,
        /// Unordered or less or equal.
        FUle,
        /// Unordered or greater.
        FUgt,
        /// Unordered or greater or equal.
        FUge,
        /// Either is a NaN.
        FUno,
    }
}

operations! {
    /// The term that a partial reduction adds for each lane.
    Partial {
        /// The product of signed `x` and signed `y`.
        SDot,
        /// The product of unsigned `x` and unsigned `y`.
        UDot,
        /// The product of unsigned `x` and signed `y`.
        UsDot,
        /// The distance between unsigned `x` and unsigned `y`.
        Sad,
    }
}

/// An operation that the plan cannot express, with its declared effects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Opaque {
    /// What remarks and dumps call it.
    pub name: String,
    /// The host's number for it, by which the host emits it again.
    pub handle: u32,
    /// What it may do besides giving a result.
    pub effects: Effects,
    /// Functions that do the same to a whole vector.
    pub variants: Vec<Variant>,
}

impl Opaque {
    /// An operation that has no vector variant.
    pub fn new(name: impl Into<String>, handle: u32, effects: Effects) -> Self {
        Self { name: name.into(), handle, effects, variants: Vec::new() }
    }
}

/// What an opaque operation may do besides giving a result. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Effects {
    /// Nothing: it may run on any operands.
    Speculatable,
    /// It returns and touches no memory, but may be undefined on operands it was not meant for.
    Pure,
    /// It may read any memory.
    Reads,
    /// It may write memory, synchronize, trap or never return.
    Any,
}

/// A function that does an opaque operation on a whole vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Variant {
    /// The function's name.
    pub name: String,
    /// The length of its operands and result.
    pub lanes: Lanes,
    /// Whether it takes a mask as well.
    pub masked: bool,
}

impl Variant {
    /// The function `name`, over `lanes` lanes.
    pub fn new(name: impl Into<String>, lanes: Lanes, masked: bool) -> Self {
        Self { name: name.into(), lanes, masked }
    }
}
