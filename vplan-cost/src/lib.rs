//! The cost model and target descriptions of the vplan loop vectorizer.

mod problem;

pub use problem::{Problem, Sketch};
