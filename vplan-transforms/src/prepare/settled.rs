//! Leaves a loop as soon as a flag has made all further iterations idle, which is what `&&` and `||`
//! make of a search. The flag then no longer guards the loads that decide it.
//!
//! ```text
//! loop:                                  loop:
//!   branch %found, latch, look             %hit = icmp eq (load %p), %x
//! look:                                    branch %done, exit, settled
//!   %hit = icmp eq (load %p), %x   =>    settled:
//! latch:                                   branch %hit, exit, loop
//!   %found1 = phi %found, %hit
//!   branch %done, exit, loop
//! ```

use rustc_hash::FxHashMap;
use vplan_core::analysis::{Cfg, LoopId, Loops, step};
use vplan_core::{Block, Builder, Emit, Flags, Op, Plan, Predicate, Recipe, Unary, Value, eval};

use super::canonicalize_loops;
use crate::analysis::condition::Literal;

/// Gives each such loop of a canonical plan its second exit, and says whether there was any.
pub fn exit_when_settled(plan: &mut Plan) -> bool {
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    let has_branches = |&id: &LoopId| loops[id].children.is_empty() && loops[id].blocks.len() > 2;
    let mut changed = false;
    for id in loops.ids().filter(has_branches) {
        if let Some(idle) = IdleWay::of(plan, &loops, id) {
            changed |= idle.cut_short(plan).is_some();
        }
    }
    if changed {
        canonicalize_loops(plan);
    }
    changed
}

/// A branch on a header phi that starts as a constant.
#[derive(Clone, Copy)]
struct Gate {
    branch: Value,
    flag: Value,
    /// The branch's condition in the first iteration, and in all that are not idle.
    is_open: bool,
}

/// The way through a loop once its gate is shut. It has no effect, and the gate stays shut.
struct IdleWay {
    header: Block,
    latch: Block,
    gate: Gate,
    /// Whether the loop can end before it gets to the gate, which then never sees the flag.
    exits_first: bool,
    exit: Block,
    /// What each phi of the exit gets: an invariant, or a header phi that no longer changes.
    results: Vec<(Value, Value)>,
}

impl IdleWay {
    fn of(plan: &Plan, loops: &Loops, id: LoopId) -> Option<Self> {
        let (header, latch) = (loops[id].header, loops[id].latches[0]);
        let is_inside = |value| plan.block_of(value).is_some_and(|block| loops.contains(id, block));
        let (mut gate, mut way_out) = (None, None);
        let mut chosen = FxHashMap::<Value, Value>::default();
        let mut block = header;
        for _ in &loops[id].blocks {
            let last = plan.terminator(block)?;
            let acts = |x: Value| plan[x].has_effect() || matches!(plan[x].op, Op::Opaque(_));
            plan.recipes(block).all(|x| x == last || !acts(x)).then_some(())?;
            let next = match (&plan[last].op, &plan[last].blocks[..]) {
                (Op::Jump, &[next]) => next,
                (Op::Branch, &[yes, no]) if loops.contains(id, yes) != loops.contains(id, no) => {
                    let stays = loops.contains(id, yes);
                    let (next, exit) = if stays { (yes, no) } else { (no, yes) };
                    way_out.replace((last, stays, exit, gate.is_none())).is_none().then_some(next)?
                }
                (Op::Branch, &[yes, no]) if gate.is_none() && yes != no => {
                    if gate.insert(Gate::of(plan, last, header, latch)?).is_open { no } else { yes }
                }
                _ => return None,
            };
            if next == header {
                break;
            }
            for phi in plan.phis(next) {
                let value = plan[phi].incoming_from(block)?;
                chosen.insert(phi, chosen.get(&value).copied().unwrap_or(value));
            }
            block = next;
        }
        let (gate, (test, stays, exit, exits_first)) = gate.zip(way_out).filter(|_| block == latch)?;

        let resolve = |value: Value| chosen.get(&value).copied().unwrap_or(value);
        let following = |phi: Value| {
            let is_header_phi = plan[phi].op == Op::Phi && plan.block_of(phi) == Some(header);
            plan[phi].incoming_from(latch).filter(|_| is_header_phi).map(resolve)
        };
        let flag = following(gate.flag)?;
        (flag == gate.flag || gate.condition(plan, flag)? != gate.is_open).then_some(())?;
        must_end(plan, plan[test].condition(), stays, &is_inside, &following)?;
        let result = |phi: Value| {
            let value = resolve(plan[phi].incoming_from(plan.block_of(test)?)?);
            (!is_inside(value) || following(value) == Some(value)).then_some((phi, value))
        };
        let results = plan.phis(exit).map(result).collect::<Option<_>>()?;
        Some(Self { header, latch, gate, exits_first, exit, results })
    }

