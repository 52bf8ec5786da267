//! CLIF's arithmetic as recipes.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, Inst, InstructionData, Opcode};
use smallvec::SmallVec;
use vplan::ir::{Binary, Cast, Effects, Emit, Op, Opaque, Predicate, Ternary, Type, Value};
use vplan::transforms::pattern::{Pattern, and, any, binary, uint};

use super::{Importer, checked_operation};
use crate::opcodes::{BINARY, CASTS, FLOAT_CONDITIONS, INT_CONDITIONS, UNARY};

impl Importer<'_> {
    /// Imports an instruction that ends no block. What plans cannot say becomes opaque.
    pub(super) fn instruction(&mut self, inst: Inst) {
        let dfg = &self.func.dfg;
        let (opcode, results) = (dfg.insts[inst].opcode(), dfg.inst_results(inst));
        let on_lanes = results.iter().chain(dfg.inst_args(inst)).all(|&value| self.is_lane(value));
        let translated = match *results {
            _ if opcode == Opcode::Nop => return,
            [] if on_lanes && self.effect(inst) => return,
            [result] if on_lanes => self.expression(inst, result),
            [_, _] if on_lanes && let Some((op, signed)) = checked_operation(opcode) => {
                let arguments = dfg.inst_args(inst);
                let values = self.with_overflow(op, signed, [arguments[0], arguments[1]]);
                return self.values.extend(results.iter().copied().zip(values));
            }
            _ => None,
        };
        let first = translated.unwrap_or_else(|| {
            let acts = opcode.is_call() || opcode.can_trap() || opcode.other_side_effects();
            let is_pure = !(acts || opcode.can_load() || opcode.can_store()) && results.len() == 1;
            let ty = results.first().map_or(Type::VOID, |&result| self.type_of(result));
            self.opaque(inst, ty, if is_pure { Effects::Speculatable } else { Effects::Any })
        });
        for (position, &result) in results.iter().enumerate() {
            let value = if position == 0 { first } else { self.further_result(self.type_of(result)) };
            self.values.insert(result, value);
        }
    }

    pub(super) fn opaque(&mut self, inst: Inst, ty: Type, effects: Effects) -> Value {
        let arguments = self.func.dfg.inst_args(inst).iter();
        let operands: SmallVec<[_; 4]> = arguments.map(|&argument| self.plain(argument)).collect();
        let opaque = Opaque::new(self.func.dfg.insts[inst].opcode().to_string(), inst.as_u32(), effects);
        self.op(Op::Opaque(Arc::new(opaque)), ty, &operands)
    }

    /// A value that the last opaque operation gives besides its first. It cannot be emitted.
    pub(super) fn further_result(&mut self, ty: Type) -> Value {
        self.op(Op::Opaque(Arc::new(Opaque::new("result", u32::MAX, Effects::Any))), ty, &[])
    }

    /// Imports an instruction without a result, if plans can say it.
    fn effect(&mut self, inst: Inst) -> bool {
        match self.func.dfg.insts[inst] {
            InstructionData::Store { .. } => self.import_store(inst),
            InstructionData::CondTrap { opcode, arg, code } => {
                let condition = self.condition(arg);
                self.trap_when(condition, opcode == Opcode::Trapnz, code);
            }
            _ => return false,
        }
        true
    }

    fn expression(&mut self, inst: Inst, result: clif::Value) -> Option<Value> {
        let (data, ty) = (self.func.dfg.insts[inst], self.plain_type(result));
        let resolve = |value| self.func.dfg.resolve_aliases(value);
        Some(match data {
            InstructionData::UnaryImm { imm, .. } => self.int(ty, imm.bits()),
            InstructionData::UnaryIeee32 { imm, .. } => self.constant(ty, imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => self.constant(ty, imm.bits()),
            InstructionData::Load { .. } => self.import_load(inst, result),
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                self.stack_address(stack_slot, offset.into(), result)?
            }
            InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. } => {
                let x = self.plain(arg);
                self.bitcast(x, ty)
            }
            InstructionData::IntCompare { cond, args, .. } => {
                self.int_compare(INT_CONDITIONS.import(cond)?, args)
            }
            InstructionData::FloatCompare { cond, args, .. } => {
                let [x, y] = args.map(|argument| self.plain(argument));
                self.compare(FLOAT_CONDITIONS.import(cond)?, x, y)
            }
            InstructionData::IntAddTrap { args, code, .. } => self.checked_add(args, code),
            InstructionData::Unary { opcode, arg } => self.of_one(opcode, arg, ty)?,
            InstructionData::Binary { opcode, args } => self.of_two(opcode, args.map(resolve), result)?,
            InstructionData::Ternary { opcode, args } => self.of_three(opcode, args, result)?,
            _ => return None,
        })
    }

    fn of_one(&mut self, opcode: Opcode, argument: clif::Value, ty: Type) -> Option<Value> {
        let known = self.value(argument);
        let cast = CASTS.import(opcode);
        if self.ty(known).is_bool() && matches!(cast, Some(Cast::ZExt | Cast::SExt | Cast::Trunc)) {
            return Some(known);
        }
        if opcode == Opcode::Bmask {
            let condition = self.condition(argument);
            return Some(self.cast(Cast::SExt, condition, ty));
        }
        let x = self.plain(argument);
        Some(match (opcode, cast, self.plan().as_const(x).zip(self.plan().as_signed(x))) {
            (_, Some(Cast::ZExt | Cast::Trunc), Some((bits, _))) => self.constant(ty, bits),
            (_, Some(Cast::SExt), Some((_, signed))) => self.int(ty, signed),
            (_, Some(Cast::FpToSiSat | Cast::FpToUiSat), _) if ty.bits() < 32 => return None,
            (_, Some(cast), _) => self.cast(cast, x, ty),
            (Opcode::FcvtToSint | Opcode::FcvtToUint, ..) if ty.bits() >= 32 => {
                self.checked_conversion(x, ty, opcode == Opcode::FcvtToSint)
            }
            (Opcode::Ineg, ..) => self.negated(x),
            (Opcode::Bnot, ..) => self.on_bits([x], |this, [x]| this.not(x)),
            _ => self.unary(UNARY.import(opcode)?, x),
        })
    }

    fn of_two(&mut self, opcode: Opcode, arguments: [clif::Value; 2], result: clif::Value) -> Option<Value> {
        use Binary::*;
        if let Some(special) = self.on_addresses(opcode, arguments, result) {
            return Some(special);
        }
        let op = BINARY.import(opcode);
        if let Some(op @ (And | Or | Xor)) = op
            && let Some([x, y]) = self.truth_values(arguments)
        {
            return Some(self.binary(op, x, y));
        }
        let [x, y] = arguments.map(|argument| self.plain(argument));
        Some(match op {
            Some(op @ (And | Or | Xor)) => self.on_bits([x, y], |this, [x, y]| this.binary(op, x, y)),
            Some(op @ (Shl | LShr | AShr)) => {
                let count = self.shift_count(y, self.ty(x));
                self.binary(op, x, count)
            }
            Some(op) if op.is_division() => self.checked_division(op, x, y),
            Some(op) => self.binary(op, x, y),
            None => {
                let op = match opcode {
                    Opcode::Rotl => Ternary::Fshl,
                    Opcode::Rotr => Ternary::Fshr,
                    _ => return None,
                };
                let count = self.shift_count(y, self.ty(x));
                self.op(Op::Ternary(op), self.ty(x), &[x, x, count])
            }
        })
    }

    fn of_three(
        &mut self,
        opcode: Opcode,
        arguments: [clif::Value; 3],
        result: clif::Value,
    ) -> Option<Value> {
        let [condition, x, y] = arguments;
        Some(match opcode {
            Opcode::Select => {
                let condition = self.condition(condition);
                let ty = self.type_of(result);
                let is_truth =
                    [x, y].map(|each| self.value(each)).iter().any(|&each| self.ty(each).is_bool());
                let truths = self.truth_values([x, y]).filter(|_| is_truth);
                let [x, y] = truths.unwrap_or_else(|| [x, y].map(|each| self.value_as(each, ty)));
                self.select(condition, x, y)
            }
            Opcode::Fma => {
                let operands = arguments.map(|argument| self.plain(argument));
                self.op(Op::Ternary(Ternary::Fma), self.plain_type(result), &operands)
            }
            Opcode::Bitselect => {
                let operands = arguments.map(|argument| self.plain(argument));
                self.on_bits(operands, |this, [mask, x, y]| {
                    let differences = this.binary(Binary::Xor, x, y);
                    let chosen = this.binary(Binary::And, differences, mask);
                    this.binary(Binary::Xor, y, chosen)
                })
            }
            _ => return None,
        })
    }

    fn int_compare(&mut self, predicate: Predicate, arguments: [clif::Value; 2]) -> Value {
        if matches!(predicate, Predicate::Eq | Predicate::Ne)
            && let Some([x, y]) = self.truth_values(arguments)
        {
            let is_equality = predicate == Predicate::Eq;
            let (differ, inverts) = match self.plan().as_const(y) {
                Some(bit) => (x, is_equality == (bit == 0)),
                None => (self.binary(Binary::Xor, x, y), is_equality),
            };
            return if inverts { self.not(differ) } else { differ };
        }
        let on_pointers = arguments.map(|each| self.value(each)).iter().any(|&each| self.ty(each).is_ptr());
        let ty = if on_pointers { Type::PTR } else { self.plain_type(arguments[0]) };
        let [x, y] = arguments.map(|argument| self.value_as(argument, ty));
        self.compare(predicate, x, y)
    }

    /// Both arguments as truth values, if each is known to be 0 or 1.
    fn truth_values(&mut self, arguments: [clif::Value; 2]) -> Option<[Value; 2]> {
        let [x, y] = arguments.map(|argument| {
            let known = self.value(argument);
            match self.plan().as_const(known) {
                Some(bit @ (0 | 1)) if self.ty(known).is_int() => Some(self.constant(Type::BOOL, bit)),
                _ => self.ty(known).is_bool().then_some(known),
            }
        });
        Some([x?, y?])
    }

    /// `count` modulo the width of `ty`, with that type.
    fn shift_count(&mut self, count: Value, ty: Type) -> Value {
        let mask = ty.bits() - 1;
        if let Some(count) = self.plan().as_const(count) {
            return self.constant(ty, count & u64::from(mask));
        }
        let remainder = binary(Binary::URem, any, uint).of(self.plan(), count);
        let most = remainder.map(|(x, by)| (x, by.wrapping_sub(1))).or(and(any, uint).of(self.plan(), count));
        let is_within = most.is_some_and(|(_, most)| most <= mask.into());
        let count = self.resize(count, ty, false);
        if is_within { count } else { self.binary_int(Binary::And, count, mask.into()) }
    }

    pub(super) fn negated(&mut self, x: Value) -> Value {
        match self.plan().as_const(x) {
            Some(bits) => self.constant(self.ty(x), bits.wrapping_neg()),
            None => {
                let zero = self.constant(self.ty(x), 0);
                self.binary(Binary::Sub, zero, x)
            }
        }
    }

    /// Applies an operation on integers to the bits of `operands`, which may be floats.
    pub(super) fn on_bits<const N: usize>(
        &mut self,
        operands: [Value; N],
        operation: impl FnOnce(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let ty = self.ty(operands[0]);
        let operands = operands.map(|operand| self.bitcast(operand, Type::int(ty.bits())));
        let result = operation(self, operands);
        self.bitcast(result, ty)
    }
}
