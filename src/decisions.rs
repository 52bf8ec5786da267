//! Decision files, which override the choice for single loops.
//!
//! ```toml
//! version = 1
//!
//! [loops]
//! "saxpy#0" = "--vf 8 --interleave 2"
//! "parse#1" = "scalar"
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

use crate::{LoopId, Overrides};

const VERSION: u32 = 1;

/// What is forced on single loops. It outranks the other options and the host's hints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions(Arc<BTreeMap<LoopId, Overrides>>);

/// Why a decision file could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecisionsError {
    /// The file could not be read.
    #[error("cannot read {}: {error}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: std::io::Error,
    },
    /// The file holds something other than decisions.
    #[error("{}:{line}: {message}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The line at fault, counted from 1.
        line: usize,
        /// What is wrong.
        message: String,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Spanned<u32>,
    #[serde(default)]
    loops: BTreeMap<String, Spanned<String>>,
}

impl Decisions {
    /// No decisions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a decision file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, DecisionsError> {
        match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text, path),
            Err(error) => Err(DecisionsError::Unreadable { path: path.as_ref().into(), error }),
        }
    }

    /// Reads `text`. Errors take it to stand in the file `path`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, DecisionsError> {
        let invalid = |span: Range<usize>, message: &dyn fmt::Display| {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            DecisionsError::Invalid { path: path.as_ref().into(), line, message: message.to_string() }
        };
        let file: File = toml::from_str(text)
            .map_err(|error| invalid(error.span().unwrap_or_default(), &error.message()))?;
        if *file.version.get_ref() != VERSION {
            return Err(invalid(file.version.span(), &"unknown version; this release reads `version = 1`"));
        }
        let mut decisions = Self::new();
        for (id, words) in file.loops {
            let no_id = || invalid(words.span(), &format!("`{id}` names no loop; write it as \"{id}#0\""));
            let overrides = words.get_ref().parse().map_err(|error| invalid(words.span(), &error))?;
            decisions.insert(LoopId::parse(&id).ok_or_else(no_id)?, overrides);
        }
        Ok(decisions)
    }

    /// Forces `overrides` on the loop `id`.
    pub fn insert(&mut self, id: LoopId, overrides: Overrides) {
        Arc::make_mut(&mut self.0).insert(id, overrides);
    }

    /// What is forced on the loop `id`.
    pub fn get(&self, id: &LoopId) -> Option<Overrides> {
        self.0.get(id).copied()
    }

    /// The loops that have a decision.
    pub fn loops(&self) -> impl Iterator<Item = &LoopId> {
        self.0.keys()
    }
}

/// Writes a decision file.
impl fmt::Display for Decisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let loops = self.0.iter().map(|(id, overrides)| (id.to_string(), overrides.to_string().into()));
        write!(f, "version = {VERSION}\n\n[loops]\n{}", loops.collect::<toml::Table>())
    }
}
