//! What each header phi carries from one iteration to the next.

use smallvec::SmallVec;
use vplan_core::{Binary, Flags, Reason, Value};

use super::condition::Condition;
use super::extremum::Extremum;
use super::polynomial::Affine;

/// A header phi, with the cycle through it.
#[derive(Clone, Debug)]
pub(crate) struct Carried {
    pub(crate) phi: Value,
    pub(crate) start: Value,
    pub(crate) next: Value,
    /// The other recipes on the cycle, in order.
    pub(crate) links: SmallVec<[Value; 4]>,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// `i += step`, for an integer or an address.
    Induction(Affine),
    /// `x += step`, for a float that may be reassociated.
    FloatInduction { step: Value },
    /// `previous = x`, where `x` does not depend on the phi.
    Recurrence,
    /// `s = s op x`, in any order, and only the last value matters.
    Reduction { op: Binary, flags: Flags },
    /// A chain of `reduce` recipes, whose running value stays a scalar.
    InLoopReduction,
    /// `s = s op x`, and the loop uses the running value.
    Scan { op: Binary, flags: Flags },
    /// `s += x`, and only a [`Self::SumOfSums`] uses the running value.
    RunningSum,
    /// `t += s`, where `s` is the running sum at the position `of`: with this iteration's terms, or without.
    SumOfSums { of: usize, is_inclusive: bool },
    /// `s = c ? restart : s + x`, where `x` is small and not negative.
    Streak { restart: Value },
    /// `s = c ? v : s + x`, for any `v` and `x` of up to 32 bits. A float has no `x`.
    Segmented,
    /// `if (when) k += step`, and the loop uses the running value.
    Counter { when: Condition, step: i64 },
    /// `h = h * k + x`, and only the last value matters.
    Linear,
    /// The same, and the loop uses the running value. Unless `x` is invariant, `k` is an odd
    /// constant, and this is its inverse.
    LinearScan { inverse: Option<u64> },
    /// `if (c) r = value`, always with the same value.
    AnyOf { value: Value },
    /// `if (c) r = x`. If `x` is an induction, this is its law.
    LastMatch { index: Option<Affine> },
    /// `if (x < best) best = x`, where it matters which `x` was taken.
    Extremum(Box<Extremum>),
    /// `if (x < best) at = y`, beside the extremum whose phi has the position `leader`.
    Follower { leader: usize, index: Option<Affine> },
    /// Anything else: it runs one lane at a time.
    Serial(Reason),
}

impl Kind {
    /// Whether the lanes of the phi and its links hold partial results, not the scalar loop's values.
    pub(crate) fn is_partial(&self) -> bool {
        use Kind::*;
        matches!(self, Reduction { .. } | InLoopReduction | Linear | AnyOf { .. } | LastMatch { .. })
            || matches!(self, Extremum(_) | Follower { .. } | RunningSum | SumOfSums { .. })
    }
}

impl Carried {
    pub(crate) fn is_on_cycle(&self, value: Value) -> bool {
        value == self.phi || self.links.contains(&value)
    }
}
