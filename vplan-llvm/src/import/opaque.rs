//! The instructions that a plan only carries along, and the markers that it leaves out.

use llvm_sys::LLVMOpcode::*;
use vplan::ir::*;

use super::{Importer, call};
use crate::host::{Blk, Func, Ty, Val};

/// The call attribute that lists a function's vector forms, as `_ZGV<isa><mask><lanes><params>_f(name)`.
const VARIANTS: &str = "vector-function-abi-variant";

/// How far the address of a prefetch is followed.
const MAX_ADDRESS_DEPTH: u32 = 6;

/// Whether this is a call that only tells the optimizer or the cache something.
pub(crate) fn is_marker(instruction: Val) -> bool {
    match instruction.intrinsic() {
        Some("assume" | "lifetime.start" | "lifetime.end" | "sideeffect" | "pseudoprobe" | "donothing") => {
            true
        }
        // A vector loop has no prefetch. The processor follows a stride by itself, but not addresses in data.
        Some("prefetch") => !is_loaded_in(instruction.operand(0), instruction.block(), MAX_ADDRESS_DEPTH),
        _ => declares_scope(instruction),
    }
}

/// Whether `value` is computed from a load in `block`, or in more steps there than `depth`.
fn is_loaded_in(value: Val, block: Blk, depth: u32) -> bool {
    value.is_instruction()
        && value.block() == block
        && !value.is(LLVMPHI)
        && (depth == 0
            || value.is(LLVMLoad)
            || value.operands().any(|from| is_loaded_in(from, block, depth - 1)))
}

pub(crate) fn declares_scope(instruction: Val) -> bool {
    instruction.intrinsic() == Some("experimental.noalias.scope.decl")
}

/// Whether this makes a stack slot once, as its function is entered.
pub(crate) fn is_static_alloca(instruction: Val, entry: Blk) -> bool {
    instruction.is(LLVMAlloca) && instruction.block() == entry && !instruction.operand(0).is_variable()
}

/// Whether the result is a structure whose fields are not structures.
pub(super) fn is_flat_tuple(call: Val) -> bool {
    call.ty().is_struct() && call.ty().fields().all(|field| !field.is_aggregate())
}

pub(super) fn touches_memory(instruction: Val) -> bool {
    match instruction.opcode() {
        Some(LLVMBr | LLVMSwitch) => false,
        _ => !is_marker(instruction) && instruction.effects(true) >= Effects::Reads,
    }
}

/// A math function returns, and so does one that is declared to have vector forms.
pub(crate) fn effects(instruction: Val) -> Effects {
    match instruction.effects(false) {
        Effects::Any if instruction.is(LLVMCall) => instruction
            .effects(instruction.attribute(VARIANTS).is_some() || call::math_function(instruction).is_some()),
        effects => effects,
    }
}

/// What remarks call an instruction.
pub(crate) fn name(instruction: Val) -> String {
    match (instruction.callee(), instruction.opcode()) {
        (Some(callee), _) => callee.value().name().to_owned(),
        (None, Some(LLVMLoad)) if !instruction.is_simple() => "volatile-or-atomic-load".to_owned(),
        (None, Some(LLVMStore)) if !instruction.is_simple() => "volatile-or-atomic-store".to_owned(),
        (None, opcode) => opcode.map_or_else(String::new, |opcode| format!("{opcode:?}")[4..].to_lowercase()),
    }
}

/// The positions of the operands that an opaque recipe lists. The others are constants, which stay
/// in the instruction.
pub(crate) fn passed(instruction: Val) -> impl Iterator<Item = u32> {
    let arguments = if instruction.is(LLVMCall) { instruction.argument_count() } else { 0 };
    (0..).zip(instruction.operands()).filter_map(move |(at, operand)| {
        let is_number = operand.ty().int_bits() + operand.ty().float_bits() > 0;
        (operand.is_variable() || (at < arguments && is_number && !instruction.stays_scalar(at)))
            .then_some(at)
    })
}

impl Importer {
    pub(super) fn opaque(&mut self, instruction: Val) -> Value {
        let is_field = instruction.is(LLVMExtractValue) && self.is_split_call(instruction.operand(0));
        let work = if is_field { instruction.operand(0) } else { instruction };
        let operands: Operands = passed(work).map(|at| self.operand(work, at)).collect();
        let handle = self.place.1.expect("an instruction in the region has a tag").0;
        let mut opaque = Opaque::new(name(work), handle, effects(work));
        let ty = self.origin.types.import(instruction.ty());
        let is_lane = |ty: Type| !ty.is_opaque() && !ty.is_vector();
        if work.is(LLVMCall) && is_lane(ty) && operands.iter().all(|&operand| is_lane(self.ty(operand))) {
            opaque.variants = self.variants(work, &opaque.name);
        }
        self.op(Op::Opaque(opaque.into()), ty, &operands)
    }

    fn variants(&self, call: Val, name: &str) -> Vec<Variant> {
        if !passed(call).eq((0..call.argument_count()).filter(|&at| !call.stays_scalar(at))) {
            return Vec::new();
        }
        let variants = self.library_variants(call);
        if !variants.is_empty() || !call.is_lanewise_intrinsic() {
            return variants;
        }
        (1..=6).map(|log| Variant::new(name, Lanes::fixed(1 << log), false)).collect()
    }

    /// The declared vector forms of a call that take a vector for each argument and that the
    /// function's processor can run.
    pub(super) fn library_variants(&self, call: Val) -> Vec<Variant> {
        let Some(list) = call.attribute(VARIANTS) else { return Vec::new() };
        let names = list.split(',').filter_map(|mangled| mangled.split_once('(')?.1.strip_suffix(')'));
        let runnable = names.filter(|name| self.origin.isa.can_call(name));
        runnable.filter_map(|name| variant(call, self.origin.function.sibling(name)?)).collect()
    }
}

fn variant(call: Val, function: Func) -> Option<Variant> {
    let (params, result) = (function.signature().params(), function.signature().result());
    let (plain, mask) = params.split_at_checked(call.argument_count() as usize)?;
    let lanes = plain.first()?.lanes()?;
    let widens = |wide: Ty, narrow| wide.lanes() == Some(lanes) && wide.element() == narrow;
    let gives = match result.is_struct() {
        true => call.ty().is_struct() && result.fields().zip(call.ty().fields()).all(|(a, b)| widens(a, b)),
        false => widens(result, call.ty()),
    };
    let takes = plain.iter().zip(call.operands()).all(|(&param, argument)| widens(param, argument.ty()));
    let masked = matches!(mask, [mask] if mask.lanes() == Some(lanes) && mask.element().int_bits() == 1);
    (gives && takes && (masked || mask.is_empty()))
        .then(|| Variant::new(function.value().name(), lanes, masked))
}
