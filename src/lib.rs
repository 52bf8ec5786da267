//! A loop vectorizer.

pub use vplan_core as ir;
pub use vplan_cost as cost;
pub use vplan_transforms as transforms;
