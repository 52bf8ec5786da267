//! The functions of the C++ shim.

use std::ffi::{c_char, c_void};

use llvm_sys::prelude::*;

use super::{Advisor, Blk, Func, Node, Outlook, Registers, Ty, Val};

unsafe extern "C" {
    /// The width of an address, or 0 if offsets have another width.
    pub(super) fn vplan_pointer_bits(module: LLVMModuleRef) -> u32;
    /// The position of the instruction's effects in `Effects`, supposing that it `returns`.
    pub(super) fn vplan_effects(instruction: Val, returns: bool) -> u32;
    /// An intrinsic's name without its type suffixes.
    pub(super) fn vplan_intrinsic_name(id: u32, length: &mut usize) -> *const c_char;
    /// Whether the call is to an intrinsic that takes vectors as well.
    pub(super) fn vplan_is_lanewise(call: Val) -> bool;
    /// Whether this argument is a scalar in the vector form of the call too.
    pub(super) fn vplan_stays_scalar(call: Val, argument: u32) -> bool;
    /// Calls the overload that has these types, or gives null if there is none.
    pub(super) fn vplan_call_intrinsic(
        builder: LLVMBuilderRef,
        id: u32,
        result: Ty,
        arguments: *const Val,
        count: usize,
    ) -> LLVMValueRef;
    /// Calls the GNU C library for the address of `errno`.
    pub(super) fn vplan_errno_address(builder: LLVMBuilderRef) -> Val;
    /// A vector of type `ty` with `lane` in every lane.
    pub(super) fn vplan_splat(builder: LLVMBuilderRef, ty: Ty, lane: Val) -> Val;
    /// A `shufflevector`, where -1 is poison.
    pub(super) fn vplan_shuffle(builder: LLVMBuilderRef, x: Val, y: Val, at: *const i32, count: usize)
    -> Val;
    /// The constant in every lane of a constant vector, or null.
    pub(super) fn vplan_splat_value(constant: Val) -> LLVMValueRef;
    /// The bits of a constant float.
    pub(super) fn vplan_float_bits(constant: Val) -> u64;
    /// The bytes from `pointer` on that are declared accessible.
    pub(super) fn vplan_dereferenceable(pointer: Val, module: LLVMModuleRef) -> u64;
    /// Whether the value is known to be neither undefined nor poison.
    pub(super) fn vplan_is_noundef(value: Val) -> bool;
    /// Whether this is a stack slot, a `noalias` argument or a `noalias` result.
    pub(super) fn vplan_is_local_object(pointer: Val) -> bool;
    /// Whether a copy of the pointer may reach memory or another function.
    pub(super) fn vplan_may_be_captured(pointer: Val) -> bool;
    /// The one pointer that this one is an offset from, through phis and selects, or null.
    pub(super) fn vplan_sole_object(pointer: Val) -> LLVMValueRef;
    /// Whether the pointer may point into one of the function's own stack slots.
    pub(super) fn vplan_may_point_to_stack(pointer: Val, function: Func) -> bool;
    /// Reads the first bytes of a constant global, if they are known.
    pub(super) fn vplan_read_constant(global: Val, bytes: *mut u8, count: usize) -> bool;
    /// Whether type-based alias analysis tells two accesses apart.
    pub(super) fn vplan_types_differ(a: Val, b: Val) -> bool;
    /// Whether a `!noalias` list rules out an `!alias.scope` list.
    pub(super) fn vplan_scopes_exclude(scopes: Node, noalias: Node) -> bool;
    /// An instruction's metadata of one kind, or null.
    pub(super) fn vplan_metadata(instruction: Val, kind: u32) -> LLVMMetadataRef;
    /// Sets or clears an instruction's metadata of one kind.
    pub(super) fn vplan_set_metadata(instruction: Val, kind: u32, node: LLVMMetadataRef);
    /// Copies metadata of every kind.
    pub(super) fn vplan_copy_metadata(to: Val, from: Val);
    /// Drops the attributes and metadata that make an instruction undefined when they do not hold.
    pub(super) fn vplan_forget_context(instruction: Val);
    /// The block in which a use happens: for a phi, the one that the value comes from.
    pub(super) fn vplan_use_block(at: LLVMUseRef) -> Blk;
    /// Takes from a phi every value that comes from a block.
    pub(super) fn vplan_remove_incoming(phi: Val, from: Blk);
    /// Gives each of one or more uses whichever of `values` reaches it, with phis where they meet.
    pub(super) fn vplan_rewrite_uses(
        uses: *const LLVMUseRef,
        use_count: usize,
        blocks: *const Blk,
        values: *const Val,
        count: usize,
    );
    /// Deletes a block with the debug records at its end, which the context would otherwise keep
    /// and give to the next block at that address.
    pub(super) fn vplan_erase_block(block: Blk);
    /// Makes a block of an instruction and those after it.
    pub(super) fn vplan_split_block(first: Val) -> Blk;
    /// Appends a block to its only predecessor.
    pub(super) fn vplan_join_predecessor(block: Blk);
    /// Deletes the blocks that the entry does not lead to, and keeps every phi.
    pub(super) fn vplan_remove_unreachable_blocks(function: Func);

    /// Each extension with its sign, as a message to dispose of, or null for an unknown processor.
    pub(super) fn vplan_extensions(function: Func) -> *mut c_char;
    /// Describes the function's vector registers, unless its triple has no back end.
    pub(super) fn vplan_registers(function: Func, advisor: Advisor, found: &mut Registers);
    /// Describes the loop of each of `count` headers.
    pub(super) fn vplan_survey(
        function: Func,
        advisor: Advisor,
        headers: *const Blk,
        count: usize,
        found: *mut Outlook,
    );
    /// Whether the triple names Linux with the GNU C library.
    pub(super) fn vplan_has_glibc(function: Func) -> bool;
    /// Whether the triple names a system that protects memory in pages of 4096 bytes or more.
    pub(super) fn vplan_has_pages(function: Func) -> bool;

    /// Reads and verifies text or bitcode, or gives null and a `message` to dispose of.
    pub(crate) fn vplan_read(
        context: LLVMContextRef,
        name: *const c_char,
        bytes: *const u8,
        count: usize,
        message: &mut *mut c_char,
    ) -> LLVMModuleRef;

    /// Tells each call of its forms in the vector library that `-fveclib` knows by this name.
    pub(crate) fn vplan_declare_variants(module: LLVMModuleRef, library: *const c_char);

    /// Adds a copy of a function for C to call, with a parameter in the place of each of `globals`.
    /// For one that is null the parameter goes unused.
    pub(crate) fn vplan_add_entry(
        function: Func,
        name: *const c_char,
        globals: *const LLVMValueRef,
        count: usize,
    );

    /// Adds the pass `vplan`, which calls `run`, to a `PassBuilder`.
    pub(crate) fn vplan_register_pass(builder: *mut c_void, run: extern "C" fn(Func, Advisor) -> bool);
    /// Whether anything listens to the pass's remarks.
    pub(crate) fn vplan_wants_remarks(function: Func) -> bool;
    /// Reports a loop as vectorized or as missed.
    pub(crate) fn vplan_remark(
        function: Func,
        passed: bool,
        code: *const c_char,
        at: LLVMMetadataRef,
        text: *const c_char,
    );
    /// Reports a warning or an error.
    pub(crate) fn vplan_diagnose(function: Func, error: bool, text: *const c_char);
}
