//! The low bits of an integer that are zero, even where a loop computes it.

use vplan_core::{Binary, Op, Plan, Value};

use super::Known;

/// How many values are looked at for the low bits of one.
const MAX_SEEN: usize = 24;

/// How many low bits of `value` are zero, up to 64, unless it is poison.
pub(crate) fn trailing_zeros(plan: &Plan, value: Value) -> u32 {
    search(plan, value, &mut Vec::new())
}

/// Goes through phis too. By induction, a value that has been `seen` has as many as all that it is made of.
fn search(plan: &Plan, value: Value, seen: &mut Vec<Value>) -> u32 {
    if seen.contains(&value) {
        return u64::BITS;
    }
    seen.push(value);
    match plan[value].op {
        Op::Phi | Op::Binary(Binary::Add | Binary::Sub)
            if seen.len() < MAX_SEEN && plan[value].mask.is_none() =>
        {
            plan[value].operands.iter().map(|&part| search(plan, part, seen)).min().unwrap_or(0)
        }
        _ if plan.ty(value).is_int() => Known::of(plan, value).zeros.trailing_ones(),
        _ => 0,
    }
}
