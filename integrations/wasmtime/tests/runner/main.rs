//! Wasmtime with vplan, held against Wasmtime without.
//!
//! `VPLAN_CASES` sets the number of random modules, and `VPLAN_SEED` which they are.

mod command;
mod generate;
mod random;
