//! Sums up each loop of a plan, and the code around them, in terms that hold for every width.

use std::mem::take;

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, BlockMap, Lanes, Op, Plan, Value};

use crate::Setting;
use crate::chain::Body;
use crate::count::{Count, Sum, Width};
use crate::pressure::Pressure;
use crate::price::{Motion, Pricer};
use crate::usage::Usage;

/// The phis of a loop whose cycles are measured. A loop with more is not limited by latency.
const MAX_PHIS: usize = 24;
/// The loops of a nest that are costed, from the outside in.
const MAX_DEPTH: u32 = 16;
/// The iterations expected of an inner loop about which nothing is known.
const USUAL_INNER_TRIPS: u32 = 32;
/// How often a block that is marked cold runs, against the way around it.
const COLD_ODDS: f32 = 0.125;
/// The same for a block that runs if any lane asks for it, when each of four does half the time.
const ANY_LANE_ODDS: f32 = 15.0;

/// What one iteration of a loop does.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    /// Its instructions, without those of its inner loops.
    pub(crate) usage: Sum<Usage>,
    /// The latency of each chain from one iteration to the next.
    pub(crate) cycles: Vec<Sum<f32>>,
    /// The latency of its longest chain.
    pub(crate) depth: Sum<f32>,
    pub(crate) pressure: Pressure,
    /// Whether its one branch counts its iterations, which is what a host unrolls.
    pub(crate) is_simple: bool,
    pub(crate) inner: Vec<Inner>,
}

/// A loop within a loop.
#[derive(Clone, Debug)]
pub(crate) struct Inner {
    pub(crate) trips: Trips,
    /// The share of the outer iterations in which it runs.
    pub(crate) weight: f32,
    pub(crate) region: Region,
}

/// How often an inner loop goes round.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trips {
    /// Once for each lane: it is a replicate region.
    EachLane(Lanes),
    /// About this often.
    About(f32),
    /// Until the last lane is done, each of which needs about this many iterations.
    Slowest(f32),
}

impl Trips {
    /// How many copies of the loop's body the code holds: a replicate region is unrolled.
    pub(crate) fn copies(self, width: Width) -> f32 {
        if matches!(self, Self::EachLane(_)) { self.at(width) } else { 1.0 }
    }

    pub(crate) fn at(self, width: Width) -> f32 {
        match self {
            Self::EachLane(lanes) => lanes.count_with(width.lanes()) as f32,
            Self::About(trips) => trips,
            Self::Slowest(trips) => trips * (1.0 + 0.15 * width.lanes().ilog2() as f32),
        }
    }
}

/// Code that runs once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stretch {
    pub(crate) usage: Sum<Usage>,
    /// The latency of its longest chain.
    pub(crate) depth: Sum<f32>,
}

