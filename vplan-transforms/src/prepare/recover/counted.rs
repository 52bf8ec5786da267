//! Inductions in their own width, where wrapping is exact, and the exits that they count.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::{Binary, Block, Cast, Emit, Flags, Op, Plan, Predicate, Type, Value, truncate};

use super::Shape;
use crate::analysis::condition::comparison;
use crate::facts::{Known, Range};
use crate::pattern::{Pattern, Shape as _, add, any, constant, is, uint, xor};

/// How far the arithmetic of a live-in is followed.
const MAX_LIVE_IN_DEPTH: u32 = 8;

/// How many values are looked at for the low bits of one.
const MAX_SEEN: usize = 24;

/// A constant plus multiples of values, modulo the range of the integer type `ty`. That of an address
/// holds one pointer, once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Linear {
    pub(super) ty: Type,
    pub(super) constant: u64,
    /// Sorted, with no zero coefficient.
    pub(super) terms: SmallVec<[(Value, u64); 2]>,
}

impl Linear {
    fn constant(ty: Type, constant: u64) -> Self {
        Self { ty, constant, terms: SmallVec::new() }
    }

    fn unknown(plan: &Plan, value: Value) -> Self {
        let ty = Type::int(plan.layout().bits(plan.ty(value)));
        Self { ty, constant: 0, terms: [(value, 1)].into_iter().collect() }
    }

    /// `self + factor * other`.
    pub(super) fn plus(mut self, other: &Self, factor: i64) -> Self {
        let bits = self.ty.bits();
        let add = |sum: u64, x: u64| truncate(sum.wrapping_add(x.wrapping_mul(factor as u64)), bits);
        self.constant = add(self.constant, other.constant);
        for &(value, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&value, |&(known, _)| known) {
                Ok(at) => self.terms[at].1 = add(self.terms[at].1, coefficient),
                Err(at) => self.terms.insert(at, (value, add(0, coefficient))),
            }
        }
        self.terms.retain(|(_, coefficient)| *coefficient != 0);
        self
    }

    pub(super) fn scaled(&self, factor: i64) -> Self {
        Self::constant(self.ty, 0).plus(self, factor)
    }

    pub(super) fn as_constant(&self) -> Option<u64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// How many of its low bits are surely zero.
    pub(super) fn trailing_zeros(&self, plan: &Plan) -> u32 {
        let zeros = |value| trailing_zeros(plan, value, &mut Vec::new());
        let terms = self.terms.iter().map(|&(value, times)| zeros(value) + times.trailing_zeros());
        terms.fold(self.constant.trailing_zeros(), u32::min)
    }

    /// Computes it as a value of type `ty`, which is a pointer if it is an address.
    pub(super) fn emit(&self, b: &mut impl Emit, ty: Type) -> Value {
        let (mut parts, mut base) = (Vec::new(), None);
        for &(mut value, coefficient) in &self.terms {
            if b.ty(value).is_ptr() && ty.is_ptr() {
                base = Some(value);
                continue;
            } else if b.ty(value).is_ptr() {
                value = b.cast(Cast::PtrToInt, value, self.ty);
            }
            let is_plain = coefficient == 1;
            parts.push(if is_plain { value } else { b.binary_int(Binary::Mul, value, coefficient as i64) });
        }
        if self.constant != 0 {
            parts.push(b.constant(self.ty, self.constant));
        }
        let sum = parts.into_iter().reduce(|sum, part| b.binary(Binary::Add, sum, part));
        match (base, sum) {
            (Some(base), Some(offset)) => moved(b, base, offset),
            _ => base.or(sum).unwrap_or_else(|| b.constant(ty, 0)),
        }
    }
}

/// The integer or address `x`, plus `by`.
pub(super) fn moved(b: &mut impl Emit, x: Value, by: Value) -> Value {
    if b.ty(x).is_ptr() { b.ptr_add(x, by, 1) } else { b.binary(Binary::Add, x, by) }
}

