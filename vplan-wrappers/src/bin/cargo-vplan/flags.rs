//! The flags with which rustc leaves optimization to the linker, and the linker loads the plugin.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cargo_config2::{Config, Flags};
use vplan_wrappers::{LLVM, linker_arguments, plugin};

use crate::values;

/// The variables that give rustc and rustdoc the user's own flags, then ours, then `more`.
pub(crate) fn environment(given: &[OsString], more: &[&str]) -> Result<[(&'static str, String); 2]> {
    // The variables would hide such flags, and they are not among those that are read here.
    for setting in values(given, "--config") {
        let text = std::fs::read_to_string(setting).unwrap_or_else(|_| setting.into());
        ensure!(
            !text.contains("rustflags"),
            "give rustflags in RUSTFLAGS or .cargo/config.toml, not with --config"
        );
    }
    let config = Config::load()?;
    check_llvm(config.rustc().into())?;
    let [target] = &config.build_target_for_config(values(given, "--target"))?[..] else {
        bail!("build for one target at a time");
    };
    let (plugin, triple) = (plugin()?, target.triple());
    ensure!(
        triple.contains("-linux-"),
        "the linker for {triple} cannot load the plugin; the target must be Linux"
    );

    let mut ours = vec![
        "-Clinker-plugin-lto".into(),
        format!("-Clinker=clang-{LLVM}"),
        "-Clink-arg=-fuse-ld=lld".into(),
        format!("--cfg=vplan_build=\"{:016x}\"", fingerprint(&plugin)),
    ];
    ours.extend(linker_arguments(&plugin).map(|argument| format!("-Clink-arg={}", argument.display())));
    ours.extend(more.iter().map(|&flag| flag.into()));
    let extended = |own: Option<Flags>| {
        let mut flags = own.unwrap_or_default();
        flags.flags.extend(ours.iter().cloned());
        flags.encode()
    };
    Ok([
        ("CARGO_ENCODED_RUSTFLAGS", extended(config.rustflags(target)?)?),
        ("CARGO_ENCODED_RUSTDOCFLAGS", extended(config.rustdocflags(target)?)?),
    ])
}

/// LLVM reads the bitcode of older versions, but not of newer ones.
fn check_llvm(mut rustc: Command) -> Result<()> {
    let output = rustc.arg("-vV").output().context("cannot run rustc")?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text.lines().find_map(|line| line.strip_prefix("LLVM version: "));
    let version = version.context("`rustc -vV` names no version of LLVM")?;
    let major: u32 = version.split('.').next().unwrap_or(version).parse()?;
    ensure!(
        major <= LLVM,
        "{} has LLVM {version}, whose code the plugin's LLVM {LLVM} cannot read; use a Rust with LLVM {LLVM} \
         or older, as in `cargo +1.95 vplan build`",
        text.lines().next().unwrap_or("rustc")
    );
    Ok(())
}

/// Changes with the plugin, its options and the files that they name, so that cargo builds again.
fn fingerprint(plugin: &Path) -> u64 {
    let options = std::env::var("VPLAN_OPTIONS").unwrap_or_default();
    let words = options
        .split([' ', '=', '\'', '"'])
        .map(String::from)
        .chain(shlex::split(&options).into_iter().flatten());
    let mut hasher = DefaultHasher::new();
    options.hash(&mut hasher);
    for path in words.map(Into::into).chain([plugin.to_owned()]) {
        let file = std::fs::metadata(&path).ok().filter(|file| file.is_file());
        file.map(|file| (file.len(), file.modified().ok())).hash(&mut hasher);
    }
    hasher.finish()
}
