//! `vplan vectorize`.

use anyhow::Result;
use vplan::Step;

use super::opt::Tracing;
use crate::audit::Audit;
use crate::input::{Input, Scope};
use crate::output::{self, Output};
use crate::planning::Planning;

/// Vectorizes every loop that is legal and worth it
///
/// The output has the format of the input, except that a .c file gives .ll text, and that an
/// output named .vplan holds plans. What became of each loop goes to standard error.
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
        let (options, mut audit) = (self.planning.options()?, Audit::new(&self.input));
        let mut plans = (self.output.holds_plans() && !self.input.holds_plans()).then(Vec::new);
        let program = self.input.edit(Scope::Loops, &options, |mut unit| {
            let (mut trace, mut traced) = (self.tracing.begin(unit.plan), Ok(()));
            let mut observer = |step: &Step<'_>| {
                if traced.is_ok() {
                    traced = trace.after(step.name, step.plan);
                }
            };
            let report = audit.vectorize(&mut unit, self.tracing.is_on().then_some(&mut observer))?;
            for each in report.loops.iter().filter(|_| !self.quiet) {
                let place = each.source.and_then(unit.locate).map(|place| format!("{place}: "));
                output::note(format_args!("{}{}: {each}", place.unwrap_or_default(), each.id));
            }
            for block in report.blocks.iter().filter(|block| block.vectorized && !self.quiet) {
                let place = block.source.and_then(unit.locate).map(|place| format!("{place}: "));
                output::note(format_args!("{}{}: block {block}", place.unwrap_or_default(), block.function));
            }
            plans.iter_mut().for_each(|plans| plans.push(unit.plan.clone()));
            traced.map(|()| report.changed() && plans.is_none())
        })?;
        audit.warn_of_unmatched(options.decisions());
        match plans {
            Some(plans) => self.output.write_plans(&self.input.file, &plans),
            None => self.output.write(program.to_bytes()?),
        }
    }
}
