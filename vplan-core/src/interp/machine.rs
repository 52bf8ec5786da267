//! The state of a run, its control flow and its lanewise recipes.

use super::opaque::World;
use super::program::{Slot, Step};
use super::{End, Fault, Input, Interpreter, Lane, Memory, Outcome, Settings, Watcher, arithmetic};
use crate::{Binary, Cast, DataLayout, Flags, Op, eval};

pub(super) struct Machine<'r> {
    pub(super) layout: DataLayout,
    pub(super) settings: Settings,
    pub(super) lanes: &'r mut [Lane],
    pub(super) memory: Memory,
    pub(super) world: World,
    pub(super) watcher: &'r mut dyn Watcher,
    pub(super) ambiguous: bool,
}

pub(super) fn run(interpreter: &Interpreter, input: &Input, fuel: u64, watcher: &mut dyn Watcher) -> Outcome {
    let Interpreter { plan, settings, program } = interpreter;
    assert_eq!(input.arguments.len(), program.params.len(), "one argument for each parameter");
    let mut lanes = program.lanes.clone();
    for (slot, argument) in program.params.iter().zip(&input.arguments) {
        lanes[slot.range()].copy_from_slice(argument);
    }
    let mut machine = Machine {
        layout: plan.layout(),
        settings: *settings,
        lanes: &mut lanes,
        memory: input.memory.clone(),
        world: World::new(program.exposes_memory),
        watcher,
        ambiguous: false,
    };
    let (mut next, mut steps) = (0, 0);
    let mut moving = Vec::new();
    let end = loop {
        if steps == fuel {
            break End::OutOfFuel;
        }
        let step = &program.steps[next];
        (next, steps) = (next + 1, steps + 1);
        let edge = match machine.execute(step) {
            Ok(None) => continue,
            Ok(Some(edge)) => &step.edges[edge],
            Err(Stop::End(end)) => break end,
            Err(Stop::Fault(fault)) => break End::Undefined(fault, step.value),
        };
        moving.clear();
        moving.extend(edge.moves.iter().map(|&(from, to)| (machine.lanes[from], to)));
        moving.iter().for_each(|&(lane, to)| machine.lanes[to] = lane);
        machine.watcher.jump(edge.block);
        next = edge.first_step;
    };
    let Machine { memory, ambiguous, world: World { effects, calls, .. }, .. } = machine;
    Outcome { end, memory, steps, ambiguous, effects, calls }
}

/// Why a recipe does not go on to the next.
pub(super) enum Stop {
    End(End),
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Machine<'_> {
    /// Executes one recipe, and for a branch gives the number of the edge taken.
    fn execute(&mut self, step: &Step) -> Result<Option<usize>, Stop> {
        match &step.recipe.op {
            Op::Jump => return Ok(Some(0)),
            Op::Branch => return Ok(Some(usize::from(self.decisive(self.get(step.operands[0], 0))? == 0))),
            Op::Switch(cases) => {
                let x = self.decisive(self.get(step.operands[0], 0))?;
                return Ok(Some(cases.iter().position(|&case| case == x).map_or(0, |case| case + 1)));
            }
            &Op::Return(exit) => {
                let results = step.operands.iter().map(|slot| self.lanes[slot.range()].to_vec()).collect();
                return Err(Stop::End(End::Returned { exit, results }));
            }
            &Op::Trap(code) => return Err(Stop::End(End::Trapped(Some(code)))),
            Op::Unreachable => return Err(Fault::Unreachable.into()),
            Op::Load | Op::Store => self.access(step)?,
            Op::Opaque(opaque) => self.call(step, opaque)?,
            Op::Cast(Cast::Bitcast) => self.across_lanes(step),
            op if op.is_lanewise() => {
                let mut lane = 0;
                while lane < step.result.len {
                    self.lanes[step.result.start + lane] = self.lanewise(step, lane)?;
                    lane += 1;
                }
            }
            _ => self.across_lanes(step),
        }
        Ok(None)
    }

