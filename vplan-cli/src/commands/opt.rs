//! `vplan opt`.

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use vplan::ir::{Plan, verify};
use vplan::transforms::{FINISH, Pass, passes};

use crate::input::{Input, Scope};
use crate::output::{self, Output};
use crate::planning::Planning;

/// Runs just the named transforms, on whole functions
///
/// No cost model is asked: a transform that needs a choice takes the planning options, and else
/// four lanes, no interleaving and a scalar tail.
#[derive(clap::Args)]
pub(crate) struct Opt {
    #[command(flatten)]
    input: Input,
    /// The transforms, in order; `vplan passes` lists them. With none, the file is read and written
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = pass_parser(), hide_possible_values = true)]
    passes: Vec<&'static Pass>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    planning: Planning,
}

impl Opt {
    pub(crate) fn run(self) -> Result<()> {
        let mut plans = (self.output.holds_plans() && !self.input.holds_plans()).then(Vec::new);
        let program = self.input.edit(Scope::Functions, &self.planning.options()?, |unit| {
            let context = unit.planner.context();
            let mut trace = self.tracing.begin(unit.plan);
            if self.passes.is_empty() && self.tracing.print_after_all {
                print("input", unit.plan);
            }
            for pass in &self.passes {
                pass.run(unit.plan, &context);
                trace.after(pass.name, unit.plan)?;
            }
            plans.iter_mut().for_each(|plans| plans.push(unit.plan.clone()));
            let Some(last) = self.passes.last() else { return Ok(false) };
            verify_after(last.name, unit.plan)?;
            if plans.is_some() {
                return Ok(false);
            }
            // Only the text form can hold every recipe, but `simplify` makes none that a host lacks.
            if !self.input.holds_plans() && self.passes.iter().any(|pass| pass.name != "simplify") {
                FINISH.iter().for_each(|pass| pass.run(unit.plan, &context));
            }
            Ok(true)
        })?;
        match plans {
            Some(plans) => self.output.write_plans(&self.input.file, &plans),
            None => self.output.write(program.to_bytes()?),
        }
    }
}

/// Reads the name of a pass.
pub(crate) fn pass_parser() -> impl TypedValueParser<Value = &'static Pass> {
    PossibleValuesParser::new(passes().map(|pass| pass.name))
        .try_map(|name| passes().find(|pass| pass.name == name).ok_or("no such pass"))
}

/// What is done after each transform.
#[derive(clap::Args)]
pub(crate) struct Tracing {
    /// Print the plan to standard error after each transform
    #[arg(long)]
    print_after_all: bool,
    /// Print the plan as it was read, and then after each transform that changes it
    #[arg(long, conflicts_with = "print_after_all")]
    print_changed: bool,
    /// Verify the plan after each transform
    #[arg(long)]
    verify_each: bool,
}

impl Tracing {
    pub(crate) fn is_on(&self) -> bool {
        self.print_after_all || self.print_changed || self.verify_each
    }

    /// Begins to follow `plan` through the transforms.
    pub(crate) fn begin(&self, plan: &Plan) -> Trace<'_> {
        if self.print_changed {
            print("input", plan);
        }
        Trace { tracing: self, printed: self.print_changed.then(|| plan.to_string()) }
    }
}

/// One plan on its way through the transforms.
pub(crate) struct Trace<'a> {
    tracing: &'a Tracing,
    /// For `--print-changed`, the last text.
    printed: Option<String>,
}

impl Trace<'_> {
    pub(crate) fn after(&mut self, pass: &str, plan: &Plan) -> Result<()> {
        let is_new = |printed: &mut String| std::mem::replace(printed, plan.to_string()) != *printed;
        if self.tracing.print_after_all || self.printed.as_mut().is_some_and(is_new) {
            print(&format!("after {pass}"), plan);
        }
        if self.tracing.verify_each { verify_after(pass, plan) } else { Ok(()) }
    }
}

fn print(heading: &str, plan: &Plan) {
    output::note(format_args!("; {heading}\n{plan}"));
}

fn verify_after(pass: &str, plan: &Plan) -> Result<()> {
    verify(plan).with_context(|| format!("`{}` is invalid after `{pass}`", plan.name()))
}
