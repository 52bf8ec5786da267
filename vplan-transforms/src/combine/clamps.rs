//! Finds a clamp that is spelled as one unsigned test, with the sign to say which bound was passed.
//!
//! ```text
//! %in = icmp ult %v, 16384                         %s = ashr %v, 6
//! %bound = select (icmp slt %v, 0), 0, 255    =>   %r = smin (smax %s, 0), 255
//! %r = select %in, (lshr %v, 6), %bound
//! ```
//!
//! That is the quickest scalar form, and so the one that codecs use. As a minimum and a maximum it has
//! a range, and becomes a part of a saturating pack.

use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Predicate, Value, eval, truncate};

use super::{supersede, vector_recipes};
use crate::cleanup::remove_dead_recipes;
use crate::facts::{Range, Ranges};
use crate::pattern::{Pattern, Shape, add, any, ashr, compare, int, is, lshr, not, select, trunc, uint};

/// The arm that gives the bound is followed this many recipes up.
const DEPTH: u32 = 5;

pub(super) fn form_clamps(plan: &mut Plan) {
    let stamp = plan.stamp();
    for root in vector_recipes(plan, |recipe| recipe.op == Op::Select && recipe.ty.is_int()) {
        let Some(Clamp { value, by, low, high }) = Clamp::of(plan, root) else { continue };
        let (ty, mut b) = (plan.ty(root), Builder::before(plan, root));
        let shifted = if by == 0 { value } else { b.binary_int(Binary::AShr, value, by.into()) };
        let above = b.binary_int(Binary::SMax, shifted, low >> by);
        let within = b.binary_int(Binary::SMin, above, high >> by);
        let result = b.resize(within, ty, true);
        supersede(plan, root, result);
    }
    if plan.stamp() != stamp {
        remove_dead_recipes(plan, &[]);
    }
}

/// `value` kept between `low` and `high`, and shifted right `by` some bits.
struct Clamp {
    value: Value,
    by: u32,
    low: i64,
    high: i64,
}

impl Clamp {
    fn of(plan: &Plan, root: Value) -> Option<Self> {
        let ((predicate, tested, limit), yes, no) = select(compare(any, uint), any, any).of(plan, root)?;
        let (bits, kept) = (plan.ty(tested).bits(), plan.ty(root).bits());
        // The test holds for so many numbers from 0 on, or else for all the others.
        let (count, [below, above]) = match predicate {
            Predicate::Ult => (i128::from(limit), [yes, no]),
            Predicate::Ugt => (i128::from(limit) + 1, [no, yes]),
            _ => return None,
        };
        let (first, last, inside, outside) = match count <= 1 << (bits - 1) {
            true => (0, count - 1, below, above),
            false => (count - (1 << bits), -1, above, below),
        };
        let whole = trunc(any).of(plan, inside).unwrap_or(inside);
        let is_tested = tested == whole || add(is(whole), int).matches(plan, tested);
        let shifted = lshr(any, uint).or(ashr(any, uint)).of(plan, whole).filter(|_| !is_tested);
        let (value, by) = shifted.unwrap_or((whole, 0));
        let bias = if tested == value { 0 } else { add(is(value), int).of(plan, tested)?.1 };
        let range = Range { low: first - i128::from(bias), high: last - i128::from(bias) };
        let by = u32::try_from(by).ok().filter(|&by| by < bits && range.fits(bits, true))?;
        let shifts_alike =
            range.low >= 0 || by == 0 || kept + by <= bits || !lshr(any, any).matches(plan, whole);
        let clamp = Self { value, by, low: range.low as i64, high: range.high as i64 };
        let gives = |is_below, bound: i64| {
            clamp.beyond(plan, outside, is_below, DEPTH) == Some(truncate((bound >> by) as u64, kept))
        };
        (first <= last && shifts_alike && gives(true, clamp.low) && gives(false, clamp.high)).then_some(clamp)
    }

    /// The bits of `x` for every value that `is_below` the range, or else above it, if they are the same.
    fn beyond(&self, plan: &Plan, x: Value, is_below: bool, depth: u32) -> Option<u64> {
        let (recipe, sign) = (&plan[x], u64::from(plan.ty(self.value).bits()) - 1);
        let is_less = |limit: i128| {
            let divides = (self.low.into()..=i128::from(self.high) + 1).contains(&limit);
            divides.then_some(is_below)
        };
        let of = |operand| self.beyond(plan, operand, is_below, depth.checked_sub(1)?);
        let ones = |is_set: bool| truncate(u64::from(is_set).wrapping_neg(), recipe.ty.bits());
        match (&recipe.op, &recipe.operands[..]) {
            (&Op::Const(bits), _) => Some(bits),
            _ if let Some((predicate, tested, limit)) = compare(any, int).of(plan, x) => {
                plan.ty(tested).is_int().then_some(())?;
                // A compiler folds a constant that is added without wrapping into the limit.
                let added = add(is(tested), int).with_flags(Flags::NSW).of(plan, self.value);
                let added = if tested == self.value { 0 } else { added?.1 };
                let is_unsigned = !predicate.is_signed();
                (!is_unsigned || (limit >= 0 && Ranges::default().of(plan, tested).low >= 0)).then_some(())?;
                let limit = i128::from(limit) + i128::from(added);
                match predicate {
                    Predicate::Slt | Predicate::Ult => is_less(limit).map(u64::from),
                    Predicate::Sgt | Predicate::Ugt => is_less(limit + 1).map(|is_less| u64::from(!is_less)),
                    _ => None,
                }
            }
            _ if ashr(is(self.value), uint).of(plan, x) == Some(((), sign)) => is_less(0).map(ones),
            _ if ashr(not(is(self.value)), uint).of(plan, x) == Some(((), sign)) => Some(ones(!is_less(0)?)),
            (Op::Select, &[condition, yes, no]) => of(if of(condition)? == 1 { yes } else { no }),
            (&Op::Cast(cast), &[from])
                if plan.ty(from).is_int() && plan.ty(from).lanes() == recipe.ty.lanes() =>
            {
                eval::cast(cast, plan.ty(from).element(), recipe.ty.element(), recipe.flags, of(from)?)
            }
            (&Op::Binary(op), &[left, right]) if recipe.mask.is_none() && !op.is_division() => {
                eval::binary(op, recipe.ty.element(), recipe.flags, of(left)?, of(right)?)
            }
            _ => None,
        }
    }
}
