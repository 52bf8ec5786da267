//! The known bits of an integer, lane by lane. They are followed through shuffles and casts alike.

use vplan_core::{Binary, Cast, Op, Plan, Predicate, Recipe, Value, sign_extend, truncate};

use super::{DEPTH, Range};
use crate::lanes;

/// The bits of a lane that are sure to be clear and sure to be set, unless the lane is poison.
/// Those above its width mean nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    pub(crate) zeros: u64,
    ones: u64,
}

impl Known {
    /// What all lanes of `value` share.
    pub(crate) fn of(plan: &Plan, value: Value) -> Self {
        Search { plan, depth: DEPTH }.value(value, None)
    }

    /// What is known of one lane of `recipe`, or with `None` of them all.
    pub(crate) fn of_lane(plan: &Plan, recipe: &Recipe, lane: Option<u32>) -> Self {
        Search { plan, depth: DEPTH }.recipe(recipe, lane)
    }

    fn exactly(bits: u64) -> Self {
        Self { zeros: !bits, ones: bits }
    }

    pub(crate) fn constant(self, width: u32) -> Option<u64> {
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

    /// The result of comparing a lane of `width` bits with the constant `against`, if it is certain.
    pub(crate) fn decides(self, predicate: Predicate, against: u64, width: u32) -> Option<bool> {
        let (least, greatest) = (truncate(self.ones, width), truncate(!self.zeros, width));
        let differs = against & !greatest != 0 || least & !against != 0;
        match predicate {
            Predicate::Eq | Predicate::Ne if differs => Some(predicate == Predicate::Ne),
            _ if predicate.is_signed() => None,
            _ => Range::spanning(&[least.into(), greatest.into()]).decides(predicate, against.into()),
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
        let from = || self.plan.ty(recipe.first());
        match recipe.op {
            Op::Binary(op) => self.binary(op, recipe, lane),
            Op::Cast(Cast::Trunc) => operand(0),
            Op::Cast(Cast::ZExt) => operand(0).zero_extended(from().bits()),
            Op::Cast(Cast::SExt) => operand(0).sign_extended(from().bits()),
            Op::Cast(Cast::Bitcast) if from().is_int() => self.regrouped(recipe, lane).unwrap_or_default(),
            Op::Select => operand(1).or_else(operand(2)),
            Op::Splat => self.value(recipe.first(), None),
            Op::Extract => self.value(recipe.first(), lanes::extracted(self.plan, recipe).map(|(_, at)| at)),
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
        let [x, y] = recipe.unpack().map(|operand| self.value(operand, lane));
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
        let (source, order) = (recipe.first(), self.plan.layout().byte_order);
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
