//! Guesses the instructions that a recipe will become, at any width.

mod arithmetic;
mod lanes;
mod memory;
mod shuffles;

use vplan_core::analysis::step;
use vplan_core::{Binary, Cast, Op, PhiKind, Plan, Recipe, Type, Value, ValueMap};

use crate::count::{Count, Per, Shape, Sum};
use crate::machine::{Class, Parameter, Timing};
use crate::usage::Usage;
use crate::{Machine, Setting, Unit};

/// The share of the scalar arithmetic around a loop that is left when the host has simplified it.
const SURVIVING: f32 = 0.5;

/// A part of the time from a recipe's operands to its result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delay {
    pub(crate) count: Count,
    pub(crate) cycles: f32,
    /// Whether the first operand, a running total, is needed only after this part.
    pub(crate) spares_total: bool,
}

/// How a value changes from iteration to iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Motion {
    /// Not at all, and the host knows it once the width is chosen.
    Constant,
    /// Not at all.
    Fixed,
    /// By a fixed step. The host folds most such scalars into addresses and one induction.
    Stepping,
    /// With the data.
    Free,
}

/// What is known of a value that has been priced.
#[derive(Clone, Copy, Debug)]
struct Known {
    motion: Motion,
    /// The bits of a lane in a register. A mask has those of the data that it came from.
    bits: u32,
}

/// Prices the recipes of one plan, each after its operands.
pub(crate) struct Pricer<'a> {
    plan: &'a Plan,
    machine: &'a Machine,
    setting: Setting<'a>,
    known: ValueMap<Known>,
    /// The share of the iterations in which the recipes at hand run.
    pub(crate) weight: f32,
    /// What the recipes so far take.
    pub(crate) usage: Sum<Usage>,
    /// Their delays, recipe after recipe.
    pub(crate) delays: Vec<Delay>,
}

impl<'a> Pricer<'a> {
    pub(crate) fn new(plan: &'a Plan, setting: Setting<'a>) -> Self {
        let (known, delays) = (ValueMap::with_capacity(plan.slots()), Vec::with_capacity(64));
        Self { plan, machine: setting.machine, setting, known, weight: 1.0, usage: Sum::default(), delays }
    }

    pub(crate) fn motion(&self, value: Value) -> Motion {
        let unpriced = || if self.plan[value].op.is_constant() { Motion::Constant } else { Motion::Fixed };
        self.known.get(value).map_or_else(unpriced, |known| known.motion)
    }

    /// The size of `value` in registers.
    pub(crate) fn shape(&self, value: Value) -> Shape {
        let shape = Shape::of(self.plan.ty(value));
        self.known.get(value).map_or(shape, |known| Shape { bits: known.bits, ..shape })
    }

    /// Adds the instructions of `value`, which is `in_loop` or runs only once.
    pub(crate) fn price(&mut self, value: Value, in_loop: bool) {
        let recipe = &self.plan[value];
        let motion = match recipe.op {
            Op::LaneCount(_) | Op::StepVector => Motion::Constant,
            _ if self.is_folded(recipe) => Motion::Constant,
            _ if in_loop => self.motion_of(value, recipe),
            _ => Motion::Fixed,
        };
        self.known.insert(value, Known { motion, bits: self.bits_of(recipe) });
        match recipe.op {
            Op::Phi | Op::Jump | Op::Return(_) | Op::Trap(_) | Op::Unreachable | Op::LaneCount(_) => {}
            Op::Branch | Op::Switch(_) => {}
            Op::Load | Op::Store => self.access(recipe),
            Op::Opaque(ref opaque) => self.call(value, opaque),
            _ if motion == Motion::Constant || self.is_taken_apart(value) => {}
            _ if !in_loop && !recipe.ty.is_vector() && recipe.op.is_lanewise() => {
                self.weight *= SURVIVING;
                self.lanewise(value, recipe);
                self.weight /= SURVIVING;
            }
            _ if motion == Motion::Stepping && !recipe.ty.is_vector() => self.counting(value, recipe),
            _ if recipe.op.is_lanewise() => self.lanewise(value, recipe),
            _ => self.across_lanes(value, recipe),
        }
    }

