//! Reads a target file over the one that it inherits from.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use strum::{EnumString, VariantNames};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};
use vplan_core::Feature;

use super::builtin;
use super::description::{Class, Description, Line, Parameter, Timing, Unit};
use super::legality::{Pattern, operation_names};

/// The version of the format that this release reads.
const VERSION: f32 = 1.0;
/// The longest chain of files, each inheriting from the next.
const MAX_DEPTH: usize = 16;

pub(super) const FEATURES: [(&str, Feature); 10] = [
    ("any-vector-type", Feature::AnyVectorType),
    ("speculative-loads", Feature::SpeculativeLoads),
    ("explicit-vector-length", Feature::ExplicitVectorLength),
    ("vector-math", Feature::VectorMath),
    ("slow-gathers", Feature::SlowGathers),
    ("exclusive-classes", Feature::ExclusiveClasses),
    ("whole-loads", Feature::WholeLoads),
    ("compiled-input", Feature::CompiledInput),
    ("tagged-memory", Feature::TaggedMemory),
    ("inexact-float-vectors", Feature::InexactFloatVectors),
];

/// Why a target could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No built-in target has this name.
    #[error("unknown target `{name}`; {}", suggest(name, &builtin::names().collect::<Vec<_>>()))]
    #[non_exhaustive]
    Unknown {
        /// The name asked for.
        name: String,
    },
    /// The file could not be read.
    #[error("cannot read {}: {error}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: std::io::Error,
    },
    /// The file is no valid target.
    #[error("{}:{line}: {message}", path.display())]
    #[non_exhaustive]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The line at fault, counted from 1.
        line: usize,
        /// What is wrong, and what would be right.
        message: String,
    },
}

/// Points from a misspelt word to the nearest of the `known` ones, or else to all.
#[doc(hidden)]
pub fn suggest(word: &str, known: &[&str]) -> String {
    let scored = known.iter().map(|name| (strsim::jaro_winkler(word, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean `{name}`?"),
        _ => format!("expected one of {}", known.join(", ")),
    }
}

/// Loads a built-in target, or a file if `name` ends in `.toml`. Paths start from `folder`.
pub(super) fn load(name: &str, folder: &Path, depth: usize) -> Result<Description, TargetError> {
    if !Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        let found = builtin::find(name).ok_or_else(|| TargetError::Unknown { name: name.into() })?;
        return Ok(found.describe());
    }
    let path = folder.join(name);
    match vplan_core::text::read_file(&path) {
        Ok(text) => parse(&text, &path, depth),
        Err(error) => Err(TargetError::Unreadable { path, error }),
    }
}

/// Reads `text`, which stands in the file `path`.
pub(super) fn parse(text: &str, path: &Path, depth: usize) -> Result<Description, TargetError> {
    Reader { text, path, depth }.description()
}

#[derive(Clone, Copy, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Section {
    Version,
    Inherits,
    Name,
    Summary,
    Provenance,
    Features,
    Extensions,
    Core,
    Units,
    WideUnits,
    Scalar,
    Vector,
    Lacks,
}

#[derive(Clone, Copy, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Field {
    Unit,
    Uops,
    Busy,
    Latency,
    Needs,
}

type Key<'t> = Spanned<DeString<'t>>;
type Item<'t> = Spanned<DeValue<'t>>;
type Read<T> = Result<T, TargetError>;

struct Reader<'t> {
    text: &'t str,
    path: &'t Path,
    depth: usize,
}

