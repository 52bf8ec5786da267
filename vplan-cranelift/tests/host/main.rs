//! The Cranelift host, held against the interpreter.
//!
//! `VPLAN_CASES` sets the number of random cases, and `VPLAN_SEED` which they are.

mod front_ends;
mod import;
mod native;
mod operations;
mod random;
mod running;
mod traps;
