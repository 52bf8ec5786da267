//! The quick look that turns hopeless loops away before any work is spent on them.

use vplan_core::analysis::{LoopId, Loops};
use vplan_core::{Effects, Op, Plan, Reason, Refusal};

use super::flat::{MAX_HEIGHT, height};

/// The most recipes in a loop.
const MAX_RECIPES: usize = 20_000;

/// The most pairs of a store and another access, each of which must be told apart.
const MAX_ACCESS_PAIRS: usize = 1 << 20;

/// Refuses a loop for what a single look at each recipe shows.
pub fn screen(plan: &Plan, loops: &Loops, id: LoopId) -> Result<(), Refusal> {
    if height(loops, id) > MAX_HEIGHT {
        return Err(Reason::OtherLoopChosen.into());
    }
    let (mut recipes, mut accesses, mut stores, mut reader) = (0, 0, 0, None);
    for value in loops[id].blocks.iter().flat_map(|&block| plan.recipes(block)) {
        let recipe = &plan[value];
        for ty in recipe.inputs().map(|input| plan.ty(input)).chain([recipe.ty]) {
            if ty.is_vector() {
                return Err(Reason::AlreadyVector.at(value));
            } else if ty.is_opaque() {
                return Err(Reason::UnsupportedType.at(value));
            }
        }
        match &recipe.op {
            Op::Opaque(opaque) if opaque.effects == Effects::Any => {
                return Err(Reason::OpaqueEffects.at(value));
            }
            Op::Opaque(opaque) if opaque.effects == Effects::Reads => reader = Some(value),
            Op::LaneMask | Op::CountTrue | Op::FirstTrue => return Err(Reason::AlreadyVector.at(value)),
            _ => {}
        }
        recipes += 1;
        accesses += usize::from(recipe.is_access());
        stores += usize::from(recipe.writes_memory());
        if recipes > MAX_RECIPES || accesses * stores > MAX_ACCESS_PAIRS {
            return Err(Reason::TooLarge.into());
        }
    }
    reader.filter(|_| stores > 0).map_or(Ok(()), |reader| Err(Reason::OpaqueEffects.at(reader)))
}
