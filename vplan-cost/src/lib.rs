//! The cost model and target descriptions of the vplan loop vectorizer.

mod calibrate;
mod chain;
mod count;
mod estimate;
mod form;
mod machine;
mod model;
mod pressure;
mod price;
mod problem;
mod region;
mod traffic;
mod trip;
mod usage;

pub use calibrate::calibrate;
pub use estimate::{Additive, Bounds};
pub use machine::{Machine, TargetError, Unit, suggest};
pub use model::{Bottleneck, CostModel, Estimate, Estimator, Setting};
pub use problem::{Problem, Sketch};
