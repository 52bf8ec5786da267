//! Replaces a tally by one accumulator for each type of piece.

use indexmap::IndexMap;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Type, Value, ValueMap};

use super::{Piece, Tally};
use crate::combine::supersede;

impl Tally {
    /// Sums `pieces`, a list for each addend, in its stead. The old chain is left dead.
    pub(crate) fn rebuild(&self, plan: &mut Plan, pieces: &[Vec<Piece>]) {
        Rewrite { plan, tally: self, pieces, phis: IndexMap::new() }.run();
    }
}

/// What tells accumulators apart: their type, and whether their total is subtracted.
type Key = (Type, bool);

struct Rewrite<'a> {
    plan: &'a mut Plan,
    tally: &'a Tally,
    /// The pieces of each of the tally's addends.
    pieces: &'a [Vec<Piece>],
    phis: IndexMap<Key, Value>,
}

impl Rewrite<'_> {
    fn key(&self, piece: &Piece) -> Key {
        let plain = self.plan.ty(piece.addend.value).with_element(self.plan.ty(self.tally.phi));
        piece.pair.map_or((plain, false), |pair| (pair.sums, piece.addend.negated))
    }

    fn run(&mut self) {
        let Tally { phi, entry, latch, next, .. } = *self.tally;
        for piece in self.pieces.iter().flatten() {
            let key = self.key(piece);
            let zero = self.plan.constant(key.0, 0);
            self.phis
                .entry(key)
                .or_insert_with(|| Builder::before(self.plan, phi).phi(key.0, &[(entry, zero)]));
        }
        let mut built = ValueMap::new();
        let sums = self.sums_at(next);
        for (&phi, &sum) in self.phis.values().zip(&sums) {
            self.plan.add_incoming(phi, latch, sum);
        }
        built.insert(next, sums);
        for &(reduce, value) in &self.tally.totals {
            let sums = built.entry(value).expect("it is in the plan").or_insert_with(|| self.sums_at(value));
            let mut total = self.plan[reduce].start();
            let mut b = Builder::before(self.plan, reduce);
            for (&(ty, negated), &sum) in self.phis.keys().zip(&*sums) {
                let zero = b.constant(ty.element(), 0);
                let part = b.reduce(Binary::Add, if negated { zero } else { total }, sum, Flags::empty());
                total = if negated { b.binary(Binary::Sub, total, part) } else { part };
            }
            supersede(self.plan, reduce, total);
        }
    }

    /// The value of each accumulator where the old one has the value `at`.
    fn sums_at(&mut self, at: Value) -> Vec<Value> {
        let mut sums: Vec<Value> = self.phis.values().copied().collect();
        for taken in self.tally.taken_at(at) {
            for piece in &self.pieces[taken.addend] {
                let sum = &mut sums[self.phis.get_index_of(&self.key(piece)).expect("each piece has one")];
                let mut b = Builder::before(self.plan, at);
                let mut mask = None;
                for &(condition, holds) in taken.conditions.iter().chain(&piece.addend.conditions) {
                    let condition = if holds { condition } else { b.not(condition) };
                    mask = b.nest_masks(mask, Some(condition));
                }
                // A term that was rolled up from several fields has a lane for each of them.
                let ty = b.ty(piece.addend.value).mask();
                let fields = ty.lanes().zip(b.ty(at).lanes()).and_then(|(many, few)| many.ratio(few));
                if let (Some(lanes), Some(fields @ 2..)) = (&mut mask, fields) {
                    *lanes = b.op(Op::Interleave, ty, &vec![*lanes; fields as usize]);
                }
                *sum = match piece.pair {
                    Some(pair) => pair.add_to(&mut b, *sum, mask),
                    None => piece.addend.add_to(&mut b, *sum, mask),
                };
            }
        }
        sums
    }
}
