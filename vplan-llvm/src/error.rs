//! What can go wrong.

use vplan::ir::VerifyError;

/// Why a module could not be read, changed or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// LLVM's reader or verifier rejects the module. The text has the position, if there is one.
    #[error("{0}")]
    Invalid(String),
    /// clang could not be run, or rejects the file.
    #[error("{0}")]
    Clang(String),
    /// The module cannot be compiled for this machine.
    #[error("cannot compile the module: {0}")]
    Compile(String),
    /// The options name a target whose code the function cannot run.
    #[error("`{function}` cannot run code for the target `{target}`: {cause}")]
    WrongTarget {
        /// The function's name.
        function: String,
        /// The target's name.
        target: String,
        /// What the function lacks.
        cause: String,
    },
    /// An edited plan breaks an invariant.
    #[error(transparent)]
    Verify(#[from] VerifyError),
    /// An edited plan holds a recipe that only lowering can turn into instructions.
    #[error("LLVM has no instruction for `{recipe}` in `{function}`: the plan is not lowered for its target")]
    Inexpressible {
        /// The plan's name.
        function: String,
        /// The recipe, as text.
        recipe: String,
    },
}
