//! What LLVM's back end says that a function may use.

use std::ffi::c_void;

use llvm_sys::core::LLVMDisposeMessage;

use super::{Func, non_null, shim, take_message};

/// The `TargetTransformInfo` that a pass manager has for a function, or null outside a pass.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(crate) struct Advisor(*const c_void);

impl Advisor {
    /// Stands for the back end that the function's triple names, with no command line.
    pub(crate) const OF_TRIPLE: Self = Self(std::ptr::null());

    /// Whether this is a compiler's own, which knows its command line.
    pub(crate) fn is_from_compiler(self) -> bool {
        !self.0.is_null()
    }
}

/// A function's vector registers. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Registers {
    /// The widest fixed vector that it should use.
    pub(crate) bits: u32,
    /// The bits in a scalable vector when `vscale` is 1.
    pub(crate) scalable_bits: u32,
    /// Whether vector floats round or flush otherwise than scalar ones.
    pub(crate) floats_differ: bool,
    /// Whether fixed vectors have arithmetic on `float`, and on `double`.
    pub(crate) has_floats: [bool; 2],
    /// Whether scalable vectors can hold `float`, `double` and `half`.
    pub(crate) scales_floats: [bool; 3],
}

impl Func {
    /// Every extension of the architecture as `+name` or `-name`, between commas, with those that
    /// the processor or another extension implies. `None` if LLVM does not know the processor.
    pub(crate) fn extensions(self) -> Option<String> {
        let list = non_null(unsafe { shim::vplan_extensions(self) })?;
        Some(unsafe { take_message(list, LLVMDisposeMessage) })
    }

    /// Only for a function that has [`Self::extensions`].
    pub(crate) fn registers(self, advisor: Advisor) -> Registers {
        let mut registers = Registers::default();
        unsafe { shim::vplan_registers(self, advisor, &mut registers) };
        registers
    }

    /// Whether its system is known to protect memory in pages, and not in smaller regions.
    pub(crate) fn has_pages(self) -> bool {
        unsafe { shim::vplan_has_pages(self) }
    }
}
