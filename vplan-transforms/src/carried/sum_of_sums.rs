//! A running sum and the sum of its values, as in a checksum: `s += x; t += s`. If nothing else sees
//! the running sum, they need no scan.

use smallvec::SmallVec;
use vplan_core::{Binary, Emit, Flags, Lanes, Op, PhiKind, Type, Value};

use super::reduction::in_each_lane;
use super::{Carried, Carry, Kind, Permits, Running, Survey};
use crate::pattern::{Pattern, add, any};
use crate::widen::VectorBody;

/// `s += x`.
#[derive(Clone, Debug)]
pub(crate) struct RunningSum;

impl Carry for RunningSum {
    fn describe(&self) -> PhiKind {
        PhiKind::Reduction(Binary::Add)
    }

    fn permits(&self) -> Permits {
        Permits { serial: false, ..Permits::PARTIAL }
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        let zero = body.int(body.ty(start), 0);
        Running::alone(in_each_lane(body, carried, zero))
    }

    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        body.reduce(Binary::Add, start, body.last_of(carried.position), Flags::empty())
    }
}

/// `t += s`.
#[derive(Clone, Debug)]
pub(crate) struct SumOfSums {
    /// The position of `s`.
    of: usize,
    /// Whether `s` has this iteration's terms.
    is_inclusive: bool,
}

impl Carry for SumOfSums {
    fn adopt(Survey { plan, body, carried, .. }: &mut Survey<'_, '_>, of: usize) -> Option<()> {
        let running = &carried[of];
        matches!(&running.kind, Kind::Scan(scan) if scan.describe() == PhiKind::Scan(Binary::Add))
            .then_some(())?;
        let cycle = running.links.iter().chain([&running.phi]);
        let uses = cycle.flat_map(|&value| body.users(plan, value).map(move |user| (value, user)));
        let seen: SmallVec<[_; 2]> = uses.filter(|&(_, user)| !running.is_on_cycle(user)).take(2).collect();
        let [(value, link)] = seen[..] else { return None };
        let is_inclusive = value == running.next;
        (add(any, any).matches(plan, link) && (is_inclusive || value == running.phi)).then_some(())?;
        let total = carried
            .iter()
            .position(|phi| matches!(phi.kind, Kind::Reduction(_)) && phi.links[..] == [link])?;
        carried[of].kind = Kind::RunningSum(RunningSum);
        carried[total].kind = Kind::SumOfSums(Self { of, is_inclusive });
        Some(())
    }

    fn describe(&self) -> PhiKind {
        RunningSum.describe()
    }

    fn permits(&self) -> Permits {
        RunningSum.permits()
    }

    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running> {
        RunningSum.widen(body, carried, start)
    }

    /// Each lane has summed its own running sums, which counts a term once for each vector iteration
    /// from its own on. It should count once for each such scalar iteration.
    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value {
        let shares = body.last_of(carried.position);
        let (ty, flags) = (body.ty(shares), Flags::empty());
        let (zero, width) = (body.int(ty.element(), 0), body.lane_count(Lanes::VF, ty.element()));
        let whole = body.reduce(Binary::Add, zero, shares, flags);
        let whole = body.binary(Binary::Mul, whole, width);
        let iterations = body.iterations_done();
        let iterations = body.resize(iterations, ty, false);
        let from_start = body.binary(Binary::Mul, body.start.phis[self.of], iterations);

        // What that leaves over for the terms of each lane, given the lanes of the last vector iteration.
        let last = body.last_lane();
        let range = [body.int(Type::I64, 0), body.binary_int(Binary::Add, last, 1)];
        let was_active = body.op(Op::LaneMask, ty.mask(), &range);
        let mut first = body.resize(range[1], ty, false);
        if !self.is_inclusive {
            let one_vector_more = body.binary(Binary::Add, first, width);
            first = body.binary_int(Binary::Sub, one_vector_more, 1);
        }
        let first_if_active = body.binary(Binary::Sub, first, width);
        let [active, idle] = [first_if_active, first].map(|weight| body.code.spread(weight));
        let (weights, steps) = (body.select(was_active, active, idle), body.code.step_vector(ty));
        let weights = body.binary(Binary::Sub, weights, steps);
        // The very last term may have no weight, and then it may be poison.
        let terms = body.code.freeze(body.last_of(self.of));
        let rest = body.binary(Binary::Mul, terms, weights);
        let known = body.binary(Binary::Add, whole, from_start);
        let total = body.reduce(Binary::Add, known, rest, flags);
        body.binary(Binary::Add, start, total)
    }
}
