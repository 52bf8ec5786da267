//! Linear recurrences on integers: `h = k * h + x`, where `k` is invariant.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Flags, Op, PhiKind, Value, eval};

use super::cycle::Link;
use super::scan::{scan_by, scanned};
use super::{Carried, Carry, Cycle, NO_WRAP, Permits, Running};
use crate::lanes::last_of_all_lanes;
use crate::widen::VectorBody;

/// Only the last value matters, so each lane runs `h = k^vf * h + x` over its own share.
#[derive(Clone, Debug)]
pub(crate) struct Linear;

impl Carry for Linear {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        (!cycle.is_observed && is_linear(cycle, cycle.chain()?)).then_some(Self)
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Linear
    }

    fn permits(&self) -> Permits {
        Permits { header_mask: false, ..Permits::PARTIAL }
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let powers = powers(body, carried);
        let zero = body.int(body.ty(powers), 0);
        let (factor, first) = body.before_loop(|code| {
            let last = last_of_all_lanes(code);
            let factor = code.extract(powers, last);
            (code.spread(factor), code.op(Op::Insert, code.ty(zero), &[zero, start, last]))
        });
        let phi = body.header_phi(first, self.describe());
        let scaled = body.binary(Binary::Mul, phi, factor);
        let terms = body.links(carried, zero, NO_WRAP);
        let next = body.binary(Binary::Add, scaled, terms);
        body.pass_on(phi, next);
        Running::with(phi, powers)
    }

    /// Each lane is weighted by the power of `k` for the lanes behind it.
    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let weights = one_power_less(body, body.companion(carried.position));
        let weights = body.code.reverse(weights);
        let terms = body.binary(Binary::Mul, body.last_of(carried.position), weights);
        let zero = body.int(body.ty(start), 0);
        body.reduce(Binary::Add, zero, terms, Flags::empty())
    }
}

/// The loop uses the running value.
#[derive(Clone, Debug)]
pub(crate) struct LinearScan {
    /// Unless `x` is invariant, `k` is an odd constant, and this is its inverse.
    inverse: Option<u64>,
}

impl Carry for LinearScan {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let links = cycle.short_chain().filter(|links| is_linear(cycle, links))?;
        // A plain scan does a sum better.
        if cycle.accumulation().is_some_and(|(op, _)| op != Binary::Mul) {
            return None;
        } else if links.iter().flat_map(Link::terms).all(|term| cycle.is_invariant(term)) {
            return Some(Self { inverse: None });
        }
        // By how much each link multiplies the phi.
        let mut factors = FxHashMap::from_iter([(cycle.carried.phi, 1)]);
        for link in links {
            let Op::Binary(op) = link.recipe.op else { return None };
            let adds = matches!(op, Binary::Add | Binary::Sub);
            let factor = |x| factors.get(&x).copied().or(if adds { Some(0) } else { cycle.plan.as_const(x) });
            let [x, y] = link.recipe.unpack().map(factor);
            factors.insert(link.value, eval::binary(op, cycle.ty, Flags::empty(), x?, y?)?);
        }
        let k = *factors.get(&cycle.carried.next).filter(|&k| k % 2 == 1)?;
        // An odd number is its own inverse in three bits, and each of Newton's steps doubles them.
        let inverse = (0..5).fold(k, |x, _| x.wrapping_mul(2u64.wrapping_sub(k.wrapping_mul(x))));
        Some(Self { inverse: Some(inverse) })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Linear
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    /// After lane `j`, `h` is `k^(j+1) * total` plus the sum of `k^(j-m) * x[m]` up to `m = j`. That sum
    /// is a plain scan if `x` is invariant, or once each `x[m]` is divided by `k^(m+1)`.
    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        scan_by(body, carried, start, |body, total| {
            let (powers, ty) = (powers(body, carried), body.ty(total));
            let zero = body.int(ty, 0);
            let terms = body.links(carried, zero, NO_WRAP);
            let Some(inverse) = self.inverse else {
                let weights = one_power_less(body, powers);
                let weights = scanned(body, Binary::Add, weights);
                let sums = body.binary(Binary::Mul, terms, weights);
                let scaled = body.binary(Binary::Mul, total, powers);
                return body.binary(Binary::Add, scaled, sums);
            };
            let inverse = body.constant(ty, inverse);
            let inverses = scanned(body, Binary::Mul, inverse);
            let divided = body.binary(Binary::Mul, terms, inverses);
            let sums = scanned(body, Binary::Add, divided);
            let sums = body.binary(Binary::Add, total, sums);
            body.binary(Binary::Mul, sums, powers)
        })
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.in_last_lane(body.last_of(carried.position))
    }
}

fn is_linear(cycle: &Cycle<'_>, links: &[Link<'_>]) -> bool {
    links.iter().all(|link| match link.shape() {
        _ if link.recipe.mask.is_some() => false,
        (Op::Binary(Binary::Add | Binary::Sub), _) => true,
        (Op::Binary(Binary::Mul), [false, true]) | (Op::Binary(Binary::Mul | Binary::Shl), [true, false]) => {
            link.terms().all(|factor| cycle.is_invariant(factor))
        }
        _ => false,
    })
}

/// `k`, `k^2`, … in the lanes, computed before the loop.
fn powers(body: &mut VectorBody<'_, '_>, carried: &Carried) -> Value {
    let (scalar, ty) = (body.scalar, body.scalar.ty(carried.phi));
    body.before_loop(|code| {
        let (one, none) = (code.int(ty, 1), code.int(ty, 0));
        let mut factors = FxHashMap::from_iter([(carried.phi, one)]);
        for &link in &carried.links {
            let adds = matches!(scalar[link].op, Op::Binary(Binary::Add | Binary::Sub));
            let factor =
                scalar[link].map_inputs(|x| factors.get(&x).copied().unwrap_or(if adds { none } else { x }));
            factors.insert(link, code.emit(factor.with_flags(Flags::empty())));
        }
        let k = code.spread(factors[&carried.next]);
        scanned(code, Binary::Mul, k)
    })
}

/// `1`, `k`, `k^2`, …
fn one_power_less(body: &mut VectorBody<'_, '_>, powers: Value) -> Value {
    let ones = body.int(body.ty(powers), 1);
    body.op(Op::Splice, body.ty(powers), &[ones, powers])
}
