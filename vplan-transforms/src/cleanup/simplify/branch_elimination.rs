//! Removes the branches that a constant, a dominating condition or a known trip count decides.
//!
//! ```text
//! branch (ult %n, 4), short, long
//! long:                                  long:
//!   branch (eq %n, 0), done, loop   =>     jump loop
//! ```
//!
//! It needs both hooks. Conditions are compared as output values, after value numbering. That an
//! exit taken on the first iteration ends a loop for good shows only in the input plan, since the rest
//! of the loop has not been copied yet.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::{Block, Emit, Op, Plan, Predicate, Recipe, Value, truncate};

use crate::copy::{Old, OldBlock, Out, Reducer};
use crate::fold::evaluate;
use crate::pattern::{Pattern, any, compare};

/// Only this many of the latest facts about a value are tried.
const MAX_FACTS: usize = 8;

/// An exit test is evaluated this many recipes deep.
const DEPTH: u32 = 4;

#[derive(Default)]
pub(super) struct BranchElimination {
    /// By condition, and by each operand of an integer comparison.
    facts: FxHashMap<Value, SmallVec<[Fact; 2]>>,
}

/// In the blocks that `block` dominates, `condition` has this truth value.
#[derive(Clone, Copy)]
struct Fact {
    block: Block,
    condition: Value,
    holds: bool,
}

impl Reducer for BranchElimination {
    fn on_block(&mut self, _: OldBlock<'_>, out: &mut Out<'_>) {
        let (plan, block) = (out.plan(), out.block());
        let Some(branch) = out.sole_predecessor().and_then(|from| plan.terminator(from)) else { return };
        let (Op::Branch, &[if_true, if_false]) = (&plan[branch].op, &plan[branch].blocks[..]) else { return };
        if if_true != if_false {
            let fact = Fact { block, condition: plan[branch].first(), holds: block == if_true };
            let subject = Relation::of(plan, fact.condition).map_or(fact.condition, |relation| relation.x);
            self.facts.entry(subject).or_default().push(fact);
        }
    }

    fn on_input(&mut self, old: Old<'_>, out: &mut Out<'_>) -> Option<Value> {
        if !matches!(old.op(), Op::Branch) {
            return None;
        }
        let mut header = None;
        let holds = on_first_trip(out.plan(), out.mapped(old.operand(0))?, &mut header, DEPTH)?;
        let taken = old.blocks().nth(usize::from(holds == 0))?;
        let ended = out.input().loop_ended_by(old.block()?, taken)?;
        (header == Some(out.mapped_block(ended))).then(|| jump(out.mapped_block(taken), out))
    }

    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let taken = match &recipe.op {
            Op::Branch | Op::Switch(_) if !out.input().is_reducible() => return None,
            Op::Branch if recipe.blocks[0] == recipe.blocks[1] => 0,
            Op::Branch => usize::from(!self.decide(recipe.first(), out)?),
            Op::Switch(cases) => {
                let value = out.plan().as_const(recipe.first())?;
                cases.iter().position(|&case| case == value).map_or(0, |case| case + 1)
            }
            Op::Select if !out.ty(recipe.first()).is_vector() => {
                let [condition, x, y] = recipe.unpack();
                return Some(if self.decide(condition, out)? { x } else { y });
            }
            _ => return None,
        };
        Some(jump(recipe.blocks[taken], out))
    }
}

fn jump(to: Block, out: &mut Out<'_>) -> Value {
    out.jump(to);
    out.nothing()
}

impl BranchElimination {
    /// The truth value that `condition` must have in the block being built.
    fn decide(&self, condition: Value, out: &Out<'_>) -> Option<bool> {
        let plan = out.plan();
        if let Some(bits) = plan.as_const(condition) {
            return Some(bits != 0);
        }
        let asked = Relation::of(plan, condition);
        let facts = self.facts.get(&asked.map_or(condition, |relation| relation.x))?;
        facts.iter().rev().take(MAX_FACTS).filter(|fact| out.is_dominated_by(fact.block)).find_map(|fact| {
            if fact.condition == condition {
                return Some(fact.holds);
            }
            let (known, asked) = (Relation::of(plan, fact.condition)?.being(fact.holds), asked?);
            [true, false].into_iter().find(|&answer| known.implies(plan, asked.being(answer)))
        })
    }
}

