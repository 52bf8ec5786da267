//! Bundles: one value for each field, all computed alike.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use vplan_core::{Emit, Flags, Lanes, Op, Plan, Type, Value};

use crate::refine::resize::{as_extension, is_uniform};

/// Likeness is followed this many recipes deep.
const DEPTH: u32 = 48;

/// How the interleaving of a bundle's members is come by.
enum Source {
    /// They are the fields of this vector, in order.
    Whole(Value),
    /// By their one operation on the bundles at these positions.
    Alike(Vec<usize>),
    /// By shuffling them together.
    Mixed,
}

/// A bundle and those that it is computed from, each after its operands.
pub(super) struct Bundles(IndexMap<Vec<Value>, Source>);

impl Bundles {
    /// The way to interleave `members`, if it takes fewer shuffles than computing each of them.
    pub(super) fn of(plan: &Plan, members: &[Value]) -> Option<Self> {
        let mut bundles = Self(IndexMap::new());
        bundles.add(plan, members.to_vec(), DEPTH);
        let mut uses = FxHashMap::<Value, usize>::default();
        let alike = bundles.0.iter().filter(|(_, source)| matches!(source, Source::Alike(_)));
        for input in alike.flat_map(|(members, _)| members).flat_map(|&member| plan[member].inputs()) {
            *uses.entry(input).or_default() += 1;
        }
        members.iter().for_each(|&member| *uses.entry(member).or_default() += 1);
        let dies = |member: &Value| uses.get(member).is_some_and(|&uses| uses >= plan.users(*member).len());

        // Each shuffle or operation weighs as much as the bits that it handles for one record.
        let weight = |member: Value| i64::from(plan.ty(member).bits().max(8));
        let mut gain = weight(members[0]) * members.len() as i64;
        for (members, source) in &bundles.0 {
            let (all, dying) = (members.len(), members.iter().filter(|member| dies(member)).count());
            gain += weight(members[0])
                * match source {
                    Source::Whole(_) => dying as i64,
                    Source::Alike(_) if members[0] == members[all - 1] => 0,
                    Source::Alike(_) => dying as i64 - all as i64,
                    Source::Mixed if members.iter().all(|&member| is_uniform(plan, member)) => 0,
                    Source::Mixed => -(all as i64),
                };
        }
        let reaches_whole = bundles.0.values().any(|source| matches!(source, Source::Whole(_)));
        (reaches_whole && gain > 0).then_some(bundles)
    }

    fn add(&mut self, plan: &Plan, members: Vec<Value>, depth: u32) -> usize {
        if let Some(position) = self.0.get_index_of(&members) {
            return position;
        }
        let source = if let Some(whole) = whole_of(plan, &members) {
            Source::Whole(whole)
        } else if let Some(inputs) = inputs_of(plan, &members).filter(|_| depth > 0) {
            Source::Alike(inputs.into_iter().map(|input| self.add(plan, input, depth - 1)).collect())
        } else {
            Source::Mixed
        };
        self.0.insert_full(members, source).0
    }

    /// Emits the interleaving of the members that [`Self::of`] was given.
    pub(super) fn emit(&self, b: &mut impl Emit) -> Value {
        let mut rolled: Vec<Value> = Vec::new();
        for (members, source) in &self.0 {
            let mut recipe = b.plan()[members[0]].clone();
            let lanes = lanes_of(recipe.ty).times(members.len() as u32);
            recipe.ty = recipe.ty.with_lanes(lanes);
            let are_same = members.iter().all(|&member| member == members[0]);
            rolled.push(match source {
                Source::Whole(whole) => *whole,
                Source::Mixed if are_same && is_uniform(b.plan(), members[0]) => b.emit(recipe),
                Source::Mixed => b.op(Op::Interleave, recipe.ty, members),
                Source::Alike(inputs) => {
                    let flags =
                        members.iter().fold(Flags::all(), |flags, &member| flags & b.plan()[member].flags);
                    let mut inputs = inputs.iter();
                    let recipe =
                        recipe.map_inputs(|_| rolled[*inputs.next().expect("each input has a bundle")]);
                    b.emit(recipe.with_flags(flags))
                }
            });
        }
        *rolled.last().expect("the first bundle is added last")
    }
}

fn lanes_of(ty: Type) -> Lanes {
    ty.lanes().expect("members are vectors")
}

/// The vector of which `value` is a field, the number of that field, and how many there are.
fn as_field(plan: &Plan, value: Value) -> Option<(Value, u32, u32)> {
    let Op::Deinterleave(field) = plan[value].op else { return None };
    let whole = plan[value].operands[0];
    Some((whole, field, lanes_of(plan.ty(whole)).ratio(lanes_of(plan.ty(value)))?))
}

/// The first field on which `value` depends, as [`as_field`] gives it.
pub(super) fn leading_field(plan: &Plan, mut value: Value) -> Option<(Value, u32, u32)> {
    for _ in 0..DEPTH {
        if !plan[value].op.is_lanewise() {
            break;
        }
        value = plan[value].operands.iter().copied().find(|&operand| !is_uniform(plan, operand))?;
    }
    as_field(plan, value)
}

fn whole_of(plan: &Plan, members: &[Value]) -> Option<Value> {
    let (whole, ..) = as_field(plan, members[0])?;
    let count = members.len() as u32;
    (0..)
        .zip(members)
        .all(|(field, &member)| as_field(plan, member) == Some((whole, field, count)))
        .then_some(whole)
}

/// The bundle of each input, if `members` all do the same lane by lane.
fn inputs_of(plan: &Plan, members: &[Value]) -> Option<Vec<Vec<Value>>> {
    let first = &plan[members[0]];
    // One value for all fields is computed once and then spread, while it is narrowest.
    let is_shared = members[1..].contains(&members[0]) && as_extension(plan, members[0]).is_none();
    let keeps_lanes = first.inputs().all(|input| plan.ty(input).lanes() == first.ty.lanes());
    if !first.op.is_lanewise() || !keeps_lanes || is_shared || first.flags.contains(Flags::REPLICATE) {
        return None;
    }
    let model: Vec<Value> = first.inputs().collect();
    let mut bundles = vec![Vec::with_capacity(members.len()); model.len()];
    for recipe in members.iter().map(|&member| &plan[member]) {
        let mut inputs: Vec<Value> = recipe.inputs().collect();
        if recipe.op != first.op || !inputs.iter().map(|&x| plan.ty(x)).eq(model.iter().map(|&x| plan.ty(x)))
        {
            return None;
        }
        let commutes = matches!(recipe.op, Op::Binary(op) if op.is_commutative() && recipe.mask.is_none());
        let likeness = |[x, y]: [Value; 2]| likeness(plan, model[0], x) + likeness(plan, model[1], y);
        if commutes && likeness([inputs[1], inputs[0]]) > likeness([inputs[0], inputs[1]]) {
            inputs.swap(0, 1);
        }
        bundles.iter_mut().zip(inputs).for_each(|(bundle, input)| bundle.push(input));
    }
    Some(bundles)
}

/// How well two values would go together in a bundle.
fn likeness(plan: &Plan, a: Value, b: Value) -> u32 {
    let whole = |value| leading_field(plan, value).map(|(whole, ..)| whole);
    u32::from(a == b) + u32::from(plan[a].op == plan[b].op) + u32::from(whole(a) == whole(b))
}
