//! Loads whose index is the iteration number divided by a small constant, or what remains of that.

use vplan_core::{Binary, Cast, Op, Plan, Value};

use super::access::{Access, Memory, Pattern};
use super::evolution::Evolution;
use super::polynomial::{AddRec, Atom, Polynomial};

/// The most iterations that share an element, and the most elements in a cycle.
const MAX_REPEATS: u32 = 64;
const MAX_CYCLE: u32 = 16;

/// The most elements from one that is shared to the next.
const MAX_STRIDE: u32 = 4;

/// `(first + i) / period` or `(first + i) % period` in iteration `i`.
pub(super) struct Division {
    pub(super) period: u32,
    pub(super) is_remainder: bool,
    /// The result in iteration 0, where a period begins.
    first: i64,
    /// What a quotient is multiplied by again, as in `i & ~1`.
    scale: u32,
    /// The dividend in iteration 0, if no period need begin there. `first` is then 0.
    pub(super) phase: Option<Polynomial>,
}

impl Division {
    /// The division that `value` is, if it is one. What that rests on goes into `assumes`.
    pub(super) fn of(
        plan: &Plan,
        evolution: &mut Evolution<'_>,
        value: Value,
        assumes: &mut Vec<usize>,
    ) -> Option<Self> {
        use Binary::*;
        let (op, x, y) = match (&plan[value].op, &plan[value].operands[..]) {
            (&Op::Binary(op), &[x, y]) if plan[value].mask.is_none() => (op, x, plan.as_signed(y)?),
            _ => return None,
        };
        // Clearing high bits changes nothing if the iterations are few enough.
        let (cleared, width) = (y.trailing_zeros(), plan.ty(x).bits());
        let kept = (y | y.wrapping_sub(1)).trailing_ones();
        let is_quotient = cleared == 0 && matches!(plan[x].op, Op::Binary(LShr | UDiv));
        let keeps_a_run = op == And && kept >= 16 && y.checked_shr(kept).is_none_or(|above| above == 0);
        if keeps_a_run && (is_quotient || kept < width) {
            let dividend = evolution.form(if is_quotient { plan[x].first() } else { x }, false);
            assumes.extend(evolution.assuming_no_wrap(dividend, kept.min(32), false)?.assumes);
        }
        let (period, is_remainder) = match op {
            And if keeps_a_run && is_quotient => return Self::of(plan, evolution, x, assumes),
            And if keeps_a_run => (1u32.checked_shl(cleared)?, false),
            And => (u32::try_from(y).ok()?.checked_add(1).filter(|period| period.is_power_of_two())?, true),
            UDiv | SDiv | URem | SRem => (u32::try_from(y).ok()?, matches!(op, URem | SRem)),
            LShr | AShr => (1u32.checked_shl(y.try_into().ok()?)?, false),
            _ => return None,
        };
        let form = match op {
            _ if !(2..=MAX_REPEATS).contains(&period) => return None,
            And if is_remainder => evolution.form(x, true),
            _ => evolution.extended(x, matches!(op, SDiv | SRem | AShr)),
        };
        let add_rec = AddRec::of(&form.polynomial, evolution.iteration())?;
        let is_whole = |start: &i64| (0..1 << 30).contains(start) && start % i64::from(period) == 0;
        let start = add_rec.start.as_constant().filter(is_whole);
        let can_lag = matches!(op, LShr | UDiv) || (is_remainder && matches!(op, And | URem));
        (add_rec.step.as_constant() == Some(1) && (start.is_some() || can_lag)).then_some(())?;
        let (start, phase) = (start.unwrap_or(0), start.is_none().then_some(add_rec.start));
        // From a run-time start a 64-bit dividend may pass 2^64, where its quotient falls back to 0.
        if phase.is_some() && !form.exact && !(is_remainder && period.is_power_of_two()) {
            let confined = evolution.assuming_no_wrap(form.clone(), 32, false)?;
            (confined.polynomial == form.polynomial).then_some(())?;
            assumes.extend(confined.assumes);
        }
        assumes.extend(form.assumes);
        let scale = if op == And && !is_remainder { period } else { 1 };
        let first = if is_remainder { 0 } else { start / i64::from(period) * i64::from(scale) };
        Some(Self { period, is_remainder, first, scale, phase })
    }

    /// The division of `value`, if it is a remainder by a power of two, extended or truncated.
    pub(super) fn remainder(plan: &Plan, evolution: &mut Evolution<'_>, mut value: Value) -> Option<Self> {
        while matches!(plan[value].op, Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc))
            && plan.ty(value).bits() >= 8
        {
            value = plan[value].first();
        }
        let mut assumes = Vec::new();
        let division = Self::of(plan, evolution, value, &mut assumes).filter(|_| assumes.is_empty())?;
        Some(division).filter(|division| division.is_remainder && division.period.is_power_of_two())
    }
}

/// Gives each such load, and each update of a bitmap, its pattern, and as its address that of the
/// first iteration. The fewest lanes that the loop then needs are at most `lanes`.
pub(super) fn find_periodic_loads(
    plan: &Plan,
    evolution: &mut Evolution<'_>,
    memory: &mut Memory,
    lanes: u32,
) {
    memory.min_lanes = 1;
    for load in &mut memory.accesses {
        let is_certain = !load.is_store && plan[load.recipe].mask.is_none() && !load.is_nested;
        if load.pattern == Pattern::Indexed
            && (is_certain || load.update.is_some())
            && load.is_regular()
            && let Some((pattern, address, phase)) = periodic(plan, evolution, load, &mut memory.assumes)
            && let Pattern::Repeated { period, .. } | Pattern::Cyclic(period) = pattern
            && period <= lanes
            && !(memory.is_checked && matches!(pattern, Pattern::Repeated { stride: 2.., .. }))
        {
            (load.pattern, load.address, load.phase) = (pattern, address, phase);
            memory.min_lanes = memory.min_lanes.max(period.next_power_of_two());
        }
    }
}

fn periodic(
    plan: &Plan,
    evolution: &mut Evolution<'_>,
    load: &Access,
    assumes: &mut Vec<usize>,
) -> Option<(Pattern, Polynomial, Option<Polynomial>)> {
    let index = load.address.atoms().find(|atom| !matches!(atom, Atom::Invariant { .. }))?;
    let Atom::Varying { value, signed } = index else { return None };
    let add_rec = AddRec::of(&load.address, index)?;
    let step =
        add_rec.step.as_constant().filter(|step| (1..1 << 16).contains(step) && step % load.size == 0)?;
    let Division { period, is_remainder, first, scale, phase } =
        Division::of(plan, evolution, value, assumes)?;
    // A narrow quotient is read as the number that it is only while its top bit is clear.
    (is_remainder || scale == 1 || !signed).then_some(())?;
    let stride = (step / load.size) as u32 * scale;
    (phase.is_none() || (stride == 1 && !load.is_store && !is_remainder)).then_some(())?;
    let pattern = match is_remainder {
        true => (period <= MAX_CYCLE && stride == 1).then_some(Pattern::Cyclic(period)),
        false => {
            (period.is_power_of_two() && stride <= MAX_STRIDE).then_some(Pattern::Repeated { period, stride })
        }
    };
    Some((pattern?, add_rec.start.offset(first * step), phase))
}
