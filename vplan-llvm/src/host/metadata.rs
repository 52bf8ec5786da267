//! Metadata.

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::{Func, Val, ValueKind, non_null, shim, text};

/// A kind of metadata, by the number that LLVM fixes for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Location = 0,
    Tbaa = 1,
    Profile = 2,
    FpMath = 3,
    InvariantLoad = 6,
    AliasScope = 7,
    NoAlias = 8,
    NonTemporal = 9,
    Loop = 18,
    AccessGroup = 25,
}

/// A metadata node, string or constant. Its context keeps it, whatever happens to the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Node(LLVMMetadataRef);

impl Node {
    /// The pointer by which LLVM takes an optional node.
    pub(crate) fn raw(node: Option<Self>) -> LLVMMetadataRef {
        node.map_or(std::ptr::null_mut(), |node| node.0)
    }

    /// The operands of a node: constants as they are, and the rest as metadata.
    pub(crate) fn operands(self, function: Func) -> Vec<Val> {
        unsafe {
            let node = LLVMMetadataAsValue(function.context(), self.0);
            if LLVMIsAMDNode(node).is_null() {
                return Vec::new();
            }
            let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
            LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
            operands.into_iter().filter_map(non_null).map(Val).collect()
        }
    }

    /// The nodes in a list.
    pub(crate) fn children(self, function: Func) -> impl Iterator<Item = Self> {
        self.operands(function).into_iter().filter_map(Val::as_node)
    }

    /// The node `!{!"name", numbers…}`, or with no name `!{numbers…}`.
    pub(crate) fn list(function: Func, name: Option<&str>, numbers: &[Val]) -> Self {
        unsafe {
            let name =
                name.map(|name| LLVMMDStringInContext2(function.context(), name.as_ptr().cast(), name.len()));
            let numbers = numbers.iter().map(|number| LLVMValueAsMetadata(number.0));
            let mut operands: Vec<_> = name.into_iter().chain(numbers).collect();
            Self(LLVMMDNodeInContext2(function.context(), operands.as_mut_ptr(), operands.len()))
        }
    }

    /// A distinct node that lists itself and then `properties`.
    pub(crate) fn loop_id(function: Func, properties: &[Self]) -> Self {
        unsafe {
            let itself = LLVMTemporaryMDNode(function.context(), std::ptr::null_mut(), 0);
            let mut operands: Vec<_> =
                [itself].into_iter().chain(properties.iter().map(|node| node.0)).collect();
            let id = LLVMMDNodeInContext2(function.context(), operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(itself, id);
            Self(id)
        }
    }

    /// Whether this `!noalias` list rules out the `!alias.scope` list `scopes`.
    pub(crate) fn excludes(self, scopes: Self) -> bool {
        unsafe { shim::vplan_scopes_exclude(scopes, self) }
    }

    pub(crate) fn is_location(self) -> bool {
        matches!(unsafe { LLVMGetMetadataKind(self.0) }, LLVMMetadataKind::LLVMDILocationMetadataKind)
    }

    /// The file, line and column of a location.
    pub(crate) fn position(&self) -> (&str, u32, u32) {
        unsafe {
            let file = non_null(LLVMDIScopeGetFile(LLVMDILocationGetScope(self.0))).map_or("", |file| {
                let mut length = 0;
                text(LLVMDIFileGetFilename(file, &mut length), length as usize)
            });
            (file, LLVMDILocationGetLine(self.0), LLVMDILocationGetColumn(self.0))
        }
    }

    /// The folder from which the file of a debug location is named.
    pub(crate) fn directory(&self) -> &str {
        let mut length = 0;
        unsafe {
            let file = non_null(LLVMDIScopeGetFile(LLVMDILocationGetScope(self.0)));
            file.map_or("", |file| text(LLVMDIFileGetDirectory(file, &mut length), length as usize))
        }
    }

    /// For a debug location in an inlined function, that of the call.
    pub(crate) fn inlined_at(self) -> Option<Self> {
        non_null(unsafe { LLVMDILocationGetInlinedAt(self.0) }).map(Self)
    }
}

impl Val {
    /// The metadata that this value wraps.
    pub(crate) fn as_node(self) -> Option<Node> {
        (self.kind() == ValueKind::LLVMMetadataAsValueValueKind)
            .then(|| Node(unsafe { LLVMValueAsMetadata(self.0) }))
    }

    /// The metadata string that this value wraps, or else no text.
    pub(crate) fn as_text(&self) -> &str {
        let mut length = 0;
        unsafe { text(LLVMGetMDString(self.0, &mut length), length as usize) }
    }

    /// An instruction's metadata.
    pub(crate) fn metadata(self, kind: Kind) -> Option<Node> {
        non_null(unsafe { shim::vplan_metadata(self, kind as u32) }).map(Node)
    }

    pub(crate) fn set_metadata(self, kind: Kind, node: Option<Node>) {
        unsafe { shim::vplan_set_metadata(self, kind as u32, Node::raw(node)) }
    }

    pub(crate) fn copy_metadata(self, from: Self) {
        unsafe { shim::vplan_copy_metadata(self, from) }
    }
}
