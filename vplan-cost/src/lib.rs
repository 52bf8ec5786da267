//! The cost model and target descriptions of the vplan loop vectorizer.
//!
//! ```
//! use vplan_core::Target;
//! use vplan_cost::Machine;
//!
//! let text = "version = 1\ninherits = 'x86-64-v3'\n[vector]\nmul-32 = { latency = 5 }";
//! let machine = Machine::parse(text, "mine.toml")?;
//! assert_eq!((machine.name(), machine.vector_bits()), ("mine", 256));
//! # Ok::<(), vplan_cost::TargetError>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | load a built-in target or a target file | [`Machine`] |
//! | measure a machine and write its file | [`calibrate()`] |
//! | use or wrap a built-in model | [`Bounds`], [`Additive`] |
//! | write a model | [`CostModel`], which is asked a [`Problem`] in a [`Setting`] and gives an [`Estimate`] |
//!
//! `docs/cost-model.md` explains the model, and `docs/targets.md` the files.

mod block;
mod calibrate;
mod chain;
mod count;
mod estimate;
mod features;
mod form;
mod guesses;
mod iteration;
mod loop_id;
mod machine;
mod model;
mod pressure;
mod price;
mod problem;
mod region;
mod traffic;
mod usage;

pub use calibrate::calibrate;
pub use estimate::{Additive, Bounds};
pub use features::{Features, Profile};
pub use guesses::Guesses;
pub use loop_id::LoopId;
pub use machine::{Architecture, Machine, TargetError, Unit, VectorUnit, suggest};
pub use model::{Bottleneck, CostModel, Estimate, Estimator, ModelError, Setting};
pub use problem::{Problem, Sketch};
