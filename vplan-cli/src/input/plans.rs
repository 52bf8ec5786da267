//! `.vplan` files.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use vplan::ir::{ByteOrder, Plan, Source, text};
use vplan::{Machine, Options, Planner, Report};
use vplan_cranelift::emit_function;
use vplan_cranelift::jit::{Native, host_isa};

use super::clif::planner_for;
use super::{Edit, Location, Program, Runnable, Scope, Unit, read_text};

pub(crate) struct Plans {
    path: PathBuf,
    plans: Vec<Plan>,
}

impl Plans {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let plans =
            text::parse_verified(&read_text(path)?).map_err(|error| anyhow!("{}:{error}", path.display()))?;
        ensure!(!plans.is_empty(), "{}: there is no function in it", path.display());
        Ok(Self { path: path.into(), plans })
    }
}

impl Program for Plans {
    fn edit(&mut self, _: Scope, options: &Options, edit: &mut Edit<'_>) -> Result<()> {
        let locate = |Source(line)| Some(Location { file: self.path.clone(), line });
        for plan in &mut self.plans {
            let name = if plan.layout().byte_order == ByteOrder::Big { "generic-be" } else { "generic" };
            let planner = Planner::new(Machine::load(name)?).with_options(options.clone());
            edit(Unit { plan, planner: &planner, locate: &locate })?;
        }
        Ok(())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(text::print(&self.plans).into_bytes())
    }

    fn runnables(&self) -> Result<Vec<Box<dyn Runnable + '_>>> {
        Ok(self.plans.iter().map(|plan| Box::new(plan) as _).collect())
    }
}

/// Plans are compiled by Cranelift.
impl Runnable for &Plan {
    fn plan(&self) -> &Plan {
        self
    }

    fn scalar(&self) -> Result<Native> {
        compile(self)
    }

    fn vectorized(&self, options: &Options) -> Result<(Native, Report)> {
        let mut plan = Plan::clone(self);
        let report = planner_for(&*host_isa()?, options)?.vectorize(&mut plan);
        Ok((compile(&plan)?, report))
    }
}

fn compile(plan: &Plan) -> Result<Native> {
    let isa = host_isa()?;
    Ok(Native::compile(&emit_function(plan, &*isa)?, &[], isa)?)
}
