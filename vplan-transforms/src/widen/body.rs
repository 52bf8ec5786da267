//! The body of a vector loop: each recipe of the scalar loop, for all lanes at once.

use vplan_core::{
    Binary, Block, Emit, Flags, Lanes, Op, PhiKind, Plan, Predicate, Recipe, Target, Type, Value, ValueMap,
    float_promises,
};

use super::Widener;
use super::expander::{Bindings, Expander};
use super::state::State;
use super::updates::Deferred;
use crate::analysis::Analysis;
use crate::analysis::condition::{Condition, Literal};
use crate::analysis::polynomial::Atom;
use crate::analysis::schedule::Task;
use crate::carried::{Carried, Running, widen_induction};

/// Builds the vector loop.
pub(crate) struct VectorBody<'a, 'w> {
    pub(crate) scalar: &'a Plan,
    pub(crate) analysis: &'a Analysis,
    pub(crate) target: &'a dyn Target,
    pub(crate) code: &'w mut Expander<'a>,
    /// Where the loop starts, and the iteration before which it stops.
    pub(crate) start: &'w State,
    pub(super) stop: Value,
    preheader: Block,
    header: Block,
    /// The number of the iteration in the first lane; after the loop, of the first that is not done.
    pub(crate) index: Value,
    pub(crate) bindings: Bindings,
    /// The lanes before the end of the loop, if its tail may be folded.
    pub(super) header_mask: Option<Value>,
    /// How many those are; after the loop, how many they were in the last vector iteration.
    pub(super) length: Value,
    /// The lanes at work. At least one always is.
    pub(super) active: Option<Value>,
    /// The block for a vector iteration in which some lanes would leave early, and those lanes.
    pub(super) leaving: Option<(Block, Value)>,
    vectors: ValueMap<Value>,
    uniforms: ValueMap<Value>,
    /// Each header phi with its next value; after the loop, with its last.
    cycles: Vec<(Value, Value)>,
    pub(super) running: Vec<Option<Running>>,
    pub(super) deferred: Vec<Deferred<'a>>,
}

