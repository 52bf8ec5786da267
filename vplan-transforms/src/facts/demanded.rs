//! The low bits of an integer that its users look at.

use vplan_core::{Binary, Cast, Op, Plan, Unary, Value};

use super::Ranges;
use crate::pattern::{Pattern, and, any, shl, uint};

/// How many low bits of its operand at `position` the recipe `user` needs, to give its own low `bits`.
pub(crate) fn demanded_bits(
    plan: &Plan,
    ranges: &mut Ranges,
    user: Value,
    position: usize,
    bits: u32,
) -> u32 {
    use Binary::*;
    match plan[user].op {
        Op::Binary(Shl | LShr | AShr) if position == 1 => 64,
        _ if let Some((_, by)) = shl(any, uint).of(plan, user) => bits.saturating_sub(by.min(64) as u32),
        _ if let Some((_, kept)) = and(any, uint).of(plan, user) => bits.min(64 - kept.leading_zeros()),
        Op::Binary(LShr | AShr) => {
            let [_, by] = plan[user].unpack();
            bits + ranges.read(plan, by, false).high.min(64) as u32
        }
        // A carry only ever moves up.
        Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl) | Op::Scan(Add | And | Or | Xor) => bits,
        Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt) | Op::Unary(Unary::Freeze) => bits,
        Op::Select | Op::Phi | Op::Splice | Op::Reverse | Op::Interleave | Op::Deinterleave(_) => bits,
        Op::Shuffle(_) | Op::Concat => bits,
        _ => 64,
    }
}
