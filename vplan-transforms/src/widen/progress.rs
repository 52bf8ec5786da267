//! How far the loop has come, in the scalar form in which one loop hands over to the next.

use vplan_core::{Binary, Block, Emit, Type, Value};

use super::Widener;
use crate::analysis::LiveOut;
use crate::analysis::carried::Kind;

/// The state of the loop at the start of an iteration.
#[derive(Clone, Debug)]
pub(super) struct Progress {
    /// The number of iterations done.
    pub(super) index: Value,
    /// The value of each header phi. An induction follows from the index and keeps its start here;
    /// for a counter this is the number of its advances.
    pub(super) state: Vec<Value>,
}

/// A block where ways of different progress meet.
pub(super) struct Junction {
    pub(super) block: Block,
    arrivals: Vec<(Block, Progress)>,
}

impl Junction {
    pub(super) fn is_reached(&self) -> bool {
        !self.arrivals.is_empty()
    }
}

impl Progress {
    pub(super) fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.state.iter().copied().chain([self.index])
    }

    pub(super) fn from_values(values: impl Iterator<Item = Value>) -> Self {
        let mut state: Vec<Value> = values.collect();
        Self { index: state.pop().expect("the index is last"), state }
    }
}

impl Widener<'_> {
    pub(super) fn no_progress(&mut self) -> Progress {
        let zero = self.code.int(Type::I64, 0);
        let starts = self
            .analysis
            .carried
            .iter()
            .map(|phi| if matches!(phi.kind, Kind::Counter { .. }) { zero } else { phi.start });
        Progress { index: zero, state: starts.collect() }
    }

    pub(super) fn junction(&mut self, name: &'static str) -> Junction {
        Junction { block: self.code.b.add_block(name), arrivals: Vec::new() }
    }

    pub(super) fn go_to(&mut self, junction: &mut Junction, progress: Progress) {
        junction.arrivals.push((self.code.b.block(), progress));
        self.code.jump(junction.block);
    }

    /// Goes on in a new block if all requirements so far are met, and otherwise to `other`.
    pub(super) fn guard(&mut self, name: &'static str, other: &mut Junction, progress: &Progress) {
        let met = self.code.int(Type::BOOL, 1);
        match std::mem::replace(&mut self.required, met) {
            required if required == met => drop(self.code.go_on(name)),
            required => {
                other.arrivals.push((self.code.b.block(), progress.clone()));
                self.code.go_on_if(required, name, other.block);
            }
        }
    }

    /// Goes on in a junction that nothing else will arrive at.
    pub(super) fn enter(&mut self, junction: Junction) -> Progress {
        self.code.b.switch_to(junction.block);
        let mut columns: Vec<_> =
            junction.arrivals.iter().map(|(from, progress)| (*from, progress.values())).collect();
        Progress::from_values(std::iter::from_fn(|| {
            let incoming: Vec<_> = columns
                .iter_mut()
                .map(|(from, values)| Some((*from, values.next()?)))
                .collect::<Option<_>>()?;
            let first = incoming[0].1;
            let agree = incoming.iter().all(|&(_, value)| value == first);
            Some(if agree { first } else { self.code.b.phi(self.code.ty(first), &incoming) })
        }))
    }

    /// What the header phi at `position` holds.
    pub(super) fn value_of_phi(&mut self, position: usize, progress: &Progress) -> Value {
        let phi = &self.analysis.carried[position];
        match &phi.kind {
            Kind::Induction(law) => self.code.law(law, self.scalar.ty(phi.phi), progress.index),
            Kind::Counter { step, .. } => {
                self.code.advance(phi.start, &(*step).into(), progress.state[position], &[])
            }
            _ => progress.state[position],
        }
    }

    /// Lets the scalar loop run the remaining iterations.
    pub(super) fn resume_scalar_loop(&mut self, progress: &Progress) {
        let (flat, here) = (&self.analysis.body.flat, self.code.b.block());
        for (position, &phi) in flat.phis.iter().enumerate() {
            let value = self.value_of_phi(position, progress);
            self.code.plan_mut().remove_incoming(phi, flat.entry);
            self.code.plan_mut().add_incoming(phi, here, value);
        }
        self.code.jump(flat.header);
    }

    /// Leaves by the loop's exit, after its last iteration. `last_lanes` has the live-outs that are
    /// read from that iteration's lane.
    pub(super) fn take_exit(&mut self, progress: &Progress, last_lanes: &[(Value, Value)]) {
        let (analysis, here) = (self.analysis, self.code.b.block());
        for (phi, live_out) in analysis.live_outs.iter().flatten() {
            let value = match live_out {
                LiveOut::Invariant(value) => *value,
                LiveOut::Affine(law) => {
                    let last = self.code.binary_int(Binary::Sub, progress.index, 1);
                    self.code.law(law, self.scalar.ty(*phi), last)
                }
                LiveOut::Carried(position) => self.value_of_phi(*position, progress),
                LiveOut::LastLane(value) => {
                    last_lanes.iter().find(|(of, _)| of == value).expect("it was read").1
                }
            };
            self.code.plan_mut().add_incoming(*phi, here, value);
        }
        self.code.jump(analysis.body.flat.exits().next().expect("the loop has one exit").to);
    }
}