/// The add-recurrence `start + step * i`, where both parts are made of live-ins.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recurrence {
    pub(super) start: Linear,
    pub(super) step: Linear,
}

/// The integers and addresses of a loop that are add-recurrences.
pub(super) struct Inductions(FxHashMap<Value, Recurrence>);

impl Inductions {
    pub(super) fn of(plan: &Plan, shape: Shape<'_>) -> Self {
        let mut this = Self(FxHashMap::default());
        // First every phi stands for itself, which shows what an iteration adds to it.
        let phis: Vec<Value> = plan.phis(shape.header).filter(|&phi| is_countable(plan, phi)).collect();
        for &phi in &phis {
            this.0.insert(phi, fixed(Linear::unknown(plan, phi)));
        }
        this.derive_all(plan, shape);
        let recurrence = |&phi: &Value| {
            let step =
                this.get(plan, shape, shape.next(plan, phi))?.start.plus(&Linear::unknown(plan, phi), -1);
            let is_invariant = step.terms.iter().all(|&(value, _)| !shape.defines(plan, value));
            is_invariant.then(|| (phi, Recurrence { start: live_in(plan, shape.start(plan, phi), 0), step }))
        };
        let mut this = Self(phis.iter().filter_map(recurrence).collect());
        this.derive_all(plan, shape);
        this
    }

    fn derive_all(&mut self, plan: &Plan, shape: Shape<'_>) {
        for value in shape.recipes(plan) {
            if let Some(recurrence) = derive(plan, value, |operand| self.get(plan, shape, operand)) {
                self.0.insert(value, recurrence);
            }
        }
    }

    pub(super) fn get(&self, plan: &Plan, shape: Shape<'_>, value: Value) -> Option<Recurrence> {
        if shape.defines(plan, value) {
            return self.0.get(&value).cloned();
        }
        is_countable(plan, value).then(|| fixed(live_in(plan, value, 0)))
    }

    /// The exit at the end of `from`, if it is taken when an induction reaches a limit.
    pub(super) fn counted_exit(&self, plan: &Plan, shape: Shape<'_>, from: Block) -> Option<CountedExit> {
        use Predicate::*;
        let branch = &plan[plan.terminator(from)?];
        let (Op::Branch, &[yes, no]) = (&branch.op, &branch.blocks[..]) else { return None };
        let stays = shape.holds(yes);
        let to = Some(if stays { no } else { yes }).filter(|&to| !shape.holds(to))?;
        let (mut x, mut predicate, mut y) = comparison(plan, branch.condition(), stays)?;
        if !shape.defines(plan, x) {
            (x, predicate, y) = (y, predicate.swapped(), x);
        }
        let (counter, limit) = (self.get(plan, shape, x)?, self.get(plan, shape, y)?);
        let step = counter.step.plus(&limit.step, -1);
        let bits = step.ty.bits();
        let descends = step.as_constant()? >> (bits - 1) != 0;
        let step = step.scaled(if descends { -1 } else { 1 }).constant;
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
        (is_sound && step != 0).then_some(CountedExit { from, to, low, predicate, high, step })
    }
}

/// An exit that is taken in the first iteration `i` in which `low + i * step` fails the test against
/// `high`. Unless that test is `ne`, the sum does not wrap before then.
pub(super) struct CountedExit {
    pub(super) from: Block,
    pub(super) to: Block,
    pub(super) low: Linear,
    pub(super) predicate: Predicate,
    pub(super) high: Linear,
    pub(super) step: u64,
}

