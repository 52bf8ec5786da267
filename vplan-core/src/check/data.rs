//! Random numbers for arguments and memory, in styles that keep loops running and sums exact.

use crate::interp::{Lane, mix};
use crate::{Type, eval, truncate};

/// A seeded source of random numbers, the same on every machine.
#[derive(Clone, Debug)]
pub(super) struct Dice(pub(super) u64);

impl Dice {
    pub(super) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(0, self.0)
    }

    pub(super) fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    pub(super) fn between(&mut self, least: i64, greatest: i64) -> i64 {
        least + self.below(greatest.abs_diff(least) + 1) as i64
    }

    pub(super) fn one_in(&mut self, chances: u64) -> bool {
        self.below(chances) == 0
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// The ordinary values of an input.
#[derive(Clone, Copy, Debug)]
pub(super) enum Style {
    /// Whole numbers in this range.
    Between(i64, i64),
    /// 1 and -1, whose products stay exact.
    Units,
    /// A number that changes by this much from each element to the next.
    Ramp(i64),
    /// Any integers, and floats with fractions.
    Wild,
}

impl Style {
    /// Styles on which most plans are defined.
    pub(super) const GENTLE: &[Self] =
        &[Self::Between(1, 3), Self::Between(0, 3), Self::Between(1, 15), Self::Between(1, 1)];

    pub(super) const ALL: &[Self] = &[
        Self::Between(-8, 8),
        Self::Between(-100, 100),
        Self::Between(0, 3),
        Self::Between(-2, 0),
        Self::Between(1, 15),
        Self::Between(0, 255),
        Self::Between(1, 1),
        Self::Units,
        Self::Ramp(1),
        Self::Ramp(-1),
        Self::Wild,
        Self::Wild,
    ];
}

/// The values of one input.
#[derive(Clone, Debug)]
pub(super) struct Data {
    pub(super) dice: Dice,
    /// The style of each stream of values, by its number modulo their count.
    pub(super) styles: Vec<Style>,
    /// One value in so many is special.
    pub(super) rarity: u64,
    /// Whether special values include the extremes, NaN and infinity.
    pub(super) extremes: bool,
    /// Whether they include poison.
    pub(super) poison: bool,
    /// Integers that the plan looks out for.
    pub(super) landmarks: Vec<u64>,
}

impl Data {
    /// A number for the element at `position` of a stream.
    pub(super) fn number(&mut self, ty: Type, stream: u64, position: u64) -> Lane {
        if self.dice.one_in(self.rarity) {
            return self.special(ty);
        }
        let whole = match self.styles[stream as usize % self.styles.len()] {
            Style::Between(least, greatest) => self.dice.between(least, greatest),
            Style::Units => self.dice.pick(&[1, -1]),
            Style::Ramp(step) => step * (position / 2 % 120 + 1) as i64,
            Style::Wild if ty.is_float() => {
                return Lane::new(eval::from_f64(ty, self.dice.next() as i32 as f64 / 1e7));
            }
            Style::Wild => self.dice.next() as i64 >> self.dice.pick(&[0, 0, 0, 40, 48]),
        };
        self.whole(ty, whole)
    }

    fn whole(&mut self, ty: Type, whole: i64) -> Lane {
        Lane::new(match whole {
            _ if !ty.is_float() => truncate(whole as u64, ty.bits()),
            0 => eval::from_f64(ty, self.dice.pick(&[0.0, -0.0])),
            _ => eval::from_f64(ty, whole as f64),
        })
    }

    fn special(&mut self, ty: Type) -> Lane {
        let sign = (1u64 << (ty.bits() - 1)) as i64;
        let whole = match self.dice.below(8) {
            0 if self.poison => return Lane::POISON,
            0..3 if self.extremes && ty.is_float() => {
                let extreme =
                    self.dice.pick(&[f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.5, 3e38]);
                return Lane::new(eval::from_f64(ty, extreme));
            }
            0..3 if self.extremes => self.dice.pick(&[sign, sign.wrapping_sub(1), -1]),
            3..6 if !self.landmarks.is_empty() => {
                (self.dice.pick(&self.landmarks) as i64).wrapping_add(self.dice.pick(&[0, 0, 0, 1, -1]))
            }
            6 => self.dice.pick(&[-1, 2, -50, 120]),
            _ => 0,
        };
        self.whole(ty, whole)
    }
}
