//! Compiles a function for this machine, as clang would after the plugin.

use std::ptr::null_mut;

use inkwell::OptimizationLevel;
use inkwell::module::Linkage;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use inkwell::values::AsValueRef;
use llvm_sys::orc2::lljit::*;
use vplan::ir::Plan;

use crate::host::{Func, shim};
use crate::program::compiled;
use crate::{Error, Program};

const ENTRY: &std::ffi::CStr = c"vplan.entry";

/// What `-O3` runs after the plugin, less LLVM's own vectorizers.
const LATE_PASSES: &str = "globaldce,function(loop(loop-rotate,loop-deletion),infer-alignment,loop-load-elim,\
    instcombine<no-verify-fixpoint>,simplifycfg<forward-switch-cond;switch-to-lookup;no-keep-loops;\
    hoist-common-insts;sink-common-insts>,vector-combine,instcombine<no-verify-fixpoint>,loop-unroll<O3>,sroa,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm),loop-sink,instsimplify,div-rem-pairs,simplifycfg)";

/// The machine code of one function and of those that it calls.
#[derive(Debug)]
pub struct Jit {
    session: LLVMOrcLLJITRef,
    address: u64,
}

impl Jit {
    /// Compiles the function of `program` that [`to_plan`](crate::Function::to_plan) made `plan`
    /// from, and that may have been vectorized since. The code is a C function with the plan's
    /// parameters: it takes the global variables that it uses as arguments.
    pub fn compile(program: &Program, plan: &Plan) -> Result<Self, Error> {
        let (program, machine) = (program.clone(), host_machine()?);
        let module = program.module();
        program.adopt_host_triple()?;
        module.set_data_layout(&machine.get_target_data().get_data_layout());

        let functions: Vec<_> = module.get_functions().filter(|it| it.count_basic_blocks() > 0).collect();
        let wanted = functions.iter().find(|it| it.get_name().to_bytes() == plan.name().as_bytes());
        let wanted =
            wanted.ok_or_else(|| failed(format_args!("it defines no function `{}`", plan.name())))?;
        functions.iter().for_each(|function| function.set_linkage(Linkage::Internal));
        let variable = |param| {
            let global = plan.value_name(param).and_then(|name| module.get_global(name));
            global.filter(|global| !global.is_constant()).map_or(null_mut(), |global| global.as_value_ref())
        };
        let globals: Vec<_> = plan.params().skip(wanted.count_params() as usize).map(variable).collect();
        unsafe {
            shim::vplan_add_entry(
                Func(wanted.as_value_ref()),
                ENTRY.as_ptr(),
                globals.as_ptr(),
                globals.len(),
            )
        };
        program.run_passes(LATE_PASSES, machine.as_mut_ptr())?;
        let object = machine.write_to_memory_buffer(module, FileType::Object).map_err(failed)?;

        let mut jit = Self { session: null_mut(), address: 0 };
        unsafe {
            compiled(LLVMOrcCreateLLJIT(&mut jit.session, null_mut()))?;
            let (library, object) =
                (LLVMOrcLLJITGetMainJITDylib(jit.session), std::mem::ManuallyDrop::new(object));
            compiled(LLVMOrcLLJITAddObjectFile(jit.session, library, object.as_mut_ptr()))?;
            compiled(LLVMOrcLLJITLookup(jit.session, &mut jit.address, ENTRY.as_ptr()))?;
        }
        Ok(jit)
    }

    /// Where the function starts, for as long as `self` lives.
    pub fn address(&self) -> *const u8 {
        self.address as *const u8
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        if !self.session.is_null() {
            _ = unsafe { compiled(LLVMOrcDisposeLLJIT(self.session)) };
        }
    }
}

impl Program {
    /// Gives each function that names no processor this machine's, unless the module is for another
    /// architecture. It is then planned and compiled for this machine.
    #[doc(hidden)]
    pub fn assume_host(&self) {
        if self.adopt_host_triple().is_err() {
            return;
        }
        let (cpu, features) = (TargetMachine::get_host_cpu_name(), TargetMachine::get_host_cpu_features());
        for function in self.functions().map(|function| function.raw) {
            if function.attribute("target-cpu").is_none() && function.attribute("target-features").is_none() {
                function.set_attribute("target-cpu", &cpu.to_string_lossy());
                function.set_attribute("target-features", &features.to_string_lossy());
            }
        }
    }

    fn adopt_host_triple(&self) -> Result<(), Error> {
        let (stated, here) = (self.module().get_triple(), TargetMachine::get_default_triple());
        let [theirs, ours] = [&stated, &here].map(|triple| triple.as_str().to_string_lossy());
        if !theirs.is_empty() && theirs.split('-').next() != ours.split('-').next() {
            return Err(failed(format_args!("it is for {theirs}, and this machine is {ours}")));
        }
        self.module().set_triple(&here);
        Ok(())
    }
}

fn host_machine() -> Result<TargetMachine, Error> {
    Target::initialize_native(&InitializationConfig::default()).map_err(failed)?;
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).map_err(failed)?;
    let machine = target.create_target_machine(
        &triple,
        "",
        "",
        OptimizationLevel::Aggressive,
        RelocMode::PIC,
        CodeModel::Small,
    );
    machine.ok_or_else(|| failed("LLVM has no back end for this machine"))
}

fn failed(cause: impl ToString) -> Error {
    Error::Compile(cause.to_string())
}
