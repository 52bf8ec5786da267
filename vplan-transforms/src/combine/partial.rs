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

use indexmap::IndexMap;
use vplan_core::{Binary, Builder, Emit, Flags, Lanes, Op, Partial, Plan, Target, Type, Value};

use super::tally::{Addend, Piece, Tally};
use super::{as_binary, operands_of, supersede};
use crate::cleanup::remove_dead_recipes;
use crate::facts::{Range, Ranges};
use crate::fold::resized;
use crate::lanes::is_uniform;
use crate::pattern::{Pattern, any, extended, reduce};

/// An addend is taken apart this many recipes deep.
const DEPTH: u32 = 6;

pub(super) fn form_partial_reductions(plan: &mut Plan, target: &dyn Target) {
    let (mut ranges, stamp) = (Ranges::default(), plan.stamp());
    for phi in Tally::candidates(plan) {
        let Some(tally) = Tally::of(plan, phi) else { continue };
        let mut terms = Terms { plan, ranges: &mut ranges, target };
        let pieces: Vec<_> = tally.addends.iter().map(|addend| terms.pieces(addend)).collect();
        if pieces.iter().flatten().any(|piece| piece.pair.is_some()) {
            tally.rebuild(plan, &pieces);
        }
    }
    let is_sum = |&value: &Value| {
        let terms = reduce(any, any).of(plan, value).filter(|&(op, ..)| op == Binary::Add);
        terms.is_some_and(|(.., x)| plan.ty(x).fixed_lanes().is_some() && plan.ty(x).bits() > 8)
    };
    for sum in plan.blocks().flat_map(|block| plan.recipes(block)).filter(is_sum).collect::<Vec<_>>() {
        sum_at_once(plan, sum, &mut ranges, target);
    }
    if plan.stamp() != stamp {
        remove_dead_recipes(plan, &[]);
    }
}

/// Does the same for a `reduce` of terms that no phi has gathered.
fn sum_at_once(plan: &mut Plan, sum: Value, ranges: &mut Ranges, target: &dyn Target) {
    let [mut total, value] = plan[sum].unpack();
    let whole = Addend { value, signed: false, negated: false, conditions: Default::default() };
    let (pieces, wide) = (Terms { plan, ranges, target }.pieces(&whole), plan.ty(value));
    let is_plain = |Piece { addend, .. }: &Piece| !addend.negated && addend.conditions.is_empty();
    if !pieces.iter().all(is_plain) || pieces.iter().all(|piece| piece.pair.is_none()) {
        return;
    }
    let (mut b, mut sums) = (Builder::before(plan, sum), IndexMap::new());
    for Piece { addend, pair } in pieces {
        let ty = pair.map_or(wide, |pair| pair.sums);
        let sum = sums.entry(ty).or_insert(b.constant(ty, 0));
        *sum = match pair {
            Some(pair) => pair.add_to(&mut b, *sum, None),
            None => addend.add_to(&mut b, *sum, None),
        };
    }
    sums.into_values().for_each(|lanes| total = b.reduce(Binary::Add, total, lanes, Flags::empty()));
    supersede(plan, sum, total);
}

/// An operand of a partial reduction.
#[derive(Clone, Copy)]
enum Factor {
    /// A value, read as a signed number or as an unsigned one.
    Lanes(Value, bool),
    Number(u64),
}

/// A partial reduction that is yet to be emitted.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    kind: Partial,
    factors: [Factor; 2],
    /// The type of its operands.
    narrow: Type,
    /// The type of its result: that of `sums`, or 32 bits where the machine has no more.
    direct: Type,
    pub(super) sums: Type,
}

