//! Compiles functions for this machine, and runs them where a fault harms nobody.

mod sandbox;
mod trial;
mod workload;

use std::any::Any;
use std::time::{Duration, Instant};

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    AbiParam, ExternalName, Function, GlobalValueData, InstBuilder, MemFlagsData, Signature,
    UserExternalName, UserFuncName, types,
};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};
use vplan::ir::Plan;

pub use self::sandbox::{Buffer, Fault};
pub use self::trial::{Trial, TrialError};
use crate::emit::MATH;

/// The bytes between two arguments or results on their way to or from a function.
const SLOT: usize = size_of::<u64>();

/// Why code cannot be made for this machine.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct JitError(String);

fn failed(error: impl ToString) -> JitError {
    JitError(error.to_string())
}

/// This machine's ISA, optimizing for speed.
pub fn host_isa() -> Result<OwnedTargetIsa, JitError> {
    let mut flags = settings::builder();
    for (name, value) in
        [("opt_level", "speed"), ("enable_verifier", "false"), ("enable_multi_ret_implicit_sret", "true")]
    {
        flags.set(name, value).map_err(failed)?;
    }
    cranelift_native::builder().map_err(failed)?.finish(settings::Flags::new(flags)).map_err(failed)
}

/// A function that is ready to run. Its arguments and results are scalars, each in a `u64`.
pub struct Native {
    /// Taken only when the code is freed.
    module: Option<JITModule>,
    /// Loads the arguments, calls the address, and stores the results.
    trampoline: unsafe extern "C" fn(address: *const u8, arguments: *const u64, results: *mut u64),
    address: *const u8,
    signature: Signature,
    /// What keeps another compiler's code alive.
    owner: Option<Box<dyn Any>>,
}

impl Native {
    /// Compiles `function` for `isa`, which must be one that this machine can run, together with
    /// those of `others` that it calls.
    pub fn compile(function: &Function, others: &[Function], isa: OwnedTargetIsa) -> Result<Self, JitError> {
        let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let first = module.declare_anonymous_function(&function.signature).map_err(failed)?;
        let mut declared = vec![(function, first)];
        let mut next = 0;
        while let Some(&(function, id)) = declared.get(next) {
            let linked = link(function, others, &mut declared, &mut module)?;
            define(&mut module, id, linked)?;
            next += 1;
        }
        Self::new(module, function.signature.clone(), |module| module.get_finalized_function(first))
    }

    /// The code at `address`, which another compiler made for a C function with the parameters and
    /// results of `plan`. It must stay there for as long as `owner` lives.
    pub fn at(address: *const u8, plan: &Plan, owner: impl Any) -> Result<Self, JitError> {
        let isa = host_isa()?;
        let signature = crate::signature_of(plan, &*isa).map_err(failed)?;
        let mut native =
            Self::new(JITModule::new(JITBuilder::with_isa(isa, default_libcall_names())), signature, |_| {
                address
            })?;
        native.owner = Some(Box::new(owner));
        Ok(native)
    }

    fn new(
        mut module: JITModule,
        signature: Signature,
        address: impl FnOnce(&JITModule) -> *const u8,
    ) -> Result<Self, JitError> {
        let trampoline = trampoline(&signature, module.isa())?;
        let id = module.declare_anonymous_function(&trampoline.signature).map_err(failed)?;
        define(&mut module, id, trampoline)?;
        module.finalize_definitions().map_err(failed)?;
        type Trampoline = unsafe extern "C" fn(*const u8, *const u64, *mut u64);
        // SAFETY: the trampoline was just compiled with this signature.
        let trampoline =
            unsafe { std::mem::transmute::<*const u8, Trampoline>(module.get_finalized_function(id)) };
        Ok(Self { address: address(&module), module: Some(module), trampoline, signature, owner: None })
    }

    /// Calls the function in a process of its own, which shares only [`Buffer`]s with this one.
    /// Panics unless there is one argument for each parameter.
    pub fn call(&self, arguments: &[u64]) -> Result<Vec<u64>, Fault> {
        self.in_sandbox(arguments, |call, _| call()).map(|(results, _)| results)
    }

    /// The time of one such call at best, over as many tries as fit in `budget`.
    pub fn time(&self, arguments: &[u64], budget: Duration) -> Result<Duration, Fault> {
        self.best_time(arguments, 1, budget, || ())
    }

    /// The time of `calls` calls at best, over as many tries as fit in `budget`. Each try starts
    /// with `prepare`, which should restore what the function changes, and must not allocate.
    fn best_time(
        &self,
        arguments: &[u64],
        calls: u64,
        budget: Duration,
        mut prepare: impl FnMut(),
    ) -> Result<Duration, Fault> {
        let best_of = |call: &mut dyn FnMut(), best: &mut Duration| {
            let start = Instant::now();
            while *best == Duration::MAX || start.elapsed() < budget {
                prepare();
                *best = timed(call, calls).min(*best);
            }
        };
        self.in_sandbox(arguments, best_of).map(|(_, time)| time)
    }

