//! Finds the best form of a loop while costing few of them.
//!
//! From the widest factor down, it doubles or halves the interleave count for as long as that helps,
//! and stops at a factor that is clearly too narrow. Only the best main loops meet every tail.
//! That suits the default model alone: any other is asked about every candidate.

use smallvec::SmallVec;
use vplan_core::{Choice, Lanes, Placement};
use vplan_cost::{Bottleneck, Estimate, Estimator, Guesses, ModelError};

use crate::space::Space;
use crate::{Candidate, Goal};

/// A factor that scores this much worse than a wider one ends the descent.
const HOPELESS: f64 = 1.15;
/// How many main loops are tried with every tail.
const FINALISTS: usize = 2;

pub(crate) struct Search<'a> {
    space: &'a Space,
    estimator: &'a mut dyn Estimator,
    guesses: &'a Guesses,
    /// The candidates so far, the scalar loop first, each with its score.
    tried: Vec<(Candidate, f64)>,
}

impl<'a> Search<'a> {
    /// A search that costs the candidates that it finds promising.
    pub(crate) fn guided(space: &'a Space, estimator: &'a mut dyn Estimator, guesses: &'a Guesses) -> Self {
        let mut search = Self { space, estimator, guesses, tried: Vec::with_capacity(32) };
        search.score(None);
        search.explore();
        search
    }

    /// A search that costs every candidate, for a model whose estimates may rise and fall in any way.
    pub(crate) fn exhaustive(
        space: &'a Space,
        estimator: &'a mut dyn Estimator,
        guesses: &'a Guesses,
    ) -> Result<Self, ModelError> {
        let choices = space.all();
        if choices.len() > 1 {
            estimator.prepare(&choices)?;
        }
        let mut search = Self { space, estimator, guesses, tried: Vec::with_capacity(choices.len()) };
        choices.into_iter().for_each(|choice| _ = search.score(choice));
        Ok(search)
    }

    /// The candidate with the least score, unless there is none but the scalar loop and that is barred.
    pub(crate) fn winner(&self, must_vectorize: bool) -> Option<Candidate> {
        let eligible = self.tried.iter().skip(must_vectorize.into());
        let winner = eligible.min_by(|a, b| a.1.total_cmp(&b.1)).map(|&(candidate, _)| candidate)?;
        tracing::info!(
            cycles = winner.estimate.cycles,
            costed = self.tried.len(),
            "the best form is {winner}"
        );
        Some(winner)
    }

    fn explore(&mut self) {
        let mut mains: SmallVec<[(Choice, f64); 8]> = SmallVec::new();
        for (widths, placement) in self.space.families() {
            self.descend(widths, placement, &mut mains);
        }
        mains.sort_by(|a, b| a.1.total_cmp(&b.1));
        for &(main, _) in mains.iter().take(FINALISTS) {
            let tails = self.space.tails(main).into_iter().map(|choice| (choice, self.score(Some(choice))));
            if let Some((best, _)) = tails.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.0 != main) {
                self.climb(best);
            }
        }
    }

    /// The candidates that were costed; if they are to be `complete`, all that there are.
    pub(crate) fn into_candidates(mut self, complete: bool) -> Vec<Candidate> {
        if complete {
            self.space.all().into_iter().for_each(|choice| _ = self.score(choice));
            self.tried
                .sort_by_key(|(candidate, _)| candidate.choice.map(|choice| (choice.vf, choice.interleave)));
        }
        self.tried.into_iter().map(|(candidate, _)| candidate).collect()
    }

    /// Adds to `mains` the best main loop of each factor in `widths` that is worth a look.
    fn descend(&mut self, widths: &[Lanes], placement: Placement, mains: &mut SmallVec<[(Choice, f64); 8]>) {
        let (mut interleave, mut least) = (2, f64::INFINITY);
        for &vf in widths.iter().rev() {
            let mut start = Choice::new(vf, interleave);
            start.placement = placement;
            let (best, score) = self.climb(self.space.likeliest(start));
            mains.push((best, score));
            if score > HOPELESS * least && self.is_plain_gain(best, least) {
                break;
            }
            (interleave, least) = (2 * best.interleave, least.min(score));
        }
    }

    /// Whether the `least` score so far is far below the scalar loop's, and `narrower` does not wait for
    /// stores. Otherwise a factor that is narrower still may escape what holds these back.
    fn is_plain_gain(&self, narrower: Choice, least: f64) -> bool {
        let waits = |(own, _): &(Candidate, f64)| {
            own.choice == Some(narrower) && own.estimate.bottleneck == Bottleneck::StoreForwarding
        };
        2.0 * least < self.tried[0].1 && !self.tried.iter().any(waits)
    }

    /// The best interleave count that can be reached from that of `start`, and its score.
    fn climb(&mut self, start: Choice) -> (Choice, f64) {
        let mut best = (start, self.score(Some(start)));
        for step in [|count| count * 2, |count| count / 2] as [fn(u32) -> u32; 2] {
            while let Some(next) = self.space.interleaved(best.0, step(best.0.interleave)) {
                match self.score(Some(next)) {
                    score if score < best.1 => best = (next, score),
                    _ => break,
                }
            }
        }
        best
    }

    /// Whether a vector form is too large to be taken unasked.
    fn is_bloated(&self, choice: Choice, estimate: &Estimate) -> bool {
        let scalar = &self.tried[0].0.estimate;
        match self.space.goal {
            _ if self.space.is_forced() => false,
            Goal::Speed | Goal::Size => self.guesses.is_bloated(estimate, scalar),
            Goal::MinSize => {
                !(self.space.replaces_scalar_loop(choice) && self.guesses.is_compact(estimate, scalar))
            }
        }
    }

    /// What the winner has least of.
    fn score(&mut self, choice: Option<Choice>) -> f64 {
        if let Some(&(_, score)) = self.tried.iter().find(|(known, _)| known.choice == choice) {
            return score;
        }
        let estimate = self.estimator.estimate(choice);
        let is_bloated = choice.is_some_and(|choice| self.is_bloated(choice, &estimate));
        let score = self.guesses.score(&estimate, self.space.goal != Goal::Speed);
        // Among bloated candidates the search still finds its way to smaller ones.
        let score = if is_bloated { self.tried[0].1 + score * estimate.size } else { score };
        let candidate = Candidate { choice, estimate };
        tracing::debug!(cycles = estimate.cycles, size = estimate.size, limit = %estimate.bottleneck, "{candidate}");
        self.tried.push((candidate, score));
        score
    }
}
