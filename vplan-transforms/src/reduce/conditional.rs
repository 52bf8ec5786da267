//! Turns a select between two ways along a chain into masks on their links, which straightens the
//! chain. If-conversion leaves such selects.
//!
//! ```text
//! %t = add %s0, %a                    %t = add %s0, %a mask(%c)
//! %f = sub %s0, %b              =>    %n = xor %c, true
//! %s1 = select %c, %t, %f             %s1 = sub %t, %b mask(%n)
//! ```

use vplan_core::analysis::Link;
use vplan_core::{Builder, Emit, Op, Plan, Value};

use super::cycles::{Values, for_each_header_phi};

pub(super) fn fold_conditional_links(plan: &mut Plan) {
    if !plan.all_recipes().any(|(_, recipe)| matches!(recipe.op, Op::Select)) {
        return;
    }
    for_each_header_phi(plan, None, |plan, header| {
        let cycle = header.cycle(plan);
        let mut selects: Vec<Value> =
            cycle.iter().copied().filter(|&link| plan[link].op == Op::Select).collect();
        // A select can be folded only after those in its arms. The cycle lists most of them later.
        loop {
            let before = selects.len();
            selects.reverse();
            selects.retain(|&select| fold(plan, select, &cycle).is_none());
            if selects.len() == before {
                break;
            }
        }
    });
}

fn fold(plan: &mut Plan, select: Value, cycle: &Values) -> Option<()> {
    let &[condition, yes, no] = &plan[select].operands[..] else { return None };
    let ((fork, taken), (other_fork, skipped)) = (arm(plan, yes, cycle), arm(plan, no, cycle));
    if fork != other_fork || cycle.contains(&condition) || !cycle.contains(&fork) {
        return None;
    }
    let mut running = fork;
    for (links, holds) in [(taken, true), (skipped, false)] {
        for (link, term) in links.into_iter().rev() {
            let mut b = Builder::before(plan, select);
            let mask = if holds { condition } else { b.not(condition) };
            let mask = b.nest_masks(Some(mask), b.plan()[link].mask);
            plan.move_before(link, select);
            plan.replace(link, plan[link].retyped(plan.ty(link), &[running, term]).with_mask(mask));
            running = link;
        }
    }
    plan.replace_all_uses(select, running);
    plan.erase(select);
    Some(())
}

/// Walks up from `value` over the links that nothing else uses. Returns where that ends, and each
/// link on the way with the term that it takes in.
fn arm(plan: &Plan, mut value: Value, cycle: &Values) -> (Value, Vec<(Value, Value)>) {
    let mut links = Vec::new();
    while let Some(link) = Link::of(&plan[value], |operand| cycle.contains(&operand))
        && plan.users(value).len() == 1
    {
        links.push((value, link.term));
        value = link.running;
    }
    (value, links)
}