    /// Adds a branch on `condition`, which is `taken` in this share of its runs and `leaves` a loop or not.
    pub(crate) fn branch(&mut self, count: Count, condition: Value, taken: f32, leaves: bool) {
        let is_guess = !leaves && self.motion(condition) == Motion::Free;
        self.guess(count, taken, if is_guess { 1.0 } else { 0.0 });
    }

    /// Adds a branch, of whose runs the share `unsure` depends on data.
    fn guess(&mut self, count: Count, taken: f32, unsure: f32) {
        self.spend(self.machine.scalar(Class::Branch, 64), count, 1.0);
        let usage = self.usage.entry(count);
        usage.taken += self.weight * taken;
        usage.mispredicted += self.weight * unsure * self.machine.parameter(Parameter::Unpredictable);
    }

    /// Whether the host works out the result of `recipe` itself.
    fn is_folded(&self, recipe: &Recipe) -> bool {
        let is_pure = recipe.op.is_lanewise()
            || matches!(recipe.op, Op::Splat | Op::LaneMask | Op::Scan(_) | Op::Extract);
        is_pure
            && !matches!(recipe.op, Op::Opaque(_))
            && recipe.inputs().all(|x| self.motion(x) == Motion::Constant)
    }

    fn motion_of(&self, value: Value, recipe: &Recipe) -> Motion {
        let inputs = || recipe.inputs().map(|input| self.motion(input)).max().unwrap_or(Motion::Fixed);
        match recipe.op {
            Op::Phi if self.is_induction(value) => Motion::Stepping,
            Op::Binary(Binary::Add | Binary::Sub | Binary::Or) | Op::PtrAdd(_) | Op::Compare(_) => inputs(),
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) | Op::LaneCount(_) => inputs(),
            Op::Binary(Binary::Mul | Binary::Shl)
                if recipe.inputs().any(|input| self.motion(input) <= Motion::Fixed) =>
            {
                inputs()
            }
            _ => Motion::Free,
        }
    }

    /// Whether `phi` is an integer or an address with a fixed step. A loop as the host wrote it has no kinds.
    fn is_induction(&self, phi: Value) -> bool {
        let (plan, recipe) = (self.plan, &self.plan[phi]);
        let is_fixed = |(amount, _): (Value, i64)| {
            plan.block_of(amount).is_none()
                || matches!(plan[amount].op, Op::LaneCount(_))
                || self.known.get(amount).is_some_and(|known| known.motion <= Motion::Fixed)
        };
        match recipe.kind {
            Some(kind) => {
                matches!(kind, PhiKind::Induction | PhiKind::CanonicalInduction) && !recipe.ty.is_float()
            }
            None => recipe.operands.iter().any(|&next| step(&plan[next], phi).is_some_and(is_fixed)),
        }
    }

    fn bits_of(&self, recipe: &Recipe) -> u32 {
        if !(recipe.ty.is_bool() && recipe.ty.is_vector()) {
            return Shape::of(recipe.ty).bits;
        }
        let vectors = recipe.operands.iter().filter(|&&operand| self.plan.ty(operand).is_vector());
        vectors.map(|&operand| self.shape(operand).bits).max().unwrap_or(8)
    }

    /// Prices a scalar that steps with the loop: an induction costs an addition, an address nothing.
    fn counting(&mut self, value: Value, recipe: &Recipe) {
        let mut users = self.plan.users(value).map(|user| &self.plan[user]);
        let is_counter = self.plan[recipe.first()].op == Op::Phi && users.any(|user| user.op == Op::Phi);
        let is_data = self.plan.users(value).any(|user| {
            let user = &self.plan[user];
            user.stored() == Some(value) || user.ty.is_vector() && user.op != Op::Load
        });
        if is_counter || is_data {
            let (add, count) =
                (self.machine.scalar(Class::Add, 64), if is_data { Count::ONCE } else { Count::UNROLLED });
            self.spend(add, count, 1.0);
            self.wait(Count::UNROLLED, add.latency);
        }
    }
}

