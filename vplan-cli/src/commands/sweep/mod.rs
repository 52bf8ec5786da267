//! `vplan sweep`.

mod data;
mod measure;
mod plot;
mod statistics;
mod tables;
mod winners;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use vplan::cost::Estimate;
use vplan::ir::Choice;
use vplan::{Features, LoopId, Options, Overrides};

use self::measure::Bench;
use super::run::{Arguments, Unrunnable, ends_the_command};
use crate::audit::Audit;
use crate::input::Input;
use crate::planning::{Planning, option_error};
use crate::{clock, output};

/// Compiles and times every legal candidate of each loop, and holds the cost model against the times
///
/// While one loop is swept, the others in its function stay scalar. A forced option leaves out the
/// candidates that differ from it, and a decision file stands in for the model's choice. Regret is the time of the model's choice over the best time.
#[derive(clap::Args)]
pub(crate) struct Sweep {
    #[command(flatten)]
    input: Input,
    /// Further files
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
    /// The numbers of iterations: what each loop bound is set to, in turn
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "4096")]
    n: Vec<usize>,
    #[command(flatten)]
    arguments: Arguments,
    /// Also predicts with these options: --compare '--target mine.toml'. May be repeated
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    compare: Vec<String>,
    /// How long each candidate is timed
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 9)]
    time: u64,
    /// Prints every candidate, not only the fastest and the chosen ones
    #[arg(long)]
    all: bool,
    /// Writes every measurement as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Writes every measurement, and the scores, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draws predicted against measured cycles as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Writes the fastest candidates as a file for --decisions
    #[arg(long, value_name = "FILE")]
    winners: Option<PathBuf>,
    #[command(flatten)]
    planning: Planning,
}

/// A target and a cost model.
struct Predictor {
    name: String,
    options: Options,
}

/// The measurements of one loop at one number of iterations.
struct Swept {
    file: PathBuf,
    id: LoopId,
    target: Option<String>,
    features: Features,
    /// The scalar loop as a graph.
    graph: serde_json::Value,
    n: usize,
    /// Whether the function's time is that of one run of this loop, so that predictions can match it.
    is_whole: bool,
    /// Its candidates, the fastest first.
    rows: Vec<Row>,
    /// For each predictor, the row of its choice.
    chosen: Vec<usize>,
}

/// One candidate.
struct Row {
    choice: Option<Choice>,
    /// The cycles of a call of the function, in the fastest turn.
    measured: f64,
    /// How much longer the slowest turn took, as a share of that.
    spread: f64,
    /// For each predictor that knows this candidate, its estimate of the loop.
    predicted: Vec<Option<Estimate>>,
}

impl Row {
    /// The options that force it.
    fn form(&self) -> Overrides {
        self.choice.into()
    }

    /// The cycles that a predictor expects.
    fn cycles(&self, predictor: usize) -> Option<f64> {
        self.predicted[predictor].map(|estimate| estimate.cycles)
    }
}

impl Sweep {
    pub(crate) fn run(self) -> Result<()> {
        let predictors = self.predictors()?;
        let names: Vec<_> = predictors.iter().map(|predictor| &*predictor.name).collect();
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?;
        let bench = Bench {
            predictors: &predictors,
            arguments: &self.arguments,
            trip_counts: &self.n,
            budget: Duration::from_millis(self.time),
            gigahertz: clock::gigahertz()?,
            progress: ProgressBar::new(0).with_style(style),
        };
        let (mut loops, mut audit, mut failures) = (Vec::new(), Audit::new(&self.input), 0);
        for file in [&self.input.file].into_iter().chain(&self.more) {
            let program = self.input.open_as(file)?;
            for function in
                program.runnables()?.iter().filter(|function| self.input.picks(function.plan().name()))
            {
                let swept = bench
                    .sweep(file, &**function, &mut audit)
                    .with_context(|| function.plan().name().to_owned());
                bench.progress.finish_and_clear();
                match swept {
                    Ok(swept) => {
                        swept
                            .iter()
                            .try_for_each(|each| output::line(tables::of_loop(each, &names, self.all)))?;
                        loops.extend(swept);
                    }
                    Err(error) if ends_the_command(&error) => return Err(error),
                    Err(error) if error.is::<Unrunnable>() => {
                        output::note(format_args!(
                            "warning: {error:#}; it is left out, but `--arg` may help"
                        ));
                    }
                    Err(error) => {
                        output::note(format_args!("error: {error:#}"));
                        failures += 1;
                    }
                }
            }
        }
        if loops.is_empty() && failures == 0 {
            bail!("no loop has a vector form that can be timed; `vplan explain` says why");
        }
        ensure!(failures == 0, "{failures} functions failed, so no file is written");
        for (position, Predictor { options, .. }) in predictors.iter().enumerate() {
            if predictors[..position].iter().all(|earlier| earlier.options.decisions() != options.decisions())
            {
                audit.warn_of_unmatched(options.decisions());
            }
        }
        output::line(tables::of_scores(&loops, &names))?;
        self.write_files(&loops, &names)
    }

    fn predictors(&self) -> Result<Vec<Predictor>> {
        let options = self.planning.options()?;
        let mut predictors = vec![Predictor { name: "default".into(), options: options.clone() }];
        for words in &self.compare {
            let options = options.clone().with_parsed(words).map_err(option_error)?;
            predictors.push(Predictor { name: words.clone(), options });
        }
        Ok(predictors)
    }

    fn write_files(&self, loops: &[Swept], names: &[&str]) -> Result<()> {
        let write = |path: &Option<PathBuf>, text: &dyn Fn() -> Result<String>| {
            path.as_ref().map_or(Ok(()), |path| output::write_file(path, text()?))
        };
        write(&self.csv, &|| data::csv(loops, names))?;
        write(&self.json, &|| Ok(format!("{:#}\n", data::json(loops, names))))?;
        write(&self.plot, &|| plot::svg(loops, names))?;
        write(&self.winners, &|| Ok(winners::decisions(loops).to_string()))
    }
}
