//! Measures, before a strip, for how many iterations its assumptions are sure to hold.

use vplan_core::analysis::may_alias;
use vplan_core::{Binary, Builder, Cast, Emit, Plan, Predicate, Type, Unary, Value};

use super::copy::Strip;
use super::path::FastPath;
use crate::analysis::condition::{Condition, Literal};
use crate::analysis::leads::{Lead, Leads};
use crate::pattern::{Pattern, any, ptr_add};

/// The most iterations in a strip, and the longest step of an induction. Their product fits 32 bits,
/// so no induction of that width comes round to its first value.
const MAX_STRIP: i64 = 1 << 16;
const MAX_STEP: u64 = 1 << 12;
/// The most recipes that are looked at for one strip.
const BUDGET: u32 = 2000;

/// In iteration `k` of the strip, a value is `first` plus something from 0 to `slack + k * step`.
#[derive(Clone, Copy)]
struct Reach {
    first: Value,
    slack: u64,
    step: u64,
}

struct Surveyor<'a> {
    /// At the end of the strip's check.
    b: Builder<'a>,
    strip: &'a Strip,
    leads: Leads,
    /// An `i32`.
    room: Value,
    budget: u32,
}

/// What the check of a strip finds.
pub(super) struct Room {
    /// The number of iterations, as an `i32`.
    pub(super) iterations: Value,
    /// A limit that is one of the loop's phis, as its induction is.
    pub(super) carried: Option<Limit>,
}

/// An induction and its limit as the strip begins, and the most that an iteration adds to the induction.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub(super) counter: Value,
    pub(super) limit: Value,
    pub(super) step: u64,
}

/// Measures the room, if the slow path is one that an induction leads to.
pub(super) fn measure(plan: &mut Plan, path: &FastPath, strip: &Strip) -> Option<Room> {
    let room = plan.constant(Type::I32, MAX_STRIP as u64);
    let others = strip.blocks.iter().copied().filter(|&block| block != strip.latch);
    let leads = Leads::of(plan, &others.chain([strip.latch]).collect::<Vec<_>>(), |_| None);
    let mut surveyor = Surveyor { b: Builder::at_end(plan, strip.check), strip, leads, room, budget: BUDGET };
    let mut limits = Vec::new();
    for &(anchor, holds) in &strip.assumed {
        let plan = surveyor.b.plan();
        for literal in Condition::of(plan, plan[anchor].first(), holds).0 {
            limits.extend(surveyor.keep_true(literal)?);
        }
    }
    // An inner loop that leaves the limit alone is the work of a nest, and no slow path.
    let is_carried = |it: &&Limit| strip.starts.contains(&it.limit) && strip.starts.contains(&it.counter);
    let carried = limits.iter().find(is_carried).copied();
    (carried.is_some() || (path.calls && !limits.is_empty())).then_some(())?;
    surveyor.keep_cells_apart(path)?;
    Some(Room { iterations: surveyor.room, carried })
}

