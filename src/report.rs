//! What the planner did with each loop, and why, as data.

use std::fmt;

use vplan_core::{Choice, Placement, Plan, Reason, Source, Tail, Value};
use vplan_cost::{Bottleneck, Estimate, Features, LoopId, ModelError};
use vplan_transforms::PassError;

use crate::space::has_epilogue;
use crate::{BlockReport, Miscompile};

/// What became of the loops of one plan.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// One entry for each loop, in the order of their ids.
    pub loops: Vec<LoopReport>,
    /// One entry for each stretch of straight-line code that has like operations.
    pub blocks: Vec<BlockReport>,
    /// With [`Options::with_check`](crate::Options::with_check), the transform that changed the
    /// plan's meaning. The plan is then as it came.
    pub miscompile: Option<Miscompile>,
}

impl Report {
    /// Whether any loop or block was vectorized. If none was, the plan is as it came.
    pub fn changed(&self) -> bool {
        self.loops.iter().any(|report| report.outcome.is_ok())
            || self.blocks.iter().any(|block| block.vectorized)
    }

    /// Why each loop that stays scalar does.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.loops.iter().filter_map(LoopReport::remark)
    }

    /// Why the cost model gave no answer, if it failed on any loop.
    pub fn model_error(&self) -> Option<&ModelError> {
        self.loops.iter().find_map(|report| report.model_error.as_ref())
    }

    /// What is wrong with the plan, or with a pass of the host's own on any loop.
    pub fn pass_error(&self) -> Option<&PassError> {
        self.loops.iter().find_map(|report| report.pass_error.as_ref())
    }
}

/// What became of one loop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopReport {
    /// Which loop.
    pub id: LoopId,
    /// Where it came from.
    pub source: Option<Source>,
    /// What it is made of.
    pub features: Features,
    /// How it was vectorized, or why it was not.
    pub outcome: Result<Choice, Remark>,
    /// Runs of fewer iterations than this take the scalar loop.
    pub min_trip_count: u32,
    /// How many iterations run as scalar code before the vector loops.
    pub prologue: u32,
    /// Whether a long run begins with the scalar iterations that align its stores.
    pub aligns_stores: bool,
    /// The stride that the vector loops are versioned on, by its name if it has one, and its value.
    pub version: Option<(Option<String>, i64)>,
    /// The number of iterations of an inner loop that this loop is a version for.
    pub inner_count: Option<u32>,
    /// The forms that were costed, the scalar loop first. Empty if it was refused before that.
    pub candidates: Vec<Candidate>,
    /// The forced options that could not apply.
    pub notes: Vec<Note>,
    /// The cost of each recipe of the winning form, if [`Options::with_explain`](crate::Options::with_explain) asks.
    pub recipes: Vec<RecipeCost>,
    /// The plan that holds those recipes.
    pub costed: Option<Plan>,
    /// In a complete report on a loop that was costed, that loop as a plan of its own.
    pub scalar: Option<Plan>,
    /// In such a report, the name of the target.
    pub target: Option<String>,
    /// Why the cost model gave no answer, if it did not.
    pub model_error: Option<ModelError>,
    /// What is wrong with the plan or with a pass of the host's own, if anything is.
    pub pass_error: Option<PassError>,
}

impl LoopReport {
    /// A report with no features, candidates or notes.
    pub fn new(id: LoopId, source: Option<Source>, outcome: Result<Choice, Remark>) -> Self {
        let (features, candidates, notes, recipes, costed, scalar, target, model_error) = Default::default();
        Self {
            id,
            source,
            features,
            outcome,
            min_trip_count: 1,
            prologue: 0,
            aligns_stores: false,
            version: None,
            inner_count: None,
            candidates,
            notes,
            recipes,
            costed,
            scalar,
            target,
            model_error,
            pass_error: None,
        }
    }

    /// How the loop was vectorized, if it was.
    pub fn choice(&self) -> Option<Choice> {
        self.outcome.as_ref().ok().copied()
    }

    /// Why the loop stays scalar, if it does.
    pub fn remark(&self) -> Option<&Remark> {
        self.outcome.as_ref().err()
    }

    /// The candidate that was taken, which may be the scalar loop.
    pub fn winner(&self) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.choice == self.choice())
    }

    /// How many times as fast as the scalar loop the winner is expected to be.
    pub fn speedup(&self) -> Option<f64> {
        Some(self.candidates.first()?.estimate.cycles / self.winner()?.estimate.cycles)
    }
}

/// Why a loop stays scalar.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The cause.
    pub reason: Reason,
    /// The recipe at fault, as text.
    pub recipe: Option<String>,
    /// Where that recipe came from, or else the loop.
    pub source: Option<Source>,
}

