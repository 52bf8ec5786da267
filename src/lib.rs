//! A loop vectorizer.

mod decide;
mod decisions;
mod options;
mod pipeline;
mod planner;
mod report;
mod space;

pub use decisions::{Decisions, DecisionsError};
pub use options::{Goal, Model, OptionError, Options, Overrides};
pub use planner::{Planner, Stage, Step};
pub use report::{Candidate, Features, LoopId, LoopReport, Note, RecipeCost, Remark, Report};
pub use vplan_core as ir;
pub use vplan_cost as cost;
pub use vplan_cost::Machine;
pub use vplan_transforms as transforms;
