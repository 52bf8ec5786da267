//! Values: constants, arguments and instructions.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::*;
use vplan::ir::{Effects, Flags, Predicate};

use super::function::{attribute_kind, attribute_text};
use super::{Blk, Func, Opcode, Ty, ValueKind, non_null, shim, text};

/// A value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Val(pub(super) LLVMValueRef);

const FAST_MATH: [(Flags, LLVMFastMathFlags); 7] = [
    (Flags::REASSOC, LLVMFastMathAllowReassoc),
    (Flags::NNAN, LLVMFastMathNoNaNs),
    (Flags::NINF, LLVMFastMathNoInfs),
    (Flags::NSZ, LLVMFastMathNoSignedZeros),
    (Flags::ARCP, LLVMFastMathAllowReciprocal),
    (Flags::CONTRACT, LLVMFastMathAllowContract),
    (Flags::AFN, LLVMFastMathApproxFunc),
];

const ADDRESSING: [(Flags, LLVMGEPNoWrapFlags); 2] =
    [(Flags::INBOUNDS, LLVMGEPFlagInBounds), (Flags::NUW, LLVMGEPFlagNUW)];

type Getter = unsafe extern "C" fn(LLVMValueRef) -> LLVMBool;
type Setter = unsafe extern "C" fn(LLVMValueRef, LLVMBool);

/// The integer flags that an opcode can have.
fn promises(opcode: Opcode) -> &'static [(Flags, Getter, Setter)] {
    use LLVMOpcode::*;
    match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc => {
            &[(Flags::NSW, LLVMGetNSW, LLVMSetNSW), (Flags::NUW, LLVMGetNUW, LLVMSetNUW)]
        }
        LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr => &[(Flags::EXACT, LLVMGetExact, LLVMSetExact)],
        LLVMOr => &[(Flags::DISJOINT, LLVMGetIsDisjoint, LLVMSetIsDisjoint)],
        LLVMZExt | LLVMUIToFP => &[(Flags::NNEG, LLVMGetNNeg, LLVMSetNNeg)],
        _ => &[],
    }
}

fn read_bits(table: &[(Flags, u32)], bits: u32) -> Flags {
    table.iter().filter(|(_, bit)| bits & bit != 0).map(|&(flag, _)| flag).collect()
}

fn write_bits(table: &[(Flags, u32)], flags: Flags) -> u32 {
    table.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, bit)| bit).sum()
}

pub(super) const INT_PREDICATES: [(Predicate, LLVMIntPredicate); 10] = {
    use {LLVMIntPredicate::*, Predicate::*};
    [
        (Eq, LLVMIntEQ),
        (Ne, LLVMIntNE),
        (Ult, LLVMIntULT),
        (Ule, LLVMIntULE),
        (Ugt, LLVMIntUGT),
        (Uge, LLVMIntUGE),
        (Slt, LLVMIntSLT),
        (Sle, LLVMIntSLE),
        (Sgt, LLVMIntSGT),
        (Sge, LLVMIntSGE),
    ]
};

pub(super) const FLOAT_PREDICATES: [(Predicate, LLVMRealPredicate); 14] = {
    use {LLVMRealPredicate::*, Predicate::*};
    [
        (FOeq, LLVMRealOEQ),
        (FOne, LLVMRealONE),
        (FOlt, LLVMRealOLT),
        (FOle, LLVMRealOLE),
        (FOgt, LLVMRealOGT),
        (FOge, LLVMRealOGE),
        (FOrd, LLVMRealORD),
        (FUeq, LLVMRealUEQ),
        (FUne, LLVMRealUNE),
        (FUlt, LLVMRealULT),
        (FUle, LLVMRealULE),
        (FUgt, LLVMRealUGT),
        (FUge, LLVMRealUGE),
        (FUno, LLVMRealUNO),
    ]
};

/// Any value.
impl Val {
    pub(crate) fn kind(self) -> ValueKind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub(crate) fn ty(self) -> Ty {
        Ty(unsafe { LLVMTypeOf(self.0) })
    }

