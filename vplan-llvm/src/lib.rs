//! The vplan loop vectorizer for LLVM IR, and its clang plugin.
//!
//! Everything here needs the feature `llvm22`, and LLVM 22 installed. The crate's dynamic library
//! is the plugin. The Rust library works on the functions of any `inkwell` module:
//!
//! ```
//! # #[cfg(feature = "llvm22")] {
//! use vplan::Options;
//! use vplan_llvm::Program;
//!
//! let program = Program::parse("clear.ll", b"
//!     define void @clear(ptr %p, i64 %n) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %at = getelementptr inbounds i32, ptr %p, i64 %i
//!       store i32 0, ptr %at
//!       %next = add nuw i64 %i, 1
//!       %done = icmp eq i64 %next, %n
//!       br i1 %done, label %exit, label %loop
//!     exit:
//!       ret void
//!     }").unwrap();
//! for function in program.functions() {
//!     let planner = function.planner(Options::new());
//!     let results = function.edit_loops(planner.target(), |nest| planner.vectorize(nest.plan).changed());
//!     assert!(matches!(results[..], [Ok(true)]));
//! }
//! assert!(program.to_text().contains("x i32>"));
//! # }
//! ```

#![cfg(feature = "llvm22")]

mod clang;
mod emit;
mod error;
mod function;
mod host;
mod import;
mod isa;
mod jit;
mod names;
mod origin;
mod plugin;
mod program;
mod setting;

pub use error::Error;
pub use function::{Function, Location, Region, Sources};
pub use inkwell;
#[doc(hidden)] // For the `vplan` command.
pub use jit::Jit;
pub use program::Program;
