//! What a stretch of code asks of the processor, order aside.

use strum::{EnumCount, IntoEnumIterator};

use crate::count::{Per, Sum, Width};
use crate::machine::{Parameter, Timing};
use crate::{Bottleneck, Machine, Unit};

/// The resources that some instructions take.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// Slots in the front end.
    pub(crate) uops: f32,
    /// For each unit, the cycles that one pipe would be busy.
    pub(crate) busy: [f32; Unit::COUNT],
    /// Branches that are taken.
    pub(crate) taken: f32,
    /// Branches that are guessed wrong.
    pub(crate) mispredicted: f32,
    /// The bits in the widest register.
    pub(crate) widest: u32,
    /// The bits in the widest that the float unit works on.
    pub(crate) widest_float: u32,
    /// Masked accesses that are likely to reach into a page that is not mapped when the loop ends.
    pub(crate) overhanging: f32,
}

impl Usage {
    /// Adds `times` instructions.
    pub(crate) fn run(&mut self, timing: Timing, times: f32) {
        self.uops += timing.uops * times;
        self.busy[timing.unit as usize] += timing.busy * times;
        if let Some(group) = timing.unit.within() {
            self.busy[group as usize] += timing.busy * times;
        }
    }

    /// Adds `other`, `times` times.
    pub(crate) fn add(&mut self, other: &Self, times: f32) {
        self.uops += other.uops * times;
        self.busy.iter_mut().zip(&other.busy).for_each(|(own, other)| *own += other * times);
        self.taken += other.taken * times;
        self.mispredicted += other.mispredicted * times;
        self.overhanging += other.overhanging * times;
        self.widest = self.widest.max(other.widest);
        self.widest_float = self.widest_float.max(other.widest_float);
    }

    /// The cycles that the front end needs.
    pub(crate) fn front_end(&self, machine: &Machine) -> f32 {
        // A taken branch ends its group of instructions early.
        let issue = self.uops / machine.parameter(Parameter::IssueWidth) + 0.3 * self.taken;
        issue.max(self.taken * machine.parameter(Parameter::TakenBranch))
    }

    /// The cycles that the busiest unit needs, and that unit.
    pub(crate) fn busiest_unit(&self, machine: &Machine) -> (f32, Bottleneck) {
        let mut busiest = (0.0, Bottleneck::FrontEnd);
        for (unit, (busy, pipes)) in Unit::iter().zip(self.busy.iter().zip(machine.pipes(self.widest))) {
            if busy / pipes >= busiest.0 {
                busiest = (busy / pipes, Bottleneck::Unit(unit));
            }
        }
        busiest
    }

    /// The cycles that these instructions take when none waits for another.
    pub(crate) fn throughput(&self, machine: &Machine) -> f32 {
        self.front_end(machine).max(self.busiest_unit(machine).0) + self.penalty(machine)
    }

    /// How much longer a cycle takes once these instructions run.
    pub(crate) fn slowdown(&self, machine: &Machine) -> f32 {
        if machine.is_slowed(self.widest, self.widest_float) {
            machine.parameter(Parameter::WideSlowdown)
        } else {
            1.0
        }
    }

    /// The cycles lost to wrong guesses.
    pub(crate) fn penalty(&self, machine: &Machine) -> f32 {
        self.mispredicted * machine.parameter(Parameter::Mispredict)
    }
}

impl Sum<Usage> {
    pub(crate) fn at(&self, width: Width) -> Usage {
        let mut total = Usage::default();
        for (count, usage) in self.terms() {
            let times = count.at(width);
            if times > 0.0 {
                total.add(usage, times);
                let bits = count.shape.used_bits(width);
                total.widest = total.widest.max(bits);
                if usage.busy[Unit::Float as usize] > 0.0 && count.per != Per::Lane {
                    total.widest_float = total.widest_float.max(bits);
                }
            }
        }
        total
    }
}
