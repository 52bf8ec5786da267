//! Functions and their blocks.

use std::ffi::CStr;
use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex as FUNCTION, LLVMLinkage, LLVMUnnamedAddr};

use super::{Opcode, Ty, Val, ValueKind, non_null, shim, text};

/// A function, defined or declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Func(pub(crate) LLVMValueRef);

impl Func {
    pub(crate) fn value(self) -> Val {
        Val(self.0)
    }

    pub(super) fn module(self) -> LLVMModuleRef {
        unsafe { LLVMGetGlobalParent(self.0) }
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetValueContext(self.0) }
    }

    pub(crate) fn triple(&self) -> &str {
        unsafe { CStr::from_ptr(LLVMGetTarget(self.module())) }.to_str().unwrap_or_default()
    }

    /// The source file of the module.
    pub(crate) fn source_file(&self) -> &str {
        let mut length = 0;
        unsafe { super::text(LLVMGetSourceFileName(self.module(), &mut length), length) }
    }

    /// Whether values in this function's context can have names.
    pub(crate) fn keeps_names(self) -> bool {
        unsafe { LLVMContextShouldDiscardValueNames(self.context()) == 0 }
    }

    /// Another function of the same module.
    pub(crate) fn sibling(self, name: &str) -> Option<Self> {
        non_null(unsafe { LLVMGetNamedFunctionWithLength(self.module(), name.as_ptr().cast(), name.len()) })
            .map(Self)
    }

    pub(crate) fn signature(self) -> Ty {
        Ty(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub(crate) fn is_declaration(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    pub(crate) fn arguments(self) -> impl Iterator<Item = Val> {
        (0..unsafe { LLVMCountParams(self.0) }).map(move |at| Val(unsafe { LLVMGetParam(self.0, at) }))
    }

    /// The blocks, the entry first.
    pub(crate) fn blocks(self) -> impl Iterator<Item = Blk> {
        let first = non_null(unsafe { LLVMGetFirstBasicBlock(self.0) });
        successors(first, |&block| non_null(unsafe { LLVMGetNextBasicBlock(block) })).map(Blk)
    }

    /// Whether it has an attribute that LLVM knows by number, such as `optsize`.
    pub(crate) fn has(self, attribute: &str) -> bool {
        !unsafe { LLVMGetEnumAttributeAtIndex(self.0, FUNCTION, attribute_kind(attribute)) }.is_null()
    }

    /// The value of a string attribute.
    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        let (key, length) = (key.as_ptr().cast(), key.len() as u32);
        unsafe { attribute_text(LLVMGetStringAttributeAtIndex(self.0, FUNCTION, key, length)) }
    }

    pub(crate) fn set_attribute(self, key: &str, value: &str) {
        unsafe {
            let (key_length, length) = (key.len() as u32, value.len() as u32);
            let (key, value) = (key.as_ptr().cast(), value.as_ptr().cast());
            let attribute = LLVMCreateStringAttribute(self.context(), key, key_length, value, length);
            LLVMAddAttributeAtIndex(self.0, FUNCTION, attribute);
        }
    }

    /// Adds a private global that holds `contents`, to this function's module.
    pub(crate) fn add_constant(self, name: &str, contents: Val) -> Val {
        let global = unsafe {
            let global = LLVMAddGlobal(self.module(), contents.ty().0, c"".as_ptr());
            LLVMSetInitializer(global, contents.0);
            LLVMSetGlobalConstant(global, 1);
            LLVMSetAlignment(global, 64);
            LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
            LLVMSetUnnamedAddress(global, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
            Val(global)
        };
        global.set_name(name);
        global
    }

    pub(crate) fn remove_unreachable_blocks(self) {
        unsafe { shim::vplan_remove_unreachable_blocks(self) }
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

pub(super) unsafe fn attribute_text<'a>(attribute: LLVMAttributeRef) -> Option<&'a str> {
    let mut length = 0;
    let start = unsafe { LLVMGetStringAttributeValue(non_null(attribute)?, &mut length) };
    Some(unsafe { text(start, length as usize) })
}

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Blk(pub(super) LLVMBasicBlockRef);

impl Blk {
    pub(crate) fn value(self) -> Val {
        Val(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Val> {
        successors(non_null(unsafe { LLVMGetFirstInstruction(self.0) }).map(Val), |at| at.next())
    }

    pub(crate) fn phis(self) -> impl Iterator<Item = Val> {
        self.instructions().take_while(|instruction| instruction.is(Opcode::LLVMPHI))
    }

    /// The last instruction of a block that is not empty.
    pub(crate) fn terminator(self) -> Val {
        Val(unsafe { LLVMGetLastInstruction(self.0) })
    }

    pub(crate) fn successors(self) -> impl Iterator<Item = Self> {
        let last = self.terminator().0;
        (0..unsafe { LLVMGetNumSuccessors(last) }).map(move |at| Self(unsafe { LLVMGetSuccessor(last, at) }))
    }

    /// The blocks that go to this one, once for each edge.
    pub(crate) fn predecessors(self) -> impl Iterator<Item = Self> {
        self.value().users().filter(|user| user.kind() == ValueKind::LLVMInstructionValueKind).map(Val::block)
    }

    /// Whether a `blockaddress` names it.
    pub(crate) fn is_address_taken(self) -> bool {
        self.value().users().any(|user| user.kind() == ValueKind::LLVMBlockAddressValueKind)
    }

    /// Makes every edge to `old` go to `new`.
    pub(crate) fn redirect(self, old: Self, new: Self) {
        for (at, _) in self.successors().enumerate().filter(|&(_, to)| to == old) {
            unsafe { LLVMSetSuccessor(self.terminator().0, at as u32, new.0) }
        }
    }

    /// Adds an empty block before this one.
    pub(crate) fn insert_before(self, name: &str) -> Self {
        let context = unsafe { LLVMGetValueContext(self.value().0) };
        let block = Self(unsafe { LLVMInsertBasicBlockInContext(context, self.0, c"".as_ptr()) });
        block.value().set_name(name);
        block
    }

    /// Moves `first` and all after it to a new block, which its old one then jumps to.
    pub(crate) fn split_at(first: Val) -> Self {
        unsafe { shim::vplan_split_block(first) }
    }

    /// Undoes [`Self::split_at`].
    pub(crate) fn join_predecessor(self) {
        unsafe { shim::vplan_join_predecessor(self) }
    }

    pub(crate) fn move_after(self, other: Self) {
        unsafe { LLVMMoveBasicBlockAfter(self.0, other.0) }
    }

    /// Deletes a block that nothing refers to.
    pub(crate) fn erase(self) {
        unsafe { shim::vplan_erase_block(self) }
    }
}
