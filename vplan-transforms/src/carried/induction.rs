//! Inductions: `i += step`, where the step is invariant.

use smallvec::SmallVec;
use vplan_core::{Binary, Cast, Emit, Flags, Lanes, PhiKind, Predicate, Recipe, Type, Value};

use super::{Carried, Carry, Cycle, Permits, Running};
use crate::analysis::polynomial::AddRec;
use crate::widen::{Expander, VectorBody};

/// An integer or an address. Scalar evolution recognises it, and it needs no state.
#[derive(Clone, Debug)]
pub(crate) struct Induction(pub(super) AddRec);

impl Carry for Induction {
    fn describe(&self) -> PhiKind {
        PhiKind::Induction
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    fn needs(&self, _: &Carried) -> SmallVec<[Value; 2]> {
        SmallVec::new()
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Option<Running> {
        body.recipe(carried.phi);
        None
    }

    fn finish(&self, _: &mut VectorBody<'_, '_>, _: &Carried, start: Value) -> Value {
        start
    }

    fn scalar_value(&self, code: &mut Expander<'_>, carried: &Carried, _: Value, index: Value) -> Value {
        code.add_rec(&self.0, code.ty(carried.start), index)
    }
}

/// Gives a value that is an add-recurrence its lanes. An integer gets a vector phi of its own.
pub(crate) fn widen_induction(body: &mut VectorBody<'_, '_>, value: Value, add_rec: &AddRec) -> Value {
    let ty = body.scalar.ty(value);
    let lanes_at = |code: &mut Expander<'_>, index| {
        let first = code.add_rec(add_rec, ty, index);
        let first = code.spread(first);
        let steps = code.step_vector(if ty.is_ptr() { Type::I64 } else { ty });
        code.advance(first, &add_rec.step, steps, &[])
    };
    if body.analysis.demand.is_uniform(value) {
        return body.code.add_rec(add_rec, ty, body.index);
    } else if ty.is_ptr() {
        return lanes_at(body.code, body.index);
    }
    let first = body.start.index;
    let [start, stride] = body.before_loop(|code| {
        let (zero, width) = (code.int(ty, 0), code.lane_count(Lanes::VF, Type::I64));
        let stride = code.advance(zero, &add_rec.step, width, &[]);
        [lanes_at(code, first), code.spread(stride)]
    });
    let phi = body.header_phi(start, PhiKind::Induction);
    let next = body.binary(Binary::Add, phi, stride);
    body.pass_on(phi, next);
    phi
}

/// A float, whose steps may be reassociated.
#[derive(Clone, Debug)]
pub(crate) struct FloatInduction {
    step: Value,
}

impl Carry for FloatInduction {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let [link] = cycle.chain().filter(|_| cycle.is_observed)? else { return None };
        let step = link.reducing().filter(|it| it.op == Binary::FAdd && cycle.is_invariant(it.term))?.term;
        (link.recipe.flags.contains(Flags::REASSOC) && link.recipe.mask.is_none()).then_some(Self { step })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Induction
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    fn needs(&self, _: &Carried) -> SmallVec<[Value; 2]> {
        SmallVec::new()
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let (link, steps) = (&body.scalar[carried.next], body.vector(self.step));
        let first = body.before_loop(|code| {
            let (start, counts) = (code.spread(start), code.step_vector(Type::I32));
            stepped_or_not(code, link, start, steps, counts)
        });
        let phi = body.header_phi(first, self.describe());
        body.links(carried, phi, Flags::empty());
        let width = body.lane_count(Lanes::VF, Type::I32);
        let width = body.code.spread(width);
        let next = stepped(body.code, link, phi, steps, width);
        body.pass_on(phi, next);
        Running::alone(phi)
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let done = body.iterations_done();
        stepped_or_not(body.code, &body.scalar[carried.next], start, self.step, done)
    }
}

/// `start` after `count` applications of `link`, which adds or subtracts `step`.
fn stepped(code: &mut Expander<'_>, link: &Recipe, start: Value, step: Value, count: Value) -> Value {
    let flags = link.flags - Flags::POISONING;
    let count = code.cast(Cast::SiToFp, count, link.ty);
    let distance = code.binary_with(Binary::FMul, count, step, flags);
    code.emit(link.retyped(code.ty(start), &[start, distance]).with_flags(flags))
}

/// The same for a `count` that may be 0, which times an infinite step is a NaN.
fn stepped_or_not(code: &mut Expander<'_>, link: &Recipe, start: Value, step: Value, count: Value) -> Value {
    let moved = stepped(code, link, start, step, count);
    let stays = code.compare_int(Predicate::Eq, count, 0);
    code.select(stays, start, moved)
}