    pub(crate) fn name(&self) -> &str {
        let mut length = 0;
        unsafe { text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    pub(crate) fn set_name(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub(crate) fn is_instruction(self) -> bool {
        self.kind() == ValueKind::LLVMInstructionValueKind
    }

    /// Whether this is an instruction or an argument.
    pub(crate) fn is_variable(self) -> bool {
        matches!(self.kind(), ValueKind::LLVMInstructionValueKind | ValueKind::LLVMArgumentValueKind)
    }

    /// The opcode of an instruction or a constant expression.
    pub(crate) fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMInstructionValueKind => Some(unsafe { LLVMGetInstructionOpcode(self.0) }),
            ValueKind::LLVMConstantExprValueKind => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            _ => None,
        }
    }

    pub(crate) fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    fn uses(self) -> impl Iterator<Item = LLVMUseRef> {
        successors(non_null(unsafe { LLVMGetFirstUse(self.0) }), |&at| {
            non_null(unsafe { LLVMGetNextUse(at) })
        })
    }

    pub(crate) fn users(self) -> impl Iterator<Item = Self> {
        self.uses().map(|at| Self(unsafe { LLVMGetUser(at) }))
    }

    pub(crate) fn is_noundef(self) -> bool {
        unsafe { shim::vplan_is_noundef(self) }
    }
}

/// Constants.
impl Val {
    /// The bits in every lane, if this is such a constant of a type that a plan knows. `undef`
    /// reads as zero.
    pub(crate) fn bits(self) -> Option<u64> {
        use LLVMValueKind::*;
        match self.kind() {
            LLVMUndefValueValueKind | LLVMConstantAggregateZeroValueKind => Some(0),
            LLVMConstantPointerNullValueKind => Some(0),
            LLVMConstantIntValueKind => Some(unsafe { LLVMConstIntGetZExtValue(self.0) }),
            LLVMConstantFPValueKind => Some(unsafe { shim::vplan_float_bits(self) }),
            LLVMConstantDataVectorValueKind | LLVMConstantVectorValueKind | LLVMConstantExprValueKind => {
                self.ty().lanes()?;
                Self(non_null(unsafe { shim::vplan_splat_value(self) })?).bits()
            }
            _ => None,
        }
    }

    pub(crate) fn is_poison(self) -> bool {
        self.kind() == ValueKind::LLVMPoisonValueKind
    }

    /// A lane of a constant vector, if it is spelled out.
    pub(crate) fn lane(self, lane: u32) -> Option<Self> {
        non_null(unsafe { LLVMGetAggregateElement(self.0, lane) }).map(Self)
    }

    /// The vector of these constants.
    pub(crate) fn vector(lanes: impl Iterator<Item = Self>) -> Self {
        let mut lanes: Vec<_> = lanes.map(|lane| lane.0).collect();
        Self(unsafe { LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as u32) })
    }
}

/// Pointers.
impl Val {
    pub(crate) fn dereferenceable(self, function: Func) -> u64 {
        unsafe { shim::vplan_dereferenceable(self, function.module()) }
    }

    /// Whether this is a stack slot, a `noalias` argument or a `noalias` result.
    pub(crate) fn is_local_object(self) -> bool {
        unsafe { shim::vplan_is_local_object(self) }
    }

    pub(crate) fn may_be_captured(self) -> bool {
        unsafe { shim::vplan_may_be_captured(self) }
    }

    /// The one pointer that this one is an offset from, through phis and selects.
    pub(crate) fn sole_object(self) -> Option<Self> {
        non_null(unsafe { shim::vplan_sole_object(self) }).map(Self)
    }

    pub(crate) fn may_point_to_stack(self, function: Func) -> bool {
        unsafe { shim::vplan_may_point_to_stack(self, function) }
    }

    pub(crate) fn is_global(self) -> bool {
        self.kind() == ValueKind::LLVMGlobalVariableValueKind
    }

    pub(crate) fn is_constant_global(self) -> bool {
        self.is_global() && unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    /// The first `count` bytes of a constant global, if they are known.
    pub(crate) fn contents(self, count: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; count];
        unsafe { shim::vplan_read_constant(self, bytes.as_mut_ptr(), count) }.then_some(bytes)
    }
}

/// Instructions, and where it makes sense constant expressions.
impl Val {
    pub(crate) fn block(self) -> Blk {
        Blk(unsafe { LLVMGetInstructionParent(self.0) })
    }

    pub(crate) fn is_terminator(self) -> bool {
        !unsafe { LLVMIsATerminatorInst(self.0) }.is_null()
    }

    /// Drops the attributes and metadata that may hold only where the instruction first stood.
    pub(crate) fn forget_context(self) {
        unsafe { shim::vplan_forget_context(self) }
    }

    pub(crate) fn next(self) -> Option<Self> {
        non_null(unsafe { LLVMGetNextInstruction(self.0) }).map(Self)
    }

    pub(crate) fn operand(self, position: u32) -> Self {
        Self(unsafe { LLVMGetOperand(self.0, position) })
    }

    pub(crate) fn operands(self) -> impl Iterator<Item = Self> {
        (0..unsafe { LLVMGetNumOperands(self.0) } as u32).map(move |position| self.operand(position))
    }

