//! The body of a vector loop: each recipe of the scalar loop, for all lanes at once.

use vplan_core::{
    Binary, Block, Emit, Flags, Lanes, Op, Plan, Predicate, Recipe, Target, Type, Value, ValueMap,
};

use super::Widener;
use super::carried::Running;
use super::code::{Bindings, Code};
use super::fill::Fill;
use super::progress::Progress;
use super::stage::{Masking, Stage};
use super::updates::Deferred;
use crate::analysis::Analysis;
use crate::analysis::condition::{Condition, Literal};
use crate::analysis::polynomial::{Affine, Atom};
use crate::analysis::schedule::Task;

/// Builds one vector loop.
pub(super) struct Trip<'a, 'w> {
    pub(super) scalar: &'a Plan,
    pub(super) analysis: &'a Analysis,
    pub(super) target: &'a dyn Target,
    pub(super) code: &'w mut Code<'a>,
    pub(super) lanes: Lanes,
    /// Where the loop starts, and the iteration before which it stops.
    pub(super) start: &'w Progress,
    pub(super) stop: Value,
    pub(super) preheader: Block,
    pub(super) header: Block,
    /// The number of the iteration in the first lane.
    pub(super) index: Value,
    pub(super) bindings: Bindings,
    /// The lanes at work. At least one always is.
    pub(super) active: Option<Value>,
    /// How full this trip is, if the last may not be full.
    pub(super) fill: Option<Fill>,
    /// The block for a trip in which some lanes would leave early, and those lanes.
    pub(super) leaving: Option<(Block, Value)>,
    vectors: ValueMap<Value>,
    uniforms: ValueMap<Value>,
    /// Each header phi with its next value; after the loop, with its last.
    cycles: Vec<(Value, Value)>,
    pub(super) running: Vec<Option<Running>>,
    pub(super) deferred: Vec<Deferred<'a>>,
    /// After the loop, the lane of the last iteration.
    last_lane: Option<Value>,
}

impl<'a, 'w> Trip<'a, 'w> {
    /// Starts a loop after the current block.
    pub(super) fn begin(
        widener: &'w mut Widener<'a>,
        stage: Stage,
        start: &'w Progress,
        stop: Value,
        name: &'static str,
    ) -> Self {
        let Widener { scalar, analysis, target, ref mut code, .. } = *widener;
        let preheader = code.b.block();
        let header = code.go_on(name);
        let hints = code.plan_mut().hints_mut(header);
        (hints.vectorized, hints.source) = (true, scalar.hints(analysis.header()).source);
        let index = code.b.phi(Type::I64, &[(preheader, start.index)]);
        code.plan_mut().set_value_name(index, "index");

        let fill = (stage.masking != Masking::None)
            .then(|| Fill::new(code, stage, target, preheader, [start.index, index, stop]));
        Self {
            bindings: Bindings::from_slice(&[(Atom::Iteration(analysis.header()), index)]),
            vectors: ValueMap::with_capacity(scalar.size()),
            uniforms: ValueMap::new(),
            cycles: Vec::new(),
            running: vec![None; analysis.carried.len()],
            lanes: stage.lanes,
            deferred: Vec::new(),
            leaving: None,
            last_lane: None,
            scalar,
            analysis,
            target,
            code,
            start,
            stop,
            preheader,
            header,
            index,
            active: fill.map(|fill| fill.active),
            fill,
        }
    }

    pub(super) fn run_tasks(&mut self) {
        for task in &self.analysis.schedule.tasks {
            match task {
                Task::Carry(position) => self.carry(*position),
                Task::Recipe(value) => self.recipe(*value),
                Task::Group(group) => self.group(group),
                Task::Loop(node) => self.inner_loop(self.analysis.body.inner_loop(*node)),
                Task::LeaveEarly => self.leave_early(),
                Task::Serial(members) => self.serial(members),
            }
        }
    }

    /// Closes the loop, and works out in the middle block how far it came. `abandoned` is the block
    /// for a trip that does nothing.
    pub(super) fn end(&mut self, following: Value, goes_on: Value, abandoned: Option<Block>) -> Progress {
        let (latch, middle) = (self.code.b.block(), self.code.b.add_block("middle.block"));
        self.code.branch(goes_on, self.header, middle);
        for &(phi, next) in self.cycles.iter().chain(&[(self.index, following)]) {
            self.code.plan_mut().add_incoming(phi, latch, next);
        }
        let (mut index, mut last_lane) =
            (self.stop, self.code.at(latch, |code| last_of(code, self.lanes, self.fill)));
        self.code.b.switch_to(middle);
        if let Some(abandoned) = abandoned {
            let last_of_full_trip = self.code.at(abandoned, |code| {
                code.jump(middle);
                code.at(abandoned, |code| last_of(code, self.lanes, None))
            });
            let mut merge =
                |before, after| self.code.b.phi(self.code.ty(after), &[(abandoned, before), (latch, after)]);
            self.cycles.iter_mut().for_each(|(phi, next)| *next = merge(*phi, *next));
            (index, last_lane) = (merge(self.index, index), merge(last_of_full_trip, last_lane));
        }
        self.last_lane = Some(last_lane);
        self.make_deferred_updates();
        Progress {
            index,
            state: (0..self.running.len()).map(|position| self.finish(position, index)).collect(),
        }
    }

