//! Notes that a loop which counts to `n & 3`, or from `n & -4` to `n`, is the remainder of an
//! unrolled one, and runs briefly.
//!
//! ```text
//! %left = and %n, 3                     %left = and %n, 3
//! loop:                           =>    loop: trips 2
//!   %i = phi %left, (sub %i, 1)           %i = phi %left, (sub %i, 1)
//! ```

use vplan_core::analysis::Loops;
use vplan_core::{Plan, Value};

use super::Shape;
use super::counted::CountedExit;
use crate::analysis::polynomial::{Atom, Monomial};
use crate::pattern::{Pattern, and, any, int};

/// The most iterations in a remainder, which is one of a loop unrolled by 8.
const MAX_REMAINDER: i64 = 7;

/// Does so for the innermost loops of a canonical plan. Only hints change.
pub fn expect_short_remainders(plan: &mut Plan, loops: &Loops) {
    if !plan.all_recipes().any(|(value, _)| and(any, int).matches(plan, value)) {
        return;
    }
    for id in loops.ids() {
        if let Some(most) = Shape::of(plan, loops, id).and_then(|shape| most_iterations(plan, shape)) {
            plan.hints_mut(loops[id].header).expected_trips.get_or_insert(most.div_ceil(2));
        }
    }
}

fn most_iterations(plan: &Plan, shape: Shape<'_>) -> Option<u32> {
    let masked = |value: Value| and(any, int).of(plan, value);
    let multiple = |(monomial, times): &(Monomial, i64)| match monomial[..] {
        [Atom::Invariant { value, .. }] => Some((value, *times as u64)),
        _ => None,
    };
    let most = |exit: CountedExit| {
        let terms: Vec<_> = exit.distance().terms().iter().map(multiple).collect::<Option<_>>()?;
        let most = match terms[..] {
            [(count, each)] if each == exit.step => masked(count)?.1,
            // From `n & -4` to `n`. The mask may lack the sign bit.
            [(a, each), (b, _)] => {
                let (all, whole) = if each == exit.step { (a, b) } else { (b, a) };
                let (of, mask) = masked(whole)?;
                (of == all && mask.count_ones() > 16).then(|| (1 << mask.trailing_zeros()) - 1)?
            }
            _ => return None,
        };
        (1..=MAX_REMAINDER).contains(&most).then_some(most as u32)
    };
    CountedExit::all(plan, shape).into_iter().flatten().find_map(most)
}
