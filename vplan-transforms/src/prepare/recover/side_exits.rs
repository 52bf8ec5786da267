//! Takes a check for fuel or interrupts out of a loop, by running the body in strips between checks.
//!
//! ```text
//! loop:                                  loop:
//!   branch (sge %fuel, 0), cold, body      %sure = the checks after this one that must pass
//! cold:                                    branch (sge %fuel, 0), cold, strip
//!   call; jump body                      cold:
//! body:                             =>     call; jump strip, with %sure = 0
//!   …                                    strip:
//!   branch %done, exit, loop             body:
//!                                          …
//!                                          branch %done, exit, again
//!                                        again:
//!                                          %sure + 1 times round, body; then loop
//! ```
//!
//! Only checks that would pass are left out, so each call is made where it was, with the same
//! values. The inner loop has no call, and to the planner the check is one more bound.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Block, Builder, Emit, Op, Plan, Predicate, Type, Value};

use super::Shape;
use super::counted::CountedExit;
use super::polls::{Counter, Polls};

/// The most iterations in a strip. To the plan a flag that another thread sets never changes, but
/// the host counts on its being read now and then.
const MAX_STRIP: i64 = 1 << 16;

/// The iterations expected of a search that lay in no other loop, which its strip now does.
const LONG_STRIP: u32 = 256;

pub(super) fn side_exit_cold_calls(plan: &mut Plan, shape: Shape<'_>) -> Option<()> {
    let polls = Polls::of(plan, shape)?;
    let start = *polls.path.last()?;
    let carried = carried_into_body(plan, &polls);
    let recomputed = recomputed(plan, shape, &polls, &carried)?;
    let is_search = CountedExit::all(plan, shape).iter().any(Option::is_none);

    // The body's first block keeps only its phis, and becomes the preheader of the strip.
    let [header, again, back] = ["strip", "strip.again", "strip.exit"].map(|name| plan.add_block(name));
    let first = plan.recipes(start).find(|&value| plan[value].op != Op::Phi).expect("a block ends");
    plan.move_tail(first, header);
    let latch = if shape.latch == start { header } else { shape.latch };
    let mut body = polls.body.clone();
    body[0] = header;
    let mut hints = *plan.hints(shape.header);
    if is_search && !hints.inner && shape.loops[shape.id].parent.is_none() {
        hints.expected_trips.get_or_insert(LONG_STRIP);
    }
    *plan.hints_mut(header) = hints;
    let sure = sure_checks(plan, &polls);
    let mut b = Builder::at_end(plan, start);
    b.set_source(hints.source);
    let length = b.binary_int(Binary::Add, sure, 1);
    b.jump(header);

    b.switch_to(header);
    let left = b.phi(Type::I32, &[(start, length)]);
    let phis: Vec<Value> = carried.iter().map(|&value| b.phi(b.ty(value), &[])).collect();
    for (&value, &phi) in carried.iter().zip(&phis) {
        for (user, position) in uses_in(b.plan(), value, &body) {
            b.plan_mut().set_operand(user, position, phi);
        }
        b.plan_mut().add_incoming(phi, start, value);
    }

    // What the path would compute in the next iteration.
    b.switch_to(again);
    let mut next = FxHashMap::<Value, Value>::default();
    for value in recomputed {
        let (plan, of) = (b.plan(), |input| next.get(&input).copied().unwrap_or(input));
        let copy = match Polls::chosen(&polls.path, plan, value) {
            Some(chosen) => of(chosen),
            None if plan[value].op == Op::Phi => {
                plan[value].incoming_from(latch).expect("it is a header phi")
            }
            None => b.emit(plan[value].map_inputs(of)),
        };
        next.insert(value, copy);
    }
    let fewer = b.binary_int(Binary::Add, left, -1);
    let goes_on = b.compare_int(Predicate::Ne, fewer, 0);
    b.branch(goes_on, header, back);
    b.switch_to(back);
    b.jump(shape.header);

    plan.add_incoming(left, again, fewer);
    for (value, phi) in carried.into_iter().zip(phis) {
        plan.add_incoming(phi, again, next[&value]);
        if next[&value] == phi {
            plan.replace_all_uses(phi, value);
            next.values_mut().filter(|copy| **copy == phi).for_each(|copy| *copy = value);
        }
    }
    plan.redirect(latch, shape.header, again);
    plan.replace_predecessor(shape.header, latch, back);
    Some(())
}

