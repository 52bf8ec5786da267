//! Takes the extensions off a chain that keeps only its low bits, as C's promotions leave it.
//!
//! ```text
//! %s0 = phi i32 0, %s1            %n0 = phi i8 0, %n1
//! %t = add %s0, %x          =>    %n1 = add %n0, (trunc %x)
//! %s1 = and %t, 255               %s1 = zext %n1
//! ```
//!
//! A running minimum or maximum of narrow numbers goes the same way, if the loop uses it cut short.

use rustc_hash::FxHashMap;
use vplan_core::analysis::Link;
use vplan_core::{Binary, Builder, Cast, Emit, Op, Plan, Type, Value, truncate};

use super::cycles::{HeaderPhi, Values, for_each_header_phi};
use crate::facts::Range;
use crate::pattern::{Pattern, any, is, shl, trunc};

/// Longer chains are left alone.
const MAX_LINKS: usize = 32;

/// A recipe that gives the low `bits` bits of `of`, extended.
#[derive(Clone, Copy)]
struct Extension {
    of: Value,
    bits: u32,
    signed: bool,
}

pub(super) fn narrow_chains(plan: &mut Plan) {
    let extends_phi = |value| {
        let above = std::iter::successors(Some(value), |&x| plan[x].operands.first().copied());
        Extension::of(plan, value).is_some()
            && above.take(8).take_while(|&x| !plan[x].is_access()).any(|x| plan[x].op == Op::Phi)
    };
    let is_next =
        |value| Extension::of(plan, value).is_some() && plan.users(value).any(|x| plan[x].op == Op::Phi);
    let cuts_extremum = |value: Value| {
        let is_running = |cut: Value| {
            matches!(plan[cut].op, Op::Phi) || matches!(plan[cut].op, Op::Binary(op) if op.is_idempotent())
        };
        trunc(any).of(plan, value).is_some_and(is_running)
    };
    let is_promising =
        plan.all_recipes().any(|(value, _)| extends_phi(value) || is_next(value) || cuts_extremum(value));
    if is_promising {
        for_each_header_phi(plan, None, |plan, header| {
            _ = narrow_chain(plan, header).or_else(|| narrow_running_extremum(plan, header));
        });
    }
}

fn narrow_running_extremum(plan: &mut Plan, header: HeaderPhi<'_>) -> Option<()> {
    let (phi, next) = (header.phi, header.next(plan));
    let Link { op, term, .. } = Link::of(&plan[next], |operand| operand == phi)?;
    (plan[next].mask.is_none() && plan[phi].operands.len() == 2).then_some(())?;
    let (entry, start) = plan[phi].incoming().find(|&(_, value)| value != next)?;
    let users = header.users(plan, phi).chain(header.users(plan, next));
    let cuts: Vec<Value> = users.filter(|&user| user != phi && user != next).collect();
    let ty = plan.ty(*cuts.first()?);
    let is_cut = |&user: &Value| plan[user].op == Op::Cast(Cast::Trunc) && plan.ty(user) == ty;
    (cuts.iter().all(is_cut) && !ty.is_bool()).then_some(())?;

    let range = Range::spanning_all([start, term].map(|value| Range::of(plan, value)));
    let (op, signed) = range.narrow_extremum(op, ty.bits())?;
    let first = Builder::before(plan, plan.terminator(entry)?).resize(start, ty, false);
    let latch = plan[phi].incoming().find(|&(_, value)| value == next)?.0;
    let running = Builder::before(plan, phi).phi(ty, &[(entry, first)]);
    let mut b = Builder::before(plan, next);
    let term = b.resize(term, ty, false);
    let updated = b.binary(op, running, term);
    let extended = b.resize(updated, b.ty(next), signed);
    plan.add_incoming(running, latch, updated);
    for cut in cuts {
        plan.replace_all_uses(cut, if plan[cut].first() == phi { running } else { updated });
        plan.erase(cut);
    }
    plan.replace_all_uses(next, extended);
    Some(())
}

