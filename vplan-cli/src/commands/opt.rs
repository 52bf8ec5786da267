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
        let program = self.input.edit(Scope::Functions, &self.planning.options()?, |unit| {
            let context = unit.planner.context();
            for pass in &self.passes {
                pass.run(unit.plan, &context);
                self.tracing.after(pass.name, unit.plan)?;
            }
            let Some(last) = self.passes.last() else { return Ok(false) };
            verify_after(last.name, unit.plan)?;
            // Only the text form can hold every recipe, but `simplify` makes none that a host lacks.
            if !self.input.holds_plans() && self.passes.iter().any(|pass| pass.name != "simplify") {
                FINISH.iter().for_each(|pass| pass.run(unit.plan, &context));
            }
            Ok(true)
        })?;
        self.output.write(program.to_bytes()?)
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
    /// Verify the plan after each transform
    #[arg(long)]
    verify_each: bool,
}

impl Tracing {
    pub(crate) fn is_on(&self) -> bool {
        self.print_after_all || self.verify_each
    }

    pub(crate) fn after(&self, pass: &str, plan: &Plan) -> Result<()> {
        if self.print_after_all {
            output::note(format_args!("; after {pass}\n{plan}"));
        }
        if self.verify_each { verify_after(pass, plan) } else { Ok(()) }
    }
}

fn verify_after(pass: &str, plan: &Plan) -> Result<()> {
    verify(plan).with_context(|| format!("`{}` is invalid after `{pass}`", plan.name()))
}
