//! Splits an access whose address is chosen among a few regular ones into a masked access for each.
//!
//! ```text
//! %p = select %c, %a, %b          %x = load %a[i], mask %c
//! %v = load %p[i]           =>    %y = load %b[i], mask !%c
//!                                 %v = select %c, %x, %y
//! ```
//!
//! A clamped index, such as `smax(i - 1, 0)`, is such a choice too.

use vplan_core::analysis::{Cfg, Loops, step};
use vplan_core::{Binary, Builder, Cast, Emit, Op, Plan, Predicate, Type, Value};

use crate::cleanup::{hoist, share_recipes};

/// The most choices in one address, and the most recipes that compute it.
const MAX_CHOICES: usize = 4;
const MAX_RECIPES: u32 = 32;

/// The most accesses that are made of one.
const MAX_ACCESSES: usize = 8;

pub(super) fn split_chosen_addresses(plan: &mut Plan) {
    let recipes = || plan.blocks().flat_map(|block| plan.recipes(block));
    let is_index = |&value: &Value| is_choice(plan, value) && !plan.ty(value).is_float();
    if !recipes().any(|value| is_index(&value)) {
        return;
    }
    let accesses: Vec<Value> = recipes().filter(|&value| plan[value].is_access()).collect();
    let loops = Loops::new(&Cfg::new(plan));
    let mut changed = false;
    for access in accesses {
        let mut work = vec![access];
        for _ in 1..MAX_ACCESSES {
            let next = std::iter::from_fn(|| work.pop())
                .find_map(|access| Some((access, first_choice(plan, &loops, access)?)));
            let Some((access, path)) = next else { break };
            work.extend(split(plan, access, &path));
            changed = true;
        }
    }
    if changed {
        hoist(plan);
        share_recipes(plan);
    }
}

fn is_choice(plan: &Plan, value: Value) -> bool {
    use Binary::*;
    matches!(plan[value].op, Op::Select | Op::Binary(SMin | SMax | UMin | UMax | USubSat))
}

/// The recipes from the address of `access` up to a choice, if it is made of nothing but choices,
/// arithmetic, inductions and invariants.
fn first_choice(plan: &Plan, loops: &Loops, access: Value) -> Option<Vec<Value>> {
    use Binary::*;
    let id = loops.innermost(plan.block_of(access)?)?;
    let varies = |value| plan.block_of(value).is_some_and(|block| loops.contains(id, block));
    let is_amount =
        |x: Value| !varies(x) || plan[x].operands.first().is_some_and(|&flag| plan.ty(flag).is_bool());
    let adds = |phi: Value, next: Value| step(&plan[next], phi).is_some_and(|(amount, _)| is_amount(amount));
    let steps = |phi: Value, next: Value| match (&plan[next].op, &plan[next].operands[..]) {
        (Op::Select, [_, arms @ ..]) => arms.iter().all(|&arm| arm == phi || adds(phi, arm)),
        _ => adds(phi, next),
    };
    let (mut work, mut path) = (vec![(plan[access].address(), 0)], Vec::new());
    let (mut found, mut choices, mut budget) = (None, 0, MAX_RECIPES);
    while let Some((value, depth)) = work.pop() {
        let recipe = &plan[value];
        if recipe.ty.is_vector() || recipe.mask.is_some() || plan[access].ty.is_vector() {
            return None;
        }
        path.truncate(depth);
        path.push(value);
        let operands = match recipe.op {
            _ if !varies(value) => continue,
            Op::Phi if recipe.operands.iter().any(|&next| steps(value, next)) => continue,
            Op::Select => &recipe.operands[1..],
            Op::Binary(Add | Sub | Mul | Shl | Or | SMin | SMax | UMin | UMax | USubSat) | Op::PtrAdd(_) => {
                &recipe.operands
            }
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) if !plan.ty(recipe.first()).is_bool() => {
                &recipe.operands
            }
            _ => return None,
        };
        if is_choice(plan, value) {
            found.get_or_insert_with(|| path.clone());
            choices += 1;
        }
        budget = budget.checked_sub(1)?;
        work.extend(operands.iter().map(|&operand| (operand, depth + 1)));
    }
    let stores_vector = plan[access].inputs().any(|input| plan.ty(input).is_vector());
    // At a run-time stride each side would still go lane by lane, and under a mask at that.
    let spreads = |&value: &Value| {
        plan[value].op == Op::Binary(Mul) && plan[value].inputs().all(|factor| !plan[factor].op.is_constant())
    };
    found.filter(|path| choices <= MAX_CHOICES && !stores_vector && !path.iter().any(spreads))
}

/// Replaces `access` by one for each side of the choice at the end of `path`.
fn split(plan: &mut Plan, access: Value, path: &[Value]) -> [Value; 2] {
    let (old, choice) = (plan[access].clone(), plan[path[path.len() - 1]].clone());
    let mut b = Builder::before(plan, access);
    let mut arms = [2, 1].map(|from_end| choice.operands[choice.operands.len() - from_end]);
    let condition = match choice.op {
        Op::Binary(Binary::SMin) => b.compare(Predicate::Sle, arms[0], arms[1]),
        Op::Binary(Binary::SMax) => b.compare(Predicate::Sge, arms[0], arms[1]),
        Op::Binary(Binary::UMin) => b.compare(Predicate::Ule, arms[0], arms[1]),
        Op::Binary(_) => b.compare(Predicate::Uge, arms[0], arms[1]),
        _ => choice.condition(),
    };
    if choice.op == Op::Binary(Binary::USubSat) {
        arms = [b.binary(Binary::Sub, arms[0], arms[1]), b.int(choice.ty, 0)];
    }
    let masks = [condition, b.not(condition)];
    let halves = [0, 1].map(|side| {
        let half = old.clone().with_mask(b.nest_masks(old.mask, Some(masks[side])));
        let address = path.windows(2).rev().fold(arms[side], |new, pair| {
            let recipe = b.plan()[pair[0]].map_inputs(|input| if input == pair[1] { new } else { input });
            b.emit(recipe)
        });
        b.emit(half.with_first(address))
    });
    if old.ty != Type::VOID {
        let loaded = b.select(condition, halves[0], halves[1]);
        plan.replace_all_uses(access, loaded);
    }
    plan.erase(access);
    halves
}