impl<'a, 'w> VectorBody<'a, 'w> {
    /// Starts a loop after the current block.
    pub(super) fn begin(widener: &'w mut Widener<'a>, start: &'w State, stop: Value) -> Self {
        let Widener { scalar, analysis, target, ref mut code, is_masked, .. } = *widener;
        let (preheader, width) = (code.b.block(), code.lane_count(Lanes::VF, Type::I64));
        let header = code.go_on("vector.body");
        let hints = code.plan_mut().hints_mut(header);
        (hints.vectorized, hints.source) = (true, scalar.hints(analysis.header()).source);
        let index = code.b.phi(Type::I64, &[(preheader, start.index)]);
        code.plan_mut().set_value_name(index, "index");
        code.plan_mut().set_kind(index, Some(PhiKind::CanonicalInduction));
        let header_mask = is_masked.then(|| {
            let mask = code.emit(guarding_the_end(Lanes::VF, index, stop));
            code.plan_mut().set_value_name(mask, "active");
            mask
        });
        Self {
            bindings: Bindings::from_slice(&[(Atom::Iteration(analysis.header()), index)]),
            length: header_mask.map_or(width, |mask| code.op(Op::CountTrue, Type::I64, &[mask])),
            active: header_mask,
            vectors: ValueMap::with_capacity(scalar.size()),
            uniforms: ValueMap::new(),
            cycles: Vec::new(),
            running: vec![None; analysis.phis.carried.len()],
            deferred: Vec::new(),
            leaving: None,
            scalar,
            analysis,
            target,
            code,
            start,
            stop,
            preheader,
            header,
            index,
            header_mask,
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

    /// Widens the header phi at `position` and the cycle through it.
    fn carry(&mut self, position: usize) {
        let carried = &self.analysis.phis.carried[position];
        self.code.b.set_source(self.scalar[carried.phi].source);
        self.running[position] = carried.kind.widen(self, carried, self.start.phis[position]);
        if let Some((running, name)) = self.running[position].zip(self.scalar.value_name(carried.phi)) {
            self.plan_mut().set_value_name(running.phi, name);
        }
    }

    /// Closes the loop, and works out in the middle block how far it came. `abandoned` is the block
    /// for a vector iteration that does nothing.
    pub(super) fn end(&mut self, following: Value, abandoned: Option<Block>) -> State {
        let (latch, middle) = (self.code.b.block(), self.code.b.add_block("middle.block"));
        let goes_on = self.compare(Predicate::Ne, following, self.stop);
        self.code.branch(goes_on, self.header, middle);
        for &(phi, next) in self.cycles.iter().chain(&[(self.index, following)]) {
            self.code.plan_mut().add_incoming(phi, latch, next);
        }
        let unfinished = std::mem::replace(&mut self.index, self.stop);
        self.code.b.switch_to(middle);
        if let Some(abandoned) = abandoned {
            // Any vector iteration before that one was full.
            let width = self.code.at(abandoned, |code| {
                let width = code.lane_count(Lanes::VF, Type::I64);
                code.jump(middle);
                width
            });
            let mut merge =
                |before, after| self.code.b.phi(self.code.ty(after), &[(abandoned, before), (latch, after)]);
            self.cycles.iter_mut().for_each(|(phi, next)| *next = merge(*phi, *next));
            (self.index, self.length) = (merge(unfinished, self.stop), merge(width, self.length));
        }
        self.make_deferred_updates();
        let (analysis, start) = (self.analysis, self.start);
        let phis = analysis.phis.carried.iter().zip(&start.phis);
        let phis = phis.map(|(carried, &start)| carried.kind.finish(self, carried, start)).collect();
        State { index: self.index, phis }
    }

    /// Runs `build` in the preheader.
    pub(crate) fn before_loop<T>(&mut self, build: impl FnOnce(&mut Expander<'a>) -> T) -> T {
        self.code.at(self.preheader, build)
    }

    /// A new header phi. [`Self::pass_on`] gives it its next value.
    pub(crate) fn header_phi(&mut self, start: Value, kind: PhiKind) -> Value {
        let preheader = self.preheader;
        let phi = self.code.at(self.header, |code| code.b.phi(code.ty(start), &[(preheader, start)]));
        self.plan_mut().set_kind(phi, Some(kind));
        phi
    }

    /// The same, with the scalar `start` in each lane.
    pub(crate) fn splat_phi(&mut self, start: Value, kind: PhiKind) -> Value {
        let start = self.before_loop(|code| code.spread(start));
        self.header_phi(start, kind)
    }

    pub(crate) fn pass_on(&mut self, phi: Value, next: Value) {
        self.cycles.push((phi, next));
    }

    /// What a header phi would hold after the loop.
    pub(crate) fn after(&self, phi: Value) -> Value {
        self.cycles.iter().find(|&&(of, _)| of == phi).expect("it was passed on").1
    }

    /// What the vector loop's phi for the scalar one at `position` would hold after the loop.
    pub(crate) fn last_of(&self, position: usize) -> Value {
        self.after(self.running[position].expect("it was widened").phi)
    }

    pub(crate) fn companion(&self, position: usize) -> Value {
        self.running[position].and_then(|running| running.companion).expect("its kind has one")
    }

    /// After the loop, how many iterations it has done.
    pub(crate) fn iterations_done(&mut self) -> Value {
        self.binary(Binary::Sub, self.index, self.start.index)
    }

    /// The last lane before the end of the loop, or after the loop that of its last iteration.
    pub(crate) fn last_lane(&mut self) -> Value {
        self.binary_int(Binary::Sub, self.length, 1)
    }

    pub(crate) fn in_last_lane(&mut self, vector: Value) -> Value {
        let lane = self.last_lane();
        self.extract(vector, lane)
    }

    /// What a value of the scalar plan holds in that lane.
    pub(super) fn last_lane_of(&mut self, value: Value) -> Value {
        self.uniform(value).unwrap_or_else(|| {
            let vector = self.vector(value);
            self.in_last_lane(vector)
        })
    }

    /// The term that leaves a running value as it is, and breaks no promise of the function.
    pub(crate) fn identity(&mut self, op: Binary, ty: Type, flags: Flags) -> Value {
        let bits = op.identity(ty, flags | float_promises(self.target)).expect("it reduces");
        self.constant(ty, bits)
    }

    /// Widens the links of a cycle, with `lanes` for the phi, and returns the next value.
    pub(crate) fn links(&mut self, carried: &Carried, lanes: Value, dropped: Flags) -> Value {
        self.define(carried.phi, lanes);
        carried.links.iter().for_each(|&link| _ = self.widen(link, dropped));
        self.vector(carried.next)
    }

    /// The lanes of a value of the scalar plan.
    pub(crate) fn vector(&mut self, value: Value) -> Value {
        if let Some(&vector) = self.vectors.get(value) {
            return vector;
        }
        assert!(!self.analysis.body.contains(value), "{value:?} is used before it is widened");
        let vector = self.before_loop(|code| code.spread(value));
        self.vectors.insert(value, vector);
        vector
    }

    /// The scalar that serves all lanes of a value, if one does.
    pub(super) fn uniform(&self, value: Value) -> Option<Value> {
        if self.analysis.body.contains(value) { self.uniforms.get(value).copied() } else { Some(value) }
    }

    /// Records what stands for a value of the scalar plan: a vector, or a scalar for all lanes.
    pub(crate) fn define(&mut self, value: Value, mut new: Value) {
        if self.analysis.memory.frozen.contains(&value) {
            new = self.code.freeze(new);
        }
        if let Some(name) =
            self.scalar.value_name(value).filter(|_| self.plan().block_of(new) == Some(self.code.b.block()))
        {
            self.plan_mut().set_value_name(new, name);
        }
        if !self.ty(new).is_vector() {
            self.uniforms.insert(value, new);
            new = self.splat(new, Lanes::VF);
        }
        self.vectors.insert(value, new);
    }

    /// The active lanes in which a mask of the scalar plan is true.
    pub(crate) fn mask(&mut self, mask: Option<Value>) -> Option<Value> {
        let mask = mask.map(|mask| self.vector(mask));
        self.nest_masks(self.active, mask)
    }

    pub(super) fn literal(&mut self, literal: Literal) -> Value {
        let value = self.vector(literal.value);
        if literal.holds { value } else { self.not(value) }
    }

    /// The active lanes in which a condition holds.
    pub(crate) fn condition(&mut self, condition: &Condition) -> Option<Value> {
        condition.0.iter().fold(self.active, |outer, &literal| {
            let inner = self.literal(literal);
            self.nest_masks(outer, Some(inner))
        })
    }

    /// `new` in the active lanes, and `old` in the others.
    pub(crate) fn where_active(&mut self, new: Value, old: Value) -> Value {
        self.active.map_or(new, |active| self.select(active, new, old))
    }

    pub(crate) fn recipe(&mut self, value: Value) {
        let analysis = self.analysis;
        if !analysis.demand.needs(value) {
            return;
        }
        self.code.b.set_source(self.scalar[value].source);
        if let Some(add_rec) = analysis.demand.inductions.get(value) {
            let lanes = widen_induction(self, value, add_rec);
            self.define(value, lanes);
        } else if let Some((period, start)) = analysis.demand.remainders.get(value) {
            let remainders = self.remainders_from(self.scalar.ty(value), *period, start);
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
        let mut new = old.retyped(old.ty.with_lanes(Lanes::VF), &[]).with_flags(old.flags - dropped);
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
            Op::Binary(_) if !self.scalar.is_speculatable(value) && self.uniform(old.divisor()).is_none() => {
                let one = self.int(new.ty, 1);
                let divisor = self.where_active(new.divisor(), one);
                new = new.with_second(divisor);
            }
            // An active lane shows that a uniform divisor is not zero, but not that -1 is harmless.
            Op::Binary(Binary::SDiv | Binary::SRem) if !self.scalar.is_speculatable(value) => {
                let zero = self.int(new.ty, 0);
                let dividend = self.where_active(new.first(), zero);
                new = new.with_first(dividend);
            }
            _ => {}
        }
        self.quieten_idle_lanes(old, &mut new);
        let wide = self.emit(new);
        self.define(value, wide);
        wide
    }

    /// Abandons the vector iteration if any lane would leave early. The lanes after such a lane have run ahead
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

/// A mask of the lanes from `first` up to `end`, which only a short vector iteration needs.
pub(super) fn guarding_the_end(lanes: Lanes, first: Value, end: Value) -> Recipe {
    Recipe::new(Op::LaneMask, Type::BOOL.with_lanes(lanes), &[first, end]).with_flags(Flags::HEADER_MASK)
}

impl Emit for VectorBody<'_, '_> {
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
