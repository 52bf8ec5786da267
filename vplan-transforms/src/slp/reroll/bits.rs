//! Packs the outcomes of one comparison on every field into the bits of an integer.
//!
//! ```text
//! %c0 = icmp ult %a0, %k    …    %c7 = icmp ult %a7, %k          %c = icmp ult %a, %k
//! %r = zext %c0 | zext %c1 << 1 | … | zext %c7 << 7        =>    %r = bitcast %c to <vf x i8>
//! ```

use vplan_core::{Binary, Builder, Cast, Emit, Feature, Op, Plan, Regrouping, Type, Value, ValueMap};

use crate::Context;
use crate::combine::{as_binary, operands_of, vector_recipes};
use crate::slp::collapse::collapsed;

/// An integer whose bits are zero but for these: each position, with the mask that it copies.
type Flagged = Vec<(u32, Value)>;

pub(super) fn pack_comparisons(plan: &mut Plan, context: &Context<'_>) {
    let target = context.target;
    // Only a host with masks of any length has them as bits.
    if !target.has(Feature::AnyVectorType) || target.scalable_bits().is_some() {
        return;
    }
    let mut known = ValueMap::new();
    let integers = vector_recipes(plan, |recipe| recipe.ty.is_int() && !recipe.ty.is_bool());
    for &value in &integers {
        let Some(mut bits) = flagged(plan, value, &known) else { continue };
        bits.sort_by_key(|&(position, _)| position);
        let is_sound = bits.windows(2).all(|pair| pair[0].0 < pair[1].0)
            && bits[bits.len() - 1].0 < plan.ty(value).bits();
        known.extend(is_sound.then_some((value, bits)));
    }
    // The longest chains come last, and each makes its shorter parts dead.
    let mut spent = ValueMap::new();
    for &value in integers.iter().rev().filter(|&&value| known.contains_key(value)) {
        let is_dead = plan.users(value).all(|user| spent.contains_key(user));
        if is_dead || pack(plan, value, &known[value], context.regrouping).is_some() {
            spent.insert(value, ());
        }
    }
}

fn flagged(plan: &Plan, value: Value, known: &ValueMap<Flagged>) -> Option<Flagged> {
    use Binary::*;
    let one_bit = |x| plan.as_const(x).filter(|bit| bit.is_power_of_two()).map(u64::ilog2);
    let bits_of = |x| if plan.as_const(x) == Some(0) { Some(Vec::new()) } else { known.get(x).cloned() };
    let bits = match (&plan[value].op, &plan[value].operands[..], as_binary(plan, value)) {
        (Op::Cast(Cast::ZExt), &[x], _) if plan.ty(x).is_bool() => vec![(0, x)],
        (Op::Cast(Cast::ZExt | Cast::Trunc), &[x], _) => bits_of(x)?,
        (Op::Select, &[mask, set, clear], _) if plan.ty(mask).is_vector() => {
            let added =
                [Or, Add].into_iter().find_map(|op| operands_of(plan, set, op)).filter(|&[x, _]| x == clear);
            let bit = added.map(|[_, bit]| bit).or((plan.as_const(clear) == Some(0)).then_some(set))?;
            [bits_of(clear)?, vec![(one_bit(bit)?, mask)]].concat()
        }
        (.., Some((Or | Add | Xor, x, y))) => [bits_of(x)?, bits_of(y)?].concat(),
        (.., Some((Shl, x, by))) => {
            let by = plan.as_const(by)?.min(64) as u32;
            bits_of(x)?.into_iter().map(|(position, mask)| (position + by, mask)).collect()
        }
        _ => return None,
    };
    (!bits.is_empty()).then_some(bits)
}

/// Replaces `value` if its `bits` fill the low bytes.
fn pack(plan: &mut Plan, value: Value, bits: &Flagged, weights: Regrouping) -> Option<()> {
    let (count, ty) = (bits.len() as u32, plan.ty(value));
    (count >= 8 && count.is_power_of_two() && bits[bits.len() - 1].0 == count - 1).then_some(())?;
    let order = plan.layout().byte_order;
    let masks: Vec<Value> = (0..count).map(|lane| bits[order.position(lane, count) as usize].1).collect();
    let mask = collapsed(plan, &masks, value, weights)?;
    let mut b = Builder::before(plan, value);
    let packed = b.bitcast(mask, ty.with_element(Type::int(count)));
    let packed = b.resize(packed, ty, false);
    plan.replace_all_uses(value, packed);
    Some(())
}
