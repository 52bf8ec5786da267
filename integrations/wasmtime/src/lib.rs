//! Wasmtime with vplan in its compiler, and the means to hold it against Wasmtime without.

mod compile;
mod run;

pub use compile::{Compiled, Settings};
pub use run::{End, Outcome};
