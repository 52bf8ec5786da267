//! Reductions that live in memory: a load, one operation and a store back to the same address.
//!
//! Each counts as a single access, the store. No other access may reach its memory.

use vplan_core::{Binary, Cast, Feature, Flags, Op, Plan, Target, Value};

use super::body::Body;
use super::evolution::Evolution;
use super::periodic::Division;

/// `*p = *p op term`, under the mask of the store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub(crate) store: Value,
    pub(crate) load: Value,
    pub(crate) op: Binary,
    pub(crate) flags: Flags,
    pub(crate) term: Term,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Term {
    /// Any value, and the address is invariant.
    Any(Value),
    /// Bit `i % width` of the word `i / width`: always, or if this truth value holds.
    Bit(Option<Value>),
}

impl Update {
    /// The value that the vector loop needs besides the mask.
    pub(crate) fn input(self) -> Option<Value> {
        match self.term {
            Term::Any(term) => Some(term),
            Term::Bit(flag) => flag,
        }
    }
}

pub(super) fn find_updates(plan: &Plan, body: &Body, target: &dyn Target) -> Vec<Update> {
    let stores = body.values.iter().filter(|&&value| plan[value].op == Op::Store && !body.is_nested(value));
    stores.filter_map(|&store| update(plan, body, target, store)).collect()
}

fn update(plan: &Plan, body: &Body, target: &dyn Target, store: Value) -> Option<Update> {
    let (written, &[address, new]) = (&plan[store], &plan[store].operands[..]) else { return None };
    let (&Op::Binary(op), &[x, y], None) = (&plan[new].op, &plan[new].operands[..], plan[new].mask) else {
        return None;
    };
    let reads_it = |load: Value| {
        let read = &plan[load];
        read.op == Op::Load
            && read.address() == address
            && (read.mask, read.class) == (written.mask, written.class)
    };
    let (load, term) =
        if reads_it(x) { (x, y) } else { Some((y, x)).filter(|_| reads_it(y) && op.is_commutative())? };
    let is_private = |value| body.contains(value) && plan.users(value).len() == 1;
    let may_trap = (plan[load].flags | written.flags).contains(Flags::MAY_TRAP);
    let flags = if op.is_float() { plan[new].flags } else { Flags::empty() };
    (is_private(load) && is_private(new) && !may_trap && (op.is_reorderable(flags) || op == Binary::Sub))
        .then_some(())?;
    let term = match body.contains(address) {
        false => Term::Any(term),
        true if op == Binary::Or && masks_are_bitmaps(plan, target) => Term::Bit(bit(plan, body, term)?),
        true => return None,
    };
    Some(Update { store, load, op, flags, term })
}

/// Whether a mask can be cast to integers whose lowest bit is the first lane.
pub(crate) fn masks_are_bitmaps(plan: &Plan, target: &dyn Target) -> bool {
    target.has(Feature::AnyVectorType) && plan.layout().byte_order.position(0, 2) == 0
}

/// For `1 << i % width` or `flag << i % width`, the flag.
fn bit(plan: &Plan, body: &Body, mut term: Value) -> Option<Option<Value>> {
    let width = plan.ty(term).bits();
    if plan[term].op == Op::Cast(Cast::Trunc) {
        term = plan[term].first();
    }
    let (Op::Binary(Binary::Shl), &[one, by], None) =
        (&plan[term].op, &plan[term].operands[..], plan[term].mask)
    else {
        return None;
    };
    let Division { period, phase, .. } =
        Division::remainder(plan, &mut Evolution::new(plan, &body.flat, &body.nodes), by)?;
    match (&plan[one].op, &plan[one].operands[..]) {
        _ if period != width || phase.is_some() => None,
        (Op::Const(1), _) => Some(None),
        (Op::Cast(Cast::ZExt), &[flag]) if plan.ty(flag).is_bool() => Some(Some(flag)),
        _ => None,
    }
}
