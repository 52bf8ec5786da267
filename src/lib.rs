//! A loop vectorizer for compilers that have none.
//!
//! A host describes its scalar loop as a [`Plan`](ir::Plan), a [`Planner`] rewrites that plan for a
//! [`Machine`], and the host emits the result one recipe at a time. The [`Report`] says what became
//! of each loop, and why.
//!
//! ```
//! use vplan::ir::{Binary, Builder, Emit, Plan, Type};
//! use vplan::{Machine, Planner};
//!
//! // The sum of x[0..n].
//! let mut plan = Plan::new("sum");
//! let (x, n, entry) = (plan.add_param(Type::PTR), plan.add_param(Type::I64), plan.entry());
//! let mut b = Builder::at_end(&mut plan, entry);
//! let zero = b.int(Type::I32, 0);
//! let total = b.counted_loop(n, &[zero], |b, i, sum| {
//!     let address = b.ptr_add(x, i, 4);
//!     let element = b.load(Type::I32, address);
//!     vec![b.binary(Binary::Add, sum[0], element)]
//! });
//! b.ret(&total);
//!
//! let report = Planner::new(Machine::load("x86-64-v3")?).vectorize(&mut plan);
//! assert!(report.changed());
//! println!("{report}{plan}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | build, read, print, verify or interpret plans | [`ir`] |
//! | force a factor, a tail strategy or another choice | [`Options`] |
//! | say what a back end can emit | [`ir::Target`], [`Planner::with_target`], [`ir::verify_for`] |
//! | run one transform, or add your own | [`transforms::Pipeline`], [`Planner::with_pass`] |
//! | describe a machine, or replace the cost model | [`cost`] |
//!
//! The crates `vplan-cranelift` and `vplan-llvm` do the describing and emitting for those hosts.
//! `docs/embedding.md` is the guide for any other.

mod check;
mod decide;
mod decisions;
mod external;
pub mod json;
#[cfg(feature = "log")]
mod log;
mod options;
mod pipeline;
mod planner;
mod report;
mod search;
mod space;

pub use check::{Checked, Miscompile};
pub use decisions::{Decisions, DecisionsError};
pub use external::Program;
#[cfg(feature = "log")]
pub use log::log_from_environment;
pub use options::{Goal, Model, OptionError, Options, Overrides, Packing};
pub use pipeline::BlockReport;
pub use planner::{Planner, Stage, Step};
pub use report::{Candidate, LoopReport, Note, RecipeCost, Remark, Report};
pub use vplan_core as ir;
pub use vplan_cost as cost;
pub use vplan_cost::{Features, LoopId, Machine};

pub mod transforms {
    //! The plan-to-plan transforms, to run one by one, and the means to write more.

    pub use vplan_transforms::{BODY, CHAIN, COMBINE, PREPARE, SKELETON, TIDY};
    pub use vplan_transforms::{Context, FINISH, FIT, Pass, copy, passes, pattern, worth_importing};
    pub use vplan_transforms::{Outcome, PassError, Pipeline, Transform};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/reducers.md")]
struct ReducerGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/cost-model.md")]
struct CostModelGuide;
