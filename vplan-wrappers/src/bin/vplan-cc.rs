//! `vplan-cc`, and under the name `vplan-c++` the same for C++: clang with the plugin.
//!
//! With ThinLTO loops are vectorized in the linker, so that must load the plugin too.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use vplan_wrappers::{LLVM, become_command, finish, joined, linker_arguments, plugin};

/// With any of these clang stops before it links.
const NO_LINK: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// CMake takes `vplan-` for the prefix of a toolchain, and looks for these tools under it.
const TOOLS: [&str; 3] = ["llvm-ar", "llvm-ranlib", "clang-scan-deps"];

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let called = arguments.next().unwrap_or_default();
    let name = Path::new(&called).file_name().unwrap_or_default().to_string_lossy();
    let given: Vec<_> = arguments.collect();
    let outcome = match name.strip_prefix("vplan-").filter(|tool| TOOLS.contains(tool)) {
        Some(tool) => {
            let mut command = Command::new(format!("{tool}-{LLVM}"));
            command.args(given);
            Err(become_command(command))
        }
        None if name.ends_with("++") => run(&name, &format!("clang++-{LLVM}"), &given),
        None => run(&name, &format!("clang-{LLVM}"), &given),
    };
    finish(&name, outcome)
}

fn run(name: &str, clang: &str, given: &[OsString]) -> Result<ExitCode> {
    let (plugin, has) = (plugin()?, |flag: &str| given.iter().any(|argument| argument == flag));
    // The user's own `-fuse-ld` comes later, and wins. `-fno-vectorize` must follow `-O2`, which undoes it.
    let mut before: Vec<OsString> = Vec::new();
    let mut after = vec![joined("-fpass-plugin=", &plugin)];
    after.extend((!has("-fvectorize") && !has("-ftree-vectorize")).then(|| "-fno-vectorize".into()));
    if !NO_LINK.iter().any(|flag| has(flag)) {
        match linker(clang, given)? {
            Linker::Lld => {
                before.push("-fuse-ld=lld".into());
                after.extend(linker_arguments(&plugin));
            }
            Linker::OtherWithLto(linker) => eprintln!(
                "{name}: warning: {linker} cannot load the plugin, so vplan does not vectorize what was \
                 compiled with -flto=thin; link with -fuse-ld=lld"
            ),
            Linker::Other => {}
        }
    }
    let (flags, files) =
        given.split_at(given.iter().position(|argument| argument == "--").unwrap_or(given.len()));
    let mut command = Command::new(clang);
    command.args(before).args(flags);
    // An assembly file, say, has no use for them, which under `-Werror` would end the build.
    command.arg("--start-no-unused-arguments").args(after).arg("--end-no-unused-arguments").args(files);
    Err(become_command(command))
}

/// What would link.
enum Linker {
    Lld,
    /// Another linker, by its name, which optimizes as it links.
    OtherWithLto(String),
    /// Another linker, or nothing.
    Other,
}

/// Asks clang, which alone knows what its flags and files of flags come to.
fn linker(clang: &str, given: &[OsString]) -> Result<Linker> {
    let mut dry_run = Command::new(clang);
    dry_run.args(["-###", "-fuse-ld=lld"]).args(given).stdin(Stdio::null());
    let output = dry_run.output().with_context(|| format!("cannot run {clang}"))?;
    let text = String::from_utf8_lossy(&output.stderr);
    let last_job =
        text.lines().rfind(|line| line.starts_with(" \"")).and_then(shlex::split).unwrap_or_default();
    let program = last_job.first().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or_default();
    let has_thin_lto = last_job.iter().any(|argument| argument == "-plugin-opt=thinlto")
        || (program.starts_with("wasm-ld") && given.iter().any(|argument| argument == "-flto=thin"));
    Ok(match program {
        _ if program.starts_with("ld.lld") => Linker::Lld,
        _ if has_thin_lto => Linker::OtherWithLto(program.into()),
        _ => Linker::Other,
    })
}
