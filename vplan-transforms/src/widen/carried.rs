//! What header phis carry: how each kind is spread over the lanes, and gathered again after the loop.

use vplan_core::{Binary, Cast, Emit, Flags, Op, Predicate, Recipe, Type, Unary, Value};

use super::code::Code;
use super::trip::Trip;
use crate::analysis::carried::{Carried, Kind};
use crate::analysis::polynomial::Atom;

/// The promises that hold for one order of an integer chain's terms only.
pub(super) const NO_WRAP: Flags = Flags::NSW.union(Flags::NUW).union(Flags::DISJOINT).union(Flags::EXACT);

/// What a vector loop keeps for one header phi of the scalar loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Running {
    pub(super) phi: Value,
    /// What its kind needs besides.
    pub(super) companion: Option<Value>,
}

impl From<Value> for Running {
    fn from(phi: Value) -> Self {
        Self { phi, companion: None }
    }
}

impl Trip<'_, '_> {
    /// Widens the header phi at `position` and the cycle through it.
    pub(super) fn carry(&mut self, position: usize) {
        let (carried, start) = (&self.analysis.carried[position], self.start.state[position]);
        self.code.b.set_source(self.scalar[carried.phi].source);
        self.running[position] = Some(match &carried.kind {
            Kind::Induction(_) => return self.recipe(carried.phi),
            Kind::FloatInduction { step } => self.float_induction(carried, start, *step).into(),
            Kind::Recurrence => self.recurrence(carried, start).into(),
            &Kind::Reduction { op, flags } => {
                let ty = self.ty(start);
                // The range of a constant start lets lanes be narrow. Any other would delay the loop.
                let may_repeat =
                    op.is_idempotent() && (ty.is_float() || self.plan().as_const(start).is_some());
                let identity = op.identity(ty, flags).filter(|_| !may_repeat);
                let start = identity.map_or(start, |bits| self.constant(ty, bits));
                self.in_each_lane(carried, start).into()
            }
            Kind::RunningSum | Kind::SumOfSums { .. } => {
                let zero = self.int(self.ty(start), 0);
                self.in_each_lane(carried, zero).into()
            }
            Kind::InLoopReduction => self.in_loop_reduction(carried, start).into(),
            &Kind::Scan { op, flags } => self.scan(carried, start, op, flags).into(),
            Kind::Streak { restart } => self.streak(carried, start, *restart).into(),
            Kind::Segmented => self.segmented(carried, start).into(),
            Kind::LinearScan { inverse } => self.linear_scan(carried, start, *inverse).into(),
            Kind::Counter { step, .. } => self.counter(position, *step).into(),
            Kind::Linear => self.linear(carried, start),
            Kind::AnyOf { .. } | Kind::LastMatch { .. } | Kind::Extremum(_) | Kind::Follower { .. } => {
                self.search(carried, start)
            }
            Kind::Serial(_) => unreachable!("a serial phi has a task of its own"),
        });
    }

    /// The state of the header phi at `position` after the loop, which stopped before `index`.
    pub(super) fn finish(&mut self, position: usize, index: Value) -> Value {
        let (carried, start) = (&self.analysis.carried[position], self.start.state[position]);
        let Some(running) = self.running[position] else { return start };
        let last = self.after(running.phi);
        match &carried.kind {
            Kind::FloatInduction { step } => {
                let done = self.binary(Binary::Sub, index, self.start.index);
                float_steps_or_none(self.code, &self.scalar[carried.next], start, *step, done)
            }
            Kind::Recurrence | Kind::Streak { .. } | Kind::Segmented | Kind::LinearScan { .. } => {
                let lane = self.last_lane();
                self.extract(last, lane)
            }
            &Kind::Reduction { op, flags } => {
                // A zero that nothing is added to keeps its sign.
                let keeps_zero = op == Binary::FAdd && self.may_take_in_nothing(carried);
                let total = self.reduce(op, start, last, if keeps_zero { flags - Flags::NSZ } else { flags });
                self.unless_never_taken_in(carried, start, total, flags)
            }
            Kind::RunningSum => self.reduce(Binary::Add, start, last, Flags::empty()),
            &Kind::SumOfSums { of, is_inclusive } => {
                let total = self.sum_of_sums(last, of, is_inclusive, index);
                self.binary(Binary::Add, start, total)
            }
            Kind::Scan { .. } => self.extract_at(last, 0),
            Kind::Linear => self.finish_linear(last, running.companion.expect("it has powers")),
            Kind::AnyOf { .. } | Kind::LastMatch { .. } | Kind::Extremum(_) | Kind::Follower { .. } => {
                self.finish_search(position)
            }
            _ => last,
        }
    }

