//! One lane of a value, and how far the semantics fix it.

use std::fmt;

use crate::{Type, eval, sign_extend};

/// How far the semantics fix a lane. Each level permits all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Certainty {
    /// These bits and no others.
    Exact,
    /// A float that may be rounded otherwise, the other zero, or another NaN.
    Near,
    /// Any bits, but not poison.
    Arbitrary,
    /// Anything: reassociation could have rounded, overflowed or broken a promise.
    Unknown,
    /// Poison.
    Poison,
}

impl Certainty {
    /// The looser of the two.
    pub(crate) fn or(self, other: Self) -> Self {
        if other as u8 > self as u8 { other } else { self }
    }

    /// The certainty of something computed from the bits of such a lane.
    pub(crate) fn spread(self) -> Self {
        if matches!(self, Self::Near) { Self::Arbitrary } else { self }
    }
}

/// One lane of a value. Where several results are permitted it holds one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    pub(crate) bits: u64,
    pub(crate) certainty: Certainty,
}

impl Lane {
    /// Poison.
    pub const POISON: Self = Self { bits: 0, certainty: Certainty::Poison };

    /// Exactly these bits, none of which may lie above the width of the lane's type.
    pub const fn new(bits: u64) -> Self {
        Self { bits, certainty: Certainty::Exact }
    }

    /// The bits, unless this is poison.
    pub fn bits(self) -> Option<u64> {
        (!self.is_poison()).then_some(self.bits)
    }

    /// How far the semantics fix the bits.
    pub fn certainty(self) -> Certainty {
        self.certainty
    }

    /// Whether `other` is one of the values that this lane, of type `ty`, stands for.
    pub fn permits(self, other: Self, ty: Type) -> bool {
        match self.certainty {
            Certainty::Poison | Certainty::Unknown => true,
            _ if other.is_poison() => false,
            Certainty::Exact => self.bits == other.bits,
            Certainty::Near => are_near(ty, eval::to_f64(ty, self.bits), eval::to_f64(ty, other.bits)),
            Certainty::Arbitrary => true,
        }
    }

    /// The lane as a number of type `ty`.
    pub fn display(self, ty: Type) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.bits() {
            None => f.write_str("poison"),
            Some(bits) if ty.is_float() => write!(f, "{:?}", eval::to_f64(ty, bits)),
            Some(bits) if ty.is_int() && !ty.is_bool() => write!(f, "{}", sign_extend(bits, ty.bits())),
            Some(bits) if ty.is_bool() => write!(f, "{}", bits != 0),
            Some(bits) => write!(f, "{bits:#x}"),
        })
    }

    pub(crate) fn is_poison(self) -> bool {
        matches!(self.certainty, Certainty::Poison)
    }

    pub(crate) fn is_exact(self) -> bool {
        matches!(self.certainty, Certainty::Exact)
    }

    /// This lane, no more certain than `certainty`.
    pub(crate) fn loosened(self, certainty: Certainty) -> Self {
        Self { bits: self.bits, certainty: self.certainty.or(certainty) }
    }
}

impl From<Option<u64>> for Lane {
    fn from(bits: Option<u64>) -> Self {
        match bits {
            Some(bits) => Self::new(bits),
            None => Self::POISON,
        }
    }
}

fn are_near(ty: Type, x: f64, y: f64) -> bool {
    let tolerance = match ty.bits() {
        16 => 1e-2,
        32 => 1e-5,
        _ => 1e-12,
    };
    x == y || (x.is_nan() && y.is_nan()) || (x.is_finite() && (x - y).abs() <= tolerance * (x.abs() + 1e-2))
}
