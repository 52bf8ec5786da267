//! Makes one store of those that the arms of a branch make to the same address.
//!
//! ```text
//! store %p, %x, mask %c      =>    %v = select !%c, %y, %x
//! store %p, %y, mask !%c           store %p, %v
//! ```

use vplan_core::analysis::may_alias;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Value};

use crate::access_facts;
use crate::analysis::condition::Condition;

/// The most stores that wait for a partner at a time.
const MAX_WAITING: usize = 16;

/// A masked store that could be put off until here.
struct Waiting {
    store: Value,
    /// It takes place if one of these holds.
    cases: Vec<Condition>,
}

pub(super) fn merge_stores(plan: &mut Plan) {
    for block in plan.blocks().collect::<Vec<_>>() {
        let mut waiting: Vec<Waiting> = Vec::new();
        let mut next = plan.recipes(block).next();
        while let Some(value) = next {
            next = plan.next(value);
            let recipe = &plan[value];
            let is_plain = |&input: &Value| !plan.ty(input).is_vector();
            if !(recipe.reads_memory() || recipe.has_effect())
                || (waiting.is_empty() && recipe.mask.is_none())
            {
                continue;
            }
            if !recipe.is_access()
                || recipe.flags.contains(Flags::MAY_TRAP)
                || !recipe.inputs().all(|x| is_plain(&x))
            {
                waiting.clear();
                continue;
            }
            let mut cases = vec![Condition::of_mask(plan, recipe.mask)];
            let is_partner = |earlier: &Waiting| {
                let (this, that) = (&recipe.operands, &plan[earlier.store].operands);
                recipe.op == Op::Store
                    && this[0] == that[0]
                    && plan.ty(this[1]) == plan.ty(that[1])
                    && recipe.class == plan[earlier.store].class
            };
            if let Some(position) = waiting.iter().position(is_partner) {
                let earlier = waiting.remove(position);
                cases.extend(earlier.cases);
                merge(plan, earlier.store, value, Condition::cover_all(&cases));
            }
            waiting.retain(|earlier| {
                let is_exclusive = |own: &Condition| cases.iter().all(|case| case.excludes(own));
                earlier.cases.iter().all(is_exclusive) || !may_alias(plan, earlier.store, value)
            });
            if plan[value].op == Op::Store && plan[value].mask.is_some() && waiting.len() < MAX_WAITING {
                waiting.push(Waiting { store: value, cases });
            }
        }
    }
}

fn merge(plan: &mut Plan, earlier: Value, later: Value, is_certain: bool) {
    let (first, mut both) = (plan[earlier].clone(), plan[later].clone());
    if let Some((second, first_mask)) = both.mask.zip(first.mask) {
        let mut b = Builder::before(plan, later);
        let stored = b.select(second, both.second(), first.second());
        both = both.with_second(stored);
        both.mask = (!is_certain).then(|| b.binary(Binary::Or, first_mask, second));
        access_facts::merge(&mut both, &first);
        plan.replace(later, both);
    }
    plan.erase(earlier);
}
