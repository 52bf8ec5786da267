//! Gives each header phi its kind.
//!
//! ```text
//! %i = phi 0, %i1               %i = phi 0, %i1 induction
//! %s = phi 0, %s1         =>    %s = phi 0, %s1 reduction(add)
//! ```

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Op, PhiKind, Plan, Reason, Value};

use super::{Carried, Cycle, Induction, Kind, Serial};
use crate::Pass;
use crate::analysis::body::Body;
use crate::analysis::evolution::Evolution;
use crate::analysis::exits::Exits;
use crate::analysis::flat::Flat;
use crate::analysis::graph::Graph;
use crate::analysis::screen;

pub(crate) const CLASSIFY_PHIS: Pass =
    Pass::new("classify-phis", "says of each header phi what it carries", |plan, context| {
        classify_phis(plan, context.header)
    });

/// The header phis of a loop.
#[derive(Clone, Debug)]
pub(crate) struct Phis {
    pub(crate) carried: Vec<Carried>,
    /// The stores of a reduction to a fixed address, which are done once, after the loop.
    pub(crate) sunk: Vec<Value>,
}

/// The phis while they are classified.
pub(crate) struct Survey<'a, 'p> {
    pub(super) plan: &'a Plan,
    pub(super) body: &'a Body,
    pub(super) evolution: &'a mut Evolution<'p>,
    pub(super) carried: &'a mut [Carried],
}

/// Classifies the phis of the loop with the header `only`, or else of all.
fn classify_phis(plan: &mut Plan, only: Option<Block>) {
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    for id in loops.ids().filter(|&id| only.is_none_or(|header| header == loops[id].header)) {
        if plan.hints(loops[id].header).vectorized {
            continue;
        }
        let flat = screen(plan, &loops, id).ok().and_then(|()| Flat::of(plan, &cfg, &loops, id));
        let Some(body) = flat.map(|flat| Body::new(plan, flat)) else { continue };
        let mut evolution = Evolution::new(plan, &body.flat, &body.nodes);
        let mut phis = Phis::inductions(plan, &body.flat, &mut evolution);
        if !phis.carried.iter().all(Carried::is_induction) {
            let exits = Exits::of(plan, &body.flat, &mut evolution);
            phis = Phis::of(plan, &body, &exits, &mut evolution).0;
        }
        phis.mark(plan);
    }
}

impl Phis {
    /// Tells the inductions, and takes any other phi for serial.
    fn inductions(plan: &Plan, flat: &Flat, evolution: &mut Evolution<'_>) -> Self {
        let describe = |(position, &phi): (usize, &Value)| {
            let kind = match evolution.add_rec(phi) {
                Some(add_rec) => Kind::Induction(Induction(add_rec)),
                None => Kind::Serial(Serial(Reason::SerialCycle)),
            };
            let (start, next) = (flat.start(plan, phi), flat.next(plan, phi));
            Carried { position, phi, start, next, links: Default::default(), kind }
        };
        Self { carried: flat.phis.iter().enumerate().map(describe).collect(), sunk: Vec::new() }
    }

    /// Classifies the header phis, and gives the data flow of the loop as well.
    pub(crate) fn of(
        plan: &Plan,
        body: &Body,
        exits: &Exits,
        evolution: &mut Evolution<'_>,
    ) -> (Self, Graph) {
        let mut carried = Self::inductions(plan, &body.flat, evolution).carried;
        let flow = body.data_flow(plan, |node| carried[node].is_induction());
        if carried.iter().all(Carried::is_induction) {
            return (Self { carried, sunk: Vec::new() }, flow);
        }

        // A phi that shares its cycle with another, or with an inner loop, stays serial.
        let mut sunk = if exits.early.is_empty() { sinkable_stores(plan, body) } else { Vec::new() };
        let components = flow.components(0..flow.len());
        let mut alone = Vec::new();
        for nodes in components.iter() {
            let Some(phi) = carried.get_mut(nodes[0]).filter(|phi| !phi.is_induction()) else { continue };
            let link = |&node: &usize| body.value(node).filter(|&link| plan[link].op != Op::Phi);
            let Some(links) = nodes[1..].iter().map(link).collect() else { continue };
            let on_cycle =
                |value| body.nodes.get(value).is_some_and(|&node| components.are_joined(node, nodes[0]));
            phi.links = links;
            let kind = Kind::recognise(&Cycle::new(plan, body, phi, &on_cycle, &sunk));
            phi.kind = kind.expect("any phi can be serial");
            alone.push(phi.position);
        }
        let mut survey = Survey { plan, body, evolution, carried: &mut carried };
        for adopt in Kind::ADOPTERS {
            alone.iter().for_each(|&position| _ = adopt(&mut survey, position));
        }
        let is_result =
            |value| carried.iter().any(|phi| phi.next == value && !phi.kind.permits().reading_lanes);
        sunk.retain(|&store| plan[store].stored().is_some_and(is_result));
        (Self { carried, sunk }, flow)
    }

    /// Writes the kinds into the plan.
    pub(crate) fn mark(&self, plan: &mut Plan) {
        for carried in &self.carried {
            let kind: PhiKind = carried.kind.describe();
            tracing::debug!(phi = plan.value_name(carried.phi), %kind, "classified");
            plan.set_kind(carried.phi, Some(kind));
        }
    }
}

/// The stores that every iteration makes to a fixed address which nothing else in the loop names.
fn sinkable_stores(plan: &Plan, body: &Body) -> Vec<Value> {
    let is_sinkable = |&store: &Value| {
        let recipe = &plan[store];
        let is_plain = recipe.op == Op::Store && recipe.mask.is_none() && !body.is_nested(store);
        is_plain && !body.contains(recipe.address()) && body.users(plan, recipe.address()).count() == 1
    };
    body.values.iter().copied().filter(is_sinkable).collect()
}
