//! A loop vectorizer for Cranelift: one call between building a function and compiling it.
//!
//! ```
//! use cranelift_codegen::settings;
//! use vplan_cranelift::Options;
//!
//! let text = "
//! function %sum(i64, i64) -> i32 {
//! block0(v0: i64, v1: i64):
//!     v2 = iconst.i32 0
//!     jump block1(v0, v2)
//! block1(v3: i64, v4: i32):
//!     v5 = load.i32 notrap v3
//!     v6 = iadd v4, v5
//!     v7 = iconst.i64 4
//!     v8 = iadd v3, v7
//!     v9 = icmp ult v8, v1
//!     brif v9, block1(v8, v6), block2
//! block2:
//!     return v6
//! }";
//! let mut function = cranelift_reader::parse_functions(text)?.remove(0);
//! let isa = cranelift_native::builder()?.finish(settings::Flags::new(settings::builder()))?;
//!
//! let report = vplan_cranelift::vectorize(&mut function, &*isa, &Options::new());
//! assert!(report.changed());
//! for remark in report.remarks() {
//!     println!("{remark}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The feature `jit` serves the `vplan` command. What it adds is no part of this crate's stable interface.

mod driver;
mod emit;
#[cfg(feature = "jit")]
#[doc(hidden)]
pub mod file;
mod heap;
mod import;
#[cfg(feature = "jit")]
#[doc(hidden)]
pub mod jit;
mod nest;
mod obstacle;
mod opcodes;
mod options;
mod parts;
mod splice;
mod stretch;

use std::sync::OnceLock;

pub use cranelift_codegen as codegen;
use cranelift_codegen::ir::{AbiParam, Endianness, Function, Inst, Signature, UserFuncName};
use cranelift_codegen::isa::TargetIsa;
pub use vplan;
use vplan::ir::{ByteOrder, DataLayout, Feature, Op, Plan, Scale, Source, Type};
use vplan::transforms::{Context, FIT};
use vplan::{Machine, Planner, Report};

pub use crate::emit::EmitError;
use crate::emit::{Emitter, Leave, held_as};
pub use crate::heap::Heap;
use crate::import::Handles;
pub use crate::options::Options;
pub use crate::parts::Parts;

/// Vectorizes every loop of `func` that is legal and worth it, and says what became of each.
///
/// `func` must pass Cranelift's verifier. If no loop is vectorized it is left exactly as it was.
/// For an ISA other than x86-64 and AArch64 the report is empty. If vplan itself fails, by a panic
/// or an invalid result, the loop stays scalar with the remark [`Reason::Internal`](vplan::ir::Reason::Internal).
pub fn vectorize(func: &mut Function, isa: &dyn TargetIsa, options: &Options) -> Report {
    let Some(machine) = machine_for(isa) else { return Report::default() };
    let planner = Planner::new(machine).with_options(options.planning.clone());
    driver::run(&options.suit(planner, func), func, isa, options)
}

/// The same with the caller's own planner, which may have its own cost model. Its machine must be that of
/// [`machine_for`], or inherit from it. Its options count, and not the planning options among `options`.
pub fn vectorize_with(
    planner: &Planner,
    func: &mut Function,
    isa: &dyn TargetIsa,
    options: &Options,
) -> Report {
    driver::run(planner, func, isa, options)
}

/// Lowers and legalizes a plan that was not finished for `isa`, so that it can be emitted.
pub fn fit(plan: &mut Plan, isa: &dyn TargetIsa) {
    if let Some(machine) = machine_for(isa) {
        let context = Context::new(&machine);
        FIT.iter().for_each(|pass| pass.run(plan, &context));
    }
}

