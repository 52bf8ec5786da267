//! The built-in cost models: the cycles of a whole loop, from its guards to its remainder.

use smallvec::{SmallVec, smallvec};
use vplan_core::{Choice, Lanes, Tail, Value};

use crate::count::Width;
use crate::form::Form;
use crate::iteration::{Iteration, exit_misses, forwarding};
use crate::machine::Parameter;
use crate::region::{Region, Stretch, Survey};
use crate::traffic::traffic;
use crate::{Bottleneck, CostModel, Estimate, Estimator, Machine, Problem, Setting};

/// The share of the latency of code that runs once which the code around it does not hide.
const EXPOSED_LATENCY: f32 = 0.08;
/// The cycles of getting into a loop and out again.
const LOOP_ENTRY: f32 = 2.0;
/// The cycles of other code that are expected to suffer from a clock that the loop has lowered.
const SURROUNDING: f32 = 6.0;
/// The cycles of asking whether a further vector loop has work.
const STAGE_TEST: f32 = 0.5;
/// No run of fewer iterations gains from vectors, whatever the estimates say.
const SHORTEST_RUN: u64 = 4;
/// The trip counts from which a vector form may be entered.
const THRESHOLDS: [u32; 9] = [SHORTEST_RUN as u32, 6, 8, 12, 16, 24, 32, 48, 64];
/// By how much a short run must gain on paper. Its count varies, and each way through the vector
/// loops is one more for the processor to guess.
const MARGIN: f32 = 1.3;
/// After a short run within a loop, the share of a result's latency that the next run waits for, and
/// the chance that it loads what a masked store has just written.
const WAITED_FOR: f32 = 0.5;
/// The most instructions of a scalar loop that a host unrolls.
const UNROLL_LIMIT: f32 = 32.0;
/// The most instructions of a vector loop that a host unrolls away, so that a narrow one saves no code.
const UNROLLED_AWAY: f32 = 256.0;
/// The distances expected between two accesses to one array once a check has passed, all equally likely.
const OPEN_DISTANCES: [u32; 3] = [45, 150, 1000];
/// The share of the arrays that begin where a mapping does.
const AT_A_MAPPING: f32 = 0.1;
/// The share of the arrays that an allocator leaves 16 bytes past the start of a register.
const SKEWED: f32 = 0.5;
/// The bytes in a line of the cache.
const LINE_BYTES: f32 = 64.0;
/// The cycles that it adds if an access straddles two lines.
const STRADDLE: f32 = 1.0;
/// The instructions that find out how many iterations to peel.
const PEEL_TEST: f32 = 10.0;
/// By what share of the cache's size data must exceed it before none of it stays there.
const CACHE_SLOPE: f32 = 0.4;

/// The default model: an iteration takes the largest of the front-end, execution-unit and latency bounds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds;

/// A baseline: an iteration takes the sum of its instructions, whatever they wait for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additive;

impl CostModel for Bounds {
    fn study<'a>(&'a self, problem: &'a Problem<'a>, setting: Setting<'a>) -> Box<dyn Estimator + 'a> {
        Box::new(Study::new(problem, setting, Iteration::bounded))
    }
}

impl CostModel for Additive {
    fn study<'a>(&'a self, problem: &'a Problem<'a>, setting: Setting<'a>) -> Box<dyn Estimator + 'a> {
        Box::new(Study::new(problem, setting, Iteration::added))
    }
}

/// How a model times one iteration.
type Timer = fn(&Region, Width, Option<u32>, &Machine) -> Iteration;

/// One loop, summed up for all its candidates.
struct Study<'a> {
    problem: &'a Problem<'a>,
    setting: Setting<'a>,
    timer: Timer,
    /// An iteration of the scalar loop, as the host would compile it if it were left alone.
    scalar: Iteration,
    /// The same as a remainder, which is not unrolled.
    remainder: Iteration,
    /// The bytes that an iteration moves.
    traffic: f32,
    forms: Vec<Form>,
    /// The stages so far, by their form, whether they are masked, and their width.
    stages: Vec<((usize, bool, Width), Stage)>,
}

/// One of the loops that share the iterations.
#[derive(Clone, Copy)]
struct Stage {
    trip: Iteration,
    width: Width,
    lanes: u64,
    masked: bool,
    /// How much longer it makes every cycle, if it runs at all.
    slowdown: f32,
    /// The cycles that it takes besides its iterations, if it runs at all.
    overhead: f32,
    /// Whether it hands on the very iteration that leaves early, rather than the start of its vector iteration.
    finds_exit: bool,
}

