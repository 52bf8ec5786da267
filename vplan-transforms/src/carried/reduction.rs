//! Reductions: `s = s op x`, where only the last value matters.

use vplan_core::{
    Binary, Emit, Flags, Lanes, Op, PhiKind, Predicate, Recipe, Type, Unary, Value, float_promises,
};

use super::cycle::{is_conditional, keeping_zeros};
use super::{Carried, Carry, Cycle, NO_WRAP, Permits, Running};
use crate::pattern::{Pattern, any, zext};
use crate::widen::VectorBody;

/// The order is free, so each lane keeps a partial result until after the loop.
#[derive(Clone, Debug)]
pub(crate) struct Reduction {
    op: Binary,
    flags: Flags,
}

impl Carry for Reduction {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let (op, flags) = cycle.accumulation().filter(|_| !cycle.is_observed)?;
        op.is_reorderable(flags).then_some(Self { op, flags })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Reduction(self.op)
    }

    fn permits(&self) -> Permits {
        Permits::PARTIAL
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let ty = body.ty(start);
        let each = match self.constant_start(body, carried) {
            Some(constant) => constant,
            None if self.op.is_idempotent() && ty.is_float() => start,
            None => body.identity(self.op, ty, self.flags),
        };
        Running::alone(in_each_lane(body, carried, each))
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let lanes = body.last_of(carried.position);
        if let Some(constant) = self.constant_start(body, carried) {
            let total = body.reduce(self.op, constant, lanes, self.flags);
            return body.binary(self.op, start, total);
        }
        // The first vector iteration may be abandoned before any link runs.
        let may_take_nothing = !body.analysis.exits.early.is_empty() || is_conditional(body.scalar, carried);
        if !may_take_nothing || !body.ty(start).is_float() {
            return body.reduce(self.op, start, lanes, self.flags);
        }
        let total = body.reduce(self.op, start, lanes, keeping_zeros(self.op, self.flags));

        // A start that the flags rule out survives only if no link runs, and is then the result.
        let flags = self.flags - float_promises(body.target);
        let is_ruled_out = match (flags.contains(Flags::NNAN), flags.contains(Flags::NINF)) {
            (false, false) => return total,
            (true, false) => body.compare(Predicate::FUno, start, start),
            (or_nan, true) => {
                let (size, infinity) =
                    (body.unary(Unary::FAbs, start), body.float(body.ty(start), f64::INFINITY));
                body.compare(if or_nan { Predicate::FUeq } else { Predicate::FOeq }, size, infinity)
            }
        };
        body.select(is_ruled_out, start, total)
    }
}

impl Reduction {
    /// The scalar loop's start, if it is a constant that each lane may take in again. Its range lets
    /// the lanes be narrow.
    fn constant_start(&self, body: &VectorBody<'_, '_>, carried: &Carried) -> Option<Value> {
        let is_constant = body.ty(carried.start).is_int() && body.plan().as_const(carried.start).is_some();
        (self.op.is_idempotent() && is_constant).then_some(carried.start)
    }
}

/// Lets each lane run the cycle over its own share of the iterations, and returns their phi.
pub(super) fn in_each_lane(body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
    let phi = body.splat_phi(start, carried.kind.describe());
    let next = body.links(carried, phi, NO_WRAP);
    let next = body.where_active(next, phi);
    body.pass_on(phi, next);
    phi
}

/// A chain of `reduce` recipes, whose running value stays a scalar.
#[derive(Clone, Debug)]
pub(crate) struct InLoopReduction {
    op: Binary,
    flags: Flags,
}

impl Carry for InLoopReduction {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let links = cycle.short_chain().filter(|_| !cycle.is_observed)?;
        let Op::Reduce(op) = cycle.plan[cycle.carried.next].op else { return None };
        let flags = links.iter().fold(Flags::FAST_MATH, |flags, link| flags & link.recipe.flags);
        links
            .iter()
            .all(|link| link.shape() == (&Op::Reduce(op), &[true, false]))
            .then_some(Self { op, flags })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::InLoopReduction(self.op)
    }

    fn permits(&self) -> Permits {
        Permits::PARTIAL
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let (&Self { op, flags }, scalar) = (self, body.scalar);
        let phi = body.header_phi(start, self.describe());
        let next = if carried.links.len() == 1 || op.is_reorderable(flags) {
            carried.links.iter().fold(phi, |running, &link| take_in(body, op, running, &scalar[link]))
        } else {
            // In order, all terms of one iteration come before those of the next.
            let ty = body.ty(start).with_lanes(Lanes::VF);
            let identity = body.identity(op, ty, flags);
            let terms = carried.links.iter().map(|&link| {
                let [_, term] = scalar[link].unpack();
                let term = body.vector(term);
                body.mask(scalar[link].mask).map_or(term, |mask| body.select(mask, term, identity))
            });
            let terms: Vec<Value> = terms.collect();
            let terms = body.op(Op::Interleave, ty.with_lanes(Lanes::VF.times(terms.len() as u32)), &terms);
            body.reduce(op, phi, terms, flags)
        };
        body.pass_on(phi, next);
        Running::alone(phi)
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.last_of(carried.position)
    }
}

/// One link of an in-loop chain. A sum of truth values, or of a constant under a mask, is a count.
fn take_in(body: &mut VectorBody<'_, '_>, op: Binary, running: Value, link: &Recipe) -> Value {
    let (scalar, [_, term], mask) = (body.scalar, link.unpack(), body.mask(link.mask));
    let counted = match zext(any).of(scalar, term).filter(|&flag| scalar.ty(flag).is_bool()) {
        _ if op != Binary::Add => None,
        Some(flag) => {
            let flag = body.vector(flag);
            body.nest_masks(mask, Some(flag)).zip(Some(1))
        }
        None => mask.zip(scalar.as_signed(term)),
    };
    let Some((lanes, each)) = counted else {
        let term = body.vector(term);
        let flags = if link.mask.is_some() { keeping_zeros(op, link.flags) } else { link.flags };
        return body.emit(link.retyped(link.ty, &[running, term]).with_mask(mask).with_flags(flags));
    };
    let count = body.op(Op::CountTrue, Type::I64, &[lanes]);
    let count = body.resize(count, link.ty, false);
    let total = body.binary_int(Binary::Mul, count, each);
    body.binary(Binary::Add, running, total)
}
