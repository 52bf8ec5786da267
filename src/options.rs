//! The planning options, which are the same in the library, on the command line and in the plugin.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use strum::{Display, EnumIter, EnumString, IntoEnumIterator};
use vplan_core::{Choice, Lanes, Placement, ReduceForm, Tail};
use vplan_cost::{Machine, TargetError, suggest};

use crate::space::has_epilogue;
use crate::{Decisions, Note, Program};

/// The most lanes, or multiples of `vscale`, that can be asked for.
const MAX_VF: u32 = 256;
/// The greatest interleave count that can be asked for.
const MAX_INTERLEAVE: u32 = 16;
/// The longest that a program can be given for an answer: a day.
const MAX_SECONDS: u32 = 86_400;

/// How to plan. The default leaves every choice to the cost model.
///
/// ```
/// use vplan::Options;
/// use vplan::ir::{Lanes, Tail};
///
/// let built = Options::new().with_vf(Lanes::fixed(8)).with_tail(Tail::Mask);
/// let parsed = Options::parse("--vf 8 --tail=mask")?;
/// assert_eq!(built.overrides(), parsed.overrides());
/// # Ok::<(), vplan::OptionError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    target: Option<Machine>,
    overrides: Overrides,
    reduce_with: Option<ReduceForm>,
    goal: Goal,
    cost_model: Model,
    /// A model that replaces the built-in one. Clones of the options share its process.
    program: Option<Arc<Program>>,
    program_timeout: Option<Duration>,
    decisions: Decisions,
    trip_count: Option<u64>,
    read_ahead: Option<bool>,
    packing: Packing,
    check: bool,
    explain: bool,
}

/// The parts of a choice that are taken from the cost model. They override cost, never legality.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrides {
    /// The loop stays scalar.
    pub scalar: bool,
    /// The vectorization factor.
    pub vf: Option<Lanes>,
    /// The interleave count.
    pub interleave: Option<u32>,
    /// The tail strategy.
    pub tail: Option<Tail>,
    /// The lanes of the epilogue.
    pub epilogue_vf: Option<Lanes>,
    /// Where reductions are combined.
    pub placement: Option<Placement>,
}

/// What the planner makes small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Goal {
    /// The time that a loop takes.
    #[default]
    Speed,
    /// That time, where twice the code must be 1.4 times as fast, with one vector loop and no interleaving.
    Size,
    /// The same, and the vector loop must be small and replace the scalar one, as under `-Os`.
    MinSize,
}

/// When the like operations within a block are packed into vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Packing {
    /// Where the cost model expects a gain.
    #[default]
    On,
    /// Never.
    Off,
    /// Wherever that is legal, but in a loop whose vectorization factor is forced.
    Force,
}

/// A built-in cost model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Model {
    /// The largest of the front-end, execution-unit and latency bounds.
    #[default]
    Bounds,
    /// The sum of the costs of the instructions: a baseline.
    Additive,
}