impl Stage {
    fn scalar(trip: Iteration) -> Self {
        Self {
            trip,
            width: Width::new(1, 1, 64),
            lanes: 1,
            masked: false,
            slowdown: 1.0,
            overhead: LOOP_ENTRY,
            finds_exit: false,
        }
    }

    /// The vector iterations that it makes when `left` iterations are left, and the iterations that those finish.
    fn share(&self, left: u64, problem: &Problem<'_>) -> (f32, u64) {
        let whole = |count: u64| (count >> self.lanes.ilog2(), count & !(self.lanes - 1));
        let (trips, done) = match self.lanes {
            1 => (left, left),
            // The iteration that meets the exit does nothing. A bound is taken to lie not far beyond it.
            _ if problem.exits_early && left > 1 && (self.masked || 2 * left > self.lanes) => {
                let (trips, done) = whole(left - 1);
                (trips + 1, if self.finds_exit { left - 1 } else { done })
            }
            _ if problem.exits_early => (0, 0),
            _ if self.masked => (whole(left + self.lanes - 1).0, left),
            _ => whole(left.saturating_sub(problem.keeps_last_iteration.into())),
        };
        (trips as f32, done)
    }
}

impl<'a> Study<'a> {
    fn new(problem: &'a Problem<'a>, setting: Setting<'a>, timer: Timer) -> Self {
        let (machine, distance) = (setting.machine, problem.forwarding_distance);
        let mut survey = Survey::new(problem.scalar, setting);
        let region = survey.region(problem.header);
        let rolled = Width::new(1, 1, setting.target.vector_bits());
        let remainder = timer(&region, rolled, distance, machine);
        let unrolls = region.is_simple && remainder.size <= UNROLL_LIMIT;
        let unrolled = if unrolls { machine.parameter(Parameter::HostUnroll) } else { 1.0 };
        let scalar = timer(&region, Width { unrolled, ..rolled }, distance, machine);
        let forms = problem.sketches.iter().map(|sketch| Form::new(sketch, setting)).collect();
        Self {
            problem,
            setting,
            timer,
            scalar,
            remainder,
            traffic: traffic(&survey, problem.header),
            forms,
            stages: Vec::with_capacity(32),
        }
    }

    fn width(&self, vf: Lanes, parts: u32) -> Width {
        let Setting { machine, target, .. } = self.setting;
        let scalable = target.scalable_bits().filter(|_| vf.as_fixed().is_none());
        let register_bits = scalable.map_or(target.vector_bits(), |bits| bits * machine.vscale());
        Width::new(vf.count_with(machine.vscale()), parts, register_bits)
    }

    fn stage(&mut self, form: usize, masked: bool, width: Width) -> Stage {
        let key = (form, masked, width);
        if let Some(&(_, stage)) = self.stages.iter().find(|(known, _)| *known == key) {
            return stage;
        }
        let form = &self.forms[form];
        let vector_loop = form.masked.as_ref().filter(|_| masked).unwrap_or(&form.unmasked);
        let mut trip =
            (self.timer)(&vector_loop.body, width, self.problem.forwarding_distance, self.setting.machine);
        let machine = self.setting.machine;
        let faults = AT_A_MAPPING * trip.usage.overhanging * machine.parameter(Parameter::MaskedFault);
        let mut overhead = LOOP_ENTRY + if masked { faults } else { 0.0 };
        for stretch in [&vector_loop.before, &vector_loop.after] {
            let (cycles, size) = self.once(stretch, width);
            overhead += cycles;
            trip.size += size;
        }
        let (lanes, slowdown) = (width.lanes().into(), trip.usage.slowdown(machine));
        let stage = Stage { trip, width, lanes, masked, slowdown, overhead, finds_exit: form.finds_exit };
        self.stages.push((key, stage));
        stage
    }

    /// The cycles and the instructions of code that runs once.
    fn once(&self, stretch: &Stretch, width: Width) -> (f32, f32) {
        let usage = stretch.usage.at(width);
        (usage.throughput(self.setting.machine) + EXPOSED_LATENCY * stretch.depth.at(width), usage.uops)
    }

