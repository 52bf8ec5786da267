//! Scalar evolution: how integers and addresses change from one iteration to the next. Inductions,
//! and everything computed from them, are polynomials in the iteration number.

use std::collections::BTreeSet;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vplan_core::{Binary, Block, Cast, Flags, Op, Plan, Value, ValueMap, sign_extend, truncate};

use super::extent::{Confined, Extent};
use super::flat::Flat;
use super::polynomial::{AddRec, Atom, Polynomial};
use crate::facts::Range;
use crate::pattern::{Pattern, any, int, shl, xor};

/// Expressions are followed this deep, and beyond it count as unknowns.
const MAX_DEPTH: u32 = 24;

/// A small loop is asked for about this many forms.
const USUAL_FORMS: usize = 24;

/// A polynomial that agrees with a value in all of the value's bits, unless the value is poison.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    pub(crate) polynomial: Polynomial,
    /// Whether the polynomial gives the extended value too: nothing wrapped on the way.
    pub(crate) exact: bool,
    /// What this rests on, as positions in [`Evolution::assumptions`].
    pub(crate) assumes: SmallVec<[usize; 2]>,
}

impl Form {
    fn exactly(polynomial: impl Into<Polynomial>) -> Self {
        Self { polynomial: polynomial.into(), exact: true, assumes: SmallVec::new() }
    }

    fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.polynomial = self.polynomial.plus(&other.polynomial, factor);
        self.and(other)
    }

    fn times(mut self, other: &Self) -> Option<Self> {
        self.polynomial = self.polynomial.times(&other.polynomial)?;
        Some(self.and(other))
    }

    fn and(mut self, other: &Self) -> Self {
        self.exact &= other.exact;
        self.assumes.extend(other.assumes.iter().copied());
        self.assumes.sort_unstable();
        self.assumes.dedup();
        self
    }

    /// The polynomial, if it rests on no assumption.
    pub(crate) fn unconditional(self) -> Option<Polynomial> {
        self.assumes.is_empty().then_some(self.polynomial)
    }

    fn exact_if(self, exact: bool) -> Self {
        Self { exact: self.exact && exact, ..self }
    }
}

/// Works out forms on demand, for one loop and those in it.
pub(crate) struct Evolution<'p> {
    plan: &'p Plan,
    header: Block,
    /// Has an entry for each value of the loop.
    inside: &'p ValueMap<usize>,
    /// The values of the loop that are taken not to change.
    speculated: FxHashSet<Value>,
    /// The loop that each header phi belongs to.
    owners: FxHashMap<Value, &'p Flat>,
    /// The phis that advance by a constant under a condition, with that constant.
    conditional: FxHashMap<Value, i64>,
    known: FxHashMap<(Value, bool), Form>,
    /// The inner loops whose trip counts have a bound.
    bounded: Vec<Block>,
    assumptions: Vec<Confined>,
    depth: u32,
}

impl<'p> Evolution<'p> {
    pub(crate) fn new(plan: &'p Plan, flat: &'p Flat, inside: &'p ValueMap<usize>) -> Self {
        let nest = flat.nested().map(|nested| &nested.body).chain([flat]);
        let owners = nest.flat_map(|flat| flat.phis.iter().map(move |&phi| (phi, flat))).collect();
        let (speculated, conditional) = Default::default();
        let known = FxHashMap::with_capacity_and_hasher(USUAL_FORMS, FxBuildHasher);
        Self {
            plan,
            header: flat.header,
            inside,
            speculated,
            owners,
            conditional,
            known,
            bounded: Vec::new(),
            assumptions: Vec::new(),
            depth: 0,
        }
    }

    pub(crate) fn is_invariant(&self, value: Value) -> bool {
        !self.inside.contains_key(value) || self.speculated.contains(&value)
    }

    /// Takes these values of the loop for invariants.
    pub(crate) fn speculating(self, values: &[Value]) -> Self {
        Self { speculated: values.iter().copied().collect(), ..self }
    }

