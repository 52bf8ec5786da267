//! The log of the planner's decisions.

use std::io;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::OptionError;

/// Writes the planner's `tracing` events to standard error, as far as the variable `VPLAN_LOG` asks:
/// a level such as `debug`, or a list such as `info,vplan::search=trace`.
///
/// A program that has a subscriber of its own keeps it.
pub fn log_from_environment() -> Result<(), OptionError> {
    let Some(wanted) = std::env::var_os("VPLAN_LOG").filter(|wanted| !wanted.is_empty()) else {
        return Ok(());
    };
    let filter: Targets = wanted
        .to_string_lossy()
        .parse()
        .map_err(|error| OptionError::Usage(format!("VPLAN_LOG: {error}")))?;
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(io::stderr);
    let _ = tracing_subscriber::registry().with(lines).with(filter).try_init();
    Ok(())
}
