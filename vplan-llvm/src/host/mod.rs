//! Handles on LLVM's objects, with the few methods that the adapter needs.
//!
//! A handle is a pointer into a module, so none leaves this crate or outlives the call that was
//! lent the module. A method that asks about one kind of value says so, and takes no other kind.

mod back_end;
mod builder;
mod function;
mod metadata;
pub(crate) mod shim;
mod types;
mod value;

use std::ffi::{CStr, CString, c_char};

pub(crate) use back_end::{Advisor, Outlook, Registers};
pub(crate) use builder::Builder;
pub(crate) use function::{Blk, Func};
pub(crate) use llvm_sys::{LLVMOpcode as Opcode, LLVMValueKind as ValueKind};
pub(crate) use metadata::{Kind, Node};
pub(crate) use types::{Ty, Types};
pub(crate) use value::Val;

/// A pointer that may be null.
fn non_null<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

/// The text at `start`, which LLVM owns. Bytes that are not UTF-8 read as no text.
unsafe fn text<'a>(start: *const c_char, length: usize) -> &'a str {
    if start.is_null() {
        return "";
    }
    str::from_utf8(unsafe { std::slice::from_raw_parts(start.cast(), length) }).unwrap_or_default()
}

/// `text` as C takes it.
pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Copies a message that LLVM made, and frees it with `dispose`.
pub(crate) unsafe fn take_message(
    message: *mut c_char,
    dispose: unsafe extern "C" fn(*mut c_char),
) -> String {
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().trim_end().to_owned();
    unsafe { dispose(message) };
    text
}

/// The bytes of a buffer. inkwell's own slice of them has one too many.
pub(crate) fn contents(buffer: &inkwell::memory_buffer::MemoryBuffer<'_>) -> Vec<u8> {
    buffer.as_slice()[..unsafe { llvm_sys::core::LLVMGetBufferSize(buffer.as_mut_ptr()) }].to_vec()
}
