//! Makes the terms of a partial reduction as many bits as its sums, so that both split alike.
//!
//! ```text
//! %s1 = partial-reduce sdot <4 x i32> %s0, <16 x i16> %x, %y
//!     =>    %t  = partial-reduce sdot %s0, <8 x i16> %x0, %y0
//!           %s1 = partial-reduce sdot %t, <8 x i16> %x1, %y1
//! ```

use vplan_core::{Emit, Op, Recipe, Value};

use crate::copy::{Out, Reducer};
use crate::lanes;

#[derive(Clone, Copy)]
pub(super) struct PartialSums;

impl Reducer for PartialSums {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let (&Op::Partial(term), &[sums, x, y]) = (&recipe.op, &recipe.operands[..]) else { return None };
        let (ty, given) = (recipe.ty, out.ty(x).fixed_lanes()?);
        let wanted = ty.fixed_lanes()? * ty.bits() / out.ty(x).bits();
        if given == wanted {
            return None;
        }
        let zero = out.constant(out.ty(x), 0);
        Some((0..given).step_by(wanted as usize).fold(sums, |sums, first| {
            let positions: lanes::Positions = (first..first + wanted).map(|at| Some(at.min(given))).collect();
            let [x, y] = [x, y].map(|terms| out.shuffle(terms, zero, &positions));
            out.op(Op::Partial(term), ty, &[sums, x, y])
        }))
    }
}