/// Adding instructions.
impl Pricer<'_> {
    /// Adds instructions for which nothing waits.
    fn spend(&mut self, timing: Timing, count: Count, times: f32) {
        let times = times * self.weight;
        if timing.unit == Unit::Divide && count.per == Per::Register {
            // A divider takes a register a slice at a time.
            let slices = count.per(Per::Slice(self.machine.parameter(Parameter::DividerBits) as u16));
            self.usage.entry(count).run(Timing { busy: 0.0, ..timing }, times);
            self.usage.entry(slices).run(Timing { uops: 0.0, ..timing }, times);
        } else {
            self.usage.entry(count).run(timing, times);
        }
    }

    fn wait(&mut self, count: Count, cycles: f32) {
        self.delays.push(Delay { count, cycles: cycles * self.weight, spares_total: false });
    }

    /// Adds `times` instructions in a row, of which `count` copies run side by side.
    fn run(&mut self, timing: Timing, count: Count, times: f32) {
        self.spend(timing, count, times);
        self.wait(count.once(), timing.latency * times);
    }

    /// Adds `count` instructions, each of which waits for the one before.
    fn run_serially(&mut self, timing: Timing, count: Count) {
        self.spend(timing, count, 1.0);
        self.wait(count, timing.latency);
    }

    /// Adds what `work` does, for which a running total need not be ready.
    fn beside_total(&mut self, work: impl FnOnce(&mut Self)) {
        let first = self.delays.len();
        work(self);
        self.delays[first..].iter_mut().for_each(|delay| delay.spares_total = true);
    }

    /// The vector instruction of `class`, or a plain one if the machine describes none.
    fn vector(&self, class: Class, bits: u32) -> Timing {
        let plain = Timing { unit: Unit::Vector, uops: 1.0, busy: 1.0, latency: 1.0 };
        self.machine.vector(class, bits).unwrap_or(plain)
    }

    /// Adds `times` instructions of `class` for each register of `shape`.
    fn each_register(&mut self, class: Class, shape: Shape, times: f32) {
        self.run(self.vector(class, shape.bits), Count::new(Per::Register, shape), times);
    }

    /// Adds the moves that take the vector operands of `value` apart, and put its result together.
    fn unpack(&mut self, value: Value, lanes: Count) {
        let recipe = &self.plan[value];
        for &operand in &recipe.operands {
            if self.varies_by_lane(operand) {
                self.move_lanes(Class::Extract, self.plan.ty(operand), lanes);
            }
        }
        if recipe.ty.is_vector() {
            self.move_lanes(Class::Insert, recipe.ty, lanes);
        }
    }

    /// Adds an extract or an insert for each of `lanes`. Floats stay among the vector registers.
    fn move_lanes(&mut self, class: Class, ty: Type, lanes: Count) {
        let class = if ty.is_float() { Class::ShuffleNarrow } else { class };
        self.run(self.vector(class, ty.bits()), lanes, 1.0);
        self.spend(self.vector(Class::ShuffleNarrow, 64), lanes, ty.bits() as f32 / 160.0);
    }

    fn varies_by_lane(&self, value: Value) -> bool {
        let recipe = &self.plan[value];
        recipe.ty.is_vector() && !recipe.op.is_constant() && recipe.op != Op::Splat
    }

    fn has_mask_registers(&self) -> bool {
        self.machine.parameter(Parameter::MaskRegisters) > 0.0
    }

    /// Whether `value` has one user, and `test` holds for it.
    fn feeds_only(&self, value: Value, test: impl Fn(&Recipe) -> bool) -> bool {
        let mut users = self.plan.users(value);
        users.len() == 1 && users.all(|user| test(&self.plan[user]))
    }
}
