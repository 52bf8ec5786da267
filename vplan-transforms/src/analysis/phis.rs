//! Classifies all header phis of a loop.

use smallvec::SmallVec;
use vplan_core::{Op, Plan, Reason, Value};

use super::body::Body;
use super::carried::{Carried, Kind};
use super::evolution::Evolution;
use super::extremum::{Extremum, update};
use super::graph::Graph;

/// The header phis in order, and the data flow of the loop. `sunk` holds the stores that may be put
/// off until after the loop; those that no reduction needs put off are taken out of it.
pub(super) fn classify_phis(
    plan: &Plan,
    body: &Body,
    evolution: &mut Evolution<'_>,
    sunk: &mut Vec<Value>,
) -> (Vec<Carried>, Graph) {
    let flat = &body.flat;
    let describe = |&phi: &Value| {
        let kind = evolution.affine(phi).map_or(Kind::Serial(Reason::SerialCycle), Kind::Induction);
        Carried {
            phi,
            start: flat.start(plan, phi),
            next: flat.next(plan, phi),
            links: SmallVec::new(),
            kind,
        }
    };
    let mut carried: Vec<Carried> = flat.phis.iter().map(describe).collect();
    let is_induction = |carried: &Carried| matches!(carried.kind, Kind::Induction(_));
    let graph = body.data_flow(plan, |node| is_induction(&carried[node]));
    if carried.iter().all(is_induction) {
        sunk.clear();
        return (carried, graph);
    }

    let components = graph.components(0..graph.len());
    let mut alone = Vec::new();
    for nodes in components.iter() {
        let Some(phi) = carried.get_mut(nodes[0]).filter(|phi| !is_induction(phi)) else { continue };
        let links = nodes[1..].iter().map(|&node| body.value(node).filter(|&link| plan[link].op != Op::Phi));
        if let Some(links) = links.collect() {
            let on_cycle =
                |value| body.nodes.get(value).is_some_and(|&node| components.are_joined(node, nodes[0]));
            phi.links = links;
            phi.kind = phi.classify(plan, body, &on_cycle, sunk);
            alone.push(nodes[0]);
        }
    }
    for phi in &carried {
        if let Kind::Counter { step, .. } = phi.kind {
            evolution.declare_counter(phi.phi, step);
        }
    }
    for phi in &mut carried {
        if matches!(phi.kind, Kind::LastMatch { .. }) {
            phi.kind = Kind::LastMatch { index: evolution.affine(update(plan, phi).1) };
        }
    }
    alone.into_iter().for_each(|leader| adopt_extremum(plan, body, &mut carried, leader));
    let is_result = |value| carried.iter().any(|phi| phi.next == value && phi.kind.is_partial());
    sunk.retain(|&store| is_result(plan[store].operands[1]));
    (carried, graph)
}

/// Reclassifies a phi and its followers, if together they search for an extremum.
fn adopt_extremum(plan: &Plan, body: &Body, carried: &mut [Carried], leader: usize) {
    if !matches!(carried[leader].kind, Kind::Serial(_) | Kind::Scan { .. }) {
        return;
    }
    let Some((extremum, followers)) = Extremum::find(plan, body, carried, leader) else { return };
    carried[leader].kind = Kind::Extremum(Box::new(extremum));
    for follower in followers {
        let index =
            if let Kind::LastMatch { index } = &mut carried[follower].kind { index.take() } else { None };
        carried[follower].kind = Kind::Follower { leader, index };
    }
}
