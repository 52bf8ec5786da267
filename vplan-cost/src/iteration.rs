//! The cycles of one iteration of a loop, at one width.

use crate::count::Width;
use crate::machine::{Class, Parameter};
use crate::region::{Inner, Region, Trips};
use crate::usage::Usage;
use crate::{Bottleneck, Machine};

/// The share of the second largest bound that shows, since no schedule is perfect.
const FRICTION: f32 = 0.2;
/// The share of the window that can hold instructions whose operands are not ready.
const SCHEDULER: f32 = 0.5;

/// The cost of one iteration, once a loop is under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Iteration {
    pub(crate) cycles: f32,
    /// The cycles that it would take if no instruction waited for another.
    pub(crate) throughput: f32,
    /// The latency of its longest chain.
    pub(crate) depth: f32,
    pub(crate) bottleneck: Bottleneck,
    /// What it takes of the processor, with its inner loops.
    pub(crate) usage: Usage,
    /// Its instructions.
    pub(crate) size: f32,
}

/// The two largest of some bounds.
struct Largest {
    first: (f32, Bottleneck),
    second: f32,
}

impl Largest {
    fn offer(&mut self, cycles: f32, cause: Bottleneck) {
        self.second = self.second.max(cycles.min(self.first.0));
        if cycles > self.first.0 {
            self.first = (cycles, cause);
        }
    }
}

impl Iteration {
    /// The largest of the bounds, plus mispredictions. A load reads what was stored `distance`
    /// iterations before.
    pub(crate) fn bounded(region: &Region, width: Width, distance: Option<u32>, machine: &Machine) -> Self {
        let window = machine.parameter(Parameter::Window);
        let mut usage = region.usage.at(width);
        let spills = region.pressure.spill(width, machine, &mut usage);
        let (mut size, mut inner_cycles) = (usage.uops, 0.0);
        for Inner { trips, weight, region: inner } in &region.inner {
            let unrolled =
                if inner.is_simple { machine.parameter(Parameter::HostUnroll).sqrt() } else { 1.0 };
            let (trip, count) =
                (Self::bounded(inner, Width { unrolled, ..width }, None, machine), trips.at(width));
            usage.add(&trip.usage, weight * count);
            size += trips.copies(width) * trip.size;
            inner_cycles += weight
                * match trips {
                    Trips::EachLane(_) => count * trip.cycles,
                    // The next run of the inner loop starts once the window reaches it.
                    _ => {
                        count * trip.cycles / (1.0 + 0.5 * window / (count * trip.usage.uops + window / 4.0))
                    }
                };
            usage.mispredicted +=
                weight * if matches!(trips, Trips::Slowest(_)) { 1.0 } else { exit_misses(count, machine) };
        }

        let (busiest, unit) = usage.busiest_unit(machine);
        let mut bounds = Largest { first: (usage.front_end(machine), Bottleneck::FrontEnd), second: 0.0 };
        bounds.offer(busiest, unit);
        if spills {
            bounds.first.1 = Bottleneck::Spills;
        }
        let throughput = bounds.first.0;
        let depth = region.depth.at(width);
        let carried = region.cycles.iter().map(|cycle| cycle.at(width)).fold(0.0, f32::max);
        bounds.offer(carried.max(depth * (usage.uops / (SCHEDULER * window)).min(1.0)), Bottleneck::Latency);
        bounds.offer(inner_cycles, Bottleneck::InnerLoop);
        if let Some(distance) = distance {
            bounds.offer(forwarding(distance, depth, width, machine), Bottleneck::StoreForwarding);
        }

        let ((largest, cause), penalty) = (bounds.first, usage.penalty(machine));
        let friction = FRICTION * bounds.second * bounds.second / largest.max(f32::MIN_POSITIVE);
        Self {
            cycles: largest + friction + penalty,
            throughput: throughput + penalty,
            depth,
            bottleneck: if penalty > largest { Bottleneck::Mispredictions } else { cause },
            usage,
            size,
        }
    }

    /// One cycle for each instruction, as if none ran beside another.
    pub(crate) fn added(region: &Region, width: Width, _distance: Option<u32>, machine: &Machine) -> Self {
        let mut usage = region.usage.at(width);
        let mut size = usage.uops;
        for Inner { trips, weight, region: inner } in &region.inner {
            let trip = Self::added(inner, width, None, machine);
            usage.add(&trip.usage, weight * trips.at(width));
            size += trips.copies(width) * trip.size;
        }
        let cycles =
            usage.uops / machine.parameter(Parameter::IssueWidth) + usage.busy[crate::Unit::Divide as usize];
        Self { cycles, throughput: cycles, depth: 0.0, bottleneck: Bottleneck::Unknown, usage, size }
    }
}

/// The chance that the end of a loop with this many iterations is guessed wrong.
pub(crate) fn exit_misses(trips: f32, machine: &Machine) -> f32 {
    (trips / machine.parameter(Parameter::History) - 0.5).clamp(0.0, 1.0)
}

/// The cycles that an iteration waits for stores `distance` iterations back. A load that straddles two of
/// them waits until both have reached the cache.
pub(crate) fn forwarding(distance: u32, depth: f32, width: Width, machine: &Machine) -> f32 {
    let is_last_trip = distance == width.lanes() || distance as f32 <= width.unrolled;
    let wait = match distance.is_multiple_of(width.lanes()) {
        false => machine.parameter(Parameter::ForwardStall),
        true if is_last_trip => {
            machine.parameter(Parameter::Forward) * (1.0 - machine.parameter(Parameter::HostForwards))
        }
        true => machine.parameter(Parameter::Forward),
    };
    let accesses = machine.scalar(Class::Load, 64).latency + machine.scalar(Class::Store, 64).latency;
    (wait + (depth - accesses).max(0.0)) * width.lanes() as f32
        / (distance - distance % width.lanes()).max(1) as f32
}
