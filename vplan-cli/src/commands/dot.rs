//! `vplan dot`.

use anyhow::{Result, bail};
use vplan::LoopReport;
use vplan::ir::dot::Drawing;
use vplan::ir::{Plan, Value};

use crate::failure::Usage;
use crate::input::{Input, Scope, Unit};
use crate::output::Output;
use crate::planning::Planning;

/// Draws the vectorized plan for Graphviz
///
/// For example: vplan dot examples/sum.vplan | dot -Tsvg > sum.svg
#[derive(clap::Args)]
pub(crate) struct Dot {
    #[command(flatten)]
    input: Input,
    /// Draw the plan as this transform last left it; `input` draws it as it was read
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Draw each loop in the form that was costed, with the cycles of each recipe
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

/// A plan, with a note for some of its recipes.
type Noted = (Plan, Vec<(Value, String)>);

impl Dot {
    pub(crate) fn run(self) -> Result<()> {
        let (mut shown, mut steps) = (Vec::new(), vec!["input"]);
        self.input.edit(Scope::Loops, &self.planning.options()?.with_explain(self.costs), |unit| {
            if let Some(wanted) = &self.after {
                shown.extend(plan_after(wanted, unit, &mut steps).map(|plan| (plan, Vec::new())));
            } else {
                let report = unit.planner.vectorize(unit.plan);
                match self.costs {
                    true => shown.extend(report.loops.into_iter().filter_map(with_costs)),
                    false => shown.push((unit.plan.clone(), Vec::new())),
                }
            }
            Ok(false)
        })?;
        if let Some(wanted) = self.after.filter(|wanted| !steps.contains(&wanted.as_str())) {
            bail!(Usage(format!(
                "no transform `{wanted}` runs on this file; these do: {}",
                steps.join(", ")
            )));
        }
        let drawings: Vec<_> = shown
            .iter()
            .map(|(plan, notes)| Drawing::new(plan).with_uses(self.uses).with_notes(notes.clone()))
            .collect();
        self.output.write(Drawing::side_by_side(&drawings).to_string())
    }
}

/// The plan as the transform `wanted` last left it. Each that runs is added to `steps`.
fn plan_after(wanted: &str, unit: Unit<'_>, steps: &mut Vec<&'static str>) -> Option<Plan> {
    let mut found = (wanted == "input").then(|| unit.plan.clone());
    unit.planner.vectorize_observed(unit.plan, &mut |step| {
        steps.extend((!steps.contains(&step.name)).then_some(step.name));
        if step.name == wanted {
            found = Some(step.plan.clone());
        }
    });
    found
}

fn with_costs(report: LoopReport) -> Option<Noted> {
    Some((
        report.costed?,
        report.recipes.iter().map(|cost| (cost.value, format!("{:.2}", cost.cycles))).collect(),
    ))
}