impl CountedExit {
    pub(super) fn distance(&self) -> Linear {
        self.high.clone().plus(&self.low, -1)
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

/// How many low bits of `value` are zero, through the phis of the loops around too. By induction, a
/// value that has been `seen` has as many as all that it is made of.
pub(super) fn trailing_zeros(plan: &Plan, value: Value, seen: &mut Vec<Value>) -> u32 {
    if seen.contains(&value) {
        return u64::BITS;
    }
    seen.push(value);
    match plan[value].op {
        Op::Phi | Op::Binary(Binary::Add | Binary::Sub)
            if seen.len() < MAX_SEEN && plan[value].mask.is_none() =>
        {
            plan[value].operands.iter().map(|&part| trailing_zeros(plan, part, seen)).min().unwrap_or(0)
        }
        _ if plan.ty(value).is_int() => Known::of(plan, value).zeros.trailing_ones(),
        _ => 0,
    }
}

fn is_countable(plan: &Plan, value: Value) -> bool {
    let ty = plan.ty(value);
    (ty.is_int() || ty.is_ptr()) && !ty.is_vector() && !ty.is_bool()
}

fn fixed(start: Linear) -> Recurrence {
    Recurrence { step: Linear::constant(start.ty, 0), start }
}

fn live_in(plan: &Plan, value: Value, depth: u32) -> Linear {
    if let Some(bits) = plan.as_const(value).filter(|_| plan.ty(value).is_int()) {
        return Linear::constant(plan.ty(value), bits);
    }
    let operand = |operand| (depth < MAX_LIVE_IN_DEPTH).then(|| fixed(live_in(plan, operand, depth + 1)));
    derive(plan, value, operand).map_or_else(|| Linear::unknown(plan, value), |recurrence| recurrence.start)
}

/// The recurrence of `value`, from those of its operands.
fn derive(plan: &Plan, value: Value, of: impl Fn(Value) -> Option<Recurrence>) -> Option<Recurrence> {
    let recipe = &plan[value];
    let (&[x, y], None) = (&recipe.operands[..], recipe.mask) else { return None };
    if !is_countable(plan, value) {
        return None;
    }
    let sum = |x: Recurrence, y: Recurrence, factor| Recurrence {
        start: x.start.plus(&y.start, factor),
        step: x.step.plus(&y.step, factor),
    };
    let op = match recipe.op {
        Op::PtrAdd(scale) if plan.ty(y).bits() == plan.layout().pointer_bits => {
            return Some(sum(of(x)?, of(y)?, scale as i64));
        }
        Op::Binary(op) => op,
        _ => return None,
    };
    let number = |bits| fixed(Linear::constant(recipe.ty, truncate(bits, recipe.ty.bits())));
    // An optimizer writes `i + 1` as `i | 1` where it knows that `i` is even, and `-2 - i` as `i ^ -2`.
    let misses = |x: &Recurrence, bits: u64| {
        let zeros = x.start.trailing_zeros(plan).min(x.step.trailing_zeros(plan));
        u64::BITS - truncate(bits, recipe.ty.bits()).leading_zeros() <= zeros
    };
    let flipped = |x, bits: u64| of(x).filter(|x| misses(x, !bits)).map(|x| sum(number(bits), x, -1));
    // It also clears the bits of a constant that a product drops.
    let times = |factor: u64| {
        let dropped = !(u64::MAX >> (u64::BITS - recipe.ty.bits()) >> factor.trailing_zeros().min(63));
        let of_flipped = || xor(any, uint).of(plan, x).and_then(|(x, bits)| flipped(x, bits | dropped));
        Some(sum(number(0), of(x).or_else(of_flipped)?, factor as i64))
    };
    Some(match (op, plan.as_const(y)) {
        (Binary::Add, _) => sum(of(x)?, of(y)?, 1),
        (Binary::Sub, _) => sum(of(x)?, of(y)?, -1),
        (Binary::Mul, Some(factor)) => times(factor)?,
        (Binary::Shl, Some(count)) if count < recipe.ty.bits().into() => times(1 << count)?,
        (Binary::Or, _) if recipe.flags.contains(Flags::DISJOINT) => sum(of(x)?, of(y)?, 1),
        (Binary::Or, Some(bits)) => sum(of(x).filter(|x| misses(x, bits))?, number(bits), 1),
        (Binary::Xor, Some(bits)) => flipped(x, bits)?,
        _ => return None,
    })
}
