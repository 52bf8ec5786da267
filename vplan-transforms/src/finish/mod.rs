//! Takes an abstract plan to one that the host can emit.

pub(crate) mod legalize;
pub(crate) mod lower;
mod split;
pub(crate) mod unroll;
