//! The `vplan` command, run as a user runs it.

mod explain;
mod files;
mod idioms;
mod laboratory;
mod llvm;
mod models;
mod usage;

#[path = "../support/mod.rs"]
mod support;