/// An integer comparison, with its operands in a fixed order and a constant second.
#[derive(Clone, Copy)]
struct Relation {
    predicate: Predicate,
    x: Value,
    y: Value,
}

impl Relation {
    fn of(plan: &Plan, condition: Value) -> Option<Self> {
        let (predicate, x, y) = compare(any, any).of(plan, condition)?;
        let rank = |value: Value| (plan[value].op.is_constant(), value);
        let ordered = if rank(x) <= rank(y) { (predicate, x, y) } else { (predicate.swapped(), y, x) };
        (!predicate.is_float()).then_some(Self { predicate: ordered.0, x: ordered.1, y: ordered.2 })
    }

    fn being(self, holds: bool) -> Self {
        if holds { self } else { Self { predicate: self.predicate.inverse(), ..self } }
    }

    /// Whether `other`, which is about the same `x`, holds wherever this does.
    fn implies(self, plan: &Plan, other: Self) -> bool {
        use Predicate::*;
        let is_weaker = matches!(
            (self.predicate, other.predicate),
            (Eq, Ule | Uge | Sle | Sge)
                | (Ult, Ule | Ne)
                | (Ugt, Uge | Ne)
                | (Slt, Sle | Ne)
                | (Sgt, Sge | Ne)
        );
        let by_ranges = || {
            let known = self.range(plan)?;
            Some(match other.predicate {
                Ne => !Self { predicate: Eq, ..other }.range(plan)?.is_within(known),
                _ => known.is_within(other.range(plan)?),
            })
        };
        (self.y == other.y && (self.predicate == other.predicate || is_weaker)) || by_ranges() == Some(true)
    }

    /// The values of `x` that satisfy a comparison with a constant.
    fn range(self, plan: &Plan) -> Option<Interval> {
        use Predicate::*;
        let (y, width) = (plan.as_const(self.y)?, plan.layout().bits(plan.ty(self.y)));
        let least = u64::from(self.predicate.is_signed()) << (width - 1);
        let (at, greatest) = (y ^ least, truncate(u64::MAX, width));
        let span: RangeInclusive<u64> = match self.predicate {
            Eq => at..=at,
            Ne => return Some(Interval { first: y.wrapping_add(1), span: greatest - 1, width }),
            Ult | Slt => 0..=at.checked_sub(1)?,
            Ule | Sle => 0..=at,
            Ugt | Sgt => (at < greatest).then(|| at + 1)?..=greatest,
            _ => at..=greatest,
        };
        Some(Interval { first: span.start() ^ least, span: span.end() - span.start(), width })
    }
}

/// The integers of `width` bits from `first` to `first + span`, wrapping.
#[derive(Clone, Copy)]
struct Interval {
    first: u64,
    span: u64,
    width: u32,
}

impl Interval {
    fn is_within(self, other: Self) -> bool {
        let offset = truncate(self.first.wrapping_sub(other.first), self.width);
        offset.checked_add(self.span).is_some_and(|end| end <= other.span)
    }
}

/// The bits of `value` when the phis of one `header`, which this finds, have their entry values.
fn on_first_trip(plan: &Plan, value: Value, header: &mut Option<Block>, depth: u32) -> Option<u64> {
    let recipe = &plan[value];
    match recipe.op {
        _ if !recipe.ty.is_int() || recipe.ty.is_vector() => None,
        Op::Const(bits) => Some(bits),
        Op::Phi if recipe.operands.len() == 1 => {
            let block = plan.block_of(value)?;
            plan.as_const(recipe.first()).filter(|_| *header.get_or_insert(block) == block)
        }
        Op::Binary(_) | Op::Compare(_) | Op::Cast(_) if depth > 0 => {
            let mut operands = [None; 2];
            for (bits, &operand) in operands.iter_mut().zip(&recipe.operands) {
                *bits = Some(on_first_trip(plan, operand, header, depth - 1)?);
            }
            evaluate(plan, recipe, |position| operands[position])?
        }
        _ => None,
    }
}