fn narrow_chain(plan: &mut Plan, header: HeaderPhi<'_>) -> Option<()> {
    let (phi, next, cycle) = (header.phi, header.next(plan), header.cycle(plan));
    let extensions = cycle.iter().filter_map(|&link| Some((link, Extension::of(plan, link)?)));
    let extensions: Vec<_> = extensions.collect();
    let bits = extensions.first()?.1.bits;
    let (entry, start) = plan[phi].incoming().find(|&(_, value)| value != next)?;
    let is_modular = |&link: &Value| link == phi || keeps_low_bits(plan, link, bits, &cycle);
    let is_simple = plan.ty(phi).is_int() && plan[phi].operands.len() == 2 && cycle.len() <= MAX_LINKS;
    (is_simple && cycle.iter().all(is_modular) && extensions.iter().all(|(_, it)| it.bits == bits))
        .then_some(())?;

    let ty = Type::int(bits.next_power_of_two().max(8));
    let mut narrow = Narrow { cycle: &cycle, ty, known: FxHashMap::default() };
    let first = narrow.value(plan, start, plan.terminator(entry)?);
    let mut b = Builder::at_end(plan, plan.block_of(phi)?);
    let narrow_phi = b.phi(ty, &[(entry, first)]);
    narrow.known.insert(phi, narrow_phi);
    let latch = plan[phi].incoming().find(|&(_, value)| value == next)?.0;
    let narrow_next = narrow.value(plan, next, next);
    plan.add_incoming(narrow_phi, latch, narrow_next);
    for &(link, extension) in &extensions {
        let extended = extension.emit(&mut Builder::before(plan, link), narrow.known[&link], link);
        plan.replace_all_uses(link, extended);
        if link == next && Range::of(plan, start).fits(bits, extension.signed) {
            let anchor = plan.recipes(plan.block_of(phi)?).find(|&value| plan[value].op != Op::Phi)?;
            let extended = extension.emit(&mut Builder::before(plan, anchor), narrow_phi, phi);
            plan.replace_all_uses(phi, extended);
        }
    }
    Some(())
}

/// Whether the low bits of `link` follow from those of its operands on the cycle.
fn keeps_low_bits(plan: &Plan, link: Value, bits: u32, cycle: &Values) -> bool {
    use Binary::*;
    let recipe = &plan[link];
    let is_shifted_back = |user| Extension::of(plan, user).is_some() && plan[user].op == Op::Binary(AShr);
    let is_modular = match recipe.op {
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Cast(Cast::Trunc) => true,
        Op::Binary(Shl) => plan.users(link).filter(|user| cycle.contains(user)).all(is_shifted_back),
        Op::Select => !cycle.contains(&recipe.first()),
        _ => Extension::of(plan, link).is_some(),
    };
    is_modular && recipe.mask.is_none() && recipe.ty.is_int() && recipe.ty.bits() >= bits
}

/// Copies a chain in a narrow type, without its extensions.
struct Narrow<'a> {
    cycle: &'a Values,
    ty: Type,
    known: FxHashMap<Value, Value>,
}

impl Narrow<'_> {
    /// The narrow form of `value`, for the recipe `user`.
    fn value(&mut self, plan: &mut Plan, value: Value, user: Value) -> Value {
        let recipe = plan[value].clone();
        let narrow = match (self.known.get(&value), plan.as_const(value), Extension::of(plan, value)) {
            (Some(&known), ..) => return known,
            (_, Some(bits), _) => return plan.constant(self.ty, bits),
            _ if !self.cycle.contains(&value) => {
                return Builder::before(plan, user).resize(value, self.ty, false);
            }
            (.., Some(extension)) => self.value(plan, extension.of, value),
            _ if recipe.op == Op::Cast(Cast::Trunc) => self.value(plan, recipe.first(), value),
            _ => {
                let mut operands = recipe.operands;
                let terms = operands.iter_mut().skip((recipe.op == Op::Select).into());
                terms.for_each(|operand| *operand = self.value(plan, *operand, value));
                Builder::before(plan, value).op(recipe.op, self.ty, &operands)
            }
        };
        self.known.insert(value, narrow);
        narrow
    }
}

impl Extension {
    fn of(plan: &Plan, value: Value) -> Option<Self> {
        let recipe = &plan[value];
        let (of, bits, signed) = match (&recipe.op, &recipe.operands[..]) {
            (&Op::Cast(cast @ (Cast::ZExt | Cast::SExt)), &[x]) => (x, plan.ty(x).bits(), cast == Cast::SExt),
            (Op::Binary(Binary::And), &[x, y]) => {
                (x, plan.as_const(y).filter(|low| low.wrapping_add(1).is_power_of_two())?.count_ones(), false)
            }
            (Op::Binary(Binary::AShr), &[x, y]) => {
                let ((shifted, ()), by) = (shl(any, is(y)).of(plan, x)?, plan.as_const(y)?);
                (shifted, recipe.ty.bits().checked_sub(by.try_into().ok()?)?, true)
            }
            _ => return None,
        };
        let is_lane = bits >= 8 && bits.is_power_of_two();
        let is_usable =
            (1..recipe.ty.bits()).contains(&bits) && (is_lane || !signed) && recipe.mask.is_none();
        (is_usable && !plan.ty(of).is_bool()).then_some(Self { of, bits, signed })
    }

    /// This extension of `narrow`, in the type of `like`.
    fn emit(self, b: &mut Builder<'_>, narrow: Value, like: Value) -> Value {
        let low = match self.bits == b.ty(narrow).bits() {
            true => narrow,
            false => b.binary_int(Binary::And, narrow, truncate(u64::MAX, self.bits) as i64),
        };
        b.resize(low, b.ty(like), self.signed)
    }
}
