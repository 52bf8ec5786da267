//! How much memory a loop walks through.

use smallvec::SmallVec;
use vplan_core::{AccessForm, Binary, Block, Op, Value};

use crate::price::Motion;
use crate::region::Survey;

/// The bytes in a line of the cache. A longer step brings in no more.
const LINE: u64 = 64;
/// The most operations through which a step is followed.
const MAX_DEPTH: u32 = 6;

/// The bytes that an iteration of the loop with this header brings into the cache. The survey must
/// have seen the loop.
pub(crate) fn traffic(survey: &Survey<'_>, header: Block) -> f32 {
    let (plan, id) = (survey.plan, survey.loops.headed_by(header).expect("the block heads a loop"));
    let recipes = survey.loops[id].blocks.iter().flat_map(|&block| plan.recipes(block));
    let mut arrays: SmallVec<[(Value, f32); 8]> = SmallVec::new();
    for access in recipes.map(|value| &plan[value]).filter(|recipe| recipe.is_access()) {
        let address = access.address();
        if survey.pricer.motion(address) != Motion::Stepping {
            continue;
        }
        let size = plan.layout().bytes(AccessForm::of(plan, access).1).into();
        let bytes = stride(survey, address).unwrap_or(size).clamp(1, LINE) as f32;
        let base = base(survey, address);
        match arrays.iter_mut().find(|(known, _)| *known == base) {
            Some((_, most)) => *most = most.max(bytes),
            None => arrays.push((base, bytes)),
        }
    }
    arrays.iter().map(|(_, bytes)| bytes).sum()
}

/// The bytes by which `address` moves in an iteration, in either direction, if that is plain to see.
pub(crate) fn stride(survey: &Survey<'_>, address: Value) -> Option<u64> {
    step(survey, address, MAX_DEPTH)
}

/// The pointer from which the loop's offsets lead to `address`.
fn base(survey: &Survey<'_>, mut address: Value) -> Value {
    while matches!(survey.plan[address].op, Op::PtrAdd(_))
        && survey.pricer.motion(address) == Motion::Stepping
    {
        address = survey.plan[address].first();
    }
    address
}

/// How far `value` moves in an iteration, in either direction, if that is plain to see.
fn step(survey: &Survey<'_>, value: Value, depth: u32) -> Option<u64> {
    let (plan, recipe) = (survey.plan, &survey.plan[value]);
    if survey.pricer.motion(value) <= Motion::Fixed {
        return Some(0);
    }
    let of = |position: usize| step(survey, recipe.operands[position], depth.checked_sub(1)?);
    let magnitude = |constant: Value| {
        let bits = plan.as_const(constant)?;
        Some(bits.min(vplan_core::truncate(bits.wrapping_neg(), plan.ty(constant).bits())))
    };
    match recipe.op {
        Op::Phi => {
            let next = recipe
                .operands
                .iter()
                .map(|&next| &plan[next])
                .find(|next| next.operands.first() == Some(&value))?;
            magnitude(*next.operands.get(1)?)?.checked_mul(if let Op::PtrAdd(scale) = next.op {
                scale
            } else {
                1
            })
        }
        Op::PtrAdd(scale) => of(0)?.checked_add(of(1)?.checked_mul(scale)?),
        Op::Binary(Binary::Mul) => of(0)?.checked_mul(magnitude(recipe.second())?),
        Op::Binary(Binary::Shl) => of(0)?.checked_shl(magnitude(recipe.second())?.try_into().ok()?),
        Op::Binary(_) => of(0)?.checked_add(of(1)?),
        Op::Cast(_) => of(0),
        _ => None,
    }
}
