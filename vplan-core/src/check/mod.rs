//! Whether one plan refines another, on generated inputs.
//!
//! An input on which the first plan is undefined proves nothing. On any other, the second must end
//! in the same way, give results and leave memory that the first permits, write no byte that the
//! first does not, and run no opaque operation that the first does not. Objects hold just the bytes
//! that the first plan touches or is promised, so reading further is out of bounds.
//!
//! ```
//! use vplan_core::check::{self, Settings};
//! use vplan_core::{Binary, Builder, Emit, Plan, Type};
//!
//! let plan = |op, constant| {
//!     let mut plan = Plan::new("f");
//!     let (x, entry) = (plan.add_param(Type::I32), plan.entry());
//!     let mut b = Builder::at_end(&mut plan, entry);
//!     let result = b.binary_int(op, x, constant);
//!     b.ret(&[result]);
//!     plan
//! };
//! let settings = Settings::default();
//! assert!(check::refines(&plan(Binary::UDiv, 2), &plan(Binary::LShr, 1), &settings).is_ok());
//! assert!(check::refines(&plan(Binary::SDiv, 2), &plan(Binary::AShr, 1), &settings).is_err());
//! ```

mod arguments;
mod compare;
mod data;
mod discover;
mod promises;
mod roles;
#[cfg(test)]
mod tests;

use std::fmt::{self, Write};

pub use self::roles::{Role, roles};
pub use crate::interp::Settings;
use crate::interp::{End, Input, Interpreter, Outcome, Watcher};
use crate::{Block, BlockMap, Plan};

/// Checks that `after` refines `before`.
pub fn refines(before: &Plan, after: &Plan, settings: &Settings) -> Result<Evidence, Failure> {
    Reference::new(before, settings).check(after, settings)
}

/// What a check that found no difference rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    /// The inputs on which the plans were compared and agree: at least one.
    pub conclusive: u32,
    /// Those of them on which the second plan reached a block that works on vectors.
    pub vectorized: u32,
}

/// Why a check did not succeed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The second plan does something that the first does not permit.
    #[error("{0}")]
    Differs(Box<Difference>),
    /// The plans have different parameters.
    #[error("the plans have different parameters")]
    Signature,
    /// On every input the first plan is undefined, does not finish, or permits too much to tell.
    #[error("no input was conclusive")]
    Inconclusive,
}

/// An input on which two plans differ.
#[derive(Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The input.
    pub input: Input,
    /// What differs, and for which arguments, in words.
    pub description: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// Leaves out the input, whose memory would fill pages.
impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An input on which a plan is defined, and what it does there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// The input.
    pub input: Input,
    /// What the plan does. Only the bytes that it writes are meaningful in this memory.
    pub outcome: Outcome,
}

/// A plan's behaviour on generated inputs, to hold any number of others against.
#[derive(Clone, Debug)]
pub struct Reference {
    plan: Plan,
    cases: Vec<Case>,
}

impl Reference {
    /// Generates up to `settings.inputs` inputs on which `plan` is defined, and runs it on them.
    pub fn new(plan: &Plan, settings: &Settings) -> Self {
        Self { plan: plan.clone(), cases: discover::cases(plan, settings) }
    }

    /// The inputs and their outcomes.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Checks that `after`, with the symbols as in `settings`, refines the plan.
    pub fn check(&self, after: &Plan, settings: &Settings) -> Result<Evidence, Failure> {
        let signature = |plan: &Plan| plan.params().map(|param| plan.ty(param).element()).collect::<Vec<_>>();
        let fits = |case: &Case| {
            let mut arguments = after.params().zip(&case.input.arguments);
            arguments.all(|(param, lanes)| settings.lanes_of(after.ty(param)) == lanes.len())
        };
        if signature(&self.plan) != signature(after) || !self.cases.iter().take(1).all(fits) {
            return Err(Failure::Signature);
        }
        let (interpreter, mut coverage) = (Interpreter::new(after, settings), Coverage::new(after));
        let mut evidence = Evidence::default();
        for case in &self.cases {
            coverage.reached = coverage.has_vectors[after.entry()];
            // Once its branches are masks, a loop does all of its body in an iteration that took a few steps.
            let fuel = settings.fuel.saturating_add(case.outcome.steps * (after.size() as u64).max(32));
            let outcome = interpreter.run_watched(&case.input, fuel, &mut coverage);
            match compare::outcomes(&self.plan, &case.outcome, after, &outcome) {
                Ok(false) => {}
                Err(_) if case.outcome.ambiguous => {}
                Ok(true) => {
                    evidence.conclusive += 1;
                    evidence.vectorized += u32::from(coverage.reached);
                }
                Err(what) => return Err(self.difference(case, what)),
            }
        }
        if evidence.conclusive == 0 { Err(Failure::Inconclusive) } else { Ok(evidence) }
    }

    /// Checks what compiled code did on `case`: its scalar or vector `results`, or `None` if it
    /// trapped, and the bytes that it left in each of the input's objects. Says whether the case is
    /// conclusive.
    pub fn check_run(
        &self,
        case: &Case,
        results: Option<&[Vec<u64>]>,
        objects: &[Vec<u8>],
    ) -> Result<bool, Failure> {
        let end = match (&case.outcome.end, results) {
            (&End::Returned { exit, .. }, Some(results)) => compare::returned(exit, results),
            (_, Some(results)) => compare::returned(0, results),
            (&End::Trapped(code), None) => End::Trapped(code),
            (_, None) => End::Trapped(None),
        };
        let outcome = Outcome {
            end,
            memory: compare::memory_after(&case.input.memory, objects),
            ..case.outcome.clone()
        };
        match compare::outcomes(&self.plan, &case.outcome, &self.plan, &outcome) {
            Err(_) if case.outcome.ambiguous => Ok(false),
            verdict => verdict.map_err(|what| self.difference(case, what)),
        }
    }

    fn difference(&self, case: &Case, mut description: String) -> Failure {
        for (position, (param, lanes)) in self.plan.params().zip(&case.input.arguments).enumerate() {
            let name = self.plan.value_name(param).map_or(position.to_string(), str::to_owned);
            let lanes: Vec<_> =
                lanes.iter().map(|lane| lane.display(self.plan.ty(param)).to_string()).collect();
            let lead = if position == 0 { ", with" } else { "," };
            let _ = write!(description, "{lead} %{name} = {}", lanes.join(" "));
        }
        Failure::Differs(Box::new(Difference { input: case.input.clone(), description }))
    }
}

/// Notes whether a run reaches a block that works on vectors.
struct Coverage {
    has_vectors: BlockMap<bool>,
    reached: bool,
}

impl Coverage {
    fn new(plan: &Plan) -> Self {
        let is_vector =
            |value| plan.ty(value).is_vector() || plan[value].inputs().any(|x| plan.ty(x).is_vector());
        let has_vectors = plan.blocks().map(|block| (block, plan.recipes(block).any(is_vector))).collect();
        Self { has_vectors, reached: false }
    }
}

impl Watcher for Coverage {
    fn jump(&mut self, to: Block) {
        self.reached = self.reached || self.has_vectors[to];
    }
}
