//! Pairs the factors of a `dothalves` or a `dotbytes` within each 128 bits, where that is one instruction, and puts the
//! lanes back in order once, after the whole sum.
//!
//! ```text
//! %d = dothalves (interleave %a, %b), %k    =>    %z = dothalves (zip %a, %b), %k
//!                                                 %d = shuffle %z, [0, 1, 2, 3, 8, 9, 10, 11, 4, …]
//! %s = add (shuffle %z), (shuffle %w)       =>    %s = shuffle (add %z, %w)
//! ```

use vplan_core::{Binary, Emit, Op, Plan, Recipe, Target, Type, Value};

use crate::copy::Out;
use crate::lanes::{self, Positions};
use crate::pattern::{Pattern, any, bitcast};

/// Where each of the `sums` lies when the low halves of the blocks of each register come first.
fn places(sums: Type, target: &dyn Target) -> Option<Positions> {
    let (count, each) = (sums.fixed_lanes().filter(|_| matches!(sums.bits(), 16 | 32))?, 128 / sums.bits());
    let register = (target.vector_bits() / sums.bits()).min(count / 2);
    let place = |lane: u32| {
        let (start, block) = (lane - lane % (2 * register), lane % (2 * register) / each);
        Some(start + block % 2 * register + block / 2 * each + lane % each)
    };
    (count.is_power_of_two() && register > each).then(|| (0..count).map(place).collect())
}

pub(super) fn dot(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (plan, count) = (out.plan(), recipe.ty.fixed_lanes()?);
    let woven = |x: Value| {
        let shuffle = &plan[bitcast(any).of(plan, x)?];
        let Op::Shuffle(positions) = &shuffle.op else { return None };
        let weaves =
            (0..2 * count).map(|lane| Some(lane / 2 + lane % 2 * count)).eq(positions.iter().copied());
        (weaves && lanes::length(plan, shuffle.first()) == count).then(|| shuffle.unpack::<2>())
    };
    let factors = recipe.unpack::<2>().map(|x| (x, woven(x)));
    let all_move = factors.iter().all(|&(x, halves)| halves.is_some() || lanes::is_uniform(plan, x));
    (all_move && factors.iter().any(|(_, halves)| halves.is_some())).then_some(())?;
    let places = places(recipe.ty, target)?;
    let mut zip = Positions::from_elem(None, 2 * count as usize);
    for (lane, &at) in (0..).zip(places.iter().flatten()) {
        zip[2 * at as usize..][..2].copy_from_slice(&[Some(lane), Some(lane + count)]);
    }
    let [x, y] = factors.map(|(x, halves)| match halves {
        Some([a, b]) => {
            let zipped = out.shuffle(a, b, &zip);
            out.bitcast(zipped, recipe.ty)
        }
        None => x,
    });
    let sums = out.op(recipe.op.clone(), recipe.ty, &[x, y]);
    Some(lanes::pick(out, sums, count, |lane| places[lane as usize]))
}

pub(super) fn sum(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let zipped = |plan: &Plan, x: Value| {
        let is_sum =
            |x: Value| matches!(plan[x].op, Op::Binary(Binary::DotHalves | Binary::DotBytes | Binary::Add));
        let Op::Shuffle(positions) = &plan[x].op else { return None };
        let is_in_order = places(recipe.ty, target)?[..] == positions[..];
        Some(plan[x].first()).filter(|&sums| is_in_order && is_sum(sums) && plan.ty(sums) == recipe.ty)
    };
    let [x, y] = recipe.unpack();
    let (x, y) = (zipped(out.plan(), x)?, zipped(out.plan(), y)?);
    let (sums, count) = (out.binary(Binary::Add, x, y), recipe.ty.fixed_lanes()?);
    let places = places(recipe.ty, target)?;
    Some(lanes::pick(out, sums, count, |lane| places[lane as usize]))
}
