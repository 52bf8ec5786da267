//! Counts the vector registers that a loop needs, and what it costs to have too few.

use smallvec::SmallVec;
use vplan_core::{Op, Plan, Value};

use crate::Machine;
use crate::chain::Body;
use crate::count::{Count, Per, Sum, Width};
use crate::machine::{Class, Parameter};
use crate::price::Pricer;
use crate::usage::Usage;

/// The vectors that are alive where most are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pressure {
    /// Those that go from iteration to iteration, in every part.
    carried: Sum<f32>,
    /// Those of one iteration. The host orders the parts so that only some overlap.
    passing: Sum<f32>,
    /// Those from before the loop, which all parts share.
    invariant: f32,
}

impl Pressure {
    pub(crate) fn of(plan: &Plan, body: &Body, pricer: &Pricer<'_>, machine: &Machine) -> Self {
        let has_mask_registers = machine.parameter(Parameter::MaskRegisters) > 0.0;
        let takes_register =
            |value: Value| plan.ty(value).is_vector() && !(has_mask_registers && plan.ty(value).is_bool());
        let registers = |value| Count::new(Per::Register, pricer.shape(value));
        let mut pressure = Self::default();
        let mut invariants: SmallVec<[Value; 16]> = SmallVec::new();
        let mut last_uses: SmallVec<[usize; 64]> = (0..body.nodes.len()).collect();
        for (position, node) in body.nodes.iter().enumerate() {
            node.inputs.iter().for_each(|&(input, _)| last_uses[input as usize] = position);
            let recipe = &plan[node.value];
            if recipe.op != Op::Phi {
                invariants.extend(
                    recipe.inputs().filter(|&x| takes_register(x) && !body.positions.contains_key(x)),
                );
            } else if takes_register(node.value) {
                *pressure.carried.entry(registers(node.value)) += 1.0;
            }
        }
        invariants.sort_unstable();
        invariants.dedup();
        pressure.invariant = invariants.len() as f32;

        let passing = || {
            let values = body.nodes.iter().map(|node| node.value).enumerate();
            values.filter(|&(_, value)| takes_register(value) && plan[value].op != Op::Phi)
        };
        let mut changes: SmallVec<[f32; 64]> = SmallVec::from_elem(0.0, body.nodes.len());
        for (position, value) in passing() {
            let size = registers(value).at(Width::TYPICAL);
            changes[position] += size;
            changes[last_uses[position]] -= size;
        }
        let (mut alive, mut peak) = (0.0, (0.0, 0));
        for (position, change) in changes.iter().enumerate() {
            alive += change;
            if alive > peak.0 {
                peak = (alive, position);
            }
        }
        for (_, value) in passing().filter(|&(position, _)| (position..last_uses[position]).contains(&peak.1))
        {
            *pressure.passing.entry(registers(value)) += 1.0;
        }
        pressure
    }

    /// Adds the spills and reloads of one iteration to `usage`, and says whether there are any spills.
    pub(crate) fn spill(&self, width: Width, machine: &Machine, usage: &mut Usage) -> bool {
        let overlapping = Width { parts: width.parts.div_ceil(2), ..width };
        let needed = self.carried.at(width) + self.passing.at(overlapping) + self.invariant;
        let excess = needed - machine.parameter(Parameter::VectorRegisters);
        if excess <= 0.0 {
            return false;
        }
        // An invariant is in memory already, so those go first.
        let spilled = (excess - self.invariant).max(0.0);
        for (class, times) in [(Class::Load, excess + spilled), (Class::Store, spilled * 2.0)] {
            usage.run(machine.vector(class, 64).unwrap_or_else(|| machine.scalar(class, 64)), times);
        }
        spilled > 0.0
    }
}
