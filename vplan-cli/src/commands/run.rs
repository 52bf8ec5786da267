//! `vplan run`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use vplan::Options;
use vplan::cost::ModelError;
use vplan_cranelift::jit::{Fault, Native, Trial, TrialError};

use crate::audit::Audit;
use crate::failure::Usage;
use crate::input::{Input, Runnable};
use crate::output;
use crate::planning::Planning;

/// The two forms are timed in turns, so that a busy moment does not fall on one alone.
const TURNS: u32 = 4;
const TURN: Duration = Duration::from_millis(8);

/// Compiles scalar and vector code, compares their results and prints both times
///
/// Cranelift compiles .vplan and .clif files, and LLVM the others. Arguments and buffers are made to
/// suit each function. The code runs in a process of its own, so that a fault is only an error.
#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    input: Input,
    /// The number of iterations: what each loop bound is set to
    #[arg(long, value_name = "N", default_value_t = 4096)]
    n: usize,
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    planning: Planning,
}

/// What a function is run on.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The value of the parameter with this name, or at this position from 0
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    given: Vec<(String, String)>,
}

/// A function that fails on the arguments made for it, even as it was written.
#[derive(Debug, thiserror::Error)]
#[error("the scalar code failed: {0}")]
pub(crate) struct Unrunnable(Fault);

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl Arguments {
    /// A trial of `n` iterations, in which other code is held against the `scalar` code of `function`.
    pub(crate) fn trial(&self, function: &dyn Runnable, scalar: &Native, n: usize) -> Result<Trial> {
        match Trial::new(function.plan(), scalar, n, &self.given) {
            Ok(trial) => Ok(trial),
            Err(TrialError::Fault(fault)) => Err(Unrunnable(fault).into()),
            Err(error) => bail!(Usage(error.to_string())),
        }
    }
}

/// Whether an error with one function would come again with each of the others.
pub(crate) fn ends_the_command(error: &anyhow::Error) -> bool {
    error.is::<Usage>() || error.is::<ModelError>()
}

impl Run {
    pub(crate) fn run(self) -> Result<()> {
        let (options, program) = (self.planning.options()?, self.input.open()?);
        let mut functions = program.runnables()?;
        functions.retain(|function| self.input.picks(function.plan().name()));
        if let (Some(name), []) = (&self.input.function, &functions[..]) {
            bail!(Usage(format!("{} has no function `{name}`", self.input.file.display())));
        }
        ensure!(!functions.is_empty(), "{} has no function to run", self.input.file.display());
        let (mut audit, mut failures) = (Audit::new(&self.input), 0);
        let own = options.for_file(&self.input.file);
        for function in &functions {
            match self
                .compare(&**function, &own, &mut audit)
                .with_context(|| function.plan().name().to_owned())
            {
                Ok(text) => output::line(text)?,
                Err(error) if functions.len() == 1 || ends_the_command(&error) => return Err(error),
                Err(error) => {
                    output::note(format_args!("error: {error:#}"));
                    failures += 1;
                }
            }
        }
        ensure!(failures == 0, "{failures} of {} functions failed", functions.len());
        audit.warn_of_unmatched(options.decisions());
        Ok(())
    }

    fn compare(&self, function: &dyn Runnable, options: &Options, audit: &mut Audit<'_>) -> Result<String> {
        let scalar = function.scalar()?;
        let mut trial = self.arguments.trial(function, &scalar, self.n)?;
        let (vector, report) = function.vectorized(options)?;
        let report = audit.accept(&self.input.file, report)?;
        trial.check(&vector).context("the vector code is wrong")?;
        let mut best = [f64::INFINITY; 2];
        for _ in 0..TURNS {
            for (best, code) in best.iter_mut().zip([&scalar, &vector]) {
                *best = trial.nanoseconds(code, TURN)?.min(*best);
            }
        }
        let decisions: String = report.loops.iter().map(|each| format!("  {}: {each}\n", each.id)).collect();
        let [scalar, vector] = best.map(|nanoseconds| Duration::from_secs_f64(nanoseconds / 1e9));
        Ok(format!(
            "{}({})\n{decisions}  results match\n  scalar {scalar:.1?}, vector {vector:.1?}: speed-up {:.2}x",
            function.plan().name(),
            trial.arguments().join(", "),
            best[0] / best[1],
        ))
    }
}
