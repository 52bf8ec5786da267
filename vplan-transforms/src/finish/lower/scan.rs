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

use vplan_core::{Binary, Emit, Flags, Op, Predicate, Recipe, Value};

use super::per_lane::fold_lanes;
use crate::copy::Out;
use crate::lanes::Positions;

const BLOCK_BITS: u32 = 128;

pub(super) fn scan(recipe: &Recipe, op: Binary, out: &mut Out<'_>) -> Value {
    let (ty, flags, terms) = (recipe.ty, recipe.flags & Flags::FAST_MATH, recipe.operands[0]);
    let identity = match op {
        Binary::FAdd if flags.contains(Flags::NSZ) => 0,
        _ => op.identity(ty, flags).expect("the operation of a scan reduces"),
    };
    let Some(count) = ty.fixed_lanes().filter(|_| op.is_reorderable(flags)) else {
        return in_order(op, flags, terms, out);
    };
    let (block, identity) = (BLOCK_BITS / ty.bits().next_power_of_two().max(8), out.constant(ty, identity));
    (0..count.next_power_of_two().ilog2()).map(|level| 1 << level).fold(terms, |x, distance| {
        let earlier = |lane: u32| match distance < block {
            true => (lane % block >= distance).then(|| lane - distance),
            false => (lane & distance != 0).then(|| lane / distance * distance - 1),
        };
        // Where taking a lane in twice does no harm, the shuffle needs no second source.
        let is_zero = out.plan().as_const(identity) == Some(0);
        let neutral = |lane| if op.is_idempotent() && !is_zero { lane } else { count + lane };
        let positions: Positions = (0..count).map(|lane| earlier(lane).or(Some(neutral(lane)))).collect();
        let earlier = out.shuffle(x, identity, &positions);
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
