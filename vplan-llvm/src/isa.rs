//! The instructions that a function's attributes allow.

use crate::host::Func;

/// A function's architecture and extensions. An extension that only `target-cpu` implies counts as
/// absent, which costs speed and never correctness.
#[derive(Clone, Copy)]
pub(crate) struct Isa(Func);

impl Isa {
    pub(crate) fn of(function: Func) -> Self {
        Self(function)
    }

    pub(crate) fn is_x86(self) -> bool {
        self.0.triple().starts_with("x86_64")
    }

    /// Whether this is little-endian AArch64.
    pub(crate) fn is_arm(self) -> bool {
        matches!(self.0.triple().split('-').next(), Some("aarch64" | "arm64"))
    }

    pub(crate) fn has(self, extension: &str) -> bool {
        let features = self.0.attribute("target-features").unwrap_or_default();
        let sign = |(at, _): (usize, _)| {
            let (before, after) = (&features[..at], &features[at + extension.len()..]);
            let start = before.strip_suffix(['+', '-'])?;
            let is_whole =
                (start.is_empty() || start.ends_with(',')) && (after.is_empty() || after.starts_with(','));
            is_whole.then(|| before.ends_with('+'))
        };
        features
            .rmatch_indices(extension)
            .find_map(sign)
            .unwrap_or_else(|| extension == "sse2" && self.is_x86())
    }

    /// The bits in the widest x86 register that has instructions for bytes, or 0 if there is none.
    pub(crate) fn x86_bits(self) -> u32 {
        let widths = [("avx512bw", 512), ("avx2", 256), ("sse2", 128)];
        widths.into_iter().find(|(extension, _)| self.has(extension)).map_or(0, |(_, bits)| bits)
    }

    /// Whether the processor can run the vector function with this mangled name.
    pub(crate) fn can_call(self, name: &str) -> bool {
        match name.get(..5).filter(|_| self.is_x86()) {
            Some("_ZGVc") => self.has("avx"),
            Some("_ZGVd") => self.has("avx2"),
            Some("_ZGVe") => self.has("avx512f"),
            _ => true,
        }
    }
}
