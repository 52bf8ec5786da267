//! `vplan passes`.

use anyhow::Result;
use vplan::transforms::passes;

use crate::output;

/// Lists the transforms that `vplan opt` can run
#[derive(clap::Args)]
pub(crate) struct Passes {}

impl Passes {
    pub(crate) fn run(self) -> Result<()> {
        let width = passes().map(|pass| pass.name.len()).max().unwrap_or(0);
        passes().try_for_each(|pass| output::line(format_args!("{:width$}  {}", pass.name, pass.summary)))
    }
}
