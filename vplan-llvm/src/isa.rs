//! The instructions that a function may use, as LLVM's back end tells them.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;
use vplan::cost::Architecture;

use crate::host::{Advisor, Func, Registers};

/// The processors met so far. A program seldom has more than one.
static PROCESSORS: Mutex<Vec<Arc<Processor>>> = Mutex::new(Vec::new());

/// What follows from a triple, a `target-cpu` and `target-features`.
#[derive(Debug)]
pub(crate) struct Processor {
    pub(crate) triple: String,
    pub(crate) cpu: String,
    stated: String,
    /// Every extension as `+name` or `-name`, or nothing if LLVM does not know the processor.
    pub(crate) features: String,
    enabled: FxHashSet<String>,
    architecture: Option<Architecture>,
    pub(crate) has_pages: bool,
}

impl Processor {
    fn of(function: Func) -> Arc<Self> {
        let [cpu, stated] =
            ["target-cpu", "target-features"].map(|key| function.attribute(key).unwrap_or_default());
        let triple = function.triple();
        let mut known = PROCESSORS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(same) =
            known.iter().find(|it| it.triple == triple && it.cpu == cpu && it.stated == stated)
        {
            return same.clone();
        }
        let features = function.extensions().unwrap_or_default();
        let enabled =
            features.split(',').filter_map(|word| word.strip_prefix('+')).map(str::to_owned).collect();
        let processor = Self {
            triple: triple.to_owned(),
            cpu: cpu.to_owned(),
            stated: stated.to_owned(),
            features,
            enabled,
            architecture: Architecture::of(triple),
            has_pages: function.has_pages(),
        };
        known.push_mut(Arc::new(processor)).clone()
    }

    /// Whether the function names neither a processor nor extensions.
    pub(crate) fn is_unnamed(&self) -> bool {
        self.cpu.is_empty() && self.stated.is_empty()
    }
}

/// A function's architecture, extensions and vector registers.
#[derive(Clone, Debug)]
pub(crate) struct Isa {
    pub(crate) processor: Arc<Processor>,
    /// `None` in a module with no triple, which is for no machine in particular.
    pub(crate) registers: Option<Registers>,
}

impl PartialEq for Isa {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.processor, &other.processor) && self.registers == other.registers
    }
}

impl Isa {
    pub(crate) fn of(function: Func, advisor: Advisor) -> Self {
        let processor = Processor::of(function);
        let registers = if processor.triple.is_empty() {
            None
        } else if processor.features.is_empty() {
            Some(Registers::default())
        } else {
            Some(function.registers(advisor))
        };
        Self { processor, registers }
    }

    pub(crate) fn is(&self, architecture: Architecture) -> bool {
        self.processor.architecture == Some(architecture)
    }

    pub(crate) fn is_x86(&self) -> bool {
        self.is(Architecture::X86)
    }

    /// Whether vector instructions of `extension`, by LLVM's name, may be used. None may where
    /// vector registers may not, as in SME's streaming mode.
    pub(crate) fn has(&self, extension: &str) -> bool {
        self.bits() > 0 && self.processor.enabled.contains(extension)
    }

    /// The bits in the widest fixed vector that the function should use, or 0 if none is known.
    pub(crate) fn bits(&self) -> u32 {
        self.registers.map_or(0, |registers| registers.bits)
    }

    /// The bits in the widest x86 register that the function may use and that has instructions for
    /// bytes, or 0 if there is none.
    pub(crate) fn x86_bits(&self) -> u32 {
        let widths = [("avx512bw", 512), ("avx2", 256), ("sse2", 128)];
        let widest = widths.into_iter().find(|(extension, _)| self.has(extension));
        widest.map_or(0, |(_, bits)| bits.min(self.bits()))
    }

    /// Whether the function can call the vector function with this mangled name.
    pub(crate) fn can_call(&self, name: &str) -> bool {
        match name.get(..5).filter(|_| self.is_x86()) {
            Some("_ZGVc") => self.has("avx"),
            Some("_ZGVd") => self.has("avx2"),
            // An argument of 512 bits is passed in halves by a function that prefers 256.
            Some("_ZGVe") => self.has("avx512f") && self.bits() >= 512,
            _ => true,
        }
    }
}