/// The sections.
impl Reader<'_> {
    fn description(&self) -> Read<Description> {
        let file = DeTable::parse(self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))?
            .into_inner();
        let sections = file.iter().map(|(key, item)| Ok((self.key(key)?, item)));
        let sections: Vec<(Section, _)> = sections.collect::<Read<_>>()?;
        self.check_version(file.get("version"))?;
        let mut target = self.parent(file.get("inherits"))?;
        target.name = self.path.file_stem().unwrap_or_default().to_string_lossy().into();
        for (section, item) in sections {
            self.section(section, item, &mut target)?;
        }
        Ok(target)
    }

    fn check_version(&self, version: Option<&Item<'_>>) -> Read<()> {
        let version = version.ok_or_else(|| self.error(0..0, "no version; begin with `version = 1`"))?;
        if self.number(version, (0.0, f32::MAX))? != VERSION {
            return Err(self.error(version.span(), "unknown version; this release reads `version = 1`"));
        }
        Ok(())
    }

    /// What a file starts from: the target that it names, or else `generic`, which starts from nothing.
    fn parent(&self, inherits: Option<&Item<'_>>) -> Read<Description> {
        let folder = self.path.parent().unwrap_or(self.path);
        let Some(item) = inherits else {
            let is_root = std::ptr::eq(self.text, builtin::root().source);
            return Ok(if is_root { Description::default() } else { builtin::root().describe() });
        };
        if self.depth >= MAX_DEPTH {
            return Err(self.error(item.span(), "these files inherit from each other; remove this line"));
        }
        load(self.string(item)?, folder, self.depth + 1).map_err(|error| match error {
            TargetError::Invalid { .. } => error,
            _ => self.error(item.span(), error.to_string()),
        })
    }

    fn section(&self, section: Section, item: &Item<'_>, target: &mut Description) -> Read<()> {
        match section {
            Section::Version | Section::Inherits => {}
            Section::Name => target.name = self.string(item)?.into(),
            Section::Summary => target.summary = self.string(item)?.into(),
            Section::Provenance => target.provenance = self.string(item)?.trim().into(),
            Section::Features => target.features = self.list(item, |item| self.feature(item))?,
            Section::Extensions => {
                target.extensions = self.list(item, |item| Ok(self.string(item)?.into()))?
            }
            Section::Core => {
                for (key, item) in self.table(item)? {
                    let parameter: Parameter = self.key(key)?;
                    target.parameters[parameter as usize] = self.parameter(parameter, item)?;
                }
            }
            Section::Units | Section::WideUnits => {
                for (key, item) in self.table(item)? {
                    let (unit, pipes) = (self.key::<Unit>(key)? as usize, self.number(item, (0.01, 64.0))?);
                    match section {
                        Section::Units => target.pipes[unit] = pipes,
                        _ => target.wide_pipes[unit] = Some(pipes),
                    }
                }
            }
            Section::Scalar | Section::Vector => {
                // The table is sorted, so `mul` comes before `mul-32`, which overrides it.
                for (key, item) in self.table(item)? {
                    let line = self.line(matches!(section, Section::Vector), key, item, &target.lines)?;
                    target.lines.push(line);
                }
            }
            Section::Lacks => {
                for (key, item) in self.table(item)? {
                    target.lacks.insert(self.operation(key)?, self.list(item, |item| self.pattern(item))?);
                }
            }
        }
        Ok(())
    }

    fn feature(&self, item: &Item<'_>) -> Read<Feature> {
        let name = self.string(item)?;
        let found = FEATURES.iter().find(|(known, _)| *known == name).map(|&(_, feature)| feature);
        found.ok_or_else(|| self.unknown(item.span(), name, &FEATURES.map(|(name, _)| name)))
    }

    fn parameter(&self, parameter: Parameter, item: &Item<'_>) -> Read<f32> {
        let value = self.number(item, parameter.range())?;
        let rounded = (value.ceil() as u32).next_power_of_two();
        if parameter.is_size() && value != 0.0 && value != rounded as f32 {
            return Err(self.error(item.span(), format!("{value} is no power of two; try {rounded}")));
        }
        Ok(value)
    }

    /// Reads an instruction class. What the line leaves out comes from the `earlier` line it overrides.
    fn line(&self, vector: bool, key: &Key<'_>, item: &Item<'_>, earlier: &[Line]) -> Read<Line> {
        let (class, bits) = self.class(key)?;
        let mut line = Line { vector, class, bits, timing: None, needs: None };
        if item.get_ref().as_bool() == Some(false) {
            if !vector {
                return Err(self.error(item.span(), "every scalar class needs a cost; give it a latency"));
            }
            return Ok(line);
        }
        let overridden = earlier.iter().rev().find(|old| {
            (old.vector, old.class) == (vector, class) && (old.bits.is_none() || old.bits == bits)
        });
        let unit = if vector { Unit::Vector } else { Unit::Scalar };
        let plain = Timing { unit, uops: 1.0, busy: 1.0, latency: 1.0 };
        let mut timing = overridden.and_then(|old| old.timing).unwrap_or(plain);
        line.needs = overridden.and_then(|old| old.needs.clone());
        let mut busy = None;
        for (key, item) in self.table(item)? {
            let cycles = || self.number(item, (0.0, 10_000.0));
            match self.key(key)? {
                Field::Unit => timing.unit = self.word(self.string(item)?, item.span())?,
                Field::Uops => (timing.uops, timing.busy) = (cycles()?, cycles()?),
                Field::Busy => busy = Some(cycles()?),
                Field::Latency => timing.latency = cycles()?,
                Field::Needs => {
                    line.needs = Some(self.string(item)?).filter(|s| !s.is_empty()).map(Into::into)
                }
            }
        }
        line.timing = Some(Timing { busy: busy.unwrap_or(timing.busy), ..timing });
        Ok(line)
    }

    /// Reads `mul` or `mul-32`.
    fn class(&self, key: &Key<'_>) -> Read<(Class, Option<u32>)> {
        let name = &**key.get_ref();
        match name.rsplit_once('-').and_then(|(class, bits)| Some((class, bits.parse().ok()?))) {
            None => Ok((self.key(key)?, None)),
            Some((class, bits @ (8 | 16 | 32 | 64))) => Ok((self.word(class, key.span())?, Some(bits))),
            Some((_, bits)) => {
                Err(self.error(key.span(), format!("no lane has {bits} bits; try 8, 16, 32 or 64")))
            }
        }
    }

    fn operation(&self, key: &Key<'_>) -> Read<&'static str> {
        let name = &**key.get_ref();
        let found = operation_names().find(|&known| known == name);
        found.ok_or_else(|| self.unknown(key.span(), name, &operation_names().collect::<Vec<_>>()))
    }

    fn pattern(&self, item: &Item<'_>) -> Read<Pattern> {
        let expected = r#"expected a type such as "i8", "<i8>", "<*>", "*" or "<i64> from <f64>""#;
        Pattern::parse(self.string(item)?).ok_or_else(|| self.error(item.span(), expected))
    }
}

