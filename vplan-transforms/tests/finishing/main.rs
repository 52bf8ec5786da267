//! Unrolling, lowering and clean-up, held against the interpreter.

mod collapsing;
mod floats;
mod lowering;
mod shuffles;
mod simplifying;
mod support;
