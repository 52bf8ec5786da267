//! Whether a flat loop can be widened, and everything that widening must know about it.

pub(crate) mod access;
pub(crate) mod body;
pub(crate) mod carried;
pub(crate) mod condition;
mod cycle;
mod demand;
pub(crate) mod dependence;
pub(crate) mod evolution;
pub(crate) mod exits;
pub(crate) mod extremum;
pub(crate) mod flat;
mod graph;
pub(crate) mod groups;
mod live_outs;
mod periodic;
mod phis;
pub(crate) mod polynomial;
mod presumed;
mod safety;
pub(crate) mod schedule;
mod screen;
mod steady;
mod summary;
pub(crate) mod updates;
mod vetoes;

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Lanes, Plan, Reason, Refusal, Target, Value, ValueMap};

use self::access::{Access, Accesses, Extent, Pattern};
use self::body::Body;
use self::carried::{Carried, Kind};
use self::demand::Demand;
use self::dependence::Search;
use self::evolution::{Evolution, NoWrap};
use self::exits::{Bound, Exits};
use self::flat::Flat;
pub(crate) use self::live_outs::LiveOut;
use self::polynomial::Atom;
use self::safety::Safety;
use self::schedule::{Schedule, Task};
pub use self::screen::screen;
pub use self::summary::Summary;
use self::updates::Update;

/// The proof that an if-converted loop can be widened. It holds for the plan that it was made for,
/// and for clones of it, until the loop is changed.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub(crate) body: Body,
    pub(crate) carried: Vec<Carried>,
    pub(crate) exits: Exits,
    /// For each node, whether an early exit depends on it.
    pub(crate) decides_exit: Vec<bool>,
    /// A bound for each inner loop that has one.
    pub(crate) inner_bounds: Vec<(Block, Bound)>,
    pub(crate) accesses: Vec<Access>,
    positions: ValueMap<usize>,
    /// The stores of a reduction to a fixed address, which are done once, after the loop.
    pub(crate) sunk: Vec<Value>,
    pub(crate) schedule: Schedule,
    pub(crate) demand: Demand,
    /// How to compute each phi of the loop's exit. Without this the vector loop stops short of the
    /// iteration that leaves, and the scalar loop runs that one.
    pub(crate) live_outs: Option<Vec<(Value, LiveOut)>>,
    /// The fewest lanes that a trip may have.
    pub(crate) min_lanes: u32,
    /// The values that are taken for invariants, in order.
    pub(crate) presumed: Vec<Value>,
    // What the guards must check, beside the dependences and the exits.
    pub(crate) no_wrap: Vec<NoWrap>,
    pub(crate) unit_strides: Vec<Atom>,
    pub(crate) within: Vec<(Extent, Value)>,
    /// The loads that give an index to an access in lanes where the scalar loop skips it.
    pub(crate) frozen: Vec<Value>,
}

/// The ways to move accesses out of the loop, which hold only if no dependence is in the way.
#[derive(Default)]
struct Hopes {
    presumed: Vec<Value>,
    updates: Vec<Update>,
}

impl Analysis {
    /// Analyses the loop with this header, or says why it must stay scalar. The result suits `lanes`,
    /// if the number of lanes is settled already.
    pub fn new(
        plan: &Plan,
        header: Block,
        target: &dyn Target,
        lanes: Option<Lanes>,
    ) -> Result<Self, Refusal> {
        let cfg = Cfg::new(plan);
        let loops = Loops::new(&cfg);
        let id = loops.headed_by(header).ok_or(Reason::ControlFlow)?;
        screen(plan, &loops, id)?;
        let body = Body::new(plan, Flat::of(plan, &cfg, &loops, id).ok_or(Reason::ControlFlow)?);
        vetoes::check_nest_is_closed(plan, &body)?;
        let lanes = lanes.map_or(u32::MAX, |lanes| lanes.as_fixed().unwrap_or(1));
        let hopes = Hopes {
            presumed: presumed::presumed_invariants(plan, &body),
            updates: updates::find_updates(plan, &body, target),
        };
        let is_hopeful = !hopes.presumed.is_empty() || !hopes.updates.is_empty();
        let hopeful = is_hopeful.then(|| Self::of(plan, &body, hopes, target, lanes).ok()).flatten();
        hopeful.map_or_else(|| Self::of(plan, &body, Hopes::default(), target, lanes), Ok)
    }

