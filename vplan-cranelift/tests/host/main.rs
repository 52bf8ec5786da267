//! The Cranelift host, held against the interpreter.
//!
//! `VPLAN_CASES` sets the number of random cases, and `VPLAN_SEED` which they are.

mod columns;
mod front_ends;
mod heaps;
mod import;
mod native;
mod operations;
mod random;
mod running;
mod settings;
mod traps;
