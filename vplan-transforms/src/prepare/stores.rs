//! Makes one store of those that the arms of a branch make to the same address.
//!
//! ```text
//! store %p, %x, mask %c      =>    %v = select !%c, %y, %x
//! store %p, %y, mask !%c           store %p, %v
//! ```

use vplan_core::analysis::may_alias;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Recipe, Value};

use crate::access_facts;
use crate::address::Extent;
use crate::analysis::truth::{always_one_of, never_both};

/// The most stores that wait for a partner at a time.
const MAX_WAITING: usize = 32;

pub(super) fn merge_stores(plan: &mut Plan) {
    for block in plan.blocks().collect::<Vec<_>>() {
        // The masked stores that could be put off until here.
        let mut waiting: Vec<Value> = Vec::new();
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
            let is_partner = |&earlier: &Value| {
                let place =
                    |store: &Recipe| (store.address(), store.stored().map(|x| plan.ty(x)), store.class);
                place(recipe) == place(&plan[earlier])
            };
            if let Some(position) = waiting.iter().position(is_partner) {
                merge(plan, waiting.remove(position), value);
            }
            let own = Extent::of(plan, &plan[value]);
            waiting.retain(|&earlier| {
                let extents = own.as_ref().zip(Extent::of(plan, &plan[earlier]));
                extents.is_some_and(|(own, other)| own.is_apart_from(&other))
                    || !may_alias(plan, earlier, value)
                    || never_both(plan, plan[earlier].mask, plan[value].mask)
            });
            if plan[value].op == Op::Store && plan[value].mask.is_some() && waiting.len() < MAX_WAITING {
                waiting.push(value);
            }
        }
    }
}

fn merge(plan: &mut Plan, earlier: Value, later: Value) {
    let (first, mut both) = (plan[earlier].clone(), plan[later].clone());
    if let Some((second, first_mask)) = both.mask.zip(first.mask) {
        let is_certain = always_one_of(plan, &[first.mask, both.mask]);
        let mut b = Builder::before(plan, later);
        let stored = b.select(second, both.second(), first.second());
        both = both.with_second(stored);
        both.mask = (!is_certain).then(|| b.binary(Binary::Or, first_mask, second));
        access_facts::merge(&mut both, &first);
        plan.replace(later, both);
    }
    plan.erase(earlier);
}
