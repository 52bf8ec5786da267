//! `.ll`, `.bc` and `.c` files.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use vplan::ir::Plan;
use vplan::transforms::FINISH;
use vplan::{Options, Report};
use vplan_cranelift::jit::Native;
use vplan_llvm::{Jit, Region};

use super::{Edit, Location, Program, Runnable, Scope, Unit, read_bytes, read_text};
use crate::failure::Usage;
use crate::output;

pub(crate) struct Module {
    program: vplan_llvm::Program,
    is_bitcode: bool,
}

impl Module {
    pub(crate) fn open(path: &Path, extension: &str, cflags: &[String]) -> Result<Self> {
        let name = path.to_string_lossy();
        let program = match extension {
            "c" => {
                // clang has no limit of its own.
                read_bytes(path)?;
                let flags = shlex::split(&cflags.join(" "));
                let flags = flags.ok_or_else(|| Usage("--cflags has a quote that is not closed".into()))?;
                vplan_llvm::Program::compile_c(path, &flags)?
            }
            "bc" => vplan_llvm::Program::parse(&name, &read_bytes(path)?)?,
            _ => vplan_llvm::Program::parse(&name, read_text(path)?.as_bytes())?,
        };
        Ok(Self { program, is_bitcode: extension == "bc" })
    }
}

impl Program for Module {
    fn edit(&mut self, scope: Scope, options: &Options, edit: &mut Edit<'_>) -> Result<()> {
        for function in self.program.functions() {
            let (planner, mut outcome) = (function.planner(options.clone()), Ok(()));
            let lend = |region: Region<'_>| {
                let sources = region.sources;
                let locate = |source| {
                    sources
                        .location(source)
                        .map(|place| Location { file: place.file.into(), line: place.line })
                };
                let unit = Unit { plan: region.plan, planner: &planner, locate: &locate };
                let edit_for_target = || {
                    let changed = edit(unit)?;
                    changed.then(|| function.check_target(options)).transpose()?;
                    anyhow::Ok(changed)
                };
                outcome.is_ok() && edit_for_target().map_err(|error| outcome = Err(error)) == Ok(true)
            };
            if scope == Scope::Functions {
                function.edit(planner.target(), lend)?;
            } else {
                for error in function.edit_loops(planner.target(), lend).into_iter().filter_map(Result::err) {
                    output::note(format_args!(
                        "warning: a loop in `{}` stays scalar: {error}",
                        function.name()
                    ));
                }
            }
            outcome?;
        }
        Ok(())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        self.program.verify().context("the result is not valid LLVM IR")?;
        Ok(if self.is_bitcode { self.program.to_bitcode() } else { self.program.to_text().into_bytes() })
    }

    fn runnables(&self) -> Result<Vec<Box<dyn Runnable + '_>>> {
        let program = Rc::new(self.program.clone());
        program.assume_host();
        let plans = program.functions().filter_map(|function| function.to_plan());
        Ok(plans.map(|plan| Box::new(Member { program: program.clone(), plan }) as _).collect())
    }
}

/// A function, which may call the others in its module.
struct Member {
    program: Rc<vplan_llvm::Program>,
    plan: Plan,
}

impl Member {
    fn vectorize(&self, options: &Options) -> Result<(vplan_llvm::Program, Report)> {
        let (program, mut whole) = ((*self.program).clone(), Report::default());
        for function in program.functions().filter(|function| function.name() == self.plan.name()) {
            function.check_target(options)?;
            let planner = function.planner(options.clone());
            let edited = function.edit_loops(planner.target(), |region| {
                let mut report = planner.vectorize(region.plan);
                let changed = report.changed();
                whole.loops.append(&mut report.loops);
                whole.blocks.append(&mut report.blocks);
                whole.miscompile = whole.miscompile.take().or(report.miscompile);
                changed
            });
            edited.into_iter().collect::<Result<Vec<_>, _>>()?;
        }
        Ok((program, whole))
    }

    fn compile(&self, program: &vplan_llvm::Program) -> Result<Native> {
        let jit = Jit::compile(program, &self.plan)?;
        Ok(Native::at(jit.address(), &self.plan, jit)?)
    }
}

impl Runnable for Member {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn scalar(&self) -> Result<Native> {
        self.compile(&self.program)
    }

    fn vectorized(&self, options: &Options) -> Result<(Native, Report)> {
        let (program, report) = self.vectorize(options)?;
        Ok((self.compile(&program)?, report))
    }

    fn report(&self, options: &Options) -> Result<Report> {
        Ok(self.vectorize(options)?.1)
    }
}

/// Compiles a plan `@probe(ptr, i64, i64)` for this machine.
pub(crate) fn compile_probe(probe: &Plan) -> Result<Native> {
    let program =
        vplan_llvm::Program::parse("probe", b"define void @probe(ptr %p, i64 %n, i64 %z) { ret void }")?;
    program.assume_host();
    for function in program.functions() {
        let planner = function.planner(Options::new());
        function.edit(planner.target(), |region| {
            region.plan.clone_from(probe);
            FINISH.iter().for_each(|pass| pass.run(region.plan, &planner.context()));
            true
        })?;
    }
    let jit = Jit::compile(&program, probe)?;
    Ok(Native::at(jit.address(), probe, jit)?)
}
