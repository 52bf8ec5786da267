//! Expands every operation that the target lacks, so that its host can emit the rest one for one.
//!
//! ```text
//! %r = reverse <4 x i32> %x          =>    %r = shuffle %x, poison, [3, 2, 1, 0]
//! %s = add %t, %r mask(%m)                 %a = select %m, %r, 0
//!                                          %s = add %t, %a
//! ```
//!
//! What an expansion emits is lowered in its turn, so each may use any simpler operation. The last
//! resort for a vector is one scalar copy a lane.

mod bitcast;
mod calls;
mod compress;
mod floats;
mod indexing;
mod integers;
mod masks;
mod packed;
mod partial;
mod per_lane;
mod rearrange;
mod reduce;
mod reload;
mod scan;
mod set_bits;
mod transposes;
mod zips;

use vplan_core::{AccessForm, Binary, Cast, Emit, Flags, Op, Plan, Recipe, ReduceForm, Target, Unary, Value};

pub(super) use self::per_lane::replicate;
use crate::cleanup::Cse;
use crate::copy::{Fixpoint, OldBlock, Out, Reducer, copy};
use crate::floats::FloatRules;
use crate::fold::Folding;
use crate::{Context, Pass, cleanup, lanes};

pub(crate) const LOWER: Pass = Pass::new("lower", "expands the operations that the target lacks", lower);

fn lower(plan: &mut Plan, context: &Context<'_>) {
    let has_lane_loops = plan.blocks().any(|block| plan.hints(block).replicate.is_some());
    if has_lane_loops || super::any_recipe(plan, |recipe| !stays(plan, recipe, context)) {
        let expansions = Fixpoint(Folding(FloatRules::of(context.target)).then(Lowering(context)));
        *plan = copy(plan, LaneLoops.then(expansions).then(Cse::new(plan)));
    }
    cleanup::remove_dead_recipes(plan, &[]);
    if reload::is_due(plan, context.target) {
        *plan = copy(plan, reload::Reload::default());
        cleanup::remove_dead_recipes(plan, &[]);
    }
    cleanup::hoist(plan);
}

/// Whether lowering is sure to leave `recipe` as it is. Most recipes, and many whole plans, stay.
fn stays(plan: &Plan, recipe: &Recipe, context: &Context<'_>) -> bool {
    use Binary::*;
    let target = context.target;
    let last = || recipe.operands.last().map_or(recipe.ty, |&last| plan.ty(last));
    let is_supported = || target.supports(&recipe.op, recipe.ty, last());
    match recipe.op {
        _ if recipe.mask.is_some() || recipe.flags.contains(Flags::REPLICATE) => false,
        Op::Phi | Op::Unary(Unary::Freeze) | Op::Shuffle(_) => true,
        // No scalar operation is simpler than these.
        Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr) | Op::PtrAdd(_) | Op::Select
            if !recipe.ty.is_vector() =>
        {
            true
        }
        Op::Cast(_) if !recipe.ty.is_vector() && !last().is_vector() => true,
        Op::Cast(Cast::Bitcast) if recipe.ty.is_bool() => false,
        Op::Binary(DotHalves | DotBytes) => false,
        Op::Binary(Add) if recipe.inputs().all(|term| matches!(plan[term].op, Op::Shuffle(_))) => false,
        Op::Load | Op::Store => !AccessForm::goes_by_lane(plan, recipe, target),
        Op::Extract | Op::Insert => recipe.operands.last().is_some_and(|&lane| plan.as_const(lane).is_some()),
        Op::Splat => !matches!(plan[recipe.first()].op, Op::Extract),
        Op::Select => !recipe.ty.is_bool() && is_supported(),
        Op::Cast(cast @ (Cast::Trunc | Cast::ZExt)) => {
            is_supported() && !target.prefers_shuffle(cast, recipe.ty, last())
        }
        Op::Reduce(op) if last().is_vector() => {
            let is_intrinsic =
                || context.reduce_with.is_none() && target.reduce_form(op, last()) == ReduceForm::Intrinsic;
            is_supported()
                && (last().is_bool() && last().fixed_lanes().is_some()
                    || op.is_reorderable(recipe.flags) && is_intrinsic())
        }
        Op::Unary(_) | Op::Binary(_) | Op::Ternary(_) | Op::Compare(_) | Op::Cast(_) | Op::PtrAdd(_) => {
            is_supported()
        }
        ref op => op.is_terminator(),
    }
}

/// Makes each replicate region an ordinary loop, which may have several blocks.
struct LaneLoops;