    /// Whether no link may run: they are conditional, or the first trip may leave early.
    fn may_take_in_nothing(&self, carried: &Carried) -> bool {
        let is_conditional =
            |&link: &Value| self.scalar[link].op == Op::Select || self.scalar[link].mask.is_some();
        !self.analysis.exits.early.is_empty() || carried.links.iter().any(is_conditional)
    }

    /// A start that the flags rule out survives only if no link runs, and is then the result.
    fn unless_never_taken_in(
        &mut self,
        carried: &Carried,
        start: Value,
        total: Value,
        flags: Flags,
    ) -> Value {
        let ruled_out = match (flags.contains(Flags::NNAN), flags.contains(Flags::NINF)) {
            _ if !self.ty(start).is_float() || !self.may_take_in_nothing(carried) => return total,
            (false, false) => return total,
            (true, false) => Predicate::FUno,
            (false, true) => Predicate::FOeq,
            (true, true) => Predicate::FUeq,
        };
        let (size, infinity) = (self.unary(Unary::FAbs, start), self.float(self.ty(start), f64::INFINITY));
        let is_ruled_out = self.compare(ruled_out, size, infinity);
        self.select(is_ruled_out, start, total)
    }

    pub(super) fn splat_phi(&mut self, start: Value) -> Value {
        let lanes = self.lanes;
        self.header_phi(|code| code.splat(start, lanes))
    }

    /// Widens the links, with `lanes` for the phi, and returns the next value.
    pub(super) fn links(&mut self, carried: &Carried, lanes: Value, dropped: Flags) -> Value {
        self.define(carried.phi, lanes);
        carried.links.iter().for_each(|&link| _ = self.widen(link, dropped));
        self.vector(carried.next)
    }

    /// Lets each lane run the cycle over its own share of the iterations.
    pub(super) fn in_each_lane(&mut self, carried: &Carried, start: Value) -> Value {
        let phi = self.splat_phi(start);
        let next = self.links(carried, phi, NO_WRAP);
        let next = self.where_active(next, phi);
        self.pass_on(phi, next);
        phi
    }

    fn float_induction(&mut self, carried: &Carried, start: Value, step: Value) -> Value {
        let (link, lanes, steps) = (&self.scalar[carried.next], self.lanes, self.vector(step));
        let phi = self.header_phi(|code| {
            let (start, counts) =
                (code.splat(start, lanes), code.op(Op::StepVector, Type::I32.with_lanes(lanes), &[]));
            float_steps_or_none(code, link, start, steps, counts)
        });
        self.links(carried, phi, Flags::empty());
        let width = self.lane_count(lanes, Type::I32);
        let width = self.splat(width, lanes);
        let next = float_steps(self.code, link, phi, steps, width);
        self.pass_on(phi, next);
        phi
    }

    fn recurrence(&mut self, carried: &Carried, start: Value) -> Value {
        let (previous, current) = (self.splat_phi(start), self.vector(carried.next));
        let shifted = self.op(Op::Splice, self.ty(current), &[previous, current]);
        self.define(carried.phi, shifted);
        self.pass_on(previous, current);
        previous
    }

    fn in_loop_reduction(&mut self, carried: &Carried, start: Value) -> Value {
        let (phi, scalar) = (self.header_phi(|_| start), self.scalar);
        let first = &scalar[carried.links[0]];
        let Op::Reduce(op) = first.op else { unreachable!("the links are reduce recipes") };
        let flags = carried.links.iter().fold(Flags::FAST_MATH, |flags, &link| flags & scalar[link].flags);
        let next = if carried.links.len() == 1 || op.is_reorderable(flags) {
            carried.links.iter().fold(phi, |running, &link| self.reduce_link(running, &scalar[link]))
        } else {
            // In order, all terms of one iteration come before those of the next.
            let ty = first.ty.with_lanes(self.lanes);
            let identity = self.constant(ty, op.identity(ty, flags).expect("it reduces"));
            let terms = carried.links.iter().map(|&link| {
                let term = self.vector(scalar[link].operands[1]);
                self.mask(scalar[link].mask).map_or(term, |mask| self.select(mask, term, identity))
            });
            let terms: Vec<Value> = terms.collect();
            let terms = self.op(Op::Interleave, ty.with_lanes(self.lanes.times(terms.len() as u32)), &terms);
            self.reduce(op, phi, terms, flags)
        };
        self.pass_on(phi, next);
        phi
    }

