//! `vplan explain`.

use anyhow::Result;

use crate::input::{Input, Scope};
use crate::output;
use crate::planning::Planning;

/// Says for each loop how it is vectorized, or why it is not
#[derive(clap::Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    planning: Planning,
}

impl Explain {
    pub(crate) fn run(self) -> Result<()> {
        self.input.edit(Scope::Loops, &self.planning.options()?, |unit| {
            let report = unit.planner.vectorize(unit.plan);
            report.loops.iter().try_for_each(|each| output::line(format_args!("{}: {each}", each.id)))?;
            Ok(false)
        })?;
        Ok(())
    }
}
