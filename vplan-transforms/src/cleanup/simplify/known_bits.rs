//! Folds what the known bits of each lane decide. They are followed through shuffles and casts alike.
//!
//! ```text
//! %s = shl <4 x i64> %x, 32    =>    <0, 0, 0, 0>
//! %t = trunc <4 x i32> %s
//! ```

use smallvec::SmallVec;
use vplan_core::{Binary, Cast, Emit, Op, Plan, Predicate, Recipe, Value, sign_extend, truncate};

use crate::copy::{Out, Reducer};
use crate::lanes;

#[derive(Clone, Copy)]
pub(super) struct KnownBits;

/// The search goes this many recipes deep.
const DEPTH: u32 = 5;

impl Reducer for KnownBits {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let plan = out.plan();
        let of_operand = || Search { plan, depth: DEPTH }.value(recipe.operands[0], None);
        match recipe.op {
            _ if !recipe.ty.is_int() || recipe.mask.is_some() => None,
            Op::Compare(predicate) if plan.ty(recipe.operands[0]).is_int() => {
                let against = plan.as_const(recipe.operands[1])?;
                let holds = of_operand().decides(predicate, against, plan.ty(recipe.operands[0]).bits())?;
                Some(out.constant(recipe.ty, holds.into()))
            }
            Op::Binary(Binary::And)
                if let Some(kept) = plan.as_const(recipe.operands[1])
                    && truncate(!(kept | of_operand().zeros), recipe.ty.bits()) == 0 =>
            {
                Some(recipe.operands[0])
            }
            Op::Binary(Binary::And | Binary::LShr) | Op::Cast(Cast::Trunc) | Op::Shuffle(_) | Op::Extract => {
                let bits =
                    |lane| Search { plan, depth: DEPTH }.recipe(recipe, lane).constant(recipe.ty.bits());
                let known: SmallVec<[u64; 16]> = match recipe.ty.fixed_lanes() {
                    Some(count) => (0..count).map(|lane| bits(Some(lane))).collect::<Option<_>>()?,
                    None => [bits(None)?].into_iter().collect(),
                };
                Some(lanes::constant(out, recipe.ty, known.into_iter().map(Some)))
            }
            _ => None,
        }
    }
}

/// The bits of a lane that are sure to be clear and sure to be set, unless the lane is poison.
/// Those above its width mean nothing.
#[derive(Clone, Copy, Default)]
struct Known {
    zeros: u64,
    ones: u64,
}

impl Known {
    fn exactly(bits: u64) -> Self {
        Self { zeros: !bits, ones: bits }
    }

    fn constant(self, width: u32) -> Option<u64> {
        (truncate(!(self.zeros | self.ones), width) == 0).then_some(truncate(self.ones, width))
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { zeros: change(self.zeros), ones: change(self.ones) }
    }

    fn or_else(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn zero_extended(self, width: u32) -> Self {
        Self { zeros: !truncate(!self.zeros, width), ones: truncate(self.ones, width) }
    }

    fn sign_extended(self, width: u32) -> Self {
        self.map(|bits| sign_extend(bits, width) as u64)
    }

    fn with_low_zeros(count: u32) -> Self {
        Self { zeros: truncate(u64::MAX, count.min(64)), ones: 0 }
    }

    fn decides(self, predicate: Predicate, against: u64, width: u32) -> Option<bool> {
        let (least, greatest) = (truncate(self.ones, width), truncate(!self.zeros, width));
        match predicate {
            Predicate::Eq => (against & !greatest != 0 || least & !against != 0).then_some(false),
            Predicate::Ult => (greatest < against || least >= against).then_some(greatest < against),
            Predicate::Ugt => (least > against || greatest <= against).then_some(least > against),
            Predicate::Ne | Predicate::Uge | Predicate::Ule => {
                Some(!self.decides(predicate.inverse(), against, width)?)
            }
            _ => None,
        }
    }
}

/// A search for the known bits of one lane, or with `None` for those that all lanes share.
#[derive(Clone, Copy)]
struct Search<'p> {
    plan: &'p Plan,
    depth: u32,
}

