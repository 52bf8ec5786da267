//! The order of work in one iteration of the vector loop.
//!
//! Data flow, memory dependences and the test of the early exits are edges of one graph. Sorting it
//! sinks the users of a recurrence, reorders statements around a backward dependence and puts every
//! effect after the exit test. A cycle that is left, and that no kind of phi explains, runs serially.

use std::cell::OnceCell;

use vplan_core::{Op, Plan, Reason, Refusal, Target, Value, ValueMap};

use super::access::Pattern;
use super::body::Body;
use super::dependence::{Cause, Checks, Dependences, Search};
use super::exits::Exits;
use super::flat::Step;
use super::graph::{Components, Graph};
use super::groups::{Group, MAX_SPARSE_FACTOR, find_groups};
use crate::carried::{Carried, Kind, Serial};

/// With more distance checks than this, checks on grouped extents are cheaper.
const MAX_DISTANCE_CHECKS: usize = 24;

/// With no more checks on extents than this, each row of a table keeps its own.
const FEW_EXTENT_CHECKS: usize = 8;

/// The most elements that one vector iteration takes from an array of long records.
const MAX_GROUP_LANES: u32 = 4096;

/// A piece of work.
#[derive(Clone, Debug)]
pub(crate) enum Task {
    /// The header phi at this position, and its links.
    Carry(usize),
    Recipe(Value),
    /// Strided accesses, done as one.
    Group(Group),
    /// The inner loop with this node.
    Loop(usize),
    /// The test of the early exits.
    LeaveEarly,
    /// Header phis and recipes that run one lane at a time.
    Serial(Vec<Value>),
}

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub(crate) tasks: Vec<Task>,
    pub(crate) dependences: Dependences,
    /// Why some work is serial, if any is.
    pub(crate) serial: Option<Refusal>,
}

impl Schedule {
    /// The phis and recipes that run one lane at a time.
    pub(super) fn serial_members(&self) -> impl Iterator<Item = Value> + '_ {
        self.tasks
            .iter()
            .flat_map(|task| if let Task::Serial(members) = task { &members[..] } else { &[] })
            .copied()
    }
}

/// Orders the test of the early exits after what it needs, and before everything else that is not
/// safe to do ahead. Returns, for each node, whether the test needs it.
pub(super) fn order_exit_test(
    plan: &Plan,
    body: &Body,
    exits: &Exits,
    flow: &mut Graph,
) -> Result<Vec<bool>, Refusal> {
    let test = body.exit_node();
    exits
        .numbers
        .iter()
        .filter_map(|&(_, number)| body.nodes.get(number))
        .for_each(|&node| flow.order(node, test));
    let Some(&(_, branch)) = exits.early.first() else {
        let stores =
            body.values.iter().filter(|&&value| !exits.numbers.is_empty() && plan[value].writes_memory());
        stores.for_each(|&store| flow.order(test, body.nodes[store]));
        return Ok(vec![false; flow.len()]);
    };
    exits.early.iter().for_each(|(literal, _)| flow.order(body.nodes[literal.value], test));
    let decides_exit = flow.ancestors([test]);
    for (node, &decides) in decides_exit[..test].iter().enumerate() {
        let is_risky = match body.step(node) {
            Some(&Step::Recipe(value)) => !plan.is_speculatable(value),
            Some(Step::Loop(_)) => true,
            _ => false,
        };
        match body.value(node) {
            _ if !is_risky => {}
            _ if !decides => flow.order(test, node),
            Some(load) if plan[load].op == Op::Load => {}
            other => return Err(Reason::UnsafeExit.at(other.unwrap_or(branch))),
        }
    }
    Ok(decides_exit)
}

/// Schedules the loop, whose `flow` already holds the edges of data and exits. Phis that turn out
/// to lie on a cycle through memory become serial.
pub(super) fn schedule(
    body: &Body,
    flow: &Graph,
    carried: &mut [Carried],
    search: Search<'_>,
    target: &dyn Target,
) -> Result<Schedule, Refusal> {
    let accesses = search.accesses;
    let node = |access: usize| accesses[access].node;
    let sort = |dependences: &Dependences| {
        let mut graph = flow.clone();
        dependences.edges.iter().for_each(|edge| graph.order(node(edge.from), node(edge.to)));
        let components = graph.components(preferred_order(body, search));
        (graph, components)
    };
    let by_distance = search.run().ok().filter(|found| found.spacings.len() <= MAX_DISTANCE_CHECKS);
    let by_distance = by_distance.map(|found| (sort(&found), found)).filter(|((_, components), found)| {
        !found
            .edges
            .iter()
            .any(|edge| edge.cause == Cause::Checked && components.are_joined(node(edge.from), node(edge.to)))
    });
    let ((mut graph, mut components), mut dependences) = match by_distance {
        Some(sorted) => sorted,
        None => by_extents(search).map(|found| (sort(&found), found))?,
    };
    if cut_long_cycles(&mut dependences, |from, to| components.are_joined(node(from), node(to))) {
        (graph, components) = sort(&dependences);
    }

    let mut serial = None;
    for edge in &dependences.edges {
        if components.are_joined(node(edge.from), node(edge.to)) {
            let (from, to) = (&accesses[edge.from], &accesses[edge.to]);
            let are_two_pointers =
                edge.cause == Cause::Unknown && from.base(search.plan) != to.base(search.plan);
            let reason = if are_two_pointers { Reason::UnknownAlias } else { Reason::Dependence };
            let is_within_a_lane = from.node == to.node && edge.cause == Cause::Known;
            match from.is_nested || to.is_nested {
                true if is_within_a_lane => {}
                true => return Err(reason.at(to.recipe)),
                false => drop(serial.get_or_insert(reason.at(to.recipe))),
            }
        }
    }
    let mut tasks = Vec::with_capacity(graph.len());
    for nodes in components.iter() {
        tasks.extend(task(body, nodes, carried, &mut serial)?);
    }
    group_accesses(&mut tasks, search, &graph, &components, target);
    for task in &tasks {
        if let Task::Group(group) = task
            && i64::from(group.factor()) > MAX_SPARSE_FACTOR
        {
            dependences.limit_lanes(MAX_GROUP_LANES / group.factor());
        }
    }
    Ok(Schedule { tasks, dependences, serial })
}

