//! The statements that random loops are made of.

use strum::{Display, EnumIter};

/// A kind of statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter)]
pub enum Idiom {
    /// `a[i] = x`, at any kind of index.
    Store,
    /// `if (c) a[i] = x; else a[i] = y`.
    StoreEitherWay,
    /// `a[i] op= x`.
    Update,
    /// `a[i + d] = a[i] op x`.
    Dependence,
    /// One more link of a reduction.
    Reduction(Reduction),
    /// A second induction, of any type.
    Induction,
    /// A value of the last iteration, used after the loop.
    LiveOut,
    /// A value from one to three iterations ago.
    Recurrence,
    /// Loads and stores of the fields of a record.
    Group,
    /// Fields that the host tells apart, which are loaded, stored and loaded again.
    Fields,
    /// One statement, written out for each element of a few short rows.
    Block,
    /// A sum or a packing of bits over the fields of a record.
    Unrolled,
    /// Weighted sums of narrow neighbours, perhaps clamped.
    Pixel,
    /// Loads and stores in many rows of a run-time length.
    Rows,
    /// A signed sum that saturates.
    SaturatingSum,
    /// `if (x * bottom > y * top) top = x, bottom = y`.
    BestRatio,
    /// An exit on the fields of a record.
    RecordSearch,
    /// An inner loop whose cursor moves by what it reads.
    Decoder,
    /// Accesses of several widths to the same bytes.
    Pun,
    /// Addresses that are loaded, stored or carried.
    Pointers,
    /// `if (c) out[k++] = x`.
    Compress,
    /// `if (c) x = in[k++]`.
    Expand,
    /// A reduction whose running value is used.
    Scan,
    /// `s += x; t += s`.
    SumOfSums,
    /// `h = h * k + x`.
    Linear,
    /// `s = c ? s + x : v`.
    Streak,
    /// `if (a[i] < a[best]) best = i`.
    BestPosition,
    /// The best and the second best value so far.
    TopTwo,
    /// `a[j]; j = i`.
    Trailing,
    /// A cycle that no lanes can share.
    Serial,
    /// `count[a[i]] += x`.
    Histogram,
    /// Compare results, packed into bits.
    PackBits,
    /// `if (c) break`, on data.
    EarlyExit,
    /// `if (!found && c) found = 1, at = i`.
    ShortCircuit,
    /// An exit or a trap that depends on the induction alone.
    BoundsCheck,
    /// Opens a branch.
    If,
    /// Opens a switch.
    Switch,
    /// Opens an inner loop.
    Loop,
    /// Ends the loop, and starts another after it.
    NextLoop,
    /// Goes on to the next arm of the open branch or switch.
    Else,
    /// Closes what was opened last.
    End,
}

/// A kind of reduction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "most are named for their operation")]
pub enum Reduction {
    #[default]
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    UAddSat,
    /// An integer minimum or maximum, as a compare and a select.
    SelectInt,
    FAdd,
    FSub,
    FMul,
    FMulAdd,
    Fma,
    /// A float sum that must stay in order.
    StrictFAdd,
    StrictFMulAdd,
    /// A float minimum or maximum, as a compare and a select.
    SelectFloat,
    MinNum,
    MaxNum,
    Minimum,
    Maximum,
    MinimumNum,
    MaximumNum,
    AnyOf,
    /// A truth value, kept by `||`, `&&` or `^`.
    Flag,
    FirstIndex,
    LastIndex,
    LastValue,
    ArgMin,
    ArgMax,
    FloatArgMin,
    /// A sum that is cut to a narrower type in each iteration.
    Narrow,
    /// A sum that is stored to a fixed address in each iteration.
    Stored,
    /// A sum of extended values.
    WideSum,
    /// A sum of products of extended values.
    Dot,
    /// A sum of absolute differences.
    Sad,
    /// A count of matches.
    Count,
}
