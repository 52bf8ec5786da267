//! Unrolling, lowering and clean-up, held against the interpreter.

mod lowering;
mod shuffles;
mod simplifying;
mod support;
