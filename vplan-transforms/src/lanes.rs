//! Where the lanes of a fixed vector come from, and how to gather lanes into a new one.

use smallvec::SmallVec;
use vplan_core::{Binary, Emit, Lanes, Op, Plan, Recipe, Type, Value};

use crate::pattern::{Shape, any, extract, uint};

/// A lane of a vector; `None` is poison.
pub(crate) type Lane = Option<(Value, u32)>;

/// The positions of a shuffle.
pub(crate) type Positions = SmallVec<[Option<u32>; 32]>;

/// The number of lanes of a value that is known to be a fixed vector.
pub(crate) fn length(plan: &Plan, vector: Value) -> u32 {
    plan.ty(vector).fixed_lanes().expect("a fixed vector")
}

/// The number of the last of `vf` lanes, active or not.
pub(crate) fn last_of_all_lanes(code: &mut impl Emit) -> Value {
    let width = code.lane_count(Lanes::VF, Type::I64);
    code.binary_int(Binary::Sub, width, 1)
}

/// `ty` with a fixed number of lanes.
pub(crate) fn resized(ty: Type, count: u32) -> Type {
    ty.with_lanes(Lanes::fixed(count))
}

/// The lengths of the vectors among a recipe's result and inputs.
pub(crate) fn lengths<'a>(plan: &'a Plan, recipe: &'a Recipe) -> impl Iterator<Item = Lanes> + 'a {
    recipe.ty.lanes().into_iter().chain(recipe.inputs().filter_map(|input| plan.ty(input).lanes()))
}

/// Whether `value` is one number in all lanes.
pub(crate) fn is_uniform(plan: &Plan, value: Value) -> bool {
    matches!(plan[value].op, Op::Const(_) | Op::Poison | Op::Splat)
}

/// The lane of a fixed vector that `recipe` extracts.
pub(crate) fn extracted(plan: &Plan, recipe: &Recipe) -> Option<(Value, u32)> {
    let (vector, at) = extract(any, uint).of_recipe(plan, recipe)?;
    (at < plan.ty(vector).fixed_lanes()?.into()).then_some((vector, at as u32))
}

/// Whether each lane of the result is a lane of an operand, at a known position.
pub(crate) fn is_rearrangement(recipe: &Recipe) -> bool {
    use Op::*;
    matches!(recipe.op, Shuffle(_) | Reverse | Splice | Interleave | Deinterleave(_) | Concat | Part(_))
        && recipe.ty.fixed_lanes().is_some()
}

/// Where a lane of a [rearrangement](is_rearrangement) comes from.
pub(crate) fn source(plan: &Plan, recipe: &Recipe, lane: u32) -> Lane {
    let (operands, result) = (&recipe.operands, recipe.ty.fixed_lanes()?);
    let (each, count) = (length(plan, recipe.first()), operands.len() as u32);
    let (operand, lane) = match &recipe.op {
        Op::Shuffle(positions) => positions[lane as usize].map(|at| (at / each, at % each))?,
        Op::Reverse => (0, each - 1 - lane),
        Op::Splice => lane.checked_sub(1).map_or((0, each - 1), |lane| (1, lane)),
        Op::Interleave => (lane % count, lane / count),
        Op::Deinterleave(first) => (0, first + lane * (each / result)),
        Op::Concat => (lane / each, lane % each),
        Op::Part(index) => (0, index * result + lane),
        _ => unreachable!("not a rearrangement"),
    };
    let operand = operands[operand as usize];
    (plan[operand].op != Op::Poison).then_some((operand, lane))
}

/// Where each lane of a [rearrangement](is_rearrangement) comes from.
pub(crate) fn sources(plan: &Plan, recipe: &Recipe) -> Vec<Lane> {
    (0..recipe.ty.fixed_lanes().unwrap_or(0)).map(|lane| source(plan, recipe, lane)).collect()
}

/// The vectors that `lanes` name, each once, in order.
pub(crate) fn vectors(lanes: &[Lane]) -> SmallVec<[Value; 4]> {
    let mut vectors = SmallVec::new();
    for &(vector, _) in lanes.iter().flatten() {
        if !vectors.contains(&vector) {
            vectors.push(vector);
        }
    }
    vectors
}

