//! The commands, one a file.

mod calibrate;
mod check;
mod completions;
mod dot;
mod explain;
mod opt;
mod passes;
mod run;
mod sweep;
mod targets;
mod vectorize;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Run(run::Run),
    Vectorize(vectorize::Vectorize),
    Explain(explain::Explain),
    Check(check::Check),
    Dot(dot::Dot),
    Opt(opt::Opt),
    Passes(passes::Passes),
    Sweep(sweep::Sweep),
    Calibrate(calibrate::Calibrate),
    Targets(targets::Targets),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Run(command) => command.run(),
            Self::Vectorize(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Dot(command) => command.run(),
            Self::Opt(command) => command.run(),
            Self::Passes(command) => command.run(),
            Self::Sweep(command) => command.run(),
            Self::Calibrate(command) => command.run(),
            Self::Targets(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
