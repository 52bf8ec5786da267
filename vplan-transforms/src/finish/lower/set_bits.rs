//! Stores the active lanes in a loop over the set bits of their mask.
//!
//! ```text
//! store %p, <32 x i8> %x mask(%m)    =>    if (all %m) store %p, %x
//!                                          else for each %k in %m: store %p + %k, (extract %x, %k)
//! ```
//!
//! That takes a few instructions for each active lane and one guess in all, where a branch for each lane
//! takes a guess each. Only in little-endian order is the lowest bit of a mask its first lane.

use vplan_core::{Binary, Emit, Predicate, Recipe, Target, Type, Unary, Value};

use super::per_lane::scalar_copy;
use crate::copy::Out;
use crate::finish::split;
use crate::floats::FloatRules;

/// The fewest lanes for which the loop is better than a branch for each.
const LEAST_LANES: u32 = 16;

pub(super) fn store(recipe: &Recipe, data: Type, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (mask, count) = (recipe.mask?, data.fixed_lanes().filter(|&count| count >= LEAST_LANES)?);
    // The host takes a lane through memory, where it puts the whole vector each time.
    let registers = count * data.bits() / target.vector_bits().max(LEAST_LANES * data.bits());
    if let Some(parts) = split::split(recipe, registers.max(1), FloatRules::of(target), out) {
        return Some(parts);
    }
    (count <= 64 && count.is_power_of_two()).then_some(())?;
    let bits = out.bitcast(mask, Type::int(count));
    let (is_full, is_partial) =
        (out.compare_int(Predicate::Eq, bits, -1), out.compare_int(Predicate::Ne, bits, -1));
    out.when(is_full, None, |out| out.emit(recipe.clone().with_mask(None)));
    out.when(is_partial, None, |out| {
        for_each(out, bits, [], |out, lane, []| {
            scalar_copy(recipe, lane, out);
            []
        })
    });
    Some(out.nothing())
}

/// Emits `step` for each set bit of the integer `bits`, lowest first. It gets the bit's number, as an
/// `i64`, and what the step before it gave.
pub(super) fn for_each<const N: usize>(
    out: &mut Out<'_>,
    bits: Value,
    start: [Value; N],
    step: impl FnOnce(&mut Out<'_>, Value, [Value; N]) -> [Value; N],
) -> Value {
    let bits = out.resize(bits, Type::I64, false);
    let any = out.compare_int(Predicate::Ne, bits, 0);
    out.when(any, None, |out| {
        let (before, header, after) = (out.block(), out.add_block("bits"), out.add_block("bits.end"));
        out.plan_mut().hints_mut(header).vectorized = true;
        out.jump(header);
        out.switch_to(header);
        let left = out.phi(Type::I64, &[(before, bits)]);
        let phis = start.map(|start| out.phi(out.ty(start), &[(before, start)]));
        let lane = out.unary(Unary::Cttz, left);
        let results = step(out, lane, phis);
        let less = out.binary_int(Binary::Add, left, -1);
        let (rest, latch) = (out.binary(Binary::And, left, less), out.block());
        for (phi, result) in [(left, rest)].into_iter().chain(phis.into_iter().zip(results)) {
            out.plan_mut().add_incoming(phi, latch, result);
        }
        let goes_on = out.compare_int(Predicate::Ne, rest, 0);
        out.fork(goes_on, header, after);
        out.switch_to(after);
        out.nothing()
    });
    out.nothing()
}
