//! What a plan does with its parameters, as a guide to choosing arguments for it.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Loops};
use crate::{Binary, Flags, Op, Plan, Type, Value};

/// What one parameter is used for.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Role {
    /// A loop's exit depends on it.
    pub bounds_a_loop: bool,
    /// It is a number from which an address is computed.
    pub is_offset: bool,
    /// It is an address through which memory is accessed.
    pub is_accessed: bool,
    /// For an address, the lane type of the first access through it.
    pub element: Option<Type>,
    /// A loop's exit depends on what is loaded through it.
    pub is_searched: bool,
    /// Addresses are computed from numbers that are loaded through it.
    pub holds_offsets: bool,
    /// For an address, the alignment that its accesses need, or at least like.
    pub align: u64,
    /// For an address, the bytes by which it is likely to advance in one iteration.
    pub step: i64,
    /// The position of an address that this one is compared with, as an end is with its beginning.
    pub beginning: Option<usize>,
}

/// What each parameter of `plan` is used for.
pub fn roles(plan: &Plan) -> Vec<Role> {
    Roles::of(plan).params
}

#[derive(Debug, Default)]
pub(super) struct Roles {
    pub(super) params: Vec<Role>,
    /// The accesses and address computations in constant tables, whose size is fixed.
    pub(super) in_tables: FxHashSet<Value>,
    /// The constants that something is compared with.
    pub(super) landmarks: Vec<u64>,
    pub(super) has_loops: bool,
    /// A loop's exit depends on memory.
    pub(super) searches: bool,
    pub(super) may_trap: bool,
}

impl Roles {
    pub(super) fn of(plan: &Plan) -> Self {
        let loops = Loops::new(&Cfg::new(plan));
        let exiting = loops.ids().flat_map(|id| loops.exits(plan, id));
        let exits: Vec<_> = exiting.filter_map(|(block, _)| plan.terminator(block)).collect();
        let deciding = closure(exits.iter().copied(), |value| computed_from(plan, value));
        let recipes = || plan.blocks().flat_map(|block| plan.recipes(block));
        let indices = recipes().filter(|&value| matches!(plan[value].op, Op::PtrAdd(_)));
        let offsets = closure(indices.map(|value| plan[value].index()), |value| computed_from(plan, value));
        let mut roles = Self {
            landmarks: recipes().flat_map(|value| landmarks(plan, value)).collect(),
            has_loops: loops.ids().next().is_some(),
            searches: deciding.iter().any(|&value| plan[value].op == Op::Load),
            may_trap: recipes().any(|value| plan[value].flags.contains(Flags::MAY_TRAP)),
            ..Self::default()
        };
        let derived: Vec<_> = plan.params().map(|param| addresses_from(plan, param)).collect();
        for (param, addresses) in plan.params().zip(&derived) {
            let role = Role {
                bounds_a_loop: deciding.contains(&param),
                is_offset: offsets.contains(&param),
                is_searched: accesses(plan, addresses).any(|access| deciding.contains(&access)),
                holds_offsets: accesses(plan, addresses).any(|access| offsets.contains(&access)),
                ..walk(plan, addresses)
            };
            if plan.facts(param).is_some_and(|facts| facts.contents.is_some()) {
                roles.in_tables.extend(addresses.iter().copied().chain(accesses(plan, addresses)));
            }
            roles.params.push(role);
        }
        roles.pair_up(plan, &derived);
        roles
    }

    /// Gives each address that is only compared with another, or subtracted, its beginning.
    fn pair_up(&mut self, plan: &Plan, derived: &[IndexSet<Value>]) {
        let relates = |&user: &Value| matches!(plan[user].op, Op::Compare(_) | Op::Binary(Binary::Sub));
        let walks = |position: usize| derived[position].iter().any(|&value| plan[value].op == Op::Phi);
        for (end, addresses) in derived.iter().enumerate() {
            let relations = addresses.iter().flat_map(|&address| plan.users(address)).filter(relates);
            let others: Vec<_> = relations.flat_map(|relation| &plan[relation].operands).collect();
            let leads = |other: usize| {
                let rank = |position: usize| (self.params[position].is_accessed, walks(position), !position);
                rank(other) > rank(end) && self.params[other].beginning.is_none()
            };
            let is_related = |other: usize| others.iter().any(|&value| derived[other].contains(value));
            if !self.params[end].is_accessed && !others.is_empty() {
                self.params[end].beginning =
                    (0..derived.len()).find(|&other| leads(other) && is_related(other));
            }
        }
    }
}

/// `seeds`, and everything that `next` leads to from them.
fn closure<I>(seeds: impl IntoIterator<Item = Value>, next: impl Fn(Value) -> I) -> IndexSet<Value>
where
    I: Iterator<Item = Value>,
{
    let mut found: IndexSet<_> = seeds.into_iter().collect();
    let mut position = 0;
    while let Some(&value) = found.get_index(position) {
        found.extend(next(value));
        position += 1;
    }
    found
}

/// The operands that a value is computed from, not counting the address of a load.
fn computed_from(plan: &Plan, value: Value) -> impl Iterator<Item = Value> {
    plan[value].inputs().filter(move |_| plan[value].op != Op::Load)
}

/// If `param` is an address, it and the addresses computed from it, as pointers or as integers.
fn addresses_from(plan: &Plan, param: Value) -> IndexSet<Value> {
    closure(plan.ty(param).is_ptr().then_some(param), |address| {
        plan.users(address).filter(move |&user| match plan[user].op {
            Op::PtrAdd(_) => plan[user].first() == address,
            Op::Phi | Op::Select | Op::Splat | Op::Cast(_) | Op::Extract | Op::Insert => true,
            _ => false,
        })
    })
}

fn accesses<'a>(plan: &'a Plan, addresses: &'a IndexSet<Value>) -> impl Iterator<Item = Value> + 'a {
    addresses.iter().flat_map(move |&address| {
        plan.users(address).filter(move |&user| plan[user].is_access() && plan[user].address() == address)
    })
}

/// How `addresses` are accessed and advanced.
fn walk(plan: &Plan, addresses: &IndexSet<Value>) -> Role {
    let data = |access: Value| plan.ty(*plan[access].operands.get(1).unwrap_or(&access));
    let size = |access: Value| plan.layout().bytes(data(access));
    let align = accesses(plan, addresses)
        .map(|access| plan[access].align.max(size(access).next_power_of_two()))
        .max();
    let increment = addresses.iter().find_map(|&address| {
        let Op::PtrAdd(scale) = plan[address].op else { return None };
        let step = plan.as_signed(plan[address].index())?.wrapping_mul(scale as i64);
        plan.users(address).any(|user| plan[user].op == Op::Phi).then_some(step)
    });
    let element = accesses(plan, addresses).map(size).max().unwrap_or(1);
    Role {
        is_accessed: align.is_some(),
        element: accesses(plan, addresses).next().map(|access| data(access).element()),
        align: align.unwrap_or(1).into(),
        step: increment.unwrap_or(element.into()),
        ..Role::default()
    }
}

fn landmarks(plan: &Plan, value: Value) -> Vec<u64> {
    match &plan[value].op {
        Op::Compare(predicate) if !predicate.is_float() => {
            plan[value].inputs().filter_map(|operand| Some(plan.as_signed(operand)? as u64)).collect()
        }
        Op::Switch(cases) => cases.to_vec(),
        _ => Vec::new(),
    }
}
