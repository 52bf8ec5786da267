//! Finds the tests at the top of a loop that lead to a call, and how long each is sure not to.

use rustc_hash::{FxHashMap, FxHashSet};
use vplan_core::analysis::{Cfg, may_alias};
use vplan_core::{Block, Effects, Op, Plan, Predicate, Value};

use super::Shape;
use crate::analysis::condition::comparison;
use crate::analysis::leads::Leads;

/// No iteration moves an induction by more than this.
const MAX_STEP: i64 = 1 << 14;

/// The start of an iteration, up to where no call can follow.
pub(super) struct Polls {
    /// The shortest way from the header past the calls. Its last block starts the body.
    pub(super) path: Vec<Block>,
    /// The blocks of the body, which its first block dominates.
    pub(super) body: Vec<Block>,
    /// For each block of the path that tests an induction, that test. The other tests keep their answer.
    pub(super) counters: FxHashMap<Block, Counter>,
}

/// A test that stays on the path while `low` is below `high`, or no higher if it is `inclusive`.
/// An iteration brings the two nearer by at most `step`, and never further apart.
pub(super) struct Counter {
    pub(super) low: Value,
    pub(super) high: Value,
    pub(super) inclusive: bool,
    pub(super) step: u64,
}

impl Polls {
    pub(super) fn of(plan: &Plan, shape: Shape<'_>) -> Option<Self> {
        let is_call = |value| matches!(&plan[value].op, Op::Opaque(opaque) if opaque.effects == Effects::Any);
        let calls = |block: Block| plan.recipes(block).any(is_call);
        // Blocks come in reverse postorder, so no call follows the last block that has one.
        let after_calls = shape.blocks().iter().rposition(|&block| calls(block))? + 1;
        let cfg = Cfg::new(plan);
        let start =
            *shape.blocks()[after_calls..].iter().find(|&&block| cfg.dominates(block, shape.latch))?;
        let body: Vec<Block> =
            shape.blocks().iter().copied().filter(|&it| cfg.dominates(start, it)).collect();

        // With irreducible flow, the body could lead back to a call without passing the header.
        let goes_back = |&to: &Block| shape.holds(to) && to != shape.header && !body[1..].contains(&to);
        if body.iter().any(|&block| plan.successors(block).iter().any(goes_back)) {
            return None;
        }

        let is_idle =
            |block| plan.recipes(block).all(|it| plan[it].op.is_terminator() || !plan[it].has_effect());
        let mut paths = FxHashMap::from_iter([(shape.header, vec![shape.header])]);
        for &block in shape.blocks().iter().filter(|&&block| !body.contains(&block) && is_idle(block)) {
            let Some(path) = paths.get(&block).cloned() else { continue };
            for &to in plan.successors(block) {
                if paths.get(&to).is_none_or(|known| known.len() > path.len() + 1) {
                    paths.insert(to, path.iter().copied().chain([to]).collect());
                }
            }
        }
        let path = paths.remove(&start)?;
        let leads = Leads::of(plan, &[&path[..], &body[1..]].concat(), |phi| Self::chosen(&path, plan, phi));
        let lap = Lap { plan, shape, path: &path, body: &body, leads };
        let mut counters = FxHashMap::default();
        for pair in path.windows(2) {
            let branch = &plan[plan.terminator(pair[0])?];
            match (&branch.op, &branch.blocks[..]) {
                (Op::Jump, _) => {}
                (Op::Branch, &[yes, no]) if yes != no => {
                    if !lap.is_steady(branch.condition(), &mut FxHashSet::default()) {
                        counters.insert(pair[0], lap.counter(branch.condition(), yes == pair[1])?);
                    }
                }
                _ => return None,
            }
        }
        Some(Self { path, body, counters })
    }

    /// What the phi `value` is on the path, if it stands in a block of it after the header.
    pub(super) fn chosen(path: &[Block], plan: &Plan, value: Value) -> Option<Value> {
        let block = plan.block_of(value).filter(|_| plan[value].op == Op::Phi)?;
        plan[value].incoming_from(path.windows(2).find(|pair| pair[1] == block)?[0])
    }
}

/// An iteration that stays on the path.
struct Lap<'a> {
    plan: &'a Plan,
    shape: Shape<'a>,
    path: &'a [Block],
    body: &'a [Block],
    leads: Leads,
}

impl Lap<'_> {
    /// Whether `value`, which is computed on the path, is the same in the next iteration.
    fn is_steady(&self, value: Value, steady: &mut FxHashSet<Value>) -> bool {
        let (plan, recipe) = (self.plan, &self.plan[value]);
        if !self.shape.defines(plan, value) || !steady.insert(value) {
            return true;
        }
        let mut stores = plan.recipes_in(self.body).filter(|&it| plan[it].writes_memory());
        let is_pure = match recipe.op {
            Op::Phi => {
                return match Polls::chosen(self.path, plan, value) {
                    Some(chosen) => self.is_steady(chosen, steady),
                    None => self.steps(value) == Some((0, 0)),
                };
            }
            Op::Load => !stores.any(|store| may_alias(plan, value, store)),
            _ => plan.is_speculatable(value),
        };
        is_pure && recipe.inputs().all(|input| self.is_steady(input, steady))
    }

    /// The least and the most that an iteration adds to a header phi.
    fn steps(&self, phi: Value) -> Option<(i64, i64)> {
        self.leads.step(self.plan, phi, self.shape.latch).map(|step| (step.least, step.most))
    }

    /// The test that `condition` equals `truth`, if it holds an induction against a steady limit.
    fn counter(&self, condition: Value, truth: bool) -> Option<Counter> {
        use Predicate::*;
        let plan = self.plan;
        let (x, predicate, y) = comparison(plan, condition, truth)?;
        let (low, high) = match predicate {
            Slt | Sle | Ult | Ule => (x, y),
            Sgt | Sge | Ugt | Uge => (y, x),
            _ => return None,
        };
        let rises = self.is_steady(high, &mut FxHashSet::default());
        let (counter, limit) = if rises { (low, high) } else { (high, low) };
        let ty = plan.ty(counter);
        if !ty.is_int() || ty.bits() < 32 || !self.is_steady(limit, &mut FxHashSet::default()) {
            return None;
        }
        let source = self.leads.get(counter).filter(|lead| lead.least == lead.most)?.phi;
        let (least, most) = self.steps(source)?;
        let (least, most) = if rises { (least, most) } else { (-most, -least) };
        let inclusive = matches!(predicate, Sle | Ule | Sge | Uge);
        (least >= 0 && most <= MAX_STEP).then_some(Counter { low, high, inclusive, step: most as u64 })
    }
}
