//! What the planner takes for granted where the program does not say.

use vplan_core::Regrouping;

use crate::{Estimate, Problem};

/// A cost model's guesses and thresholds. The defaults are those of the built-in models.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guesses {
    /// The trip counts of a loop about which nothing is known, all equally likely. The defaults are
    /// spread over a logarithmic scale, and leave all sorts of remainders.
    pub trip_counts: &'static [u64],
    /// Those of a loop within another, which often runs along a block or a filter.
    pub inner_trip_counts: &'static [u64],
    /// Those of a search within another loop, such as for the end of a match or a word, and of the copy of
    /// a match: mostly a few.
    pub inner_search_trip_counts: &'static [u64],
    /// How many iterations a search runs as scalar code before it goes wide: alone, and within a loop.
    pub search_prologue: [u32; 2],
    /// A load that straddles two recent stores waits until they reach the cache. So a run-time check
    /// leaves a loop scalar if it loads what it stored fewer than this many iterations ago.
    pub min_forwarding_distance: u32,
    /// A run must store this many bytes to repay the scalar iterations that align its stores.
    pub min_aligned_bytes: u32,
    /// A candidate's score is its cycles times its size to this power. At 0.06, code twice as large
    /// must be 4% faster, which is also the margin that a vector loop must have over the scalar one.
    pub size_exponent: f64,
    /// What that exponent gains each time the loops of a function double, from four on. Of many loops
    /// each has little of the time, and most are copies that inlining or unrolling has made.
    pub size_exponent_step: f64,
    /// The exponent when optimizing for size.
    pub small_size_exponent: f64,
    /// A candidate that was not forced may have this many instructions, or [`Self::max_growth`]
    /// times those of the scalar loop.
    pub max_size: f64,
    /// See [`Self::max_size`].
    pub max_growth: f64,
    /// For the least size, a vector loop must replace the scalar one, and have at most this many
    /// instructions more. Most of those go to its outline, and fold away if the count is a constant.
    pub small_growth: f64,
    /// An inner loop that gains this much leaves no room for the loop around it, which is not tried.
    pub ample_speedup: f64,
    /// Inner loops tend to be short. One that ends across its lanes keeps this much of its gain then.
    pub short_runs: f64,
    /// A loop that usually runs fewer iterations than this, such as a remainder, is not worth costing.
    pub min_expected_trips: u32,
    /// Whether a loop is worth costing if all of it would run one lane at a time.
    pub tries_serial_loops: bool,
    /// When to work on whole records instead of their fields.
    pub regrouping: Regrouping,
    /// Whether a search is worth costing: a loop that stores nothing, and leaves on what it loads.
    pub tries_searches: bool,
    /// A loop that shares its function with more innermost loops than this is not worth costing.
    pub max_peers: u32,
}

impl Default for Guesses {
    fn default() -> Self {
        Self {
            trip_counts: &[21, 45, 179, 505, 1300, 3415],
            inner_trip_counts: &[16, 21, 32, 56, 179, 640, 1920],
            inner_search_trip_counts: &[2, 3, 5, 7, 14, 90],
            search_prologue: [2, 8],
            min_forwarding_distance: 32,
            min_aligned_bytes: 2048,
            size_exponent: 0.06,
            size_exponent_step: 0.05,
            small_size_exponent: 0.5,
            max_size: 1024.0,
            max_growth: 4.0,
            small_growth: 12.0,
            ample_speedup: 3.0,
            short_runs: 0.6,
            min_expected_trips: 3,
            tries_serial_loops: false,
            regrouping: Regrouping::default(),
            tries_searches: true,
            max_peers: u32::MAX,
        }
    }
}

impl Guesses {
    /// For a function of so many `instructions`, in a whole program that is compiled while its user waits.
    ///
    /// Most loops there are short or cold, so code twice as large must be 11% faster. A search in a large
    /// function is mostly an inlined one over a name or a key, and such copies outnumber all other loops.
    /// Added code takes longest to compile in a function with many loops, where each is least likely to be hot.
    pub fn impatient(instructions: usize) -> Self {
        Self { size_exponent: 0.15, tries_searches: instructions <= 512, max_peers: 8, ..Self::default() }
    }

    /// These guesses for a loop that shares its function with so many `peers`.
    pub fn among(mut self, peers: u32) -> Self {
        let doublings = ((f64::from(peers) + 1.0) / 4.0).log2().max(0.0);
        self.size_exponent += self.size_exponent_step * doublings;
        self
    }

    /// The trip counts to expect of a loop, all equally likely. `stated` is the user's word.
    pub fn trip_counts_of(&self, problem: &Problem<'_>, stated: Option<u64>) -> Vec<u64> {
        let hints = problem.scalar.hints(problem.header);
        let mut counts = match (problem.trip_count.or(stated), hints.expected_trips) {
            (Some(exact), _) => vec![exact],
            // An average says nothing about the remainder.
            (None, Some(usual)) => [5, 7, 9, 11].map(|eighths| u64::from(usual) * eighths / 8).into(),
            (None, None) if problem.is_inner() && (problem.exits_early || problem.replays()) => {
                self.inner_search_trip_counts.into()
            }
            (None, None) if problem.is_inner() => self.inner_trip_counts.into(),
            (None, None) => self.trip_counts.into(),
        };
        let most = [problem.max_trip_count, hints.max_trips.map(u64::from)].into_iter().flatten().min();
        let most = most.unwrap_or(u64::MAX).max(1);
        counts.iter_mut().for_each(|count| *count = (*count).clamp(1, most));
        counts.dedup();
        counts
    }

    /// What the winner has least of.
    pub fn score(&self, estimate: &Estimate, is_for_size: bool) -> f64 {
        estimate.cycles
            * estimate.size.powf(if is_for_size { self.small_size_exponent } else { self.size_exponent })
    }

    /// Whether a candidate is too large to be taken unasked.
    pub fn is_bloated(&self, estimate: &Estimate, scalar: &Estimate) -> bool {
        estimate.size > self.max_size.max(self.max_growth * scalar.size)
    }

    /// Whether a candidate that replaces the scalar loop is small enough for the least size.
    pub fn is_compact(&self, estimate: &Estimate, scalar: &Estimate) -> bool {
        // Every estimate counts the scalar loop as a remainder.
        estimate.size - scalar.size <= scalar.size + self.small_growth
    }

    /// The speed-up that a loop must beat to be vectorized in place of an inner loop that has `gain`,
    /// or `None` if it is not worth a try.
    pub fn to_beat(&self, gain: f64, ends_across_lanes: bool) -> Option<f64> {
        if ends_across_lanes {
            Some(gain * self.short_runs)
        } else {
            (gain < self.ample_speedup).then_some(gain)
        }
    }
}
