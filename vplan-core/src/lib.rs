//! The plan IR of the vplan loop vectorizer.
//!
//! A [`Plan`] is a function in SSA form. The same IR holds a host's scalar loop, the abstract
//! vector loop whose width is still a symbol, and the concrete code that a host emits.
//!
//! ```
//! use vplan_core::{Binary, Builder, Emit, Plan, Type};
//!
//! let mut plan = Plan::new("double");
//! let x = plan.add_param(Type::I32);
//! let entry = plan.entry();
//! let mut b = Builder::at_end(&mut plan, entry);
//! let twice = b.binary(Binary::Add, x, x);
//! b.ret(&[twice]);
//! assert_eq!(plan.users(x).count(), 2);
//! ```

pub mod analysis;
pub mod check;
mod choice;
pub mod dot;
pub mod eval;
pub mod interp;
mod ir;
mod refusal;
mod target;
pub mod text;
mod verify;

pub use choice::{Choice, Placement, ReduceForm, Regrouping, Tail};
pub use ir::*;
pub use refusal::{Reason, Refusal};
pub use target::{AccessForm, Feature, Target, float_promises};
pub use verify::{Invariant, VerifyError, can_emit, holds_type, verify, verify_for};
