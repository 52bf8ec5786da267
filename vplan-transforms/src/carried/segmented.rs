//! Sums that start over under a condition: `s = c ? v : s + x`.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::{Binary, Emit, Lanes, Op, PhiKind, Predicate, Type, Value};

use super::scan::{scan_by, scanned};
use super::{Carried, Carry, Cycle, Permits, Running};
use crate::facts::Range;
use crate::widen::VectorBody;

/// The most that one link of a streak adds.
const MAX_STEP: i128 = 255;

/// Covers what an iteration of a streak adds, which is below 32 links × 256 = 2^13. The sum over
/// even 2^16 lanes then stays below 2^30, whatever the frozen lanes hold.
const STEP_MASK: i64 = (1 << 14) - 1;

/// `v` is one invariant, and `x` is small and not negative.
#[derive(Clone, Debug)]
pub(crate) struct Streak {
    restart: Value,
}

impl Carry for Streak {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let restarts = restarts(cycle).filter(|_| cycle.ty.is_int() && cycle.ty.bits() >= 32)?;
        let restart = restarts[0];
        // Nothing is added after a start in the same iteration.
        let mut has_started = false;
        for link in &cycle.links {
            match link.shape() {
                (Op::Select, [_, true, true]) => {}
                (Op::Select, _) => has_started = true,
                _ if has_started => return None,
                _ => Range::of(cycle.plan, link.terms().next()?).is_within(0, MAX_STEP).then_some(())?,
            }
        }
        (cycle.is_invariant(restart) && restarts.iter().all(|&other| other == restart))
            .then_some(Self { restart })
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Scan(Binary::Add)
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    /// The sums of the lanes' terms never fall, so the greatest of those in lanes that start over is
    /// the latest. What was added since is the difference.
    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        scan_by(body, carried, start, |body, total| {
            let ty = Type::I32.with_lanes(Lanes::VF);
            let zero = body.int(ty, 0);
            let (added, starts_over) = effect(body, carried, ty, |_, _, added| added);
            let added = body.binary_int(Binary::And, added, STEP_MASK);
            let sums = scanned(body, Binary::Add, added);
            let marks = body.binary_int(Binary::Add, sums, 1);
            let marks_of_starts = body.select(starts_over, marks, zero);
            let latest = scanned(body, Binary::UMax, marks_of_starts);
            let has_started = body.compare_int(Predicate::Ne, latest, 0);
            let since = body.binary(Binary::Sub, marks, latest);
            let (restart, less_one) = (body.vector(self.restart), body.binary_int(Binary::Sub, total, 1));
            let base = body.select(has_started, restart, less_one);
            let since = body.resize(since, body.ty(total), false);
            body.binary(Binary::Add, base, since)
        })
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.in_last_lane(body.last_of(carried.position))
    }
}

/// Any `v` and `x` of up to 32 bits. A float has no `x`.
#[derive(Clone, Debug)]
pub(crate) struct Segmented;

impl Carry for Segmented {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        restarts(cycle).filter(|_| matches!(cycle.ty.bits(), 8 | 16 | 32) && !cycle.ty.is_ptr()).map(|_| Self)
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Scan(Binary::Add)
    }

    fn permits(&self) -> Permits {
        Permits::ALL
    }

    /// A lane that starts over writes its position above its value, so that a running maximum brings
    /// the latest such value to each lane. The sums of the terms are taken out of it beforehand.
    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        scan_by(body, carried, start, |body, total| {
            let (own, bits) = (body.ty(total), body.ty(total).bits());
            let (ty, keys) =
                (own.with_element(Type::int(bits)), own.with_element(Type::int(2 * bits.max(16))));
            let (amounts, starts_over) = effect(body, carried, ty, |body, restart, _| {
                let restart = body.vector(restart);
                body.bitcast(restart, ty)
            });
            let (mut sums, none) = (body.int(ty, 0), body.int(keys, 0));
            if carried.links.iter().any(|&link| body.scalar[link].op != Op::Select) {
                let terms = body.select(starts_over, sums, amounts);
                sums = scanned(body, Binary::Add, terms);
            }
            let (bases, steps) = (body.binary(Binary::Sub, amounts, sums), body.code.step_vector(keys));
            let (bases, positions) =
                (body.resize(bases, keys, false), body.binary_int(Binary::Add, steps, 1));
            let positions = body.binary_int(Binary::Shl, positions, bits.into());
            let marked = body.binary(Binary::Or, positions, bases);
            let marked = body.select(starts_over, marked, none);
            let latest = scanned(body, Binary::UMax, marked);
            let has_started = body.compare_int(Predicate::Ne, latest, 0);
            let (latest, total) = (body.resize(latest, ty, false), body.bitcast(total, ty));
            let base = body.select(has_started, latest, total);
            let after = body.binary(Binary::Add, base, sums);
            body.bitcast(after, own)
        })
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.in_last_lane(body.last_of(carried.position))
    }
}

/// The values from which a cycle starts over, if it does, and otherwise only adds.
fn restarts(cycle: &Cycle<'_>) -> Option<SmallVec<[Value; 2]>> {
    let mut restarts = SmallVec::new();
    for link in cycle.short_chain()? {
        match link.shape() {
            (Op::Select, [false, ..]) => restarts.extend(link.terms().skip(1)),
            (Op::Binary(Binary::Add), [true, false]) => {}
            (Op::Binary(Binary::Add), [false, true]) if link.recipe.mask.is_none() => {}
            _ => return None,
        }
    }
    (!restarts.is_empty()).then_some(restarts)
}

/// For each lane, what its iteration adds and whether it starts over. The amount of one that does
/// is what `restarted` makes of the new value, and of what the other arm adds.
///
/// Both are frozen: a term that is poison must not spoil the sums past the next start.
fn effect(
    body: &mut VectorBody<'_, '_>,
    carried: &Carried,
    ty: Type,
    restarted: impl Fn(&mut VectorBody<'_, '_>, Value, Value) -> Value,
) -> (Value, Value) {
    let (zero, no, yes) = (body.int(ty, 0), body.int(ty.mask(), 0), body.int(ty.mask(), 1));
    let mut effects = FxHashMap::from_iter([(carried.phi, (zero, no))]);
    for &link in &carried.links {
        let (recipe, known) = (&body.scalar[link], |value| effects.get(&value).copied());
        let effect = if recipe.op == Op::Select {
            let [condition, a, b] = recipe.unpack();
            let condition = body.vector(condition);
            let (added, _) = known(a).or(known(b)).expect("an arm is on the cycle");
            let [a, b] = [a, b].map(|arm| known(arm).unwrap_or_else(|| (restarted(body, arm, added), yes)));
            let added = if a.0 == b.0 { added } else { body.select(condition, a.0, b.0) };
            (added, body.select(condition, a.1, b.1))
        } else {
            let [x, y] = recipe.unpack();
            let (running, term) = if known(x).is_some() { (x, y) } else { (y, x) };
            let (added, starts_over) = effects[&running];
            let term = body.vector(term);
            let term = body.resize(term, ty, false);
            let mask = recipe.mask.map(|mask| body.vector(mask));
            let term = mask.map_or(term, |mask| body.select(mask, term, zero));
            (body.binary(Binary::Add, added, term), starts_over)
        };
        effects.insert(link, effect);
    }
    let (added, starts_over) = effects[&carried.next];
    (body.code.freeze(added), body.code.freeze(starts_over))
}
