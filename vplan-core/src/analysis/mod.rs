//! Analyses of a plan, the same for every host.

mod alias;
mod cfg;
mod link;
mod loops;

pub use alias::{may_alias, origins, root};
pub use cfg::Cfg;
pub use link::{Link, step};
pub use loops::{Loop, LoopId, Loops};
