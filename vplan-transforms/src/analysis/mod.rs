//! Whether a flat loop can be widened, and everything that widening must know about it.

pub(crate) mod access;
pub(crate) mod body;
pub(crate) mod condition;
mod demand;
pub(crate) mod dependence;
pub(crate) mod evolution;
pub(crate) mod exits;
pub(crate) mod extent;
pub(crate) mod flat;
pub(crate) mod graph;
pub(crate) mod groups;
pub(crate) mod leads;
mod live_outs;
pub(crate) mod outline;
mod periodic;
pub(crate) mod polynomial;
mod safety;
pub(crate) mod schedule;
mod screen;
mod speculated;
mod streams;
mod strides;
mod summary;
mod tables;
pub(crate) mod truth;
pub(crate) mod updates;
mod vetoes;

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Feature, Lanes, Plan, Reason, Refusal, Stamp, Value};

use self::access::{Access, Memory};
use self::body::Body;
use self::demand::Demand;
use self::dependence::Search;
use self::evolution::Evolution;
use self::exits::Exits;
use self::extent::Confined;
use self::flat::Flat;
pub(crate) use self::live_outs::LiveOut;
use self::polynomial::Atom;
pub(crate) use self::safety::GRANULE_BYTES;
use self::safety::Safety;
use self::schedule::Schedule;
pub use self::screen::{is_search, screen};
pub use self::summary::Summary;
use self::updates::Update;
use crate::Context;
use crate::carried::Phis;

/// The proof that an if-converted loop can be widened. It holds until its plan is changed.
#[derive(Clone, Debug)]
pub struct Analysis {
    stamp: Stamp,
    pub(crate) body: Body,
    pub(crate) phis: Phis,
    pub(crate) exits: Exits,
    pub(crate) memory: Memory,
    pub(crate) assumptions: Assumptions,
    pub(crate) schedule: Schedule,
    pub(crate) demand: Demand,
    /// How to compute each phi of the loop's exit. Without this the vector loop stops short of the
    /// iteration that leaves, and the scalar loop runs that one.
    pub(crate) live_outs: Option<Vec<(Value, LiveOut)>>,
}

/// What the guards must check, beside the dependences and the exits.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assumptions {
    /// The values of the loop that are speculated to be invariant, in order.
    pub(crate) invariants: Vec<Value>,
    /// The accesses that stay within the bytes of their parameters, and the integers that do not wrap.
    pub(crate) confined: Vec<Confined>,
    /// The run-time strides that the vector loop is versioned on, each with its value.
    pub(crate) strides: Vec<(Atom, i64)>,
}

/// The accesses that could move out of the loop, if no dependence is in the way.
#[derive(Default)]
struct Movable {
    invariants: Vec<Value>,
    updates: Vec<Update>,
}

impl Analysis {
    /// Analyses the loop with this header and gives its phis their kinds, or says why it must stay
    /// scalar. The result suits `lanes`, if the number of lanes is settled already.
    pub fn new(
        plan: &mut Plan,
        header: Block,
        context: &Context<'_>,
        lanes: Option<Lanes>,
    ) -> Result<Self, Refusal> {
        let cfg = Cfg::new(plan);
        let loops = Loops::new(&cfg);
        let id = loops.headed_by(header).ok_or(Reason::ControlFlow)?;
        screen(plan, &loops, id)?;
        let body = Body::new(plan, Flat::of(plan, &cfg, &loops, id).ok_or(Reason::ControlFlow)?);
        vetoes::check_nest_is_closed(plan, &body)?;
        let lanes = lanes.map_or(u32::MAX, |lanes| lanes.as_fixed().unwrap_or(1));
        let movable = Movable {
            invariants: speculated::speculated_invariants(plan, &body),
            updates: updates::find_updates(plan, &body, context.target),
        };
        let can_move = !movable.invariants.is_empty() || !movable.updates.is_empty();
        let moved = can_move.then(|| Self::of(plan, &body, movable, context, lanes).ok()).flatten();
        let mut analysis =
            moved.map_or_else(|| Self::of(plan, &body, Movable::default(), context, lanes), Ok)?;
        analysis.phis.mark(plan);
        analysis.stamp = plan.stamp();
        Ok(analysis)
    }

    fn of(
        plan: &Plan,
        body: &Body,
        movable: Movable,
        context: &Context<'_>,
        lanes: u32,
    ) -> Result<Self, Refusal> {
        let evolution = &mut Evolution::new(plan, &body.flat, &body.nodes).speculating(&movable.invariants);
        let mut exits = Exits::of(plan, &body.flat, evolution);
        if exits.bounds.is_empty() && exits.early.is_empty() {
            return Err(Reason::ControlFlow.into());
        }
        let (mut phis, mut flow) = Phis::of(plan, body, &exits, evolution);
        exits.complete(plan, body, &phis, evolution, &mut flow)?;
        let live_outs = live_outs::live_outs(plan, body, &exits, &phis.carried, evolution);
        let last_iteration =
            exits.last_iteration_at_most().map(|last| last.saturating_sub(live_outs.is_none().into()));

        let mut assumptions = Assumptions { invariants: movable.invariants, ..Assumptions::default() };
        let mut memory =
            Memory::of(plan, body, evolution, &phis.carried, &movable.updates, &exits, &mut assumptions);
        memory.is_checked = context.target.has(Feature::CheckedMemory);
        let safety = Safety { plan, body, exits: &exits, context, last_iteration };
        let within = safety.secure(&mut memory)?;
        periodic::find_periodic_loads(
            plan,
            evolution,
            &mut memory,
            if exits.early.is_empty() { lanes } else { 1 },
        );

        let search = Search {
            plan,
            header: body.flat.header,
            accesses: &memory.accesses,
            last_iteration,
            inner_bounds: &exits.inner_bounds,
            invariants: &assumptions.invariants,
            may_stop_short: !exits.early.is_empty() || !assumptions.invariants.is_empty(),
            checks: dependence::Checks::Distances,
        };
        let mut schedule = schedule::schedule(body, &flow, &mut phis.carried, search, context.target)?;
        safety.keep_within_granules(&memory, &mut schedule.dependences);
        memory.index_serial_accesses(&schedule);
        let no_wrap = evolution.assumed(exits.assumes.iter().chain(&memory.assumes));
        assumptions.confined = Confined::merged(within.into_iter().chain(no_wrap));

        let (stamp, body, demand) = (plan.stamp(), body.clone(), Demand::default());
        let mut analysis =
            Self { stamp, body, phis, exits, memory, assumptions, schedule, demand, live_outs };
        analysis.demand = Demand::of(plan, &analysis, evolution);
        analysis.check_moved_accesses()?;
        analysis.check_serial_exits()?;
        analysis.check_floats(plan, context.target)?;
        Ok(analysis)
    }

    pub(crate) fn is_current(&self, plan: &Plan) -> bool {
        self.stamp == plan.stamp()
    }

    /// The access that `recipe` is, if it is one.
    pub(crate) fn access(&self, recipe: Value) -> Option<&Access> {
        self.memory.positions.get(recipe).map(|&position| &self.memory.accesses[position])
    }

    pub(crate) fn header(&self) -> Block {
        self.body.flat.header
    }

    /// Whether a load goes past an early exit, in memory of unknown size.
    pub(crate) fn reads_ahead(&self) -> bool {
        self.memory.accesses.iter().any(|access| access.is_speculative)
    }
}