    fn cut_short(self, plan: &mut Plan) -> Option<()> {
        let Self { header, latch, gate, .. } = self;
        let following = |plan: &Plan, value: Value| match plan.block_of(value) == Some(header) {
            true => plan[value].incoming_from(latch).expect("it is a header phi"),
            false => value,
        };
        let (at, branch) = (plan.block_of(gate.branch)?, plan[gate.branch].clone());
        let [open, shut] = [!gate.is_open, gate.is_open].map(|arm| branch.blocks[usize::from(arm)]);
        (shut != header).then_some(())?;

        let (settled, flag) = (plan.add_block("settled"), following(plan, gate.flag));
        for (phi, value) in self.results {
            plan.add_incoming(phi, settled, following(plan, value));
        }
        let test = plan[branch.condition()].map_inputs(|x| if x == gate.flag { flag } else { x });
        let mut b = Builder::at_end(plan, settled);
        let condition = if branch.condition() == gate.flag { flag } else { b.emit(test) };
        let condition = if self.exits_first { b.unary(Unary::Freeze, condition) } else { condition };
        let (yes, no) = if gate.is_open { (header, self.exit) } else { (self.exit, header) };
        b.branch(condition, yes, no);
        plan.redirect(latch, header, settled);
        plan.replace_predecessor(header, latch, settled);

        plan.replace(gate.branch, Recipe::jump(open));
        plan.remove_predecessor(shut, at);
        Some(())
    }
}

impl Gate {
    fn of(plan: &Plan, branch: Value, header: Block, latch: Block) -> Option<Self> {
        let condition = plan[branch].condition();
        let flag =
            if matches!(plan[condition].op, Op::Compare(_)) { plan[condition].first() } else { condition };
        (plan[flag].op == Op::Phi && plan.block_of(flag) == Some(header) && plan.ty(flag).is_int())
            .then_some(())?;
        let (_, start) = plan[flag].incoming().find(|&(from, _)| from != latch)?;
        let gate = Self { branch, flag, is_open: true };
        Some(Self { is_open: gate.condition(plan, start)?, ..gate })
    }

    /// The branch's condition when the flag is `constant`.
    fn condition(self, plan: &Plan, constant: Value) -> Option<bool> {
        let (test, bits) = (&plan[plan[self.branch].condition()], plan.as_const(constant)?);
        let Op::Compare(predicate) = test.op else { return Some(bits != 0) };
        eval::compare(predicate, plan.ty(constant), test.flags, bits, plan.as_const(test.second())?)
    }
}

/// Proves that a loop ends, which goes on while `condition` is `stays`: it counts towards a bound.
fn must_end(
    plan: &Plan,
    condition: Value,
    stays: bool,
    is_inside: &dyn Fn(Value) -> bool,
    following: &dyn Fn(Value) -> Option<Value>,
) -> Option<()> {
    use Predicate::*;
    let (counter, predicate, bound) = Literal { value: condition, holds: stays }.comparison(plan)?;
    let next = following(counter).unwrap_or(counter);
    let phi = plan[next].operands.iter().copied().find(|&phi| following(phi) == Some(next))?;
    let (amount, factor) = step(&plan[next], phi).filter(|_| counter == phi || counter == next)?;
    let by = plan.as_signed(amount)?.checked_mul(factor).filter(|&by| by != 0 && !is_inside(bound))?;
    // Steps of one meet every value, and any other would wrap in the end.
    let meets_bound =
        plan.ty(phi).is_int() && matches!((by, predicate), (1, Ne | Ult | Slt) | (-1, Ne | Ugt | Sgt));
    (meets_bound || plan[next].flags.intersects(Flags::NSW | Flags::NUW | Flags::INBOUNDS)).then_some(())
}
