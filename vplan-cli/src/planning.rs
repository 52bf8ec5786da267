//! The planning options as arguments. The library reads their values, as it does for the plugin.

use anyhow::Result;
use vplan::cost::TargetError;
use vplan::{Machine, OptionError, Options};

use crate::failure::Usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Planning (forcing overrides cost, never legality)")]
pub(crate) struct Planning {
    /// The machine to plan for; `vplan targets` lists the names
    #[arg(long, value_name = "NAME|FILE.toml")]
    target: Option<String>,
    /// The vectorization factor. A loop that cannot take it stays scalar
    #[arg(long, value_name = "N|vscalexN")]
    vf: Option<String>,
    /// How many vectors of each value one vector iteration handles
    #[arg(long, value_name = "N")]
    interleave: Option<String>,
    /// How the last iterations run: scalar, epilogue, masked-epilogue, mask or evl
    #[arg(long, value_name = "STRATEGY")]
    tail: Option<String>,
    /// The vectorization factor of the epilogue
    #[arg(long, value_name = "N|vscalexN")]
    epilogue_vf: Option<String>,
    /// Where lanes are combined: in-loop or out-of-loop
    #[arg(long, value_name = "PLACE")]
    reductions: Option<String>,
    /// How lanes are combined: intrinsic, shuffle, shuffle-scalar, halving or ordered
    #[arg(long, value_name = "FORM")]
    reduce_with: Option<String>,
    /// What to make small: speed (the default), size or min-size
    #[arg(long, value_name = "GOAL")]
    optimize_for: Option<String>,
    /// The cost model: bounds (the default), additive, or a program, as in 'exec:python3 model.py'
    #[arg(long, value_name = "MODEL")]
    cost_model: Option<String>,
    /// How long such a program may take for one answer; 10 by default
    #[arg(long, value_name = "SECONDS")]
    cost_model_timeout: Option<String>,
    /// A file of choices for single loops, as `vplan sweep` writes
    #[arg(long, value_name = "FILE")]
    decisions: Option<String>,
    /// The number of iterations to expect of a loop that does not say
    #[arg(long, value_name = "N")]
    trip_count: Option<String>,
    /// Whether a search may load past its exit, where that cannot fault. Valgrind wants off
    #[arg(long, value_name = "on|off")]
    read_ahead: Option<String>,
    /// Whether like operations within a block are packed into vectors: on (the default), off or force
    #[arg(long, value_name = "WHEN")]
    slp: Option<String>,
    /// Hold each loop against the interpreter after every transform, and name the one at fault
    #[arg(long)]
    check: bool,
}

impl Planning {
    /// The options that the arguments give.
    pub(crate) fn options(&self) -> Result<Options> {
        let given = [
            ("target", &self.target),
            ("vf", &self.vf),
            ("interleave", &self.interleave),
            ("tail", &self.tail),
            ("epilogue-vf", &self.epilogue_vf),
            ("reductions", &self.reductions),
            ("reduce-with", &self.reduce_with),
            ("optimize-for", &self.optimize_for),
            ("cost-model", &self.cost_model),
            ("cost-model-timeout", &self.cost_model_timeout),
            ("decisions", &self.decisions),
            ("trip-count", &self.trip_count),
            ("read-ahead", &self.read_ahead),
            ("slp", &self.slp),
        ];
        let mut options = Options::new().with_check(self.check);
        for (name, value) in given {
            let Some(value) = value else { continue };
            options.set(name, value).map_err(option_error)?;
        }
        Ok(options)
    }
}

/// The built-in target or the target file that an argument names.
pub(crate) fn load_target(name: &str) -> Result<Machine> {
    Machine::load(name).map_err(|error| option_error(error.into()))
}

/// A wrong word is bad usage, and a wrong file bad input.
pub(crate) fn option_error(error: OptionError) -> anyhow::Error {
    match error {
        OptionError::Usage(_) | OptionError::Target(TargetError::Unknown { .. }) => {
            Usage(error.to_string()).into()
        }
        error => error.into(),
    }
}
