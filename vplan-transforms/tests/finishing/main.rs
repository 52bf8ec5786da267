//! Unrolling, lowering and clean-up, held against the interpreter.

mod collapsing;
mod lowering;
mod shuffles;
mod simplifying;
mod support;
