//! Conditional inductions: `if (when) k += step`, where the loop uses the running value.
//!
//! The state is a scalar that counts the advances. Packed accesses need no more than that.

use smallvec::SmallVec;
use vplan_core::{Binary, Cast, Emit, Flags, Op, PhiKind, Plan, Type, Value};

use super::scan::running_values;
use super::{Carried, Carry, Cycle, Kind, Permits, Running, Survey};
use crate::analysis::condition::Condition;
use crate::analysis::polynomial::Atom;
use crate::pattern::{Pattern, any, extended, int, select};
use crate::widen::{Expander, VectorBody};

/// The most links that are looked through.
const MAX_LINKS: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct ConditionalInduction {
    pub(crate) when: Condition,
    step: i64,
}

impl Carry for ConditionalInduction {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let plan = cycle.plan;
        let links = cycle.chain().filter(|_| cycle.is_observed || cycle.ty.is_ptr())?;
        // For each link, how far it is ahead of the phi, and under which condition.
        let mut leads = vec![(cycle.carried.phi, Self { when: Condition::default(), step: 0 })];
        for link in links.iter().take(MAX_LINKS) {
            let recipe = link.recipe;
            let lead = |of: Value| leads.iter().find(|(value, _)| *value == of).map(|(_, lead)| lead);
            let (when, step) = match link.shape() {
                (Op::Select, [false, true, true]) => {
                    let [condition, yes, no] = recipe.unpack();
                    let (ahead, holds) = match (lead(yes)?, lead(no)?) {
                        (ahead, Self { step: 0, .. }) => (ahead, true),
                        (Self { step: 0, .. }, ahead) => (ahead, false),
                        _ => return None,
                    };
                    (Condition::of(plan, condition, holds).and(&ahead.when), ahead.step)
                }
                (Op::Binary(Binary::Add | Binary::Sub) | Op::PtrAdd(_), [true, false])
                | (Op::Binary(Binary::Add), [false, true]) => {
                    let chain = usize::from(link.chained[1]);
                    let (when, amount) = conditional_amount(plan, link.terms().next()?)?;
                    let scale = match recipe.op {
                        Op::PtrAdd(scale) => scale as i64,
                        Op::Binary(Binary::Sub) => -1,
                        _ => 1,
                    };
                    // An idle lane keeps the first operand, which must then be the running value.
                    let keeps_it = chain == 0 || recipe.mask.is_none();
                    lead(recipe.operands[chain]).filter(|lead| lead.step == 0 && keeps_it)?;
                    (Condition::of_mask(plan, recipe.mask).and(&when), amount.checked_mul(scale)?)
                }
                _ => return None,
            };
            leads.push((link.value, Self { when, step }));
        }
        let (value, last) = leads.pop()?;
        (value == cycle.carried.next && last.step != 0 && !last.when.0.is_empty()).then_some(last)
    }

    fn adopt(survey: &mut Survey<'_, '_>, position: usize) -> Option<()> {
        let Carried { phi, kind: Kind::ConditionalInduction(own), .. } = &survey.carried[position] else {
            return None;
        };
        survey.evolution.declare_conditional_induction(*phi, own.step);
        Some(())
    }

    fn describe(&self) -> PhiKind {
        PhiKind::ConditionalInduction
    }

    fn permits(&self) -> Permits {
        Permits { serial: false, ..Permits::ALL }
    }

    fn needs(&self, _: &Carried) -> SmallVec<[Value; 2]> {
        self.when.0.iter().map(|literal| literal.value).collect()
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let advances = body.header_phi(start, self.describe());
        let mut lanes = advancing_lanes(body, carried.position);
        // Past an early exit the condition may be poison, and still a lane must advance by one at most.
        if !body.analysis.exits.early.is_empty() {
            lanes = body.code.freeze(lanes);
        }
        body.bindings.push((Atom::Advances(carried.phi), advances));
        let count = body.op(Op::CountTrue, Type::I64, &[lanes]);
        let next = body.binary(Binary::Add, advances, count);
        body.pass_on(advances, next);
        if body.analysis.demand.needs(carried.phi) {
            let first = self.scalar_value(body.code, carried, advances, body.index);
            let (first, terms) = (body.code.spread(first), body.cast(Cast::ZExt, lanes, Type::I32));
            let zero = body.int(body.ty(terms), 0);
            let [earlier, ..] = running_values(body, Binary::Add, Flags::empty(), zero, terms);
            let values = body.code.advance(first, &self.step.into(), earlier, &[]);
            body.define(carried.phi, values);
            carried.links.iter().for_each(|&link| body.recipe(link));
        }
        Running::alone(advances)
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.last_of(carried.position)
    }

    fn initial_state(&self, code: &mut Expander<'_>, _: &Carried) -> Value {
        code.int(Type::I64, 0)
    }

    fn scalar_value(&self, code: &mut Expander<'_>, carried: &Carried, advances: Value, _: Value) -> Value {
        code.advance(carried.start, &self.step.into(), advances, &[])
    }
}

/// The lanes in which the conditional induction at `position` advances.
pub(crate) fn advancing_lanes(body: &mut VectorBody<'_, '_>, position: usize) -> Value {
    let Kind::ConditionalInduction(own) = &body.analysis.phis.carried[position].kind else {
        unreachable!("it is a conditional induction")
    };
    body.condition(&own.when).expect("it has a condition")
}

/// An amount that is a constant under some condition, and zero otherwise.
fn conditional_amount(plan: &Plan, amount: Value) -> Option<(Condition, i64)> {
    if let Some((flag, signed)) = extended(any).of(plan, amount).filter(|&(flag, _)| plan.ty(flag).is_bool())
    {
        return Some((Condition::of(plan, flag, true), if signed { -1 } else { 1 }));
    }
    match select(any, int, int).of(plan, amount) {
        Some((condition, amount, 0)) => Some((Condition::of(plan, condition, true), amount)),
        Some((condition, 0, amount)) => Some((Condition::of(plan, condition, false), amount)),
        _ => Some((Condition::default(), plan.as_signed(amount)?)),
    }
}
