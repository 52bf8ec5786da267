//! Sums narrow terms into fewer, wider lanes, with the machine's dot products and sums of distances.
//!
//! ```text
//! %s = phi <vf x i32> 0, %t                   %s = phi <vf/4 x i32> 0, %t
//! %p = mul (zext %x), (sext %y)         =>    %t = partial-reduce usdot %s, %x, %y
//! %t = add %s, %p
//! %r = reduce add %start, %t                  %r = reduce add %start, %t
//! ```
//!
//! Only the total of such a phi matters, so each kind of term can have an accumulator of its own.
//! The terms that have no instruction stay together in one of the old length.

mod tally;
mod term;

use indexmap::IndexMap;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Target, Type, Value, ValueMap};

use self::tally::{Addend, Tally};
use self::term::{Pair, Terms};
use super::ranges::Ranges;
use super::{supersede, vector_recipes};
use crate::tidy::remove_dead_recipes;

pub(super) fn form_partial_reductions(plan: &mut Plan, target: &dyn Target) {
    let mut ranges = Ranges::default();
    let mut changed = false;
    for phi in
        vector_recipes(plan, |recipe| recipe.op == Op::Phi && recipe.ty.is_int() && recipe.ty.bits() > 8)
    {
        let Some(tally) = Tally::of(plan, phi) else { continue };
        let mut terms = Terms { plan, ranges: &mut ranges, target };
        let pieces: Vec<_> = tally.addends.iter().map(|addend| terms.pieces(addend)).collect();
        if pieces.iter().flatten().any(|piece| piece.pair.is_some()) {
            Rewrite { plan, tally: &tally, pieces: &pieces, phis: IndexMap::new() }.run();
            changed = true;
        }
    }
    if changed {
        remove_dead_recipes(plan, &[]);
    }
}

/// An addend or a part of one, and the instruction that sums it, if there is one.
struct Piece {
    addend: Addend,
    pair: Option<Pair>,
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
        let old = (self.plan.ty(self.tally.phi), false);
        piece.pair.map_or(old, |pair| (pair.sums, piece.addend.negated))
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
            let mut total = self.plan[reduce].operands[0];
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
                *sum = match piece.pair {
                    Some(pair) => pair.add_to(&mut b, *sum, mask),
                    None => piece.addend.add_to(&mut b, *sum, mask),
                };
            }
        }
        sums
    }
}
