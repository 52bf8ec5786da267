//! `.clif` files, read by Cranelift's own reader.

use std::fmt;
use std::ops::Range;

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::verify_function;
use cranelift_reader::{IsaSpec, ParseOptions, SourceMap, parse_test};
use vplan::Machine;
use vplan::ir::{Source, Target};

use crate::jit::{JitError, host_isa};

/// A mistake in a `.clif` file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{line}: {message}")]
#[non_exhaustive]
pub struct FileError {
    /// Its line, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

/// The functions of a `.clif` file, each of which passes Cranelift's verifier.
pub struct File {
    /// The functions, in order.
    pub functions: Vec<Function>,
    originals: Vec<Original>,
    isa: Option<OwnedTargetIsa>,
    text: String,
}

/// A function as it was read.
struct Original {
    function: Function,
    map: SourceMap,
    /// Its bytes in the text, from its keyword to its closing brace.
    span: Range<usize>,
}

impl File {
    /// Reads and verifies `text`.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let file = parse_test(&text, ParseOptions::default())
            .map_err(|error| FileError { line: error.location.line_number, message: error.message })?;
        let flags = settings::Flags::new(settings::builder());
        for (function, details) in &file.functions {
            if let Err(mut errors) = verify_function(function, &flags) {
                let error = errors.0.swap_remove(0);
                let line = details.map.location(error.location).unwrap_or(details.location).line_number;
                return Err(FileError { line, message: error.to_string() });
            }
        }
        let isa = match file.isa_spec {
            IsaSpec::Some(isas) => isas.into_iter().find(|isa| crate::machine_for(&**isa).is_some()),
            IsaSpec::None(_) => None,
        };
        let originals: Vec<_> = (file.functions.into_iter().zip(function_spans(&text)))
            .map(|((function, details), span)| Original { function, map: details.map, span })
            .collect();
        let functions = originals.iter().map(|original| original.function.clone()).collect();
        Ok(Self { functions, originals, isa, text })
    }

    /// The ISA that the file is meant for: that of the built-in `target` if one is given, or else
    /// the first that the file names and that has vectors, or else this machine's.
    pub fn isa(&self, target: Option<&Machine>) -> Result<OwnedTargetIsa, JitError> {
        match target.and_then(|target| isa_named(target.name())).or_else(|| self.isa.clone()) {
            Some(isa) => Ok(isa),
            None => host_isa(),
        }
    }

    /// The line that a source tag in the function at `position` stands for.
    pub fn line(&self, position: usize, source: Source) -> Option<usize> {
        Some(self.originals.get(position)?.map.location(crate::inst_of(source).into())?.line_number)
    }
}

/// The text that was read, comments and all, with each function that has changed written anew.
impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = 0;
        for (function, original) in self.functions.iter().zip(&self.originals) {
            if *function != original.function {
                write!(f, "{}{}", &self.text[written..original.span.start], function.to_string().trim_end())?;
                written = original.span.end;
            }
        }
        f.write_str(&self.text[written..])
    }
}

/// Where each function stands in `text`, which has been parsed. Only functions have braces.
fn function_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut start, mut depth, mut offset) = (Vec::new(), None, 0, 0);
    for line in text.split_inclusive('\n') {
        let code = line.split(';').next().unwrap_or(line);
        for (at, letter) in code.char_indices() {
            let starts_word =
                || !code[..at].ends_with(|before: char| before.is_alphanumeric() || before == '_');
            match letter {
                'f' if start.is_none() && code[at..].starts_with("function") && starts_word() => {
                    start = Some(offset + at)
                }
                '{' => depth += 1,
                '}' if depth > 1 => depth -= 1,
                '}' => {
                    spans.extend(start.take().map(|start| start..offset + at + 1));
                    depth = 0;
                }
                _ => {}
            }
        }
        offset += line.len();
    }
    spans
}

/// The least ISA that the built-in target of this name describes.
fn isa_named(target: &str) -> Option<OwnedTargetIsa> {
    let (architecture, preset) = match target {
        "cranelift-x86-64" => ("x86_64", Some("nehalem")),
        "cranelift-x86-64-avx" => ("x86_64", Some("haswell")),
        "cranelift-x86-64-avx512" => ("x86_64", Some("skylake-avx512")),
        "cranelift-aarch64" => ("aarch64", None),
        _ => return None,
    };
    let mut builder = isa::lookup_by_name(architecture).ok()?;
    preset.map_or(Ok(()), |preset| builder.enable(preset)).ok()?;
    builder.finish(settings::Flags::new(settings::builder())).ok()
}
