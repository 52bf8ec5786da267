//! `.clif` files: Cranelift's IR as text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use vplan::ir::Plan;
use vplan::{Options, Planner, Report};
use vplan_cranelift::codegen::ir::Function;
use vplan_cranelift::codegen::isa::TargetIsa;
use vplan_cranelift::file::File;
use vplan_cranelift::jit::{Native, host_isa};
use vplan_cranelift::{Parts, fit, machine_for};

use super::{Edit, Location, Program, Runnable, Scope, Unit, read_text};
use crate::output;

/// What a caller of the library could declare about a function.
#[derive(clap::Args)]
pub(crate) struct Promises {
    /// For a .clif file: the parameters at these positions, from 0, point to separate memory
    #[arg(long, value_name = "P,Q", value_delimiter = ',')]
    no_overlap: Vec<usize>,
    /// For a .clif file: it comes from Wasmtime, so accesses are checked against their memory's length
    #[arg(long)]
    wasmtime: bool,
    /// For a .clif file: accesses without `notrap` may trap out of order
    #[arg(long)]
    waive_trap_order: bool,
}

pub(crate) struct Clif {
    path: PathBuf,
    file: File,
    promises: vplan_cranelift::Options,
}

impl Clif {
    pub(crate) fn open(path: &Path, promises: &Promises) -> Result<Self> {
        let file = File::parse(&read_text(path)?).map_err(|error| anyhow!("{}:{error}", path.display()))?;
        let promises = vplan_cranelift::Options::new()
            .with_no_overlap(promises.no_overlap.iter().copied())
            .with_wasmtime_heaps(promises.wasmtime)
            .with_trap_order_waived(promises.waive_trap_order);
        Ok(Self { path: path.into(), file, promises })
    }
}

/// A planner for Cranelift on `isa`.
pub(super) fn planner_for(isa: &dyn TargetIsa, options: &Options) -> Result<Planner> {
    let machine =
        machine_for(isa).with_context(|| format!("no target describes Cranelift on {}", isa.triple()))?;
    Ok(Planner::new(machine).with_options(options.clone()))
}

impl Program for Clif {
    fn edit(&mut self, scope: Scope, options: &Options, edit: &mut Edit<'_>) -> Result<()> {
        let isa = self.file.isa(options.target())?;
        let planner = planner_for(&*isa, options)?;
        for position in 0..self.file.functions.len() {
            let import = if scope == Scope::Loops { Parts::nests } else { Parts::whole };
            let planner = self.promises.suit(planner.clone(), &self.file.functions[position]);
            let mut parts = import(&self.file.functions[position], &self.promises);
            for index in 0..parts.len() {
                let locate = |source| {
                    Some(Location { file: self.path.clone(), line: self.file.line(position, source)? as u32 })
                };
                if !edit(Unit { plan: parts.plan_mut(index), planner: &planner, locate: &locate })? {
                    continue;
                }
                if scope == Scope::Functions || options.target().is_some() {
                    fit(parts.plan_mut(index), &*isa);
                }
                if let Err(error) = parts.write_back(index, &mut self.file.functions[position], &*isa) {
                    output::note(format_args!(
                        "warning: {} stays as it was: {error}",
                        parts.plan(index).name()
                    ));
                }
            }
        }
        Ok(())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.file.to_string().into_bytes())
    }

    fn runnables(&self) -> Result<Vec<Box<dyn Runnable + '_>>> {
        let member = |function| {
            Box::new(Member { file: self, function, whole: Parts::whole(function, &self.promises) }) as _
        };
        Ok(self.file.functions.iter().map(member).collect())
    }
}

/// A function, which may call the others in its file.
struct Member<'a> {
    file: &'a Clif,
    function: &'a Function,
    whole: Parts,
}

impl Runnable for Member<'_> {
    fn plan(&self) -> &Plan {
        self.whole.plan(0)
    }

    fn scalar(&self) -> Result<Native> {
        Ok(Native::compile(self.function, &self.file.file.functions, host_isa()?)?)
    }

    fn vectorized(&self, options: &Options) -> Result<(Native, Report)> {
        let (mut function, isa) = (self.function.clone(), host_isa()?);
        let options = self.file.promises.clone().with_planning(options.clone());
        let report = vplan_cranelift::vectorize(&mut function, &*isa, &options);
        Ok((Native::compile(&function, &self.file.file.functions, isa)?, report))
    }
}
