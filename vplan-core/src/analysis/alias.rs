//! Which accesses the host's facts tell apart.

use smallvec::{SmallVec, smallvec};

use crate::{Flags, Op, PhiKind, Plan, Value};

/// The search for the origins of a pointer gives up after this many phis and selects.
const MAX_ORIGINS: usize = 16;

/// `pointer` without the offsets added to it.
#[inline]
pub fn root(plan: &Plan, mut pointer: Value) -> Value {
    while matches!(plan[pointer].op, Op::PtrAdd(_) | Op::Splat) {
        pointer = plan[pointer].first();
    }
    pointer
}

/// Whether the loads or stores `a` and `b`, of which at least one writes, may ever touch the same
/// byte. This looks at objects and classes, not at offsets.
pub fn may_alias(plan: &Plan, a: Value, b: Value) -> bool {
    let (a, b) = (&plan[a], &plan[b]);
    if (a.flags | b.flags).contains(Flags::READONLY) || plan.are_disjoint(a.class, b.class) {
        return false;
    }
    let roots = [a, b].map(|access| root(plan, access.first()));
    if roots.iter().all(|&root| !matches!(plan[root].op, Op::Phi | Op::Select)) {
        return !are_distinct(plan, roots[0], roots[1]);
    }
    let (Some(these), Some(those)) = (origins(plan, a.first()), origins(plan, b.first())) else {
        return true;
    };
    !these.iter().all(|&this| those.iter().all(|&that| are_distinct(plan, this, that)))
}

/// The pointers that `pointer` may be an offset from, through phis and selects, unless they are many.
pub fn origins(plan: &Plan, pointer: Value) -> Option<SmallVec<[Value; 4]>> {
    let mut seen: SmallVec<[Value; 4]> = smallvec![root(plan, pointer)];
    let choices = |value: Value| match plan[value].op {
        // A resume phi is yet to be given the state of other loops.
        Op::Phi if plan[value].kind != Some(PhiKind::Resume) => &plan[value].operands[..],
        Op::Select => &plan[value].operands[1..],
        _ => &[],
    };
    let mut next = 0;
    while let Some(&value) = seen.get(next) {
        for choice in choices(value).iter().map(|&choice| root(plan, choice)) {
            if !seen.contains(&choice) {
                seen.push(choice);
            }
        }
        next += 1;
        if seen.len() > MAX_ORIGINS {
            return None;
        }
    }
    seen.retain(|value| choices(*value).is_empty());
    Some(seen)
}

fn are_distinct(plan: &Plan, a: Value, b: Value) -> bool {
    match (plan.facts(a), plan.facts(b)) {
        _ if a == b => false,
        (Some(facts), _) | (_, Some(facts)) if facts.contents.is_some() => true,
        (Some(a), Some(b)) => {
            (a.object && b.object) || (a.noalias && !b.derived) || (b.noalias && !a.derived)
        }
        _ => false,
    }
}
