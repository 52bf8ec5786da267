//! Writes a long list of lanes by its pattern, for people only: the parser does not read this.
//!
//! ```text
//! 0, 3, 6, 9, 12, 15, 18, 21          0, 3, …, 21
//! 0, 8, 1, 9, 2, 10, … 7, 15          0, 8, 1, 9, …, 7, 15
//! 5, 6, poison, poison, … poison      5, 6, poison × 14
//! ```

use std::fmt::{self, Formatter};

use super::literal::write_lane;
use crate::{Type, truncate};

/// The longest pattern that is looked for.
const MAX_PERIOD: usize = 16;
/// A shorter run reads better in full.
const MIN_LENGTH: usize = 8;

type Lane = Option<u64>;

/// Lanes of which each is `step` more than the one a `period` before it.
#[derive(Clone, Copy)]
struct Run {
    period: usize,
    step: u64,
    length: usize,
}

impl Run {
    /// The run of this period at the start of `lanes`, if it is worth shortening.
    fn of(lanes: &[Lane], period: usize, ty: Type) -> Option<Self> {
        let pairs = || lanes.iter().zip(lanes.iter().skip(period)).map(|(&x, &y)| (x, y));
        let difference = |(x, y): (Lane, Lane)| Some(truncate(y?.wrapping_sub(x?), ty.bits()));
        let step = pairs().take(period).find_map(difference).filter(|_| ty.is_int()).unwrap_or(0);
        let follows = |&pair: &(Lane, Lane)| pair == (None, None) || difference(pair) == Some(step);
        let periods = 1 + pairs().take_while(follows).count() / period;
        // A rising run is written as its first two periods and its last.
        let least = if step == 0 { 2 } else { 4 };
        let length = periods * period;
        (periods >= least && length >= MIN_LENGTH).then_some(Self { period, step, length })
    }

    fn write(self, f: &mut Formatter<'_>, lanes: &[Lane], ty: Type) -> fmt::Result {
        let Self { period, step, length } = self;
        let list = |lanes| fmt::from_fn(move |f| write_all(f, lanes, ty));
        match (step, period) {
            (0, 1) => write!(f, "{} × {length}", list(&lanes[..1])),
            (0, _) => write!(f, "({}) × {}", list(&lanes[..period]), length / period),
            _ => write!(f, "{}, …, {}", list(&lanes[..2 * period]), list(&lanes[length - period..length])),
        }
    }
}

/// Writes every one of `lanes`.
pub(super) fn write_all(f: &mut Formatter<'_>, lanes: &[Lane], ty: Type) -> fmt::Result {
    lanes.iter().enumerate().try_for_each(|(position, &lane)| {
        f.write_str(if position == 0 { "" } else { ", " })?;
        write_lane(f, lane, ty)
    })
}

/// Writes `lanes` with each long run shortened.
pub(super) fn write_runs(f: &mut Formatter<'_>, mut lanes: &[Lane], ty: Type) -> fmt::Result {
    while !lanes.is_empty() {
        let runs = (1..=MAX_PERIOD).rev().filter_map(|period| Run::of(lanes, period, ty));
        let longest = runs.max_by_key(|run| run.length);
        match longest {
            Some(run) => run.write(f, lanes, ty)?,
            None => write_lane(f, lanes[0], ty)?,
        }
        lanes = &lanes[longest.map_or(1, |run| run.length)..];
        f.write_str(if lanes.is_empty() { "" } else { ", " })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(length: i64, lane: fn(i64) -> Option<i64>) -> String {
        let lanes: Vec<_> = (0..length).map(|at| lane(at).map(|number| truncate(number as u64, 8))).collect();
        fmt::from_fn(|f| write_runs(f, &lanes, Type::I8)).to_string()
    }

    #[test]
    fn a_run_is_shortened_and_what_breaks_it_is_shown() {
        assert_eq!(shown(4, Some), "0, 1, 2, 3");
        assert_eq!(shown(16, |at| Some(3 * at + 1)), "1, 4, …, 46");
        assert_eq!(shown(16, |at| Some(7 - at)), "7, 6, …, -8");
        assert_eq!(shown(32, |at| Some(at / 2 + at % 2 * 16)), "0, 16, 1, 17, …, 15, 31");
        assert_eq!(shown(12, |at| Some(at % 3)), "(0, 1, 2) × 4");
        assert_eq!(shown(16, |at| (at < 2).then_some(at + 5)), "5, 6, poison × 14");
        assert_eq!(shown(20, |at| Some(if at == 10 { 99 } else { at })), "0, 1, …, 9, 99, 11, 12, …, 19");
    }
}
