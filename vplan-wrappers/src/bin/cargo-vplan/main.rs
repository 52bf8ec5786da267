//! `cargo vplan`: cargo, with the loops of the whole crate graph vectorized as they are linked.

mod explain;
mod flags;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use vplan_wrappers::{become_command, finish};

/// Cargo runs this program with the name of the subcommand first.
#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    /// Runs cargo with vplan as the loop vectorizer
    ///
    /// The profile is `release` unless the arguments name one. Planning options go in VPLAN_OPTIONS.
    #[command(subcommand, version, display_name = "cargo-vplan")]
    Vplan(Action),
}

#[derive(clap::Subcommand)]
enum Action {
    /// As `cargo build`
    Build(Arguments),
    /// As `cargo run`
    Run(Arguments),
    /// As `cargo test`
    Test(Arguments),
    /// As `cargo bench`
    Bench(Arguments),
    /// Builds, and says what became of each loop at its line in this workspace
    Explain(Arguments),
}

#[derive(clap::Args)]
struct Arguments {
    /// The arguments for cargo
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let Cargo::Vplan(action) = Cargo::parse();
    // They are taken as they came, since the parser drops a leading `--`.
    let given: Vec<OsString> = std::env::args_os().skip(3).collect();
    let run = |subcommand| Err(become_command(cargo(subcommand, &given, &[])?));
    let outcome = || match action {
        Action::Build(_) => run("build"),
        Action::Run(_) => run("run"),
        Action::Test(_) => run("test"),
        Action::Bench(_) => run("bench"),
        Action::Explain(_) => explain::run(&given),
    };
    finish("cargo vplan", outcome())
}

fn plain_cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// `cargo SUBCOMMAND`, with the plugin and with `more` flags for rustc.
fn cargo(subcommand: &str, given: &[OsString], more: &[&str]) -> Result<Command> {
    let is_release = |argument: &str| argument == "--release" || has_short_flag(argument, 'r');
    let names_profile = own(given).any(is_release) || !values(given, "--profile").is_empty();
    let mut command = plain_cargo();
    command
        .arg(subcommand)
        .args((!names_profile && subcommand != "bench").then_some("--release"))
        .args(given);
    command.envs(flags::environment(given, more)?);
    Ok(command)
}

/// The arguments that are for cargo, and not for the program that it runs.
fn own(given: &[OsString]) -> impl Iterator<Item = &str> {
    given.iter().filter_map(|argument| argument.to_str()).take_while(|&argument| argument != "--")
}

/// Whether `argument` is a cluster of cargo's switches, such as `-qr`, with `flag` among them.
fn has_short_flag(argument: &str, flag: char) -> bool {
    argument.strip_prefix('-').is_some_and(|flags| flags.trim_start_matches(['q', 'v']).starts_with(flag))
}

/// Each value that is given to one of cargo's long options.
fn values<'a>(given: &'a [OsString], option: &str) -> Vec<&'a str> {
    let mut arguments = own(given);
    let mut values = Vec::new();
    while let Some(argument) = arguments.next() {
        values.extend(match argument.strip_prefix(option) {
            Some("") => arguments.next(),
            rest => rest.and_then(|rest| rest.strip_prefix('=')),
        });
    }
    values
}
