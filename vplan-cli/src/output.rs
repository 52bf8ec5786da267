//! Writing results. `println!` panics on a closed pipe, so commands use these.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vplan::ir::{Plan, text};

/// Where a command's result goes.
#[derive(clap::Args)]
pub(crate) struct Output {
    /// The file to write, in place of standard output. A failed command leaves it as it was
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Output {
    /// Whether the file's name asks for plans, whatever was read.
    pub(crate) fn holds_plans(&self) -> bool {
        let extension = self.output.as_deref().and_then(Path::extension);
        extension.is_some_and(|extension| extension.eq_ignore_ascii_case("vplan"))
    }

    /// Writes the plans that were made of `input`.
    pub(crate) fn write_plans(&self, input: &Path, plans: &[Plan]) -> Result<()> {
        ensure!(!plans.is_empty(), "{} has nothing to plan, so there is no plan to write", input.display());
        self.write(text::print(plans))
    }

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

/// Writes the file that `path` leads to. An ordinary file is replaced in one step, so that a failure
/// leaves the old one.
pub(crate) fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_through(path, bytes.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn write_through(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // A file that the shell has opened for us is written where the shell's own writes go.
    for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
        let mut stream = File::from(stream.try_clone_to_owned()?);
        let open = stream.metadata()?;
        if path.is_symlink()
            && old.as_ref().is_some_and(|old| (old.dev(), old.ino()) == (open.dev(), open.ino()))
        {
            return stream.write_all(bytes);
        }
    }
    match (&old, end_of_links(path)?) {
        (_, None) => File::options().append(true).open(path)?.write_all(bytes),
        // A device, a pipe, or a file whose other names must see the new text too.
        (Some(old), _) if !old.is_file() || old.nlink() > 1 => fs::write(path, bytes),
        (_, Some(end)) => replace(&end, old, bytes),
    }
}

/// The name that a chain of links ends in, which need not exist yet. A link to an open file
/// descriptor, such as `/dev/fd/3`, ends in no name.
fn end_of_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let path = std::path::absolute(path)?;
    let Some(folder) = path.parent().filter(|_| path.is_symlink()) else { return Ok(Some(path)) };
    match folder.canonicalize()? {
        folder if folder.starts_with("/proc") => Ok(None),
        folder => end_of_links(&folder.join(fs::read_link(&path)?)),
    }
}

fn replace(path: &Path, old: Option<Metadata>, bytes: &[u8]) -> io::Result<()> {
    let create = |path: &Path| File::create_new(path);
    let mut new = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
    new.write_all(bytes)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.persist(path)?;
    Ok(())
}