/// The values.
impl Reader<'_> {
    fn error(&self, span: Range<usize>, message: impl Into<String>) -> TargetError {
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        TargetError::Invalid { path: self.path.into(), line, message: message.into() }
    }

    fn unknown(&self, span: Range<usize>, word: &str, known: &[&str]) -> TargetError {
        self.error(span, format!("unknown name `{word}`; {}", suggest(word, known)))
    }

    fn expected(&self, what: &str, item: &Item<'_>) -> TargetError {
        self.error(item.span(), format!("expected {what}, found {}", item.get_ref().type_str()))
    }

    fn word<T: FromStr + VariantNames>(&self, word: &str, span: Range<usize>) -> Read<T> {
        word.parse().map_err(|_| self.unknown(span, word, T::VARIANTS))
    }

    fn key<T: FromStr + VariantNames>(&self, key: &Key<'_>) -> Read<T> {
        self.word(key.get_ref(), key.span())
    }

    fn string<'i>(&self, item: &'i Item<'_>) -> Read<&'i str> {
        item.get_ref().as_str().ok_or_else(|| self.expected("a string in quotes", item))
    }

    fn table<'i, 't>(&self, item: &'i Item<'t>) -> Read<&'i DeTable<'t>> {
        item.get_ref().as_table().ok_or_else(|| self.expected("a table such as `{ latency = 3 }`", item))
    }

    fn list<T>(&self, item: &Item<'_>, read: impl Fn(&Item<'_>) -> Read<T>) -> Read<Vec<T>> {
        let items = item.get_ref().as_array().ok_or_else(|| self.expected("a list in brackets", item))?;
        items.iter().map(read).collect()
    }

    fn number(&self, item: &Item<'_>, (least, most): (f32, f32)) -> Read<f32> {
        let number = match item.get_ref() {
            DeValue::Integer(n) => i64::from_str_radix(n.as_str(), n.radix()).ok().map(|n| n as f32),
            DeValue::Float(x) => x.as_str().parse().ok(),
            _ => return Err(self.expected("a number", item)),
        };
        number.filter(|number| (least..=most).contains(number)).ok_or_else(|| {
            self.error(item.span(), format!("impossible value; give a number from {least} to {most}"))
        })
    }
}
