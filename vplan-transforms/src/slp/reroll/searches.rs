//! Tests all the fields of the records at once, where a search ends at the first that passes a like test.
//!
//! ```text
//! %hits = or (ne %a0, %b0), (ne %a1, %b1)          %hits = ne <vf*2 x i8> %a, %b
//! %any = reduce or false, %hits               =>   %any = reduce or false, %hits
//! %at = first-active-lane %hits                    %at = udiv (first-active-lane %hits), 2
//! ```

use vplan_core::{Binary, Builder, Emit, Op, Plan, Recipe, Regrouping, Value};

use crate::combine::{supersede, vector_recipes};
use crate::pattern::{Pattern, and, any, or};
use crate::skeleton::is_header_mask;
use crate::slp::collapse::collapsed;
use crate::slp::fields::in_field_order;

pub(super) fn reroll_searches(plan: &mut Plan, regrouping: Regrouping) {
    let is_logic =
        |recipe: &Recipe| matches!(recipe.op, Op::Binary(Binary::Or | Binary::And)) && recipe.ty.is_bool();
    for hits in vector_recipes(plan, is_logic) {
        let users: Vec<Value> = plan.users(hits).collect();
        let asks = |&user: &Value| {
            matches!(plan[user].op, Op::Reduce(Binary::Or) | Op::FirstTrue) && plan[user].mask.is_none()
        };
        if users.is_empty() || !users.iter().all(asks) {
            continue;
        }
        let header_mask = |plan: &Plan, mask: Value| is_header_mask(plan, mask).then_some(mask);
        let (active, tests) =
            and(header_mask, any).of(plan, hits).map_or((None, hits), |(mask, tests)| (Some(mask), tests));
        let (mut work, mut terms) = (vec![tests], Vec::new());
        while let Some(value) = work.pop() {
            match or(any, any).of(plan, value).filter(|_| value == hits || plan.users(value).len() == 1) {
                Some((x, y)) => work.extend([x, y]),
                None => terms.push(value),
            }
        }
        let Some(terms) = in_field_order(plan, terms) else { continue };
        let Some(mut all) = collapsed(plan, &terms, hits, regrouping) else { continue };
        if let Some(active) = active {
            let mut b = Builder::before(plan, hits);
            let active = b.op(Op::Interleave, b.ty(all), &vec![active; terms.len()]);
            all = b.binary(Binary::And, active, all);
        }
        for user in users {
            let recipe = plan[user].map_inputs(|input| if input == hits { all } else { input });
            let (is_position, mut b) = (recipe.op == Op::FirstTrue, Builder::before(plan, user));
            let answer = b.emit(recipe);
            let answer =
                if is_position { b.binary_int(Binary::UDiv, answer, terms.len() as i64) } else { answer };
            supersede(plan, user, answer);
        }
    }
}