/// Walks a plan. Blocks must be visited in the order in which they run.
pub(crate) struct Survey<'a> {
    pub(crate) plan: &'a Plan,
    setting: Setting<'a>,
    pub(crate) cfg: Cfg,
    pub(crate) loops: Loops,
    pub(crate) pricer: Pricer<'a>,
    /// If wanted, what each recipe takes.
    pub(crate) itemized: Option<Vec<(Value, Sum<Usage>)>>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(plan: &'a Plan, setting: Setting<'a>) -> Self {
        let cfg = Cfg::new(plan);
        Self {
            plan,
            setting,
            loops: Loops::new(&cfg),
            cfg,
            pricer: Pricer::new(plan, setting),
            itemized: None,
        }
    }

    /// Sums up `blocks` as if each ran once.
    pub(crate) fn stretch(&mut self, blocks: impl IntoIterator<Item = Block>) -> Stretch {
        let mut body = Body::new(self.plan);
        self.pricer.weight = 1.0;
        blocks.into_iter().for_each(|block| self.visit(block, None, &mut body));
        Stretch { usage: take(&mut self.pricer.usage), depth: body.depth(&self.pricer.delays) }
    }

    /// Sums up the loop with this header. Panics if it heads none.
    pub(crate) fn region(&mut self, header: Block) -> Region {
        let (plan, id) = (self.plan, self.loops.headed_by(header).expect("the block heads a loop"));
        let blocks = self.loops[id].blocks.clone();
        let (mut body, mut inner) = (Body::new(plan), Vec::new());
        let mut weights: BlockMap<f32> = BlockMap::new();
        for &block in &blocks {
            let weight =
                if block == header { 1.0 } else { weights.get(block).map_or(1.0, |weight| weight.min(1.0)) };
            match self.loops.innermost(block) {
                Some(own) if own == id => {
                    self.pricer.weight = weight;
                    self.visit(block, Some(id), &mut body);
                    let onward = || {
                        plan.successors(block)
                            .iter()
                            .filter(|&&to| to != header && self.loops.contains(id, to))
                    };
                    let odds = |to: Block| match self.arm_for_any_lane(block) {
                        _ if plan.hints(to).cold => COLD_ODDS,
                        Some(arm) if arm == to => ANY_LANE_ODDS,
                        _ => 1.0,
                    };
                    let total: f32 = onward().map(|&to| odds(to)).sum();
                    for &to in onward() {
                        let share = weight * odds(to) / total;
                        weights.insert(to, weights.get(to).unwrap_or(&0.0) + share);
                    }
                }
                Some(child) if self.loops[child].header == block && self.is_costed_child(child, id) => {
                    let outer = take(&mut self.pricer.usage);
                    let region = self.region(block);
                    self.pricer.usage = outer;
                    let exits = self.loops.exits(plan, child).into_iter().map(|(_, to)| to);
                    exits.for_each(|to| _ = weights.insert(to, weights.get(to).unwrap_or(&0.0) + weight));
                    inner.push(Inner { trips: self.trips(child), weight, region });
                }
                _ => {}
            }
        }
        self.pricer.usage.entry(Count::UNROLLED).taken += 1.0;
        let branches = blocks.iter().filter(|&&block| plan.successors(block).len() > 1).count();
        let delays = &self.pricer.delays;
        let carried = plan
            .phis(header)
            .take(MAX_PHIS)
            .flat_map(|phi| plan[phi].operands.iter().map(move |&next| (phi, next)));
        Region {
            usage: take(&mut self.pricer.usage),
            cycles: carried.filter_map(|(phi, next)| body.cycle(phi, next, delays)).collect(),
            depth: body.depth(delays),
            pressure: Pressure::of(plan, &body, &self.pricer, self.setting.machine),
            is_simple: branches == 1 && self.exit_motion(id) < Motion::Free,
            inner,
        }
    }

    /// Where `block` goes if any lane asks for it.
    fn arm_for_any_lane(&self, block: Block) -> Option<Block> {
        let last = &self.plan[self.plan.terminator(block)?];
        (last.op == Op::Branch && matches!(self.plan[last.first()].op, Op::Reduce(_))).then(|| last.blocks[0])
    }

    fn is_costed_child(&self, child: LoopId, parent: LoopId) -> bool {
        self.loops[child].parent == Some(parent) && self.loops[child].depth < MAX_DEPTH
    }

    fn visit(&mut self, block: Block, within: Option<LoopId>, body: &mut Body) {
        for value in self.plan.recipes(block) {
            let first = self.pricer.delays.len();
            let before = self.itemized.is_some().then(|| take(&mut self.pricer.usage));
            self.pricer.price(value, within.is_some());
            self.price_branch(value, within);
            body.push(self.plan, value, &self.pricer.delays, first);
            if let (Some(items), Some(before)) = (&mut self.itemized, before) {
                items.push((value, std::mem::replace(&mut self.pricer.usage, before)));
            }
        }
    }

    fn price_branch(&mut self, value: Value, within: Option<LoopId>) {
        let recipe = &self.plan[value];
        if !matches!(recipe.op, Op::Branch | Op::Switch(_)) {
            return;
        }
        let leaves = within.is_none_or(|id| recipe.blocks.iter().any(|&to| !self.loops.contains(id, to)));
        let (count, taken) = match (within, leaves) {
            (None, _) => (Count::ONCE, 0.25),
            (Some(_), true) => (Count::UNROLLED, 0.0),
            (Some(_), false) => (Count::ONCE, 0.75),
        };
        // A switch becomes a tree of branches.
        for _ in 0..recipe.blocks.len().next_power_of_two().ilog2() {
            self.pricer.branch(count, recipe.condition(), taken, leaves);
        }
    }

    /// How the conditions on which the loop `id` ends change.
    fn exit_motion(&self, id: LoopId) -> Motion {
        let branches =
            self.loops.exits(self.plan, id).into_iter().filter_map(|(from, _)| self.plan.terminator(from));
        let conditions = branches.filter_map(|branch| self.plan[branch].operands.first());
        conditions.map(|&condition| self.pricer.motion(condition)).max().unwrap_or(Motion::Free)
    }

    fn trips(&self, id: LoopId) -> Trips {
        let (plan, header) = (self.plan, self.loops[id].header);
        let usual = plan.hints(header).expected_trips.unwrap_or(USUAL_INNER_TRIPS).max(1) as f32;
        let carries_mask = plan.phis(header).any(|phi| plan.ty(phi).is_vector() && plan.ty(phi).is_bool());
        match plan.hints(header).replicate {
            Some(lanes) => Trips::EachLane(lanes),
            None if carries_mask && self.exit_motion(id) == Motion::Free => Trips::Slowest(usual),
            None => Trips::About(usual),
        }
    }
}