impl Pair {
    pub(super) fn add_to(self, b: &mut impl Emit, sums: Value, mask: Option<Value>) -> Value {
        let is_constant = |factor| match factor {
            Factor::Lanes(value, _) => b.plan().as_const(value).is_some(),
            Factor::Number(_) => true,
        };
        // One zero factor makes a product zero, unless the other is poison.
        let is_spared = |factor| self.kind != Partial::Sad && is_constant(factor);
        let spared = self.factors.iter().position(|&factor| is_spared(factor));
        let zero = b.constant(self.narrow, 0);
        let [x, y] = [0, 1].map(|position| {
            let lanes = match self.factors[position] {
                Factor::Lanes(value, signed) => resized(b, value, self.narrow.bits(), signed),
                Factor::Number(number) => b.constant(self.narrow, number),
            };
            mask.filter(|_| spared != Some(position) && lanes != zero)
                .map_or(lanes, |mask| b.select(mask, lanes, zero))
        });
        if self.direct == self.sums {
            return b.op(Op::Partial(self.kind), self.sums, &[sums, x, y]);
        }
        let nothing = b.constant(self.direct, 0);
        let trip = b.op(Op::Partial(self.kind), self.direct, &[nothing, x, y]);
        let trip = b.resize(trip, self.sums, true);
        b.binary(Binary::Add, sums, trip)
    }
}

struct Terms<'a> {
    plan: &'a Plan,
    ranges: &'a mut Ranges,
    target: &'a dyn Target,
}

