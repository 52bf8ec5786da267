//! The `.vplan` text form, which holds a plan at any stage.
//!
//! ```
//! let text = "
//!     func @sum(ptr %x, i64 %n) {
//!       jump loop
//!     loop:
//!       %i = phi i64 [0, entry], [%next, loop]
//!       %s = phi i32 [0, entry], [%total, loop]
//!       %p = ptradd %x, %i * 4
//!       %v = load i32 %p
//!       %total = add %s, %v
//!       %next = add %i, 1
//!       %more = icmp ult %next, %n
//!       branch %more, loop, exit
//!     exit:
//!       return %total
//!     }";
//! let plans = vplan_core::text::parse_verified(text)?;
//! assert!(vplan_core::text::print(&plans).contains("%total = add i32 %s, %v"));
//! # Ok::<(), vplan_core::text::ParseError>(())
//! ```
//!
//! Printing and parsing keep everything but source tags: in a parsed plan, the
//! [`Source`](crate::Source) of a recipe or a loop is its line.

mod assemble;
mod lexer;
mod listing;
mod literal;
mod parse;
mod print;
mod runs;
mod spelling;
mod syntax;
mod typing;

#[cfg(test)]
mod tests;

use std::fmt::{self, Write};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

pub use listing::Listing;

use crate::{Plan, Value, verify};
use lexer::Position;

/// The version of the text form that is read and written.
pub const VERSION: u32 = 1;
/// The longest text that is read.
pub const MAX_BYTES: usize = 64 << 20;
/// The most recipes in a function that is read.
pub const MAX_RECIPES: usize = 1_000_000;
/// The most blocks in a function that is read.
pub const MAX_BLOCKS: usize = 50_000;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line, from 1.
    pub line: u32,
    /// The character in the line, from 1.
    pub column: u32,
    /// What is wrong.
    pub message: String,
}

/// All that `source` holds, unless that is more than [`MAX_BYTES`]. Every file of vplan's is read so.
pub fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        let message = format!("a file has at most {} MiB", MAX_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// The text of a file in UTF-8, unless it has more than [`MAX_BYTES`].
pub fn read_file(path: &Path) -> io::Result<String> {
    let bytes = read_limited(File::open(path)?)?;
    String::from_utf8(bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Reads each function of `text`. The plans may break the invariants that [`verify()`] checks.
pub fn parse(text: &str) -> Result<Vec<Plan>, ParseError> {
    parse::functions(text)?.iter().map(assemble::assemble).collect()
}

/// Reads and verifies each function of `text`. Every transform can take the plans.
pub fn parse_verified(text: &str) -> Result<Vec<Plan>, ParseError> {
    let verified = |function: &syntax::Function<'_>| {
        let plan = assemble::assemble(function)?;
        verify(&plan).map_err(|error| function.position_of(error.tag).error(error.to_string()))?;
        Ok(plan)
    };
    parse::functions(text)?.iter().map(verified).collect()
}

/// The text of a file that holds `plans`.
pub fn print(plans: &[Plan]) -> String {
    let mut text = format!("vplan {VERSION}\n");
    for plan in plans {
        write!(text, "\n{plan}").expect("a string takes any text");
    }
    text
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Listing::new(self).fmt(f)
    }
}

/// Reads and verifies a text that holds exactly one function.
impl FromStr for Plan {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match <[Self; 1]>::try_from(parse_verified(text)?) {
            Ok([plan]) => Ok(plan),
            Err(plans) => Err(Position::START.error(format!("expected one function, found {}", plans.len()))),
        }
    }
}

impl Plan {
    /// One recipe, as it stands in the plan's text. This names every value first, so for many
    /// recipes use one [`Listing`].
    pub fn describe(&self, value: Value) -> String {
        Listing::new(self).recipe(value).to_string()
    }
}