impl Search<'_> {
    fn value(self, value: Value, lane: Option<u32>) -> Known {
        let recipe = &self.plan[value];
        match (&recipe.op, lane) {
            _ if !recipe.ty.is_int() || recipe.mask.is_some() => Known::default(),
            (Op::ConstVector(lanes), None) => lanes
                .iter()
                .flatten()
                .map(|&bits| Known::exactly(bits))
                .reduce(Known::or_else)
                .unwrap_or_default(),
            (op, _) if op.is_constant() => {
                Known::exactly(lanes::constant_lane(recipe, lane.unwrap_or(0)).unwrap_or(0))
            }
            _ if self.depth == 0 => Known::default(),
            _ => Self { depth: self.depth - 1, ..self }.recipe(recipe, lane),
        }
    }

    fn recipe(self, recipe: &Recipe, lane: Option<u32>) -> Known {
        let operand = |position: usize| self.value(recipe.operands[position], lane);
        let from = || self.plan.ty(recipe.operands[0]);
        match recipe.op {
            Op::Binary(op) => self.binary(op, recipe, lane),
            Op::Cast(Cast::Trunc) => operand(0),
            Op::Cast(Cast::ZExt) => operand(0).zero_extended(from().bits()),
            Op::Cast(Cast::SExt) => operand(0).sign_extended(from().bits()),
            Op::Cast(Cast::Bitcast) if from().is_int() => self.regrouped(recipe, lane).unwrap_or_default(),
            Op::Select => operand(1).or_else(operand(2)),
            Op::Splat => self.value(recipe.operands[0], None),
            Op::Extract => {
                let at = self.plan.as_const(recipe.operands[1]);
                let at = at.filter(|&at| from().fixed_lanes().is_some_and(|count| at < count.into()));
                self.value(recipe.operands[0], at.map(|at| at as u32))
            }
            _ if let Some(lane) = lane.filter(|_| lanes::is_rearrangement(recipe)) => {
                let source = lanes::source(self.plan, recipe, lane);
                source.map_or(Known::exactly(0), |(vector, at)| self.value(vector, Some(at)))
            }
            _ => Known::default(),
        }
    }

    fn binary(self, op: Binary, recipe: &Recipe, lane: Option<u32>) -> Known {
        use Binary::*;
        if !matches!(op, And | Or | Xor | Add | Sub | Mul | Shl | LShr | AShr) {
            return Known::default();
        }
        let width = recipe.ty.bits();
        let (x, y) = (self.value(recipe.operands[0], lane), self.value(recipe.operands[1], lane));
        let low_zeros = (x.zeros.trailing_ones(), y.zeros.trailing_ones());
        match (op, y.constant(width).filter(|&by| by < width.into())) {
            (And, _) => Known { zeros: x.zeros | y.zeros, ones: x.ones & y.ones },
            (Or, _) => Known { zeros: x.zeros & y.zeros, ones: x.ones | y.ones },
            (Xor, _) => Known {
                zeros: x.zeros & y.zeros | x.ones & y.ones,
                ones: x.zeros & y.ones | x.ones & y.zeros,
            },
            (Add | Sub, _) => Known::with_low_zeros(low_zeros.0.min(low_zeros.1)),
            (Mul, _) => Known::with_low_zeros(low_zeros.0 + low_zeros.1),
            (Shl, Some(by)) => Known { zeros: !(!x.zeros << by), ones: x.ones << by },
            (LShr, Some(by)) => x.map(|bits| bits >> by).zero_extended(width - by as u32),
            (AShr, Some(by)) => x.map(|bits| bits >> by).sign_extended(width - by as u32),
            _ => Known::default(),
        }
    }

    /// A lane of a bitcast: a field of one wider lane, or several narrower ones side by side.
    fn regrouped(self, recipe: &Recipe, lane: Option<u32>) -> Option<Known> {
        let (source, order) = (recipe.operands[0], self.plan.layout().byte_order);
        let (from, to) = (self.plan.ty(source).bits(), recipe.ty.bits());
        let parts = from.max(to) / from.min(to);
        let lane = if recipe.ty.is_vector() { lane? } else { 0 };
        if !from.max(to).is_multiple_of(from.min(to)) || parts > 8 {
            return None;
        }
        if from >= to {
            let wide = self.value(source, Some(lane / parts));
            return Some(wide.map(|bits| bits >> (order.position(lane % parts, parts) * to)));
        }
        let field = |part| {
            let narrow = self.value(source, Some(lane * parts + part));
            narrow.map(|bits| truncate(bits, from) << (order.position(part, parts) * from))
        };
        (0..parts).map(field).reduce(|a, b| Known { zeros: a.zeros | b.zeros, ones: a.ones | b.ones })
    }
}