impl Terms<'_> {
    /// Pieces that add up to `addend`. It is split only to get at some that have an instruction.
    fn pieces(&mut self, addend: &Addend) -> Vec<Piece> {
        self.split(addend, self.plan.ty(addend.value), DEPTH)
    }

    fn split(&mut self, addend: &Addend, wide: Type, depth: u32) -> Vec<Piece> {
        let (plan, value) = (self.plan, addend.value);
        let part = |value| Addend { value, ..addend.clone() };
        let is_wide = plan.ty(value) == wide;
        let parts = match (extended(any).of(plan, value), as_binary(plan, value), &plan[value].operands[..]) {
            _ if depth == 0 => Vec::new(),
            (Some((source, signed)), ..) if is_wide || addend.signed || !signed => {
                vec![Addend { signed, ..part(source) }]
            }
            (_, Some((op @ (Binary::Add | Binary::Sub), x, y)), _)
                if is_wide && plan.users(value).len() == 1 =>
            {
                vec![part(x), Addend { negated: addend.negated != (op == Binary::Sub), ..part(y) }]
            }
            (.., &[condition, x, y]) if plan[value].op == Op::Select && plan.ty(condition).is_vector() => {
                let arms = [(x, y, true), (y, x, false)].into_iter();
                let alone =
                    arms.filter(|&(_, other, _)| plan.as_const(other) == Some(0)).map(|(arm, _, holds)| {
                        let mut arm = part(arm);
                        arm.conditions.push((condition, holds));
                        arm
                    });
                alone.take(1).collect()
            }
            _ => Vec::new(),
        };
        let pieces: Vec<Piece> = parts.iter().flat_map(|part| self.split(part, wide, depth - 1)).collect();
        if pieces.iter().any(|piece| piece.pair.is_some()) {
            return pieces;
        }
        vec![Piece { pair: self.pair(addend, wide), addend: addend.clone() }]
    }

    fn pair(&mut self, addend: &Addend, wide: Type) -> Option<Pair> {
        let (plan, value) = (self.plan, addend.value);
        let (bits, signed) = (plan.ty(value).bits(), addend.signed);
        if let Some(bytes) = self.distance(value).filter(|_| !signed)
            && let Some(pair) = self.fit(Partial::Sad, bytes.map(|x| Factor::Lanes(x, false)), 8, wide)
        {
            return Some(pair);
        }
        if let Some(factors) = operands_of(plan, value, Binary::Mul) {
            // In the width of the sums a product may wrap; in a narrower one it must not.
            let [x, y] = factors.map(|x| self.ranges.of(plan, x));
            let corners = [x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high];
            let is_whole = bits == wide.bits() || Range::spanning(&corners).fits(bits, signed);
            if let Some(pair) = self.dot(factors.map(|x| Factor::Lanes(x, true)), wide).filter(|_| is_whole) {
                return Some(pair);
            }
        }
        let alone = Factor::Lanes(value, signed);
        if is_uniform(plan, value) || bits == 1 {
            // A count is worth packing only if its masks come from narrow lanes.
            let mask = if bits == 1 { value } else { addend.conditions.last()?.0 };
            (compared_bits(plan, mask, DEPTH) <= 16).then_some(())?;
        }
        self.fit(Partial::Sad, [alone, Factor::Number(0)], 8, wide)
            .or_else(|| self.dot([alone, Factor::Number(1)], wide))
    }

    /// The bytes whose distance `value` is.
    fn distance(&self, value: Value) -> Option<[Value; 2]> {
        let [greater, lesser] = operands_of(self.plan, value, Binary::Sub)?;
        let [x, y] = operands_of(self.plan, greater, Binary::UMax)?;
        let others = operands_of(self.plan, lesser, Binary::UMin)?;
        (self.plan.ty(value).bits() == 8 && (others == [x, y] || others == [y, x])).then_some([x, y])
    }

    fn dot(&mut self, [x, y]: [Factor; 2], wide: Type) -> Option<Pair> {
        let forms = [
            (Partial::SDot, [x, y]),
            (Partial::UDot, [x, y]),
            (Partial::UsDot, [x, y]),
            (Partial::UsDot, [y, x]),
        ];
        [8, 16].into_iter().find_map(|bits| {
            forms.into_iter().find_map(|(kind, factors)| self.fit(kind, factors, bits, wide))
        })
    }

    /// The partial reduction `kind` of `factors` as numbers of `bits` bits, if they are such
    /// numbers and the target has it.
    fn fit(&mut self, kind: Partial, factors: [Factor; 2], bits: u32, wide: Type) -> Option<Pair> {
        let signs = [kind == Partial::SDot, matches!(kind, Partial::SDot | Partial::UsDot)];
        let mut largest = 1;
        for (factor, signed) in factors.into_iter().zip(signs) {
            let Factor::Lanes(value, by_sign) = factor else { continue };
            let range = self.ranges.read(self.plan, value, by_sign);
            let source = extended(any).of(self.plan, value).map_or(value, |(source, _)| source);
            let is_at_hand = self.plan.ty(source).bits() <= bits
                || is_uniform(self.plan, source)
                || self.plan[source].op.is_constant();
            (is_at_hand && range.fits(bits, signed)).then_some(())?;
            largest *= range.high.max(-range.low).max(1);
        }
        let narrow = wide.with_element(Type::int(bits));
        // Any lane may get every term of a vector iteration.
        let trip_fits = largest * i128::from(Lanes::MAX) <= i32::MAX.into();
        let lanes = [Some(wide.element()), (wide.bits() > 32 && trip_fits).then_some(Type::I32)];
        lanes.into_iter().flatten().filter(|lane| lane.bits() > bits).find_map(|lane| {
            let direct = lane.with_lanes(wide.lanes()?.divided(lane.bits() / bits)?);
            let pair = Pair { kind, factors, narrow, direct, sums: direct.with_element(wide) };
            (lane.bits().is_power_of_two() && self.target.supports(&Op::Partial(kind), direct, narrow))
                .then_some(pair)
        })
    }
}

/// The widest lanes that were compared to make `mask`.
fn compared_bits(plan: &Plan, mask: Value, depth: u32) -> u32 {
    let operands = plan[mask].operands.iter().filter(|&&x| plan.ty(x).is_vector());
    let bits = |&x: &Value| {
        if plan.ty(x).is_bool() && depth > 0 { compared_bits(plan, x, depth - 1) } else { plan.ty(x).bits() }
    };
    operands.map(bits).max().unwrap_or(1)
}