impl Remark {
    /// A stable name for programs to match on.
    pub fn code(&self) -> &'static str {
        self.reason.code()
    }

    /// The cause, in words.
    pub fn message(&self) -> &'static str {
        self.reason.explanation().0
    }

    /// What the user could change, if anything.
    pub fn hint(&self) -> Option<&'static str> {
        self.reason.explanation().1
    }
}

impl From<Reason> for Remark {
    fn from(reason: Reason) -> Self {
        Self { reason, recipe: None, source: None }
    }
}

/// One form of a loop, with its cost.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The form; `None` is the scalar loop.
    pub choice: Option<Choice>,
    /// Its cost.
    pub estimate: Estimate,
}

impl Candidate {
    /// Why this candidate lost to `winner`, in a few words.
    pub fn why_not(&self, winner: &Self) -> String {
        let (own, best) = (self.estimate, winner.estimate);
        if own.cycles < best.cycles && own.size > best.size {
            "not enough faster for its larger code".into()
        } else if own.cycles < best.cycles * 0.98 {
            if self.choice.is_none() {
                "ruled out by an option or a hint"
            } else {
                "passed over by the search"
            }
            .into()
        } else if own.cycles <= best.cycles * 1.02 {
            "about as fast, but no simpler".into()
        } else if own.bottleneck == Bottleneck::Unknown {
            "costs more".into()
        } else if own.per_element > best.per_element * 1.02 {
            format!("slower body, limited by {}", own.bottleneck)
        } else {
            "more time before and after the main loop".into()
        }
    }
}

/// The cost of one recipe.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecipeCost {
    /// The recipe, in [`LoopReport::costed`].
    pub value: Value,
    /// The recipe, as text.
    pub recipe: String,
    /// Where it came from.
    pub source: Option<Source>,
    /// The cycles that it would take in a vector iteration if it ran alone.
    pub cycles: f64,
}

/// A forced option that could not apply to a loop, so that the planner chose for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// The loop cannot be interleaved this many times.
    Interleave(u32),
    /// The loop or the target cannot take this tail strategy.
    Tail(Tail),
    /// The epilogue cannot have the forced width.
    EpilogueWidth,
    /// The loop's reductions cannot stand there.
    Placement(Placement),
}

impl Note {
    /// A stable name for programs to match on.
    pub fn code(self) -> &'static str {
        match self {
            Self::Interleave(_) => "interleave-not-applied",
            Self::Tail(_) => "tail-not-applied",
            Self::EpilogueWidth => "epilogue-vf-not-applied",
            Self::Placement(_) => "reductions-not-applied",
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interleave(count) => write!(f, "the loop cannot be interleaved {count} times"),
            Self::Tail(tail) => write!(f, "the tail strategy `{tail}` does not apply here"),
            Self::EpilogueWidth => f.write_str("the epilogue cannot have the forced width"),
            Self::Placement(placement) => write!(f, "the reductions cannot be {placement}"),
        }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.message(), self.code())?;
        if let Some(recipe) = &self.recipe {
            write!(f, " at `{recipe}`")?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

/// The form in a few words.
impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.choice {
            Some(choice) => write_choice(f, choice),
            None => f.write_str("scalar"),
        }
    }
}

fn write_choice(f: &mut fmt::Formatter<'_>, choice: Choice) -> fmt::Result {
    write!(f, "vf {}, interleave {}, tail {}", choice.vf, choice.interleave, choice.tail)?;
    if has_epilogue(choice) {
        write!(f, " of {}", choice.epilogue_vf)?;
    }
    if choice.placement == Placement::InLoop {
        f.write_str(", in-loop reductions")?;
    }
    Ok(())
}

/// The outcome in one line, without the id.
impl fmt::Display for LoopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Ok(choice) => f.write_str("vectorized: ").and_then(|()| write_choice(f, *choice))?,
            Err(remark) => write!(f, "not vectorized: {remark}")?,
        }
        if let Some((stride, value)) = self.version.as_ref().filter(|_| self.outcome.is_ok()) {
            let stride =
                stride.as_ref().map_or("a run-time stride".into(), |name| format!("the stride `{name}`"));
            write!(f, ", if {stride} is {value}")?;
        }
        self.inner_count
            .iter()
            .try_for_each(|count| write!(f, ", where the inner loop runs {count} times"))?;
        self.model_error.iter().try_for_each(|error| write!(f, ": {error}"))?;
        self.pass_error.iter().try_for_each(|error| write!(f, ": {error}"))?;
        self.notes.iter().try_for_each(|note| write!(f, " ({note})"))
    }
}

/// One line for each loop, and for each block that is vectorized.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.loops.iter().try_for_each(|report| writeln!(f, "{}: {report}", report.id))?;
        let mut packed = self.blocks.iter().filter(|block| block.vectorized);
        packed.try_for_each(|block| writeln!(f, "{}: block {block}", block.function))
    }
}
