//! Makes one load of those that the arms of a branch make from the same address.
//!
//! ```text
//! %x = load %p, mask %c             %either = or %c, %d
//! %y = load %p, mask %d       =>    %x = load %p, mask %either
//! %r = select %c, %x, %y            %r = select %c, %x, %x
//! ```

use vplan_core::analysis::may_alias;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Value, ValueMap};

use crate::access_facts;

/// The most loads that wait for a partner at a time.
const MAX_WAITING: usize = 16;
/// The longest chain of recipes that is moved up so that a mask is ready in time.
const MAX_DEPTH: u32 = 6;

pub(super) fn merge_loads(plan: &mut Plan) {
    for block in plan.blocks().collect::<Vec<_>>() {
        if plan.recipes(block).filter(|&value| is_plain_masked_load(plan, value)).nth(1).is_none() {
            continue;
        }
        let recipes: Vec<Value> = plan.recipes(block).collect();
        let mut order = Order(recipes.iter().copied().zip(0..).collect());
        let mut waiting: Vec<Value> = Vec::new();
        for value in recipes {
            let recipe = &plan[value];
            if is_plain_masked_load(plan, value) {
                let mask = recipe.mask.expect("it is masked");
                let partner = waiting.iter().copied().find(|&earlier| {
                    (plan[earlier].address(), plan.ty(earlier)) == (recipe.address(), recipe.ty)
                        && access_facts::speaks_for(&plan[earlier], recipe)
                        && order.can_raise(plan, mask, earlier, MAX_DEPTH)
                });
                match partner {
                    Some(earlier) => {
                        order.raise(plan, mask, earlier);
                        merge(plan, earlier, value);
                    }
                    None => waiting.extend((waiting.len() < MAX_WAITING).then_some(value)),
                }
            } else if recipe.op == Op::Store && !recipe.flags.contains(Flags::MAY_TRAP) {
                waiting.retain(|&load| !may_alias(plan, load, value));
            } else if recipe.has_effect() {
                waiting.clear();
            }
        }
    }
}

fn is_plain_masked_load(plan: &Plan, value: Value) -> bool {
    plan[value].op == Op::Load
        && plan[value].mask.is_some()
        && (plan[value].flags - Flags::READONLY - Flags::NONTEMPORAL).is_empty()
}

/// Where each recipe of a block stands. One that has been moved up shares the place of its anchor.
struct Order(ValueMap<u32>);

impl Order {
    fn is_after(&self, value: Value, anchor: Value) -> bool {
        value == anchor || self.0.get(value).is_some_and(|&place| place > self.0[anchor])
    }

    fn can_raise(&self, plan: &Plan, value: Value, anchor: Value, depth: u32) -> bool {
        !self.is_after(value, anchor)
            || (depth > 0
                && plan.is_speculatable(value)
                && plan[value].inputs().all(|input| self.can_raise(plan, input, anchor, depth - 1)))
    }

    /// Moves `value`, with all that it needs, to before `anchor`.
    fn raise(&mut self, plan: &mut Plan, value: Value, anchor: Value) {
        if self.is_after(value, anchor) {
            plan[value].clone().inputs().for_each(|input| self.raise(plan, input, anchor));
            plan.move_before(value, anchor);
            self.0.insert(value, self.0[anchor]);
        }
    }
}

fn merge(plan: &mut Plan, earlier: Value, later: Value) {
    let (mut both, second) = (plan[earlier].clone(), plan[later].clone());
    let masks = both.mask.zip(second.mask);
    both.mask = masks.map(|(first, second)| Builder::before(plan, earlier).binary(Binary::Or, first, second));
    access_facts::merge(&mut both, &second);
    plan.replace(earlier, both);
    plan.replace_all_uses(later, earlier);
    plan.erase(later);
}
