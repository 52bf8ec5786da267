//! `vplan calibrate`.

use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use vplan::Machine;
use vplan::cost::calibrate;
use vplan::ir::Plan;
use vplan_cranelift::jit::{Native, host_isa};
use vplan_cranelift::machine_for;

use crate::clock;
use crate::input::Runnable;
use crate::output::Output;

/// Measures this machine with generated loops and writes a target file
///
/// The file inherits from the nearest built-in target. Run it while the machine is otherwise idle.
#[derive(clap::Args)]
pub(crate) struct Calibrate {
    /// The compiler through which the machine is seen
    #[arg(long, value_enum, default_value_t)]
    host: Host,
    /// How long each loop is timed
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 400)]
    time: u64,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Host {
    #[cfg(feature = "llvm")]
    #[default]
    Llvm,
    #[cfg_attr(not(feature = "llvm"), default)]
    Cranelift,
}

impl Host {
    fn machine(self) -> Result<Machine> {
        match self {
            #[cfg(feature = "llvm")]
            Self::Llvm => Ok(Machine::host()),
            Self::Cranelift => {
                machine_for(&*host_isa()?).context("no target describes Cranelift on this machine")
            }
        }
    }

    fn compile(self, probe: &Plan) -> Result<Native> {
        match self {
            #[cfg(feature = "llvm")]
            Self::Llvm => crate::input::compile_probe(probe),
            Self::Cranelift => probe.scalar(),
        }
    }
}

impl Calibrate {
    pub(crate) fn run(self) -> Result<()> {
        let (base, gigahertz) = (self.host.machine()?, clock::gigahertz()?);
        let style = ProgressStyle::with_template("{spinner} {pos} loops timed in {elapsed}")?;
        let progress = ProgressBar::no_length().with_style(style);
        let text = calibrate(&base, &mut |probe| {
            progress.inc(1);
            let nanoseconds =
                clock::trip_nanoseconds(&self.host.compile(probe)?, Duration::from_millis(self.time))?;
            anyhow::Ok(nanoseconds * gigahertz)
        })?;
        progress.finish_and_clear();
        self.output.write(text)
    }
}
