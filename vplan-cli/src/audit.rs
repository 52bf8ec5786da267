//! What every command does with the planner's reports: it fails if the cost model or a checked
//! transform did, and warns of decisions that name no loop.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use vplan::{Decisions, LoopId, Report, Step};

use crate::input::{Input, Unit};
use crate::output;

/// The loops that were planned so far, by file.
pub(crate) struct Audit<'a> {
    input: &'a Input,
    seen: BTreeMap<PathBuf, BTreeSet<LoopId>>,
}

impl<'a> Audit<'a> {
    pub(crate) fn new(input: &'a Input) -> Self {
        Self { input, seen: BTreeMap::from([(input.file.clone(), BTreeSet::new())]) }
    }

    /// Vectorizes a unit of the input.
    pub(crate) fn vectorize(
        &mut self,
        unit: &mut Unit<'_>,
        observer: Option<&mut dyn FnMut(&Step<'_>)>,
    ) -> Result<Report> {
        let report = match observer {
            None => unit.planner.vectorize(unit.plan),
            Some(observer) => {
                // The check is an observer too, so it has a run of its own.
                let is_checked = unit.planner.options().check();
                let checked = is_checked.then(|| unit.planner.vectorize(&mut unit.plan.clone()));
                let report = unit.planner.vectorize_observed(unit.plan, observer);
                checked.map(sound).transpose()?;
                report
            }
        };
        self.accept(&self.input.file, report)
    }

    /// Takes note of the loops of `report`, which stand in `file`.
    pub(crate) fn accept(&mut self, file: &Path, report: Report) -> Result<Report> {
        self.seen.entry(file.into()).or_default().extend(report.loops.iter().map(|each| each.id.clone()));
        sound(report)
    }

    /// Warns of each decision that was meant for these files and met no loop.
    pub(crate) fn warn_of_unmatched(&self, decisions: &Decisions) {
        let everywhere = decisions.loops().map(|id| (None, id));
        let in_one_file = decisions.loops_in_files().map(|(section, id)| (Some(section), id));
        for (section, id) in everywhere.chain(in_one_file).filter(|(_, id)| self.input.picks(&id.function)) {
            let is_meant = |file: &Path| section.is_none() || section == decisions.section_for(file);
            let meant: Vec<_> = self.seen.iter().filter(|(file, _)| is_meant(file)).collect();
            if !meant.is_empty() && !meant.iter().any(|(_, ids)| ids.contains(id)) {
                let files: Vec<_> = meant.iter().map(|(file, _)| file.display().to_string()).collect();
                output::note(format_args!(
                    "warning: the decision for `{id}` matches no loop of {}; `vplan explain` lists the ids",
                    files.join(", ")
                ));
            }
        }
    }
}

/// `report`, unless the cost model gave no answer or `--check` found a transform at fault.
pub(crate) fn sound(report: Report) -> Result<Report> {
    if let Some(error) = report.model_error() {
        return Err(error.clone().into());
    }
    if let Some(miscompile) = &report.miscompile {
        bail!(
            "--check found wrong code for `{}`, which is a bug in vplan: {miscompile}\n\
             `vplan check --print-plans` with the same options shows the plan before and after",
            report.loops.first().map_or("", |first| &first.id.function)
        );
    }
    Ok(report)
}

#[cfg(test)]
mod tests {
    use vplan::ir::{Binary, Op, Plan};
    use vplan::transforms::Pass;
    use vplan::{Machine, Options, Planner, Stage};

    #[test]
    fn a_transform_at_fault_is_an_error_that_names_it() {
        let slip = Pass::new("slip", "subtracts floats where it should add them", |plan, _| {
            for value in plan.blocks().flat_map(|block| plan.recipes(block)).collect::<Vec<_>>() {
                let mut recipe = plan[value].clone();
                if recipe.op == Op::Binary(Binary::FAdd) {
                    recipe.op = Op::Binary(Binary::FSub);
                    plan.replace(value, recipe);
                }
            }
        });
        let options = Options::parse("--check --vf 4").unwrap();
        let planner = Planner::new(Machine::load("generic").unwrap()).with_options(options);
        let saxpy: Plan = include_str!("../../examples/saxpy.vplan").parse().unwrap();
        assert!(super::sound(planner.vectorize(&mut saxpy.clone())).is_ok());
        let report = planner.with_pass(Stage::Concrete, slip).vectorize(&mut saxpy.clone());
        let message = super::sound(report).unwrap_err().to_string();
        assert!(message.contains("wrong code for `saxpy`") && message.contains("slip"), "{message}");
    }
}
