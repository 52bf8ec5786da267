//! Finds the narrow operations that source languages can only spell in wider arithmetic.
//!
//! ```text
//! smin(zext %x + zext %y, 255)        =>    zext (uaddsat %x, %y)
//! (zext %x + zext %y + 1) >> 1        =>    zext (uavg %x, %y)
//! (sext %x * sext %y) >> 16           =>    sext (smulhi %x, %y)
//! abs(zext %x - zext %y)              =>    zext (umax %x, %y - umin %x, %y)
//! ```
//!
//! An operand counts as narrow by its range, however it was computed.

use smallvec::{SmallVec, smallvec};
use vplan_core::{Binary, Builder, Cast, Emit, Op, Plan, Predicate, Recipe, Target, Type, Unary, Value};

use super::{as_binary, operands_of, supersede, vector_recipes};
use crate::cleanup::remove_dead_recipes;
use crate::facts::{Range, Ranges};
use crate::fold::resized;
use crate::lanes::is_uniform;
use crate::pattern::{Pattern, any, extended};

pub(super) fn form_narrow_idioms(plan: &mut Plan, target: &dyn Target) {
    use Binary::*;
    let is_root = |recipe: &Recipe| {
        let ends_idiom = matches!(
            recipe.op,
            Op::Binary(SMin | SMax | UMin | USubSat | LShr | AShr) | Op::Unary(Unary::Abs)
        );
        matches!(recipe.op, Op::Compare(_)) || (ends_idiom && recipe.mask.is_none() && recipe.ty.bits() > 8)
    };
    let (mut ranges, stamp) = (Ranges::default(), plan.stamp());
    for root in vector_recipes(plan, is_root) {
        let ty = plan.ty(root);
        let mut at = Idioms { b: Builder::before(plan, root), ranges: &mut ranges, target, root, ty };
        let found = match at.b.plan()[root].op {
            Op::Compare(predicate) => at.comparison(predicate),
            Op::Unary(_) => at.distance(),
            Op::Binary(LShr | AShr) => at.average().or_else(|| at.high_product()),
            Op::Binary(USubSat) => at.lessening(),
            _ => at.saturation(),
        };
        if let Some(narrow) = found {
            supersede(plan, root, narrow);
        }
    }
    if plan.stamp() != stamp {
        remove_dead_recipes(plan, &[]);
    }
}

/// The search for an idiom that ends in `root`.
struct Idioms<'a> {
    b: Builder<'a>,
    ranges: &'a mut Ranges,
    target: &'a dyn Target,
    root: Value,
    ty: Type,
}