    fn in_sandbox(
        &self,
        arguments: &[u64],
        work: impl FnOnce(&mut dyn FnMut(), &mut Duration),
    ) -> Result<(Vec<u64>, Duration), Fault> {
        assert_eq!(arguments.len(), self.signature.params.len(), "one argument for each parameter");
        let count = self.signature.returns.len();
        let mut answer = Buffer::new((count + 1) * SLOT)?;
        sandbox::run(|| {
            let (mut time, results) = (Duration::MAX, answer.as_mut_ptr().cast());
            // SAFETY: the trampoline touches one slot for each argument and result. Whatever the
            // function does, it does to a process that ends right after it.
            work(&mut || unsafe { (self.trampoline)(self.address, arguments.as_ptr(), results) }, &mut time);
            answer[count * SLOT..].copy_from_slice(&(time.as_nanos() as u64).to_ne_bytes());
        })?;
        let mut words: Vec<_> = answer.as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes)).collect();
        let time = Duration::from_nanos(words.remove(count));
        Ok((words, time))
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the code runs only in processes that have ended, and its address goes with `self`.
            unsafe { module.free_memory() }
        }
    }
}

fn timed(call: &mut dyn FnMut(), calls: u64) -> Duration {
    call();
    let start = Instant::now();
    (0..calls).for_each(|_| call());
    start.elapsed()
}

fn define(module: &mut JITModule, id: FuncId, function: Function) -> Result<(), JitError> {
    let mut context = Context::for_function(function);
    context.verify(module.isa()).map_err(failed)?;
    module.define_function(id, &mut context).map_err(failed)
}

/// `function` with the names of its callees replaced by their ids in `module`.
fn link<'a>(
    function: &Function,
    others: &'a [Function],
    declared: &mut Vec<(&'a Function, FuncId)>,
    module: &mut JITModule,
) -> Result<Function, JitError> {
    if function.global_values.values().any(|value| matches!(value, GlobalValueData::Symbol { .. })) {
        return Err(failed(format_args!("{} uses a symbol, which nothing defines", function.name)));
    }
    let mut linked = function.clone();
    for (reference, callee) in function.dfg.ext_funcs.iter() {
        let name = callee.name.display(Some(&function.params)).to_string();
        let id = match declared.iter().find(|(known, _)| known.name.to_string() == name) {
            Some(&(_, id)) => id,
            None if let Some(symbol) = math_symbol(&name) => {
                let signature = &function.dfg.signatures[callee.signature];
                module.declare_function(symbol, Linkage::Import, signature).map_err(failed)?
            }
            None => {
                let found = others.iter().find(|other| other.name.to_string() == name);
                let found = found.ok_or_else(|| {
                    failed(format_args!("{} calls {name}, which is not defined", function.name))
                })?;
                let id = module.declare_anonymous_function(&found.signature).map_err(failed)?;
                declared.push((found, id));
                id
            }
        };
        let name = linked.declare_imported_user_function(UserExternalName::new(0, id.as_u32()));
        linked.dfg.ext_funcs[reference].name = ExternalName::user(name);
    }
    Ok(linked)
}

/// The function of C's math library that a callee's name stands for, if it is one.
fn math_symbol(name: &str) -> Option<&str> {
    let symbol = name.strip_prefix('%')?;
    MATH.iter().any(|&(_, known)| known == symbol.strip_suffix('f').unwrap_or(symbol)).then_some(symbol)
}

fn trampoline(callee: &Signature, isa: &dyn TargetIsa) -> Result<Function, JitError> {
    let mut passed = callee.params.iter().chain(&callee.returns).map(|param| param.value_type);
    if let Some(ty) = passed.find(|ty| ty.bytes() as usize > SLOT || ty.is_vector()) {
        return Err(failed(format_args!("only scalars of up to 64 bits can be passed, not {ty}")));
    }
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params = vec![AbiParam::new(types::I64); 3];
    let mut function = Function::with_name_signature(UserFuncName::default(), signature);
    let (block, called) = (function.dfg.make_block(), function.import_signature(callee.clone()));
    let [address, arguments, results] = [(); 3].map(|()| function.dfg.append_block_param(block, types::I64));
    let (mut cursor, flags) = (FuncCursor::new(&mut function), MemFlagsData::trusted());
    cursor.insert_block(block);
    let slots = || (0..).step_by(SLOT);
    let load = |(param, slot): (&AbiParam, i32)| cursor.ins().load(param.value_type, flags, arguments, slot);
    let loaded: Vec<_> = callee.params.iter().zip(slots()).map(load).collect();
    let call = cursor.ins().call_indirect(called, address, &loaded);
    for (result, slot) in cursor.func.dfg.inst_results(call).to_vec().into_iter().zip(slots()) {
        cursor.ins().store(flags, result, results, slot);
    }
    cursor.ins().return_(&[]);
    Ok(function)
}
