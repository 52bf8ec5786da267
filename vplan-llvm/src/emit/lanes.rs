//! The operations that count or move lanes: shuffles for fixed vectors, intrinsics for scalable ones.

use std::iter::repeat_n;

use vplan::ir::*;

use super::Emitter;
use crate::host::{Opcode, Ty, Val};

impl Emitter<'_> {
    pub(super) fn across_lanes(&mut self, recipe: &Recipe, operands: &[Val]) -> Option<Val> {
        let ty = recipe.ty;
        let moved = |at: usize| self.fenced_for_moving(recipe, recipe.operands[at], operands[at]);
        match recipe.op {
            Op::LaneCount(lanes) => self.lane_count(lanes, ty),
            Op::StepVector => self.steps(ty),
            Op::LaneMask => self.lane_mask(recipe, operands),
            Op::Splat => Some(self.b.splat(self.ty(ty), operands[0])),
            Op::Extract if self.is_table_lookup(recipe) => {
                self.look_up(operands[0], self.plan.ty(recipe.first()), operands[1])
            }
            Op::Extract => Some(self.b.extract(moved(0)?, operands[1])),
            Op::Insert => Some(self.b.insert(operands[0], operands[1], operands[2])),
            Op::Shuffle(ref positions) => {
                let first = moved(0)?;
                let second = if operands[1] == operands[0] { first } else { moved(1)? };
                Some(self.b.shuffle(first, second, positions.iter().copied()))
            }
            Op::Compress => self.compress(ty, operands[0], operands[1]),
            _ => match ty.fixed_lanes() {
                Some(count) => self.move_fixed(recipe, count, operands),
                None => self.move_scalable(recipe, operands),
            },
        }
    }

    /// LLVM's x86 back end crashes on some vectors of less than 128 bits, so those are padded.
    fn compress(&self, ty: Type, data: Val, mask: Val) -> Option<Val> {
        let filling = 128 / self.plan.layout().bits(ty).max(8);
        let Some(count) = ty.fixed_lanes().filter(|&count| count < filling) else {
            return self.call("experimental.vector.compress", ty, &[data, mask, self.ty(ty).poison()]);
        };
        let pad = |x, with| self.b.shuffle(x, with, (0..filling).map(|lane| Some(lane.min(count))));
        let (data, mask) = (pad(data, self.ty(ty).poison()), pad(mask, self.constant(ty.mask(), 0)));
        let packed = self.compress(ty.with_lanes(Lanes::fixed(filling)), data, mask)?;
        Some(self.b.shuffle(packed, packed, (0..count).map(Some)))
    }

    fn is_table_lookup(&self, extract: &Recipe) -> bool {
        matches!(self.plan[extract.first()].op, Op::ConstVector(_))
            && !self.plan[extract.index()].op.is_constant()
            && matches!(extract.ty.bits(), 8 | 16 | 32 | 64)
    }

    fn lane_count(&self, lanes: Lanes, ty: Type) -> Option<Val> {
        let count = self.constant(Type::I64, lanes.min_count().into());
        let count = match lanes.scale() {
            Scale::Fixed => count,
            Scale::Vscale => {
                let vscale = self.call("vscale", Type::I64, &[])?;
                self.b.binary(Opcode::LLVMMul, vscale, count).with_flags(Flags::NUW | Flags::NSW)
            }
            _ => return None,
        };
        Some(self.b.resize(count, self.ty(ty), false))
    }

    fn steps(&self, ty: Type) -> Option<Val> {
        if let Some(count) = ty.fixed_lanes() {
            return Some(Val::vector((0..count).map(|lane| self.constant(ty.element(), lane.into()))));
        }
        // The intrinsic leaves a lane undefined if its number does not fit.
        let wide = if ty.bits() < 8 { ty.with_element(Type::I32) } else { ty };
        Some(self.b.resize(self.call("stepvector", wide, &[])?, self.ty(ty), false))
    }

    /// The number of lanes that a lane mask leaves active, as an `i64`.
    pub(super) fn active_lanes(&self, mask: &Recipe) -> Option<Val> {
        let wide = |at: usize| Some(self.b.resize(self.value(mask.operands[at])?, self.ty(Type::I64), false));
        let left = match self.plan.as_const(mask.first()) {
            Some(0) => wide(1)?,
            _ => self.binary(Binary::USubSat, Type::I64, wide(1)?, wide(0)?)?,
        };
        self.binary(Binary::UMin, Type::I64, left, self.lane_count(mask.ty.lanes()?, Type::I64)?)
    }

    /// For fixed vectors LLVM would compare lanes as wide as the induction, in many registers.
    fn lane_mask(&self, mask: &Recipe, operands: &[Val]) -> Option<Val> {
        let Some(count) = mask.ty.fixed_lanes().filter(|_| !self.isa.has("sve")) else {
            return self.call("get.active.lane.mask", mask.ty, operands);
        };
        let active = self.active_lanes(mask)?;
        if (8..=32).contains(&count) && self.isa.has("avx512f") {
            let ones = self.constant(Type::I64, u64::MAX);
            let low = self.b.binary(Opcode::LLVMXor, self.b.binary(Opcode::LLVMShl, ones, active), ones);
            return Some(
                self.b.bitcast(self.b.resize(low, self.ty(Type::int(count)), false), self.ty(mask.ty)),
            );
        }
        let fewest_bits = if count < 128 { 8 } else { 16 };
        let bits = (self.target.vector_bits() / count).next_power_of_two().clamp(fewest_bits, 64);
        let ty = mask.ty.with_element(Type::int(bits));
        let active = self.b.splat(self.ty(ty), self.b.resize(active, self.ty(ty.element()), false));
        Some(self.b.compare(Predicate::Slt, self.steps(ty)?, active))
    }

    fn move_fixed(&self, recipe: &Recipe, count: u32, operands: &[Val]) -> Option<Val> {
        let (x, parts) = (operands[0], operands.len() as u32);
        let length = self.plan.ty(recipe.first()).fixed_lanes()?;
        Some(match recipe.op {
            Op::Reverse => self.b.pick(x, (0..count).rev()),
            Op::Splice => self.b.shuffle(x, operands[1], (count - 1..2 * count - 1).map(Some)),
            Op::Concat => self.concat(operands),
            Op::Part(part) => self.b.pick(x, part * count..(part + 1) * count),
            Op::Deinterleave(first) => self.b.pick(x, (0..count).map(|lane| first + lane * (length / count))),
            Op::Interleave => self
                .b
                .pick(self.concat(operands), (0..count).map(|lane| lane % parts * length + lane / parts)),
            _ => return None,
        })
    }

    /// Fixed vectors of one type, end to end.
    pub(super) fn concat(&self, parts: &[Val]) -> Val {
        let [first, _, ..] = parts else { return parts[0] };
        let (length, split) = (first.ty().length(), parts.len().next_power_of_two() / 2);
        let (front, back) = (self.concat(&parts[..split]), self.concat(&parts[split..]));
        let back = self.pad(back, front.ty().length());
        self.b.shuffle(front, back, (0..length * parts.len() as u32).map(Some))
    }

    /// A fixed vector cut to `count` lanes, or filled up to that many with poison.
    pub(super) fn pad(&self, x: Val, count: u32) -> Val {
        let length = x.ty().length();
        if length == count {
            return x;
        }
        self.b.shuffle(x, x.ty().poison(), (0..count).map(|lane| (lane < length).then_some(lane)))
    }

    fn move_scalable(&mut self, recipe: &Recipe, operands: &[Val]) -> Option<Val> {
        let (ty, lanes) = (recipe.ty, recipe.ty.lanes()?);
        let source = self.plan.ty(*recipe.operands.first()?).lanes()?;
        let start = |part: u32, lanes: Lanes| self.constant(Type::I64, (part * lanes.min_count()).into());
        match recipe.op {
            Op::Reverse => self.call("vector.reverse", ty, operands),
            Op::Splice => {
                self.call("vector.splice.right", ty, &[operands[0], operands[1], self.constant(Type::I32, 1)])
            }
            Op::Concat => (0..).zip(operands).try_fold(self.ty(ty).poison(), |whole, (at, &part)| {
                self.call("vector.insert", ty, &[whole, part, start(at, source)])
            }),
            Op::Part(part) => self.call("vector.extract", ty, &[operands[0], start(part, lanes)]),
            // LLVM folds constant masks into a cast from `i2` lanes, on which its back ends crash.
            Op::Interleave if ty.is_bool() && recipe.inputs().all(|x| self.plan[x].op.is_constant()) => {
                let (part, whole) = (self.ty(Type::I8.with_lanes(source)), ty.with_element(Type::I8));
                let bytes: Vec<_> = operands.iter().map(|&mask| self.b.resize(mask, part, false)).collect();
                let woven = self.call(&format!("vector.interleave{}", bytes.len()), whole, &bytes)?;
                Some(self.b.compare(Predicate::Ne, woven, self.constant(whole, 0)))
            }
            Op::Interleave => self.call(&format!("vector.interleave{}", operands.len()), ty, operands),
            Op::Deinterleave(first) => {
                let key @ (_, factor) = (recipe.first(), source.ratio(lanes)?);
                if !self.deinterleaved.contains_key(&key) {
                    let members = Ty::tuple(repeat_n(self.ty(ty), factor as usize));
                    let call =
                        self.b.intrinsic(&format!("vector.deinterleave{factor}"), members, operands)?;
                    self.deinterleaved.insert(key, call);
                }
                Some(self.b.field(self.deinterleaved[&key], first))
            }
            _ => None,
        }
    }

    /// Applies `operation` to each run of `step` lanes of the fixed vectors `inputs`, and joins
    /// the results.
    pub(super) fn by_register<const N: usize>(
        &self,
        inputs: [Val; N],
        step: u32,
        operation: impl Fn([Val; N]) -> Option<Val>,
    ) -> Option<Val> {
        let count = inputs[0].ty().length();
        let register = |start: u32| match count == step {
            true => inputs,
            false => inputs.map(|x| self.b.pick(x, start..start + step)),
        };
        let results = (0..count / step).map(|at| operation(register(at * step)));
        Some(self.concat(&results.collect::<Option<Vec<_>>>()?))
    }
}
