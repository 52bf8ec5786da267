//! Splits the recipes whose parts depend on each other, or on their place in the whole.

use vplan_core::{Binary, Emit, Flags, Op, Predicate, Type, Value};

use super::{Splitter, combine, part};
use crate::pattern::{Pattern, add, any, int, sub};

impl Splitter<'_, '_> {
    pub(super) fn crossing(&mut self) -> Option<Value> {
        let (last, flags) = (self.count - 1, self.recipe.flags);
        Some(match self.recipe.op {
            Op::StepVector => self.each(|this, index| {
                let (steps, before) = (this.emit_part(&[]), this.lanes_in(index, this.part_type()));
                this.out.binary(Binary::Add, steps, before)
            }),
            Op::Reverse => self.each(|this, index| {
                let opposite = this.operand(0, last - index);
                this.emit_part(&[opposite])
            }),
            Op::Splice => self.each(|this, index| {
                let previous = if index == 0 { this.operand(0, last) } else { this.operand(1, index - 1) };
                let current = this.operand(1, index);
                this.emit_part(&[previous, current])
            }),
            Op::LaneMask => self.lane_mask(),
            Op::Extract => self.extract(),
            Op::Insert => self.insert(),
            Op::Reduce(op) if op.is_reorderable(flags) => self.reduce_in_any_order(op),
            Op::Reduce(_) => self.reduce_in_order(),
            Op::Scan(op) => self.scan(op),
            Op::CountTrue => {
                let counts = (0..self.count).map(|index| self.emit_same_part(index)).collect();
                combine(self.out, Binary::Add, Flags::empty(), counts)
            }
            Op::FirstTrue => self.first_true(),
            _ => return None,
        })
    }

    /// A lane number or count as an integer that is wide enough for any vector.
    fn roomy(&mut self, number: Value) -> Value {
        if self.out.ty(number).bits() < 32 { self.out.resize(number, Type::I32, false) } else { number }
    }

    /// Every part tests against the same number of remaining lanes.
    fn lane_mask(&mut self) -> Value {
        let [base, limit] = self.recipe.unpack();
        let remaining = self.out.binary(Binary::USubSat, limit, base);
        let remaining = self.roomy(remaining);
        self.each(|this, index| {
            let before = this.lanes_in(index, this.out.ty(remaining));
            this.emit_part(&[before, remaining])
        })
    }

    /// The part that holds `lane`, and the lane within it, if the part is always the same.
    fn locate(&mut self, lane: Value) -> Option<(u32, Value)> {
        let (plan, each) = (self.out.plan(), u64::from(self.lanes.min_count()));
        let ty = plan.ty(lane);
        if let Some(at) = plan.as_const(lane) {
            let is_known = at < each || self.lanes.as_fixed().is_some();
            let index = (at / each).min(u64::from(self.count - 1));
            return is_known.then(|| (index as u32, self.out.constant(ty, at - index * each)));
        }
        let added = || add(any, int).of(plan, lane).map(|(end, by)| (end, by.wrapping_neg()));
        let (end, from_end) = sub(any, int).of(plan, lane).or_else(added)?;
        let counts_back = plan[end].op == Op::LaneCount(self.lanes.times(self.count));
        (counts_back && ty.bits() >= 32 && (1..=each as i64).contains(&from_end)).then(|| {
            let end = self.lanes_in(1, ty);
            (self.count - 1, self.out.binary_int(Binary::Sub, end, from_end))
        })
    }

    /// `lane` counted from the start of a part, and whether it lies in that part.
    fn lane_within(&mut self, lane: Value, index: u32) -> (Value, Value) {
        let lane = self.roomy(lane);
        let (before, each) = (self.lanes_in(index, self.out.ty(lane)), self.lanes_in(1, self.out.ty(lane)));
        let within = self.out.binary(Binary::Sub, lane, before);
        (within, self.out.compare(Predicate::Ult, within, each))
    }

