//! Analyses of a plan, the same for every host.

mod alias;
mod cfg;
mod loops;

pub use alias::{may_alias, origins, root};
pub use cfg::Cfg;
pub use loops::{Loop, LoopId, Loops};
