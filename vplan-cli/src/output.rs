//! Writing results. `println!` panics on a closed pipe, so commands use these.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Where a command's result goes.
#[derive(clap::Args)]
pub(crate) struct Output {
    /// The file to write, in place of standard output. A failed command leaves it as it was
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Output {
    /// Writes the whole result.
    pub(crate) fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        match self.output.as_deref().filter(|&path| path != Path::new("-")) {
            Some(path) => write_file(path, bytes),
            None => Ok(io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush())?),
        }
    }
}

/// Writes a line to standard output.
pub(crate) fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Writes a line to standard error, if anything listens there.
pub(crate) fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Replaces the file at `path` in one step, so that a failure leaves the old one.
pub(crate) fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, bytes.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create = |path: &Path| fs::File::create_new(path);
    let mut new = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    new.write_all(bytes)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.persist(path)?;
    Ok(())
}
