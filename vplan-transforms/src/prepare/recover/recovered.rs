//! A recovered copy of a loop, which leaves to the function's own loop every run that vectors do not take.
//!
//! ```text
//! few iterations? ─────────────yes──┐
//! guards, vector loops              │
//! no iteration done? ──────────yes──┤
//! the recovered loop ──► exit       ▼
//!                                the loop as it was
//! ```
//!
//! The copy pays for its count and its strips, and is not unrolled, so as scalar code it is the slower one.
//! Both ways out are taken before anything has happened, so any test would be right.

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{
    Binary, Block, Builder, Emit, Feature, Op, Plan, Predicate, Recipe, Target, Type, Unary, Value, truncate,
};

use super::counted::{CountedExit, induction};
use super::polls::Polls;
use super::reroll::{Rolled, factors, reroll, straight_line};
use super::side_exits::side_exit_cold_calls;
use super::{Shape, rewrite_loops};
use crate::cleanup::{remove_dead_recipes, remove_unreachable_blocks};
use crate::facts::{Known, trailing_zeros};
use crate::{Kernel, screen};

/// A loop as it was before a compiler unrolled it or gave it checks, in a kernel of its own.
#[derive(Clone, Debug)]
pub struct Recovered {
    kernel: Kernel,
    rolled: Option<Rolled>,
    gate: Option<Gate>,
    is_polled: bool,
}

/// The test of the trip count that stands before the recovered loop.
#[derive(Clone, Copy, Debug)]
struct Gate {
    /// Compares the distance that an induction has to go with a constant.
    is_long: Value,
    /// What an iteration of the function's loop takes from that distance.
    step: u64,
    /// The block that leads to the function's loop.
    back: Block,
}

impl Recovered {
    /// The canonical loop `id`, if there is anything to undo. Without [`Feature::CompiledInput`] that is
    /// only an unrolled loop that hands a value from each copy to the next: other copies are packed.
    pub fn of(function: &Plan, loops: &Loops, id: LoopId, target: &dyn Target) -> Option<Self> {
        let shape = Shape::of(function, loops, id)?;
        let is_compiled = target.has(Feature::CompiledInput);
        let is_polled = is_compiled && Polls::of(function, shape).is_some();
        if !is_polled {
            factors(function, shape).next()?;
            straight_line(function, shape)?;
            screen(function, loops, id).ok()?;
            (is_compiled || has_chain(function, shape)).then_some(())?;
        }

        let mut kernel = Kernel::extract(function, loops, id, shape.preheader);
        let (header, resume, arguments) = (kernel.header(), kernel.resume(), kernel.arguments().to_vec());
        let plan = kernel.plan_mut();
        plan.hints_mut(header).inner |= loops[id].parent.is_some();
        let masked = mask_params(function, &arguments, plan);
        let gate = is_compiled.then(|| add_gate(plan, resume)).flatten();
        if is_polled {
            rewrite_loops(plan, side_exit_cold_calls)?;
        }
        let rolled = rewrite_loops(plan, reroll);
        for value in masked.into_iter().filter(|&value| plan.contains(value)).collect::<Vec<_>>() {
            plan.replace_all_uses(value, plan[value].first());
            plan.erase(value);
        }
        (is_polled || rolled.is_some()).then_some(Self { kernel, rolled, gate, is_polled })
    }

    /// The plan, whose innermost loop is the one to vectorize.
    pub fn plan(&self) -> &Plan {
        self.kernel.plan()
    }

    /// Puts `vector`, a kernel of [`Self::plan`] that takes runs of `least` iterations and more, in
    /// front of the loop in `function`.
    pub fn splice(mut self, vector: &Kernel, least: u32, function: &mut Plan) {
        let plan = self.kernel.plan_mut();
        vector.splice(plan);
        remove_unreachable_blocks(plan);
        if let Some(Gate { is_long, step, back }) = self.gate {
            // The distance is that after the first iteration.
            let copies = self.rolled.map_or(1, |rolled| rolled.copies as u64);
            let further = u64::from(least.max(1)).div_ceil(copies) - 1;
            let ty = plan.ty(plan[is_long].first());
            let distance = plan.constant(ty, further.saturating_mul(step).min(truncate(u64::MAX, ty.bits())));
            plan.set_operand(is_long, 1, distance);
            // A strip may come after a call, or after other strips.
            if let Some(rolled) = self.rolled.filter(|rolled| !self.is_polled && plan.contains(rolled.left)) {
                turn_back_if_untouched(plan, rolled, back);
            }
        }
        remove_dead_recipes(plan, &[]);
        self.kernel.splice(function);
    }
}

