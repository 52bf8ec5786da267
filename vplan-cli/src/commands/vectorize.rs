//! `vplan vectorize`.

use anyhow::Result;

use super::opt::Tracing;
use crate::input::{Input, Scope};
use crate::output::{self, Output};
use crate::planning::Planning;

/// Vectorizes every loop that is legal and worth it
///
/// The output has the format of the input, except that a .c file gives .ll text. What became of
/// each loop goes to standard error.
#[derive(clap::Args)]
pub(crate) struct Vectorize {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// Do not say what became of each loop
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    planning: Planning,
}

impl Vectorize {
    pub(crate) fn run(self) -> Result<()> {
        let program = self.input.edit(Scope::Loops, &self.planning.options()?, |unit| {
            let mut traced = Ok(());
            let report = if self.tracing.is_on() {
                unit.planner.vectorize_observed(unit.plan, &mut |step| {
                    if traced.is_ok() {
                        traced = self.tracing.after(step.name, step.plan);
                    }
                })
            } else {
                unit.planner.vectorize(unit.plan)
            };
            for each in report.loops.iter().filter(|_| !self.quiet) {
                let place = each.source.and_then(unit.locate).map(|place| format!("{place}: "));
                output::note(format_args!("{}{}: {each}", place.unwrap_or_default(), each.id));
            }
            traced.map(|()| report.changed())
        })?;
        self.output.write(program.to_bytes()?)
    }
}
