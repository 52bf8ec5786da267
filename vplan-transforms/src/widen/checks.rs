//! The run-time checks that stand between the scalar loop and the vector loops.

use vplan_core::{Binary, Emit, Lanes, Predicate, Type, Unary, Value};

use super::Widener;
use crate::analysis::dependence::Spacing;
use crate::analysis::extent::Extent;
use crate::analysis::polynomial::{Atom, Polynomial};

impl Widener<'_> {
    /// Adds to what the next guard checks. A value that the scalar loop never uses may be poison.
    pub(super) fn require(&mut self, condition: Value) {
        let condition = self.code.freeze(condition);
        self.required = self.code.binary(Binary::And, self.required, condition);
    }

    pub(super) fn require_that(&mut self, predicate: Predicate, x: Value, y: Value) {
        let condition = self.code.compare(predicate, x, y);
        self.require(condition);
    }

    fn require_below(&mut self, x: Value, limit: u64) {
        let limit = self.code.constant(self.code.ty(x), limit);
        self.require_that(Predicate::Ult, x, limit);
    }

    /// Requires what the analysis took for granted about values from outside the loop.
    pub(super) fn require_assumptions(&mut self) {
        let analysis = self.analysis;
        for test in &analysis.exits.invariant {
            let value = self.code.before_the_loop(test.value);
            let holds = if test.holds { value } else { self.code.not(value) };
            self.require(holds);
        }
        for &(stride, likely) in &analysis.assumptions.strides {
            let (stride, likely) =
                (self.code.invariant(&stride.into(), Type::I64), self.code.int(Type::I64, likely));
            self.require_that(Predicate::Eq, stride, likely);
        }
        for &(start, _) in &analysis.exits.numbers {
            self.require_that(Predicate::FOrd, start, start);
        }
    }

    /// Requires the accesses to lie far enough apart for the width of the loop. Where this fails, a
    /// narrower loop may still pass.
    pub(super) fn require_spacings(&mut self) {
        let ty = Type::int(self.scalar.layout().pointer_bits);
        for spacing in &self.analysis.schedule.dependences.spacings {
            let (distance, step, extra) = match spacing {
                Spacing::NotJustAhead { bytes, step, .. } => {
                    (self.code.invariant(&bytes.clone().offset(-1), ty), *step, -1)
                }
                Spacing::Apart { bytes, step, extra } => {
                    let bytes = self.code.invariant(bytes, ty);
                    (self.code.unary(Unary::Abs, bytes), *step, *extra)
                }
                Spacing::Below { bytes, limit } => {
                    let bytes = self.code.invariant(bytes, ty);
                    let magnitude = self.code.unary(Unary::Abs, bytes);
                    self.require_below(magnitude, *limit);
                    continue;
                }
            };
            let mut lanes = self.code.lane_count(Lanes::VF, ty);
            if matches!(spacing, Spacing::NotJustAhead { is_forwarded: true, .. }) && self.min_distance > 0 {
                lanes = self.code.binary_int(Binary::UMax, lanes, self.min_distance.into());
            }
            let covered = self.code.binary_int(Binary::Mul, lanes, step);
            let least = self.code.binary_int(Binary::Add, covered, extra);
            self.require_that(Predicate::Uge, distance, least);
        }
    }

    /// Requires the extents not to overlap in the iterations `from..to`.
    pub(super) fn require_disjoint_extents(&mut self, from: Value, to: Value) {
        let dependences = &self.analysis.schedule.dependences;
        let mut bounds = vec![None; dependences.extents.len()];
        for &(a, b) in &dependences.disjoint {
            let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|position| {
                let (extent, is_sure) = &dependences.extents[position];
                *bounds[position].get_or_insert_with(|| self.bounds(extent, *is_sure, from, to))
            });
            let below = self.code.compare(Predicate::Ule, a_high, b_low);
            let above = self.code.compare(Predicate::Ule, b_high, a_low);
            let apart = self.code.binary(Binary::Or, below, above);
            self.require(apart);
        }
    }

    /// The first address of an extent and the one past its last. Memory that the loop surely walks
    /// through cannot wrap around; of any other, that is required.
    fn bounds(&mut self, extent: &Extent, is_sure: bool, from: Value, to: Value) -> (Value, Value) {
        let (header, bits) = (self.analysis.header(), self.scalar.layout().pointer_bits);
        let (ty, iteration) = (Type::int(bits), Atom::Iteration(header));
        let mut start = extent.start.clone();
        // A conditional induction may not have moved at all, so its span begins with the loop.
        let from = if extent.is_counted { self.code.int(Type::I64, 0) } else { from };
        for (_, step) in extent.spans.iter().filter(|&&(of, _)| of == header) {
            start = start.plus(&step.times(&iteration.into()).unwrap_or_default(), 1);
        }
        let start = self.code.polynomial(&start, ty, &[(iteration, from)]);
        let mut low = self.code.resize(start, Type::I64, false);
        let mut high = self.code.binary_int(Binary::Add, low, extent.width);
        for (of, step) in &extent.spans {
            let last = match self.last_inner_iteration(*of) {
                Some(last) => last,
                None => {
                    let count = self.code.binary(Binary::Sub, to, from);
                    let last = self.code.binary_int(Binary::Sub, count, 1);
                    self.code.binary_int(Binary::UDiv, last, extent.every.into())
                }
            };
            let (down, up) = self.reach(step, last, is_sure);
            low = self.code.binary(Binary::Add, low, down);
            high = self.code.binary(Binary::Add, high, up);
        }
        if let Some((row, last)) = &extent.rows {
            let last = self.code.int(Type::I64, *last);
            let (down, up) = self.reach(row, last, is_sure);
            low = self.code.binary(Binary::Add, low, down);
            high = self.code.binary(Binary::Add, high, up);
        }
        // The corners of a table need not be among its accesses.
        if !is_sure || extent.rows.is_some() {
            self.require_that(Predicate::Ule, low, high);
            if bits < 64 {
                self.require_below(high, 1 << bits);
            }
        }
        (low, high)
    }

    /// How far down and how far up `last` steps lead.
    pub(super) fn reach(&mut self, step: &Polynomial, last: Value, is_sure: bool) -> (Value, Value) {
        let zero = self.code.int(Type::I64, 0);
        if let Some(step) = step.as_constant() {
            if !is_sure {
                self.require_below(last, (1 << 60) / step.unsigned_abs().max(1));
            }
            let moved = self.code.binary_int(Binary::Mul, last, step);
            return if step < 0 { (moved, zero) } else { (zero, moved) };
        }
        let step = self.code.invariant(step, Type::int(self.scalar.layout().pointer_bits));
        let step = self.code.resize(step, Type::I64, true);
        let magnitude = self.code.unary(Unary::Abs, step);
        let either = self.code.binary(Binary::Or, magnitude, last);
        self.require_below(either, 1 << 30);
        let moved = self.code.binary(Binary::Mul, last, step);
        (self.code.binary(Binary::SMin, moved, zero), self.code.binary(Binary::SMax, moved, zero))
    }
}