/// Why options could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    /// An option or its value is wrong.
    #[error("{0}")]
    Usage(String),
    /// The target could not be loaded.
    #[error(transparent)]
    Target(#[from] TargetError),
    /// The decision file could not be loaded.
    #[error(transparent)]
    Decisions(#[from] crate::DecisionsError),
}

/// Reading options.
impl Options {
    /// The names of the options, each of which takes one value. That of `check` may be left out.
    #[doc(hidden)]
    pub const NAMES: &[&str] = &[
        "target",
        "vf",
        "interleave",
        "tail",
        "epilogue-vf",
        "reductions",
        "reduce-with",
        "optimize-for",
        "cost-model",
        "cost-model-timeout",
        "decisions",
        "trip-count",
        "read-ahead",
        "slp",
        "check",
    ];

    /// Reads options as a shell would split them: `--vf 8 --tail=mask --target 'my core.toml'`.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        Self::new().with_parsed(text)
    }

    /// These options with those in `text` laid over them.
    pub fn with_parsed(mut self, text: &str) -> Result<Self, OptionError> {
        split(text)?.iter().try_for_each(|(name, value)| self.set(name, value))?;
        Ok(self)
    }

    /// Sets one of the [`Self::NAMES`] from text, loading the file that it names, if any.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), OptionError> {
        match name {
            "target" => self.target = Some(Machine::load(value)?),
            "reduce-with" => self.reduce_with = Some(word(name, value)?),
            "optimize-for" => self.goal = word(name, value)?,
            "cost-model" => match value.strip_prefix("exec:") {
                Some(command) => self.set_program(Some(&program(name, command)?)),
                None => (self.cost_model, self.program) = (word(name, value)?, None),
            },
            "cost-model-timeout" => {
                self.program_timeout = Some(Duration::from_secs(number(name, value, MAX_SECONDS)?.into()));
                self.set_program(self.program.clone().as_deref());
            }
            "decisions" => self.decisions = Decisions::load(value)?,
            "trip-count" => self.trip_count = Some(number(name, value, u32::MAX)?.into()),
            "read-ahead" => self.read_ahead = Some(switch(name, value)?),
            "slp" => self.packing = word(name, value)?,
            "check" => self.check = switch(name, value)?,
            _ => self.overrides.set(name, value, Self::NAMES)?,
        }
        Ok(())
    }

    fn set_program(&mut self, program: Option<&Program>) {
        let timeout = self.program_timeout.unwrap_or(Program::TIMEOUT);
        self.program = program.map(|program| Arc::new(program.with_timeout(timeout)));
    }
}

/// Building options.
impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Plans for `target`, whatever machine the host picks.
    pub fn with_target(self, target: Machine) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Forces the vectorization factor. A loop that cannot take it stays scalar, with a remark.
    pub fn with_vf(mut self, vf: Lanes) -> Self {
        self.overrides.vf = Some(vf);
        self
    }

    /// Forces the interleave count, as far as each loop allows.
    pub fn with_interleave(mut self, interleave: u32) -> Self {
        self.overrides.interleave = Some(interleave);
        self
    }

    /// Forces the tail strategy wherever it applies.
    pub fn with_tail(mut self, tail: Tail) -> Self {
        self.overrides.tail = Some(tail);
        self
    }

    /// Forces the placement of the reductions that have a choice.
    pub fn with_reductions(mut self, placement: Placement) -> Self {
        self.overrides.placement = Some(placement);
        self
    }

    /// Replaces all that is forced.
    pub fn with_overrides(self, overrides: Overrides) -> Self {
        Self { overrides, ..self }
    }

    /// Forces the form in which reductions are finished.
    pub fn with_reduce_with(self, form: ReduceForm) -> Self {
        Self { reduce_with: Some(form), ..self }
    }

    /// Optimizes for speed or for size.
    pub fn with_goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    /// Picks a built-in cost model.
    pub fn with_cost_model(self, cost_model: Model) -> Self {
        Self { cost_model, program: None, ..self }
    }

    /// Overrides the choice for single loops.
    pub fn with_decisions(self, decisions: Decisions) -> Self {
        Self { decisions, ..self }
    }

    /// These options for the source file `file`, with the decisions that hold there.
    pub fn for_file(&self, file: &std::path::Path) -> Self {
        self.clone().with_decisions(self.decisions.for_file(file))
    }

    /// Expects this many iterations of each loop whose trip count is not known.
    pub fn with_trip_count(self, trip_count: u64) -> Self {
        Self { trip_count: Some(trip_count), ..self }
    }

    /// Allows or forbids loads past an early exit in memory of unknown size, whatever the target
    /// says. They are never made where a sanitizer checks memory.
    pub fn with_read_ahead(self, read_ahead: bool) -> Self {
        Self { read_ahead: Some(read_ahead), ..self }
    }

    /// Says when straight-line code is vectorized.
    pub fn with_packing(self, packing: Packing) -> Self {
        Self { packing, ..self }
    }

    /// Holds each plan against the interpreter after every transform. One that differs is left as it
    /// came, and [`Report::miscompile`](crate::Report::miscompile) names the transform.
    pub fn with_check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Makes reports complete, which takes time: every legal candidate and each recipe's cost.
    pub fn with_explain(self, explain: bool) -> Self {
        Self { explain, ..self }
    }
}

