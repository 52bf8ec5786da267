//! Operations on scalars, and the comparisons and address arithmetic that vectors share.

use std::cmp::Ordering;

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use vplan::ir::{Binary, Cast, Op, Predicate, Recipe, Ternary, Type, Unary};

use super::{Emitter, held_as};
use crate::opcodes::{BINARY, CASTS, FLOAT_CONDITIONS, INT_CONDITIONS, UNARY};

impl Emitter<'_> {
    /// Emits an operation that has no effect.
    pub(super) fn compute(&mut self, recipe: &Recipe) -> Option<clif::Value> {
        let (ty, held) = (recipe.ty, held_as(recipe.ty)?);
        let operands = self.operands(recipe)?;
        let last = recipe.operands.last().map_or(ty, |&operand| self.plan.ty(operand));
        Some(match (&recipe.op, &operands[..]) {
            (Op::Unary(Unary::Freeze), &[x]) => x,
            (Op::LaneCount(lanes), []) => self.int(held, lanes.as_fixed()?.into()),
            (&Op::Compare(predicate), &[x, y]) => self.compare(predicate, x, y, last)?,
            (&Op::PtrAdd(scale), &[pointer, index]) => self.offset(pointer, index, last, scale)?,
            (Op::Ternary(Ternary::Fma), &[x, y, z]) => self.ins().fma(x, y, z),
            (Op::Ternary(Ternary::FMulAdd), &[x, y, z]) => {
                let product = self.ins().fmul(x, y);
                self.ins().fadd(product, z)
            }
            _ if ty.is_vector() || recipe.operands.iter().any(|&each| self.plan.ty(each).is_vector()) => {
                self.on_vectors(recipe, &operands)?
            }
            (Op::Select, &[condition, x, y]) => self.ins().select(condition, x, y),
            (&Op::Unary(op), &[x]) => self.scalar_unary(op, x, ty)?,
            (&(Op::Binary(op) | Op::Reduce(op)), &[x, y]) => self.scalar_binary(op, x, y, ty)?,
            (&Op::Cast(cast), &[x]) => self.scalar_cast(cast, x, last, ty)?,
            (Op::Ternary(op), &[x, _, count]) if recipe.first() == recipe.second() && fills(ty) => {
                self.binary(if *op == Ternary::Fshl { Opcode::Rotl } else { Opcode::Rotr }, x, count)
            }
            _ => return None,
        })
    }

    fn scalar_unary(&mut self, op: Unary, x: clif::Value, ty: Type) -> Option<clif::Value> {
        let held = self.type_of(x);
        Some(match op {
            Unary::Bswap if ty == Type::I8 => x,
            Unary::Cttz if !fills(ty) => {
                let stopped = self.ins().bor_imm_u(x, 1i64 << ty.bits());
                self.ins().ctz(stopped)
            }
            Unary::Ctlz if !fills(ty) => {
                let zeros = self.ins().clz(x);
                self.ins().iadd_imm_s(zeros, i64::from(ty.bits()) - i64::from(held.bits()))
            }
            _ if fills(ty) || op == Unary::Ctpop => self.unary(UNARY.emit(op)?, held, x),
            _ => return None,
        })
    }

    fn scalar_binary(&mut self, op: Binary, x: clif::Value, y: clif::Value, ty: Type) -> Option<clif::Value> {
        use Binary::*;
        let result = match op {
            PickMin | PickMax => {
                let picks_y = self.picks_second(op, x, y);
                self.ins().select(picks_y, y, x)
            }
            And | Or | Xor | UMin | UMax => return Some(self.binary(BINARY.emit(op)?, x, y)),
            SMin | SMax | SDiv | SRem | AShr => {
                let (x, y) = (self.signed(x, ty), if op == AShr { y } else { self.signed(y, ty) });
                self.binary(BINARY.emit(op)?, x, y)
            }
            UAddSat | SAddSat | USubSat | SSubSat | UAvg => return None,
            UMulHi | SMulHi if !fills(ty) => return None,
            _ => self.binary(BINARY.emit(op)?, x, y),
        };
        Some(self.confined(result, ty))
    }

    /// The comparison behind `pickmin` or `pickmax`, spelled as Cranelift matches `minps` and `maxps`.
    pub(super) fn picks_second(&mut self, op: Binary, x: clif::Value, y: clif::Value) -> clif::Value {
        let (low, high) = if op == Binary::PickMin { (y, x) } else { (x, y) };
        self.ins().fcmp(FloatCC::LessThan, low, high)
    }

    fn scalar_cast(&mut self, cast: Cast, x: clif::Value, from: Type, to: Type) -> Option<clif::Value> {
        use Cast::*;
        let held = held_as(to)?;
        let at_least_32 = |ty: clif::Type| if ty.bits() < 32 { types::I32 } else { ty };
        let result = match cast {
            Bitcast => return Some(self.reinterpret(x, held)),
            ZExt => return Some(self.resize(x, held, false)),
            Trunc | PtrToInt | IntToPtr => self.resize(x, held, false),
            SExt => {
                let x = self.signed(x, from);
                self.resize(x, held, true)
            }
            SiToFp | UiToFp => {
                let x = if cast == SiToFp { self.signed(x, from) } else { x };
                let x = self.resize(x, at_least_32(self.type_of(x)), cast == SiToFp);
                self.unary(CASTS.emit(cast)?, held, x)
            }
            FpToSi | FpToUi => {
                let opcode = if cast == FpToSi { Opcode::FcvtToSintSat } else { Opcode::FcvtToUintSat };
                let wide = self.unary(opcode, at_least_32(held), x);
                self.resize(wide, held, false)
            }
            FpToSiSat | FpToUiSat if !matches!(to.bits(), 32 | 64) => {
                let end = 1u64 << (to.bits() - u32::from(cast == FpToSiSat));
                let least = if cast == FpToSiSat { end.wrapping_neg() } else { 0 };
                let [least, greatest] = [least, end - 1].map(|bound| self.int(types::I64, bound));
                let wide = self.ins().fcvt_to_sint_sat(types::I64, x);
                let wide = self.ins().smax(wide, least);
                let wide = self.ins().smin(wide, greatest);
                self.resize(wide, held, false)
            }
            _ => self.unary(CASTS.emit(cast)?, held, x),
        };
        Some(self.confined(result, to))
    }

    /// Compares two values of type `ty`.
    fn compare(
        &mut self,
        predicate: Predicate,
        x: clif::Value,
        y: clif::Value,
        ty: Type,
    ) -> Option<clif::Value> {
        let Some(condition) = FLOAT_CONDITIONS.emit(predicate) else {
            let [x, y] = [x, y].map(|each| if predicate.is_signed() { self.signed(each, ty) } else { each });
            return Some(self.ins().icmp(INT_CONDITIONS.emit(predicate)?, x, y));
        };
        use FloatCC::*;
        let is_native = match condition {
            OrderedNotEqual | UnorderedOrEqual => false,
            UnorderedOrLessThan | UnorderedOrLessThanOrEqual => self.is_x86,
            UnorderedOrGreaterThan | UnorderedOrGreaterThanOrEqual => self.is_x86,
            _ => true,
        };
        Some(if is_native {
            self.ins().fcmp(condition, x, y)
        } else if condition == OrderedNotEqual {
            let (less, greater) = (self.ins().fcmp(LessThan, x, y), self.ins().fcmp(GreaterThan, x, y));
            self.ins().bor(less, greater)
        } else {
            let opposite = self.compare(FLOAT_CONDITIONS.import(condition.complement())?, x, y, ty)?;
            if ty.is_vector() { self.ins().bnot(opposite) } else { self.ins().bxor_imm_u(opposite, 1) }
        })
    }

    /// `pointer` plus `scale` times `index`, whose type is `ty`.
    fn offset(
        &mut self,
        pointer: clif::Value,
        index: clif::Value,
        ty: Type,
        scale: u64,
    ) -> Option<clif::Value> {
        let held = self.type_of(pointer);
        let index = self.signed(index, ty);
        let index = if ty.is_vector() { index } else { self.resize(index, types::I64, true) };
        if self.type_of(index) != held {
            return None;
        }
        let bytes = self.times(index, scale);
        Some(self.ins().iadd(pointer, bytes))
    }

    /// `x` times a constant. Cranelift turns no vector multiplication into a shift.
    pub(super) fn times(&mut self, x: clif::Value, factor: u64) -> clif::Value {
        match factor {
            1 => x,
            _ if factor.is_power_of_two() => {
                let count = self.int(types::I32, factor.ilog2().into());
                self.ins().ishl(x, count)
            }
            _ => {
                let factor = self.int(self.type_of(x), factor);
                self.ins().imul(x, factor)
            }
        }
    }

    pub(super) fn resize(&mut self, x: clif::Value, to: clif::Type, signed: bool) -> clif::Value {
        match to.bits().cmp(&self.type_of(x).bits()) {
            Ordering::Equal => x,
            Ordering::Less => self.ins().ireduce(to, x),
            Ordering::Greater if signed => self.ins().sextend(to, x),
            Ordering::Greater => self.ins().uextend(to, x),
        }
    }

    /// `x` with the bits above those of `ty` cleared.
    pub(super) fn confined(&mut self, x: clif::Value, ty: Type) -> clif::Value {
        if fills(ty) { x } else { self.ins().band_imm_u(x, vplan::ir::truncate(u64::MAX, ty.bits()) as i64) }
    }

    /// `x` with the bits above those of `ty` set to its sign.
    pub(super) fn signed(&mut self, x: clif::Value, ty: Type) -> clif::Value {
        if fills(ty) {
            return x;
        }
        let unused = i64::from(self.type_of(x).bits() - ty.bits());
        let at_top = self.ins().ishl_imm_u(x, unused);
        self.ins().sshr_imm_u(at_top, unused)
    }
}

/// Whether a value of type `ty` uses every bit of what holds it.
fn fills(ty: Type) -> bool {
    ty.is_vector() || matches!(ty.bits(), 8 | 16 | 32 | 64)
}
