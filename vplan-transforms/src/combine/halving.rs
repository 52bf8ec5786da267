//! Takes long records apart by halves. Each of `k` fields would otherwise pick from all `k`
//! registers, where halving takes `log2(k)` shuffles for each.
//!
//! ```text
//! %f0 = deinterleave %r, 0 of 8           %even = deinterleave %r, 0 of 2
//! %f2 = deinterleave %r, 2 of 8     =>    %quarter = deinterleave %even, 0 of 2
//! …                                       %f0 = deinterleave %quarter, 0 of 2
//! ```

use rustc_hash::FxHashMap;
use vplan_core::{Builder, Emit, Op, Plan, Target, Value};

use super::{supersede, vector_recipes};

pub(super) fn halve_records(plan: &mut Plan, target: &dyn Target) {
    // Machines with scalable vectors load records of up to eight fields by themselves.
    let most = if target.scalable_bits().is_some() { 8 } else { 4 };
    let mut fields = vector_recipes(plan, |recipe| matches!(recipe.op, Op::Deinterleave(_)));
    // A few fields of a record are better picked one by one.
    fields.retain(|&field| {
        let (count, used) = (fields_in_record(plan, field), plan.users(plan[field].first()).len());
        !target.zips_records(count, plan.ty(field))
            && count > most
            && count.is_power_of_two()
            && 2 * used > count as usize
    });
    let mut halves = FxHashMap::default();
    for field in fields {
        let Op::Deinterleave(position) = plan[field].op else { continue };
        let (records, block, levels) =
            (plan[field].first(), plan.block_of(field), fields_in_record(plan, field).ilog2());
        let mut b = Builder::before(plan, field);
        let picked = (0..levels).fold(records, |whole, level| {
            let half = position >> level & 1;
            *halves.entry((block, whole, half)).or_insert_with(|| {
                let ty = b.ty(whole);
                b.op(
                    Op::Deinterleave(half),
                    ty.with_lanes(ty.lanes().and_then(|all| all.divided(2))),
                    &[whole],
                )
            })
        });
        supersede(plan, field, picked);
    }
}

fn fields_in_record(plan: &Plan, field: Value) -> u32 {
    let lanes = plan.ty(plan[field].first()).lanes().zip(plan.ty(field).lanes());
    lanes.and_then(|(records, field)| records.ratio(field)).unwrap_or(1)
}
