//! The recipes that move, combine or count lanes.

use super::machine::Machine;
use super::program::{Slot, Step};
use super::{Certainty, Lane, arithmetic};
use crate::{Binary, Cast, Flags, Op, Partial, sign_extend, truncate};

impl Machine<'_> {
    pub(super) fn across_lanes(&mut self, step: &Step) {
        match step.recipe.op {
            Op::Reduce(op) => self.reduce(step, op),
            Op::Scan(op) => self.scan(step, op),
            Op::Partial(term) => self.partial(step, term),
            Op::Compress => self.compress(step),
            _ => {
                for lane in 0..step.result.len {
                    self.lanes[step.result.start + lane] = self.lane_of(step, lane);
                }
            }
        }
    }

    /// One lane of the result of a recipe whose lanes can be worked out one by one.
    fn lane_of(&self, step: &Step, lane: usize) -> Lane {
        let (operands, len) = (&*step.operands, step.result.len);
        let get = |position: usize, lane: usize| self.get(operands[position], lane);
        let number = |number: usize| Lane::new(truncate(number as u64, step.result.ty.bits()));
        match &step.recipe.op {
            &Op::LaneCount(lanes) => number(self.settings.count(lanes) as usize),
            Op::StepVector => number(lane),
            Op::LaneMask => {
                let (base, limit) = (get(0, 0), get(1, 0));
                let is_active = base.bits.checked_add(lane as u64).is_some_and(|index| index < limit.bits);
                Lane::new(is_active.into()).loosened(base.certainty.or(limit.certainty))
            }
            Op::Splat => get(0, 0),
            Op::Extract | Op::Permute => self.pick(operands[0], get(1, lane)),
            Op::Insert => match get(2, 0) {
                position if position.bits >= len as u64 => Lane::POISON,
                position => get(usize::from(position.bits == lane as u64), lane).loosened(position.certainty),
            },
            Op::Shuffle(positions) => match positions[lane] {
                Some(position) => self.concatenated(operands, position as usize),
                None => Lane::POISON,
            },
            Op::Reverse => get(0, len - 1 - lane),
            Op::Splice => self.concatenated(operands, operands[0].len - 1 + lane),
            Op::Interleave => get(lane % operands.len(), lane / operands.len()),
            &Op::Deinterleave(first) => get(0, first as usize + lane * (operands[0].len / len)),
            Op::Concat => self.concatenated(operands, lane),
            &Op::Part(part) => get(0, part as usize * len + lane),
            Op::CountTrue => {
                let mask = &self.lanes[operands[0].range()];
                number(mask.iter().filter(|lane| lane.bits != 0).count()).loosened(loosest(mask))
            }
            Op::FirstTrue => {
                let mask = &self.lanes[operands[0].range()];
                let first = mask.iter().position(|lane| lane.bits != 0).unwrap_or(mask.len());
                let matters = if loosest(mask) == Certainty::Poison { mask.len() } else { first + 1 };
                number(first).loosened(loosest(&mask[..matters.min(mask.len())]))
            }
            Op::Cast(Cast::Bitcast) => self.bitcast(operands[0], step.result, lane),
            op => unreachable!("{op:?} stands in no block"),
        }
    }

    /// The lane at `position` in `vectors`, end to end.
    fn concatenated(&self, vectors: &[Slot], position: usize) -> Lane {
        self.get(vectors[position / vectors[0].len], position % vectors[0].len)
    }

    fn pick(&self, vector: Slot, position: Lane) -> Lane {
        if position.bits >= vector.len as u64 {
            return Lane::POISON;
        }
        self.get(vector, position.bits as usize).loosened(position.certainty)
    }

    /// Sees `from` as one long integer, whose lowest lane is the first or the last by byte order.
    fn bitcast(&self, from: Slot, to: Slot, lane: usize) -> Lane {
        let significance =
            |lane: usize, slot: Slot| self.layout.byte_order.position(lane as u32, slot.len as u32) as usize;
        let (from_bits, to_bits) = (from.ty.bits() as usize, to.ty.bits() as usize);
        let low = significance(lane, to) * to_bits;
        let mut result = Lane::new(0);
        for part in low / from_bits..(low + to_bits).div_ceil(from_bits) {
            let (source, at) = (self.get(from, significance(part, from)), part * from_bits);
            result.bits |= if at < low { source.bits >> (low - at) } else { source.bits << (at - low) };
            result = result.loosened(source.certainty.spread());
        }
        Lane { bits: truncate(result.bits, to_bits as u32), ..result }
    }

    fn reduce(&mut self, step: &Step, op: Binary) {
        let (mut total, terms) = (self.get(step.operands[0], 0), step.operands[1]);
        for lane in 0..terms.len {
            let next =
                arithmetic::binary(op, terms.ty, step.recipe.flags, total, self.get(terms, lane), true);
            total = self.masked(step, lane, next, total);
        }
        self.lanes[step.result.start] = total;
    }

    fn scan(&mut self, step: &Step, op: Binary) {
        let terms = step.operands[0];
        let mut total = self.get(terms, 0);
        // The flags speak of the first lane too, as if it were combined with the identity.
        if let Some(identity) =
            op.identity(terms.ty, step.recipe.flags).filter(|_| !step.recipe.flags.is_empty())
        {
            total = arithmetic::binary(op, terms.ty, step.recipe.flags, total, Lane::new(identity), true);
        }
        self.lanes[step.result.start] = total;
        for lane in 1..terms.len {
            total = arithmetic::binary(op, terms.ty, step.recipe.flags, total, self.get(terms, lane), true);
            self.lanes[step.result.start + lane] = total;
        }
    }

    /// Deals the terms out as no machine does, so that a plan that counts on their places is caught.
    fn partial(&mut self, step: &Step, term: Partial) {
        let (sums, xs, ys) = (step.result, step.operands[1], step.operands[2]);
        self.lanes.copy_within(step.operands[0].range(), sums.start);
        for lane in 0..xs.len {
            let (x, y) = (self.get(xs, lane), self.get(ys, lane));
            let signed = |lane: Lane| sign_extend(lane.bits, xs.ty.bits()) as u64;
            let bits = match term {
                Partial::SDot => signed(x).wrapping_mul(signed(y)),
                Partial::UDot => x.bits.wrapping_mul(y.bits),
                Partial::UsDot => x.bits.wrapping_mul(signed(y)),
                Partial::Sad => x.bits.abs_diff(y.bits),
            };
            let term = Lane { bits: truncate(bits, sums.ty.bits()), certainty: x.certainty.or(y.certainty) };
            let sum = &mut self.lanes[sums.start + (lane + 1) % sums.len];
            *sum = arithmetic::binary(Binary::Add, sums.ty, Flags::empty(), *sum, term, false);
        }
    }

    fn compress(&mut self, step: &Step) {
        let (x, mask) = (step.operands[0], step.operands[1]);
        let certainty = loosest(&self.lanes[mask.range()]);
        self.lanes[step.result.range()].fill(Lane::POISON);
        let mut next = step.result.start;
        for lane in 0..x.len {
            if self.get(mask, lane).bits != 0 {
                self.lanes[next] = self.get(x, lane).loosened(certainty);
                next += 1;
            }
        }
    }
}

fn loosest(lanes: &[Lane]) -> Certainty {
    lanes.iter().fold(Certainty::Exact, |certainty, lane| certainty.or(lane.certainty))
}