    pub(super) fn get(&self, slot: Slot, lane: usize) -> Lane {
        self.lanes[slot.at(lane)]
    }

    /// The bits of a lane on which the course of the run depends.
    pub(super) fn decisive(&mut self, lane: Lane) -> Result<u64, Fault> {
        self.ambiguous |= !lane.is_exact();
        if lane.is_poison() { Err(Fault::Poison) } else { Ok(lane.bits) }
    }

    /// Whether `lane` is active, for a recipe whose mask must not be poison.
    pub(super) fn is_active(&mut self, step: &Step, lane: usize) -> Result<bool, Fault> {
        match step.mask {
            Some(mask) => Ok(self.decisive(self.get(mask, lane))? != 0),
            None => Ok(true),
        }
    }

    fn lanewise(&mut self, step: &Step, lane: usize) -> Result<Lane, Fault> {
        let (ty, flags, from) = (step.result.ty, step.recipe.flags, step.operands[0].ty);
        let operand = |position: usize| self.lanes[step.operands[position].at(lane)];
        let x = operand(0);
        Ok(match step.recipe.op {
            Op::Unary(op) => arithmetic::unary(op, ty, flags, x),
            Op::Binary(op) if op.is_division() => self.divide(step, op, lane)?,
            Op::Binary(op) => {
                let result = arithmetic::binary(op, ty, flags, x, operand(1), step.chained);
                self.masked(step, lane, result, x)
            }
            Op::Ternary(op) => arithmetic::ternary(op, ty, flags, [x, operand(1), operand(2)]),
            Op::Compare(predicate) => arithmetic::compare(predicate, from, flags, x, operand(1)),
            Op::Cast(cast) => arithmetic::cast(cast, from, ty, flags, x),
            Op::Select => arithmetic::select(ty, flags, x, operand(1), operand(2)),
            Op::PtrAdd(scale) => self.ptr_add(step, x, operand(1), scale),
            _ => unreachable!("not a lanewise operation"),
        })
    }

    /// `active` or `inactive`, as the recipe's mask says of `lane`.
    pub(super) fn masked(&self, step: &Step, lane: usize, active: Lane, inactive: Lane) -> Lane {
        match step.mask {
            Some(mask) => {
                arithmetic::select(step.result.ty, Flags::empty(), self.get(mask, lane), active, inactive)
            }
            None => active,
        }
    }

    fn divide(&mut self, step: &Step, op: Binary, lane: usize) -> Result<Lane, Fault> {
        let (ty, x, y) = (step.result.ty, self.get(step.operands[0], lane), self.get(step.operands[1], lane));
        if !self.is_active(step, lane)? {
            return Ok(x);
        }
        // A poison dividend could be the one that overflows.
        let dividend = x.bits().unwrap_or(1 << (ty.bits() - 1));
        if eval::is_undefined(op, ty, dividend, self.decisive(y)?) {
            return Err(Fault::Division);
        }
        Ok(arithmetic::binary(op, ty, step.recipe.flags, x, y, false))
    }

    fn ptr_add(&mut self, step: &Step, pointer: Lane, index: Lane, scale: u64) -> Lane {
        let (flags, index_bits) = (step.recipe.flags, step.operands[1].ty.bits());
        let sum = eval::ptr_add(self.layout, flags, pointer.bits, index.bits, index_bits, scale);
        let result = Lane::from(sum).loosened(pointer.certainty.or(index.certainty));
        if result.is_poison() || result.bits == pointer.bits || !flags.contains(Flags::INBOUNDS) {
            return result;
        }
        if self.points_into_object(step, pointer.bits) && self.points_into_object(step, result.bits) {
            result
        } else {
            Lane::POISON
        }
    }

    fn points_into_object(&mut self, step: &Step, address: u64) -> bool {
        self.memory.cells(address, 0).is_some() || {
            self.watcher.point(&mut self.memory, step.value, address);
            self.memory.cells(address, 0).is_some()
        }
    }
}
