//! Seeded random loops, through the interpreter.

mod generator;
mod planning;
