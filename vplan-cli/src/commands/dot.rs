//! `vplan dot`.

use anyhow::{Result, bail};
use vplan::ir::dot::Drawing;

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
    /// Draw the plan as this transform last left it; `input` draws it as it was read
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Draw an edge from each recipe to its users
    #[arg(long)]
    uses: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    planning: Planning,
}

impl Dot {
    pub(crate) fn run(self) -> Result<()> {
        let (mut plans, mut steps) = (Vec::new(), vec!["input"]);
        self.input.edit(Scope::Loops, &self.planning.options()?, |unit| {
            let mut shown = None;
            match self.after.as_deref() {
                Some("input") => shown = Some(unit.plan.clone()),
                Some(wanted) => drop(unit.planner.vectorize_observed(unit.plan, &mut |step| {
                    steps.extend((!steps.contains(&step.name)).then_some(step.name));
                    if step.name == wanted {
                        shown = Some(step.plan.clone());
                    }
                })),
                None => {
                    unit.planner.vectorize(unit.plan);
                    shown = Some(unit.plan.clone());
                }
            }
            plans.extend(shown);
            Ok(false)
        })?;
        if let Some(wanted) = self.after.filter(|wanted| !steps.contains(&wanted.as_str())) {
            bail!(Usage(format!(
                "no transform `{wanted}` runs on this file; these do: {}",
                steps.join(", ")
            )));
        }
        let drawings: Vec<_> = plans.iter().map(|plan| Drawing::new(plan).with_uses(self.uses)).collect();
        self.output.write(Drawing::side_by_side(&drawings).to_string())
    }
}
