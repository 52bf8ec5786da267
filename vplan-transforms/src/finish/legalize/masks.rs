//! Leaves on masks only what a register of all-ones and all-zeros lanes can do: logic, selects,
//! extensions, tests for any or all lanes, and packing into bits.
//!
//! ```text
//! %r = shuffle <4 x i1> %m, poison, [3, 2, 1, 0]    =>    %w = sext %m to i32
//!                                                         %s = shuffle %w, poison, [3, 2, 1, 0]
//!                                                         %r = icmp slt %s, 0
//! ```

use vplan_core::{Binary, Cast, Emit, Flags, Lanes, Op, Predicate, Recipe, Type, Unary, Value};

use super::Register;
use crate::copy::{Out, Reducer};
use crate::lanes;

#[derive(Clone, Copy)]
pub(super) struct Masks(pub(super) Register);

impl Reducer for Masks {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let is_mask = |ty: Type| ty.is_bool() && ty.fixed_lanes().is_some();
        let &last = recipe.operands.last()?;
        if !is_mask(recipe.ty) && !is_mask(out.ty(last)) {
            return None;
        }
        let on_masks = is_mask(out.ty(last));
        Some(match (&recipe.op, &recipe.operands[..]) {
            (Op::Cast(Cast::Trunc), &[x]) => {
                let lowest = out.binary_int(Binary::And, x, 1);
                out.compare_int(Predicate::Eq, lowest, 1)
            }
            (Op::Cast(Cast::Bitcast), &[bits]) if !on_masks => unpack(bits, recipe.ty.lanes()?, out),
            (Op::Cast(Cast::Bitcast), &[mask]) if recipe.ty.is_vector() => {
                let count = Some(lanes::length(out.plan(), mask)).filter(|&count| count <= 64)?;
                let bits = out.bitcast(mask, Type::int(count));
                out.bitcast(bits, recipe.ty)
            }
            (Op::Shuffle(positions), &[x, y]) => {
                let lane = self.natural_lane(x, out);
                let [x, y] = [x, y].map(|mask| extended(mask, lane, out));
                let shuffled = out.shuffle(x, y, positions);
                out.compare_int(Predicate::Slt, shuffled, 0)
            }
            (&Op::Reduce(op), &[start, mask]) => return reduce(op, start, mask, recipe.mask, out),
            (Op::Binary(Binary::USubSat | Binary::SSubSat), &[x, y]) => {
                let kept = out.not(y);
                out.binary(Binary::And, x, kept)
            }
            (&Op::Binary(op), &[x, y]) => out.binary(as_logic(op).filter(|&logic| logic != op)?, x, y),
            (&Op::Compare(predicate), &[x, y]) if on_masks => {
                let lane = self.natural_lane(x, out);
                let [x, y] = [x, y].map(|mask| extended(mask, lane, out));
                out.compare(predicate, x, y)
            }
            (Op::Unary(Unary::Ctlz | Unary::Cttz), &[x]) => out.not(x),
            (Op::Unary(Unary::Abs | Unary::Ctpop | Unary::BitReverse), &[x]) => x,
            _ => return None,
        })
    }
}

impl Masks {
    /// The integer lane in which `mask` is held.
    fn natural_lane(self, mask: Value, out: &Out<'_>) -> Type {
        let recipe = &out.plan()[mask];
        let piece = if recipe.op == Op::Concat { recipe.first() } else { mask };
        Type::int((self.0.bits / lanes::length(out.plan(), piece).next_power_of_two()).clamp(8, 64))
    }
}

fn extended(mask: Value, lane: Type, out: &mut Out<'_>) -> Value {
    let ty = out.ty(mask).with_element(lane);
    match out.plan()[mask].op {
        Op::Poison => out.poison(ty),
        Op::Const(truth) => out.constant(ty, truth.wrapping_neg()),
        _ => out.cast(Cast::SExt, mask, lane),
    }
}

/// The logic that `op` amounts to on truth values.
fn as_logic(op: Binary) -> Option<Binary> {
    use Binary::*;
    match op {
        And | Mul | DotHalves | DotBytes | UMin | SMax => Some(And),
        Or | UMax | SMin | UAddSat | SAddSat | UAvg => Some(Or),
        Xor | Add | Sub => Some(Xor),
        _ => None,
    }
}

/// A reduction as a test for any or all lanes, or as the parity of their count.
fn reduce(op: Binary, start: Value, terms: Value, active: Option<Value>, out: &mut Out<'_>) -> Option<Value> {
    let logic = as_logic(op)?;
    if let Some(active) = active {
        let identity = out.constant(out.ty(terms), (logic == Binary::And).into());
        let terms = out.select(active, terms, identity);
        return Some(out.reduce(logic, start, terms, Flags::empty()));
    }
    if logic != Binary::Xor {
        return (logic != op).then(|| out.reduce(logic, start, terms, Flags::empty()));
    }
    let count = lanes::length(out.plan(), terms);
    let chunk = 1 << count.trailing_zeros().min(6);
    Some((0..count / chunk).fold(start, |parity, index| {
        let part = crate::finish::split::part(out, terms, index, count / chunk);
        let bits = out.bitcast(part, Type::int(chunk));
        let ones = out.unary(Unary::Ctpop, bits);
        let odd = out.resize(ones, Type::BOOL, false);
        out.binary(Binary::Xor, parity, odd)
    }))
}

/// The mask whose lanes are the bits of `x`.
fn unpack(x: Value, length: Lanes, out: &mut Out<'_>) -> Value {
    let (count, order) = (length.min_count(), out.plan().layout().byte_order);
    let lane = Type::int(count.next_power_of_two().max(8));
    let bits = out.bitcast(x, Type::int(count));
    let bits = out.resize(bits, lane, false);
    let bits = out.splat(bits, length);
    let own =
        lanes::constant(out, out.ty(bits), (0..count).map(|lane| Some(1 << order.position(lane, count))));
    let own_bits = out.binary(Binary::And, bits, own);
    out.compare(Predicate::Eq, own_bits, own)
}
