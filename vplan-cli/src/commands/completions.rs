//! `vplan completions`.

use anyhow::Result;
use clap::CommandFactory;

use crate::Cli;
use crate::output::Output;

/// Prints the completion script for a shell
#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
    #[command(flatten)]
    output: Output,
}

impl Completions {
    pub(crate) fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "vplan", &mut script);
        self.output.write(script)
    }
}