impl Surveyor<'_> {
    /// Leaves only iterations in which `literal` holds. Gives its limit, if it tests an induction.
    fn keep_true(&mut self, literal: Literal) -> Option<Option<Limit>> {
        use Predicate::*;
        if let Some(flag) = self.invariant(literal.value) {
            let flag = if literal.holds { flag } else { self.b.not(flag) };
            self.require(flag);
            return Some(None);
        }
        let (mut x, mut predicate, mut y) = literal.comparison(self.b.plan())?;
        if self.lead(x).is_none() {
            (x, predicate, y) = (y, predicate.swapped(), x);
        }
        let (counter, limit) = (self.reach(x)?, self.invariant(y)?);
        let (from, to) = (number(&mut self.b, counter.first), number(&mut self.b, limit));
        let distance = match predicate {
            Ne => self.b.binary(Binary::Sub, to, from),
            Ult | Ule => self.excess(to, from, Ugt),
            Slt | Sle => self.excess(to, from, Sgt),
            _ => return None,
        };
        self.stay_within(distance, counter);
        Some(Some(Limit { counter: counter.first, limit, step: counter.step }))
    }

    /// Leaves only iterations in which no other access touches a cell, and checks that each cell
    /// that is written is an induction.
    fn keep_cells_apart(&mut self, path: &FastPath) -> Option<()> {
        let (strip, cells) = (self.strip, &path.cells);
        for (held, &next) in strip.cells.iter().zip(&strip.cells_at_latch) {
            let Some(phi) = held.phi.filter(|_| held.store.is_some()) else { continue };
            (self.b.plan()[phi].incoming_from(strip.latch) == Some(next)).then_some(())?;
            self.step(phi)?;
        }
        let layout = self.b.plan().layout();
        let Some(end) = cells.all.iter().map(|cell| cell.offset + i64::from(layout.bytes(cell.ty))).max()
        else {
            return Some(());
        };
        let object = number(&mut self.b, cells.object?);
        for &(original, copy) in &strip.accesses {
            let plan = self.b.plan();
            if cells
                .all
                .iter()
                .flat_map(|cell| &cell.accesses)
                .any(|&access| may_alias(plan, original, access))
            {
                let size = u64::from(layout.bytes(plan.ty(plan[copy].stored().unwrap_or(copy))));
                let reach = self.reach(plan[copy].address())?;
                let first = number(&mut self.b, reach.first);
                let (above, below) =
                    (self.b.binary(Binary::Sub, first, object), self.b.binary(Binary::Sub, object, first));
                let is_outside = self.b.compare_int(Predicate::Uge, above, end);
                self.require(is_outside);
                self.stay_within(below, Reach { slack: reach.slack + size - 1, ..reach });
            }
        }
        Some(())
    }

    fn require(&mut self, flag: Value) {
        let (flag, none) = (self.b.unary(Unary::Freeze, flag), self.b.int(Type::I32, 0));
        self.room = self.b.select(flag, self.room, none);
    }

    /// With `k < (distance - slack) / step`, also `slack + k * step < distance`.
    fn stay_within(&mut self, mut distance: Value, Reach { slack, step, .. }: Reach) {
        let ty = Type::int(self.b.ty(distance).bits().max(32));
        distance = self.b.resize(distance, ty, false);
        if step == 0 {
            let is_clear = self.b.compare_int(Predicate::Ugt, distance, slack as i64);
            return self.require(is_clear);
        }
        if slack > 0 {
            let slack = self.b.constant(ty, slack);
            distance = self.excess(distance, slack, Predicate::Ugt);
        }
        let iterations = match step {
            1 => distance,
            _ if step.is_power_of_two() => self.b.binary_int(Binary::LShr, distance, step.ilog2().into()),
            _ => self.b.binary_int(Binary::UDiv, distance, step as i64),
        };
        let room = self.b.resize(self.room, ty, false);
        let is_fewer = self.b.compare(Predicate::Ult, iterations, room);
        let fewest = self.b.select(is_fewer, iterations, room);
        self.room = self.b.resize(fewest, Type::I32, false);
    }

    /// By how much `x` is `greater` than `y`, or else 0.
    fn excess(&mut self, x: Value, y: Value, greater: Predicate) -> Value {
        let (is_greater, difference) = (self.b.compare(greater, x, y), self.b.binary(Binary::Sub, x, y));
        let zero = self.b.int(self.b.ty(x), 0);
        self.b.select(is_greater, difference, zero)
    }

    fn spend(&mut self) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        Some(())
    }

    /// `value` as the check can compute it, if it is the same in every iteration.
    fn invariant(&mut self, value: Value) -> Option<Value> {
        self.spend()?;
        let plan = self.b.plan();
        if plan.block_of(value).is_none_or(|block| !self.strip.blocks.contains(&block)) {
            return Some(value);
        }
        let mut recipe = plan.is_speculatable(value).then(|| plan[value].clone())?;
        for operand in &mut recipe.operands {
            *operand = self.invariant(*operand)?;
        }
        Some(self.b.emit(recipe))
    }

    /// The header phi that `value` is never behind, and the most that it is ahead of it.
    fn lead(&self, value: Value) -> Option<(Value, u64)> {
        let lead = self.leads.get(value)?;
        Some((lead.phi, short_way_ahead(lead)?))
    }

    /// The most that an iteration adds to a header phi, if it is an induction.
    fn step(&self, phi: Value) -> Option<u64> {
        short_way_ahead(self.leads.step(self.b.plan(), phi, self.strip.latch)?)
    }

    fn reach(&mut self, value: Value) -> Option<Reach> {
        self.spend()?;
        if let Some((phi, slack)) = self.lead(value) {
            return Some(Reach {
                first: self.b.plan()[phi].incoming_from(self.strip.check)?,
                slack,
                step: self.step(phi)?,
            });
        }
        let plan = self.b.plan();
        // A narrower index is extended, and so would not wrap as the address does.
        let is_exact = |&(_, index, scale): &(Value, Value, u64)| {
            (plan.ty(index).bits() == plan.layout().pointer_bits || plan.as_const(index).is_some())
                && scale <= MAX_STEP
        };
        let Some((pointer, index, scale)) = ptr_add(any, any).of(plan, value).filter(is_exact) else {
            return Some(Reach { first: self.invariant(value)?, slack: 0, step: 0 });
        };
        let (pointer, index) = (self.reach(pointer)?, self.reach(index)?);
        let (slack, step) = (pointer.slack + index.slack * scale, pointer.step + index.step * scale);
        let first = self.b.ptr_add(pointer.first, index.first, scale);
        (slack.max(step) <= MAX_STEP).then_some(Reach { first, slack, step })
    }
}

/// The most that a value is ahead, if that is little and it is never behind.
fn short_way_ahead(Lead { least, most, .. }: Lead) -> Option<u64> {
    (least >= 0 && most as u64 <= MAX_STEP).then_some(most as u64)
}

/// `value` as an integer that is not poison. If it was, the loop is undefined once it gets to the
/// test or the access, so any number will do.
pub(super) fn number(b: &mut Builder<'_>, mut value: Value) -> Value {
    if b.ty(value).is_ptr() {
        value = b.cast(Cast::PtrToInt, value, Type::int(b.plan().layout().pointer_bits));
    }
    b.unary(Unary::Freeze, value)
}
