//! Keeps the running minimum or maximum of narrow numbers in narrow lanes.
//!
//! ```text
//! %m = phi <vf x i32> -2147483648, %n                 %m = phi <vf x i8> 0, %n
//! %n = smax %m, (zext %x)                       =>    %n = umax %m, %x
//! %r = reduce smax %start, %n                         %r = smax %start, (zext (reduce umax 0, %n))
//! ```

use vplan_core::analysis::Link;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Recipe, Value};

use super::{supersede, vector_recipes};
use crate::cleanup::remove_dead_recipes;
use crate::facts::{Range, Ranges};
use crate::pattern::{Pattern, any, extended};
use crate::skeleton::is_header_mask;

pub(super) fn narrow_extrema(plan: &mut Plan) {
    let (mut ranges, stamp) = (Ranges::default(), plan.stamp());
    for phi in vector_recipes(plan, |recipe| recipe.op == Op::Phi && recipe.ty.is_int()) {
        narrow(plan, &mut ranges, phi);
    }
    if plan.stamp() != stamp {
        remove_dead_recipes(plan, &[]);
    }
}

fn narrow(plan: &mut Plan, ranges: &mut Ranges, phi: Value) -> Option<()> {
    use Binary::*;
    let link = plan.users(phi).find(|&user| matches!(plan[user].op, Op::Binary(_)))?;
    let Link { op: op @ (SMin | SMax | UMin | UMax), term, .. } = Link::of(&plan[link], |x| x == phi)? else {
        return None;
    };
    let mask = plan[link].mask;
    let (term, signed) = extended(any).of(plan, term).filter(|&(term, _)| !plan.ty(term).is_bool())?;
    let keeps = |&user: &Value| plan[user].op == Op::Select && plan[user].operands[1..] == [link, phi];
    let select = plan.users(link).find(keeps);
    let next = select.unwrap_or(link);
    let [(entry, starts), (latch, _)] = match plan[phi].incoming().collect::<Vec<_>>()[..] {
        [a, b] | [b, a] if b.1 == next => [a, b],
        _ => return None,
    };
    let first = plan.as_const(starts)?;
    let is_total = |&user: &Value| {
        let adds_nothing =
            |start| [op.identity(plan.ty(phi), Flags::empty()), plan.as_const(start)].contains(&Some(first));
        plan[user].op == Op::Reduce(op) && plan[user].mask.is_none() && adds_nothing(plan[user].start())
    };
    let totals: Vec<Value> = plan.users(next).filter(is_total).collect();
    let selects = usize::from(select.is_some());
    let is_private = plan.users(phi).len() == 1 + selects
        && plan.users(next).len() == 1 + totals.len()
        && (next == link || plan.users(link).len() == 1);

    // If no lane takes a term, the narrow identity must lose to the start.
    let (ty, is_min, by_sign) = (plan.ty(term), matches!(op, SMin | UMin), matches!(op, SMin | SMax));
    let terms = Range::full(ty.bits(), signed);
    let identity_loses = totals.iter().all(|&total| {
        let start = ranges.read(plan, plan[total].start(), by_sign);
        if is_min { start.high <= terms.high } else { start.low >= terms.low }
    });
    // Under the header mask alone, the first lane always takes one.
    let may_take_none =
        mask.is_some() || select.is_some_and(|select| !is_header_mask(plan, plan[select].first()));
    (is_private && (identity_loses || !may_take_none)).then_some(())?;

    let (narrow_op, _) = terms.narrow_extremum(op, ty.bits())?;
    let identity = narrow_op.identity(ty, Flags::empty())?;
    let identities = plan.constant(ty, identity);
    let running = Builder::before(plan, phi).phi(ty, &[(entry, identities)]);
    let mut b = Builder::before(plan, next);
    let mut updated = b.emit(Recipe::new(Op::Binary(narrow_op), ty, &[running, term]).with_mask(mask));
    if let Some(select) = select {
        updated = b.select(b.plan()[select].condition(), updated, running);
    }
    plan.add_incoming(running, latch, updated);
    for total in totals {
        let mut b = Builder::before(plan, total);
        let (start, identity) = (b.plan()[total].start(), b.constant(ty.element(), identity));
        let best = b.reduce(narrow_op, identity, updated, Flags::empty());
        let best = b.resize(best, b.ty(start), signed);
        let best = b.binary(op, start, best);
        supersede(plan, total, best);
    }
    Some(())
}
