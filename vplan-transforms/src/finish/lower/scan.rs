//! Expands a scan into log2(VF) shuffles and operations.
//!
//! ```text
//! %s = scan add <8 x i32> %x    =>    %a = add %x, %x[·, 0, 1, 2, ·, 4, 5, 6]
//!                                     %b = add %a, %a[·, ·, 0, 1, ·, ·, 4, 5]
//!                                     %s = add %b, %b[·, ·, ·, ·, 3, 3, 3, 3]
//! ```
//!
//! A dot is the identity. Lanes shift only within 128 bits, which every machine does fast; beyond
//! that, each block takes in the last lane of the block before it.

use vplan_core::{Binary, Emit, Flags, Op, Predicate, Recipe, Target, Value};

use super::per_lane::fold_lanes;
use crate::copy::Out;
use crate::floats::FloatRules;
use crate::lanes::Positions;

const BLOCK_BITS: u32 = 128;

pub(super) fn scan(recipe: &Recipe, op: Binary, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let rules = FloatRules::of(target);
    let (ty, flags, terms) = (recipe.ty, recipe.flags & Flags::FAST_MATH, recipe.first());
    let identity = match op {
        Binary::FAdd if flags.contains(Flags::NSZ) => Some(0),
        _ => rules.identity(op, ty, flags),
    };
    let Some(count) =
        ty.fixed_lanes().filter(|_| op.is_reorderable(flags) && !rules.observes(out.plan(), recipe))
    else {
        return in_order(op, flags, terms, out);
    };
    let block = BLOCK_BITS / ty.bits().next_power_of_two().max(8);
    // Where taking a lane in twice does no harm, the shuffle needs no second source.
    let identity = identity.filter(|&bits| !op.is_idempotent() || bits == 0);
    let second = crate::lanes::constant(out, ty, [identity]);
    (0..count.next_power_of_two().ilog2()).map(|level| 1 << level).fold(terms, |x, distance| {
        // Where only whole blocks move cheaply, each is first filled with its last lane.
        let by_blocks = distance >= block && identity.is_some() && target.zips_records(2, ty);
        let earlier = |lane: u32| match distance < block {
            true => (lane % block >= distance).then(|| lane - distance),
            false if by_blocks => {
                (lane & distance != 0).then(|| lane / distance * distance - block + lane % block)
            }
            false => (lane & distance != 0).then(|| lane / distance * distance - 1),
        };
        let neutral = |lane| if identity.is_none() { lane } else { count + lane };
        let positions: Positions = (0..count).map(|lane| earlier(lane).or(Some(neutral(lane)))).collect();
        let last = |lane: u32| Some((lane | (block - 1)).min(count - 1));
        let source = if by_blocks { crate::lanes::pick(out, x, count, last) } else { x };
        let earlier = out.shuffle(source, second, &positions);
        out.binary_with(op, earlier, x, flags)
    })
}

fn in_order(op: Binary, flags: Flags, terms: Value, out: &mut Out<'_>) -> Value {
    let (ty, first) = (out.ty(terms), out.extract_at(terms, 0));
    fold_lanes(out, ty.lanes().expect("a vector"), [terms, first], |out, lane, [scanned, so_far]| {
        let (term, is_first) = (out.extract(terms, lane), out.compare_int(Predicate::Eq, lane, 0));
        let combined = out.binary_with(op, so_far, term, flags);
        let so_far = out.select(is_first, term, combined);
        [out.op(Op::Insert, ty, &[scanned, so_far, lane]), so_far]
    })[0]
}
