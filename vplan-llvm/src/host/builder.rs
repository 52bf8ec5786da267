//! Making instructions.

use std::cell::RefCell;
use std::ffi::c_char;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMInlineAsmDialect};
use smallvec::SmallVec;
use vplan::ir::Predicate;

use super::function::attribute_kind;
use super::value::{FLOAT_PREDICATES, INT_PREDICATES};
use super::{Blk, Func, Node, Opcode, Ty, Val, non_null, shim};

const UNNAMED: *const c_char = c"".as_ptr();

/// Adds instructions at a place in a function, and folds those whose operands are constants.
pub(crate) struct Builder(LLVMBuilderRef, RefCell<Vec<Overload>>);

/// An intrinsic that has been called. Finding it anew takes LLVM longer than making the call.
struct Overload {
    name: Box<str>,
    /// Of the result, and then of the arguments.
    types: SmallVec<[Ty; 5]>,
    callee: Func,
}

/// So many overloads are remembered.
const MAX_OVERLOADS: usize = 32;

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.0) }
    }
}

impl Builder {
    pub(crate) fn new(function: Func) -> Self {
        Self(unsafe { LLVMCreateBuilderInContext(function.context()) }, RefCell::default())
    }

    /// Goes on before the instruction `next` and its debug records, or else at the end of `block`.
    pub(crate) fn go_to(&self, block: Blk, next: Option<Val>) {
        match next {
            Some(next) => unsafe { LLVMPositionBuilderBeforeDbgRecords(self.0, block.0, next.0) },
            None => unsafe { LLVMPositionBuilderAtEnd(self.0, block.0) },
        }
    }

    pub(crate) fn set_location(&self, location: Option<Node>) {
        unsafe { LLVMSetCurrentDebugLocation2(self.0, Node::raw(location)) }
    }

    /// Adds a copy of an instruction.
    pub(crate) fn copy(&self, instruction: Val) -> Val {
        let copy = unsafe { LLVMInstructionClone(instruction.0) };
        unsafe { LLVMInsertIntoBuilder(self.0, copy) };
        Val(copy)
    }

    pub(crate) fn move_here(&self, instruction: Val) {
        let name = instruction.name().to_owned();
        unsafe {
            LLVMInstructionRemoveFromParent(instruction.0);
            LLVMInsertIntoBuilder(self.0, instruction.0);
        }
        instruction.set_name(&name);
    }

    pub(crate) fn binary(&self, opcode: Opcode, x: Val, y: Val) -> Val {
        Val(unsafe { LLVMBuildBinOp(self.0, opcode, x.0, y.0, UNNAMED) })
    }

    pub(crate) fn negate_float(&self, x: Val) -> Val {
        Val(unsafe { LLVMBuildFNeg(self.0, x.0, UNNAMED) })
    }

    pub(crate) fn freeze(&self, x: Val) -> Val {
        Val(unsafe { LLVMBuildFreeze(self.0, x.0, UNNAMED) })
    }

    pub(crate) fn cast(&self, opcode: Opcode, x: Val, to: Ty) -> Val {
        Val(unsafe { LLVMBuildCast(self.0, opcode, x.0, to.0, UNNAMED) })
    }

    pub(crate) fn bitcast(&self, x: Val, to: Ty) -> Val {
        self.cast(Opcode::LLVMBitCast, x, to)
    }

    /// Extends or truncates integers.
    pub(crate) fn resize(&self, x: Val, to: Ty, signed: bool) -> Val {
        Val(unsafe { LLVMBuildIntCast2(self.0, x.0, to.0, signed.into(), UNNAMED) })
    }

    pub(crate) fn compare(&self, predicate: Predicate, x: Val, y: Val) -> Val {
        if let Some(&(_, theirs)) = INT_PREDICATES.iter().find(|row| row.0 == predicate) {
            return Val(unsafe { LLVMBuildICmp(self.0, theirs, x.0, y.0, UNNAMED) });
        }
        let row = FLOAT_PREDICATES.iter().find(|row| row.0 == predicate).expect("every predicate is listed");
        Val(unsafe { LLVMBuildFCmp(self.0, row.1, x.0, y.0, UNNAMED) })
    }

    pub(crate) fn select(&self, condition: Val, x: Val, y: Val) -> Val {
        Val(unsafe { LLVMBuildSelect(self.0, condition.0, x.0, y.0, UNNAMED) })
    }

    /// The address of element `index` in an array of `element`.
    pub(crate) fn index(&self, element: Ty, pointer: Val, mut index: Val) -> Val {
        Val(unsafe { LLVMBuildGEP2(self.0, element.0, pointer.0, &mut index.0, 1, UNNAMED) })
    }

    pub(crate) fn load(&self, ty: Ty, address: Val, align: u32, volatile: bool) -> Val {
        unsafe {
            let load = LLVMBuildLoad2(self.0, ty.0, address.0, UNNAMED);
            LLVMSetAlignment(load, align);
            LLVMSetVolatile(load, volatile.into());
            Val(load)
        }
    }

    pub(crate) fn store(&self, address: Val, value: Val, align: u32) -> Val {
        let store = unsafe { LLVMBuildStore(self.0, value.0, address.0) };
        unsafe { LLVMSetAlignment(store, align) };
        Val(store)
    }

