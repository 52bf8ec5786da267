//! The `vplan-wasmtime` command.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use vplan_cranelift::vplan::Options;
use vplan_wasmtime::{Compiled, Settings};
use wasmtime::Result;
use wasmtime::error::Context;

/// The two forms take turns until they have run for this long together, or this often each.
const TIMING: Duration = Duration::from_millis(200);
const MAX_TURNS: u32 = 25;

/// Runs an export of a WebAssembly module without and with vplan, compares the two, and times them
///
/// Exits with 1 if the results, the trap, the memory or the fuel differ, and with 2 on any other error.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// A .wasm or .wat file
    module: PathBuf,
    /// The function to call. Without one, the module is only compiled
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Count fuel, and give the call this much
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Check for epochs, and begin one every millisecond
    #[arg(long)]
    epochs: bool,
    /// Say what became of each loop
    #[arg(long)]
    remarks: bool,
    /// Write the functions that have loops to this file, for `vplan explain --wasmtime`
    #[arg(long, value_name = "FILE")]
    emit_clif: Option<PathBuf>,
    /// Planning options, as for the `vplan` command
    #[arg(long, value_name = "OPTIONS", default_value = "", allow_hyphen_values = true)]
    planning: String,
    /// The function's arguments
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    arguments: Vec<String>,
}

fn main() -> ExitCode {
    run(&Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(arguments: &Arguments) -> Result<ExitCode> {
    let planning = Options::parse(&arguments.planning)?;
    let path = || arguments.module.display().to_string();
    let wasm = fs::read(&arguments.module).with_context(path)?;
    let settings = Settings {
        fuel: arguments.fuel,
        epochs: arguments.epochs,
        keeps_clif: arguments.emit_clif.is_some(),
    };
    let scalar = Compiled::new(&wasm, settings, None).with_context(path)?;
    let vectorized = Compiled::new(&wasm, settings, Some(&planning)).with_context(path)?;
    if let Some(file) = &arguments.emit_clif {
        fs::write(file, &vectorized.clif).with_context(|| file.display().to_string())?;
    }
    if arguments.remarks {
        vectorized.loops.iter().for_each(|each| println!("{}: {each}", each.id));
    }
    let changed = vectorized.loops.iter().filter(|each| each.choice().is_some()).count();
    println!("vectorized {changed} of {} loops", vectorized.loops.len());
    let added = 100.0 * (vectorized.time.div_duration_f64(scalar.time) - 1.0);
    println!("compiled in {:.2?} without vplan, {:.2?} with it: {added:+.0}%", scalar.time, vectorized.time);

    let Some(name) = &arguments.invoke else { return Ok(ExitCode::SUCCESS) };
    let call = |compiled: &Compiled| compiled.call(name, &arguments.arguments);
    let (without, with) = (call(&scalar)?, call(&vectorized)?);
    if let Some(difference) = without.difference(&with) {
        eprintln!("error: {difference}");
        return Ok(ExitCode::from(1));
    }
    println!("both end with {}", with.end);
    if let Some(fuel) = with.fuel {
        println!("both leave {fuel} fuel");
    }

    let (mut best, mut spent) = ([without.time, with.time], without.time + with.time);
    drop((without, with));
    for _ in 1..MAX_TURNS {
        if spent >= TIMING {
            break;
        }
        for (best, compiled) in best.iter_mut().zip([&scalar, &vectorized]) {
            let time = call(compiled)?.time;
            (*best, spent) = (time.min(*best), spent + time);
        }
    }
    let [without, with] = best;
    println!(
        "ran in {without:.2?} without vplan, {with:.2?} with it: speed-up {:.2}x",
        without.div_duration_f64(with)
    );
    Ok(ExitCode::SUCCESS)
}
