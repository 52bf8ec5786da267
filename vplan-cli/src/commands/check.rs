//! `vplan check`.

use anyhow::{Result, ensure};
use clap::value_parser;
use vplan::ir::Reason;
use vplan::ir::check::Settings;
use vplan::transforms::{Pass, passes};
use vplan::{Checked, Miscompile};

use super::opt::pass_parser;
use crate::audit::Audit;
use crate::input::{Input, Scope};
use crate::output;
use crate::planning::Planning;

/// Interprets before and after each transform, and names the first to change the meaning
///
/// Each loop goes through the planner, and each whole function through `simplify`. Inputs are
/// generated to fit the code: edge trip counts, overlapping buffers, extreme numbers.
#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    input: Input,
    /// Check just these transforms, on whole functions, as `vplan opt` runs them
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = pass_parser(), hide_possible_values = true)]
    passes: Vec<&'static Pass>,
    /// How many inputs to generate for each function
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..=10_000))]
    inputs: u32,
    /// Which inputs to generate
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The hardware's vscale
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=16))]
    vscale: u32,
    /// Print the plan before and after a transform that is at fault
    #[arg(long)]
    print_plans: bool,
    #[command(flatten)]
    planning: Planning,
}

/// How many checks came out each way.
#[derive(Default)]
struct Tally {
    agree: u32,
    unchanged: u32,
    unproven: u32,
    wrong: u32,
}

impl Check {
    pub(crate) fn run(self) -> Result<()> {
        let settings =
            Settings::default().with_inputs(self.inputs).with_seed(self.seed).with_vscale(self.vscale);
        let (options, mut tally) = (self.planning.options()?, Tally::default());
        let simplify = passes().filter(|pass| pass.name == "simplify").collect();
        let chosen = if self.passes.is_empty() { &simplify } else { &self.passes };
        let names = chosen.iter().map(|pass| pass.name).collect::<Vec<_>>().join(",");
        let mut program = self.input.edit(Scope::Functions, &options, |unit| {
            let verdict =
                unit.planner.check_passes(&mut unit.plan.clone(), chosen.iter().copied(), &settings);
            self.say(unit.plan.name(), &names, verdict, &mut tally).map(|()| false)
        })?;
        if self.passes.is_empty() {
            let mut audit = Audit::new(&self.input);
            // A function that `--function` names may well have no loop.
            program.edit(Scope::Loops, &options.for_file(&self.input.file), &mut |unit| {
                if self.input.picks(unit.plan.name()) {
                    let verdict = unit.planner.check(unit.plan, &settings);
                    if let Ok(checked) = &verdict {
                        audit.accept(&self.input.file, checked.report.clone())?;
                    }
                    self.say(unit.plan.name(), "vectorize", verdict, &mut tally)?;
                }
                Ok(false)
            })?;
            if tally.wrong == 0 {
                audit.warn_of_unmatched(options.decisions());
            }
        }
        let Tally { agree, unchanged, unproven, wrong } = tally;
        output::line(format_args!(
            "{agree} agree, {unchanged} unchanged, {unproven} inconclusive, {wrong} wrong"
        ))?;
        ensure!(wrong == 0, "{}: a transform is at fault", self.input.file.display());
        Ok(())
    }

    fn say(
        &self,
        name: &str,
        what: &str,
        verdict: Result<Checked, Miscompile>,
        tally: &mut Tally,
    ) -> Result<()> {
        let failed =
            |checked: &Checked| checked.report.remarks().any(|remark| remark.reason == Reason::Internal);
        let (count, text) = match verdict {
            Ok(checked) if failed(&checked) => {
                (&mut tally.wrong, format!("the planner failed\n{}", checked.report))
            }
            Ok(Checked { transforms: 0, .. }) => {
                tally.unchanged += 1;
                return Ok(());
            }
            Ok(checked) if checked.evidence.conclusive == 0 => {
                (&mut tally.unproven, "inconclusive: on no generated input is the result defined".into())
            }
            Ok(Checked { transforms, evidence, .. }) => {
                let (all, vectorized) = (evidence.conclusive, evidence.vectorized);
                let each = if transforms > 1 {
                    format!(" after each of {transforms} transforms")
                } else {
                    String::new()
                };
                (&mut tally.agree, format!("agrees{each}; {all} inputs, {vectorized} through vector code"))
            }
            Err(wrong) if self.print_plans => {
                (&mut tally.wrong, format!("{wrong}\n; before\n{}; after\n{}", wrong.before, wrong.after))
            }
            Err(wrong) => (&mut tally.wrong, wrong.to_string()),
        };
        *count += 1;
        output::line(format_args!("{name}: {what}: {text}"))
    }
}
