//! A module that owns its context.

use std::rc::Rc;

use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::core::{LLVMCloneModule, LLVMDisposeMessage};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::target_machine::LLVMTargetMachineRef;
use llvm_sys::transforms::pass_builder::*;

use crate::host::{c_text, shim, take_message};
use crate::{Error, Function};

/// An LLVM module that passed the verifier when it was read.
#[derive(Debug)]
pub struct Program {
    /// Borrows from `context`, and so is dropped first.
    module: Module<'static>,
    context: Rc<Context>,
}

impl Program {
    /// Reads text or bitcode. Errors call it `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let (context, name, mut message) = (Rc::new(Context::create()), c_text(name), std::ptr::null_mut());
        let module = unsafe {
            shim::vplan_read(context.raw(), name.as_ptr(), bytes.as_ptr(), bytes.len(), &mut message)
        };
        if module.is_null() {
            return Err(Error::Invalid(unsafe { take_message(message, LLVMDisposeMessage) }));
        }
        Ok(Self { module: unsafe { Module::new(module) }, context })
    }

    /// The functions that have a body, in order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.module.get_functions().filter_map(Function::new)
    }

    /// Runs LLVM's verifier.
    pub fn verify(&self) -> Result<(), Error> {
        self.module
            .verify()
            .map_err(|message| Error::Invalid(message.to_string_lossy().trim_end().to_owned()))
    }

    /// The module as an `.ll` file.
    pub fn to_text(&self) -> String {
        self.module.print_to_string().to_string_lossy().into_owned()
    }

    /// The module as a `.bc` file.
    pub fn to_bitcode(&self) -> Vec<u8> {
        crate::host::contents(&self.module.write_bitcode_to_memory())
    }

    pub(crate) fn module(&self) -> &Module<'static> {
        &self.module
    }

    /// Runs a pipeline in `opt`'s notation. `machine` may be null.
    pub(crate) fn run_passes(&self, passes: &str, machine: LLVMTargetMachineRef) -> Result<(), Error> {
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let outcome = LLVMRunPasses(self.module.as_mut_ptr(), c_text(passes).as_ptr(), machine, options);
            LLVMDisposePassBuilderOptions(options);
            compiled(outcome)
        }
    }
}

impl Clone for Program {
    fn clone(&self) -> Self {
        Self {
            module: unsafe { Module::new(LLVMCloneModule(self.module.as_mut_ptr())) },
            context: self.context.clone(),
        }
    }
}

/// Consumes an error of LLVM's, which is null on success.
pub(crate) unsafe fn compiled(outcome: LLVMErrorRef) -> Result<(), Error> {
    if outcome.is_null() {
        return Ok(());
    }
    Err(Error::Compile(unsafe { take_message(LLVMGetErrorMessage(outcome), LLVMDisposeErrorMessage) }))
}
