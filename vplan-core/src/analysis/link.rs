//! One step along a chain, from a running value to the next.

use crate::{Binary, Op, Recipe, Value};

/// How a recipe takes one term into a running value. Every walk along a reduction chain takes its
/// steps by this.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Link {
    /// The operand that is on the chain.
    pub running: Value,
    /// The other one.
    pub term: Value,
    /// The operation of the reduction: a subtraction counts as an addition.
    pub op: Binary,
    /// Whether it is such a subtraction.
    pub subtracts: bool,
}

impl Link {
    /// Reads `recipe` as a link, if it [reduces](Binary::reduces) and just one operand `is_running`.
    pub fn of(recipe: &Recipe, is_running: impl Fn(Value) -> bool) -> Option<Self> {
        let (&Op::Binary(op), &[x, y]) = (&recipe.op, &recipe.operands[..]) else { return None };
        // An inactive lane keeps the first operand, so under a mask that must be the running one.
        let commutes = recipe.mask.is_none() && (op.is_commutative() || op.is_reorderable(recipe.flags));
        let (running, term) = match (is_running(x), is_running(y)) {
            (true, false) => (x, y),
            (false, true) if commutes => (y, x),
            _ => return None,
        };
        let (op, subtracts) = match op {
            Binary::Sub => (Binary::Add, true),
            Binary::FSub => (Binary::FAdd, true),
            op => (op, false),
        };
        op.reduces().then_some(Self { running, term, op, subtracts })
    }
}

/// The amount by which `next` moves the integer or address `phi` in every lane, and the number
/// that it is multiplied by. If the amount is invariant, the phi is an induction.
pub fn step(next: &Recipe, phi: Value) -> Option<(Value, i64)> {
    if let Op::PtrAdd(scale) = next.op {
        return (next.first() == phi).then(|| (next.index(), scale as i64));
    }
    let link = Link::of(next, |operand| operand == phi).filter(|link| link.op == Binary::Add)?;
    next.mask.is_none().then_some((link.term, if link.subtracts { -1 } else { 1 }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Plan;

    #[test]
    fn the_running_value_comes_second_only_where_operands_may_change_places() {
        let plan: Plan = "func @f(i32 %s, i32 %x, i1 %m) {
              %sum = add %x, %s
              %difference = sub %s, %x
              %reversed = sub %x, %s
              %masked = add %x, %s mask(%m)
              %doubled = add %s, %s
              return %sum, %difference, %reversed, %masked, %doubled
            }"
        .parse()
        .unwrap();
        let params: Vec<Value> = plan.params().collect();
        let results: [Value; 5] = plan[plan.terminator(plan.entry()).unwrap()].unpack();
        let steps = results.map(|next| step(&plan[next], params[0]));
        assert_eq!(steps, [Some((params[1], 1)), Some((params[1], -1)), None, None, None]);
    }
}
