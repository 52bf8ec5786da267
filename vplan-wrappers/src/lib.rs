//! What `vplan-cc`, `vplan-c++` and `cargo-vplan` share: where the plugin is, and how to load it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow};

/// The major version of the LLVM that the plugin is built for.
pub const LLVM: u32 = 22;

const PLUGIN: &str = "libvplan_llvm.so";

/// The plugin: beside this program, as in a build, or in `../lib/vplan`, as it is installed.
pub fn plugin() -> Result<PathBuf> {
    let program = std::env::current_exe()?.canonicalize()?;
    let folder = program.parent().context("this program has no folder")?;
    let places = [folder.join(PLUGIN), folder.with_file_name("lib").join("vplan").join(PLUGIN)];
    places.iter().find(|place| place.is_file()).cloned().with_context(|| {
        let [built, installed] = places.each_ref().map(|place| place.display());
        format!("the plugin is neither {built} nor {installed}; run vplan's scripts/install.sh")
    })
}

/// The arguments with which clang has lld load `plugin`. Unlike `-Wl`, they allow a comma in its path.
pub fn linker_arguments(plugin: &Path) -> [OsString; 2] {
    ["-Xlinker".into(), joined("--load-pass-plugin=", plugin)]
}

/// A flag and its path, as one argument.
pub fn joined(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].into_iter().collect()
}

/// Replaces this process with `command`, so that its signals and exit status are the caller's to see.
pub fn become_command(mut command: Command) -> anyhow::Error {
    let error = command.exec();
    anyhow!("cannot run {}: {error}", command.get_program().display())
}

/// The exit status for what the program `name` came to.
pub fn finish(name: &str, outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        eprintln!("{name}: error: {error:#}");
        ExitCode::FAILURE
    })
}
