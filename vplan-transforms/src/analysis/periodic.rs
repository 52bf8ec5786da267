//! Loads whose index is the iteration number divided by a small constant, or what remains of that.

use vplan_core::{Binary, Cast, Op, Plan, Value};

use super::access::{Access, Pattern};
use super::evolution::Evolution;
use super::polynomial::{Affine, Atom, Polynomial};

/// The most iterations that share an element, and the most elements in a cycle.
const MAX_REPEATS: u32 = 64;
const MAX_CYCLE: u32 = 16;

/// `(first + i) / period` or `(first + i) % period` in iteration `i`.
pub(super) struct Division {
    pub(super) period: u32,
    pub(super) is_remainder: bool,
    /// The result in iteration 0, where a period begins.
    first: i64,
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
        // A quotient in a wider type than the source's has its high bits cleared.
        let kept = y.trailing_ones();
        if let (And, Op::Binary(LShr | UDiv), 16..) = (op, &plan[x].op, kept) {
            let dividend = evolution.form(plan[x].operands[0], false);
            assumes.extend(evolution.assuming_no_wrap(dividend, kept.min(32), false)?.assumes);
            return Self::of(plan, evolution, x, assumes);
        }
        let period = match op {
            UDiv | SDiv | URem | SRem => u32::try_from(y).ok()?,
            LShr | AShr => 1u32.checked_shl(y.try_into().ok()?)?,
            And => u32::try_from(y).ok()?.checked_add(1).filter(|period| period.is_power_of_two())?,
            _ => return None,
        };
        let form = match op {
            _ if !(2..=MAX_REPEATS).contains(&period) => return None,
            And => evolution.form(x, true),
            _ => evolution.extended(x, matches!(op, SDiv | SRem | AShr)),
        };
        let law = Affine::of(&form.polynomial, evolution.iteration())?;
        let start = law.start.as_constant().filter(|start| (0..1 << 30).contains(start))?;
        (law.step.as_constant() == Some(1) && start % i64::from(period) == 0).then_some(())?;
        assumes.extend(form.assumes);
        let is_remainder = matches!(op, And | URem | SRem);
        Some(Self { period, is_remainder, first: if is_remainder { 0 } else { start / i64::from(period) } })
    }

    /// The period of `value`, if it is a remainder by a power of two, extended or truncated.
    pub(super) fn remainder(plan: &Plan, evolution: &mut Evolution<'_>, mut value: Value) -> Option<u32> {
        while matches!(plan[value].op, Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc))
            && plan.ty(value).bits() >= 8
        {
            value = plan[value].operands[0];
        }
        let mut assumes = Vec::new();
        let division = Self::of(plan, evolution, value, &mut assumes).filter(|_| assumes.is_empty())?;
        Some(division.period).filter(|period| division.is_remainder && period.is_power_of_two())
    }
}

/// Gives each such load its pattern, and as its address that of the first iteration. Returns the
/// fewest lanes that a trip then needs, which is at most `lanes`.
pub(super) fn find_periodic_loads(
    plan: &Plan,
    evolution: &mut Evolution<'_>,
    accesses: &mut [Access],
    lanes: u32,
    assumes: &mut Vec<usize>,
) -> u32 {
    let mut least = 1;
    for load in accesses {
        let is_certain = !load.is_store && plan[load.recipe].mask.is_none() && !load.is_nested;
        if load.pattern == Pattern::Indexed
            && is_certain
            && load.is_regular()
            && let Some((pattern, address)) = periodic(plan, evolution, load, assumes)
            && let Pattern::Repeated(period) | Pattern::Cyclic(period) = pattern
            && period <= lanes
        {
            (load.pattern, load.address) = (pattern, address);
            least = least.max(period.next_power_of_two());
        }
    }
    least
}

fn periodic(
    plan: &Plan,
    evolution: &mut Evolution<'_>,
    load: &Access,
    assumes: &mut Vec<usize>,
) -> Option<(Pattern, Polynomial)> {
    let index = load.address.atoms().find(|atom| !matches!(atom, Atom::Invariant { .. }))?;
    let Atom::Varying { value, .. } = index else { return None };
    let law = Affine::of(&load.address, index).filter(|law| law.step.as_constant() == Some(load.size))?;
    let Division { period, is_remainder, first } = Division::of(plan, evolution, value, assumes)?;
    let pattern = match is_remainder {
        true => (period <= MAX_CYCLE).then_some(Pattern::Cyclic(period)),
        false => period.is_power_of_two().then_some(Pattern::Repeated(period)),
    };
    Some((pattern?, law.start.offset(first * load.size)))
}
