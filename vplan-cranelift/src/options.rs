//! What the caller tells the vectorizer about a function.

use cranelift_codegen::ir::Function;
use vplan::Planner;
use vplan::cost::Guesses;

use crate::Heap;

/// How to plan, and what is known of the function's memory. Parameters are named by their position
/// in the signature; a position that is no pointer-sized integer is ignored.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) planning: vplan::Options,
    pub(crate) separate: Vec<usize>,
    pub(crate) accessible: Vec<(usize, Extent)>,
    pub(crate) heaps: Vec<Heap>,
    pub(crate) has_wasmtime_heaps: bool,
    pub(crate) waives_trap_order: bool,
}

/// A number of bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    Bytes(u64),
    Param(usize),
}

impl Options {
    /// Lets the cost model decide, and promises nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the options that every host shares, such as a forced vectorization factor. A target
    /// among them should inherit from one of the `cranelift-*` targets.
    pub fn with_planning(self, planning: vplan::Options) -> Self {
        Self { planning, ..self }
    }

    /// Promises that these parameters point to separate memory: no byte is reached both by adding
    /// to one of them and by adding to another. This saves the run-time overlap checks.
    pub fn with_no_overlap(mut self, params: impl IntoIterator<Item = usize>) -> Self {
        self.separate.extend(params);
        self
    }

    /// Promises that `bytes` bytes from the parameter `pointer` on can be accessed without a trap.
    pub fn with_accessible_bytes(mut self, pointer: usize, bytes: u64) -> Self {
        self.accessible.push((pointer, Extent::Bytes(bytes)));
        self
    }

    /// Promises the same for the unsigned number of bytes in the parameter `length`.
    pub fn with_accessible_length(mut self, pointer: usize, length: usize) -> Self {
        self.accessible.push((pointer, Extent::Param(length)));
        self
    }

    /// Names a heap. A vector loop that accesses it runs behind a check against its current length,
    /// so every trap comes where it did, after the same stores.
    pub fn with_heap(mut self, heap: Heap) -> Self {
        self.heaps.push(heap);
        self
    }

    /// Says that the function comes from Wasmtime, which makes each of its linear memories a heap.
    /// Since a user waits for that compiler, loops are chosen with [`Guesses::impatient`].
    pub fn with_wasmtime_heaps(self, has_wasmtime_heaps: bool) -> Self {
        Self { has_wasmtime_heaps, ..self }
    }

    /// `planner`, with the guesses that [`vectorize`](crate::vectorize) takes for `func`.
    pub fn suit(&self, planner: Planner, func: &Function) -> Planner {
        match self.has_wasmtime_heaps {
            true => planner.with_guesses(Guesses::impatient(func.dfg.num_insts())),
            false => planner,
        }
    }

    /// Vectorizes accesses that lack `notrap` without proving that they succeed. They keep their
    /// trap codes, but a trap may then come before earlier iterations' stores or after later ones',
    /// and a load whose value is not needed may go. WebAssembly permits none of this.
    pub fn with_trap_order_waived(self, waived: bool) -> Self {
        Self { waives_trap_order: waived, ..self }
    }
}
