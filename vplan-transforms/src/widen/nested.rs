//! An inner loop within the vector loop, which all lanes run together.
//!
//! If its exits are the same for all lanes, they stay branches. Otherwise a lane that leaves is
//! masked off and keeps its results, and the loop goes on while any lane is left.

use vplan_core::{Binary, Block, Emit, Lanes, Type, Value};

use super::body::VectorBody;
use crate::analysis::flat::{Exit, Nested, Step};
use crate::analysis::polynomial::Atom;

/// The state of an inner loop as it is built.
struct Inner<'a> {
    nested: &'a Nested,
    /// The phis after it that the vector loop needs.
    results: Vec<Value>,
    /// If lanes leave at different times, the results of those that have left.
    kept: Option<Vec<Value>>,
    join: Block,
    /// Each block that goes to `join`, with the results.
    arrivals: Vec<(Block, Vec<Value>)>,
}

impl VectorBody<'_, '_> {
    pub(super) fn inner_loop(&mut self, nested: &Nested) {
        let (scalar, demand) = (self.scalar, &self.analysis.demand);
        let (body, outside) = (&nested.body, self.active);
        let results = nested.results.iter().copied().filter(|&phi| demand.needs(phi)).collect();
        let mut inner = Inner {
            nested,
            results,
            kept: None,
            join: self.code.b.add_block("inner.end"),
            arrivals: Vec::new(),
        };
        let unset: Vec<Value> = inner.results.iter().map(|&phi| self.poison(self.type_of(phi))).collect();
        if let Some(guard) = nested.guard {
            let runs = self.uniform(guard).unwrap_or_else(|| {
                self.active = self.mask(Some(guard));
                self.any(self.active.expect("it is masked"))
            });
            inner.arrivals.push((self.code.b.block(), unset.clone()));
            self.code.go_on_if(runs, "inner.ph", inner.join);
        }

        // Its header phis: the count of its iterations, its own, and those for lanes that leave.
        let phis: Vec<Value> = body.phis.iter().copied().filter(|&phi| demand.needs(phi)).collect();
        let mut starts = vec![self.int(Type::I64, 0)];
        starts.extend(phis.iter().map(|&phi| self.shaped_like(phi, body.start(scalar, phi))));
        let diverges = body.exits().any(|exit| !demand.is_uniform(exit.stay.value));
        if diverges {
            let all = self.int(Type::BOOL.with_lanes(Lanes::VF), 1);
            starts.extend([self.active.unwrap_or(all)].into_iter().chain(unset));
        }
        let before = self.code.b.block();
        let header = self.code.go_on("inner.body");
        let known = self.analysis.inner_trip_counts().find(|&(of, _)| of == body.header);
        let hints = self.plan_mut().hints_mut(header);
        *hints = *scalar.hints(body.header);
        hints.vectorized = true;
        hints.expected_trips = known.map(|(_, trips)| trips).or(hints.expected_trips);
        let carried: Vec<Value> =
            starts.iter().map(|&start| self.code.b.phi(self.ty(start), &[(before, start)])).collect();
        self.bindings.push((Atom::Iteration(body.header), carried[0]));
        phis.iter().zip(&carried[1..]).for_each(|(&phi, &new)| self.define(phi, new));
        if let [active, kept @ ..] = &carried[1 + phis.len()..] {
            (self.active, inner.kept) = (Some(*active), Some(kept.to_vec()));
        }

        let mut nexts = vec![self.binary_int(Binary::Add, carried[0], 1)];
        for step in &body.steps {
            match step {
                Step::Recipe(value) => self.recipe(*value),
                Step::Exit(exit) => self.inner_exit(&mut inner, exit),
                Step::Loop(deeper) => self.inner_loop(deeper),
            }
        }
        nexts.extend(phis.iter().map(|&phi| self.shaped_like(phi, body.next(scalar, phi))));
        nexts.extend(inner.kept.iter().flat_map(|kept| self.active.iter().chain(kept)));
        let latch = self.code.b.block();
        self.jump(header);
        carried.iter().zip(nexts).for_each(|(&phi, next)| self.plan_mut().add_incoming(phi, latch, next));

        self.code.b.switch_to(inner.join);
        self.bindings.pop();
        self.active = outside;
        for (position, &result) in inner.results.iter().enumerate() {
            let incoming: Vec<_> =
                inner.arrivals.iter().map(|(from, values)| (*from, values[position])).collect();
            let joined = self.code.b.phi(self.type_of(result), &incoming);
            self.define(result, joined);
        }
    }

    fn inner_exit(&mut self, inner: &mut Inner<'_>, exit: &Exit) {
        debug_assert_eq!(exit.to, inner.nested.join);
        let scalar = self.scalar;
        let leaving = |&phi: &Value| {
            self.shaped_like(phi, scalar[phi].incoming_from(exit.from).expect("it is a predecessor"))
        };
        let mut results: Vec<Value> = inner.results.iter().map(leaving).collect();
        let goes_on = if let Some(kept) = &mut inner.kept {
            kept.iter_mut()
                .zip(&results)
                .for_each(|(kept, &result)| *kept = self.where_active(result, *kept));
            results.clone_from(kept);
            let stay = self.literal(exit.stay);
            self.active = self.nest_masks(self.active, Some(stay));
            self.any(self.active.expect("it is masked"))
        } else {
            let test = self.uniform(exit.stay.value).expect("the lanes leave together");
            if exit.stay.holds { test } else { self.not(test) }
        };
        inner.arrivals.push((self.code.b.block(), results));
        self.code.go_on_if(goes_on, "inner.stay", inner.join);
    }

    /// The type that a value has in the vector loop.
    fn type_of(&self, value: Value) -> Type {
        self.scalar.ty(value).with_lanes((!self.analysis.demand.is_uniform(value)).then_some(Lanes::VF))
    }

    /// `value` as an operand of `phi`: a scalar if that is one.
    fn shaped_like(&mut self, phi: Value, value: Value) -> Value {
        self.uniform(value)
            .filter(|_| self.analysis.demand.is_uniform(phi))
            .unwrap_or_else(|| self.vector(value))
    }
}
