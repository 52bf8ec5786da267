//! How far the loop has come, in the scalar form in which one loop hands over to the next.

use vplan_core::{Binary, Block, Emit, PhiKind, Type, Value};

use super::Widener;
use crate::analysis::LiveOut;

/// The state of the loop at the start of an iteration.
#[derive(Clone, Debug)]
pub(crate) struct State {
    /// The number of iterations done.
    pub(crate) index: Value,
    /// The state of each header phi. That of an induction is never read.
    pub(crate) phis: Vec<Value>,
}

/// A block where ways with different states meet.
pub(super) struct Junction {
    pub(super) block: Block,
    arrivals: Vec<(Block, State)>,
}

impl Junction {
    pub(super) fn is_reached(&self) -> bool {
        !self.arrivals.is_empty()
    }
}

impl Widener<'_> {
    pub(super) fn junction(&mut self, name: &'static str) -> Junction {
        Junction { block: self.code.b.add_block(name), arrivals: Vec::new() }
    }

    pub(super) fn go_to(&mut self, junction: &mut Junction, state: State) {
        junction.arrivals.push((self.code.b.block(), state));
        self.code.jump(junction.block);
    }

    /// Goes on in a new block if `condition` holds, and otherwise to `other` in `state`.
    pub(super) fn go_on_if(
        &mut self,
        condition: Value,
        name: &'static str,
        other: &mut Junction,
        state: &State,
    ) {
        other.arrivals.push((self.code.b.block(), state.clone()));
        self.code.go_on_if(condition, name, other.block);
    }

    /// Goes on in a junction that nothing else will arrive at.
    pub(super) fn enter(&mut self, junction: Junction) -> State {
        self.code.b.switch_to(junction.block);
        let arrivals: Vec<_> = junction.arrivals.iter().map(|(from, state)| (*from, state)).collect();
        self.merge(&arrivals, Self::resume_phi)
    }

    /// The state in the current block, with a `phi` for each part of it that can change.
    pub(super) fn merge(
        &mut self,
        arrivals: &[(Block, &State)],
        phi: impl Fn(&mut Self, &[(Block, Value)]) -> Value,
    ) -> State {
        let mut state = arrivals[0].1.clone();
        let incoming: Vec<_> = arrivals.iter().map(|(from, state)| (*from, state.index)).collect();
        state.index = phi(self, &incoming);
        for carried in self.analysis.phis.carried.iter().filter(|carried| !carried.is_induction()) {
            let incoming: Vec<_> =
                arrivals.iter().map(|(from, state)| (*from, state.phis[carried.position])).collect();
            state.phis[carried.position] = phi(self, &incoming);
        }
        state
    }

    pub(super) fn resume_phi(&mut self, incoming: &[(Block, Value)]) -> Value {
        let phi = self.code.b.phi(self.code.ty(incoming[0].1), incoming);
        self.code.plan_mut().set_kind(phi, Some(PhiKind::Resume));
        phi
    }

    /// What the header phi at `position` holds.
    pub(super) fn scalar_value(&mut self, position: usize, state: &State) -> Value {
        let carried = &self.analysis.phis.carried[position];
        carried.kind.scalar_value(&mut self.code, carried, state.phis[position], state.index)
    }

    pub(super) fn scalar_values(&mut self, state: &State) -> Vec<Value> {
        (0..state.phis.len()).map(|position| self.scalar_value(position, state)).collect()
    }

    /// Lets the scalar loop run the remaining iterations, with the values of its phis from either way
    /// to the block `resume`.
    pub(super) fn resume_scalar_loop(&mut self, resume: Block, ways: [(Block, Vec<Value>); 2]) {
        let flat = &self.analysis.body.flat;
        self.code.jump(resume);
        self.code.b.switch_to(resume);
        for (position, &phi) in flat.phis.iter().enumerate() {
            let incoming = ways.each_ref().map(|(from, values)| (*from, values[position]));
            let value = self.code.b.phi(self.scalar.ty(phi), &incoming);
            self.code.plan_mut().remove_incoming(phi, flat.entry);
            self.code.plan_mut().add_incoming(phi, resume, value);
        }
        self.code.jump(flat.header);
    }

    /// Leaves by the loop's exit, after its last iteration. `last_lanes` has, in order, the live-outs
    /// that are read from that iteration's lane.
    pub(super) fn take_exit(&mut self, state: &State, last_lanes: Vec<Value>) {
        let (analysis, here) = (self.analysis, self.code.b.block());
        let mut last_lanes = last_lanes.into_iter();
        for (phi, live_out) in analysis.live_outs.iter().flatten() {
            let value = match live_out {
                LiveOut::Invariant(value) => *value,
                LiveOut::AddRec(add_rec) => {
                    let last = self.code.binary_int(Binary::Sub, state.index, 1);
                    self.code.add_rec(add_rec, self.scalar.ty(*phi), last)
                }
                LiveOut::Carried(position) => self.scalar_value(*position, state),
                LiveOut::LastLane(_) => last_lanes.next().expect("it was read"),
            };
            self.code.plan_mut().add_incoming(*phi, here, value);
        }
        self.code.jump(analysis.body.flat.exits().next().expect("the loop has one exit").to);
    }

    /// What has been required since the last time.
    pub(super) fn take_required(&mut self) -> Value {
        let nothing = self.code.int(Type::BOOL, 1);
        std::mem::replace(&mut self.required, nothing)
    }
}