impl Reducer for LaneLoops {
    fn on_block(&mut self, _: OldBlock<'_>, out: &mut Out<'_>) {
        let block = out.block();
        let hints = out.plan_mut().hints_mut(block);
        hints.vectorized |= hints.replicate.take().is_some();
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lowering<'c>(pub(super) &'c Context<'c>);

impl Reducer for Lowering<'_> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let target = self.0.target;
        if stays(out.plan(), recipe, self.0)
            || lanes::lengths(out.plan(), recipe).any(|lanes| lanes.is_symbolic())
        {
            return None;
        }
        match recipe.op {
            _ if let Some(parts) = masks::split_odd(recipe, target, out) => Some(parts),
            Op::Load | Op::Store => access(recipe, self.0, out),
            Op::Opaque(ref opaque) => calls::call(recipe, opaque, out),
            _ if recipe.flags.contains(Flags::REPLICATE) && is_replicable(recipe, out) => {
                Some(per_lane::replicate(recipe, out))
            }
            Op::Binary(op) if recipe.mask.is_some() => masks::masked_binary(recipe, op, target, out),
            Op::Binary(Binary::DotHalves | Binary::DotBytes)
                if let Some(sums) = zips::dot(recipe, target, out) =>
            {
                Some(sums)
            }
            Op::Binary(Binary::Add) if let Some(sums) = zips::sum(recipe, target, out) => Some(sums),
            Op::Reduce(op) => reduce::finish(recipe, op, self.0, out),
            Op::Extract => indexing::extract(recipe, target, out),
            Op::Insert => indexing::insert(recipe, target, out),
            Op::Splat => rearrange::splat_of_lane(recipe, out),
            Op::Cast(cast) if let Some(shuffled) = rearrange::cast(recipe, cast, target, out) => {
                Some(shuffled)
            }
            Op::Cast(Cast::Bitcast) if let Some(mask) = masks::of_bitmap(recipe, target, out) => Some(mask),
            Op::Select if let Some(chosen) = masks::select_bits(recipe, out) => Some(chosen),
            Op::Compress if compress::registers(recipe.ty, target) > 1 => {
                Some(compress::compress(recipe, target, out))
            }
            Op::Part(_) | Op::Concat => rearrange::as_shuffle(recipe, out),
            _ if is_supported(recipe, target, out) => None,
            Op::Deinterleave(at) if let Some(field) = transposes::deinterleave(recipe, at, target, out) => {
                Some(field)
            }
            Op::Interleave if let Some(records) = transposes::interleave(recipe, target, out) => {
                Some(records)
            }
            Op::LaneMask => Some(masks::lane_mask(recipe, target, out)),
            Op::CountTrue => Some(masks::count_true(recipe, target, out)),
            Op::FirstTrue => Some(masks::first_true(recipe, target, out)),
            Op::Scan(op) => Some(scan::scan(recipe, op, target, out)),
            Op::Partial(term) => partial::partial(recipe, term, out),
            Op::Compress => Some(compress::compress(recipe, target, out)),
            Op::Permute => Some(indexing::permute(recipe, target, out)),
            Op::Cast(Cast::Bitcast) if out.ty(recipe.first()).lanes() != recipe.ty.lanes() => {
                bitcast::by_lane(recipe, out)
            }
            _ if recipe.op.is_lanewise() => arithmetic(recipe, target, out),
            _ => rearrange::as_shuffle(recipe, out),
        }
    }
}

fn is_supported(recipe: &Recipe, target: &dyn Target, out: &Out<'_>) -> bool {
    target.supports(&recipe.op, recipe.ty, recipe.operands.last().map_or(recipe.ty, |&last| out.ty(last)))
}

/// Whether each lane of a vector result can be had from the same operation on scalars.
fn is_replicable(recipe: &Recipe, out: &Out<'_>) -> bool {
    let last = recipe.operands.last().map(|&last| out.ty(last));
    recipe.op.is_lanewise() && recipe.ty.is_vector() && last.is_some_and(|ty| ty.lanes() == recipe.ty.lanes())
}

fn access(recipe: &Recipe, context: &Context<'_>, out: &mut Out<'_>) -> Option<Value> {
    let (target, (form, data)) = (context.target, AccessForm::of(out.plan(), recipe));
    if let Some(is_active) = AccessForm::uniform_mask(out.plan(), recipe) {
        let blank = (recipe.op == Op::Load).then(|| out.poison(data));
        let unmasked = recipe.clone().with_mask(None).with_flags(recipe.flags - Flags::PACKED);
        return Some(out.when(is_active, blank, |out| out.emit(unmasked)));
    } else if form == AccessForm::Packed {
        return packed::access(recipe, data, target, out);
    } else if AccessForm::row_length(out.plan(), recipe) > 1 {
        return per_lane::row_by_row(recipe, out);
    }
    AccessForm::goes_by_lane(out.plan(), recipe, target).then_some(())?;
    if AccessForm::may_store_by_bits(out.plan(), recipe, target)
        && let Some(stored) = set_bits::store(recipe, data, target, out)
    {
        return Some(stored);
    }
    let may_load_whole =
        context.read_ahead != Some(false) && AccessForm::may_load_whole(out.plan(), recipe, target);
    let whole = may_load_whole.then(|| per_lane::load_whole(recipe, out));
    Some(whole.flatten().unwrap_or_else(|| per_lane::replicate(recipe, out)))
}

fn arithmetic(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    integers::expand(recipe, target, out)
        .or_else(|| floats::expand(recipe, target, out))
        .or_else(|| is_replicable(recipe, out).then(|| per_lane::replicate(recipe, out)))
}
