//! Computes integers in narrower lanes, where demanded bits or ranges show that nothing is lost.
//!
//! ```text
//! %a = zext %x to i32               %a = zext %x to i16
//! %p = mul %a, 77             =>    %p = mul %a, 77
//! %h = lshr %p, 8                   %h = lshr %p, 8
//! %y = trunc %h to i8               %y = trunc %h to i8
//! ```
//!
//! Each narrowed recipe leaves an extension in its old place. Narrowed users look through it, and
//! it dies unless a wide user remains.

use vplan_core::{Binary, Builder, Cast, Emit, Flags, Op, Operands, Plan, Recipe, Target, Type, Value};

use super::widths::{Kind, Widths, data_type, narrowed_op};
use super::{as_binary, supersede, vector_recipes};
use crate::cleanup::{remove_dead_recipes, share_recipes};
use crate::facts::Ranges;
use crate::fold::{fold_cast, resized};

pub(super) fn narrow_lanes(plan: &mut Plan, target: &dyn Target) {
    let is_resize = |recipe: &Recipe| Kind::of(plan, recipe) == Some(Kind::Resize);
    let has_resizes = plan.all_recipes().any(|(_, recipe)| is_resize(recipe));
    let mut ranges = Ranges::default();
    narrow_sources(plan, &mut ranges, target);
    if !has_resizes {
        return;
    }
    let recipes = vector_recipes(plan, |recipe| Kind::of(plan, recipe).is_some());
    let widths = Widths::choose(plan, &recipes, &mut ranges, target);
    let mut edits = Vec::new();
    for &value in &recipes {
        let width = widths[value];
        if width.chosen < data_type(plan, &plan[value]).bits() {
            let op = narrowed_op(plan, &mut ranges, value, width, width.chosen).expect("it was workable");
            let signed = !ranges.of(plan, value).fits(width.chosen, false);
            edits.push(Edit { value, op, bits: width.chosen, signed });
        }
    }
    if !edits.is_empty() {
        // The bits that nothing demands are about to change, and promises about them with them.
        let is_partial = |x: Value| widths.get(x).is_some_and(|width| width.demanded < plan.ty(x).bits());
        let sees_changes = |&user: &Value| plan[user].operands.iter().copied().any(is_partial);
        for user in recipes.iter().copied().filter(sees_changes).collect::<Vec<_>>() {
            plan.set_flags(user, plan[user].flags - Flags::POISONING);
        }
    }
    let phis: Vec<_> = edits.into_iter().filter_map(|edit| edit.apply(plan)).collect();
    for (phi, wide) in phis {
        for (from, value) in wide.incoming() {
            let bits = plan.ty(phi).bits();
            let value = resized(&mut Builder::at_end(plan, from), value, bits, false);
            plan.add_incoming(phi, from, value);
        }
    }
    recipes.iter().for_each(|&value| shorten_casts(plan, value));
    share_recipes(plan);
    remove_dead_recipes(plan, &[]);
}

/// One recipe's move to narrower lanes.
struct Edit {
    value: Value,
    op: Op,
    bits: u32,
    /// Whether the old value is the new one extended by its sign.
    signed: bool,
}

impl Edit {
    /// For a phi, returns the new one, which has no operands yet, and the old recipe.
    fn apply(self, plan: &mut Plan) -> Option<(Value, Recipe)> {
        let Self { value, op, bits, signed } = self;
        let wide = plan[value].clone();
        let ty = if wide.ty.is_bool() { wide.ty } else { wide.ty.with_element(Type::int(bits)) };
        let mut b = Builder::before(plan, value);
        let narrow = if op == Op::Phi {
            b.phi(ty, &[])
        } else {
            let mut cut = |&x: &Value| if b.ty(x).is_bool() { x } else { resized(&mut b, x, bits, false) };
            let operands: Operands = wide.operands.iter().map(&mut cut).collect();
            let mut narrow = wide.retyped(ty, &operands).with_flags(wide.flags - Flags::POISONING);
            narrow.op = op;
            if ty.is_bool() {
                plan.replace(value, narrow);
                return None;
            }
            let keeps_all =
                narrow.op == Op::Binary(Binary::And) && b.plan().as_signed(narrow.second()) == Some(-1);
            if keeps_all { narrow.first() } else { b.emit(narrow) }
        };
        let cast = Op::Cast(if signed { Cast::SExt } else { Cast::ZExt });
        let extension = Recipe::new(cast, wide.ty, &[narrow]).with_source(wide.source);
        if wide.op != Op::Phi {
            plan.replace(value, extension);
            return None;
        }
        let block = plan.block_of(value).expect("a phi stands in a block");
        let first_other = plan.recipes(block).find(|&x| plan[x].op != Op::Phi).expect("a block ends");
        plan.move_before(value, first_other);
        plan.replace(value, extension);
        Some((narrow, wide))
    }
}

/// Makes a cast of a cast one cast, or none.
fn shorten_casts(plan: &mut Plan, value: Value) {
    let is_resize = Kind::of(plan, &plan[value]) == Some(Kind::Resize);
    if is_resize && let Some(direct) = fold_cast(&plan[value].clone(), &mut Builder::before(plan, value)) {
        supersede(plan, value, direct);
    }
}

/// Drops each bound that a range makes idle, and gives 32-bit operands to the recipes that widen
/// for themselves: the addresses of gathers, and conversions to floats.
fn narrow_sources(plan: &mut Plan, ranges: &mut Ranges, target: &dyn Target) {
    use Binary::{SMax, SMin, UMax, UMin};
    let wanted = |recipe: &Recipe| {
        matches!(recipe.op, Op::PtrAdd(_) | Op::Cast(Cast::SiToFp | Cast::UiToFp))
            || matches!(recipe.op, Op::Binary(SMin | SMax | UMin | UMax) if recipe.mask.is_none())
    };
    for value in vector_recipes(plan, wanted) {
        if let Some((op, x, y)) = as_binary(plan, value) {
            let [low, high] = if matches!(op, SMin | UMin) { [x, y] } else { [y, x] };
            let signed = matches!(op, SMin | SMax);
            if ranges.read(plan, low, signed).high <= ranges.read(plan, high, signed).low {
                supersede(plan, value, x);
            }
            continue;
        }
        let mut recipe = plan[value].clone();
        let position = recipe.operands.len() - 1;
        let x = recipe.operands[position];
        let range = ranges.read(plan, x, recipe.op != Op::Cast(Cast::UiToFp));
        if let Op::Cast(cast) = &mut recipe.op {
            (*cast, recipe.flags) = (Cast::SiToFp, recipe.flags - Flags::NNEG);
        }
        let index = plan.ty(x).with_element(Type::I32);
        let is_wide = index.is_vector() && plan.ty(x).bits() >= 32;
        if is_wide && range.fits(32, true) && target.supports(&recipe.op, recipe.ty, index) {
            recipe.operands[position] = resized(&mut Builder::before(plan, value), x, 32, true);
            recipe.flags -= Flags::NUW;
            plan.replace(value, recipe);
        }
    }
}
