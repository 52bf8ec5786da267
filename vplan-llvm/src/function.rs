//! A function of an LLVM module, as plans.

use std::fmt;
use std::marker::PhantomData;

use inkwell::values::{AsValueRef, FunctionValue};
use vplan::ir::{Plan, Source, Target};
use vplan::{Machine, Options, Planner};

use crate::Error;
use crate::emit::{Snapshot, emit};
use crate::host::{Advisor, Func, Node};
use crate::import::{self, FlowGraph, Nest, Stretch};
use crate::isa::Isa;
use crate::origin::Site;
use crate::setting::Setting;

/// A function that has a body. It must pass LLVM's verifier.
#[derive(Clone, Copy, Debug)]
pub struct Function<'m> {
    pub(crate) raw: Func,
    advisor: Advisor,
    module: PhantomData<&'m ()>,
}

/// A function or one of its loop nests, as a plan.
#[derive(Debug)]
#[non_exhaustive]
pub struct Region<'r> {
    /// The plan. That of a loop nest has the live-ins as parameters, and a `Return` for each exit.
    pub plan: &'r mut Plan,
    /// What its source tags stand for.
    pub sources: Sources<'r>,
}

/// Tells where the parts of a plan stand in the source.
#[derive(Clone, Copy, Debug)]
pub struct Sources<'r>(&'r [Site]);

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

impl<'m> Function<'m> {
    /// Wraps `function`, unless it is only a declaration.
    pub fn new(function: FunctionValue<'m>) -> Option<Self> {
        Self::from_raw(Func(function.as_value_ref()), Advisor::OF_TRIPLE)
    }

    pub(crate) fn from_raw(raw: Func, advisor: Advisor) -> Option<Self> {
        (!raw.is_declaration()).then_some(Self { raw, advisor, module: PhantomData })
    }

    /// Its name.
    pub fn name(self) -> String {
        self.raw.value().name().to_owned()
    }

    /// The machine that its attributes pick, or else its module's triple, with the vector registers
    /// that LLVM lets it use.
    pub fn machine(self) -> Machine {
        self.setting().machine()
    }

    /// A planner for [`Self::machine`] that minds `optsize` too.
    pub fn planner(self, options: Options) -> Planner {
        self.setting().planner(options)
    }

    /// Makes sure that it can run code for the target that `options` name, if they name one. Plans for
    /// a target that it cannot run may be looked at, but must not be emitted.
    pub fn check_target(self, options: &Options) -> Result<(), Error> {
        let Some(target) = options.target() else { return Ok(()) };
        let error = |cause| Error::WrongTarget { function: self.name(), target: target.name().into(), cause };
        self.setting().fit(target).map(drop).map_err(error)
    }

    pub(crate) fn setting(self) -> Setting {
        Setting::of(self.raw, self.advisor)
    }

    fn isa(self) -> Isa {
        Isa::of(self.raw, self.advisor)
    }

    /// The whole function, unless it has control flow that a plan cannot express, such as `invoke`.
    pub fn to_plan(self) -> Option<Plan> {
        import::function(self.raw, self.isa(), self.advisor).map(|(plan, _)| plan)
    }

    /// Lends `edit` the whole function, if a plan can express it. If `edit` returns true, the plan
    /// replaces the function's body; it may hold only what `target` supports.
    ///
    /// Returns whether the function changed. After an error it has not.
    pub fn edit(self, target: &dyn Target, edit: impl FnOnce(Region<'_>) -> bool) -> Result<bool, Error> {
        let Some((mut plan, origin)) = import::function(self.raw, self.isa(), self.advisor) else {
            return Ok(false);
        };
        let before = Snapshot::new(&plan);
        let changed = edit(Region { plan: &mut plan, sources: Sources(&origin.sites) });
        if changed {
            self.raw.remove_unreachable_blocks();
            emit(&plan, &origin, &before, target)?;
        }
        Ok(changed)
    }

    /// Does as [`Self::edit`] for each loop nest in turn, then for each long stretch of straight-line
    /// code outside them, and gives the result for each. The first plan has the function's name, and the others that name with `/1`, `/2` and so on.
    ///
    /// A loop that holds a call with side effects, or the like, comes as a loop of only that. Its
    /// plan is never emitted.
    pub fn edit_loops(
        self,
        target: &dyn Target,
        mut edit: impl FnMut(Region<'_>) -> bool,
    ) -> Vec<Result<bool, Error>> {
        if !self.may_have_work() {
            return Vec::new();
        }
        let (graph, name, isa) = (FlowGraph::new(self.raw), self.name(), self.isa());
        let mut has_unreachable_blocks = graph.has_unreachable_blocks();
        let mut edit_nest = |position: usize, nest: &Nest| {
            let name = if position == 0 { &name } else { &format!("{name}/{position}") };
            let (mut plan, origin) = import::nest(self.raw, isa.clone(), name, nest);
            let before = Snapshot::new(&plan);
            if !edit(Region { plan: &mut plan, sources: Sources(&origin.sites) }) || nest.obstacle.is_some() {
                return Ok(false);
            }
            if std::mem::take(&mut has_unreachable_blocks) {
                self.raw.remove_unreachable_blocks();
            }
            emit(&plan, &origin, &before, target).map(|()| true)
        };
        let mut nests = graph.nests();
        Nest::survey(&mut nests, self.raw, self.advisor);
        nests.iter().for_each(|nest| nest.keep_short_loops_rolled(self.raw));
        let stretches: Vec<_> = graph.outside(&nests).into_iter().flat_map(Stretch::all_in).collect();
        let mut results: Vec<_> =
            nests.iter().enumerate().map(|(position, nest)| edit_nest(position, nest)).collect();
        for stretch in stretches {
            results.push(stretch.isolated(|block| edit_nest(results.len(), block)));
        }
        results
    }

    /// Whether it may have a loop or a long stretch, and may use vector registers.
    pub(crate) fn may_have_work(self) -> bool {
        let has_stretch = || self.raw.blocks().any(|block| !Stretch::all_in(block).is_empty());
        (FlowGraph::may_have_loops(self.raw) || has_stretch()) && !self.raw.has("noimplicitfloat")
    }
}

impl Sources<'_> {
    /// Where a recipe or a loop with this tag stands in the source, if there is debug information.
    pub fn location(self, source: Source) -> Option<Location> {
        let node = self.debug_location(source)?;
        let (file, line, column) = node.position();
        Some(Location { file: file.to_owned(), line, column })
    }

    pub(crate) fn debug_location(self, source: Source) -> Option<Node> {
        self.0.get(source.0 as usize)?.location
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
