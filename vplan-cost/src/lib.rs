//! The cost model and target descriptions of the vplan loop vectorizer.

mod chain;
mod count;
mod estimate;
mod machine;
mod model;
mod pressure;
mod price;
mod problem;
mod region;
mod trip;
mod usage;

pub use estimate::{Additive, Bounds};
pub use machine::{Machine, TargetError, Unit, suggest};
pub use model::{Bottleneck, CostModel, Estimate, Estimator, Setting};
pub use problem::{Problem, Sketch};