    /// The cycles of `count` iterations after `fixed` ones, each stage taking as many as it can. A
    /// check has found accesses `distance` iterations apart, if there is one.
    fn run(&self, stages: &[Stage], fixed: f32, count: u64, distance: Option<u32>) -> f32 {
        let (machine, problem) = (self.setting.machine, self.problem);
        let floor = self.cache_floor(count);
        let (mut left, mut cycles, mut slowdown) = (count, fixed, 1.0_f32);
        for stage in stages.iter().filter(|stage| distance.is_none_or(|most| stage.lanes <= most.into())) {
            let (trips, done) = stage.share(left, problem);
            if trips > 0.0 {
                let Iteration { cycles: own, throughput, depth, usage, .. } = stage.trip;
                let waiting =
                    distance.map_or(0.0, |distance| forwarding(distance, depth, stage.width, machine));
                // A run that fits in the window waits for its chains beside the code around it.
                let exposed = (trips * usage.uops / machine.parameter(Parameter::Window)).min(1.0);
                let trip = throughput + exposed * (own.max(waiting) - throughput);
                let trip = trip.max(floor * stage.lanes as f32 + 0.1 * trip);
                let exit = exit_misses(trips, machine) * machine.parameter(Parameter::Mispredict);
                cycles += stage.overhead + trips * trip + exit;
                slowdown = slowdown.max(stage.slowdown);
            }
            left -= done;
        }
        cycles * slowdown + SURROUNDING * (slowdown - 1.0)
    }

    /// The same with what a vector form does for a short run: its prologue, or its first test.
    fn whole(&self, stages: &[Stage], fixed: f32, count: u64, distance: Option<u32>) -> f32 {
        let scalar = |count| self.run(&[Stage::scalar(self.remainder)], LOOP_ENTRY, count, distance);
        match u64::from(self.problem.prologue) {
            _ if stages.len() == 1 => self.run(stages, fixed, count, distance),
            0 if count < SHORTEST_RUN && self.problem.trip_count.is_none() => scalar(count) + STAGE_TEST,
            0 => self.run(stages, fixed, count, distance),
            first if count <= first => scalar(count),
            first => scalar(first) + self.run(stages, fixed, count - first, distance),
        }
    }

    /// The stages of a vector form, the cycles before them, and its instructions besides.
    fn stages(&mut self, choice: Choice) -> (SmallVec<[Stage; 3]>, f32, f32) {
        let (form, width) = (self.form_of(choice), self.width(choice.vf, choice.interleave));
        let (mut guards, mut size) = self.once(&self.forms[form].guards, width);
        let mut stages = smallvec![self.stage(form, is_folded(choice), width)];
        if matches!(choice.tail, Tail::Epilogue | Tail::MaskedEpilogue) {
            stages.push(self.stage(
                form,
                choice.tail == Tail::MaskedEpilogue,
                self.width(choice.epilogue_vf, 1),
            ));
            guards += STAGE_TEST;
        }
        stages.push(Stage::scalar(self.remainder));
        size += if self.problem.prologue > 0 { self.remainder.size } else { 0.0 };
        (stages, LOOP_ENTRY + guards, size)
    }

    /// The cycles that each of `count` iterations waits for data from beyond the first-level cache.
    fn cache_floor(&self, count: u64) -> f32 {
        let machine = self.setting.machine;
        let excess = count as f32 * self.traffic / machine.parameter(Parameter::CacheBytes).max(1.0) - 1.0;
        (excess / CACHE_SLOPE).clamp(0.0, 1.0) * self.traffic / machine.parameter(Parameter::CacheBandwidth)
    }

    /// Sums up a form that runs `stages` after `fixed` cycles, and has `size` instructions besides.
    fn total(&self, stages: &[Stage], fixed: f32, size: f32) -> Estimate {
        let counts = self.setting.trip_counts;
        let distances = if self.problem.has_open_distance { &OPEN_DISTANCES.map(Some)[..] } else { &[None] };
        let mean = |&distance| {
            let product: f64 =
                counts.iter().map(|&n| f64::from(self.whole(stages, fixed, n, distance))).product();
            product.powf(1.0 / (counts.len().max(1) * distances.len()) as f64)
        };
        let main = stages[0];
        let per_element = main.trip.cycles / main.lanes as f32;
        let starved = counts.iter().all(|&count| self.cache_floor(count) > per_element);
        Estimate {
            cycles: distances.iter().map(mean).product(),
            per_element: (per_element * main.slowdown).into(),
            bottleneck: if starved { Bottleneck::Cache } else { main.trip.bottleneck },
            size: (size + stages.iter().map(|stage| stage.trip.size).sum::<f32>()).max(1.0).into(),
        }
    }

    fn form_of(&self, choice: Choice) -> usize {
        self.problem.sketches.iter().position(|sketch| sketch.placement == choice.placement).unwrap_or(0)
    }
}

