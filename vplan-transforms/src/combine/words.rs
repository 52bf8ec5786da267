//! Treats neighbouring narrow fields as the bits of a word, where they are worked on in lanes that wide.
//! Shifts then stand for the shuffles that would take the records apart and extend their fields.
//!
//! ```text
//! %lo = zext (deinterleave %r, 0 of 2)          %words = bitcast %r to <vf x i16>
//! %hi = zext (deinterleave %r, 1 of 2)    =>    %lo = and %words, 255
//!                                               %hi = lshr %words, 8
//!
//! %r = interleave (trunc %lo), (trunc %hi)  =>  %r = select [1, 0, …], (bitcast %lo), (bitcast (shl %hi, 8))
//! ```

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use vplan_core::{Binary, Builder, Cast, Emit, Op, Plan, Recipe, Target, Type, Unary, Value};

use super::{supersede, vector_recipes};
use crate::cleanup::{remove_dead_recipes, share_recipes};
use crate::pattern::{Pattern, any, trunc};

/// The most bits in a word. Few machines shift longer lanes by their sign.
const MAX_BITS: u32 = 32;

pub(super) fn shift_fields(plan: &mut Plan, target: &dyn Target) {
    // Machines with scalable vectors load and store records by themselves.
    if target.scalable_bits().is_some() {
        return;
    }
    let is_move = |recipe: &Recipe| {
        matches!(recipe.op, Op::Deinterleave(_) | Op::Interleave)
            && recipe.ty.is_int()
            && matches!(recipe.ty.bits(), 8 | 16)
    };
    let (moves, stamp) = (vector_recipes(plan, is_move), plan.stamp());
    let (joined, fields): (Vec<_>, Vec<_>) = moves.into_iter().partition(|&it| plan[it].op == Op::Interleave);
    let sources: IndexSet<Value, FxBuildHasher> = fields.iter().map(|&field| plan[field].first()).collect();
    sources.into_iter().for_each(|records| _ = take_apart(plan, records));
    joined.into_iter().for_each(|records| _ = put_together(plan, records));
    if plan.stamp() != stamp {
        share_recipes(plan);
        remove_dead_recipes(plan, &[]);
    }
}

/// How many of a record's `count` fields of `bits` bits go in a word, if they are worked on in `wide` bits.
fn fields_in_word(count: u32, bits: u32, wide: u32) -> Option<u32> {
    let most = (wide.min(MAX_BITS) / bits).checked_ilog2()?;
    Some(1 << most.min(count.trailing_zeros())).filter(|&each| each > 1)
}

/// Whether `user` makes something wider of a field, and if so whether by its sign.
fn widens(user: &Recipe) -> Option<bool> {
    match user.op {
        Op::Cast(Cast::SExt | Cast::SiToFp) => Some(true),
        Op::Cast(Cast::ZExt | Cast::UiToFp) => Some(false),
        _ => None,
    }
}

