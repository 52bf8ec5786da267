//! Cuts a machine down to what one function may use.

use std::sync::Arc;

use vplan_core::{Target, Type};

use super::builtin::Attributes;
use super::{Architecture, Class, Machine, Parameter, width_index};

/// The classes of instructions that compute with floats.
const FLOAT_CLASSES: [Class; 9] = {
    use Class::*;
    [Fadd, Fmul, Fma, Fdiv, Sqrt, Fcompare, Fpick, FminMax, Round]
};

/// The vector registers that a host lets one function use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorUnit {
    /// The bits in the widest fixed vector, or 0 if there are no vectors at all.
    pub bits: u32,
    /// The bits in a scalable vector when `vscale` is 1, or 0.
    pub scalable_bits: u32,
    /// The float lanes that vectors only move, and do not compute with.
    pub without_arithmetic: Vec<Type>,
    /// The lanes that a scalable vector cannot have.
    pub not_scalable: Vec<Type>,
}

impl VectorUnit {
    /// Registers of these widths that take every kind of lane.
    pub fn new(bits: u32, scalable_bits: u32) -> Self {
        Self { bits, scalable_bits, ..Self::default() }
    }
}

impl Machine {
    /// This machine with no more than `unit` has.
    pub fn limited_to(mut self, unit: &VectorUnit) -> Self {
        let bits = self.vector_bits().min(unit.bits);
        let scalable_bits = self.scalable_bits().filter(|&bits| bits == unit.scalable_bits);
        self.parameters[Parameter::VectorBits as usize] = bits as f32;
        if scalable_bits.is_none() {
            self.parameters[Parameter::ScalableBits as usize] = 0.0;
        }
        for lane in &unit.without_arithmetic {
            let [_, vector] = Arc::make_mut(&mut self.timings);
            FLOAT_CLASSES.iter().for_each(|&class| vector[class as usize][width_index(lane.bits())] = None);
        }
        self.unit = Some(Arc::new(unit.clone()));
        self
    }

    /// As much of this machine as an LLVM function for `triple` may use, or else in a few words what
    /// the function lacks for it. `limits` are its features and registers, if they are settled.
    pub fn fitted_to(&self, triple: &str, limits: Option<(&str, VectorUnit)>) -> Result<Self, String> {
        let description = &self.description;
        if description.architecture.is_some_and(|own| Architecture::of(triple) != Some(own)) {
            return Err(format!("it is compiled for {triple}"));
        }
        let Some((features, unit)) = limits else { return Ok(self.clone()) };
        let attributes = Attributes::new(triple, "", features);
        if let Some(missing) = description.requires.iter().find(|feature| !attributes.allow(feature)) {
            return Err(format!("it is compiled without `{missing}`"));
        } else if unit.bits == 0 {
            return Err("it may use no vector registers".into());
        } else if self.scalable_bits().is_some_and(|bits| bits != unit.scalable_bits) {
            return Err("it has no such scalable vectors".into());
        }
        let both_have =
            |name: &str| description.extensions.iter().any(|own| own == name) && attributes.allow(name);
        let mut fitted = Self::new(description.clone(), both_have).with_features_of(self);
        fitted.fuses_multiply_add = Self::for_llvm(triple, "", features).fuses_multiply_add;
        Ok(fitted.limited_to(&unit))
    }
}
