//! Random loops with random options, for the interpreter and for both native hosts.
//!
//! A loop is written from a script: a shape, and a list of statements, each an [`Idiom`] with a tape
//! of choices. Dropping statements and lowering choices gives a simpler loop, so failures shrink.
//!
//! ```
//! use vplan_testkit::{Dialect, for_random_cases};
//!
//! for_random_cases(Dialect::Portable, 7, 3, |case| Ok(vplan::ir::verify(&case.plan)?));
//! ```

mod author;
mod case;
mod choices;
mod idiom;
mod matrix;
mod script;

pub use case::{Case, Dialect};
pub use idiom::{Idiom, Reduction};
pub use matrix::reduction_matrix;
pub use script::{
    blocks, cases, find_failure, find_failure_among, for_random_blocks, for_random_cases, kernels,
};

/// What a test says of one case.
pub type Verdict = Result<(), Box<dyn std::error::Error>>;
