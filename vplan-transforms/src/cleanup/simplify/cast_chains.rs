//! Makes one integer cast, or none, of two.
//!
//! ```text
//! %w = zext i64 %x:i8    =>    %n = zext i32 %x
//! %n = trunc i32 %w
//! ```

use vplan_core::{Cast, Emit, Op, Recipe, Value};

use crate::copy::{Out, Reducer};

#[derive(Clone, Copy)]
pub(super) struct CastChains;

impl Reducer for CastChains {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        use Cast::*;
        let Op::Cast(second) = recipe.op else { return None };
        let inner = &out.plan()[recipe.operands[0]];
        let (&Op::Cast(first), &[x]) = (&inner.op, &inner.operands[..]) else { return None };
        let is_one_cast =
            matches!((first, second), (ZExt, ZExt | SExt | Trunc) | (SExt, SExt | Trunc) | (Trunc, Trunc));
        is_one_cast.then(|| out.resize(x, recipe.ty, first == SExt))
    }
}
