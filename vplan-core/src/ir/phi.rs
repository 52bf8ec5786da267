//! What a plan says about its header phis.

use std::fmt;

use super::Binary;

/// What a header phi carries from one iteration to the next. It describes the phi to later passes,
/// the cost model and the reader, and changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PhiKind {
    /// It advances by an invariant step.
    Induction,
    /// It advances by a constant, in the iterations in which a condition holds.
    ConditionalInduction,
    /// It holds a value of the iteration before, which does not depend on the phi.
    Recurrence,
    /// It takes in terms by this operation, and only its last value matters.
    Reduction(Binary),
    /// The same, and the running value stays a scalar.
    InLoopReduction(Binary),
    /// It takes in terms by this operation, and the loop uses the running value.
    Scan(Binary),
    /// It is multiplied by an invariant before each term is added.
    Linear,
    /// It tells whether any iteration met a condition.
    AnyOf,
    /// It keeps a value of the last iteration that met a condition.
    FindLast,
    /// It keeps the best value so far, or a value of the iteration that had it.
    Extremum,
    /// It is worked out one lane at a time.
    Serial,
    /// It numbers the iteration in the first lane of a vector loop.
    CanonicalInduction,
    /// It stands before or after a vector loop, and holds the state in which one loop hands over to
    /// the next. Those before and those after correspond in order, so none of them is ever dead.
    Resume,
}

impl PhiKind {
    /// The kinds that name no operation.
    const PLAIN: [(&str, Self); 10] = [
        ("induction", Self::Induction),
        ("conditional-induction", Self::ConditionalInduction),
        ("recurrence", Self::Recurrence),
        ("linear", Self::Linear),
        ("any-of", Self::AnyOf),
        ("find-last", Self::FindLast),
        ("extremum", Self::Extremum),
        ("serial", Self::Serial),
        ("canonical-induction", Self::CanonicalInduction),
        ("resume", Self::Resume),
    ];

    /// The kind that `word` alone names.
    pub(crate) fn plain(word: &str) -> Option<Self> {
        Self::PLAIN.iter().find(|(name, _)| *name == word).map(|&(_, kind)| kind)
    }
}

/// As in the text form: `induction`, `reduction(add)`.
impl fmt::Display for PhiKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reduction(op) => write!(f, "reduction({op})"),
            Self::InLoopReduction(op) => write!(f, "in-loop-reduction({op})"),
            Self::Scan(op) => write!(f, "scan({op})"),
            _ => f.write_str(Self::PLAIN.iter().find(|(_, kind)| kind == self).expect("it has a word").0),
        }
    }
}
