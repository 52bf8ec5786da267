//! The `vplan` command.

mod audit;
mod clock;
mod commands;
mod failure;
mod input;
mod output;
mod planning;

use std::process::ExitCode;

use clap::Parser;

/// A loop vectorizer, and a laboratory for its cost model.
#[derive(Parser)]
#[command(name = "vplan", version)]
#[command(after_help = "Exit status: 0 done (a loop left scalar is no error), \
    1 bad input or a difference found, 2 bad usage.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let logging = vplan::log_from_environment().map_err(planning::option_error);
    logging.and_then(|()| command.run()).map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