    fn of(plan: &Plan, body: &Body, hopes: Hopes, target: &dyn Target, lanes: u32) -> Result<Self, Refusal> {
        let Hopes { presumed, updates } = hopes;
        let mut evolution = Evolution::new(plan, &body.flat, &body.nodes).presuming(&presumed);
        let mut exits = Exits::of(plan, &body.flat, &mut evolution);
        if exits.bounds.is_empty() && exits.early.is_empty() {
            return Err(Reason::ControlFlow.into());
        }
        let mut sunk = if exits.early.is_empty() { phis::sinkable_stores(plan, body) } else { Vec::new() };
        let (mut carried, mut flow) = phis::classify_phis(plan, body, &mut evolution, &mut sunk);
        exits.numbers.extend(carried.iter().filter_map(|phi| match &phi.kind {
            Kind::Extremum(extremum) if extremum.takes_nan => Some((phi.start, extremum.candidate)),
            _ => None,
        }));
        let decides_exit = schedule::order_exit_test(plan, body, &exits, &mut flow)?;
        let inner_bounds: Vec<(Block, Bound)> = (body.flat.nested())
            .filter_map(|inner| {
                Some((inner.body.header, Exits::of(plan, &inner.body, &mut evolution).bounds.pop()?))
            })
            .collect();

        let is_bound = |atom| exits.bounds.iter().any(|bound| bound.limit.atoms().any(|other| other == atom));
        let Accesses { list: mut accesses, unit_strides, mut assumes } =
            Accesses::of(plan, body, &mut evolution, &carried, &updates, is_bound);
        let live_outs = live_outs::live_outs(plan, body, &exits, &carried, &mut evolution);
        let last_iteration =
            exits.last_iteration_at_most().map(|last| last.saturating_sub(live_outs.is_none().into()));
        let safety =
            Safety { plan, body, exits: &exits, target, last_iteration, decides_exit: &decides_exit };
        let within = safety.secure(&mut accesses)?;
        let frozen = safety.loaded_indices(&accesses);

        let bounded: Vec<Block> = inner_bounds.iter().map(|&(header, _)| header).collect();
        let exits_early = !exits.early.is_empty();
        let lanes = if exits_early { 1 } else { lanes };
        let min_lanes =
            periodic::find_periodic_loads(plan, &mut evolution, &mut accesses, lanes, &mut assumes);
        let search = Search {
            plan,
            header: body.flat.header,
            accesses: &accesses,
            last_iteration,
            bounded: &bounded,
            may_stop_short: exits_early || !presumed.is_empty(),
            by_distance: true,
        };
        let schedule = schedule::schedule(body, &flow, &mut carried, search)?;

        // One lane at a time, an address that follows no plain law is computed as it stands.
        for task in &schedule.tasks {
            let Task::Serial(members) = task else { continue };
            let odd = accesses
                .iter_mut()
                .filter(|access| access.pattern.is_packed() || access.pattern.is_periodic());
            odd.filter(|access| members.contains(&access.recipe))
                .for_each(|access| access.pattern = Pattern::Indexed);
        }

        exits.assumes.extend(assumes);
        exits.assumes.sort_unstable();
        exits.assumes.dedup();
        let mut analysis = Self {
            no_wrap: exits
                .assumes
                .iter()
                .map(|&assumption| evolution.assumptions[assumption].clone())
                .collect(),
            positions: accesses
                .iter()
                .enumerate()
                .map(|(position, access)| (access.recipe, position))
                .collect(),
            body: body.clone(),
            demand: Demand::default(),
            carried,
            exits,
            decides_exit,
            inner_bounds,
            accesses,
            sunk,
            schedule,
            live_outs,
            min_lanes,
            presumed,
            unit_strides,
            within,
            frozen,
        };
        analysis.demand = Demand::of(plan, &analysis, &mut evolution);
        analysis.check_moved_accesses()?;
        analysis.check_serial_work(plan)?;
        Ok(analysis)
    }

    /// The access that `recipe` is, if it is one.
    pub(crate) fn access(&self, recipe: Value) -> Option<&Access> {
        self.positions.get(recipe).map(|&position| &self.accesses[position])
    }

    pub(crate) fn header(&self) -> Block {
        self.body.flat.header
    }
}
