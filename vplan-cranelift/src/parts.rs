//! A function as plans that can be changed and put back.

use cranelift_codegen::ir::{Block, Function};
use cranelift_codegen::isa::TargetIsa;
use vplan::ir::Plan;
use vplan::transforms::recover_loops;

use crate::import::{Imported, Pointers, Subject};
use crate::nest::{Flow, Nest, Nests};
use crate::{EmitError, Heap, Options, splice};

/// Parts of a function as plans, for a caller that runs the planner or single transforms itself.
/// The function must pass Cranelift's verifier. What plans cannot say is opaque in them.
pub struct Parts {
    flow: Flow,
    /// Each plan with its nest; `None` is the whole function.
    parts: Vec<(Imported, Option<Nest>)>,
}

impl Parts {
    /// Each loop nest of `func`. The plans of a function `f` are named `f`, `f/1`, `f/2` and so on.
    /// They have been through [`recover_loops`].
    pub fn nests(func: &Function, options: &Options) -> Self {
        let flow = Flow::new(func);
        let nests = Nests::find(func, &flow);
        Self::of(func, options, flow, nests)
    }

    /// Each of `blocks`, which lie in no loop of their own.
    pub(crate) fn straight(func: &Function, options: &Options, blocks: &[Block]) -> Self {
        Self::of(func, options, Flow::new(func), Nests::straight(func, blocks))
    }

    fn of(func: &Function, options: &Options, flow: Flow, nests: Nests) -> Self {
        if nests.all.is_empty() {
            return Self { flow, parts: Vec::new() };
        }
        let mut heaps = options.heaps.clone();
        if options.has_wasmtime_heaps {
            heaps.extend(Heap::of_wasmtime(func));
        }
        let pointers = &Pointers::infer(func, &flow, options);
        let subject = Subject { func, flow: &flow, pointers, heaps: &heaps, options };
        let mut imported: Vec<_> =
            (0..nests.all.len()).map(|nest| subject.import_nest(&nests, nest)).collect();
        imported.iter_mut().for_each(|nest| recover_loops(&mut nest.plan));
        Self { flow, parts: imported.into_iter().zip(nests.all.into_iter().map(Some)).collect() }
    }

    /// All of `func` as one part, with its parameters and results.
    pub fn whole(func: &Function, options: &Options) -> Self {
        let flow = Flow::new(func);
        let pointers = &Pointers::infer(func, &flow, options);
        let subject = Subject { func, flow: &flow, pointers, heaps: &[], options };
        let imported = subject.import_function();
        Self { flow, parts: vec![(imported, None)] }
    }

    /// The number of parts.
    pub fn len(&self) -> usize {
        self.parts.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// The plan of a part.
    pub fn plan(&self, index: usize) -> &Plan {
        &self.parts[index].0.plan
    }

    /// The plan of a part, to change.
    pub fn plan_mut(&mut self, index: usize) -> &mut Plan {
        &mut self.parts[index].0.plan
    }

    /// Puts a plan in the place of its part in `func`, once. It must be finished for `isa`, by the
    /// planner or by [`fit`](crate::fit). After an error the function does what it did before.
    pub fn write_back(
        &self,
        index: usize,
        func: &mut Function,
        isa: &dyn TargetIsa,
    ) -> Result<(), EmitError> {
        match &self.parts[index] {
            (imported, Some(nest)) => splice::replace_nest(func, isa, &self.flow, nest, imported),
            (imported, None) => splice::replace_body(func, isa, imported),
        }
    }
}