    pub(crate) fn set_operand(self, position: u32, operand: Self) {
        unsafe { LLVMSetOperand(self.0, position, operand.0) }
    }

    /// The blocks in which the result is used.
    pub(crate) fn use_blocks(self) -> impl Iterator<Item = Blk> {
        self.uses().map(|at| unsafe { shim::vplan_use_block(at) })
    }

    /// Gives each use in a `chosen` block whichever of `values` reaches it from its block.
    pub(crate) fn rewrite_uses(self, chosen: impl Fn(Blk) -> bool, blocks: &[Blk], values: &[Self]) {
        let uses: Vec<_> = self.uses().filter(|&at| chosen(unsafe { shim::vplan_use_block(at) })).collect();
        if !uses.is_empty() {
            let count = blocks.len().min(values.len());
            unsafe {
                shim::vplan_rewrite_uses(uses.as_ptr(), uses.len(), blocks.as_ptr(), values.as_ptr(), count)
            }
        }
    }

    /// Deletes the instruction. Its users get `replacement`, which has its type, or else poison.
    pub(crate) fn erase(self, replacement: Option<Self>) {
        if replacement.is_some() || self.uses().next().is_some() {
            unsafe { LLVMReplaceAllUsesWith(self.0, replacement.unwrap_or_else(|| self.ty().poison()).0) }
        }
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    /// What it may do besides giving a result, if it is taken for granted that it `returns`.
    pub(crate) fn effects(self, returns: bool) -> Effects {
        let effects = [Effects::Speculatable, Effects::Pure, Effects::Reads, Effects::Any];
        effects[unsafe { shim::vplan_effects(self, returns) } as usize]
    }

    pub(crate) fn takes_fast_math(self) -> bool {
        self.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(self.0) != 0 }
    }

    pub(crate) fn flags(self) -> Flags {
        match self.opcode() {
            Some(Opcode::LLVMGetElementPtr) => {
                read_bits(&ADDRESSING, unsafe { LLVMGEPGetNoWrapFlags(self.0) })
            }
            _ if self.takes_fast_math() => read_bits(&FAST_MATH, unsafe { LLVMGetFastMathFlags(self.0) }),
            Some(opcode) if self.is_instruction() => promises(opcode)
                .iter()
                .filter(|(_, get, _)| unsafe { get(self.0) } != 0)
                .map(|row| row.0)
                .collect(),
            _ => Flags::empty(),
        }
    }

    /// Gives a new instruction those of `flags` that it can have. A folded constant takes none.
    pub(crate) fn with_flags(self, flags: Flags) -> Self {
        match self.opcode() {
            _ if flags.is_empty() || !self.is_instruction() => {}
            Some(Opcode::LLVMGetElementPtr) => unsafe {
                LLVMGEPSetNoWrapFlags(self.0, write_bits(&ADDRESSING, flags));
            },
            _ if self.takes_fast_math() => unsafe {
                LLVMSetFastMathFlags(self.0, write_bits(&FAST_MATH, flags))
            },
            opcode => {
                for (flag, _, set) in opcode.map_or(&[][..], promises) {
                    unsafe { set(self.0, flags.contains(*flag).into()) }
                }
            }
        }
        self
    }

    /// The predicate of a comparison, or else its constant result.
    pub(crate) fn predicate(self) -> Result<Predicate, bool> {
        if self.is(Opcode::LLVMICmp) {
            let theirs = unsafe { LLVMGetICmpPredicate(self.0) };
            return INT_PREDICATES.iter().find(|row| row.1 == theirs).map(|row| row.0).ok_or(false);
        }
        let theirs = unsafe { LLVMGetFCmpPredicate(self.0) };
        let ours = FLOAT_PREDICATES.iter().find(|row| row.1 == theirs).map(|row| row.0);
        ours.ok_or(theirs == LLVMRealPredicate::LLVMRealPredicateTrue)
    }

    /// The type that a `getelementptr` indexes.
    pub(crate) fn indexed_type(self) -> Ty {
        Ty(unsafe { LLVMGetGEPSourceElementType(self.0) })
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub(crate) fn is_simple(self) -> bool {
        unsafe { LLVMGetVolatile(self.0) == 0 && LLVMIsAtomic(self.0) == 0 }
    }

    /// The alignment of a load or a store.
    pub(crate) fn align(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }.max(1)
    }

    /// Whether type-based alias analysis tells two accesses apart.
    pub(crate) fn differs_in_type(self, other: Self) -> bool {
        unsafe { shim::vplan_types_differ(self, other) }
    }

