//! `vplan explain`: plans each loop, and tells of it in one of three forms.

mod html;
mod json;
mod picture;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use vplan::ir::Plan;
use vplan::{BlockReport, Candidate, LoopReport, Step};

use crate::audit::Audit;
use crate::input::{Input, Location, Scope, Unit, read_text};
use crate::output::Output;
use crate::planning::Planning;

/// Says for each loop what was decided, what each candidate costs, or why it stays scalar
#[derive(clap::Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    input: Input,
    /// Write JSON, with stable loop ids, loop features and every candidate
    #[arg(long)]
    json: bool,
    /// Write one self-contained page, with the source and the plan after each transform
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// List every candidate, and not just the best for each factor and interleave count
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    planning: Planning,
}

/// What became of one function or loop nest.
struct Study {
    name: String,
    target: String,
    loops: Vec<Loop>,
    blocks: Vec<(BlockReport, Option<Location>)>,
    /// For the page: the plan as it came, and after each transform that changed it.
    steps: Vec<(&'static str, Plan)>,
}

/// The report on a loop, with its source tags looked up.
struct Loop {
    report: LoopReport,
    location: Option<Location>,
    /// Where the recipe stands that keeps it scalar.
    cause: Option<Location>,
    /// Where each of the report's recipes stands.
    recipes: Vec<Option<Location>>,
}

/// The lines of each file that the loops and blocks stand in, as far as it can be read.
struct Sources(Vec<(PathBuf, Vec<String>)>);

impl Explain {
    pub(crate) fn run(self) -> Result<()> {
        let mut studies = Vec::new();
        let (options, mut audit) = (self.planning.options()?.with_explain(true), Audit::new(&self.input));
        self.input.edit(Scope::Loops, &options, |unit| {
            studies.push(Study::new(unit, &mut audit, self.html)?);
            Ok(false)
        })?;
        audit.warn_of_unmatched(options.decisions());
        studies.retain(|study| !study.loops.is_empty() || !study.blocks.is_empty());
        let file = &self.input.file;
        self.output.write(if self.json {
            format!("{:#}\n", json::document(file, &studies))
        } else if self.html {
            html::page(file, &studies, &Sources::read(&studies), self.all).into_string()
        } else {
            text::listing(file, &studies, &Sources::read(&studies), self.all).to_string()
        })
    }
}

impl Study {
    fn new(mut unit: Unit<'_>, audit: &mut Audit<'_>, with_steps: bool) -> Result<Self> {
        let mut steps = Vec::new();
        let report = if with_steps {
            let mut last = unit.plan.to_string();
            steps.push(("input", unit.plan.clone()));
            let mut observer = |step: &Step<'_>| {
                if std::mem::replace(&mut last, step.plan.to_string()) != last {
                    steps.push((step.name, step.plan.clone()));
                }
            };
            audit.vectorize(&mut unit, Some(&mut observer))?
        } else {
            audit.vectorize(&mut unit, None)?
        };
        let Unit { plan, planner, locate } = unit;
        let located = |report: LoopReport| Loop {
            location: report.source.and_then(locate),
            cause: report
                .remark()
                .filter(|remark| remark.recipe.is_some())
                .and_then(|remark| locate(remark.source?)),
            recipes: report.recipes.iter().map(|recipe| locate(recipe.source?)).collect(),
            report,
        };
        let blocks =
            report.blocks.iter().map(|block| (block.clone(), block.source.and_then(locate))).collect();
        let loops = report.loops.into_iter().map(located).collect();
        Ok(Self { name: plan.name().into(), target: planner.target().name().into(), loops, blocks, steps })
    }
}

impl Loop {
    /// The candidates to show: the winner, then the others from best to worst. Unless `all` are
    /// wanted, only the first of each factor and interleave count.
    fn ranking(&self, all: bool) -> Vec<&Candidate> {
        let mut ranked: Vec<_> = self.report.candidates.iter().collect();
        ranked.sort_by(|a, b| a.estimate.cycles.total_cmp(&b.estimate.cycles));
        ranked.sort_by_key(|candidate| candidate.choice != self.report.choice());
        let mut seen = std::collections::HashSet::new();
        ranked.retain(|candidate| {
            all || seen.insert(candidate.choice.map(|choice| (choice.vf, choice.interleave)))
        });
        ranked
    }

    /// Why a candidate was not taken, unless it was.
    fn why_not(&self, candidate: &Candidate) -> Option<String> {
        self.report
            .winner()
            .filter(|winner| winner.choice != candidate.choice)
            .map(|winner| candidate.why_not(winner))
    }

    /// The decision, in one line.
    fn verdict(&self) -> String {
        match (self.report.remark(), self.report.winner().zip(self.report.speedup())) {
            (Some(remark), _) => format!("not vectorized: {} [{}]", remark.message(), remark.code()),
            (None, Some((winner, speedup))) => {
                format!("vectorized: {winner}; expected speed-up {speedup:.1}x")
            }
            (None, None) => self.report.to_string(),
        }
    }
}

impl Sources {
    fn read(studies: &[Study]) -> Self {
        let places =
            studies.iter().flat_map(|study| &study.loops).flat_map(|each| [&each.location, &each.cause]);
        let places = places.chain(studies.iter().flat_map(|study| &study.blocks).map(|(_, place)| place));
        let mut files: Vec<(PathBuf, Vec<String>)> = Vec::new();
        for Location { file, .. } in places.flatten() {
            if files.iter().all(|(known, _)| known != file) && file.is_file() {
                let text = read_text(file).unwrap_or_default().replace("\r\n", "\n");
                files.push((file.clone(), text.split_terminator(['\n', '\r']).map(str::to_owned).collect()));
            }
        }
        Self(files)
    }

    /// The position of the file of `location`, and the text of its line.
    fn find(&self, location: &Location) -> Option<(usize, &str)> {
        let position = self.0.iter().position(|(file, _)| *file == location.file)?;
        Some((position, self.0[position].1.get((location.line as usize).checked_sub(1)?)?))
    }
}
