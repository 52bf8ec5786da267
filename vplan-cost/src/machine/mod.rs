//! A target as data: what its host can emit, and what its instructions cost.

mod builtin;
mod description;
mod file;
mod legality;
#[cfg(test)]
mod tests;
mod unit;
mod write;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use strum::EnumCount;
use vplan_core::Feature;

pub use builtin::Architecture;
use description::Description;
pub use description::Unit;
pub(crate) use description::{Class, Parameter, Timing};
pub use file::{TargetError, suggest};
pub(crate) use legality::partial_class;
pub use unit::VectorUnit;

/// The timing of each class, scalar and vector, at lanes of 8, 16, 32 and 64 bits.
type Timings = [[[Option<Timing>; 4]; Class::COUNT]; 2];

/// A processor as seen through one host compiler, read from a target file. Clones are cheap.
///
/// ```
/// use vplan_core::Target;
/// use vplan_cost::Machine;
///
/// let machine = Machine::for_llvm("x86_64-unknown-linux-gnu", "znver4", "");
/// assert_eq!((machine.name(), machine.vector_bits()), ("zen4", 512));
/// ```
#[derive(Clone)]
pub struct Machine {
    description: Arc<Description>,
    timings: Arc<Timings>,
    parameters: [f32; Parameter::COUNT],
    /// Whether scalar code fuses, which it goes on doing whatever the vectors are cut down to.
    fuses_multiply_add: bool,
    /// What the host lets the function at hand use, if it says.
    unit: Option<Arc<VectorUnit>>,
    /// The features that a host has switched on or off, last word last.
    switches: Vec<(Feature, bool)>,
}

/// Finding a machine.
impl Machine {
    /// The names of the built-in targets.
    pub fn names() -> impl Iterator<Item = &'static str> {
        builtin::names()
    }

    /// The built-in target with this name.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::as_described(builtin::find(name)?.description().clone()))
    }

    /// The target file at this path, if it ends in `.toml`, or else the built-in target of this name.
    pub fn load(name_or_path: &str) -> Result<Self, TargetError> {
        match Self::named(name_or_path) {
            Some(machine) => Ok(machine),
            None => Ok(Self::as_described(file::load(name_or_path, Path::new(""), 0)?.into())),
        }
    }

    /// The target that `text` describes. Errors and inheritance take it to stand in the file `path`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, TargetError> {
        Ok(Self::as_described(file::parse(text, path.as_ref(), 0)?.into()))
    }

    /// The target for an LLVM function with this triple, `target-cpu` and `target-features`, any of
    /// which may be empty. It claims no instruction that they rule out.
    pub fn for_llvm(triple: &str, cpu: &str, features: &str) -> Self {
        let attributes = builtin::Attributes::new(triple, cpu, features);
        Self::new(attributes.target().description().clone(), |extension| attributes.allow(extension))
    }

    /// The machine that this program runs on, as seen through LLVM.
    pub fn host() -> Self {
        let (architecture, cpu, features) = builtin::host();
        Self::for_llvm(architecture, cpu, &features)
    }

    /// This machine with a feature switched on or off.
    pub fn with_feature(mut self, feature: Feature, on: bool) -> Self {
        self.switches.push((feature, on));
        self
    }

    /// This machine with the features switched as [`Self::with_feature`] switched those of `other`.
    pub fn with_features_of(mut self, other: &Self) -> Self {
        self.switches.extend(&other.switches);
        self
    }

    fn as_described(description: Arc<Description>) -> Self {
        Self::new(description.clone(), |name| description.extensions.iter().any(|known| known == name))
    }

    fn new(description: Arc<Description>, has_extension: impl Fn(&str) -> bool) -> Self {
        let mut timings = [[[None; 4]; Class::COUNT]; 2];
        for line in description.lines.iter().filter(|line| line.needs.as_deref().is_none_or(&has_extension)) {
            let widths = &mut timings[usize::from(line.vector)][line.class as usize];
            match line.bits {
                Some(bits) => widths[width_index(bits)] = line.timing,
                None => widths.fill(line.timing),
            }
        }
        let [_, vector] = &timings;
        Self {
            parameters: description.parameters,
            description,
            fuses_multiply_add: vector[Class::Fma as usize][width_index(64)].is_some(),
            timings: Arc::new(timings),
            unit: None,
            switches: Vec::new(),
        }
    }
}

/// What it says.
impl Machine {
    /// What it is, in one line.
    pub fn summary(&self) -> &str {
        &self.description.summary
    }

    /// Where its numbers come from.
    pub fn provenance(&self) -> &str {
        &self.description.provenance
    }

    /// The value of `vscale` that costs assume.
    pub fn vscale(&self) -> u32 {
        self.parameter(Parameter::Vscale) as u32
    }

    pub(crate) fn parameter(&self, parameter: Parameter) -> f32 {
        self.parameters[parameter as usize]
    }

    fn is_wide(&self, bits: u32) -> bool {
        let wide_bits = self.parameter(Parameter::WideBits);
        wide_bits > 0.0 && bits as f32 >= wide_bits
    }

    /// How many instructions each unit starts in a cycle, in a loop whose widest register has `bits` bits.
    pub(crate) fn pipes(&self, bits: u32) -> [f32; Unit::COUNT] {
        let (description, is_wide) = (&*self.description, self.is_wide(bits));
        std::array::from_fn(|unit| {
            description.wide_pipes[unit].filter(|_| is_wide).unwrap_or(description.pipes[unit])
        })
    }

    /// Whether registers of `bits` bits, with float arithmetic on `float_bits`, lower the clock.
    pub(crate) fn is_slowed(&self, bits: u32, float_bits: u32) -> bool {
        let heavy_bits = self.parameter(Parameter::HeavyBits);
        self.is_wide(bits) || (heavy_bits > 0.0 && float_bits as f32 >= heavy_bits)
    }

    /// The scalar instruction of `class`; one that no file mentions costs what an addition does.
    pub(crate) fn scalar(&self, class: Class, bits: u32) -> Timing {
        let plain = Timing { unit: Unit::Scalar, uops: 1.0, busy: 1.0, latency: 1.0 };
        self.timings[0][class as usize][width_index(bits)].unwrap_or(plain)
    }

    /// The instruction of `class` for one register of lanes with `bits` bits, if there is one.
    pub(crate) fn vector(&self, class: Class, bits: u32) -> Option<Timing> {
        self.timings[1][class as usize][width_index(bits)]
    }
}

fn width_index(bits: u32) -> usize {
    (bits.clamp(8, 64).next_power_of_two().ilog2() - 3) as usize
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Machine").field(&self.description.name).finish()
    }
}