/// The built-in target that describes `isa`, if there is one, with what its flags and system ask for.
pub fn machine_for(isa: &dyn TargetIsa) -> Option<Machine> {
    static MACHINES: [OnceLock<Option<Machine>>; 4] = [const { OnceLock::new() }; 4];
    let has_avx512 = || {
        let flags = isa.isa_flags();
        let has = |name| flags.iter().any(|flag| flag.name == name && flag.as_bool() == Some(true));
        has("has_avx512vl") && has("has_avx512dq")
    };
    let (position, name) = match isa.name() {
        "x64" if isa.has_native_fma() && has_avx512() => (3, "cranelift-x86-64-avx512"),
        // Cranelift uses fused multiply-add only together with AVX.
        "x64" if isa.has_native_fma() => (0, "cranelift-x86-64-avx"),
        "x64" => (1, "cranelift-x86-64"),
        "aarch64" if isa.endianness() == Endianness::Little => (2, "cranelift-aarch64"),
        _ => return None,
    };
    let mut machine = MACHINES[position].get_or_init(|| Machine::named(name)).clone()?;
    if isa.flags().enable_nan_canonicalization() {
        machine = machine.with_feature(Feature::StrictFloats, true);
    }
    // With no operating system there need be no pages, and the byte after a buffer may be a device.
    if matches!(&*isa.triple().operating_system.into_str(), "none" | "uefi") {
        machine = machine.with_feature(Feature::SpeculativeLoads, false);
    }
    Some(machine)
}

/// The instruction that the source tag in a report or an imported plan stands for. A loop's tag is
/// the first instruction of its header. [`Function::srcloc`] knows it even if it has been replaced.
pub fn inst_of(source: Source) -> Inst {
    Inst::from_u32(source.0)
}

/// A function that does what `plan` does, once that is lowered and legalized for `isa`. A pointer
/// is an `i64` in its signature, and a truth value an `i8`.
pub fn emit_function(plan: &Plan, isa: &dyn TargetIsa) -> Result<Function, EmitError> {
    if plan.layout() != DataLayout::new(ByteOrder::Little, 64) {
        return Err(EmitError::of("a layout other than little-endian with 64-bit pointers"));
    }
    if plan.values().any(|value| plan.ty(value).lanes().is_some_and(|lanes| lanes.scale() == Scale::Vscale)) {
        return Err(EmitError::of("vscale"));
    }
    let mut func =
        Function::with_name_signature(UserFuncName::testcase(plan.name()), signature_of(plan, isa)?);
    let mut plan = plan.clone();
    fit(&mut plan, isa);
    emit_body(&mut func, isa, &plan, None).map(|()| func)
}

/// Emits `plan` into `func`, which has its signature and no blocks.
fn emit_body(
    func: &mut Function,
    isa: &dyn TargetIsa,
    plan: &Plan,
    handles: Option<&Handles>,
) -> Result<(), EmitError> {
    let entry = func.dfg.make_block();
    func.layout.append_block(entry);
    let params = func.signature.params.clone();
    let arguments: Vec<_> =
        params.iter().map(|param| func.dfg.append_block_param(entry, param.value_type)).collect();
    Emitter::new(func, isa, plan, handles, Leave::Return).run(entry, &arguments)
}

/// The types of the results of a plan that is a whole function.
fn result_types(plan: &Plan) -> Vec<Type> {
    let mut lasts = plan.blocks().filter_map(|block| plan.terminator(block));
    let exit = lasts.find(|&last| matches!(plan[last].op, Op::Return(_)));
    exit.map_or(Vec::new(), |exit| plan[exit].operands.iter().map(|&result| plan.ty(result)).collect())
}

/// The signature that C gives a function with the parameters and results of `plan`.
fn signature_of(plan: &Plan, isa: &dyn TargetIsa) -> Result<Signature, EmitError> {
    let passed = |ty: Type| match held_as(ty) {
        Some(held) if held.is_int() && held.bits() < 32 => Ok(AbiParam::new(held).uext()),
        held => held.map(AbiParam::new).ok_or_else(|| EmitError::of(ty)),
    };
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params = plan.params().map(|param| passed(plan.ty(param))).collect::<Result<_, _>>()?;
    signature.returns = result_types(plan).into_iter().map(passed).collect::<Result<_, _>>()?;
    Ok(signature)
}

/// The name of `func`, without the sigil of CLIF's text form.
fn name_of(func: &Function) -> String {
    func.name.to_string().trim_start_matches('%').to_owned()
}
