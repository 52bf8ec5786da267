//! The cycles of straight-line code, packed into vectors or not.

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Op, Plan, Recipe};

use crate::count::Width;
use crate::iteration::Iteration;
use crate::machine::Parameter;
use crate::region::Survey;
use crate::{Estimate, Setting};

/// How often what comes before and after the loop around a block is taken to run, for each of its runs.
const SETUP: f32 = 0.1;
/// What packed code is charged over its estimate: a vector load waits long for bytes that were just
/// stored one by one.
const DOUBT: f32 = 1.15;
/// The same where the scalar code stays as well, behind checks.
const DOUBT_OF_A_VERSION: f32 = 1.5;
/// The share of a run's waiting for its own operands that the code around it does not hide.
const EXPOSED: f32 = 0.5;

/// Costs the block as the body of a loop: what follows it overlaps with it as a next run would.
pub(crate) fn estimate(plan: &Plan, setting: Setting<'_>) -> Estimate {
    let (mut plan, cfg) = (plan.clone(), Cfg::new(plan));
    let (entry, first) = (plan.entry(), plan.successors(plan.entry())[0]);
    let exit = |wanted| {
        let mut lasts = cfg.order().iter().filter_map(|&block| plan.terminator(block));
        lasts.find(|&last| plan[last].op == Op::Return(wanted))
    };
    let (last, has_checks) = (exit(0), exit(1).is_some());
    let is_loop = Loops::new(&cfg).headed_by(first).is_some();
    if let Some(last) = last.filter(|_| !is_loop) {
        plan.replace(last, Recipe::jump(first));
    }
    let (machine, width) = (setting.machine, Width::new(1, 1, setting.target.vector_bits()));
    let mut survey = Survey::new(&plan, setting);
    let mut setup = survey.stretch([entry]).usage.at(width);
    let trip = Iteration::bounded(&survey.region(first), width, None, machine);
    if is_loop {
        setup.add(&survey.stretch(last.and_then(|last| plan.block_of(last))).usage.at(width), 1.0);
    }
    let doubt = match plan.values().any(|value| plan.ty(value).is_vector()) {
        _ if has_checks => DOUBT_OF_A_VERSION,
        // What needs no check, the host may pack nearly as well itself.
        true => DOUBT * machine.parameter(Parameter::HostPacks).max(1.0),
        false => 1.0,
    };
    let run = trip.throughput + (trip.cycles - trip.throughput) * if is_loop { 1.0 } else { EXPOSED };
    let cycles = (run + SETUP * setup.throughput(machine)) * trip.usage.slowdown(machine);
    Estimate {
        cycles: (cycles * doubt).into(),
        per_element: cycles.into(),
        bottleneck: trip.bottleneck,
        size: (trip.size + setup.uops).into(),
    }
}