    /// A new header phi. [`Self::pass_on`] gives it its next value.
    pub(super) fn header_phi(&mut self, start: impl FnOnce(&mut Code<'a>) -> Value) -> Value {
        let (preheader, start) = (self.preheader, self.code.at(self.preheader, start));
        self.code.at(self.header, |code| code.b.phi(code.ty(start), &[(preheader, start)]))
    }

    pub(super) fn pass_on(&mut self, phi: Value, next: Value) {
        self.cycles.push((phi, next));
    }

    /// What a header phi would hold after the loop.
    pub(super) fn after(&self, phi: Value) -> Value {
        self.cycles.iter().find(|&&(of, _)| of == phi).expect("it was passed on").1
    }

    /// The lane of the last iteration in this trip, or after the loop in the last trip.
    pub(super) fn last_lane(&mut self) -> Value {
        self.last_lane.unwrap_or_else(|| last_of(self.code, self.lanes, self.fill))
    }

    pub(super) fn last_lane_of(&mut self, value: Value) -> Value {
        self.uniform(value).unwrap_or_else(|| {
            let (vector, lane) = (self.vector(value), self.last_lane());
            self.extract(vector, lane)
        })
    }

    /// The lanes of a value of the scalar plan.
    pub(super) fn vector(&mut self, value: Value) -> Value {
        if let Some(&vector) = self.vectors.get(value) {
            return vector;
        }
        assert!(!self.analysis.body.contains(value), "{value:?} is used before it is widened");
        let vector = self.code.at(self.preheader, |code| code.splat(value, self.lanes));
        self.vectors.insert(value, vector);
        vector
    }

    /// The scalar that serves all lanes of a value, if one does.
    pub(super) fn uniform(&self, value: Value) -> Option<Value> {
        if self.analysis.body.contains(value) { self.uniforms.get(value).copied() } else { Some(value) }
    }

    /// Records what stands for a value of the scalar plan: a vector, or a scalar for all lanes.
    pub(super) fn define(&mut self, value: Value, mut new: Value) {
        if self.analysis.frozen.contains(&value) {
            new = self.code.freeze(new);
        }
        if let Some(name) =
            self.scalar.value_name(value).filter(|_| self.plan().block_of(new) == Some(self.code.b.block()))
        {
            self.plan_mut().set_value_name(new, name);
        }
        if !self.ty(new).is_vector() {
            self.uniforms.insert(value, new);
            new = self.splat(new, self.lanes);
        }
        self.vectors.insert(value, new);
    }

    /// The active lanes in which a mask of the scalar plan is true.
    pub(super) fn mask(&mut self, mask: Option<Value>) -> Option<Value> {
        let mask = mask.map(|mask| self.vector(mask));
        self.nest_masks(self.active, mask)
    }

    pub(super) fn literal(&mut self, literal: Literal) -> Value {
        let value = self.vector(literal.value);
        if literal.holds { value } else { self.not(value) }
    }

    /// The active lanes in which a condition holds.
    pub(super) fn condition(&mut self, condition: &Condition) -> Option<Value> {
        condition.0.iter().fold(self.active, |outer, &literal| {
            let inner = self.literal(literal);
            self.nest_masks(outer, Some(inner))
        })
    }

    /// `new` in the active lanes, and `old` in the others.
    pub(super) fn where_active(&mut self, new: Value, old: Value) -> Value {
        self.active.map_or(new, |active| self.select(active, new, old))
    }

    pub(super) fn recipe(&mut self, value: Value) {
        let analysis = self.analysis;
        if !analysis.demand.needs(value) {
            return;
        }
        self.code.b.set_source(self.scalar[value].source);
        if let Some(law) = analysis.demand.inductions.get(value) {
            self.induction(value, law);
        } else if let Some(&period) = analysis.demand.remainders.get(value) {
            let remainders = self.remainders(self.scalar.ty(value), period);
            self.define(value, remainders);
        } else if let Some(access) = analysis.access(value) {
            match access.update {
                Some(update) => self.update(access, update),
                None => self.access(access),
            }
        } else if analysis.demand.is_uniform(value) {
            let recipe =
                self.scalar[value].map_inputs(|input| self.uniform(input).expect("its inputs are uniform"));
            let uniform = self.emit(recipe);
            self.define(value, uniform);
        } else {
            self.widen(value, Flags::empty());
        }
    }

    /// Widens an operation that works lane by lane, without the flags in `dropped`.
    pub(super) fn widen(&mut self, value: Value, dropped: Flags) -> Value {
        let old = &self.scalar[value];
        let mut new = old.retyped(old.ty.with_lanes(self.lanes), &[]).with_flags(old.flags - dropped);
        let is_call = matches!(old.op, Op::Opaque(_));
        for (position, &operand) in old.operands.iter().enumerate() {
            let may_be_scalar = is_call || (old.op == Op::Select && position == 0);
            new.operands.push(
                self.uniform(operand).filter(|_| may_be_scalar).unwrap_or_else(|| self.vector(operand)),
            );
        }
        new.mask = old.mask.map(|mask| self.vector(mask));
        match old.op {
            Op::Reduce(op) => new.op = Op::Binary(op),
            Op::Opaque(_) => {
                new.flags |= Flags::REPLICATE;
                if !self.scalar.is_speculatable(value) {
                    new.mask = self.mask(old.mask);
                }
            }
            Op::Binary(_)
                if !self.scalar.is_speculatable(value) && self.uniform(old.operands[1]).is_none() =>
            {
                let one = self.int(new.ty, 1);
                new.operands[1] = self.where_active(new.operands[1], one);
            }
            // An active lane shows that a uniform divisor is not zero, but not that -1 is harmless.
            Op::Binary(Binary::SDiv | Binary::SRem) if !self.scalar.is_speculatable(value) => {
                let zero = self.int(new.ty, 0);
                new.operands[0] = self.where_active(new.operands[0], zero);
            }
            _ => {}
        }
        let wide = self.emit(new);
        self.define(value, wide);
        wide
    }

    /// Gives a value that follows a law its lanes. An integer gets a vector phi of its own.
    pub(super) fn induction(&mut self, value: Value, law: &Affine) {
        let (ty, lanes) = (self.scalar.ty(value), self.lanes);
        let lanes_at = |code: &mut Code<'_>, index| {
            let first = code.law(law, ty, index);
            let first = code.splat(first, lanes);
            let steps =
                code.op(Op::StepVector, if ty.is_ptr() { Type::I64 } else { ty }.with_lanes(lanes), &[]);
            code.advance(first, &law.step, steps, &[])
        };
        let new = if self.analysis.demand.is_uniform(value) {
            self.code.law(law, ty, self.index)
        } else if ty.is_ptr() {
            lanes_at(self.code, self.index)
        } else {
            let start = self.start.index;
            let phi = self.header_phi(|code| lanes_at(code, start));
            let stride = self.code.at(self.preheader, |code| {
                let (zero, width) = (code.int(ty, 0), code.lane_count(lanes, Type::I64));
                let stride = code.advance(zero, &law.step, width, &[]);
                code.splat(stride, lanes)
            });
            let next = self.binary(Binary::Add, phi, stride);
            self.pass_on(phi, next);
            phi
        };
        self.define(value, new);
    }