    /// One link of an in-loop chain. A sum of truth values, or of a constant under a mask, is a count.
    fn reduce_link(&mut self, running: Value, link: &Recipe) -> Value {
        let (term, mask) = (link.operands[1], self.mask(link.mask));
        let counted = match (&self.scalar[term].op, &self.scalar[term].operands[..]) {
            _ if link.op != Op::Reduce(Binary::Add) => None,
            (Op::Cast(Cast::ZExt), &[flag]) if self.ty(flag).is_bool() => {
                let flag = self.vector(flag);
                self.nest_masks(mask, Some(flag)).zip(Some(1))
            }
            (&Op::Const(each), _) => mask.zip(Some(each)),
            _ => None,
        };
        let Some((lanes, each)) = counted else {
            let term = self.vector(term);
            let keeps_zero = link.mask.is_some() && link.op == Op::Reduce(Binary::FAdd);
            let flags = if keeps_zero { link.flags - Flags::NSZ } else { link.flags };
            return self.emit(link.retyped(link.ty, &[running, term]).with_mask(mask).with_flags(flags));
        };
        let count = self.op(Op::CountTrue, Type::I64, &[lanes]);
        let count = self.resize(count, link.ty, false);
        let total = self.binary_int(Binary::Mul, count, each as i64);
        self.binary(Binary::Add, running, total)
    }

    /// The lanes in which the counter at `position` advances.
    pub(super) fn advancing_lanes(&mut self, position: usize) -> Value {
        let Kind::Counter { when, .. } = &self.analysis.carried[position].kind else {
            unreachable!("it is a counter")
        };
        self.condition(when).expect("a counter has a condition")
    }

    /// A scalar counts the advances. Packed accesses need no more than that.
    fn counter(&mut self, position: usize, step: i64) -> Value {
        let (carried, start) = (&self.analysis.carried[position], self.start.state[position]);
        let (advances, lanes) = (self.header_phi(|_| start), self.advancing_lanes(position));
        // Past an early exit the condition may be poison, and still a lane must advance by one at most.
        let lanes = if self.analysis.exits.early.is_empty() { lanes } else { self.code.freeze(lanes) };
        self.bindings.push((Atom::Advances(carried.phi), advances));
        let count = self.op(Op::CountTrue, Type::I64, &[lanes]);
        let next = self.binary(Binary::Add, advances, count);
        self.pass_on(advances, next);
        if self.analysis.demand.needs(carried.phi) {
            let first = self.code.advance(carried.start, &step.into(), advances, &[]);
            let (first, terms) = (self.splat(first, self.lanes), self.cast(Cast::ZExt, lanes, Type::I32));
            let zero = self.int(self.ty(terms), 0);
            let [earlier, ..] = self.running_values(Binary::Add, Flags::empty(), zero, terms);
            let values = self.code.advance(first, &step.into(), earlier, &[]);
            self.define(carried.phi, values);
            carried.links.iter().for_each(|&link| self.recipe(link));
        }
        advances
    }
}

/// `start` after `count` applications of `link`, which adds or subtracts `step`.
fn float_steps(code: &mut Code<'_>, link: &Recipe, start: Value, step: Value, count: Value) -> Value {
    let flags = link.flags - Flags::POISONING;
    let count = code.cast(Cast::SiToFp, count, link.ty);
    let distance = code.binary_with(Binary::FMul, count, step, flags);
    code.emit(link.retyped(code.ty(start), &[start, distance]).with_flags(flags))
}

/// The same for a `count` that may be 0, which times an infinite step is a NaN.
fn float_steps_or_none(code: &mut Code<'_>, link: &Recipe, start: Value, step: Value, count: Value) -> Value {
    let (moved, stays) =
        (float_steps(code, link, start, step, count), code.compare_int(Predicate::Eq, count, 0));
    code.select(stays, start, moved)
}
