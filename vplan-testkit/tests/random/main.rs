//! Seeded random loops, through the interpreter.

mod backend;
mod contract;
mod generator;
mod planning;