    /// The assumptions at these positions, each once.
    pub(crate) fn assumed<'a>(&self, positions: impl Iterator<Item = &'a usize>) -> Vec<Confined> {
        let positions: BTreeSet<usize> = positions.copied().collect();
        positions.into_iter().map(|position| self.assumptions[position].clone()).collect()
    }

    /// The number of the loop's current iteration.
    pub(crate) fn iteration(&self) -> Atom {
        Atom::Iteration(self.header)
    }

    /// Says that the trip counts of these inner loops have bounds.
    pub(crate) fn declare_bounded(&mut self, headers: impl Iterator<Item = Block>) {
        self.bounded.extend(headers);
        if !self.bounded.is_empty() {
            self.known.clear();
        }
    }

    /// Says that `phi` advances by `step` in some iterations, and stays as it is in the others.
    pub(crate) fn declare_conditional_induction(&mut self, phi: Value, step: i64) {
        self.conditional.insert(phi, step);
        self.known.clear();
    }

    /// `value` as an add-recurrence of the loop, with no assumption.
    pub(crate) fn add_rec(&mut self, value: Value) -> Option<AddRec> {
        let ty = self.plan.ty(value);
        let form = (ty.is_int() || ty.is_ptr()).then(|| self.form(value, true))?;
        AddRec::of(&form.unconditional()?, Atom::Iteration(self.header))
    }

    /// The form of an integer or an address, whose exactness is that of a `signed` extension.
    pub(crate) fn form(&mut self, value: Value, signed: bool) -> Form {
        if let Some(form) = self.known.get(&(value, signed)) {
            return form.clone();
        }
        self.depth += 1;
        let form = if self.depth > MAX_DEPTH { None } else { self.derive(value, signed) };
        self.depth -= 1;
        let form =
            form.filter(|form| form.polynomial.is_small()).unwrap_or_else(|| self.unknown(value, signed));
        self.known.insert((value, signed), form.clone());
        form
    }

    fn unknown(&self, value: Value, signed: bool) -> Form {
        let ty = self.plan.ty(value);
        let signed = signed && !ty.is_ptr() && ty.bits() < 64;
        Form::exactly(match self.is_invariant(value) {
            true => Atom::Invariant { value, signed },
            false => Atom::Varying { value, signed },
        })
    }

    fn derive(&mut self, value: Value, signed: bool) -> Option<Form> {
        let (plan, recipe) = (self.plan, &self.plan[value]);
        let bits = plan.layout().bits(recipe.ty);
        let no_wrap = recipe.flags.contains(if signed { Flags::NSW } else { Flags::NUW });
        let shift = |by| plan.as_const(by).filter(|&by| by < u64::from(bits)).map(|by| by as u32);
        if recipe.mask.is_some() {
            return None;
        }
        Some(match (&recipe.op, &recipe.operands[..]) {
            (&Op::Const(_), _) if recipe.ty.is_ptr() => return None,
            (&Op::Const(c), _) => Form::exactly(if signed { sign_extend(c, bits) } else { c as i64 }),
            (Op::Phi, _) => self.induction(value, signed)?,
            // `x | 1` is `x + 1` where `x` is even.
            (Op::Binary(Binary::Or), &[x, y]) if !recipe.flags.contains(Flags::DISJOINT) => {
                let (low, form) = (plan.as_signed(y).filter(|&low| low > 0)?, self.form(x, signed));
                (low.ilog2() < form.polynomial.trailing_zeros(plan))
                    .then(|| form.plus(&Form::exactly(low), 1))?
            }
            (Op::Binary(Binary::Add | Binary::Sub | Binary::Or) | Op::PtrAdd(_), &[x, y]) => {
                let addend = self.addend(value, y, signed)?;
                self.form(x, signed).plus(&addend, 1)
            }
            (Op::Binary(Binary::Xor), &[x, y]) => self.flipped(x, plan.as_signed(y)?, signed)?,
            (Op::Binary(Binary::Mul), &[x, y]) => {
                let dropped = plan.as_const(y).map_or(0, u64::trailing_zeros);
                self.low_bits(x, dropped, signed).times(&self.form(y, signed))?.exact_if(no_wrap)
            }
            (Op::Binary(Binary::Shl), &[x, y]) => {
                let by = shift(y)?;
                Form::exactly(0).plus(&self.low_bits(x, by, signed), 1 << by).exact_if(no_wrap)
            }
            (Op::Cast(Cast::Trunc), &[x]) => self.form(x, signed).exact_if(no_wrap),
            (Op::Cast(Cast::SExt), &[x]) => self.extended(x, true).exact_if(signed),
            (Op::Cast(Cast::ZExt), &[x]) => {
                let as_signed = recipe.flags.contains(Flags::NNEG) && !self.form(x, false).exact;
                self.extended(x, as_signed || (recipe.flags.contains(Flags::NNEG) && self.is_invariant(x)))
            }
            (Op::Binary(Binary::And), &[x, y]) => {
                let kept = plan.as_const(y).filter(|low| low.wrapping_add(1).is_power_of_two())?.count_ones();
                let form = self.form(x, true);
                self.assuming_no_wrap(form, kept, false).filter(|_| kept >= 16 && kept < bits)?
            }
            (Op::Binary(Binary::LShr), &[x, y]) => self.quotient(x, 1i64.checked_shl(shift(y)?)?, false)?,
            (Op::Binary(Binary::UDiv), &[x, y]) => self.quotient(x, plan.as_signed(y)?, false)?,
            (Op::Binary(Binary::SDiv), &[x, y]) => self.quotient(x, plan.as_signed(y)?, true)?,
            (Op::Binary(Binary::AShr), &[x, y]) => {
                // The low bits of `x` are extended by their sign, and scaled by what the shifts differ in.
                let (x, up) = shl(any, any).of(plan, x)?;
                let (form, scale) = (self.form(x, true), shift(up)?.checked_sub(shift(y)?)?);
                let extended = self.assuming_no_wrap(form, bits - shift(up)?, true)?;
                Form::exactly(0).plus(&extended, 1 << scale).exact_if(signed)
            }
            _ => return None,
        })
    }

    /// `x ^ bits` as `bits - x`, which is how an optimizer spells `-2 - i` where it knows that `i` is even.
    ///
    /// The `kept` bits are those that do not flip. If they are zero in `x`, then `x ^ bits` is
    /// `!(x + kept)`, in which nothing carries, and that is `-1 - kept - x`.
    fn flipped(&mut self, x: Value, bits: i64, signed: bool) -> Option<Form> {
        let kept = Some(!bits).filter(|&kept| kept == 0 || (kept > 0 && signed))?;
        let form = self.form(x, signed);
        let are_zero = kept == 0 || kept.ilog2() < form.polynomial.trailing_zeros(self.plan);
        are_zero.then(|| Form::exactly(bits).plus(&form, -1).exact_if(signed))
    }

    /// A form that agrees with `x` but for its `dropped` highest bits, which a product shifts out. An
    /// optimizer clears those in the constant of a flip.
    fn low_bits(&mut self, x: Value, dropped: u32, signed: bool) -> Form {
        let width = self.plan.ty(x).bits();
        if (1..width).contains(&dropped)
            && !self.is_invariant(x)
            && let Some((source, bits @ 0..)) = xor(any, int).of(self.plan, x)
            && let Some(form) = self.flipped(source, bits | -1 << (width - dropped), signed)
        {
            return form.exact_if(false);
        }
        self.form(x, signed)
    }

    /// `x / divisor`, where `x` counts up from a constant by a multiple of the divisor.
    fn quotient(&mut self, x: Value, divisor: i64, signed: bool) -> Option<Form> {
        let add_rec = AddRec::of(&self.form(x, signed).polynomial, self.iteration())?;
        let (start, step) = (add_rec.start.as_constant()?, add_rec.step.as_constant()?);
        let is_small = |number| (0..1 << 24).contains(&number);
        (divisor > 1 && step > 0 && is_small(start) && is_small(step) && step % divisor == 0).then_some(())?;
        let mut form = self.extended(x, signed);
        if !form.exact {
            form = self.assuming_no_wrap(form, 32, false)?;
        }
        let polynomial = Polynomial::from(start / divisor).plus(&self.iteration().into(), step / divisor);
        (AddRec::of(&form.polynomial, self.iteration()) == Some(add_rec)).then_some(Form {
            polynomial,
            exact: true,
            ..form
        })
    }

    /// What the recipe `sum` adds to its other operand, given its operand `y`.
    fn addend(&mut self, sum: Value, y: Value, signed: bool) -> Option<Form> {
        let (plan, recipe) = (self.plan, &self.plan[sum]);
        let no_wrap = recipe.flags.intersects(Flags::DISJOINT | if signed { Flags::NSW } else { Flags::NUW });
        let factor = match recipe.op {
            _ if recipe.mask.is_some() => return None,
            Op::PtrAdd(scale) => {
                let narrow = plan.ty(y).bits() < plan.layout().pointer_bits;
                let index = if narrow { self.extended(y, true) } else { self.form(y, true) };
                return Some(Form::exactly(0).plus(&index, scale as i64).exact_if(false));
            }
            Op::Binary(Binary::Add) => 1,
            Op::Binary(Binary::Sub) => -1,
            Op::Binary(Binary::Or) if recipe.flags.contains(Flags::DISJOINT) => 1,
            _ => return None,
        };
        // Where it may wrap, a large unsigned constant is most likely a small negative one.
        let y = self.form(y, signed || (!no_wrap && plan.as_const(y).is_some()));
        Some(Form::exactly(0).plus(&y, factor).exact_if(no_wrap))
    }

    /// The form of a header phi to which every iteration adds the same amount, or of a conditional induction.
    fn induction(&mut self, phi: Value, signed: bool) -> Option<Form> {
        let (plan, flat) = (self.plan, *self.owners.get(&phi)?);
        let start = self.form(flat.start(plan, phi), signed);
        if let Some(&step) = self.conditional.get(&phi) {
            return Some(start.plus(&Form::exactly(Atom::Advances(phi)), step).exact_if(false));
        }
        match self.step(phi, flat, signed) {
            Some(step) => Some(start.plus(&step.times(&Form::exactly(Atom::Iteration(flat.header)))?, 1)),
            None => self.trailing(phi, flat, &start, signed),
        }
    }

    /// What every iteration adds to `phi`.
    fn step(&mut self, phi: Value, flat: &Flat, signed: bool) -> Option<Form> {
        let (plan, mut step) = (self.plan, Form::exactly(0));
        let mut value = flat.next(plan, phi);
        for _ in 0..MAX_DEPTH {
            if value == phi {
                return Some(step);
            }
            let (chain, amount) = match plan[value].operands[..] {
                [x, y] if self.is_invariant(y) => (x, y),
                [x, y] if self.is_invariant(x) && plan[value].op == Op::Binary(Binary::Add) => (y, x),
                _ => return None,
            };
            step = step.plus(&self.addend(value, amount, signed)?, 1);
            value = chain;
        }
        None
    }

    /// The form of a phi that trails another induction, or an extension of one, by an iteration.
    fn trailing(&mut self, phi: Value, flat: &Flat, start: &Form, signed: bool) -> Option<Form> {
        let next = flat.next(self.plan, phi);
        let is_other = matches!(self.plan[next].op, Op::Phi | Op::Cast(Cast::ZExt | Cast::SExt));
        is_other.then(|| self.known.insert((phi, signed), self.unknown(phi, signed)))?;
        let mut form = self.form(next, signed);
        let add_rec = AddRec::of(&form.polynomial, Atom::Iteration(flat.header))?;
        form.polynomial = form.polynomial.plus(&add_rec.step, -1);
        (add_rec.start.plus(&add_rec.step, -1) == start.polynomial).then(|| form.and(start))
    }

    /// The exact form of `x` extended to 64 bits.
    pub(crate) fn extended(&mut self, x: Value, signed: bool) -> Form {
        let form = self.form(x, signed);
        if form.exact || self.plan.layout().bits(self.plan.ty(x)) == 64 {
            return form;
        }
        self.assuming_no_wrap(form, self.plan.ty(x).bits(), signed).unwrap_or_else(|| self.unknown(x, signed))
    }

    /// `form`, made exact by assuming that it always fits in `bits` bits.
    pub(crate) fn assuming_no_wrap(&mut self, mut form: Form, bits: u32, signed: bool) -> Option<Form> {
        let is_counted = |atom| match atom {
            Atom::Iteration(of) => of == self.header || self.bounded.contains(&of),
            _ => !matches!(atom, Atom::Varying { .. }),
        };
        if !(8..=32).contains(&bits) || !form.polynomial.atoms().all(is_counted) {
            return None;
        }
        // Any polynomial with the same low bits will do, so take the one that most likely fits: a
        // large number in it is a small negative one, unless it is the whole start.
        let range = Range::full(bits, signed);
        let is_from_constant = form
            .polynomial
            .terms()
            .iter()
            .all(|(monomial, _)| monomial.iter().any(|atom| !matches!(atom, Atom::Invariant { .. })));
        if signed {
            form.polynomial = form.polynomial.read_signed(self.plan, bits);
        }
        if bits == 32 {
            form.polynomial = form.polynomial.wrapped(bits);
            if is_from_constant && !signed {
                form.polynomial.constant = truncate(form.polynomial.constant as u64, bits) as i64;
            }
        }
        let above_least = form.polynomial.clone().offset(-range.low as i64);
        let extent = Extent::of(self.plan, self.header, &above_least, 1)?;
        // With a large step it would wrap too soon to be worth a guard.
        let is_large = |step: i64| step.unsigned_abs() >= 1 << (bits - 4);
        let is_hopeless = |(_, step): &(Block, Polynomial)| step.as_constant().map_or(bits < 32, is_large);
        if extent.spans.is_empty() || extent.spans.iter().any(is_hopeless) {
            return None;
        }
        let assumption = Confined { extent, base: None, end: 1 << bits };
        let known = self.assumptions.iter().position(|other| *other == assumption);
        form.assumes.push(known.unwrap_or(self.assumptions.len()));
        self.assumptions.extend(known.is_none().then_some(assumption));
        Some(Form { exact: true, ..form })
    }
}
