//! Takes each tap of a delay line from the same two vectors, as a window that slides over them. All but
//! one phi go, and no shuffle waits for another.
//!
//! ```text
//! %p1 = phi [_, _, _, a], %x             %p1 = phi [_, _, b, a], %x
//! %p2 = phi [_, _, _, b], %x1      =>    %x1 = splice %p1, %x
//! %x1 = splice %p1, %x                   %x2 = shuffle %p1, %x, [2, 3, 4, 5]
//! %x2 = splice %p2, %x1
//! ```

use rustc_hash::FxHashMap;
use vplan_core::{Builder, Emit, Op, Plan, Value};

use crate::Pass;
use crate::combine::{supersede, vector_recipes};
use crate::lanes::{self, Positions};

pub(crate) const SLIDE_WINDOWS: Pass =
    Pass::new("slide-windows", "takes the taps of a delay line from the same two vectors", |plan, _| {
        slide_windows(plan);
    });

/// The lanes of `previous` followed by `current`, from so many before the first of `current`.
#[derive(Clone, Copy)]
struct Window {
    previous: Value,
    current: Value,
    delay: u32,
}

fn slide_windows(plan: &mut Plan) {
    let mut windows = FxHashMap::<Value, Window>::default();
    for splice in vector_recipes(plan, |recipe| recipe.op == Op::Splice && recipe.ty.fixed_lanes().is_some())
    {
        let ([previous, current], length) = (plan[splice].unpack(), lanes::length(plan, splice));
        let inner = windows.get(&current).copied().filter(|inner| inner.delay < length);
        let Some(inner) = inner.filter(|&inner| holds_last_lane(plan, &windows, inner, [previous, current]))
        else {
            windows.insert(splice, Window { previous, current, delay: 1 });
            continue;
        };
        let window = Window { delay: inner.delay + 1, ..inner };
        let positions: Positions = (0..length).map(|lane| Some(length - window.delay + lane)).collect();
        let slid = Builder::before(plan, splice).shuffle(window.previous, window.current, &positions);
        supersede(plan, splice, slid);
        windows.insert(slid, window);
    }
}

/// Whether the lane just before the window `inner`, which is `current`, is the last lane of `previous`.
/// If both come round the loop, it is made so for the first iteration too.
fn holds_last_lane(
    plan: &mut Plan,
    windows: &FxHashMap<Value, Window>,
    inner: Window,
    [previous, current]: [Value; 2],
) -> bool {
    let is_beside = |earlier: Value, later: Value| {
        windows.get(&earlier).is_some_and(|window| (window.current, window.delay) == (later, inner.delay))
    };
    let [own, root] = [previous, inner.previous].map(|phi| &plan[phi]);
    if own.op != Op::Phi || root.op != Op::Phi {
        return is_beside(previous, inner.previous);
    }
    let Some(latch) = (0..2)
        .find(|&at| own.operands.len() == 2 && plan.block_of(own.operands[at]) == plan.block_of(current))
    else {
        return false;
    };
    // The lane that is set must be read by no one yet, and no other tap may want another start in it.
    let is_free = |user: Value| {
        windows.get(&user).is_some_and(|it| it.delay <= inner.delay && it.current != inner.previous)
    };
    let is_pair = own.blocks == root.blocks && plan.block_of(previous) == plan.block_of(inner.previous);
    if !is_pair || !plan.users(inner.previous).all(is_free) {
        return false;
    }
    let is_round = is_beside(own.operands[latch], root.operands[latch]);
    if is_round {
        let (start, starts, length) =
            (own.operands[1 - latch], root.operands[1 - latch], lanes::length(plan, previous));
        let entry = own.blocks[1 - latch];
        let mut b = Builder::at_end(plan, entry);
        let last = b.extract_at(start, length - 1);
        let starts = b.insert_at(starts, last, length - 1 - inner.delay);
        plan.set_operand(inner.previous, 1 - latch, starts);
    }
    is_round
}