fn is_folded(choice: Choice) -> bool {
    matches!(choice.tail, Tail::Mask | Tail::Evl)
}

impl Estimator for Study<'_> {
    fn estimate(&mut self, choice: Option<Choice>) -> Estimate {
        let Some(choice) = choice else { return self.total(&[Stage::scalar(self.scalar)], LOOP_ENTRY, 0.0) };
        let (stages, fixed, size) = self.stages(choice);
        let body = stages[0].trip.usage.uops;
        let whole = self.problem.trip_count.map_or(1, |count| count / stages[0].lanes).max(1) as f32 * body;
        let unrolls =
            !self.setting.is_for_size && self.setting.machine.parameter(Parameter::HostUnroll) > 1.0;
        let is_unrolled = unrolls && whole <= UNROLLED_AWAY;
        self.total(&stages, fixed, if is_unrolled { size + whole - body } else { size })
    }

    fn min_trip_count(&mut self, choice: Choice) -> u32 {
        let (problem, machine) = (self.problem, self.setting.machine);
        if problem.trip_count.is_some() || problem.exits_early {
            return 1;
        }
        let (stages, mut fixed, _) = self.stages(choice);
        let narrowest = stages[stages.len() - 2];
        if problem.is_inner() {
            let after = &self.forms[self.form_of(choice)].unmasked.after;
            fixed += WAITED_FOR * after.depth.at(narrowest.width);
        }
        if narrowest.masked && problem.features.stores > 0 {
            fixed += WAITED_FOR * machine.parameter(Parameter::ForwardStall);
        }
        let scalar = [Stage::scalar(self.remainder)];
        let gains = |&count: &u32| {
            MARGIN * self.run(&stages, fixed, count.into(), None)
                < self.run(&scalar, LOOP_ENTRY, count.into(), None)
        };
        let longest = self.setting.trip_counts.iter().copied().max().unwrap_or(1);
        let reachable = THRESHOLDS.into_iter().take_while(|&count| u64::from(count) <= longest);
        reachable.clone().find(gains).or(reachable.last()).unwrap_or(1)
    }

    fn aligned(&mut self, choice: Choice, least_bytes: u32) -> Option<[Estimate; 2]> {
        let (mut stages, fixed, size) = self.stages(choice);
        let (main, stores) = (stages[0], self.problem.features.stores);
        let is_wide = main.width.register_bits > 128 && choice.vf.as_fixed().is_some();
        (is_wide && stores > 0 && self.traffic > 0.0).then_some(())?;
        // A straddling access takes the cache for a second turn, which shows only once that is the limit.
        let accesses = self.traffic * main.lanes as f32 / (main.width.register_bits / 8) as f32;
        let straddles = self.traffic * main.lanes as f32 / LINE_BYTES;
        let slower = (accesses / 2.0 + STRADDLE * straddles - main.trip.cycles).max(0.0);
        let quick = self.total(&stages, fixed + STAGE_TEST, size + PEEL_TEST + self.remainder.size);
        stages[0].trip.cycles += SKEWED * slower;
        stages[0].trip.throughput += SKEWED * slower;
        let skewed = self.total(&stages, fixed, size);

        // Only the long runs gain.
        let stored = self.traffic * stores as f32 / (stores + self.problem.features.loads) as f32;
        let counts = self.setting.trip_counts;
        let is_long = |&&count: &&u64| count as f32 * stored >= least_bytes as f32;
        let share = counts.iter().filter(is_long).count() as f64 / counts.len() as f64;
        let cycles = skewed.cycles * (quick.cycles / skewed.cycles).powf(share);
        Some([skewed, Estimate { cycles, ..quick }])
    }

    fn recipe_costs(&mut self, choice: Option<Choice>) -> Vec<(Value, f64)> {
        let (plan, header, width) = match choice {
            None => (self.problem.scalar, self.problem.header, self.width(Lanes::fixed(1), 1)),
            Some(choice) => {
                let sketch = &self.problem.sketches[self.form_of(choice)];
                let header = sketch.masked.filter(|_| is_folded(choice)).unwrap_or(sketch.unmasked);
                (&sketch.plan, header, self.width(choice.vf, choice.interleave))
            }
        };
        let mut survey = Survey::new(plan, self.setting);
        survey.itemized = Some(Vec::new());
        survey.region(header);
        let items = survey.itemized.into_iter().flatten();
        items.map(|(value, usage)| (value, usage.at(width).throughput(self.setting.machine).into())).collect()
    }
}