/// What the options say.
impl Options {
    /// The target that replaces the host's pick.
    pub fn target(&self) -> Option<&Machine> {
        self.target.as_ref()
    }

    /// What is forced on every loop.
    pub fn overrides(&self) -> Overrides {
        self.overrides
    }

    /// The forced form for finishing reductions.
    pub(crate) fn reduce_with(&self) -> Option<ReduceForm> {
        self.reduce_with
    }

    /// When straight-line code is vectorized.
    pub fn packing(&self) -> Packing {
        self.packing
    }

    /// What is optimized for.
    pub(crate) fn goal(&self) -> Goal {
        self.goal
    }

    /// The built-in cost model.
    pub fn cost_model(&self) -> Model {
        self.cost_model
    }

    /// The program that replaces the built-in cost model.
    pub(crate) fn program(&self) -> Option<&Program> {
        self.program.as_deref()
    }

    /// What is forced on single loops.
    pub fn decisions(&self) -> &Decisions {
        &self.decisions
    }

    /// The trip count to expect where none is known.
    pub(crate) fn trip_count(&self) -> Option<u64> {
        self.trip_count
    }

    /// Whether loops may read ahead, if that is not left to the target.
    pub(crate) fn read_ahead(&self) -> Option<bool> {
        self.read_ahead
    }

    /// Whether each transform is checked.
    pub fn check(&self) -> bool {
        self.check
    }

    /// Whether reports are complete.
    pub(crate) fn explain(&self) -> bool {
        self.explain
    }
}

impl Overrides {
    const NAMES: &[&str] = &["vf", "interleave", "tail", "epilogue-vf", "reductions"];

    /// Each part from `self` if it is forced there, and else from `weaker`.
    pub(crate) fn or(self, weaker: Self) -> Self {
        Self {
            scalar: self.scalar || (weaker.scalar && self.vf.is_none()),
            vf: self.vf.or(weaker.vf),
            interleave: self.interleave.or(weaker.interleave),
            tail: self.tail.or(weaker.tail),
            epilogue_vf: self.epilogue_vf.or(weaker.epilogue_vf),
            placement: self.placement.or(weaker.placement),
        }
    }

    /// What is forced and `choice` does not do.
    pub(crate) fn unmet_by(self, choice: Choice) -> Vec<Note> {
        let notes = [
            self.interleave.filter(|&count| count != choice.interleave).map(Note::Interleave),
            self.tail.filter(|&tail| tail != choice.tail).map(Note::Tail),
            self.epilogue_vf
                .filter(|&ve| !has_epilogue(choice) || ve != choice.epilogue_vf)
                .map(|_| Note::EpilogueWidth),
            self.placement.filter(|&placement| placement != choice.placement).map(Note::Placement),
        ];
        notes.into_iter().flatten().collect()
    }

    fn set(&mut self, name: &str, value: &str, known: &[&str]) -> Result<(), OptionError> {
        match name {
            "vf" => self.vf = Some(lanes(name, value)?),
            "interleave" => self.interleave = Some(number(name, value, MAX_INTERLEAVE)?),
            "tail" => self.tail = Some(word(name, value)?),
            "epilogue-vf" => self.epilogue_vf = Some(lanes(name, value)?),
            "reductions" => self.placement = Some(word(name, value)?),
            _ => {
                return Err(OptionError::Usage(format!(
                    "unknown option `--{name}`; {}",
                    suggest(name, known)
                )));
            }
        }
        Ok(())
    }
}

