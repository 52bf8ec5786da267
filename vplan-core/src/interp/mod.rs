//! The interpreter, which is the definition of what a plan means at every stage.
//!
//! ```
//! use vplan_core::interp::{End, Input, Interpreter, Lane, Settings};
//! use vplan_core::{Builder, Emit, Plan, Type};
//!
//! let mut plan = Plan::new("first");
//! let (pointer, entry) = (plan.add_param(Type::PTR), plan.entry());
//! let mut b = Builder::at_end(&mut plan, entry);
//! let first = b.load(Type::I16, pointer);
//! b.ret(&[first]);
//!
//! let mut input = Input::default();
//! let address = input.memory.allocate(&[1, 2]);
//! input.push_scalar(address);
//! let outcome = Interpreter::new(&plan, &Settings::default()).run(&input);
//! assert_eq!(outcome.end, End::Returned { exit: 0, results: vec![vec![Lane::new(0x201)]] });
//! ```

mod access;
mod arithmetic;
mod lane;
mod machine;
pub(crate) mod memory;
mod opaque;
mod program;
#[cfg(test)]
mod tests;
mod vector;

use std::fmt;

use rustc_hash::FxHashSet;

pub use lane::{Certainty, Lane};
pub use memory::{Memory, Object, PAGE};

use crate::{Block, Lanes, Plan, Scale, Type, Value};

/// The values of the symbols, and how much work to spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The lanes that `vf` stands for.
    pub vf: u32,
    /// The lanes that `ve` stands for.
    pub ve: u32,
    /// The hardware's `vscale`.
    pub vscale: u32,
    /// The most recipes that one run may execute.
    pub fuel: u64,
    /// How many inputs a [check](crate::check) generates.
    pub inputs: u32,
    /// Which inputs it generates.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { vf: 8, ve: 4, vscale: 2, fuel: 2_000_000, inputs: 32, seed: 0 }
    }
}

impl Settings {
    /// Sets the lanes of `vf` and of `ve`.
    pub fn with_lanes(self, vf: u32, ve: u32) -> Self {
        Self { vf, ve, ..self }
    }

    /// Sets `vscale`.
    pub fn with_vscale(self, vscale: u32) -> Self {
        Self { vscale, ..self }
    }

    /// Sets the fuel.
    pub fn with_fuel(self, fuel: u64) -> Self {
        Self { fuel, ..self }
    }

    /// Sets the number of inputs.
    pub fn with_inputs(self, inputs: u32) -> Self {
        Self { inputs, ..self }
    }

    /// Sets the seed.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number that `lanes` stands for.
    pub fn count(&self, lanes: Lanes) -> u32 {
        lanes.count_with(match lanes.scale() {
            Scale::Fixed => 1,
            Scale::Vscale => self.vscale,
            Scale::Vf => self.vf,
            Scale::Ve => self.ve,
        })
    }

    /// The lanes in a value of type `ty`. A scalar has one.
    pub fn lanes_of(&self, ty: Type) -> usize {
        ty.lanes().map_or(1, |lanes| self.count(lanes) as usize)
    }
}

/// What a run starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// The lanes of each parameter.
    pub arguments: Vec<Vec<Lane>>,
    /// The memory.
    pub memory: Memory,
}

impl Input {
    /// Adds a scalar argument.
    pub fn push_scalar(&mut self, bits: u64) {
        self.arguments.push(vec![Lane::new(bits)]);
    }
}

/// What a run leaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub end: End,
    /// The memory at that moment.
    pub memory: Memory,
    /// The number of recipes executed.
    pub steps: u64,
    /// Whether control flow, an address or an opaque operation depended on a lane that is not exact,
    /// so that quite another outcome may be right too.
    pub ambiguous: bool,
    /// A digest of the opaque operations with effects, in order, with their operands and the memory
    /// that they saw.
    pub(crate) effects: u64,
    /// A digest of each opaque operation that ran and is not speculatable.
    pub(crate) calls: FxHashSet<u64>,
}

/// How a run ends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// At a `return`.
    Returned {
        /// The number of the exit.
        exit: u32,
        /// The lanes of each result.
        results: Vec<Vec<Lane>>,
    },
    /// At a `trap` with this code, or else at an access that may trap.
    Trapped(Option<u32>),
    /// In undefined behaviour, at this recipe.
    Undefined(Fault, Value),
    /// With the fuel used up.
    OutOfFuel,
}

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// An access outside every object.
    #[error("an access out of bounds, at {0:#x}")]
    OutOfBounds(u64),
    /// An access that lacks the alignment it claims.
    #[error("a misaligned access, at {0:#x}")]
    Misaligned(u64),
    /// Poison as a branch condition, an address, a divisor or the mask of an access.
    #[error("a use of poison")]
    Poison,
    /// A division by zero, or a signed one that overflows.
    #[error("a division by zero or with overflow")]
    Division,
    /// An `unreachable`.
    #[error("unreachable code")]
    Unreachable,
    /// An access that an alias class, a `readonly` flag or an `independent` hint rules out.
    #[error("a broken promise about aliasing")]
    Aliasing,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returned { exit: 0, .. } => f.write_str("returns"),
            Self::Returned { exit, .. } => write!(f, "leaves by exit {exit}"),
            Self::Trapped(Some(code)) => write!(f, "traps with code {code}"),
            Self::Trapped(None) => f.write_str("traps at an access"),
            Self::Undefined(fault, _) => write!(f, "meets {fault}"),
            Self::OutOfFuel => f.write_str("does not finish"),
        }
    }
}

/// Something that follows a run, and may make memory as it is needed.
pub(crate) trait Watcher {
    /// Comes before each lane that `recipe` loads or stores.
    fn access(&mut self, _: &mut Memory, _recipe: Value, _address: u64, _size: usize) -> Result<(), Fault> {
        Ok(())
    }

    /// Comes before the `ptradd` `recipe` needs `address` to be in bounds.
    fn point(&mut self, _: &mut Memory, _recipe: Value, _address: u64) {}

    /// Comes with each jump.
    fn jump(&mut self, _to: Block) {}
}

impl Watcher for () {}

/// Runs a plan, any number of times. The plan must pass the verifier.
#[derive(Debug)]
pub struct Interpreter<'p> {
    plan: &'p Plan,
    settings: Settings,
    program: program::Program<'p>,
}

impl<'p> Interpreter<'p> {
    /// Prepares `plan` for running.
    pub fn new(plan: &'p Plan, settings: &Settings) -> Self {
        Self { plan, settings: *settings, program: program::Program::new(plan, settings) }
    }

    /// Runs the plan. Panics unless `input` has the right number of lanes for each parameter.
    pub fn run(&self, input: &Input) -> Outcome {
        self.run_watched(input, self.settings.fuel, &mut ())
    }

    pub(crate) fn run_watched(&self, input: &Input, fuel: u64, watcher: &mut dyn Watcher) -> Outcome {
        machine::run(self, input, fuel, watcher)
    }
}

/// Mixes `x` into the digest `state`.
pub(crate) fn mix(state: u64, x: u64) -> u64 {
    let product = u128::from(state.rotate_left(23) ^ x ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32)
}