    /// The mask of a `shufflevector`.
    pub(crate) fn positions(self) -> impl Iterator<Item = Option<u32>> {
        let count = unsafe { LLVMGetNumMaskElements(self.0) };
        (0..count).map(move |lane| unsafe { LLVMGetMaskValue(self.0, lane) }.try_into().ok())
    }

    /// The first index of an `extractvalue`.
    pub(crate) fn field(self) -> u32 {
        unsafe { *LLVMGetIndices(self.0) }
    }

    /// The values that a `switch` tests for.
    pub(crate) fn cases(self) -> impl Iterator<Item = Self> {
        let count = unsafe { LLVMGetNumSuccessors(self.0) };
        (1..count).map(move |at| Self(unsafe { LLVMGetSwitchCaseValue(self.0, at) }))
    }

    /// The condition of a `br` or a `switch`.
    pub(crate) fn condition(self) -> Option<Self> {
        if self.is(Opcode::LLVMSwitch) {
            return Some(self.operand(0));
        }
        unsafe { (LLVMIsConditional(self.0) != 0).then(|| Self(LLVMGetCondition(self.0))) }
    }
}

/// Phis.
impl Val {
    /// The value on each edge.
    pub(crate) fn incoming(self) -> impl Iterator<Item = (Blk, Self)> {
        (0..unsafe { LLVMCountIncoming(self.0) }).map(move |at| unsafe {
            (Blk(LLVMGetIncomingBlock(self.0, at)), Self(LLVMGetIncomingValue(self.0, at)))
        })
    }

    pub(crate) fn incoming_from(self, block: Blk) -> Option<Self> {
        self.incoming().find(|&(from, _)| from == block).map(|(_, value)| value)
    }

    pub(crate) fn add_incoming(self, mut from: Blk, mut value: Self) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    pub(crate) fn remove_incoming(self, from: Blk) {
        unsafe { shim::vplan_remove_incoming(self, from) }
    }
}

/// Calls.
impl Val {
    /// The function that a direct call goes to, if this is one.
    pub(crate) fn callee(self) -> Option<Func> {
        if !matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke)) {
            return None;
        }
        let callee = Func(non_null(unsafe { LLVMIsAFunction(LLVMGetCalledValue(self.0)) })?);
        (callee.signature().0 == unsafe { LLVMGetCalledFunctionType(self.0) }).then_some(callee)
    }

    /// The name of the intrinsic that this calls, if it does, without `llvm.` and type suffixes.
    pub(crate) fn intrinsic(self) -> Option<&'static str> {
        let id = Some(unsafe { LLVMGetIntrinsicID(self.callee()?.0) }).filter(|&id| id != 0)?;
        let mut length = 0;
        unsafe { text(shim::vplan_intrinsic_name(id, &mut length), length) }.strip_prefix("llvm.")
    }

    pub(crate) fn argument_count(self) -> u32 {
        unsafe { LLVMGetNumArgOperands(self.0) }
    }

    pub(crate) fn is_lanewise_intrinsic(self) -> bool {
        unsafe { shim::vplan_is_lanewise(self) }
    }

    /// Whether an argument is a scalar in the vector form of the call too.
    pub(crate) fn stays_scalar(self, argument: u32) -> bool {
        unsafe { shim::vplan_stays_scalar(self, argument) }
    }

    fn numbered_attribute(self, index: LLVMAttributeIndex, name: &str) -> Option<u64> {
        let attribute =
            non_null(unsafe { LLVMGetCallSiteEnumAttribute(self.0, index, attribute_kind(name)) })?;
        Some(unsafe { LLVMGetEnumAttributeValue(attribute) })
    }

    /// Whether the call itself has an attribute that LLVM knows by number.
    pub(crate) fn has(self, attribute: &str) -> bool {
        self.numbered_attribute(LLVMAttributeFunctionIndex, attribute).is_some()
    }

    /// The value of a string attribute of the call itself.
    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        let (key, length) = (key.as_ptr().cast(), key.len() as u32);
        unsafe {
            attribute_text(LLVMGetCallSiteStringAttribute(self.0, LLVMAttributeFunctionIndex, key, length))
        }
    }

    pub(crate) fn argument_align(self, argument: u32) -> u32 {
        self.numbered_attribute(argument + 1, "align").and_then(|align| align.try_into().ok()).unwrap_or(1)
    }

    pub(crate) fn with_argument_align(self, argument: u32, align: u32) -> Self {
        unsafe { LLVMSetInstrParamAlignment(self.0, argument + 1, align) };
        self
    }
}
