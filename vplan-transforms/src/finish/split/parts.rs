//! Regroups values: takes parts of them and puts parts together, looking through earlier groupings.

use vplan_core::{Binary, Emit, Flags, Op, Plan, Recipe, Type, Value};

use crate::copy::{Out, Values};
use crate::floats::FloatRules;
use crate::lanes::{self, Lane};

/// `parts` end to end.
pub(crate) fn concat(out: &mut Out<'_>, parts: &[Value]) -> Value {
    let ty = out.ty(parts[0]);
    match ty.lanes() {
        Some(lanes) if parts.len() > 1 => {
            out.op(Op::Concat, ty.with_lanes(lanes.times(parts.len() as u32)), parts)
        }
        _ => parts[0],
    }
}

/// `terms` combined in a balanced tree.
pub(crate) fn combine(out: &mut Out<'_>, op: Binary, flags: Flags, mut terms: Values) -> Value {
    while terms.len() > 1 {
        let pairs = terms.chunks(2).map(|pair| match *pair {
            [x, y] => out.binary_with(op, x, y, flags),
            _ => pair[0],
        });
        terms = pairs.collect();
    }
    terms[0]
}

/// `value` in `count` equal parts.
pub(crate) fn parts(out: &mut Out<'_>, value: Value, count: u32) -> Values {
    (0..count).map(|index| part(out, value, index, count)).collect()
}

/// One of `count` equal parts of `value`. A scalar serves for every part.
pub(crate) fn part(out: &mut Out<'_>, value: Value, index: u32, count: u32) -> Value {
    let Some(lanes) = out.ty(value).lanes().filter(|_| count > 1) else { return value };
    let ty = out.ty(value).with_lanes(lanes.divided(count).expect("the parts are equal"));
    let recipe = &out.plan()[value];
    let pieces = recipe.operands.len() as u32;
    match recipe.op {
        Op::Const(_) | Op::Poison | Op::Splat => out.emit(recipe.retyped(ty, &recipe.operands)),
        Op::ConstVector(ref all) => {
            let (all, each) = (all.clone(), all.len() / count as usize);
            lanes::constant(out, ty, all[index as usize * each..][..each].iter().copied())
        }
        Op::Concat if count.is_multiple_of(pieces) => {
            let each = count / pieces;
            part(out, recipe.operands[(index / each) as usize], index % each, each)
        }
        Op::Concat if pieces.is_multiple_of(count) => {
            let each = (pieces / count) as usize;
            let group = Values::from_slice(&recipe.operands[index as usize * each..][..each]);
            concat(out, &group)
        }
        _ => out.op(Op::Part(index), ty, &[value]),
    }
}

/// The value of a `part` recipe, if its operand is in parts already.
pub(super) fn regroup(recipe: &Recipe, index: u32, out: &mut Out<'_>) -> Option<Value> {
    let whole = recipe.first();
    let count = out.ty(whole).lanes()?.ratio(recipe.ty.lanes()?)?;
    let pieces = out.plan()[whole].operands.len() as u32;
    let lines_up =
        out.plan()[whole].op == Op::Concat && (count.is_multiple_of(pieces) || pieces.is_multiple_of(count));
    lines_up.then(|| part(out, whole, index, count))
}

/// Gathers each of the `count` parts of a shuffle from the parts of its operands.
pub(super) fn split_shuffle(recipe: &Recipe, count: u32, out: &mut Out<'_>) -> Option<Value> {
    let each = recipe.ty.fixed_lanes()? / count;
    let is_whole = |&operand: &Value| match out.plan()[operand].op {
        Op::Concat => false,
        Op::Const(_) | Op::ConstVector(_) => lanes::length(out.plan(), operand) <= each,
        _ => true,
    };
    if count == 1 && recipe.operands.iter().all(is_whole) {
        return None;
    }
    let gather = |first: u32| {
        let sources =
            (first..first + each).map(|lane| in_part(out.plan(), lanes::source(out.plan(), recipe, lane)));
        let mut sources: Vec<Lane> = sources.collect();
        merge_constants(out, recipe, &mut sources);
        lanes::assemble(out, recipe.ty.element(), sources)
    };
    let parts: Values = (0..count).map(|index| index * each).map(gather).collect();
    Some(concat(out, &parts))
}

/// `lane` as a lane of the smallest part that holds it.
fn in_part(plan: &Plan, mut lane: Lane) -> Lane {
    while let Some((vector, at)) = lane.filter(|&(vector, _)| plan[vector].op == Op::Concat) {
        lane = lanes::source(plan, &plan[vector], at);
    }
    lane
}

/// Takes all the constant lanes from one constant that is just long enough.
fn merge_constants(out: &mut Out<'_>, shuffle: &Recipe, sources: &mut [Lane]) {
    let constant = |lane: &Lane| lane.filter(|&(vector, _)| out.plan()[vector].op.is_constant());
    let bits = |lane| constant(lane).map(|(vector, at)| lanes::constant_lane(&out.plan()[vector], at));
    let bits: Vec<Option<Option<u64>>> = sources.iter().map(bits).collect();
    if bits.iter().any(Option::is_some) {
        let ty = lanes::resized(shuffle.ty, sources.len() as u32);
        let merged = lanes::constant(out, ty, bits.iter().map(|bits| bits.flatten()));
        for ((at, lane), _) in (0..).zip(sources).zip(bits).filter(|(_, bits)| bits.is_some()) {
            *lane = Some((merged, at));
        }
    }
}

/// A vector of type `ty` whose lanes change nothing when the `reduce` recipe takes them in: the
/// identity, or where the function rules that out the start, which a minimum may take in twice.
pub(crate) fn filler(out: &mut Out<'_>, recipe: &Recipe, op: Binary, ty: Type, rules: FloatRules) -> Value {
    match (rules.identity(op, ty, recipe.flags), ty.lanes()) {
        (Some(bits), _) => out.constant(ty, bits),
        (None, lanes) => lanes.map_or(recipe.first(), |lanes| out.splat(recipe.first(), lanes)),
    }
}

/// What the `reduce` recipe gives, from `terms` with a [`filler`] in each idle lane. With no active
/// lane that is its start: even one that its flags rule out, or a NaN whose bits can be observed.
pub(crate) fn reduce_filled(
    out: &mut Out<'_>,
    recipe: &Recipe,
    op: Binary,
    terms: Value,
    rules: FloatRules,
) -> Value {
    let (start, flags) = (recipe.first(), recipe.flags & Flags::FAST_MATH);
    let total = out.reduce(op, start, terms, flags);
    let may_change_start = flags.intersects(Flags::NNAN | Flags::NINF) || (rules.is_strict && op.is_float());
    let Some(mask) = recipe.mask.filter(|_| may_change_start) else { return total };
    let takes_any = out.any(mask);
    out.select(takes_any, total, start)
}
