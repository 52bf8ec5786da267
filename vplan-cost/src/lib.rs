//! The cost model and target descriptions of the vplan loop vectorizer.

mod machine;
mod model;
mod problem;

pub use machine::{Machine, TargetError, Unit, suggest};
pub use model::{Bottleneck, CostModel, Estimate, Estimator, Setting};
pub use problem::{Problem, Sketch};