/// Each use of `value` in `blocks` or on an edge from one, as a user and an operand's position.
fn uses_in(plan: &Plan, value: Value, blocks: &[Block]) -> Vec<(Value, usize)> {
    let mut uses = Vec::new();
    for user in plan.users(value) {
        let recipe = &plan[user];
        for (position, _) in recipe.operands.iter().enumerate().filter(|&(_, &operand)| operand == value) {
            let place =
                if recipe.op == Op::Phi { Some(recipe.blocks[position]) } else { plan.block_of(user) };
            uses.extend(place.filter(|place| blocks.contains(place)).map(|_| (user, position)));
        }
    }
    uses
}

/// The values of the path, in order, with the phis where it ends.
fn path_values<'a>(plan: &'a Plan, polls: &'a Polls) -> impl Iterator<Item = Value> + 'a {
    let (&start, before) = polls.path.split_last().expect("a path is not empty");
    plan.recipes_in(before).chain(plan.phis(start))
}

/// The values from before the body that it uses. What dominates the body lies on every path to it.
fn carried_into_body(plan: &Plan, polls: &Polls) -> Vec<Value> {
    path_values(plan, polls).filter(|&value| !uses_in(plan, value, &polls.body).is_empty()).collect()
}

/// The values of the path that the `carried` ones need, in order, if all can be computed early.
fn recomputed(plan: &Plan, shape: Shape<'_>, polls: &Polls, carried: &[Value]) -> Option<Vec<Value>> {
    let mut needed = carried.to_vec();
    let mut values: Vec<Value> = path_values(plan, polls).collect();
    for &value in values.iter().rev() {
        match Polls::chosen(&polls.path, plan, value) {
            _ if !needed.contains(&value) || shape.is_header_phi(plan, value) => {}
            Some(chosen) => needed.push(chosen),
            None if plan.is_speculatable(value) => needed.extend(plan[value].inputs()),
            None => return None,
        }
    }
    values.retain(|value| needed.contains(value));
    shape.recipes(plan).all(|value| plan[value].mask.is_none()).then_some(values)
}

/// At the end of the path, how many of the following iterations are sure to stay on it. If this one
/// did not, none is.
fn sure_checks(plan: &mut Plan, polls: &Polls) -> Value {
    let (none, mut sure) = (plan.constant(Type::I32, 0), plan.constant(Type::I32, MAX_STRIP as u64 - 1));
    for pair in polls.path.windows(2) {
        let (from, to) = (pair[0], pair[1]);
        let others: Vec<Block> =
            plan.blocks().filter(|&it| it != from && plan.successors(it).contains(&to)).collect();
        let mut b = Builder::at_end(plan, from);
        if let Some(counter) = polls.counters.get(&from) {
            sure = within_reach(&mut b, counter, sure);
        }
        if !others.is_empty() {
            let incoming: Vec<_> =
                others.into_iter().map(|other| (other, none)).chain([(from, sure)]).collect();
            b.switch_to(to);
            sure = b.phi(Type::I32, &incoming);
        }
    }
    sure
}

/// How many more times the test of `counter` must pass if it passes now, up to `most`.
///
/// The gap is then no negative number, so it fits its type as an unsigned one, and `k` iterations
/// use up at most `k * step` of it. Rounding the step up to a power of two errs on the safe side.
fn within_reach(b: &mut Builder<'_>, counter: &Counter, most: Value) -> Value {
    let mut gap = b.binary(Binary::Sub, counter.high, counter.low);
    if !counter.inclusive {
        gap = b.binary_int(Binary::Sub, gap, 1);
    }
    let iterations = b.binary_int(Binary::LShr, gap, counter.step.next_power_of_two().ilog2().into());
    let most = match b.plan().as_const(most) {
        Some(bits) => b.constant(b.ty(gap), bits),
        None => b.resize(most, b.ty(gap), false),
    };
    let fewest = b.binary(Binary::UMin, iterations, most);
    b.resize(fewest, Type::I32, false)
}
