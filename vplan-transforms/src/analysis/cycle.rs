//! Classifies one header phi by the cycle of recipes through it, so that any mix of kinds can share
//! a loop.

use smallvec::SmallVec;
use vplan_core::{Binary, Cast, Flags, Op, Plan, Reason, Recipe, Ternary, Value, eval};

use super::body::Body;
use super::carried::{Carried, Kind};
use super::condition::Condition;
use crate::facts::Range;

/// The most links in an in-loop chain, whose terms may have to be interleaved into one vector.
const MAX_ORDERED_LINKS: usize = 32;

/// The most that one link of a streak adds, so that the sum over a trip fits in 32 bits.
const MAX_STREAK_STEP: i128 = 255;

impl Carried {
    /// The kind of a phi that is not an induction and is alone on its cycle. `sunk` says which
    /// stores are put off until after the loop.
    pub(crate) fn classify(
        &self,
        plan: &Plan,
        body: &Body,
        on_cycle: &dyn Fn(Value) -> bool,
        sunk: &[Value],
    ) -> Kind {
        if self.links.is_empty() {
            return if self.next == self.phi { Kind::AnyOf { value: self.start } } else { Kind::Recurrence };
        }
        let is_final_store = |user, value| value == self.next && sunk.contains(&user);
        let is_observed = self.links.iter().chain([&self.phi]).any(|&value| {
            body.users(plan, value).any(|user| !on_cycle(user) && !is_final_store(user, value))
        });
        let cycle = Cycle { plan, body, carried: self, on_cycle };
        if let Some(step) = cycle.float_step().filter(|_| is_observed) {
            return Kind::FloatInduction { step };
        }
        if let Some((when, step)) = cycle.counter().filter(|_| is_observed || plan.ty(self.phi).is_ptr()) {
            return Kind::Counter { when, step };
        }
        match (cycle.accumulation(), is_observed) {
            (Some((op, flags)), false) if op.is_reorderable(flags) => Kind::Reduction { op, flags },
            (Some((op, flags)), true) if op.is_reorderable(flags) && op != Binary::Mul => {
                Kind::Scan { op, flags }
            }
            (Some((Binary::Mul, flags)), true) => {
                cycle.linear_scan().unwrap_or(Kind::Scan { op: Binary::Mul, flags })
            }
            (Some(_), true) => Kind::Serial(Reason::ChainEscapes),
            (_, false) if cycle.is_reduce_chain() => Kind::InLoopReduction,
            (_, false) if cycle.is_linear() => Kind::Linear,
            (_, false) => {
                cycle.selection().or_else(|| cycle.restarting()).unwrap_or(Kind::Serial(Reason::SerialCycle))
            }
            (None, true) => cycle
                .linear_scan()
                .or_else(|| cycle.restarting())
                .unwrap_or(Kind::Serial(Reason::SerialCycle)),
        }
    }
}

struct Cycle<'a> {
    plan: &'a Plan,
    body: &'a Body,
    carried: &'a Carried,
    on_cycle: &'a dyn Fn(Value) -> bool,
}

