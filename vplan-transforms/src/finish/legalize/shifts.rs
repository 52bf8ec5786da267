//! Rewrites shifts whose count differs by lane, for a host that shifts all lanes by one count.
//!
//! ```text
//! %r = shl <8 x i16> %x, %n    =>    %by1 = select (%n & 1 == 0), %x, (shl %x, 1)
//!                                    %by2 = select (%n & 2 == 0), %by1, (shl %by1, 2)
//!                                    …
//! ```

use vplan_core::{Binary, Emit, Op, Predicate, Recipe, Target, Value};

use crate::copy::{Out, Reducer};
use crate::lanes;

/// Lanes this wide are few enough to shift one by one.
const WIDE_LANE: u32 = 32;

#[derive(Clone, Copy)]
pub(super) struct Shifts<'a>(pub(super) &'a dyn Target);

impl Reducer for Shifts<'_> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let Op::Binary(op @ (Binary::Shl | Binary::LShr | Binary::AShr)) = recipe.op else { return None };
        let (ty, length) = (recipe.ty, recipe.ty.fixed_lanes()?);
        let [x, counts] = recipe.unpack();
        let known = match &out.plan()[counts].op {
            _ if ty.is_bool() => return Some(x),
            Op::Poison => return Some(counts),
            Op::Const(_) | Op::Splat => return None,
            Op::ConstVector(known) => Some(known.clone()),
            _ => None,
        };
        if let Some(known) = &known
            && op == Binary::Shl
            && self.0.supports(&Op::Binary(Binary::Mul), ty, ty)
        {
            let power =
                |count: &Option<u64>| count.filter(|&count| count < ty.bits().into()).map(|count| 1 << count);
            let factors = lanes::constant(out, ty, known.iter().map(power));
            return Some(out.binary(Binary::Mul, x, factors));
        }
        if ty.bits() >= WIDE_LANE {
            let blank = out.poison(ty);
            return Some((0..length).fold(blank, |result, lane| {
                let count = match &known {
                    Some(known) => out.constant(ty.element(), known[lane as usize].unwrap_or(0)),
                    None => out.extract_at(counts, lane),
                };
                let one = out.extract_at(x, lane);
                let shifted = out.binary(op, one, count);
                out.insert_at(result, shifted, lane)
            }));
        }
        Some((0..ty.bits().next_power_of_two().ilog2()).map(|bit| 1 << bit).fold(x, |x, step| {
            let bit = out.binary_int(Binary::And, counts, step);
            let (stays, shifted) = (out.compare_int(Predicate::Eq, bit, 0), out.binary_int(op, x, step));
            out.select(stays, x, shifted)
        }))
    }
}
