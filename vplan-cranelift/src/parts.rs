//! A function as plans that can be changed and put back.

use cranelift_codegen::ir::{Block, Function};
use cranelift_codegen::isa::TargetIsa;
use vplan::ir::{Plan, Source};
use vplan::{LoopId, LoopReport};

use crate::import::{Imported, Pointers, Subject};
use crate::nest::{Flow, Nest, Nests, nest_name};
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
    pub fn nests(func: &Function, options: &Options) -> Self {
        let flow = Flow::new(func);
        let nests = Nests::find(func, &flow);
        Self::of(func, options, flow, nests, |_| true)
    }

    /// The nests of `func` that have no obstacle, and a report on each of the others with the number
    /// of parts before it.
    pub(crate) fn hopeful(func: &Function, options: &Options) -> (Self, Vec<(usize, LoopReport)>) {
        let flow = Flow::new(func);
        let nests = Nests::find(func, &flow);
        // With the order of traps waived, no access traps as far as the planner knows.
        let obstacle = |nest: &Nest| nest.obstacle.filter(|_| !options.waives_trap_order);
        let mut refused = Vec::new();
        for (number, nest) in nests.all.iter().enumerate() {
            let Some(obstacle) = obstacle(nest) else { continue };
            let source = func.layout.first_inst(nest.blocks[0]).map(|first| Source(first.as_u32()));
            let id = LoopId::new(nest_name(func, number), 0);
            refused.push((number - refused.len(), LoopReport::new(id, source, Err(obstacle.remark(func)))));
        }
        (Self::of(func, options, flow, nests, |nest| obstacle(nest).is_none()), refused)
    }

    /// Each of `blocks`, which lie in no loop of their own.
    pub(crate) fn straight(func: &Function, options: &Options, blocks: &[Block]) -> Self {
        Self::of(func, options, Flow::new(func), Nests::straight(blocks), |_| true)
    }

    fn of(
        func: &Function,
        options: &Options,
        flow: Flow,
        mut nests: Nests,
        is_wanted: impl Fn(&Nest) -> bool,
    ) -> Self {
        let wanted: Vec<usize> = (0..nests.all.len()).filter(|&nest| is_wanted(&nests.all[nest])).collect();
        if wanted.is_empty() {
            return Self { flow, parts: Vec::new() };
        }
        nests.find_live_outs(func, &wanted);
        let mut heaps = options.heaps.clone();
        if options.has_wasmtime_heaps {
            heaps.extend(Heap::of_wasmtime(func));
        }
        let pointers = &Pointers::infer(func, &flow, options);
        let subject = Subject { func, flow: &flow, pointers, heaps: &heaps, options };
        let imported: Vec<_> = wanted.iter().map(|&nest| subject.import_nest(&nests, nest)).collect();
        Self {
            flow,
            parts: imported.into_iter().zip(nests.all.into_iter().filter(is_wanted).map(Some)).collect(),
        }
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
