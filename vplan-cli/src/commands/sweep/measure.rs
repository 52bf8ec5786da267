//! Compiles, checks and times the candidates of a function's loops.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use vplan::{Decisions, LoopId, LoopReport, Options, Overrides, Report};
use vplan_cranelift::jit::Trial;

use super::{Predictor, Row, Swept};
use crate::commands::run::Arguments;
use crate::input::Runnable;

/// The candidates are timed in turns, so that a busy moment does not fall on one alone.
const TURNS: u32 = 3;

pub(super) struct Bench<'a> {
    pub(super) predictors: &'a [Predictor],
    pub(super) arguments: &'a Arguments,
    /// How long each candidate is timed.
    pub(super) budget: Duration,
    pub(super) gigahertz: f64,
    pub(super) progress: ProgressBar,
}

impl Bench<'_> {
    /// Sweeps each loop of `function` that has a vector form.
    pub(super) fn sweep(&self, file: &Path, function: &dyn Runnable) -> Result<Vec<Swept>> {
        let (_, report) = function.vectorized(&self.predictors[0].options)?;
        let outermost = report.loops.iter().filter(|each| each.features.depth == 0).count();
        let (mut swept, mut trial) = (Vec::new(), None);
        for each in &report.loops {
            let mut others = Decisions::new();
            for other in report.loops.iter().filter(|other| other.id != each.id) {
                others.insert(other.id.clone(), None.into());
            }
            let subject = Subject { function, id: &each.id, others };
            let (mut rows, choices) = self.predict(&subject)?;
            if rows.len() < 2 {
                continue;
            }
            let trial = match &mut trial {
                Some(trial) => trial,
                None => trial.insert(self.arguments.trial(function)?.1),
            };
            self.measure(&subject, &mut rows, trial)?;
            rows.sort_by(|a, b| a.measured.total_cmp(&b.measured));
            let chosen = choices
                .iter()
                .enumerate()
                .map(|(predictor, &choice)| row_of(choice, predictor, &rows))
                .collect();
            let depth = each.features.depth;
            let is_whole = depth == 0 && outermost == 1 && each.features.inner_loops == 0;
            swept.push(Swept { file: file.into(), id: each.id.clone(), depth, is_whole, rows, chosen });
        }
        Ok(swept)
    }

    /// The first predictor's candidates, with what each predicts of them when it is told the trip
    /// count; and what each chooses when it is not.
    fn predict(&self, subject: &Subject<'_>) -> Result<(Vec<Row>, Vec<Overrides>)> {
        let (mut rows, mut choices) = (Vec::<Row>::new(), Vec::new());
        for (position, Predictor { options, .. }) in self.predictors.iter().enumerate() {
            choices.push(subject.plan(options.clone())?.choice().into());
            let told = options.clone().with_trip_count(self.arguments.n as u64).with_explain(true);
            for candidate in subject.plan(told)?.candidates {
                let form = candidate.choice.into();
                if position == 0 {
                    rows.push(Row {
                        form,
                        measured: f64::INFINITY,
                        predicted: vec![None; self.predictors.len()],
                    });
                }
                if let Some(row) = rows.iter_mut().find(|row| row.form == form) {
                    row.predicted[position] = Some(candidate.estimate.cycles);
                }
            }
        }
        Ok((rows, choices))
    }

    fn measure(&self, subject: &Subject<'_>, rows: &mut [Row], trial: &mut Trial) -> Result<()> {
        self.progress.reset();
        self.progress.set_length(rows.len() as u64 * u64::from(TURNS + 1));
        self.progress.set_message(subject.id.to_string());
        let mut codes = Vec::new();
        for row in rows.iter() {
            let mut decisions = subject.others.clone();
            decisions.insert(subject.id.clone(), row.form);
            let (code, _) =
                subject.function.vectorized(&self.predictors[0].options.clone().with_decisions(decisions))?;
            trial.check(&code).with_context(|| format!("the code for `{}` is wrong", row.form))?;
            codes.push(code);
            self.progress.inc(1);
        }
        for _ in 0..TURNS {
            for (row, code) in rows.iter_mut().zip(&codes) {
                row.measured =
                    row.measured.min(trial.nanoseconds(code, self.budget / TURNS)? * self.gigahertz);
                self.progress.inc(1);
            }
        }
        Ok(())
    }
}

/// One loop, in a function whose other loops stay scalar.
struct Subject<'a> {
    function: &'a dyn Runnable,
    id: &'a LoopId,
    others: Decisions,
}

impl Subject<'_> {
    fn plan(&self, options: Options) -> Result<LoopReport> {
        let (_, Report { loops, .. }) =
            self.function.vectorized(&options.with_decisions(self.others.clone()))?;
        loops.into_iter().find(|each| each.id == *self.id).with_context(|| format!("{} is gone", self.id))
    }
}

/// The row of a predictor's choice, or if that was not timed, the row that it likes best.
fn row_of(choice: Overrides, predictor: usize, rows: &[Row]) -> usize {
    let predicted = |row: usize| rows[row].predicted[predictor].unwrap_or(f64::INFINITY);
    let liked = || (0..rows.len()).min_by(|&a, &b| predicted(a).total_cmp(&predicted(b))).unwrap_or(0);
    rows.iter().position(|row| row.form == choice).unwrap_or_else(liked)
}