fn take_apart(plan: &mut Plan, records: Value) -> Option<()> {
    let fields: Vec<Value> =
        plan.users(records).filter(|&it| matches!(plan[it].op, Op::Deinterleave(_))).collect();
    let (whole, ty) = (plan.ty(records), plan.ty(*fields.first()?));
    let (count, bits) = (whole.lanes()?.ratio(ty.lanes()?)?, ty.bits());
    let users = || fields.iter().flat_map(|&field| plan.users(field)).map(|user| &plan[user]);
    let wide = users().filter(|user| widens(user).is_some()).map(|user| user.ty.bits()).min()?;
    let each = fields_in_word(count, bits, wide)?;
    // A field that is also needed narrow is cut from its word, which takes shuffles again.
    let narrow = fields.iter().filter(|&&field| plan.users(field).any(|user| widens(&plan[user]).is_none()));
    (2 * narrow.count() < fields.len() && fields.iter().all(|&field| plan.ty(field) == ty)).then_some(())?;

    let word = ty.with_element(Type::int(each * bits));
    let all = word.with_lanes(whole.lanes()?.divided(each)?);
    for field in fields {
        let Op::Deinterleave(at) = plan[field].op else { continue };
        let below = i64::from(plan.layout().byte_order.position(at % each, each) * bits);
        let (rest, mut b) = (i64::from(word.bits() - bits), Builder::before(plan, field));
        // A field that is poison must not spoil the others in its word.
        let words = b.unary(Unary::Freeze, records);
        let words = b.bitcast(words, all);
        let own = if all == word { words } else { b.op(Op::Deinterleave(at / each), word, &[words]) };
        let top = shifted(&mut b, Binary::Shl, own, rest - below);
        let signed = b.binary_int(Binary::AShr, top, rest);
        let low = shifted(&mut b, Binary::LShr, own, below);
        let unsigned = if below == rest { low } else { b.binary_int(Binary::And, low, (1 << bits) - 1) };
        let narrow = b.resize(low, ty, false);
        for user in plan.users(field).collect::<Vec<_>>() {
            let Some(by_sign) = widens(&plan[user]) else { continue };
            let (to, extended) = (plan.ty(user), if by_sign { signed } else { unsigned });
            let mut b = Builder::before(plan, user);
            let result = if to.is_int() {
                b.resize(extended, to, by_sign)
            } else {
                b.cast(Cast::SiToFp, extended, to)
            };
            plan.replace_all_uses(user, result);
        }
        supersede(plan, field, narrow);
    }
    Some(())
}

/// The fields are blended as narrow lanes, so that one which is poison spoils no other.
fn put_together(plan: &mut Plan, records: Value) -> Option<()> {
    let (whole, fields) = (plan.ty(records), plan[records].operands.clone());
    let is_stored = plan.users(records).all(|user| plan[user].stored() == Some(records));
    let is_fixed = |field: Value| plan[field].op.is_constant();
    let source = |field: Value| if is_fixed(field) { Some(field) } else { trunc(any).of(plan, field) };
    let sources: Vec<Value> = fields.iter().map(|&field| source(field)).collect::<Option<_>>()?;
    let wide =
        sources.iter().filter(|&&source| !is_fixed(source)).map(|&source| plan.ty(source).bits()).min()?;
    // A saturating pack does a clamp's work too.
    let is_clamp = |&source: &Value| matches!(plan[source].op, Op::Binary(Binary::SMin | Binary::SMax));
    (!sources.iter().all(is_clamp)).then_some(())?;
    let (ty, order) = (plan.ty(fields[0]), plan.layout().byte_order);
    let each = fields_in_word(fields.len() as u32, ty.bits(), wide).filter(|_| is_stored)?;
    let word = ty.with_element(Type::int(each * ty.bits()));
    let (parts, all) = (ty.with_lanes(ty.lanes()?.checked_times(each)?), whole.lanes()?.divided(each)?);

    let mut b = Builder::before(plan, records);
    let mut words = Vec::new();
    for sources in sources.chunks(each as usize) {
        let mut blended = None;
        for (at, &source) in (0..).zip(sources) {
            let own = b.resize(source, word, false);
            let own = shifted(&mut b, Binary::Shl, own, (order.position(at, each) * ty.bits()).into());
            let own = b.bitcast(own, parts);
            let is_own: Vec<Value> =
                (0..each).map(|other| b.constant(ty.mask(), (other == at).into())).collect();
            let is_own = b.op(Op::Interleave, parts.mask(), &is_own);
            blended = Some(blended.map_or(own, |others| b.select(is_own, own, others)));
        }
        words.extend(blended);
    }
    let result = match words[..] {
        [only] => only,
        _ => {
            // Whole words are moved, and one that is partly poison would be wholly so.
            let frozen: Vec<Value> = words.iter().map(|&it| b.unary(Unary::Freeze, it)).collect();
            let words: Vec<Value> = frozen.iter().map(|&it| b.bitcast(it, word)).collect();
            let woven = b.op(Op::Interleave, word.with_lanes(all), &words);
            b.bitcast(woven, whole)
        }
    };
    supersede(plan, records, result);
    Some(())
}

fn shifted(b: &mut Builder<'_>, shift: Binary, x: Value, by: i64) -> Value {
    if by == 0 { x } else { b.binary_int(shift, x, by) }
}
