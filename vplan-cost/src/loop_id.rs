//! The name of a loop.

use std::fmt;

/// Names a loop in a way that does not depend on the target or the options: `saxpy#0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct LoopId {
    /// The name of its plan.
    pub function: String,
    /// Its position among the loops of that plan, from 0, each before those in it.
    pub ordinal: u32,
}

/// The id in a [`Problem`](crate::Problem) that was given none.
pub(crate) static UNNAMED: LoopId = LoopId { function: String::new(), ordinal: 0 };

impl LoopId {
    /// The loop at position `ordinal` in `function`.
    pub fn new(function: impl Into<String>, ordinal: u32) -> Self {
        Self { function: function.into(), ordinal }
    }

    /// Reads an id as it is displayed.
    pub fn parse(text: &str) -> Option<Self> {
        let (function, ordinal) = text.rsplit_once('#')?;
        Some(Self::new(function, ordinal.parse().ok()?))
    }
}

impl fmt::Display for LoopId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.function, self.ordinal)
    }
}
