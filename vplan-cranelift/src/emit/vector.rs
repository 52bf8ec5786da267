//! Operations on vectors and masks of one register.

use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use vplan::ir::{Binary, Cast, Op, Partial, Recipe, Unary, Value};

use super::{Emitter, REGISTER_BITS, held_as};
use crate::opcodes::{BINARY, UNARY};

impl Emitter<'_> {
    pub(super) fn on_vectors(&mut self, recipe: &Recipe, operands: &[clif::Value]) -> Option<clif::Value> {
        let (ty, held) = (recipe.ty, held_as(recipe.ty)?);
        let lane = |position: usize| self.plan.as_const(recipe.operands[position]);
        Some(match (&recipe.op, operands) {
            (Op::Splat, &[x]) => {
                let x = self.lane(x, recipe)?;
                self.ins().splat(held, x)
            }
            (Op::Extract, &[vector, _]) => {
                let lane = lane(1)? % u64::from(self.type_of(vector).lane_count());
                let x = self.ins().extractlane(vector, lane as u8);
                let x = self.resize(x, held, false);
                self.confined(x, ty)
            }
            (Op::Insert, &[vector, x, _]) => {
                let lane = lane(2)? % u64::from(held.lane_count());
                let x = self.lane(x, recipe)?;
                self.ins().insertlane(vector, x, lane as u8)
            }
            (Op::Shuffle(_) | Op::Part(_) | Op::Concat, _) => self.rearrange(recipe, operands)?,
            (Op::Select, &[condition, x, y]) => self.select(recipe, condition, x, y)?,
            (&Op::Cast(cast), &[x]) => self.vector_cast(cast, recipe, x)?,
            (&Op::Binary(op), &[x, y]) => self.vector_binary(op, recipe, x, y)?,
            (&Op::Unary(op), &[x]) => match op {
                Unary::Ctlz | Unary::Cttz | Unary::Bswap | Unary::BitReverse => return None,
                _ if ty.is_bool() || (op == Unary::Ctpop && held != types::I8X16) => return None,
                _ => self.unary(UNARY.emit(op)?, held, x),
            },
            (&Op::Reduce(op @ (Binary::Or | Binary::And)), &[start, mask]) if ty.is_bool() => {
                let opcode = if op == Binary::Or { Opcode::VanyTrue } else { Opcode::VallTrue };
                let found = self.unary(opcode, self.type_of(mask), mask);
                let is_identity = self.plan.as_const(recipe.first()) == Some((op == Binary::And).into());
                if is_identity { found } else { self.binary(BINARY.emit(op)?, start, found) }
            }
            (&Op::Partial(term), &[sums, x, y]) => self.partial(term, recipe, sums, [x, y])?,
            _ => return None,
        })
    }

    /// The scalar `x` as a lane of `recipe`'s result.
    fn lane(&mut self, x: clif::Value, recipe: &Recipe) -> Option<clif::Value> {
        let lane = held_as(recipe.ty)?.lane_type();
        Some(if recipe.ty.is_bool() { self.ins().bmask(lane, x) } else { x })
    }

    fn select(
        &mut self,
        recipe: &Recipe,
        condition: clif::Value,
        x: clif::Value,
        y: clif::Value,
    ) -> Option<clif::Value> {
        if !self.type_of(condition).is_vector() {
            return Some(self.ins().select(condition, x, y));
        }
        let held = self.type_of(x);
        if self.type_of(condition).lane_count() != held.lane_count() {
            return None;
        }
        let mask = self.reinterpret(condition, held);
        let ones = vplan::ir::truncate(u64::MAX, recipe.ty.bits());
        Some(match [1, 2].map(|position| self.plan.as_const(recipe.operands[position])) {
            [_, Some(0)] => self.ins().band(mask, x),
            [Some(0), _] => self.ins().band_not(y, mask),
            [Some(bits), _] if bits == ones => self.ins().bor(mask, y),
            _ => self.ins().bitselect(mask, x, y),
        })
    }

    fn vector_binary(
        &mut self,
        op: Binary,
        recipe: &Recipe,
        x: clif::Value,
        y: clif::Value,
    ) -> Option<clif::Value> {
        use Binary::*;
        let (held, second) = (self.type_of(x), recipe.second());
        Some(match (op, self.plan.as_const(second)) {
            (Xor, Some(bits)) if bits == vplan::ir::truncate(u64::MAX, recipe.ty.bits()) => {
                self.ins().bnot(x)
            }
            (And | Or | Xor, _) => self.binary(BINARY.emit(op)?, x, y),
            _ if recipe.ty.is_bool() => return None,
            (Mul, Some(factor)) => self.times(x, factor),
            (Shl | LShr | AShr, known) => {
                let count = match known {
                    Some(count) => self.int(types::I32, count),
                    None if self.plan[second].op == Op::Splat => self.value(self.plan[second].first())?,
                    None => return None,
                };
                self.binary(BINARY.emit(op)?, x, count)
            }
            (PickMin | PickMax, _) => {
                let picks_y = self.picks_second(op, x, y);
                let picks_y = self.reinterpret(picks_y, held);
                self.ins().bitselect(picks_y, y, x)
            }
            (DotHalves, _) if held == types::I32X4 => {
                let halves = [x, y].map(|both| self.reinterpret(both, types::I16X8));
                self.paired_products(halves, [true, true])
            }
            (UDiv | SDiv | URem | SRem | UMulHi | SMulHi | DotBytes, _) => return None,
            _ => self.binary(BINARY.emit(op)?, x, y),
        })
    }

    /// A conversion between lanes of one width, or of the low half of a register to all of one, or
    /// of all of one to the low half.
    fn vector_cast(&mut self, cast: Cast, recipe: &Recipe, x: clif::Value) -> Option<clif::Value> {
        use Cast::*;
        let operand = recipe.first();
        let (from, to, held) = (self.plan.ty(operand), recipe.ty, held_as(recipe.ty)?);
        let (from_bits, to_bits) = (self.type_of(x).lane_bits(), held.lane_bits());
        Some(match cast {
            Bitcast if from.is_bool() && to.is_int() && !to.is_vector() => self.ins().vhigh_bits(held, x),
            _ if to.is_bool() || (from.is_bool() && from_bits != to_bits) => return None,
            SExt if from.is_bool() => x,
            ZExt if from.is_bool() => self.ins().ineg(x),
            Bitcast if !from.is_bool() && self.type_of(x).bits() == held.bits() => self.reinterpret(x, held),
            _ if from.is_bool() || !from.is_vector() || !to.is_vector() => return None,
            PtrToInt | IntToPtr if from_bits == to_bits => x,
            ZExt | SExt if to_bits == 2 * from_bits => self.widen(operand, cast == SExt)?,
            FpExt => self.ins().fvpromote_low(x),
            FpTrunc => self.ins().fvdemote(x),
            SiToFp | UiToFp if from_bits == to_bits || to_bits == 2 * from_bits && from_bits == 32 => {
                let x = if from_bits == to_bits { x } else { self.widen_half(x, cast == SiToFp, false) };
                self.unary(if cast == SiToFp { Opcode::FcvtFromSint } else { Opcode::FcvtFromUint }, held, x)
            }
            FpToSi | FpToSiSat | FpToUi | FpToUiSat if to_bits >= 32 && to_bits <= from_bits => {
                let (opcode, narrow) = match cast {
                    FpToSi if self.is_x86 => (Opcode::X86Cvtt2dq, Opcode::Snarrow),
                    FpToSi | FpToSiSat => (Opcode::FcvtToSintSat, Opcode::Snarrow),
                    _ => (Opcode::FcvtToUintSat, Opcode::Uunarrow),
                };
                let whole = self.type_of(x).as_int();
                let converted = self.unary(opcode, whole, x);
                if to_bits == from_bits {
                    return Some(converted);
                }
                let zero = self.int(whole, 0);
                self.binary(narrow, converted, zero)
            }
            _ => return None,
        })
    }

    /// Whether `part` is the high half of a register that is only widened, which needs no shuffle.
    pub(super) fn is_only_widened(&self, part: Value) -> bool {
        let widens = |user: Value| matches!(self.plan[user].op, Op::Cast(Cast::ZExt | Cast::SExt));
        is_high_half(&self.plan[part]) && self.plan.users(part).all(widens)
    }

    /// The integers `half`, each twice as wide.
    fn widen(&mut self, half: Value, signed: bool) -> Option<clif::Value> {
        let recipe = &self.plan[half];
        let is_high = is_high_half(recipe);
        let x = self.value(if is_high { recipe.first() } else { half })?;
        Some(self.widen_half(x, signed, is_high))
    }

    pub(super) fn widen_half(&mut self, x: clif::Value, signed: bool, high: bool) -> clif::Value {
        let opcode = match (signed, high) {
            (true, false) => Opcode::SwidenLow,
            (true, true) => Opcode::SwidenHigh,
            (false, false) => Opcode::UwidenLow,
            (false, true) => Opcode::UwidenHigh,
        };
        self.unary(opcode, self.type_of(x), x)
    }

    /// Spells a partial sum of whole registers as Cranelift matches `pmaddwd` and `pmaddubsw`.
    fn partial(
        &mut self,
        term: Partial,
        recipe: &Recipe,
        sums: clif::Value,
        [x, y]: [clif::Value; 2],
    ) -> Option<clif::Value> {
        let is_whole = |value: Value| {
            let ty = self.plan.ty(value);
            ty.fixed_lanes().is_some_and(|lanes| lanes * ty.bits() == REGISTER_BITS)
        };
        let (narrow, wide) = (self.type_of(x).lane_bits(), self.type_of(sums).lane_bits());
        if !recipe.operands.iter().all(|&operand| is_whole(operand)) || narrow >= wide {
            return None;
        }
        let signs = [term == Partial::SDot, matches!(term, Partial::SDot | Partial::UsDot)];
        let terms = match (term, self.plan.as_const(recipe.operands[2])) {
            (Partial::Sad, _) => {
                let (larger, smaller) = (self.ins().umax(x, y), self.ins().umin(x, y));
                let distance = self.ins().isub(larger, smaller);
                self.add_neighbours(distance, false, wide)
            }
            (_, Some(1)) => self.add_neighbours(x, signs[0], wide),
            _ if wide == 2 * narrow => self.paired_products([x, y], signs),
            _ => {
                let [low, high] = [false, true].map(|high| {
                    let [x, y] = [0, 1].map(|at| self.widen_half([x, y][at], signs[at], high));
                    let pairs = self.paired_products([x, y], [true, true]);
                    self.add_neighbours(pairs, true, wide)
                });
                self.ins().iadd(low, high)
            }
        };
        Some(self.ins().iadd(sums, terms))
    }

    /// The products of `factors` at twice their width, added in pairs.
    fn paired_products(&mut self, factors: [clif::Value; 2], signs: [bool; 2]) -> clif::Value {
        let [low, high] = [false, true].map(|high| {
            let [x, y] = [0, 1].map(|at| self.widen_half(factors[at], signs[at], high));
            self.ins().imul(x, y)
        });
        self.add_pairs(low, high, signs == [true, true])
    }

    /// Adds the lanes of `x` in groups, into lanes of `bits` bits.
    fn add_neighbours(&mut self, mut x: clif::Value, mut signed: bool, bits: u32) -> clif::Value {
        while self.type_of(x).lane_bits() < bits {
            let [low, high] = [false, true].map(|high| self.widen_half(x, signed, high));
            x = self.add_pairs(low, high, true);
            // A sum of two narrow lanes leaves the sign bit clear, and x86-64 prefers signed pairs.
            signed |= self.is_x86 && self.type_of(x) == types::I16X8;
        }
        x
    }

    /// The lanes of `low` and `high` added two by two: neighbours if that is `fused` with the
    /// widening before it, and else across.
    fn add_pairs(&mut self, low: clif::Value, high: clif::Value, fused: bool) -> clif::Value {
        if fused && self.type_of(low).lane_bits() < 64 {
            self.ins().iadd_pairwise(low, high)
        } else {
            self.ins().iadd(low, high)
        }
    }
}

fn is_high_half(recipe: &Recipe) -> bool {
    recipe.op == Op::Part(1)
        && recipe.ty.fixed_lanes().is_some_and(|lanes| lanes * recipe.ty.bits() * 2 == REGISTER_BITS)
}
