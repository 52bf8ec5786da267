//! Any other phi. It runs one lane at a time, with all else on its cycle, in a replicate region.

use vplan_core::{Binary, Op, PhiKind, Plan, Reason, Value};

use super::{Carried, Carry, Cycle, Kind, Permits, Running};
use crate::analysis::Analysis;
use crate::pattern::{Pattern, any, any_binary, any_cast, int, is, sext, trunc};
use crate::widen::VectorBody;

/// How far a select or its condition is followed.
const DEPTH: u32 = 6;

/// It is serial for this reason.
#[derive(Clone, Debug)]
pub(crate) struct Serial(pub(crate) Reason);

impl Carry for Serial {
    fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
        let escapes = cycle.is_observed && cycle.accumulation().is_some();
        Some(Self(if escapes { Reason::ChainEscapes } else { Reason::SerialCycle }))
    }

    fn describe(&self) -> PhiKind {
        PhiKind::Serial
    }

    fn permits(&self) -> Permits {
        Permits { header_mask: false, ..Permits::ALL }
    }

    fn widen(&self, _: &mut VectorBody<'_, '_>, _: &Carried, _: Value) -> Option<Running> {
        unreachable!("the schedule gives a serial cycle a task of its own")
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, _: Value) -> Value {
        body.last_of(carried.position)
    }
}

/// Whether these serial recipes can run for all lanes at once on the hope that their phis keep their
/// values, and that hope is good. What changes only when it beats a record, such as the two best
/// values so far, changes ever more rarely.
pub(crate) fn seldom_changes(plan: &Plan, analysis: &Analysis, members: &[Value]) -> bool {
    members.iter().all(|&member| match plan[member].op {
        _ if !analysis.demand.needs(member) => false,
        Op::Phi => {
            let next = analysis.body.flat.next(plan, member);
            !plan.ty(member).is_ptr() && mostly_is(plan, analysis, next, member, DEPTH)
        }
        _ => plan.is_speculatable(member),
    })
}

/// If these serial recipes keep a sum within wide bounds that it seldom meets, its term and how that is taken in.
pub(crate) fn seldom_saturates(
    plan: &Plan,
    analysis: &Analysis,
    members: &[Value],
) -> Option<(Binary, Value)> {
    let (&phi, recipes) = members.split_first().filter(|(phi, _)| plan[**phi].op == Op::Phi)?;
    let is_plain = |&member: &Value| plan[member].op != Op::Phi && plan.is_speculatable(member);
    (recipes.iter().all(is_plain) && members.iter().all(|&member| analysis.demand.needs(member)))
        .then_some(())?;
    let (mut next, mut bounds) = (analysis.body.flat.next(plan, phi), Vec::new());
    next = trunc(any).of(plan, next).unwrap_or(next);
    while let Some((Binary::SMin | Binary::SMax, inner, bound)) = any_binary(any, int).of(plan, next) {
        bounds.push(bound);
        next = inner;
    }
    let running = is(phi).or(|plan: &Plan, x| sext(is(phi)).of(plan, x));
    let (op, (), term) =
        any_binary(running, any).of(plan, next).filter(|(.., term)| !members.contains(term))?;
    let is_bounded = matches!(bounds[..], [a, b] if a.abs_diff(b) >= u64::from(u16::MAX));
    match op {
        _ if plan.ty(phi).bits() < 16 => None,
        Binary::Add | Binary::Sub if is_bounded => Some((op, term)),
        Binary::SAddSat => Some((Binary::Add, term)),
        Binary::SSubSat => Some((Binary::Sub, term)),
        _ => None,
    }
}

/// What a product multiplies, before any extension.
fn factors(plan: &Plan, product: Value) -> Vec<Value> {
    let is_product = matches!(plan[product].op, Op::Binary(Binary::Mul | Binary::FMul));
    let source = |&factor: &Value| any_cast(any).of(plan, factor).map_or(factor, |(_, source)| source);
    plan[product].operands.iter().filter(|_| is_product).map(source).collect()
}

fn mostly_is(plan: &Plan, analysis: &Analysis, value: Value, phi: Value, depth: u32) -> bool {
    let kept = |operands: &[Value]| {
        operands.iter().filter(|&&x| mostly_is(plan, analysis, x, phi, depth - 1)).count()
    };
    match (&plan[value].op, &plan[value].operands[..]) {
        _ if value == phi || depth == 0 => value == phi,
        (Op::Binary(op) | Op::Reduce(op), both) if op.is_idempotent() => kept(both) > 0,
        (Op::Select, [condition, arms @ ..]) => {
            kept(arms) + usize::from(tests_a_record(plan, analysis, *condition, DEPTH)) >= 2
        }
        _ => false,
    }
}

/// Whether `condition` rests on a comparison with a serial phi or a running extremum.
fn tests_a_record(plan: &Plan, analysis: &Analysis, condition: Value, depth: u32) -> bool {
    let is_record = |&value: &Value| {
        let phi = analysis.body.nodes.get(value).and_then(|&node| analysis.phis.carried.get(node));
        phi.is_some_and(|phi| match phi.kind.describe() {
            PhiKind::Scan(op) => op.is_idempotent(),
            _ => matches!(phi.kind, Kind::Serial(_)),
        })
    };
    let mut operands = plan[condition].operands.iter();
    match plan[condition].op {
        // Ratios are compared by multiplying across.
        Op::Compare(_) => operands.any(|x| is_record(x) || factors(plan, *x).iter().any(is_record)),
        Op::Binary(_) | Op::Select if depth > 0 => {
            operands.any(|&x| tests_a_record(plan, analysis, x, depth - 1))
        }
        _ => false,
    }
}
