//! Which values the vector loop needs at all, and which of them differ from lane to lane.

use rustc_hash::FxHashSet;
use vplan_core::{Cast, Op, Plan, Value, ValueMap};

use super::access::Pattern;
use super::evolution::Evolution;
use super::periodic::Division;
use super::polynomial::{AddRec, Polynomial};
use super::schedule::Task;
use super::updates::Update;
use super::{Analysis, LiveOut};

/// What the vector loop needs of each value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demand {
    needed: ValueMap<()>,
    varying: ValueMap<()>,
    /// The needed values that become vector inductions of their own.
    pub(crate) inductions: ValueMap<AddRec>,
    /// Those that count lanes over and over, alike in every vector iteration, each with its period and start.
    pub(crate) remainders: ValueMap<(u32, Polynomial)>,
}

impl Demand {
    /// Whether the vector loop computes `value`. Addresses and inductions mostly follow from their
    /// add-recurrences instead.
    pub(crate) fn needs(&self, value: Value) -> bool {
        self.needed.contains_key(value)
    }

    /// Whether `value` is the same in all lanes, so that one scalar serves.
    pub(crate) fn is_uniform(&self, value: Value) -> bool {
        !self.varying.contains_key(value)
    }

    pub(super) fn of(plan: &Plan, analysis: &Analysis, evolution: &mut Evolution<'_>) -> Self {
        let mut demand = Self { needed: ValueMap::with_capacity(plan.size()), ..Self::default() };
        demand.find_needed(plan, analysis, evolution);
        demand.find_varying(plan, analysis);
        demand
    }

    fn find_needed(&mut self, plan: &Plan, analysis: &Analysis, evolution: &mut Evolution<'_>) {
        let body = &analysis.body;
        let mut work: Vec<Value> = analysis.exits.early.iter().map(|(test, _)| test.value).collect();
        let stores =
            analysis.memory.accesses.iter().filter(|access| access.is_store).map(|store| store.recipe);
        work.extend(stores.filter(|store| !analysis.phis.sunk.contains(store)));
        work.extend(analysis.live_outs.iter().flatten().filter_map(|(_, out)| match out {
            LiveOut::LastLane(value) => Some(*value),
            _ => None,
        }));
        work.extend(analysis.phis.carried.iter().flat_map(|phi| phi.kind.needs(phi)));
        for nested in body.flat.nested() {
            work.extend(nested.body.exits().map(|exit| exit.stay.value).chain(nested.guard));
        }
        // A row is found from its first member, even if nothing else needs that.
        work.extend(analysis.schedule.tasks.iter().filter_map(|task| match task {
            Task::Group(group) if group.is_row => Some(analysis.memory.accesses[group.members[0].1].recipe),
            _ => None,
        }));
        let serial: FxHashSet<Value> = analysis.schedule.serial_members().collect();
        while let Some(value) = work.pop() {
            if !body.contains(value) || self.needed.insert(value, ()).is_some() {
                continue;
            }
            let recipe = &plan[value];
            // What runs one lane at a time is copied as it stands, and so needs its operands.
            let has_lanes = !body.is_nested(value) && !serial.contains(&value);
            let could_count = matches!(recipe.op, Op::Phi | Op::Cast(Cast::Trunc)) && has_lanes;
            let is_periodic = analysis.memory.min_lanes > 1 && has_lanes;
            if let Some(add_rec) = could_count.then(|| evolution.add_rec(value)).flatten() {
                self.inductions.insert(value, add_rec);
            } else if let Some(Division { period, phase, .. }) =
                is_periodic.then(|| Division::remainder(plan, evolution, value)).flatten()
                && period <= analysis.memory.min_lanes
            {
                self.remainders.insert(value, (period, phase.unwrap_or_default()));
            } else if let Some(access) = analysis.access(value) {
                let address = (access.pattern == Pattern::Indexed).then_some(recipe.address());
                let data = access.update.map_or(recipe.stored(), Update::input);
                work.extend(data.into_iter().chain(address).chain(access.mask));
            } else {
                work.extend(recipe.inputs());
            }
        }
    }

    fn find_varying(&mut self, plan: &Plan, analysis: &Analysis) {
        let body = &analysis.body;
        let mut work = body.flat.phis.clone();
        work.extend(analysis.schedule.serial_members());
        while let Some(value) = work.pop() {
            if self.varying.insert(value, ()).is_some() {
                continue;
            }
            // A load from one address gives one value, whichever lanes ask for it.
            let differs = |&user: &Value| plan[user].op != Op::Load || plan[user].address() == value;
            work.extend(body.users(plan, value).filter(differs));
            // Lanes that leave an inner loop at different times take different results with them.
            if plan[value].op == Op::Branch {
                let left = body.flat.nested().filter(|nested| plan[value].blocks.contains(&nested.join));
                work.extend(left.flat_map(|nested| &nested.results));
            }
        }
    }
}
