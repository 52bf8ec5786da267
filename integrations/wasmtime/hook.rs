//! Lets the embedder rewrite each function just before Cranelift compiles it.
//!
//! `build.sh` adds this module to Wasmtime's compiler crate, and a call of `run` to it.

use std::sync::OnceLock;

use cranelift_codegen::Context;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;

/// The embedder's rewrite. It is called on the thread that compiles the function.
pub static REWRITE: OnceLock<fn(&mut Function, &dyn TargetIsa)> = OnceLock::new();

pub(crate) fn run<'a>(context: &'a mut Context, isa: &dyn TargetIsa) -> &'a mut Context {
    if let Some(rewrite) = REWRITE.get() {
        rewrite(&mut context.func, isa);
    }
    context
}