    fn extract(&mut self) -> Value {
        let [_, lane] = self.recipe.unpack();
        let (first, within) = self.locate(lane).map_or((0, None), |(index, within)| (index, Some(within)));
        let part = self.operand(0, first);
        let found = self.out.extract(part, within.unwrap_or(lane));
        (1..self.count).filter(|_| within.is_none()).fold(found, |elsewhere, index| {
            let (part, (within, is_here)) = (self.operand(0, index), self.lane_within(lane, index));
            let here = self.out.extract(part, within);
            self.out.select(is_here, here, elsewhere)
        })
    }

    fn insert(&mut self) -> Value {
        let [_, scalar, lane] = self.recipe.unpack();
        let place = self.locate(lane);
        self.each(|this, index| {
            let part = this.operand(0, index);
            match place {
                Some((holder, within)) if holder == index => this.emit_part(&[part, scalar, within]),
                Some(_) => part,
                None => {
                    let (within, is_here) = this.lane_within(lane, index);
                    let changed = this.emit_part(&[part, scalar, within]);
                    this.out.select(is_here, changed, part)
                }
            }
        })
    }

    /// Combines the parts lane by lane, which leaves one part to reduce.
    fn reduce_in_any_order(&mut self, op: Binary) -> Value {
        let (recipe, count) = (self.recipe, self.count);
        let active_lanes = |index| {
            let terms = self.operand(1, index);
            let Some(mask) = recipe.mask else { return terms };
            let mask = part(self.out, mask, index, count);
            let filler = super::filler(self.out, recipe, op, self.out.ty(terms), self.rules);
            self.out.select(mask, terms, filler)
        };
        let terms = (0..count).map(active_lanes).collect();
        let terms = combine(self.out, op, recipe.flags & Flags::FAST_MATH, terms);
        super::reduce_filled(self.out, recipe, op, terms, self.rules)
    }

    fn reduce_in_order(&mut self) -> Value {
        (0..self.count).fold(self.recipe.first(), |so_far, index| {
            let link = self.part_of_recipe(index).with_first(so_far);
            self.out.emit(link)
        })
    }

    /// Each part takes in the last lane of the one before it: afterwards if the order is free.
    fn scan(&mut self, op: Binary) -> Value {
        let flags = self.recipe.flags & Flags::FAST_MATH;
        let end = self.lanes_in(1, Type::I64);
        let last = self.out.binary_int(Binary::Sub, end, 1);
        let mut previous = None;
        self.each(|this, index| {
            let terms = this.operand(0, index);
            let scan = |this: &mut Self, terms| {
                this.out.emit(this.recipe.retyped(this.part_type(), &[terms]).with_flags(flags))
            };
            let scanned = match previous.map(|previous| this.out.extract(previous, last)) {
                None => scan(this, terms),
                Some(carry) if op.is_reorderable(flags) => {
                    let (own, carry) = (scan(this, terms), this.out.splat(carry, this.lanes));
                    this.out.binary_with(op, carry, own, flags)
                }
                Some(carry) => {
                    let first = this.out.extract_at(terms, 0);
                    let first = this.out.binary_with(op, carry, first, flags);
                    let terms = this.out.insert_at(terms, first, 0);
                    scan(this, terms)
                }
            };
            *previous.insert(scanned)
        })
    }

    /// From the last part to the first, each overrides those after it if it has a true lane.
    fn first_true(&mut self) -> Value {
        let ty = if self.recipe.ty.bits() < 32 { Type::I32 } else { self.recipe.ty };
        let each = self.lanes_in(1, ty);
        let mut later = None;
        for index in (0..self.count).rev() {
            let (mask, before) = (self.operand(0, index), self.lanes_in(index, ty));
            let within = self.out.op(Op::FirstTrue, ty, &[mask]);
            let here = self.out.binary(Binary::Add, within, before);
            later = Some(later.map_or(here, |later| {
                let is_here = self.out.compare(Predicate::Ult, within, each);
                self.out.select(is_here, here, later)
            }));
        }
        self.out.resize(later.expect("there are parts"), self.recipe.ty, false)
    }
}