    /// Abandons the trip if any lane would leave early. The lanes after such a lane have run ahead
    /// on values that the scalar loop never sees, so each test is frozen.
    fn leave_early(&mut self) {
        let exits = &self.analysis.exits;
        let mut tests: Vec<Value> =
            exits.early.iter().map(|&(stay, _)| self.literal(stay.negated())).collect();
        for &(_, number) in &exits.numbers {
            let number = self.vector(number);
            tests.push(self.compare(Predicate::FUno, number, number));
        }
        tests.iter_mut().for_each(|test| *test = self.code.freeze(*test));
        let Some(leaves) = tests.into_iter().reduce(|a, b| self.binary(Binary::Or, a, b)) else { return };
        let leaves = self.active.map_or(leaves, |active| self.binary(Binary::And, active, leaves));
        let (early, stay) =
            (self.code.b.add_block("vector.early.exit"), self.code.b.add_block("vector.stay"));
        let any = self.any(leaves);
        self.branch(any, early, stay);
        self.code.b.switch_to(stay);
        self.leaving = Some((early, leaves));
    }
}

/// The position of the last lane that is filled, or of all `lanes`.
pub(super) fn last_of(code: &mut Code<'_>, lanes: Lanes, fill: Option<Fill>) -> Value {
    let length = fill.map_or_else(|| code.lane_count(lanes, Type::I64), |fill| fill.length);
    code.binary_int(Binary::Sub, length, 1)
}

impl Emit for Trip<'_, '_> {
    fn plan(&self) -> &Plan {
        self.code.plan()
    }

    fn plan_mut(&mut self) -> &mut Plan {
        self.code.plan_mut()
    }

    fn emit(&mut self, recipe: Recipe) -> Value {
        self.code.emit(recipe)
    }
}
