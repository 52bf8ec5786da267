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

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Lanes, Op, Predicate, Type, Value};

use super::Widener;
use super::progress::{Junction, Progress};
use super::stage::{Masking, Stage};
use crate::analysis::access::Pattern;
use crate::analysis::carried::Kind;
use crate::analysis::polynomial::Atom;

const PAGE_BYTES: i64 = 4096;

impl Widener<'_> {
    pub(super) fn run_page_by_page(
        &mut self,
        mut stages: Vec<Stage>,
        start: Progress,
        count: Value,
        remainder: &mut Junction,
    ) {
        if stages.last().is_some_and(|stage| stage.masking == Masking::None) {
            stages.push(Stage { lanes: Lanes::fixed(1), masking: Masking::None });
        }
        self.require_that(Predicate::Ult, start.index, count);
        self.guard("page.ph", remainder, &start);
        let before = self.code.b.block();
        let page = self.code.go_on("page");
        self.code.plan_mut().hints_mut(page).vectorized = true;
        let carried = self.analysis.carried.iter();
        let changes: Vec<bool> =
            carried.map(|phi| !matches!(phi.kind, Kind::Induction(_))).chain([true]).collect();
        let phis = start
            .values()
            .zip(&changes)
            .map(|(x, &changes)| if changes { self.code.b.phi(self.code.ty(x), &[(before, x)]) } else { x });
        let progress = Progress::from_values(phis);

        self.probe(&progress, remainder);
        let end = self.end_of_page(progress.index, count);
        self.require_disjoint_extents(progress.index, end);
        self.guard("vector.check", remainder, &progress);
        let reached =
            self.run_stages(&stages, progress.clone(), end, remainder).expect("a stage can be skipped");
        self.require_that(Predicate::Eq, reached.index, end);
        self.require_that(Predicate::Ult, end, count);
        self.guard("page.next", remainder, &reached);
        let latch = self.code.b.block();
        for ((phi, next), _) in
            progress.values().zip(reached.values()).zip(changes).filter(|&(_, changes)| changes)
        {
            self.code.plan_mut().add_incoming(phi, latch, next);
        }
        self.code.jump(page);
    }

    /// Tests, for one iteration, the exits that come before a speculative load.
    fn probe(&mut self, progress: &Progress, remainder: &mut Junction) {
        let (analysis, scalar, body) = (self.analysis, self.scalar, &self.analysis.body);
        let last_load =
            analysis.accesses.iter().rfind(|access| access.is_speculative).map_or(0, |load| load.node);
        let mut tests =
            analysis.exits.early.iter().filter(|(_, branch)| body.nodes[*branch] < last_load).peekable();
        let mut copies = FxHashMap::default();
        for &value in &body.values {
            while let Some((stay, _)) = tests.next_if(|(_, branch)| *branch == value) {
                let test = copies[&stay.value];
                self.required = if stay.holds { test } else { self.code.not(test) };
                self.guard("page.probe", remainder, progress);
            }
            if tests.peek().is_none() {
                break;
            }
            let node = body.nodes[value];
            if scalar[value].op == Op::Phi && analysis.decides_exit[node] {
                copies.insert(value, self.value_of_phi(node, progress));
            } else if analysis.decides_exit[node] {
                let copy = scalar[value].map_inputs(|input| copies.get(&input).copied().unwrap_or(input));
                copies.insert(value, self.code.emit(copy));
            }
        }
    }

    /// The first iteration after `index` in which a stream reads from a further page, or `count`.
    fn end_of_page(&mut self, index: Value, count: Value) -> Value {
        let iteration = [(Atom::Iteration(self.analysis.header()), index)];
        let mut left = self.code.binary(Binary::Sub, count, index);
        for load in self.analysis.accesses.iter().filter(|load| load.is_speculative) {
            let Pattern::Strided(stride) = load.pattern else { continue };
            // An element that straddles two pages shows that both can be read.
            let foremost = load.address.clone().offset(if stride > 0 { load.size - 1 } else { 0 });
            let foremost = self.code.polynomial(&foremost, Type::I64, &iteration);
            let room = if stride > 0 { self.code.not(foremost) } else { foremost };
            let room = self.code.binary_int(Binary::And, room, PAGE_BYTES - 1);
            let elements_after = self.code.binary_int(Binary::UDiv, room, stride.abs() * load.size);
            let elements = self.code.binary_int(Binary::Add, elements_after, 1);
            left = self.code.binary(Binary::UMin, left, elements);
        }
        self.code.binary(Binary::Add, index, left)
    }
}
