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
use vplan_core::{Binary, Cast, Emit, Flags, Lanes, Op, PhiKind, Predicate, Type, Value};

use super::body::VectorBody;
use crate::analysis::access::Pattern;
use crate::analysis::polynomial::Atom;
use crate::carried::{Running, seldom_changes, seldom_saturates};
use crate::lanes::last_of_all_lanes;

/// One lane of a body.
struct Lane {
    position: Value,
    /// The number of its iteration.
    index: Value,
    values: FxHashMap<Value, Value>,
}

impl VectorBody<'_, '_> {
    pub(super) fn serial(&mut self, members: &[Value]) {
        let (scalar, analysis) = (self.scalar, self.analysis);
        let is_steady = seldom_changes(scalar, analysis, members);
        let saturating = seldom_saturates(scalar, analysis, members);
        let members: Vec<Value> =
            members.iter().copied().filter(|&member| analysis.demand.needs(member)).collect();
        let phis = members.iter().take_while(|&&member| scalar[member].op == Op::Phi);
        let positions: Vec<usize> = phis.map(|&phi| analysis.body.nodes[phi]).collect();
        let start = self.start;
        let across: Vec<Value> =
            positions.iter().map(|&at| self.header_phi(start.phis[at], PhiKind::Serial)).collect();
        let results = match saturating {
            Some((op, term)) => self.unless_saturated(&members, across[0], op, term),
            None if is_steady => self.unless_steady(&members, &across),
            None => self.lane_by_lane(&members, &across),
        };
        for ((position, &phi), &next) in positions.into_iter().zip(&across).zip(&results) {
            self.pass_on(phi, next);
            self.running[position] = Running::alone(phi);
        }
        let defined = members.iter().filter(|&&member| scalar.ty(member) != Type::VOID);
        defined.zip(&results[across.len()..]).for_each(|(&member, &lanes)| self.define(member, lanes));
    }

    /// Runs all lanes at once as if the phis kept their values, and one by one only if they do not.
    fn unless_steady(&mut self, members: &[Value], starts: &[Value]) -> Vec<Value> {
        let (phis, recipes) = members.split_at(starts.len());
        let mut usual: Vec<Value> = starts.iter().map(|&start| self.code.freeze(start)).collect();
        phis.iter().zip(&usual).for_each(|(&phi, &start)| {
            let lanes = self.splat(start, Lanes::VF);
            self.define(phi, lanes);
        });
        recipes.iter().for_each(|&recipe| _ = self.widen(recipe, Flags::empty()));
        usual.extend(members.iter().map(|&member| self.vector(member)));
        let mut changes = self.int(Type::BOOL.with_lanes(Lanes::VF), 0);
        for &phi in phis {
            let (old, new) = (self.vector(phi), self.vector(self.analysis.body.flat.next(self.scalar, phi)));
            let differs = self.differs(new, old);
            let differs = self.code.freeze(differs);
            changes = self.binary(Binary::Or, changes, differs);
        }
        self.seldom(changes, &usual, |body| body.lane_by_lane(members, starts))
    }

    /// Runs all lanes at once as if a sum took in each `term` by `op` and met no bound, and one by one only if
    /// some lane then comes out otherwise. If none does, each has started from what the one before it gave.
    fn unless_saturated(&mut self, members: &[Value], start: Value, op: Binary, term: Value) -> Vec<Value> {
        let (phi, first) = (members[0], self.code.freeze(start));
        let (terms, first) = (self.vector(term), self.splat(first, Lanes::VF));
        let terms = self.code.freeze(terms);
        let terms = self.resize(terms, self.ty(first), true);
        let sums = self.op(Op::Scan(Binary::Add), self.ty(terms), &[terms]);
        let (after, earlier) = (self.binary(op, first, sums), self.binary(Binary::Sub, sums, terms));
        let before = self.binary(op, first, earlier);
        self.define(phi, before);
        members[1..].iter().for_each(|&recipe| _ = self.widen(recipe, Flags::empty()));
        let last = last_of_all_lanes(self.code);
        let total = self.extract(sums, last);
        let mut usual = vec![self.binary(op, start, total)];
        usual.extend(members.iter().map(|&member| self.vector(member)));
        let next = self.vector(self.analysis.body.flat.next(self.scalar, phi));
        let differs = self.differs(next, after);
        self.seldom(differs, &usual, |body| body.lane_by_lane(members, &[start]))
    }

    /// The values of the phis after the last lane, from `starts`; then the lanes of each member.
    fn lane_by_lane(&mut self, members: &[Value], starts: &[Value]) -> Vec<Value> {
        let (scalar, before) = (self.scalar, self.code.b.block());
        let region = self.code.go_on("replicate");
        self.plan_mut().hints_mut(region).replicate = Some(Lanes::VF);
        let zero = self.int(Type::I64, 0);
        let position = self.code.b.phi(Type::I64, &[(before, zero)]);
        let index = self.binary(Binary::Add, self.index, position);
        let mut lane = Lane { position, index, values: FxHashMap::default() };

        let mut vectors = Vec::new();
        for (number, &member) in members.iter().enumerate() {
            let value = match starts.get(number) {
                Some(&start) => self.code.b.phi(scalar.ty(member), &[(before, start)]),
                None => self.copy_for(&mut lane, member),
            };
            lane.values.insert(member, value);
            if scalar.ty(member) != Type::VOID {
                let empty = self.poison(scalar.ty(member).with_lanes(Lanes::VF));
                let filling = self.code.b.phi(self.ty(empty), &[(before, empty)]);
                let filled = self.op(Op::Insert, self.ty(empty), &[filling, value, position]);
                self.plan_mut().add_incoming(filling, region, filled);
                vectors.push(filled);
            }
        }
        let mut results = Vec::new();
        for phi in &members[..starts.len()] {
            let next = self.value_in(&mut lane, self.analysis.body.flat.next(scalar, *phi));
            self.plan_mut().add_incoming(lane.values[phi], region, next);
            results.push(next);
        }
        let (next, width) =
            (self.binary_int(Binary::Add, position, 1), self.lane_count(Lanes::VF, Type::I64));
        self.plan_mut().add_incoming(position, region, next);
        let (goes_on, after) =
            (self.compare(Predicate::Ne, next, width), self.code.b.add_block("replicate.end"));
        self.branch(goes_on, region, after);
        self.code.b.switch_to(after);
        [results, vectors].concat()
    }

    /// A scalar copy of a recipe.
    fn copy_for(&mut self, lane: &mut Lane, value: Value) -> Value {
        let recipe = &self.scalar[value];
        let Some(access) = self.analysis.access(value) else {
            let copy = recipe.map_inputs(|input| self.value_in(lane, input));
            return self.emit(copy);
        };
        let address = match access.pattern {
            Pattern::Indexed => self.value_in(lane, recipe.address()),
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
            (Some(add_rec), _) => self.code.add_rec(add_rec, recipe.ty, lane.index),
            (_, Op::Cast(Cast::ZExt | Cast::SExt))
                if !self.analysis.demand.remainders.contains_key(value) =>
            {
                self.copy_for(lane, value)
            }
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
