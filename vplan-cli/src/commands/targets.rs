//! `vplan targets`.

use anyhow::Result;
use vplan::Machine;

use crate::output::Output;
use crate::planning::load_target;

/// Lists the built-in targets, or prints one as a file to start from
#[derive(clap::Args)]
pub(crate) struct Targets {
    /// The target to print, with all that it inherits written out
    #[arg(value_name = "NAME|FILE.toml")]
    target: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Targets {
    pub(crate) fn run(self) -> Result<()> {
        if let Some(target) = &self.target {
            return self.output.write(load_target(target)?.to_string());
        }
        let width = Machine::names().map(str::len).max().unwrap_or(0);
        let line = |name| Ok(format!("{name:width$}  {}\n", Machine::load(name)?.summary()));
        self.output.write(Machine::names().map(line).collect::<Result<String>>()?)
    }
}
