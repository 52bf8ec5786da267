//! The copying pass, which builds an output plan from an input plan through a stack of reducers.
//!
//! Blocks are copied in reverse postorder, so a recipe's operands are copied before it is. Each
//! recipe takes this way, and stops at the first hook that answers:
//!
//! ```text
//! on_input, top to bottom  ->  forwarder  ->  on_output, top to bottom  ->  output plan
//!     sees an `Old`          maps operands        sees a `Recipe`
//! ```
//!
//! An input recipe is an [`Old`] and an output recipe a [`Value`](vplan_core::Value), so that one
//! cannot be used for the other. The pass by itself leaves out dead recipes, blocks that are no
//! longer reached and phis that choose nothing, and joins blocks that always run together.
//!
//! ```
//! use vplan_core::{Binary, Builder, Emit, Op, Plan, Recipe, Type, Value};
//! use vplan_transforms::copy::{Out, Reducer, copy};
//!
//! /// `x + x` becomes `x << 1`.
//! struct Doubling;
//!
//! impl Reducer for Doubling {
//!     fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
//!         let (Op::Binary(Binary::Add), &[x, y]) = (&recipe.op, &recipe.operands[..]) else { return None };
//!         (x == y && recipe.mask.is_none() && recipe.ty.bits() > 1).then(|| out.binary_int(Binary::Shl, x, 1))
//!     }
//! }
//!
//! let mut plan = Plan::new("double");
//! let (x, entry) = (plan.add_param(Type::I32), plan.entry());
//! let mut b = Builder::at_end(&mut plan, entry);
//! let twice = b.binary(Binary::Add, x, x);
//! b.ret(&[twice]);
//!
//! let plan = copy(&plan, Doubling);
//! let first = plan.recipes(plan.entry()).next().unwrap();
//! assert_eq!(plan[first].op, Op::Binary(Binary::Shl));
//! ```

mod forwarder;
mod input;
mod output;
mod reducer;

pub use forwarder::copy;
pub(crate) use input::Input;
pub use input::{Old, OldBlock};
pub use output::Out;
pub use reducer::{Fixpoint, Reducer, Stack, Values};
