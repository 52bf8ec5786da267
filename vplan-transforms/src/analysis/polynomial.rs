//! Polynomials over live-ins and iteration numbers, with arithmetic modulo 2^64.

use smallvec::{SmallVec, smallvec};
use vplan_core::{Block, Plan, Type, Value, sign_extend};

use crate::facts::trailing_zeros;

/// Products with more terms, or with more factors in a term, are not formed.
const MAX_TERMS: usize = 16;
const MAX_DEGREE: usize = 3;

/// An unknown in a polynomial. A value narrower than 64 bits is extended as `signed` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Atom {
    /// A value from outside the loop.
    Invariant { value: Value, signed: bool },
    /// A value from inside the loop that evolves in no known way.
    Varying { value: Value, signed: bool },
    /// The number of the current iteration, from 0, of the loop with this header.
    Iteration(Block),
    /// How many earlier iterations have advanced the conditional induction that this phi holds.
    Advances(Value),
}

pub(crate) type Monomial = SmallVec<[Atom; 2]>;

/// A constant plus a sum of products of atoms, each with its coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Polynomial {
    pub(crate) constant: i64,
    /// Sorted, with no zero coefficient.
    terms: SmallVec<[(Monomial, i64); 2]>,
}

impl From<i64> for Polynomial {
    fn from(constant: i64) -> Self {
        Self { constant, terms: SmallVec::new() }
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self { constant: 0, terms: smallvec![(smallvec![atom], 1)] }
    }
}

impl Polynomial {
    pub(crate) fn terms(&self) -> &[(Monomial, i64)] {
        &self.terms
    }

    pub(crate) fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.terms.iter().flat_map(|(monomial, _)| monomial.iter().copied())
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(crate) fn is_invariant(&self) -> bool {
        self.atoms().all(|atom| matches!(atom, Atom::Invariant { .. }))
    }

    /// `self - other`, if that is a constant.
    pub(crate) fn distance_from(&self, other: &Self) -> Option<i64> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }

    fn add_term(&mut self, monomial: &[Atom], coefficient: i64) {
        if monomial.is_empty() {
            self.constant = self.constant.wrapping_add(coefficient);
            return;
        }
        let at = self.terms.partition_point(|(known, _)| known[..] < *monomial);
        match self.terms.get_mut(at) {
            Some((known, sum)) if known[..] == *monomial => *sum = sum.wrapping_add(coefficient),
            _ => self.terms.insert(at, (Monomial::from_slice(monomial), coefficient)),
        }
        if self.terms[at].1 == 0 {
            self.terms.remove(at);
        }
    }

    /// `self + factor * other`.
    pub(crate) fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.add_term(&[], other.constant.wrapping_mul(factor));
        other.terms.iter().for_each(|(monomial, c)| self.add_term(monomial, c.wrapping_mul(factor)));
        self
    }

    pub(crate) fn offset(mut self, by: i64) -> Self {
        self.add_term(&[], by);
        self
    }

    pub(crate) fn scaled(&self, factor: i64) -> Self {
        Self::default().plus(self, factor)
    }

    /// The quotient, if each number in it is a multiple of `divisor`.
    pub(crate) fn divided(mut self, divisor: i64) -> Option<Self> {
        for number in self.terms.iter_mut().map(|(_, coefficient)| coefficient).chain([&mut self.constant]) {
            *number = number.checked_div(divisor).filter(|quotient| quotient * divisor == *number)?;
        }
        Some(self)
    }

    pub(crate) fn times(&self, other: &Self) -> Option<Self> {
        let mut product = self
            .scaled(other.constant)
            .plus(&other.clone().offset(other.constant.wrapping_neg()), self.constant);
        for (a, m) in &self.terms {
            for (b, n) in &other.terms {
                let mut monomial: Monomial = a.iter().chain(b).copied().collect();
                monomial.sort_unstable();
                product.add_term(&monomial, m.wrapping_mul(*n));
            }
        }
        product.is_small().then_some(product)
    }

    /// How many of its low bits are surely zero.
    pub(crate) fn trailing_zeros(&self, plan: &Plan) -> u32 {
        let of_atom = |atom: &Atom| match *atom {
            Atom::Invariant { value, .. } => trailing_zeros(plan, value),
            _ => 0,
        };
        let terms = self.terms.iter();
        let zeros =
            terms.map(|(monomial, times)| times.trailing_zeros() + monomial.iter().map(of_atom).sum::<u32>());
        zeros.fold(self.constant.trailing_zeros(), u32::min)
    }

    /// The same modulo `2^bits`, with each number in it as near to zero as can be.
    pub(crate) fn wrapped(mut self, bits: u32) -> Self {
        self.constant = sign_extend(self.constant as u64, bits);
        self.terms
            .iter_mut()
            .for_each(|(_, coefficient)| *coefficient = sign_extend(*coefficient as u64, bits));
        self.terms.retain(|(_, coefficient)| *coefficient != 0);
        self
    }

    pub(crate) fn is_small(&self) -> bool {
        self.terms.len() <= MAX_TERMS && self.terms.iter().all(|(monomial, _)| monomial.len() <= MAX_DEGREE)
    }

    /// `(rest, factor)` such that `self = rest + factor * atom`, where `rest` is free of the atom.
    pub(crate) fn split(&self, atom: Atom) -> (Self, Self) {
        let (mut rest, mut factor) = (Self::from(self.constant), Self::default());
        for (monomial, coefficient) in &self.terms {
            match monomial.iter().position(|&other| other == atom) {
                Some(at) => {
                    let mut others = Monomial::from_slice(monomial);
                    others.remove(at);
                    factor.add_term(&others, *coefficient);
                }
                None => rest.terms.push((Monomial::from_slice(monomial), *coefficient)),
            }
        }
        (rest, factor)
    }

    /// A polynomial that agrees with this one in the low `bits` bits, with its constant and each
    /// invariant of so many bits read as a signed number.
    pub(crate) fn read_signed(&self, plan: &Plan, bits: u32) -> Self {
        let mut signed = Self::from(sign_extend(self.constant as u64, bits));
        for (monomial, coefficient) in &self.terms {
            let read = |&atom: &Atom| match atom {
                Atom::Invariant { value, .. } if plan.ty(value) == Type::int(bits) => {
                    Atom::Invariant { value, signed: true }
                }
                _ => atom,
            };
            let mut monomial: Monomial = monomial.iter().map(read).collect();
            monomial.sort_unstable();
            signed.add_term(&monomial, *coefficient);
        }
        signed
    }

    /// This polynomial with `value` in place of `atom`.
    pub(crate) fn assuming(&self, atom: Atom, value: i64) -> Self {
        let (rest, factor) = self.split(atom);
        if factor.as_constant() == Some(0) { rest } else { rest.plus(&factor.assuming(atom, value), value) }
    }
}

/// An add-recurrence: `start + step * i` in iteration `i`, where neither part changes in the loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AddRec {
    pub(crate) start: Polynomial,
    pub(crate) step: Polynomial,
}

impl AddRec {
    /// `polynomial` as a function of `variable`, if it is affine in that alone.
    pub(crate) fn of(polynomial: &Polynomial, variable: Atom) -> Option<Self> {
        let (start, step) = polynomial.split(variable);
        (start.is_invariant() && step.is_invariant()).then_some(Self { start, step })
    }
}