/// The dependences with checks on extents: those of whole tables, if others would be too many.
fn by_extents(search: Search<'_>) -> Result<Dependences, Refusal> {
    let apiece = Search { checks: Checks::Extents, ..search }.run();
    let count = apiece.as_ref().map_or(usize::MAX, Dependences::checks);
    let tables = (count > FEW_EXTENT_CHECKS).then(|| Search { checks: Checks::Tables, ..search }.run().ok());
    tables.flatten().filter(|tables| tables.checks() < count).map_or(apiece, Ok)
}

/// The order of the body; but where accesses could form groups, loads first and stores last.
fn preferred_order<'a>(body: &'a Body, search: Search<'a>) -> impl Iterator<Item = usize> + 'a {
    let has_strides = search.accesses.iter().any(|access| match access.pattern {
        Pattern::Strided(stride) => stride.abs() > 1,
        pattern => pattern == Pattern::Spaced,
    });
    let loads =
        search.accesses.iter().filter(move |access| has_strides && !access.is_store).map(|load| load.node);
    let is_store = |&node: &usize| body.value(node).is_some_and(|value| search.plan[value].writes_memory());
    let stores: Vec<usize> = (0..body.exit_node()).filter(|node| has_strides && is_store(node)).collect();
    let others: Vec<usize> =
        (0..body.exit_node()).filter(|node| stores.binary_search(node).is_err()).collect();
    [body.exit_node()].into_iter().chain(loads).chain(others).chain(stores)
}

/// Trades each backward dependence that closes a cycle for a limit on the lanes, where that leaves
/// two or more. Says whether it did.
fn cut_long_cycles(dependences: &mut Dependences, on_cycle: impl Fn(usize, usize) -> bool) -> bool {
    let mut shortest = None::<u32>;
    dependences.edges.retain(|edge| match edge.cause {
        Cause::Backward(distance) if distance > 1 && on_cycle(edge.from, edge.to) => {
            shortest = Some(shortest.map_or(distance, |known| known.min(distance)));
            false
        }
        _ => true,
    });
    shortest.map(|lanes| dependences.limit_lanes(lanes)).is_some()
}

/// The task for one component of the graph.
fn task(
    body: &Body,
    nodes: &[usize],
    carried: &mut [Carried],
    serial: &mut Option<Refusal>,
) -> Result<Option<Task>, Refusal> {
    let first = nodes[0];
    if let Some(phi) = carried.get(first) {
        match phi.kind {
            Kind::Serial(Serial(reason)) => drop(serial.get_or_insert(reason.at(phi.phi))),
            _ if nodes.len() == 1 + phi.links.len() => return Ok(Some(Task::Carry(first))),
            _ => {}
        }
    } else if nodes.len() == 1 {
        return Ok(match body.step(first) {
            Some(&Step::Recipe(value)) => Some(Task::Recipe(value)),
            Some(Step::Loop(_)) => Some(Task::Loop(first)),
            Some(Step::Exit(_)) => None,
            None => Some(Task::LeaveEarly),
        });
    }
    let cause = serial.unwrap_or(Reason::Dependence.into());
    if nodes.contains(&body.exit_node()) {
        return Err(cause.recipe.map_or(Reason::UnsafeExit.into(), |recipe| Reason::UnsafeExit.at(recipe)));
    }
    for &phi in nodes.iter().take_while(|&&node| node < body.flat.phis.len()) {
        if !carried[phi].kind.permits().serial {
            return Err(cause);
        }
        carried[phi].kind = Kind::Serial(Serial(cause.reason));
    }
    let members = nodes.iter().map(|&node| body.value(node)).collect::<Option<_>>();
    members.map(|members| Some(Task::Serial(members))).ok_or(cause)
}

/// Puts one task for each interleave group in the place of its members'.
fn group_accesses(
    tasks: &mut Vec<Task>,
    search: Search<'_>,
    graph: &Graph,
    components: &Components,
    target: &dyn Target,
) {
    let alone = |(place, task): (usize, &Task)| {
        if let Task::Recipe(value) = task { Some((*value, place)) } else { None }
    };
    let places: OnceCell<ValueMap<usize>> = OnceCell::new();
    let place_of = |recipe| {
        places.get_or_init(|| tasks.iter().enumerate().filter_map(alone).collect()).get(recipe).copied()
    };
    let groups = find_groups(search, |recipe| place_of(recipe).is_some(), graph, &components.rank, target);
    let Some(places) = places.into_inner() else { return };
    let mut is_absorbed = vec![false; tasks.len()];
    for group in groups {
        let members = group.members.iter().map(|&(_, access)| places[search.accesses[access].recipe]);
        members.clone().for_each(|place| is_absorbed[place] = true);
        let place = if group.is_store { members.max() } else { members.min() }.expect("a group has members");
        (tasks[place], is_absorbed[place]) = (Task::Group(group), false);
    }
    let mut is_absorbed = is_absorbed.into_iter();
    tasks.retain(|_| is_absorbed.next() == Some(false));
}
