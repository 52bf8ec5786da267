//! The inductions of a loop in their own width, where wrapping is exact, and the exits that they count.

use vplan_core::{Block, Flags, Op, Plan, Predicate, Type, Value};

use super::Shape;
use crate::analysis::condition::comparison;
use crate::analysis::evolution::Evolution;
use crate::analysis::polynomial::{AddRec, Polynomial};
use crate::facts::Range;
use crate::pattern::{Pattern, Shape as _, add, any, constant, is};

/// The integer in which an integer or an address wraps.
pub(super) fn word(plan: &Plan, value: Value) -> Type {
    Type::int(plan.layout().bits(plan.ty(value)))
}

/// A scalar integer or address as an add-recurrence, with each number in it reduced to its width.
/// That of a live-in has no step.
pub(super) fn induction(plan: &Plan, evolution: &mut Evolution<'_>, value: Value) -> Option<AddRec> {
    let ty = Some(plan.ty(value)).filter(|ty| !ty.is_vector() && !ty.is_bool())?;
    let AddRec { start, step } = evolution.add_rec(value)?;
    let bits = plan.layout().bits(ty);
    Some(AddRec { start: start.wrapped(bits), step: step.wrapped(bits) })
}

/// An exit that is taken in the first iteration `i` in which `low + i * step` fails the test against
/// `high`, all as integers of type `ty`. Unless that test is `ne`, the sum does not wrap before then.
pub(super) struct CountedExit {
    pub(super) from: Block,
    pub(super) to: Block,
    pub(super) ty: Type,
    pub(super) low: Polynomial,
    pub(super) predicate: Predicate,
    pub(super) high: Polynomial,
    pub(super) step: u64,
}

impl CountedExit {
    /// Each exit of the loop, or `None` where it is not taken when an induction reaches a limit.
    pub(super) fn all(plan: &Plan, shape: Shape<'_>) -> Vec<Option<Self>> {
        let outline = shape.outline(plan);
        let evolution = &mut outline.evolution(plan);
        shape.exiting(plan).map(|from| Self::at(plan, shape, evolution, from)).collect()
    }

    fn at(plan: &Plan, shape: Shape<'_>, evolution: &mut Evolution<'_>, from: Block) -> Option<Self> {
        use Predicate::*;
        let branch = &plan[plan.terminator(from)?];
        let (Op::Branch, &[yes, no]) = (&branch.op, &branch.blocks[..]) else { return None };
        let stays = shape.holds(yes);
        let to = Some(if stays { no } else { yes }).filter(|&to| !shape.holds(to))?;
        let (mut x, mut predicate, mut y) = comparison(plan, branch.condition(), stays)?;
        if !shape.defines(plan, x) {
            (x, predicate, y) = (y, predicate.swapped(), x);
        }
        let (counter, limit) = (induction(plan, evolution, x)?, induction(plan, evolution, y)?);
        let ty = word(plan, x);
        let bits = ty.bits();
        let step = counter.step.plus(&limit.step, -1).wrapped(bits).as_constant()?;
        let (descends, step) = (step < 0, step.unsigned_abs());
        let is_sound = match (predicate, descends) {
            (Ne, _) => true,
            (Ult | Ule | Slt | Sle, false) | (Ugt | Uge | Sgt | Sge, true) => {
                // An induction that has passed the test is a whole step from wrapping, if the limit is.
                let is_strict = matches!(predicate, Ult | Slt | Ugt | Sgt);
                let edge = Range::full(bits, predicate.is_signed());
                let edge = if descends { edge.low } else { edge.high };
                let limits = || Range::of(plan, y).read(bits, predicate.is_signed());
                let room = || edge.abs_diff(if descends { limits().low } else { limits().high });
                let has_room = || plan.ty(y).is_int() && room() + u128::from(is_strict) >= step.into();
                !shape.defines(plan, y) && (cannot_wrap(plan, shape, x, predicate) || has_room())
            }
            _ => false,
        };
        let (low, high) = if descends { (limit.start, counter.start) } else { (counter.start, limit.start) };
        let predicate = if descends { predicate.swapped() } else { predicate };
        (is_sound && step != 0).then_some(Self { from, to, ty, low, predicate, high, step })
    }

    pub(super) fn distance(&self) -> Polynomial {
        self.high.clone().plus(&self.low, -1).wrapped(self.ty.bits())
    }
}

/// Whether `counter` is poison once it has wrapped in the order of `predicate`: it is a phi plus a
/// constant, as is that phi's next value, and neither sum may wrap.
fn cannot_wrap(plan: &Plan, shape: Shape<'_>, counter: Value, predicate: Predicate) -> bool {
    let flag = if predicate.is_signed() { Flags::NSW } else { Flags::NUW };
    let phi = add(any, constant).with_flags(flag).of(plan, counter).map_or(counter, |(phi, _)| phi);
    let advances = add(is(phi), constant).with_flags(flag);
    shape.is_header_phi(plan, phi) && advances.matches(plan, shape.next(plan, phi))
}
