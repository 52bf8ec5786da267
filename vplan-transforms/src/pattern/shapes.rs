//! The patterns of the operations.

use vplan_core::{Binary, Cast, Op, Plan, Predicate, Recipe, Unary, Value};

use super::{Pattern, Shape, exactly, shape};

/// Matches two operands, and if they `commute` tries them the other way round too.
#[inline]
fn pair<X, Y>(
    plan: &Plan,
    [left, right]: [Value; 2],
    (x, y): (impl Pattern<X>, impl Pattern<Y>),
    commute: bool,
) -> Option<(X, Y)> {
    let in_order = |left, right| Some((x.of(plan, left)?, y.of(plan, right)?));
    in_order(left, right).or_else(|| commute.then(|| in_order(right, left))?)
}

#[inline]
fn unmasked_binary(recipe: &Recipe) -> Option<Binary> {
    let Op::Binary(op) = recipe.op else { return None };
    recipe.mask.is_none().then_some(op)
}

/// The operation `op` on two operands.
#[inline]
pub fn binary<X, Y>(op: Binary, x: impl Pattern<X>, y: impl Pattern<Y>) -> impl Shape<(X, Y)> {
    shape(move |plan, recipe| {
        unmasked_binary(recipe).filter(|&found| found == op)?;
        pair(plan, recipe.unpack(), (x, y), op.is_commutative())
    })
}

/// Any operation on two operands, which it captures too.
#[inline]
pub fn any_binary<X, Y>(x: impl Pattern<X>, y: impl Pattern<Y>) -> impl Shape<(Binary, X, Y)> {
    shape(move |plan, recipe| {
        let op = unmasked_binary(recipe)?;
        pair(plan, recipe.unpack(), (x, y), op.is_commutative()).map(|(x, y)| (op, x, y))
    })
}

macro_rules! binaries {
    ($($name:ident: $op:ident),*) => {$(
        #[doc = concat!("[`Binary::", stringify!($op), "`].")]
        #[inline]
        pub fn $name<X, Y>(x: impl Pattern<X>, y: impl Pattern<Y>) -> impl Shape<(X, Y)> {
            binary(Binary::$op, x, y)
        }
    )*};
}

binaries!(add: Add, sub: Sub, mul: Mul, and: And, or: Or, xor: Xor, shl: Shl, lshr: LShr, ashr: AShr);

/// `x` with every bit flipped.
#[inline]
pub fn not<X>(x: impl Pattern<X>) -> impl Shape<X> {
    shape(move |plan, recipe| xor(x, exactly(-1)).of_recipe(plan, recipe).map(|(x, ())| x))
}

macro_rules! with_one_operand {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident: $ty:ty)?) => $op:pat $(if $guard:expr)?,)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name<X>($($parameter: $ty,)? x: impl Pattern<X>) -> impl Shape<X> {
            shape(move |plan, recipe| match recipe.op {
                $op $(if $guard)? => x.of(plan, recipe.first()),
                _ => None,
            })
        }
    )*};
}

with_one_operand! {
    /// The operation `op` on one operand.
    unary(op: Unary) => Op::Unary(found) if found == op,
    /// The conversion `op`.
    cast(op: Cast) => Op::Cast(found) if found == op,
    /// [`Cast::Trunc`].
    trunc() => Op::Cast(Cast::Trunc),
    /// [`Cast::ZExt`].
    zext() => Op::Cast(Cast::ZExt),
    /// [`Cast::SExt`].
    sext() => Op::Cast(Cast::SExt),
    /// [`Cast::Bitcast`].
    bitcast() => Op::Cast(Cast::Bitcast),
    /// A scalar in every lane.
    splat() => Op::Splat,
    /// A load from this address, masked or not.
    load() => Op::Load,
}

/// Any conversion, which it captures too.
#[inline]
pub fn any_cast<X>(x: impl Pattern<X>) -> impl Shape<(Cast, X)> {
    shape(move |plan, recipe| {
        let Op::Cast(cast) = recipe.op else { return None };
        Some((cast, x.of(plan, recipe.first())?))
    })
}

/// A `zext` or a `sext`. It captures whether it is the signed one too.
#[inline]
pub fn extended<X>(x: impl Pattern<X>) -> impl Shape<(X, bool)> {
    shape(move |plan, recipe| {
        let Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) = recipe.op else { return None };
        Some((x.of(plan, recipe.first())?, cast == Cast::SExt))
    })
}

/// A comparison. Where the operands match only the other way round, it captures the predicate
/// that holds for them in the order of the pattern.
#[inline]
pub fn compare<X, Y>(x: impl Pattern<X>, y: impl Pattern<Y>) -> impl Shape<(Predicate, X, Y)> {
    shape(move |plan, recipe| {
        let Op::Compare(predicate) = recipe.op else { return None };
        let [left, right] = recipe.unpack();
        let in_order = |operands| pair(plan, operands, (x, y), false);
        let swapped = || in_order([right, left]).map(|(x, y)| (predicate.swapped(), x, y));
        in_order([left, right]).map(|(x, y)| (predicate, x, y)).or_else(swapped)
    })
}

/// `x` where `condition` holds, and `y` elsewhere.
#[inline]
pub fn select<C, X, Y>(
    condition: impl Pattern<C>,
    x: impl Pattern<X>,
    y: impl Pattern<Y>,
) -> impl Shape<(C, X, Y)> {
    shape(move |plan, recipe| {
        let (Op::Select, &[test, if_true, if_false]) = (&recipe.op, &recipe.operands[..]) else {
            return None;
        };
        Some((condition.of(plan, test)?, x.of(plan, if_true)?, y.of(plan, if_false)?))
    })
}

/// A pointer plus an index. It captures the scale too.
#[inline]
pub fn ptr_add<P, I>(pointer: impl Pattern<P>, index: impl Pattern<I>) -> impl Shape<(P, I, u64)> {
    shape(move |plan, recipe| {
        let Op::PtrAdd(scale) = recipe.op else { return None };
        pair(plan, recipe.unpack(), (pointer, index), false).map(|(pointer, index)| (pointer, index, scale))
    })
}

/// One lane of a vector.
#[inline]
pub fn extract<V, L>(vector: impl Pattern<V>, lane: impl Pattern<L>) -> impl Shape<(V, L)> {
    shape(move |plan, recipe| {
        matches!(recipe.op, Op::Extract).then(|| pair(plan, recipe.unpack(), (vector, lane), false))?
    })
}

/// One field of each record in a vector. It captures the number of the field too.
#[inline]
pub fn deinterleave<X>(records: impl Pattern<X>) -> impl Shape<(X, u32)> {
    shape(move |plan, recipe| {
        let Op::Deinterleave(field) = recipe.op else { return None };
        Some((records.of(plan, recipe.first())?, field))
    })
}

/// A reduction of all lanes of `x` into `start`. It captures the operation too.
#[inline]
pub fn reduce<S, X>(start: impl Pattern<S>, x: impl Pattern<X>) -> impl Shape<(Binary, S, X)> {
    shape(move |plan, recipe| {
        let (&Op::Reduce(op), None) = (&recipe.op, recipe.mask) else { return None };
        pair(plan, recipe.unpack(), (start, x), false).map(|(start, x)| (op, start, x))
    })
}
