//! Decision files, which override the choice for single loops.
//!
//! ```toml
//! version = 1
//!
//! [loops]
//! "saxpy#0" = "--vf 8 --interleave 2"
//! "parse#1" = "scalar"
//!
//! [files."src/lexer.c"]
//! "skip#0" = "--vf 32"
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

use crate::{LoopId, Overrides};

const VERSION: u32 = 1;

/// What is forced on single loops. It outranks the other options and the host's hints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    loops: Arc<Choices>,
    /// Those that hold in one source file alone, since two files may have functions of one name.
    files: Arc<BTreeMap<PathBuf, Choices>>,
}

type Choices = BTreeMap<LoopId, Overrides>;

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
    loops: Table,
    #[serde(default)]
    files: BTreeMap<PathBuf, Table>,
}

type Table = BTreeMap<String, Spanned<String>>;

impl Decisions {
    /// No decisions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a decision file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, DecisionsError> {
        match vplan_core::text::read_file(path.as_ref()) {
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
        let entry = |(id, words): (String, Spanned<String>)| {
            let no_id = || invalid(words.span(), &format!("`{id}` names no loop; write it as \"{id}#0\""));
            let overrides = words.get_ref().parse().map_err(|error| invalid(words.span(), &error))?;
            Ok((LoopId::parse(&id).ok_or_else(no_id)?, overrides))
        };
        let choices = |table: Table| table.into_iter().map(entry).collect::<Result<Choices, _>>();
        let files = file.files.into_iter().map(|(source, table)| Ok((source, choices(table)?)));
        Ok(Self { loops: Arc::new(choices(file.loops)?), files: Arc::new(files.collect::<Result<_, _>>()?) })
    }

    /// Forces `overrides` on the loop `id`.
    pub fn insert(&mut self, id: LoopId, overrides: Overrides) {
        Arc::make_mut(&mut self.loops).insert(id, overrides);
    }

    /// Forces `overrides` on the loop `id` of the source file `file` alone.
    pub fn insert_in(&mut self, file: impl Into<PathBuf>, id: LoopId, overrides: Overrides) {
        Arc::make_mut(&mut self.files).entry(file.into()).or_default().insert(id, overrides);
    }

    /// The decisions for the loops of the source file `file`: its own, laid over those for every file.
    pub fn for_file(&self, file: &Path) -> Self {
        let mut decisions = Self { loops: self.loops.clone(), files: Arc::default() };
        let own = self.section_for(file).map(|section| &self.files[section]);
        own.into_iter().flatten().for_each(|(id, &overrides)| decisions.insert(id.clone(), overrides));
        decisions
    }

    /// The name under which `file` has decisions of its own: the longest that its path ends with.
    pub fn section_for(&self, file: &Path) -> Option<&Path> {
        let plain =
            |path: &Path| path.components().filter(|&part| part != Component::CurDir).collect::<PathBuf>();
        let sections = || self.files.keys().map(PathBuf::as_path);
        let longest = |file: &Path| {
            let matching = sections().filter(|section| file.ends_with(plain(section)));
            matching.max_by_key(|section| plain(section).components().count())
        };
        // Joined to the working directory, `a.c` is found under `src/a.c` by a compiler that runs in `src`.
        sections().next()?;
        longest(&plain(file)).or_else(|| longest(&std::path::absolute(file).ok()?))
    }

    /// What is forced on the loop `id` in every file.
    pub fn get(&self, id: &LoopId) -> Option<Overrides> {
        self.loops.get(id).copied()
    }

    /// The loops that have a decision in every file.
    pub fn loops(&self) -> impl Iterator<Item = &LoopId> {
        self.loops.keys()
    }

    /// The loops that have a decision in one file, with the name of that file.
    pub fn loops_in_files(&self) -> impl Iterator<Item = (&Path, &LoopId)> {
        self.files.iter().flat_map(|(file, choices)| choices.keys().map(move |id| (file.as_path(), id)))
    }
}

/// Writes a decision file.
impl fmt::Display for Decisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = |choices: &Choices| -> toml::Table {
            choices.iter().map(|(id, overrides)| (id.to_string(), overrides.to_string().into())).collect()
        };
        write!(f, "version = {VERSION}\n\n[loops]\n{}", table(&self.loops))?;
        if self.files.is_empty() {
            return Ok(());
        }
        let files =
            self.files.iter().map(|(file, choices)| (file.display().to_string(), table(choices).into()));
        let files = toml::Value::Table(files.collect());
        write!(f, "\n{}", toml::Table::from_iter([("files".into(), files)]))
    }
}
