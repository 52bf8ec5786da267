//! The adapter and the plugin against LLVM 22, clang, and real or emulated processors.

#![cfg(feature = "llvm22")]

mod blocks;
mod environment;
mod import;
mod native;
mod operations;
mod platform;
mod plugin;
mod random;
mod refusals;
mod rust;
mod targets;
