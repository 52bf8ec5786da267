//! Work that must run one lane at a time, as a replicate region inside the vector loop.
//!
//! ```text
//! replicate:
//!   %lane = phi 0, %lane + 1
//!   %y0 = phi %before, %y
//!   %y = fmuladd %y0, %k, (extract %x, %lane)
//!   %ys = insert %ys0, %y, %lane
//! ```

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Cast, Emit, Op, Predicate, Type, Value};

use super::trip::Trip;
use crate::analysis::access::Pattern;
use crate::analysis::polynomial::Atom;

/// One lane of a trip.
struct Lane {
    position: Value,
    /// The number of its iteration.
    index: Value,
    values: FxHashMap<Value, Value>,
}

impl Trip<'_, '_> {
    pub(super) fn lane_by_lane(&mut self, members: &[Value]) {
        let (scalar, analysis) = (self.scalar, self.analysis);
        let before = self.code.b.block();
        let region = self.code.go_on("replicate");
        self.plan_mut().hints_mut(region).replicate = Some(self.lanes);
        let zero = self.int(Type::I64, 0);
        let position = self.code.b.phi(Type::I64, &[(before, zero)]);
        let index = self.binary(Binary::Add, self.index, position);
        let mut lane = Lane { position, index, values: FxHashMap::default() };

        let mut cycles = Vec::new();
        let mut results = Vec::new();
        for &member in members.iter().filter(|&&member| analysis.demand.needs(member)) {
            let value = if scalar[member].op == Op::Phi {
                let carried = analysis.body.nodes[member];
                let start = self.start.state[carried];
                let across_trips = self.header_phi(|_| start);
                let across_lanes = self.code.b.phi(scalar.ty(member), &[(before, across_trips)]);
                cycles.push((carried, across_trips, across_lanes));
                across_lanes
            } else {
                self.copy_for(&mut lane, member)
            };
            lane.values.insert(member, value);
            if scalar.ty(member) != Type::VOID {
                let empty = self.poison(scalar.ty(member).with_lanes(self.lanes));
                let filling = self.code.b.phi(self.ty(empty), &[(before, empty)]);
                let filled = self.op(Op::Insert, self.ty(empty), &[filling, value, position]);
                self.plan_mut().add_incoming(filling, region, filled);
                results.push((member, filled));
            }
        }
        for (carried, across_trips, across_lanes) in cycles {
            let next = self.value_in(&mut lane, analysis.carried[carried].next);
            self.plan_mut().add_incoming(across_lanes, region, next);
            self.pass_on(across_trips, next);
            self.running[carried] = Some(across_trips.into());
        }
        let (next, width) =
            (self.binary_int(Binary::Add, position, 1), self.lane_count(self.lanes, Type::I64));
        self.plan_mut().add_incoming(position, region, next);
        let (goes_on, after) =
            (self.compare(Predicate::Ne, next, width), self.code.b.add_block("replicate.end"));
        self.branch(goes_on, region, after);
        self.code.b.switch_to(after);
        results.into_iter().for_each(|(member, lanes)| self.define(member, lanes));
    }

    /// A scalar copy of a recipe.
    fn copy_for(&mut self, lane: &mut Lane, value: Value) -> Value {
        let recipe = &self.scalar[value];
        let Some(access) = self.analysis.access(value) else {
            let copy = recipe.map_inputs(|input| self.value_in(lane, input));
            return self.emit(copy);
        };
        let address = match access.pattern {
            Pattern::Indexed => self.value_in(lane, recipe.operands[0]),
            _ => self.code.polynomial(
                &access.address,
                Type::PTR,
                &[(Atom::Iteration(self.analysis.header()), lane.index)],
            ),
        };
        let [stored, mask] =
            [recipe.operands.get(1).copied(), access.mask].map(|input| Some(self.value_in(lane, input?)));
        self.load_or_store(&self.secured(access).with_mask(mask), access.ty, address, stored)
            .unwrap_or(address)
    }

    /// What a value holds in one lane. Address arithmetic is cheaper done again than extracted.
    fn value_in(&mut self, lane: &mut Lane, value: Value) -> Value {
        if let Some(known) = lane.values.get(&value).copied().or(self.uniform(value)) {
            return known;
        }
        let recipe = &self.scalar[value];
        let is_leaf = |&operand: &Value| {
            !matches!(self.scalar[operand].op, Op::PtrAdd(_)) || self.uniform(operand).is_some()
        };
        let scalar = match (self.analysis.demand.inductions.get(value), &recipe.op) {
            (Some(law), _) => self.code.law(law, recipe.ty, lane.index),
            (_, Op::Cast(Cast::ZExt | Cast::SExt)) => self.copy_for(lane, value),
            (_, Op::PtrAdd(_)) if recipe.operands.iter().all(is_leaf) => self.copy_for(lane, value),
            _ => {
                let vector = self.vector(value);
                self.extract(vector, lane.position)
            }
        };
        lane.values.insert(value, scalar);
        scalar
    }
}