/// The bits of a lane of a constant, or `None` if it is poison.
pub(crate) fn constant_lane(constant: &Recipe, lane: u32) -> Option<u64> {
    match &constant.op {
        Op::Const(bits) => Some(*bits),
        Op::ConstVector(lanes) => lanes[lane as usize],
        _ => None,
    }
}

/// The constant of type `ty` with these lanes, in its simplest form. `None` is poison, and may
/// become anything.
pub(crate) fn constant(out: &mut impl Emit, ty: Type, lanes: impl IntoIterator<Item = Option<u64>>) -> Value {
    let lanes: SmallVec<[Option<u64>; 16]> = lanes.into_iter().collect();
    let mut defined = lanes.iter().flatten();
    match defined.next() {
        None => out.poison(ty),
        Some(first) if defined.all(|bits| bits == first) => out.constant(ty, *first),
        Some(_) => out.plan_mut().intern(Op::ConstVector(lanes[..].into()), ty),
    }
}

/// `count` lanes of `x`, chosen by `position`.
pub(crate) fn pick(
    out: &mut impl Emit,
    x: Value,
    count: u32,
    position: impl Fn(u32) -> Option<u32>,
) -> Value {
    let unused = out.poison(out.ty(x));
    out.shuffle(x, unused, &(0..count).map(position).collect::<Positions>())
}

/// `x` lengthened with poison, or cut short, to `count` lanes.
pub(crate) fn fitted(out: &mut impl Emit, x: Value, count: u32) -> Value {
    let present = length(out.plan(), x);
    if present == count { x } else { pick(out, x, count, |lane| (lane < present).then_some(lane)) }
}

/// A vector of `element`s made of `lanes`: one shuffle if they come from at most two vectors of
/// one length, and else a tree of them.
pub(crate) fn assemble(out: &mut impl Emit, element: Type, mut lanes: Vec<Lane>) -> Value {
    let mut queue = vectors(&lanes);
    while queue.len() > 2 {
        let pair = [queue.remove(0), queue.remove(0)];
        let merged = shuffle_pair(out, pair, &lanes);
        for (position, lane) in (0..).zip(&mut lanes) {
            if lane.is_some_and(|(vector, _)| pair.contains(&vector)) {
                *lane = Some((merged, position));
            }
        }
        queue.retain(|vector| *vector != merged);
        queue.push(merged);
    }
    match queue[..] {
        [x, y] => shuffle_pair(out, [x, y], &lanes),
        [x] => pick(out, x, lanes.len() as u32, |lane| lanes[lane as usize].map(|(_, at)| at)),
        _ => out.poison(resized(element, lanes.len() as u32)),
    }
}

/// The positions of `lanes` in a `pair` of vectors of `each` lanes. Lanes of others are poison.
pub(crate) fn positions_in(pair: &[Value], each: u32, lanes: &[Lane]) -> Positions {
    let position =
        |(vector, at)| pair.iter().position(|&one| one == vector).map(|index| index as u32 * each + at);
    lanes.iter().map(|lane| lane.and_then(position)).collect()
}

fn shuffle_pair(out: &mut impl Emit, pair: [Value; 2], lanes: &[Lane]) -> Value {
    let each = length(out.plan(), pair[0]).max(length(out.plan(), pair[1]));
    let [x, y] = pair.map(|vector| fitted(out, vector, each));
    out.shuffle(x, y, &positions_in(&pair, each, lanes))
}

/// A [rearrangement](is_rearrangement) as an extract and an insert for each lane.
pub(crate) fn lane_by_lane(recipe: &Recipe, out: &mut impl Emit) -> Value {
    let mut vector = out.poison(recipe.ty);
    for (lane, source) in (0..).zip(sources(out.plan(), recipe)) {
        let Some((from, at)) = source else { continue };
        let x = out.extract_at(from, at);
        vector = match recipe.ty.fixed_lanes() {
            Some(1) => out.splat(x, Lanes::fixed(1)),
            _ => out.insert_at(vector, x, lane),
        };
    }
    vector
}