/// Forces all of a choice; `None` forces the scalar loop.
impl From<Option<Choice>> for Overrides {
    fn from(choice: Option<Choice>) -> Self {
        let Some(choice) = choice else { return Self { scalar: true, ..Self::default() } };
        Self {
            scalar: false,
            vf: Some(choice.vf),
            interleave: Some(choice.interleave),
            tail: Some(choice.tail),
            epilogue_vf: has_epilogue(choice).then_some(choice.epilogue_vf),
            placement: Some(choice.placement),
        }
    }
}

/// Reads `scalar`, or options such as `--vf 8 --interleave 2`.
impl FromStr for Overrides {
    type Err = OptionError;

    fn from_str(text: &str) -> Result<Self, OptionError> {
        if text.trim() == "scalar" {
            return Ok(None.into());
        }
        let mut overrides = Self::default();
        split(text)?.iter().try_for_each(|(name, value)| overrides.set(name, value, Self::NAMES))?;
        Ok(overrides)
    }
}

/// Writes what [`FromStr`] reads.
impl std::fmt::Display for Overrides {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.scalar {
            return f.write_str("scalar");
        }
        let lanes = |lanes: Lanes| lanes.to_string().replace(' ', "");
        let values = [
            self.vf.map(lanes),
            self.interleave.map(|count| count.to_string()),
            self.tail.map(|tail| tail.to_string()),
            self.epilogue_vf.map(lanes),
            self.placement.map(|placement| placement.to_string()),
        ];
        let words =
            Self::NAMES.iter().zip(values).filter_map(|(name, value)| Some(format!("--{name} {}", value?)));
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

/// Splits text into the names and values of options.
fn split(text: &str) -> Result<Vec<(String, String)>, OptionError> {
    let usage = OptionError::Usage;
    let mut words =
        shlex::split(text).ok_or_else(|| usage("a quote is not closed".into()))?.into_iter().peekable();
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let expected = || usage(format!("expected an option such as `--vf 8`, found `{word}`"));
        let option = word.strip_prefix("--").ok_or_else(expected)?;
        options.push(match option.split_once('=') {
            Some((name, value)) => (name.into(), value.into()),
            None if option == "check" && words.peek().is_none_or(|next| next.starts_with("--")) => {
                (option.into(), "on".into())
            }
            None => (option.into(), words.next().unwrap_or_default()),
        });
    }
    Ok(options)
}

fn invalid(name: &str, value: &str, advice: &str) -> OptionError {
    OptionError::Usage(format!("invalid value `{value}` for `--{name}`; {advice}"))
}

fn word<T: FromStr + IntoEnumIterator + ToString>(name: &str, value: &str) -> Result<T, OptionError> {
    value.parse().map_err(|_| {
        let known: Vec<_> = T::iter().map(|word| word.to_string()).collect();
        invalid(name, value, &suggest(value, &known.iter().map(String::as_str).collect::<Vec<_>>()))
    })
}

fn switch(name: &str, value: &str) -> Result<bool, OptionError> {
    match value {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => Err(invalid(name, value, "expected `on` or `off`")),
    }
}

fn program(name: &str, command: &str) -> Result<Program, OptionError> {
    let mut words = shlex::split(command).unwrap_or_default().into_iter();
    let advice = "expected a program and its arguments, as in 'exec:python3 model.py'";
    let program = words.next().ok_or_else(|| invalid(name, &format!("exec:{command}"), advice))?;
    Ok(Program::new(program, words))
}

fn number(name: &str, value: &str, most: u32) -> Result<u32, OptionError> {
    let number = value.parse().ok().filter(|number| (1..=most).contains(number));
    number.ok_or_else(|| invalid(name, value, &format!("expected a number from 1 to {most}")))
}

fn lanes(name: &str, value: &str) -> Result<Lanes, OptionError> {
    let lanes = match value.strip_prefix("vscalex") {
        Some(count) => number(name, count, MAX_VF).map(Lanes::scalable),
        None => number(name, value, MAX_VF).map(Lanes::fixed),
    };
    lanes.map_err(|_| invalid(name, value, &format!("expected N or vscalexN, with N from 1 to {MAX_VF}")))
}
