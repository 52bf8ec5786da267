//! Reading ahead of an early exit, in memory whose size is not known.
//!
//! A load cannot fault in a page that the scalar loop reads from. So the vector loops run only up
//! to the nearest end of a page, over all streams, and then start again:
//!
//! ```text
//! page:  if this iteration leaves before it has made all its loads, go to the scalar loop
//!        end = the first iteration in which a stream reaches another page
//!        the vector loops, up to end
//!        if they got there, go to page; if not, to the scalar loop
//! ```
//!
//! Where memory is tagged, a page is a granule of 16 bytes. No vector is longer, so once every stream
//! is at the start of a granule each load stays within one, and the vector loops need not stop again.
//! Streams that never get there together are left to the scalar loop.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Feature, Op, Predicate, Type, Value};

use super::Widener;
use super::state::{Junction, State};
use crate::analysis::GRANULE_BYTES;
use crate::analysis::access::Pattern;
use crate::analysis::polynomial::Atom;

const PAGE_BYTES: i64 = 4096;

impl Widener<'_> {
    /// Goes on after the last page, and returns the state there. Any other way out goes to `left`.
    pub(super) fn run_page_by_page(&mut self, start: State, count: Value, left: &mut Junction) -> State {
        let before = self.code.b.block();
        let page = self.code.go_on("page");
        self.code.plan_mut().hints_mut(page).vectorized = true;
        let state = self.merge(&[(before, &start)], |this, incoming| {
            this.code.b.phi(this.code.ty(incoming[0].1), incoming)
        });

        self.probe(&state, left);
        let end = self.end_of_page(state.index, count);
        self.require_disjoint_extents(state.index, end);
        let (checked, are_disjoint) = (self.code.b.block(), self.take_required());
        self.go_on_if(are_disjoint, "vector.test", left, &state);
        let reached = self.vector_loop((checked, &state), end, left);
        self.require_that(Predicate::Eq, reached.index, end);
        self.require_that(Predicate::Ult, end, count);
        if self.target.has(Feature::TaggedMemory) {
            self.require_that(Predicate::Eq, state.index, start.index);
        }
        let (latch, goes_on, after) =
            (self.code.b.block(), self.take_required(), self.code.b.add_block("page.end"));
        self.code.branch(goes_on, page, after);
        let changing = self.analysis.phis.carried.iter().filter(|phi| !phi.is_induction());
        let pairs = changing.map(|phi| (state.phis[phi.position], reached.phis[phi.position]));
        for (phi, next) in pairs.chain([(state.index, reached.index)]) {
            self.code.plan_mut().add_incoming(phi, latch, next);
        }
        self.code.b.switch_to(after);
        reached
    }

    /// Tests, for one iteration, the exits that come before a speculative load.
    fn probe(&mut self, state: &State, left: &mut Junction) {
        let (analysis, scalar, body) = (self.analysis, self.scalar, &self.analysis.body);
        let last_load =
            analysis.memory.accesses.iter().rfind(|access| access.is_speculative).map_or(0, |load| load.node);
        let mut tests =
            analysis.exits.early.iter().filter(|(_, branch)| body.nodes[*branch] < last_load).peekable();
        let mut copies = FxHashMap::default();
        for &value in &body.values {
            while let Some((stay, _)) = tests.next_if(|(_, branch)| *branch == value) {
                let test = copies[&stay.value];
                let stays = if stay.holds { test } else { self.code.not(test) };
                self.go_on_if(stays, "page.probe", left, state);
            }
            if tests.peek().is_none() {
                break;
            }
            let node = body.nodes[value];
            if scalar[value].op == Op::Phi && analysis.exits.decided_by[node] {
                copies.insert(value, self.scalar_value(node, state));
            } else if analysis.exits.decided_by[node] {
                let copy = scalar[value].map_inputs(|input| copies.get(&input).copied().unwrap_or(input));
                copies.insert(value, self.code.emit(copy));
            }
        }
    }

    /// The first iteration after `index` in which a stream reads from a further page, or `count`.
    fn end_of_page(&mut self, index: Value, count: Value) -> Value {
        let iteration = [(Atom::Iteration(self.analysis.header()), index)];
        let is_tagged = self.target.has(Feature::TaggedMemory);
        let last_byte = if is_tagged { GRANULE_BYTES } else { PAGE_BYTES } - 1;
        let mut left = self.code.binary(Binary::Sub, count, index);
        let mut are_aligned = self.code.int(Type::BOOL, is_tagged.into());
        for load in self.analysis.memory.accesses.iter().filter(|load| load.is_speculative) {
            let Pattern::Strided(stride) = load.pattern else { continue };
            // An element that straddles two pages shows that both can be read.
            let foremost = load.address.clone().offset(if stride > 0 { load.size - 1 } else { 0 });
            let foremost = self.code.polynomial(&foremost, Type::I64, &iteration);
            let room = if stride > 0 { self.code.not(foremost) } else { foremost };
            let room = self.code.binary_int(Binary::And, room, last_byte);
            let elements_after = self.code.binary_int(Binary::UDiv, room, stride.abs() * load.size);
            let elements = self.code.binary_int(Binary::Add, elements_after, 1);
            left = self.code.binary(Binary::UMin, left, elements);
            if is_tagged {
                let is_aligned = self.code.compare_int(Predicate::Eq, room, GRANULE_BYTES - load.size);
                are_aligned = self.code.binary(Binary::And, are_aligned, is_aligned);
            }
        }
        let end = self.code.binary(Binary::Add, index, left);
        self.code.select(are_aligned, count, end)
    }
}