/// Whether the loop has an induction, and a phi that is none.
fn has_chain(plan: &Plan, shape: Shape<'_>) -> bool {
    plan.phis(shape.header).nth(1).is_some() && {
        let outline = shape.outline(plan);
        let evolution = &mut outline.evolution(plan);
        plan.phis(shape.header).any(|phi| induction(plan, evolution, phi).is_none())
    }
}

/// Tells a kernel which bits of its `arguments` are clear, by an `and` of each, and lists those.
fn mask_params(function: &Plan, arguments: &[Value], plan: &mut Plan) -> Vec<Value> {
    let mut masked = Vec::new();
    for (param, &argument) in plan.params().zip(arguments).collect::<Vec<_>>() {
        let ty = plan.ty(param);
        if !ty.is_int() || ty.is_vector() {
            continue;
        }
        let low = truncate(u64::MAX, trailing_zeros(function, argument));
        let zeros = truncate(Known::of(function, argument).zeros | low, ty.bits());
        if zeros != 0 {
            let mask = plan.constant(ty, truncate(!zeros, ty.bits()));
            let value = plan.prepend(plan.entry(), Recipe::new(Op::Binary(Binary::And), ty, &[mask, mask]));
            plan.replace_all_uses(param, value);
            plan.set_operand(value, 0, param);
            masked.push(value);
        }
    }
    masked
}

/// Puts the test before the only loop of a kernel, unless its count is unknown or a constant.
fn add_gate(plan: &mut Plan, resume: Op) -> Option<Gate> {
    let loops = Loops::new(&Cfg::new(plan));
    let shape = Shape::of(plan, &loops, loops.ids().next()?)?;
    let exit = CountedExit::all(plan, shape).into_iter().flatten().next()?;
    let distance = Some(exit.distance()).filter(|distance| distance.as_constant().is_none())?;

    let [ahead, back] = ["recovered.ph", "recovered.skip"].map(|name| plan.add_block(name));
    let starts: Vec<Value> = plan.phis(shape.header).map(|phi| shape.start(plan, phi)).collect();
    plan.append(back, Recipe::new(resume, Type::VOID, &starts));
    plan.replace_predecessor(shape.header, shape.preheader, ahead);
    Builder::at_end(plan, ahead).jump(shape.header);

    plan.erase(plan.terminator(shape.preheader)?);
    let mut code = shape.expander(plan);
    let (distance, b) = (code.invariant(&distance, exit.ty), &mut code.b);
    // An earlier exit may spare the loop a test on poison.
    let distance = b.unary(Unary::Freeze, distance);
    let is_long = b.compare_int(Predicate::Uge, distance, 1);
    b.branch(is_long, ahead, back);
    Some(Gate { is_long, step: exit.step, back })
}

/// Goes `back` in place of the rolled loop if the vector loops have left it every iteration.
fn turn_back_if_untouched(plan: &mut Plan, Rolled { left, count, .. }: Rolled, back: Block) {
    let header = plan.block_of(left).expect("it is a phi");
    for (from, remaining) in plan[left].incoming().filter(|&(from, _)| from != header).collect::<Vec<_>>() {
        let jump = plan.terminator(from).expect("it has an edge");
        let is_untouched = Builder::before(plan, jump).compare(Predicate::Eq, remaining, count);
        let branch = Recipe::new(Op::Branch, Type::VOID, &[is_untouched]).with_blocks(&[back, header]);
        plan.replace(jump, branch.with_source(plan[jump].source));
    }
}
