//! What LLVM's back end says that a function may use, and what its analyses know of loops.

use std::ffi::c_void;

use llvm_sys::core::LLVMDisposeMessage;

use super::{Blk, Func, non_null, shim, take_message};

/// A pass manager's analyses of functions, or null outside a pass.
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

/// What can be foreseen of a loop.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Outlook {
    /// The most iterations that its bounds, arrays and shifts leave room for, or 0.
    pub(crate) max_trips: u32,
    /// Whether a profile, an attribute or an unlikely branch says that it seldom runs.
    pub(crate) is_cold: bool,
}

impl Func {
    /// The outlook for the loop of each header. The function must not have changed in this pass.
    pub(crate) fn survey(self, advisor: Advisor, headers: &[Blk]) -> Vec<Outlook> {
        let mut found = vec![Outlook::default(); headers.len()];
        if !headers.is_empty() {
            unsafe { shim::vplan_survey(self, advisor, headers.as_ptr(), headers.len(), found.as_mut_ptr()) };
        }
        found
    }

    /// Whether it is for Linux with the GNU C library.
    pub(crate) fn has_glibc(self) -> bool {
        unsafe { shim::vplan_has_glibc(self) }
    }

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
