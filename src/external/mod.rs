//! A cost model that is another program: `--cost-model 'exec:COMMAND'`.

mod process;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use vplan_core::Choice;
use vplan_cost::{Bounds, CostModel, Estimate, Estimator, ModelError, Problem, Setting};

use self::process::Process;
use crate::{Candidate, json};

/// A cost of 0 counts as this, so that the ratio of two costs is a number.
const LEAST_COST: f64 = 1e-100;

/// A cost model in any language. The program is started once, when the first loop is costed. For each
/// loop it reads one line of JSON and writes one: an array with the cost of each candidate.
///
/// Once it has died, stalled or talked nonsense, it is stopped and every later loop gets that error.
#[derive(Debug)]
pub struct Program {
    words: Vec<String>,
    patience: Duration,
    process: Mutex<Option<Result<Process, String>>>,
}

impl Program {
    /// How long an answer may take, unless [`Self::with_timeout`] says otherwise.
    pub const TIMEOUT: Duration = Duration::from_secs(10);

    /// The model that `program` is, when it is run with `arguments`.
    pub fn new(program: impl Into<String>, arguments: impl IntoIterator<Item = String>) -> Self {
        let words = [program.into()].into_iter().chain(arguments).collect();
        Self { words, patience: Self::TIMEOUT, process: Mutex::new(None) }
    }

    /// The same command, not yet started, with this long for each answer.
    pub fn with_timeout(&self, patience: Duration) -> Self {
        Self { words: self.words.clone(), patience, process: Mutex::new(None) }
    }

    /// The costs of the `count` candidates in `question`.
    fn ask(&self, question: &Value, count: usize) -> Result<Vec<f64>, String> {
        let mut state = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        let state = state.get_or_insert_with(|| Process::start(&self.words));
        let process = state.as_mut().map_err(|problem| problem.clone())?;
        let answer = process.ask(format!("{question}\n"), self.patience);
        answer.and_then(|line| costs(&line, count)).inspect_err(|problem| *state = Err(problem.clone()))
    }
}

/// Reads an answer.
fn costs(line: &str, count: usize) -> Result<Vec<f64>, String> {
    let wrong = |why: &str| format!("answered `{:.60}`, {why}", line.trim().escape_debug().to_string());
    let costs: Vec<f64> = serde_json::from_str(line.trim_start_matches('\u{feff}'))
        .map_err(|error| wrong(&format!("which is no JSON array of numbers: {error}")))?;
    if costs.len() != count {
        return Err(wrong(&format!("which has {} costs for {count} candidates", costs.len())));
    }
    match costs.iter().find(|&&cost| cost < 0.0) {
        Some(cost) => Err(wrong(&format!("which has the negative cost {cost}"))),
        None => Ok(costs),
    }
}

impl CostModel for Program {
    fn study<'a>(&'a self, problem: &'a Problem<'a>, setting: Setting<'a>) -> Box<dyn Estimator + 'a> {
        Box::new(Interview { program: self, problem, setting, costs: Vec::new() })
    }
}

/// The program at work on one loop.
struct Interview<'a> {
    program: &'a Program,
    problem: &'a Problem<'a>,
    setting: Setting<'a>,
    costs: Vec<(Option<Choice>, f64)>,
}

impl Estimator for Interview<'_> {
    fn prepare(&mut self, choices: &[Option<Choice>]) -> Result<(), ModelError> {
        let Self { program, problem, setting, .. } = *self;
        let mut built_in = Bounds.study(problem, setting);
        let candidate = |&choice| json::candidate(&Candidate { choice, estimate: built_in.estimate(choice) });
        let question = json!({
            "version": json::VERSION,
            "id": problem.id.to_string(),
            "target": setting.target.name(),
            "trip_counts": setting.trip_counts,
            "features": problem.features,
            "graph": json::graph(problem.scalar),
            "candidates": choices.iter().map(candidate).collect::<Value>(),
        });
        let failed = |what| ModelError::new(format!("the cost model `{}` {what}", program.words.join(" ")));
        let costs = program.ask(&question, choices.len()).map_err(failed)?;
        self.costs = choices.iter().copied().zip(costs).collect();
        Ok(())
    }

    /// A choice that the program was not asked about never wins.
    fn estimate(&mut self, choice: Option<Choice>) -> Estimate {
        let answered = self.costs.iter().find(|(asked, _)| *asked == choice);
        let cycles = answered.map_or(f64::INFINITY, |(_, cost)| cost.max(LEAST_COST));
        let counts = self.setting.trip_counts;
        let logarithms: f64 = counts.iter().map(|&count| (count as f64).ln()).sum();
        Estimate::new(cycles, cycles / (logarithms / counts.len() as f64).exp())
    }
}
