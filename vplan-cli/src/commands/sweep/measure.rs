//! Compiles, checks and times the candidates of a function's loops.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use vplan::ir::Choice;
use vplan::{Decisions, LoopId, LoopReport, Model, Options, Overrides, json};
use vplan_cranelift::jit::{Native, Trial};

use super::{Predictor, Row, Swept};
use crate::audit::{Audit, sound};
use crate::commands::run::Arguments;
use crate::input::Runnable;

/// The candidates are timed in turns, so that a busy moment does not fall on one alone.
const TURNS: u32 = 3;

pub(super) struct Bench<'a> {
    pub(super) predictors: &'a [Predictor],
    pub(super) arguments: &'a Arguments,
    pub(super) trip_counts: &'a [usize],
    /// How long each candidate is timed.
    pub(super) budget: Duration,
    pub(super) gigahertz: f64,
    pub(super) progress: ProgressBar,
}

/// A candidate and its code.
type Compiled = (Option<Choice>, Native);

impl Bench<'_> {
    /// Sweeps each loop of `function` that has a vector form, at each trip count.
    pub(super) fn sweep(
        &self,
        file: &Path,
        function: &dyn Runnable,
        audit: &mut Audit<'_>,
    ) -> Result<Vec<Swept>> {
        let report = audit.accept(file, function.report(&self.plain())?)?;
        let outermost = report.loops.iter().filter(|each| each.features.depth == 0).count();
        let mut swept = Vec::new();
        for each in &report.loops {
            let mut others = Decisions::new();
            for other in report.loops.iter().filter(|other| other.id != each.id) {
                others.insert(other.id.clone(), None.into());
            }
            let is_whole = each.features.depth == 0 && outermost == 1 && each.features.inner_loops == 0;
            swept.extend(self.sweep_loop(&Subject { file, function, id: &each.id, others, is_whole })?);
        }
        Ok(swept)
    }

    /// The options for the code that is timed. They ask no other program, and take no decisions.
    fn plain(&self) -> Options {
        self.predictors[0].options.clone().with_cost_model(Model::Bounds).with_decisions(Decisions::new())
    }

    fn sweep_loop(&self, subject: &Subject<'_>) -> Result<Vec<Swept>> {
        let complete = subject.report(&self.plain().with_explain(true), None)?;
        if complete.candidates.len() < 2 {
            return Ok(Vec::new());
        }
        // Each predictor chooses as it would in a build: by its decisions, and not knowing the trip count.
        let choose = |Predictor { options, .. }: &Predictor| {
            let decided = options.decisions().for_file(subject.file).get(subject.id);
            Ok(subject.report(options, decided)?.choice())
        };
        let choices = self.predictors.iter().map(choose).collect::<Result<Vec<_>>>()?;
        let candidates = complete.candidates.iter().map(|candidate| candidate.choice);
        let codes = self.compile(subject, candidates.chain(choices.iter().copied()).collect())?;
        let scalar = subject.function.scalar()?;

        let sweep_at = |&n: &usize| {
            let mut rows = self.measure(&codes, &mut self.arguments.trial(subject.function, &scalar, n)?)?;
            for Predictor { options, .. } in self.predictors {
                let told =
                    subject.report(&options.clone().with_trip_count(n as u64).with_explain(true), None)?;
                for row in &mut rows {
                    let candidate = told.candidates.iter().find(|candidate| candidate.choice == row.choice);
                    row.predicted.push(candidate.map(|candidate| candidate.estimate));
                }
            }
            rows.sort_by(|a, b| a.measured.total_cmp(&b.measured));
            let chosen =
                choices.iter().enumerate().map(|(predictor, &choice)| row_of(choice, predictor, &rows));
            Ok(Swept {
                file: subject.file.into(),
                id: subject.id.clone(),
                target: complete.target.clone(),
                features: complete.features,
                graph: complete.scalar.as_ref().map(json::graph).into(),
                n,
                is_whole: subject.is_whole,
                chosen: chosen.collect(),
                rows,
            })
        };
        self.trip_counts.iter().map(sweep_at).collect()
    }

    /// The code for each of `choices` that the first predictor's target can take.
    fn compile(&self, subject: &Subject<'_>, choices: Vec<Option<Choice>>) -> Result<Vec<Compiled>> {
        self.progress.reset();
        self.progress.set_length((choices.len() * (1 + self.trip_counts.len() * TURNS as usize)) as u64);
        self.progress.set_message(subject.id.to_string());
        let mut codes: Vec<Compiled> = Vec::new();
        for choice in choices {
            if codes.iter().all(|(known, _)| *known != choice) {
                let options = subject.options(&self.plain(), Some(choice.into()));
                let (code, report) = subject.function.vectorized(&options)?;
                let is_taken = |each: &LoopReport| each.id == *subject.id && each.choice() == choice;
                codes.extend(sound(report)?.loops.iter().any(is_taken).then_some((choice, code)));
            }
            self.progress.inc(1);
        }
        Ok(codes)
    }

    fn measure(&self, codes: &[Compiled], trial: &mut Trial) -> Result<Vec<Row>> {
        for (choice, code) in codes {
            trial
                .check(code)
                .with_context(|| format!("the code for `{}` is wrong", Overrides::from(*choice)))?;
        }
        let mut times = vec![(f64::INFINITY, 0.0_f64); codes.len()];
        for _ in 0..TURNS {
            for ((least, most), (_, code)) in times.iter_mut().zip(codes) {
                let cycles = trial.nanoseconds(code, self.budget / TURNS)? * self.gigahertz;
                (*least, *most) = (least.min(cycles), most.max(cycles));
                self.progress.inc(1);
            }
        }
        let row = |(&(choice, _), (least, most)): (&Compiled, (f64, f64))| Row {
            choice,
            measured: least,
            spread: most / least - 1.0,
            predicted: Vec::new(),
        };
        Ok(codes.iter().zip(times).map(row).collect())
    }
}

/// One loop, in a function whose other loops stay scalar.
struct Subject<'a> {
    file: &'a Path,
    function: &'a dyn Runnable,
    id: &'a LoopId,
    others: Decisions,
    is_whole: bool,
}

impl Subject<'_> {
    fn options(&self, options: &Options, decided: Option<Overrides>) -> Options {
        let mut decisions = self.others.clone();
        decided.into_iter().for_each(|decided| decisions.insert(self.id.clone(), decided));
        options.clone().with_decisions(decisions)
    }

    fn report(&self, options: &Options, decided: Option<Overrides>) -> Result<LoopReport> {
        let loops = sound(self.function.report(&self.options(options, decided))?)?.loops;
        loops.into_iter().find(|each| each.id == *self.id).with_context(|| format!("{} is gone", self.id))
    }
}

/// The row of a predictor's choice, or if this machine cannot take that, the row that it likes best.
fn row_of(choice: Option<Choice>, predictor: usize, rows: &[Row]) -> usize {
    let predicted = |row: usize| rows[row].cycles(predictor).unwrap_or(f64::INFINITY);
    let liked = || (0..rows.len()).min_by(|&a, &b| predicted(a).total_cmp(&predicted(b))).unwrap_or(0);
    rows.iter().position(|row| row.choice == choice).unwrap_or_else(liked)
}
