//! Input files. Each format lends its code to the commands as plans, and takes them back.

mod clif;
#[cfg(feature = "llvm")]
mod llvm;
mod plans;

use std::fmt;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use vplan::ir::{Plan, Source, text};
use vplan::{Options, Planner, Report};
use vplan_cranelift::jit::Native;

#[cfg(feature = "llvm")]
pub(crate) use self::llvm::compile_probe;
use crate::failure::Usage;

/// A file in one of the formats, read and found valid.
pub(crate) trait Program {
    /// Lends `edit` each unit in turn, with a planner that has `options`. If `edit` returns true,
    /// the unit's plan takes the place of the code that it came from.
    fn edit(&mut self, scope: Scope, options: &Options, edit: &mut Edit<'_>) -> Result<()>;

    /// The file as it is now.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// Each function, to be compiled for this machine.
    fn runnables(&self) -> Result<Vec<Box<dyn Runnable + '_>>> {
        bail!("this kind of file cannot be run")
    }
}

/// A function that its host can compile for this machine.
pub(crate) trait Runnable {
    /// The whole function as it was written. Its parameters and results are those of the code.
    fn plan(&self) -> &Plan;

    /// The code for it, with no loop vectorized.
    fn scalar(&self) -> Result<Native>;

    /// The code for it once it is planned with `options`, and what became of its loops.
    fn vectorized(&self, options: &Options) -> Result<(Native, Report)>;

    /// What becomes of its loops with `options`.
    fn report(&self, options: &Options) -> Result<Report> {
        Ok(self.vectorized(options)?.1)
    }
}

/// What a command does to each unit. It returns whether it changed the plan.
pub(crate) type Edit<'e> = dyn FnMut(Unit<'_>) -> Result<bool> + 'e;

/// How much code a command wants in one plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Each whole function that a plan can express.
    Functions,
    /// What the host's own vectorizing call would plan: a loop nest, or a whole function.
    Loops,
}

/// A function or a loop nest of a program.
pub(crate) struct Unit<'a> {
    pub(crate) plan: &'a mut Plan,
    /// A planner for the machine that the code is meant for.
    pub(crate) planner: &'a Planner,
    /// Where a source tag of the plan stands in the user's source, if that is known.
    pub(crate) locate: &'a dyn Fn(Source) -> Option<Location>,
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) file: PathBuf,
    /// From 1.
    pub(crate) line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// The arguments that say what to read.
#[derive(clap::Args)]
pub(crate) struct Input {
    /// A .vplan, .clif, .ll, .bc or .c file; `-` reads .vplan text from standard input
    pub(crate) file: PathBuf,
    /// Only the function with this name
    #[arg(long, value_name = "NAME")]
    pub(crate) function: Option<String>,
    /// Flags for clang, which compiles a .c file: --cflags '-march=x86-64-v3 -ffast-math'
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub(crate) cflags: Vec<String>,
    #[command(flatten)]
    promises: clif::Promises,
}

impl Input {
    /// Reads the file, in the format that its extension names.
    pub(crate) fn open(&self) -> Result<Box<dyn Program>> {
        self.open_as(&self.file)
    }

    /// Whether the file is in the text form of plans.
    pub(crate) fn holds_plans(&self) -> bool {
        self.file.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("vplan"))
    }

    /// Reads another file as [`Self::open`] does.
    pub(crate) fn open_as(&self, path: &Path) -> Result<Box<dyn Program>> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match &*extension {
            _ if path == Path::new("-") => Box::new(plans::Plans::open(path)?),
            "clif" => Box::new(clif::Clif::open(path, &self.promises)?),
            "vplan" => Box::new(plans::Plans::open(path)?),
            #[cfg(feature = "llvm")]
            "ll" | "bc" | "c" => Box::new(llvm::Module::open(path, &extension, &self.cflags)?),
            #[cfg(not(feature = "llvm"))]
            "ll" | "bc" | "c" => bail!(
                "{}: this vplan was built without LLVM; install llvm-22-dev and clang-22, then build with \
                 `cargo build --release --workspace --all-features` or install with `--features llvm`",
                path.display()
            ),
            _ => bail!("{}: the name of an input ends in .vplan, .clif, .ll, .bc or .c", path.display()),
        })
    }

    /// Reads the file, lends `edit` each unit that the arguments pick, and gives what results.
    pub(crate) fn edit(
        &self,
        scope: Scope,
        options: &Options,
        mut edit: impl FnMut(Unit<'_>) -> Result<bool>,
    ) -> Result<Box<dyn Program>> {
        let (mut program, mut found) = (self.open()?, false);
        program.edit(scope, &options.for_file(&self.file), &mut |unit| {
            let picked = self.picks(unit.plan.name());
            found |= picked;
            Ok(picked && edit(unit)?)
        })?;
        match &self.function {
            Some(name) if !found => {
                bail!(Usage(format!("{} has nothing to plan in a function `{name}`", self.file.display())))
            }
            _ => Ok(program),
        }
    }

    /// Whether `--function` picks the plan with this name. Later nests of `f` are `f/1`, `f/2`, …
    pub(crate) fn picks(&self, name: &str) -> bool {
        let function = name.rsplit_once('/').map_or(name, |(function, _)| function);
        self.function.as_ref().is_none_or(|wanted| wanted == name || wanted == function)
    }
}

/// The bytes of the file at `path`, or of standard input for `-`.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = match path == Path::new("-") {
        true => text::read_limited(io::stdin()),
        false => File::open(path).and_then(text::read_limited),
    };
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

/// The text of the file at `path`: UTF-8, unless a byte order mark says otherwise.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}
