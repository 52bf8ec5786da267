//! Plans, recipes, types, and the means to build and edit them.

mod algebra;
mod builder;
mod edges;
mod facts;
mod flags;
mod links;
mod op;
mod phi;
mod plan;
mod recipe;
mod shuffle;
mod structured;
mod table;
mod types;

pub use builder::{Builder, Emit};
pub use facts::{AliasClass, ByteOrder, DataLayout, Hints, ParamFacts, Source};
pub use flags::Flags;
pub use op::{Binary, Cast, Effects, Op, Opaque, Partial, Predicate, Ternary, Unary, Variant};
pub use phi::PhiKind;
pub use plan::{Block, Plan, Value};
pub use recipe::{Operands, Recipe};
pub use shuffle::ShuffleKind;
pub use table::{BlockMap, SideTable, Stamp, ValueMap, ValueSet};
pub use types::{Lanes, Scalar, Scale, Type, sign_extend, truncate};
