//! Classifies all header phis of a loop.

use smallvec::SmallVec;
use vplan_core::{Binary, Op, Plan, Reason, Value};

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
    for position in alone {
        adopt_extremum(plan, body, &mut carried, position);
        adopt_sum_of_sums(plan, body, &mut carried, position);
    }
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

/// Reclassifies a running sum and the sum of its values, if nothing else sees them: they need no scan.
fn adopt_sum_of_sums(plan: &Plan, body: &Body, carried: &mut [Carried], of: usize) -> Option<()> {
    let running = &carried[of];
    matches!(running.kind, Kind::Scan { op: Binary::Add, .. }).then_some(())?;
    let cycle = running.links.iter().chain([&running.phi]);
    let uses = cycle.flat_map(|&value| body.users(plan, value).map(move |user| (value, user)));
    let seen: SmallVec<[_; 2]> = uses.filter(|&(_, user)| !running.is_on_cycle(user)).take(2).collect();
    let &[(value, link)] = &seen[..] else { return None };
    let is_sum = |phi: &Carried| {
        matches!(phi.kind, Kind::Reduction { op: Binary::Add, .. }) && phi.links[..] == [link]
    };
    let is_plain = plan[link].op == Op::Binary(Binary::Add) && plan[link].mask.is_none();
    let is_inclusive = value == running.next;
    let total =
        carried.iter().position(is_sum).filter(|_| is_plain && (is_inclusive || value == running.phi))?;
    (carried[of].kind, carried[total].kind) = (Kind::RunningSum, Kind::SumOfSums { of, is_inclusive });
    Some(())
}

/// The stores that every iteration makes to a fixed address which nothing else in the loop names.
pub(super) fn sinkable_stores(plan: &Plan, body: &Body) -> Vec<Value> {
    let is_sinkable = |&store: &Value| {
        let recipe = &plan[store];
        let is_plain = recipe.op == Op::Store && recipe.mask.is_none() && !body.is_nested(store);
        is_plain && !body.contains(recipe.operands[0]) && body.users(plan, recipe.operands[0]).count() == 1
    };
    body.values.iter().copied().filter(is_sinkable).collect()
}
