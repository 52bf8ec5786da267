//! `vplan dot`.

use anyhow::{Result, bail};
use vplan::ir::dot::{Drawing, Rest};
use vplan::ir::text::Listing;
use vplan::ir::{Block, Plan, Tail, Value};
use vplan::{LoopReport, Report, Step};

use crate::audit::Audit;
use crate::failure::Usage;
use crate::input::{Input, Scope};
use crate::output::Output;
use crate::planning::Planning;

/// Draws the vectorized plan for Graphviz
///
/// For example: vplan dot examples/sum.vplan | dot -Tsvg > sum.svg
#[derive(clap::Args)]
pub(crate) struct Dot {
    #[command(flatten)]
    input: Input,
    /// Draw the main vector loop alone, with the blocks before and after it folded
    #[arg(long)]
    fold: bool,
    /// Draw the plan as this transform last left it; `input` draws it as it was read
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Draw each loop alone, in the form that was costed, with the cycles of each recipe
    #[arg(long, conflicts_with = "after")]
    costs: bool,
    /// Draw an edge from each recipe to its users
    #[arg(long)]
    uses: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    planning: Planning,
}

/// A plan to draw.
struct Subject {
    plan: Plan,
    /// What was decided, a line for each loop.
    title: Vec<String>,
    costs: Vec<(Value, String)>,
}

impl Dot {
    pub(crate) fn run(self) -> Result<()> {
        let (mut subjects, mut steps) = (Vec::new(), vec!["input"]);
        let options = self.planning.options()?.with_explain(self.costs);
        let mut audit = Audit::new(&self.input);
        self.input.edit(Scope::Loops, &options, |mut unit| {
            let mut found = (self.after.as_deref() == Some("input")).then(|| unit.plan.clone());
            let mut observer = |step: &Step<'_>| {
                steps.extend((!steps.contains(&step.name)).then_some(step.name));
                if self.after.as_deref() == Some(step.name) {
                    found = Some(step.plan.clone());
                }
            };
            let report = audit.vectorize(&mut unit, self.after.is_some().then_some(&mut observer))?;
            if self.costs {
                subjects.extend(report.loops.into_iter().filter_map(Subject::costed));
            } else {
                let plan = if self.after.is_some() { found } else { Some(unit.plan.clone()) };
                subjects.extend(plan.map(|plan| Subject {
                    plan,
                    title: self.title(&report),
                    costs: Vec::new(),
                }));
            }
            Ok(false)
        })?;
        audit.warn_of_unmatched(options.decisions());
        if let Some(wanted) = self.after.as_ref().filter(|wanted| !steps.contains(&wanted.as_str())) {
            bail!(Usage(format!(
                "no transform `{wanted}` runs on this file; these do: {}",
                steps.join(", ")
            )));
        }
        let drawings: Vec<_> = subjects.iter().map(|subject| self.draw(subject)).collect();
        self.output.write(Drawing::side_by_side(&drawings).to_string())
    }

    fn title(&self, report: &Report) -> Vec<String> {
        match self.after.as_deref() {
            Some("input") => Vec::new(),
            after => {
                let stage = after.map(|pass| format!("after {pass}"));
                report.loops.iter().map(decision).chain(stage).collect()
            }
        }
    }

    fn draw<'s>(&self, Subject { plan, title, costs }: &'s Subject) -> Drawing<'s> {
        let drawing = Drawing::new(plan).with_title(title.clone()).with_uses(self.uses);
        let listing = Listing::new(plan);
        if self.costs {
            // The costed plan holds every loop that some candidate would have.
            let is_costed = |&header: &Block| {
                costs
                    .iter()
                    .filter_map(|&(value, _)| plan.block_of(value))
                    .any(|at| listing.holds(header, at))
            };
            let costed = listing.blocks().iter().copied().filter(is_costed);
            drawing.with_notes(costs.clone()).with_focus(costed, Rest::Omitted)
        } else if self.fold {
            drawing.with_focus(main_loops(&listing), Rest::Folded)
        } else {
            drawing
        }
    }
}

impl Subject {
    fn costed(report: LoopReport) -> Option<Self> {
        let costs = report.recipes.iter().map(|cost| (cost.value, format!("{:.2}", cost.cycles))).collect();
        let is_folded = report.choice().is_some_and(|choice| matches!(choice.tail, Tail::Mask | Tail::Evl));
        let (mut title, mut plan) = (vec![decision(&report)], report.costed?);
        if is_folded {
            // One masked loop is costed for every tail that has one. Here it is the main loop.
            title.push("ve is vf".into());
            for block in plan.blocks().collect::<Vec<_>>() {
                let name =
                    plan.block_name(block).replace("vector.", "unmasked.").replace("epilogue.", "vector.");
                plan.set_block_name(block, name);
            }
        }
        Some(Self { title, plan, costs })
    }
}

/// A loop's id, with its factor and interleave count or the code of its refusal.
fn decision(report: &LoopReport) -> String {
    match (report.remark(), report.winner()) {
        (Some(remark), _) => format!("{}: stays scalar [{}]", report.id, remark.code()),
        (None, Some(winner)) => format!("{}: {winner}", report.id),
        (None, None) => format!("{}: {report}", report.id),
    }
}

/// The headers of the vector loops that are no epilogues; in a plan that has none, of all loops.
fn main_loops(listing: &Listing<'_>) -> Vec<Block> {
    let headers = || listing.blocks().iter().copied().filter(|&block| listing.region(block).is_some());
    let mains: Vec<_> =
        headers().filter(|&header| listing.label(header).starts_with("vector.body")).collect();
    if mains.is_empty() { headers().collect() } else { mains }
}