impl Idioms<'_> {
    fn range(&mut self, value: Value) -> Range {
        self.ranges.of(self.b.plan(), value)
    }

    /// Whether `op` can work on `operands` as `signed` or unsigned numbers of `bits` bits.
    fn can(&mut self, op: Binary, operands: [Value; 2], bits: u32, signed: bool) -> bool {
        let narrow = self.ty.with_element(Type::int(bits));
        bits < self.ty.bits()
            && self.ranges.all_fit(self.b.plan(), &operands, bits, signed)
            && self.target.supports(&Op::Binary(op), narrow, narrow)
    }

    /// Whether `operands` are at hand in lanes of `bits` bits, with no truncation.
    fn come_narrow(&self, operands: [Value; 2], bits: u32) -> bool {
        let plan = self.b.plan();
        let is_extended =
            |x| extended(any).of(plan, x).is_some_and(|(source, _)| plan.ty(source).bits() <= bits);
        operands.into_iter().all(|x| is_extended(x) || is_uniform(plan, x))
    }

    fn narrow(&mut self, op: Binary, operands: [Value; 2], bits: u32) -> Value {
        let [x, y] = operands.map(|x| resized(&mut self.b, x, bits, false));
        self.b.binary(op, x, y)
    }

    /// A sum or difference, clamped to bounds that lie within a narrower type.
    fn saturation(&mut self) -> Option<Value> {
        use Binary::*;
        let (mut inner, mut bounds) = (self.root, SmallVec::<[(Binary, i64); 2]>::new());
        while let Some((op @ (SMin | SMax | UMin), x, y)) = as_binary(self.b.plan(), inner)
            && bounds.len() < 2
        {
            let bound = self.b.plan().as_signed(y)?;
            if op == UMin && (bound < 0 || self.range(x).low < 0) {
                return None;
            }
            bounds.push((if op == UMin { SMin } else { op }, bound));
            inner = x;
        }
        let (mut op, x, mut y) =
            as_binary(self.b.plan(), inner).filter(|found| matches!(found.0, Add | Sub))?;
        let (sum, clamped) = (self.range(inner), self.range(self.root));
        if let Some(negative) = self.b.plan().as_signed(y).filter(|&c| op == Add && c < 0 && clamped.low >= 0)
        {
            (op, y) = (Sub, self.b.int(self.ty, negative.wrapping_neg()));
        }
        let (unsigned, signed) = if op == Add { (UAddSat, SAddSat) } else { (USubSat, SSubSat) };
        let forms = [8, 16, 32].into_iter().flat_map(|bits| [(unsigned, bits, false), (signed, bits, true)]);
        let (op, bits, signed) = forms.into_iter().find(|&(op, bits, signed)| {
            // With two bits to spare, the wide sum cannot wrap.
            bits + 2 <= self.ty.bits()
                && clamped.fits(bits, signed)
                && !sum.fits(bits, signed)
                && self.can(op, [x, y], bits, signed)
                // Machines saturate words and bytes; a longer sequence pays only if it saves widening.
                && (self.come_narrow([x, y], bits) || bits < 32)
        })?;
        let saturated = self.narrow(op, [x, y], bits);
        let saturated = self.b.resize(saturated, self.ty, signed);
        Some(bounds.iter().rev().fold(saturated, |x, &(op, bound)| self.b.binary_int(op, x, bound)))
    }

    /// A narrow number less one wide number, but no less than zero. To take away more than the narrow
    /// type holds leaves zero, as its greatest number does.
    fn lessening(&mut self) -> Option<Value> {
        let [x, y] = self.b.plan()[self.root].unpack();
        let is_narrow = |&bits: &u32| self.come_narrow([x, y], bits);
        let bits = [8, 16].into_iter().find(is_narrow)?;
        self.can(Binary::USubSat, [x, x], bits, false).then_some(())?;
        let is_small = self.range(y).fits(bits, false);
        let y = if is_small { y } else { self.b.binary_int(Binary::UMin, y, (1 << bits) - 1) };
        let difference = self.narrow(Binary::USubSat, [x, y], bits);
        Some(self.b.resize(difference, self.ty, false))
    }

    /// Half the sum of two narrow numbers, rounded up or down.
    fn average(&mut self) -> Option<Value> {
        use Binary::*;
        let plan = self.b.plan();
        let (_, sum, _) = as_binary(plan, self.root).filter(|&(_, _, by)| plan.as_const(by) == Some(1))?;
        let [x, y] = operands_of(plan, sum, Add)?;
        let is_one = |x| plan.as_const(x) == Some(1);
        let rounded_up = [[x, y], [y, x]].into_iter().find_map(|[pair, other]| {
            let mut terms: SmallVec<[Value; 3]> = smallvec![other];
            terms.extend(operands_of(plan, pair, Add)?);
            terms.swap_remove(terms.iter().position(|&term| is_one(term))?);
            Some([terms[0], terms[1]])
        });
        let operands = rounded_up.unwrap_or([x, y]);
        let mut widths = [8, 16].into_iter();
        let Some(bits) =
            widths.find(|&bits| bits + 2 <= self.ty.bits() && self.can(UAvg, operands, bits, false))
        else {
            return self.signed_average(operands, rounded_up.is_some());
        };
        if self.range(sum).fits(bits, false) || (rounded_up.is_none() && !self.come_narrow(operands, bits)) {
            return None;
        }
        let mut mean = self.narrow(UAvg, operands, bits);
        if rounded_up.is_none() {
            let differing = self.narrow(Xor, operands, bits);
            let odd = self.b.binary_int(And, differing, 1);
            mean = self.b.binary(Sub, mean, odd);
        }
        Some(self.b.resize(mean, self.ty, false))
    }

    /// The bits that two numbers share, and half of those in which they differ.
    fn signed_average(&mut self, operands: [Value; 2], rounds_up: bool) -> Option<Value> {
        use Binary::*;
        let keeps_sign =
            self.b.plan()[self.root].op == Op::Binary(AShr) || self.kept_bits()? < self.ty.bits();
        let bits = [8, 16].into_iter().find(|&bits| {
            keeps_sign
                && bits + 2 <= self.ty.bits()
                && self.come_narrow(operands, bits)
                && self.can(AShr, operands, bits, true)
        })?;
        let (shared, differing) =
            (self.narrow(if rounds_up { Or } else { And }, operands, bits), self.narrow(Xor, operands, bits));
        let half = self.b.binary_int(AShr, differing, 1);
        let mean = self.b.binary(if rounds_up { Sub } else { Add }, shared, half);
        Some(self.b.resize(mean, self.ty, true))
    }

    /// How many low bits of the root its users keep.
    fn kept_bits(&self) -> Option<u32> {
        let plan = self.b.plan();
        let cut_to =
            |user| if plan[user].op == Op::Cast(Cast::Trunc) { plan.ty(user) } else { self.ty }.bits();
        plan.users(self.root).map(cut_to).max()
    }

    /// The product of two narrow numbers, shifted right.
    fn high_product(&mut self) -> Option<Value> {
        use Binary::*;
        let plan = self.b.plan();
        let (shift, product, by) = as_binary(plan, self.root)?;
        let (by, operands) = (plan.as_const(by)?, operands_of(plan, product, Mul)?);
        let kept = self.kept_bits()?;
        let forms = [(UMulHi, 16, false), (SMulHi, 16, true), (UMulHi, 32, false), (SMulHi, 32, true)];
        let (op, bits, signed) =
            forms.into_iter().find(|&(op, bits, signed)| self.can(op, operands, bits, signed))?;
        let by =
            u32::try_from(by).ok().filter(|&by| by > 0 && by < 2 * bits && 2 * bits <= self.ty.bits())?;
        let fills_with_sign = shift == AShr && (signed || 2 * bits == self.ty.bits());
        // Shifting a negative product logically is right only if it is all of its type.
        let is_whole = 2 * bits == self.ty.bits() || fills_with_sign == signed;
        if self.range(product).fits(bits, signed) || !(is_whole || kept + by <= 2 * bits) {
            return None;
        }
        if by >= bits {
            let high = self.narrow(op, operands, bits);
            let high = match by - bits {
                0 => high,
                rest => self.b.binary_int(if fills_with_sign { AShr } else { LShr }, high, rest.into()),
            };
            return Some(self.b.resize(high, self.ty, fills_with_sign));
        }
        // A factor with room to spare is scaled, so that the bits wanted are those of the high half.
        let is_floor = !signed || shift == AShr || kept + by <= self.ty.bits();
        let has_room = |&at: &usize| self.range(operands[at]).fits(by, signed);
        if let Some(at) = [1, 0].into_iter().find(has_room)
            && is_floor
            && bits == 16
            && self.come_narrow(operands, bits)
        {
            let [small, other] = [at, 1 - at].map(|at| resized(&mut self.b, operands[at], bits, false));
            let scaled = self.b.binary_int(Shl, small, (bits - by).into());
            let high = self.b.binary(op, other, scaled);
            return Some(self.b.resize(high, self.ty, signed));
        }
        if bits > 16
            || !self.come_narrow(operands, bits)
            || !(kept <= bits || self.range(self.root).fits(bits, signed))
        {
            return None;
        }
        let [high, low] = [op, Mul].map(|op| self.narrow(op, operands, bits));
        let high = self.b.binary_int(Shl, high, (bits - by).into());
        let low = self.b.binary_int(LShr, low, by.into());
        let middle = self.b.binary(Or, high, low);
        Some(self.b.resize(middle, self.ty, signed))
    }

    /// A comparison of narrow numbers with one wide number. That one is clamped to the narrow type,
    /// and where this changes it, the outcome on equality is put right.
    fn comparison(&mut self, predicate: Predicate) -> Option<Value> {
        use Predicate::*;
        let (plan, lanes) = (self.b.plan(), self.ty.lanes()?);
        let (predicate, x, y) = match plan[self.root].operands[..] {
            [x, y] if plan[y].op == Op::Splat => (predicate, x, y),
            [y, x] if plan[y].op == Op::Splat => (predicate.swapped(), x, y),
            _ => return None,
        };
        let ((source, signed), wide) = (extended(any).of(plan, x)?, plan[y].first());
        let (bits, by_sign) = (plan.ty(source).bits(), predicate.is_signed() || matches!(predicate, Eq | Ne));
        if !matches!(bits, 8 | 16) || (signed && !by_sign) || self.range(y).fits(bits, signed) {
            return None;
        }
        let (b, Range { low, high }) = (&mut self.b, Range::full(bits, signed));
        let clamped = b.binary_int(if by_sign { Binary::SMin } else { Binary::UMin }, wide, high as i64);
        let clamped = if by_sign { b.binary_int(Binary::SMax, clamped, low as i64) } else { clamped };
        let correction = b.compare(predicate, clamped, wide);
        let [clamped, correction] = [clamped, correction].map(|scalar| b.splat(scalar, lanes));
        let narrow = b.compare(predicate, x, clamped);
        let holds_on_equality = matches!(predicate, Eq | Ule | Uge | Sle | Sge);
        Some(b.binary(if holds_on_equality { Binary::And } else { Binary::Or }, narrow, correction))
    }

    /// The absolute difference of two narrow numbers.
    fn distance(&mut self) -> Option<Value> {
        use Binary::*;
        let difference = self.b.plan()[self.root].first();
        let operands = operands_of(self.b.plan(), difference, Sub)?;
        let forms =
            [8, 16, 32].into_iter().flat_map(|bits| [(UMax, UMin, bits, false), (SMax, SMin, bits, true)]);
        let (max, min, bits, _) = forms.into_iter().find(|&(max, _, bits, signed)| {
            self.can(max, operands, bits, signed) && (bits == 8 || self.come_narrow(operands, bits))
        })?;
        let [greater, lesser] = [max, min].map(|op| self.narrow(op, operands, bits));
        let distance = self.b.binary(Sub, greater, lesser);
        Some(self.b.resize(distance, self.ty, false))
    }
}