impl Cycle<'_> {
    /// Each link, with which of its operands are on the cycle. A link whose mask is gives `None`.
    fn links(&self) -> impl Iterator<Item = Option<(&Recipe, SmallVec<[bool; 3]>)>> {
        self.carried.links.iter().map(|&link| {
            let recipe = &self.plan[link];
            let chained = recipe.operands.iter().map(|&operand| (self.on_cycle)(operand)).collect();
            (!recipe.mask.is_some_and(self.on_cycle)).then_some((recipe, chained))
        })
    }

    /// The one operation with which every path takes terms into the running value, and the flags
    /// that all links share.
    fn accumulation(&self) -> Option<(Binary, Flags)> {
        let (mut kind, mut flags, mut is_conditional) = (None, Flags::FAST_MATH, false);
        for link in self.links() {
            let (recipe, chained) = link?;
            is_conditional |= recipe.op == Op::Select || recipe.mask.is_some();
            let op = match (&recipe.op, &chained[..]) {
                (Op::Select, [false, true, true]) => continue,
                (Op::Binary(Binary::Sub), [true, false]) => Binary::Add,
                (Op::Binary(Binary::FSub), [true, false]) => Binary::FAdd,
                (&Op::Binary(op), [true, false]) => op,
                (&Op::Binary(op), [false, true]) if recipe.mask.is_none() => op,
                (Op::Ternary(Ternary::FMulAdd | Ternary::Fma), [false, false, true]) => Binary::FAdd,
                _ => return None,
            };
            if !op.reduces() || kind.replace(op).is_some_and(|other| other != op) {
                return None;
            }
            flags &= recipe.flags;
        }
        // A zero that no link ever adds to keeps its sign.
        Some((kind?, if is_conditional && kind == Some(Binary::FAdd) { flags - Flags::NSZ } else { flags }))
    }

    fn is_reduce_chain(&self) -> bool {
        let op = &self.plan[self.carried.next].op;
        let is_link = |(recipe, chained): (&Recipe, SmallVec<[bool; 3]>)| recipe.op == *op && !chained[1];
        matches!(op, Op::Reduce(_))
            && self.carried.links.len() <= MAX_ORDERED_LINKS
            && self.links().all(|link| link.is_some_and(is_link))
    }

    fn is_linear(&self) -> bool {
        self.links().all(|link| {
            link.is_some_and(|(recipe, chained)| match (&recipe.op, &chained[..]) {
                _ if recipe.mask.is_some() => false,
                (Op::Binary(Binary::Add | Binary::Sub), _) => true,
                (Op::Binary(Binary::Mul), [false, true]) => !self.body.contains(recipe.operands[0]),
                (Op::Binary(Binary::Mul | Binary::Shl), [true, false]) => {
                    !self.body.contains(recipe.operands[1])
                }
                _ => false,
            })
        })
    }

    fn linear_scan(&self) -> Option<Kind> {
        let (plan, links) = (self.plan, &self.carried.links);
        (links.len() <= MAX_ORDERED_LINKS && self.is_linear()).then_some(())?;
        let mut operands = links.iter().flat_map(|&link| plan[link].inputs());
        if operands.all(|operand| (self.on_cycle)(operand) || !self.body.contains(operand)) {
            return Some(Kind::LinearScan { inverse: None });
        }
        // By how much each link multiplies the phi.
        let mut factors = vec![(self.carried.phi, 1)];
        for &link in links {
            let Op::Binary(op) = plan[link].op else { return None };
            let [x, y] = [0, 1].map(|position| {
                let operand = plan[link].operands[position];
                let known = factors.iter().find(|&&(of, _)| of == operand).map(|&(_, factor)| factor);
                known.or(if matches!(op, Binary::Add | Binary::Sub) {
                    Some(0)
                } else {
                    plan.as_const(operand)
                })
            });
            factors.push((link, eval::binary(op, plan.ty(link), Flags::empty(), x?, y?)?));
        }
        let k = factors.iter().find(|&&(of, k)| of == self.carried.next && k % 2 == 1)?.1;
        // Each of Newton's steps doubles the bits that are right, from three.
        let inverse = (0..5).fold(k, |x, _| x.wrapping_mul(2u64.wrapping_sub(k.wrapping_mul(x))));
        Some(Kind::LinearScan { inverse: Some(inverse) })
    }

    /// The kind of a cycle that adds numbers and, under some condition, starts over.
    fn restarting(&self) -> Option<Kind> {
        let (plan, ty) = (self.plan, self.plan.ty(self.carried.phi));
        (self.carried.links.len() <= MAX_ORDERED_LINKS).then_some(())?;
        let (mut restart, mut is_streak) = (None, ty.is_int() && ty.bits() >= 32);
        for link in self.links() {
            let (recipe, chained) = link?;
            match (&recipe.op, &chained[..]) {
                (Op::Select, [false, true, true]) => {}
                (Op::Select, &[false, keeps_first, _]) => {
                    let other = recipe.operands[1 + usize::from(keeps_first)];
                    is_streak &= *restart.get_or_insert(other) == other && !self.body.contains(other);
                }
                (Op::Binary(Binary::Add), &[first, second]) if first != second => {
                    (first || recipe.mask.is_none()).then_some(())?;
                    let term = Range::of(plan, recipe.operands[usize::from(first)]);
                    is_streak &= restart.is_none() && term.is_within(0, MAX_STREAK_STEP);
                }
                _ => return None,
            }
        }
        match restart? {
            restart if is_streak => Some(Kind::Streak { restart }),
            _ => (matches!(ty.bits(), 8 | 16 | 32) && !ty.is_ptr()).then_some(Kind::Segmented),
        }
    }

    fn float_step(&self) -> Option<Value> {
        let (&[link], phi) = (&self.carried.links[..], self.carried.phi) else { return None };
        let recipe = &self.plan[link];
        let step = match (&recipe.op, &recipe.operands[..]) {
            (Op::Binary(Binary::FAdd | Binary::FSub), &[x, step]) if x == phi => step,
            (Op::Binary(Binary::FAdd), &[step, _]) => step,
            _ => return None,
        };
        (recipe.flags.contains(Flags::REASSOC) && recipe.mask.is_none() && !self.body.contains(step))
            .then_some(step)
    }

    /// The kind of a cycle of selects, each of which keeps the running value or replaces it.
    fn selection(&self) -> Option<Kind> {
        let mut replacements = SmallVec::<[Value; 2]>::new();
        for link in self.links() {
            let (recipe, chained) =
                link.filter(|(recipe, chained)| recipe.op == Op::Select && !chained[0])?;
            replacements.extend((1..3).filter(|&arm| !chained[arm]).map(|arm| recipe.operands[arm]));
        }
        let value = *replacements.first()?;
        let is_fixed = !self.body.contains(value) && replacements.iter().all(|&other| other == value);
        Some(if is_fixed { Kind::AnyOf { value } } else { Kind::LastMatch { index: None } })
    }

    /// The condition under which the running value advances, and the constant by which it does.
    fn counter(&self) -> Option<(Condition, i64)> {
        let plan = self.plan;
        // For each link, how far it is ahead of the phi, and under which condition.
        let mut leads = vec![(self.carried.phi, Condition::default(), 0i64)];
        for (link, &value) in self.links().zip(&self.carried.links).take(8) {
            let (recipe, chained) = link?;
            let lead =
                |position: usize| leads.iter().find(|lead| lead.0 == recipe.operands[position]).cloned();
            let (when, step) = match (&recipe.op, &chained[..]) {
                (Op::Select, [false, true, true]) => {
                    let ((_, when, step), holds) = match (lead(1)?, lead(2)?) {
                        (ahead, (_, _, 0)) => (ahead, true),
                        ((_, _, 0), ahead) => (ahead, false),
                        _ => return None,
                    };
                    (Condition::of(plan, recipe.operands[0], holds).and(&when), step)
                }
                (Op::Binary(Binary::Add | Binary::Sub) | Op::PtrAdd(_), [true, false])
                | (Op::Binary(Binary::Add), [false, true]) => {
                    let chain = usize::from(chained[1]);
                    let (when, amount) = conditional_amount(plan, recipe.operands[1 - chain])?;
                    let scale = match recipe.op {
                        Op::PtrAdd(scale) => scale as i64,
                        Op::Binary(Binary::Sub) => -1,
                        _ => 1,
                    };
                    lead(chain).filter(|lead| lead.2 == 0 && (chain == 0 || recipe.mask.is_none()))?;
                    (Condition::of_mask(plan, recipe.mask).and(&when), amount.checked_mul(scale)?)
                }
                _ => return None,
            };
            leads.push((value, when, step));
        }
        let (value, when, step) = leads.pop()?;
        (value == self.carried.next && step != 0 && !when.0.is_empty()).then_some((when, step))
    }
}

/// An amount that is a constant under some condition, and zero otherwise.
fn conditional_amount(plan: &Plan, amount: Value) -> Option<(Condition, i64)> {
    match (&plan[amount].op, &plan[amount].operands[..]) {
        (Op::Cast(Cast::ZExt), &[x]) if plan.ty(x).is_bool() => Some((Condition::of(plan, x, true), 1)),
        (Op::Cast(Cast::SExt), &[x]) if plan.ty(x).is_bool() => Some((Condition::of(plan, x, true), -1)),
        (Op::Select, &[c, x, y]) => match (plan.as_signed(x)?, plan.as_signed(y)?) {
            (amount, 0) => Some((Condition::of(plan, c, true), amount)),
            (0, amount) => Some((Condition::of(plan, c, false), amount)),
            _ => None,
        },
        _ => Some((Condition::default(), plan.as_signed(amount)?)),
    }
}