    /// The same pointer, passed through empty assembly so that the optimizer forgets its object.
    pub(crate) fn launder(&self, mut pointer: Val) -> Val {
        unsafe {
            let mut ty = pointer.ty().0;
            let signature = LLVMFunctionType(ty, &mut ty, 1, 0);
            let (tied, dialect) = (c"=r,0", LLVMInlineAsmDialect::LLVMInlineAsmDialectATT);
            let nothing =
                LLVMGetInlineAsm(signature, UNNAMED, 0, tied.as_ptr(), tied.count_bytes(), 0, 0, dialect, 0);
            let call = LLVMBuildCall2(self.0, signature, nothing, &mut pointer.0, 1, UNNAMED);
            // A `memory` attribute of 0 is `memory(none)`.
            for name in ["memory", "nounwind", "willreturn"] {
                let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(ty), attribute_kind(name), 0);
                LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute);
            }
            Val(call)
        }
    }

    pub(crate) fn splat(&self, ty: Ty, lane: Val) -> Val {
        unsafe { shim::vplan_splat(self.0, ty, lane) }
    }

    pub(crate) fn extract(&self, vector: Val, lane: Val) -> Val {
        Val(unsafe { LLVMBuildExtractElement(self.0, vector.0, lane.0, UNNAMED) })
    }

    pub(crate) fn insert(&self, vector: Val, x: Val, lane: Val) -> Val {
        Val(unsafe { LLVMBuildInsertElement(self.0, vector.0, x.0, lane.0, UNNAMED) })
    }

    pub(crate) fn shuffle(&self, x: Val, y: Val, positions: impl Iterator<Item = Option<u32>>) -> Val {
        let positions: Vec<_> = positions.map(|position| position.map_or(-1, u32::cast_signed)).collect();
        unsafe { shim::vplan_shuffle(self.0, x, y, positions.as_ptr(), positions.len()) }
    }

    /// The lanes of `x` at `positions`.
    pub(crate) fn pick(&self, x: Val, positions: impl Iterator<Item = u32>) -> Val {
        self.shuffle(x, x.ty().poison(), positions.map(Some))
    }

    pub(crate) fn field(&self, structure: Val, position: u32) -> Val {
        Val(unsafe { LLVMBuildExtractValue(self.0, structure.0, position, UNNAMED) })
    }

    pub(crate) fn call(&self, callee: Func, arguments: &[Val]) -> Val {
        let (count, arguments) = (arguments.len() as u32, arguments.as_ptr().cast_mut().cast());
        unsafe {
            let call = LLVMBuildCall2(self.0, callee.signature().0, callee.0, arguments, count, UNNAMED);
            LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee.0));
            Val(call)
        }
    }

    /// Calls the intrinsic `llvm.NAME`, if it has an overload for these types.
    pub(crate) fn intrinsic(&self, name: &str, result: Ty, arguments: &[Val]) -> Option<Val> {
        let types = [result].into_iter().chain(arguments.iter().map(|argument| argument.ty())).collect();
        let mut known = self.1.borrow_mut();
        if let Some(overload) = known.iter().find(|it| it.types == types && *it.name == *name) {
            return Some(self.call(overload.callee, arguments));
        }
        let full = ["llvm.", name].concat();
        let id =
            Some(unsafe { LLVMLookupIntrinsicID(full.as_ptr().cast(), full.len()) }).filter(|&id| id != 0)?;
        let call = non_null(unsafe {
            shim::vplan_call_intrinsic(self.0, id, result, arguments.as_ptr(), arguments.len())
        })?;
        known.truncate(MAX_OVERLOADS - 1);
        known.push(Overload { name: name.into(), types, callee: Func(unsafe { LLVMGetCalledValue(call) }) });
        Some(Val(call))
    }

    /// Only for a function that [has glibc](Func::has_glibc).
    pub(crate) fn errno_address(&self) -> Val {
        unsafe { shim::vplan_errno_address(self.0) }
    }

    pub(crate) fn phi(&self, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildPhi(self.0, ty.0, UNNAMED) })
    }

    pub(crate) fn jump(&self, to: Blk) -> Val {
        Val(unsafe { LLVMBuildBr(self.0, to.0) })
    }

    pub(crate) fn branch(&self, condition: Val, if_true: Blk, if_false: Blk) -> Val {
        Val(unsafe { LLVMBuildCondBr(self.0, condition.0, if_true.0, if_false.0) })
    }

    pub(crate) fn switch(&self, x: Val, default: Blk, cases: impl Iterator<Item = (u64, Blk)>) -> Val {
        let switch = unsafe { LLVMBuildSwitch(self.0, x.0, default.0, 0) };
        cases.for_each(|(case, to)| unsafe { LLVMAddCase(switch, x.ty().constant(case).0, to.0) });
        Val(switch)
    }

    pub(crate) fn ret(&self, result: Option<Val>) -> Val {
        Val(unsafe {
            result.map_or_else(|| LLVMBuildRetVoid(self.0), |result| LLVMBuildRet(self.0, result.0))
        })
    }

    pub(crate) fn unreachable(&self) -> Val {
        Val(unsafe { LLVMBuildUnreachable(self.0) })
    }
}
