//! What a cost model answers.

use std::fmt;

use vplan_core::{Choice, Plan, ReduceForm, Target, Value};

use crate::{Guesses, Machine, Problem, Unit};

/// Predicts how long a loop takes in each of its forms.
pub trait CostModel: Send + Sync {
    /// Starts on one loop. The estimator may keep what candidates have in common.
    fn study<'a>(&'a self, problem: &'a Problem<'a>, setting: Setting<'a>) -> Box<dyn Estimator + 'a>;

    /// The cost of one run of straight-line code, scalar or packed into vectors. The planner takes the
    /// form with the fewest [`Estimate::cycles`].
    ///
    /// The entry of `plan` holds what is invariant in the loop around the code. Exit 1, if there is
    /// one, is taken when an overlap check fails. If the code is all of a loop, a run is an iteration.
    fn estimate_block(&self, plan: &Plan, setting: Setting<'_>) -> Estimate {
        crate::block::estimate(plan, setting)
    }

    /// What the planner takes for granted: the likely trip counts, which loop of a nest to try, and
    /// what code size is worth.
    fn guesses(&self) -> Guesses {
        Guesses::default()
    }
}

/// A cost model at work on one loop. In each method, `None` is the scalar loop.
pub trait Estimator {
    /// Hears of every candidate at once, before the first is estimated. After an error the loop stays
    /// scalar, and its report holds the error.
    fn prepare(&mut self, _choices: &[Option<Choice>]) -> Result<(), ModelError> {
        Ok(())
    }

    /// The cost of the whole loop, at the trip counts in the [`Setting`].
    fn estimate(&mut self, choice: Option<Choice>) -> Estimate;

    /// The fewest iterations for which `choice` beats the scalar loop. Shorter runs take that loop,
    /// after one compare.
    fn min_trip_count(&mut self, _choice: Choice) -> u32 {
        1
    }

    /// The costs of `choice` on arrays as an allocator gives them: as it is, and if a run that stores
    /// `least_bytes` or more first aligns its stores. Without an answer they are not aligned.
    fn aligned(&mut self, _choice: Choice, _least_bytes: u32) -> Option<[Estimate; 2]> {
        None
    }

    /// The cycles that each recipe of the loop's body would take in an iteration if it ran alone. The
    /// values are those of the scalar plan, or of the sketch with the choice's placement.
    fn recipe_costs(&mut self, _choice: Option<Choice>) -> Vec<(Value, f64)> {
        Vec::new()
    }
}

/// Why a cost model gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(String);

impl ModelError {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// The circumstances in which a loop is costed.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// What instructions cost.
    pub machine: &'a Machine,
    /// What the host can emit. This is the machine too, unless the host brought its own.
    pub target: &'a dyn Target,
    /// The trip counts to expect, all equally likely.
    pub trip_counts: &'a [u64],
    /// The form that overrides the target's for finishing reductions.
    pub reduce_with: Option<ReduceForm>,
    /// Whether the host optimizes for size, and so unrolls nothing.
    pub is_for_size: bool,
}

impl<'a> Setting<'a> {
    /// On `machine`, at these trip counts.
    pub fn new(machine: &'a Machine, trip_counts: &'a [u64]) -> Self {
        Self { machine, target: machine, trip_counts, reduce_with: None, is_for_size: false }
    }
}

impl fmt::Debug for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut setting = f.debug_struct("Setting");
        setting.field("machine", self.machine).field("trip_counts", &self.trip_counts).finish_non_exhaustive()
    }
}

/// The predicted cost of one form of a loop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The cycles of the whole loop, with its guards and its tail: the geometric mean over the
    /// trip counts. The planner picks the least.
    pub cycles: f64,
    /// The cycles for each iteration of the scalar loop, once the main loop is under way.
    pub per_element: f64,
    /// What limits the main loop.
    pub bottleneck: Bottleneck,
    /// The instructions of code, roughly.
    pub size: f64,
}

impl Estimate {
    /// An estimate that names no bottleneck and no size.
    pub fn new(cycles: f64, per_element: f64) -> Self {
        Self { cycles, per_element, bottleneck: Bottleneck::Unknown, size: 1.0 }
    }
}

/// What limits the speed of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bottleneck {
    /// The model does not say.
    Unknown,
    /// The instructions that can be issued in a cycle.
    FrontEnd,
    /// The busiest execution unit.
    Unit(Unit),
    /// A chain of operations from one iteration to the next.
    Latency,
    /// A load that waits for a store.
    StoreForwarding,
    /// Values that do not fit in the registers.
    Spills,
    /// Branches that the processor guesses wrong.
    Mispredictions,
    /// Data that does not fit in the first-level cache.
    Cache,
    /// A loop within the loop.
    InnerLoop,
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unit(unit) => return write!(f, "{} unit", unit.name()),
            Self::Unknown => "unknown",
            Self::FrontEnd => "front end",
            Self::Latency => "latency",
            Self::StoreForwarding => "store forwarding",
            Self::Spills => "spills",
            Self::Mispredictions => "mispredictions",
            Self::Cache => "cache",
            Self::InnerLoop => "inner loop",
        })
    }
}
