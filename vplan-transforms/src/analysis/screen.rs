//! The quick look that turns hopeless loops away before any work is spent on them.

use vplan_core::analysis::{LoopId, Loops};
use vplan_core::{Binary, Cast, Effects, Flags, Op, Plan, Reason, Refusal, Value, ValueSet};

use super::flat::{MAX_HEIGHT, height};

/// The most recipes in a loop.
const MAX_RECIPES: usize = 20_000;

/// The most pairs of a store and another access, each of which must be told apart.
const MAX_ACCESS_PAIRS: usize = 1 << 20;

/// How far an address is followed to a load.
const MAX_ADDRESS_DEPTH: u32 = 6;

/// Refuses a loop for what a single look at each recipe shows.
pub fn screen(plan: &Plan, loops: &Loops, id: LoopId) -> Result<(), Refusal> {
    if height(loops, id) > MAX_HEIGHT {
        return Err(Reason::OtherLoopChosen.into());
    }
    let (mut recipes, mut accesses, mut stores, mut reader, mut chaser) = (0, 0, 0, None, None);
    let is_inside = |value| plan.block_of(value).is_some_and(|block| loops.contains(id, block));
    for value in plan.recipes_in(&loops[id].blocks) {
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
        if chaser.is_none() && recipe.flags.contains(Flags::MAY_TRAP) {
            chaser = is_chased(plan, recipe.address(), &is_inside, MAX_ADDRESS_DEPTH).then_some(value);
        }
        recipes += 1;
        accesses += usize::from(recipe.is_access());
        stores += usize::from(recipe.writes_memory());
        if recipes > MAX_RECIPES || accesses * stores > MAX_ACCESS_PAIRS {
            return Err(Reason::TooLarge.into());
        }
    }
    reader.filter(|_| stores > 0).map_or(Ok(()), |reader| Err(Reason::OpaqueEffects.at(reader)))?;
    chaser.map_or(Ok(()), |access| Err(Reason::MayTrap.at(access)))
}

/// Whether the loop has an exit that tests what it loads, and stores only on its way to a call, if at all.
pub fn is_search(plan: &Plan, loops: &Loops, id: LoopId) -> bool {
    let mut loaded = ValueSet::new(plan);
    let calls = |block| plan.recipes(block).any(|value| matches!(plan[value].op, Op::Opaque(_)));
    for &block in loops[id].blocks.iter().filter(|&&block| !calls(block)) {
        for value in plan.recipes(block) {
            let recipe = &plan[value];
            if recipe.op == Op::Store {
                return false;
            }
            if recipe.op == Op::Load || recipe.inputs().any(|input| loaded.contains(input)) {
                loaded.insert(value);
            }
        }
    }
    loops.exits(plan, id).iter().filter_map(|&(from, _)| plan.terminator(from)).any(|it| loaded.contains(it))
}

/// Whether `address` moves with a whole word that the loop loads, by a load that may trap. No guard
/// can load that ahead, so none can bound the address. Most loops in a sandbox are like this.
fn is_chased(plan: &Plan, address: Value, is_inside: &impl Fn(Value) -> bool, depth: u32) -> bool {
    let recipe = &plan[address];
    match recipe.op {
        _ if depth == 0 || !is_inside(address) => false,
        Op::Load => recipe.flags.contains(Flags::MAY_TRAP) && plan.layout().bits(recipe.ty) >= 32,
        Op::PtrAdd(_)
        | Op::Binary(Binary::Add | Binary::Shl | Binary::Mul)
        | Op::Cast(Cast::ZExt)
        | Op::Phi => recipe.operands.iter().take(2).any(|&part| is_chased(plan, part, is_inside, depth - 1)),
        _ => false,
    }
}
