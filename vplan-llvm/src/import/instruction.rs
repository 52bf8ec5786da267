//! The instructions that a plan can express, as recipes.

use smallvec::SmallVec;
use vplan::ir::analysis::root;
use vplan::ir::*;

use super::Importer;
use crate::host::{Kind, Opcode, Val};
use crate::names::{BINARY, CASTS, ours};
use crate::origin::LiveIn;

impl Importer {
    /// The recipes for an instruction or a constant expression, if it need not be opaque.
    pub(super) fn translate(&mut self, instruction: Val) -> Option<Value> {
        use Opcode::*;
        let ty = self.origin.types.import(instruction.ty());
        let opcode = instruction.opcode()?;
        let (op, count) = match opcode {
            LLVMBr | LLVMSwitch | LLVMRet | LLVMUnreachable => return self.terminator(instruction),
            LLVMCall => return self.call(instruction, ty),
            LLVMExtractValue => return self.checked_arithmetic(instruction),
            LLVMTrunc | LLVMFPExt if let Some(value) = self.end_of_foreign(instruction, ty) => {
                return Some(value);
            }
            LLVMPHI => (Op::Phi, 0),
            LLVMSelect if self.knows(instruction.operand(0)) => (Op::Select, 3),
            _ if ty.is_opaque() || !instruction.operands().all(|operand| self.knows(operand)) => return None,
            LLVMLoad | LLVMStore => return self.access(instruction, ty),
            LLVMGetElementPtr => return self.address(instruction, ty),
            LLVMShuffleVector => return Some(self.shuffled(instruction, ty)),
            LLVMICmp | LLVMFCmp => match instruction.predicate() {
                Ok(predicate) => (Op::Compare(predicate), 2),
                Err(result) => return Some(self.constant(ty, result.into())),
            },
            LLVMFNeg => (Op::Unary(Unary::FNeg), 1),
            LLVMFreeze => (Op::Unary(Unary::Freeze), 1),
            LLVMExtractElement => (Op::Extract, 2),
            LLVMInsertElement => (Op::Insert, 3),
            _ => match ours(&BINARY, opcode) {
                Some(op) => (Op::Binary(op), 2),
                None => (Op::Cast(ours(&CASTS, opcode)?), 1),
            },
        };
        let operands = self.operands(instruction, count);
        let flags = if op == Op::Phi { instruction.flags() } else { self.flags(instruction) };
        Some(self.emit(Recipe::new(op, ty, &operands).with_flags(flags)))
    }

    /// Whether the plan has a type for `value`.
    pub(super) fn knows(&self, value: Val) -> bool {
        self.origin.types.known(value.ty()).is_some()
    }

    /// The instruction's flags, with those that its function gives to all arithmetic on floats.
    pub(super) fn flags(&self, instruction: Val) -> Flags {
        let inherits = !self.float_flags.is_empty() && instruction.takes_fast_math();
        instruction.flags() | if inherits { self.float_flags } else { Flags::empty() }
    }

    /// A load or a store. An integer that ends within a byte is accessed as whole bytes, since a
    /// vector of such integers is packed.
    fn access(&mut self, instruction: Val, ty: Type) -> Option<Value> {
        let is_store = instruction.is(Opcode::LLVMStore);
        let data = if is_store { self.origin.types.import(instruction.operand(0).ty()) } else { ty };
        let is_ragged = !data.bits().is_multiple_of(8);
        if !instruction.is_simple() || (is_ragged && data.is_vector()) {
            return None;
        }
        let bytes = if is_ragged { Type::int(data.bits().next_multiple_of(8)) } else { data };
        let address = self.operand(instruction, is_store.into());
        let recipe = if is_store {
            let value = self.operand(instruction, 0);
            Recipe::new(Op::Store, ty, &[address, self.resize(value, bytes, false)])
        } else {
            Recipe::new(Op::Load, bytes, &[address])
        };
        let access = self.emit_access(instruction, recipe.with_align(instruction.align()));
        Some(if is_store { access } else { self.resize(access, ty, false) })
    }

    /// Adds a load or a store, with the alias facts of `instruction`.
    pub(super) fn emit_access(&mut self, instruction: Val, mut recipe: Recipe) -> Value {
        let is_constant = match self.plan[root(&self.plan, recipe.first())].op {
            Op::Param(at) => {
                matches!(self.origin.params[at as usize], LiveIn::Value(v) if v.is_constant_global())
            }
            _ => false,
        };
        if recipe.op == Op::Load && (is_constant || instruction.metadata(Kind::InvariantLoad).is_some()) {
            recipe.flags |= Flags::READONLY;
        }
        recipe.flags.set(Flags::NONTEMPORAL, instruction.metadata(Kind::NonTemporal).is_some());
        recipe.class = self.class(instruction);
        self.emit(recipe)
    }

    /// A `getelementptr`, as one step for each index that is not zero.
    fn address(&mut self, gep: Val, ty: Type) -> Option<Value> {
        let mut indexed = Some(gep.indexed_type()).filter(|indexed| !indexed.is_scalable())?;
        let mut steps: SmallVec<[(Value, u64); 4]> = SmallVec::new();
        for (position, index) in gep.operands().skip(1).enumerate() {
            if position > 0 && indexed.is_struct() {
                let field = index.bits()? as u32;
                steps.push((self.constant(Type::I64, self.origin.types.offset(indexed, field)), 1));
                indexed = indexed.field(field);
            } else {
                indexed = if position > 0 { indexed.element() } else { indexed };
                steps.push((self.value(index), self.origin.types.stride(indexed)));
            }
        }
        steps.retain(|&mut (index, scale)| scale != 0 && self.plan.as_const(index) != Some(0));
        if steps.is_empty() {
            steps.push((self.constant(Type::I64, 0), 1));
        }
        let base = self.operand(gep, 0);
        Some(steps.into_iter().fold(self.spread(base, ty), |pointer, (index, scale)| {
            let operands = [pointer, self.spread(index, ty)];
            self.emit(Recipe::new(Op::PtrAdd(scale), ty, &operands).with_flags(gep.flags()))
        }))
    }

    /// `value` with the lanes of `like`.
    fn spread(&mut self, value: Value, like: Type) -> Value {
        match like.lanes() {
            Some(lanes) if !self.ty(value).is_vector() => self.splat(value, lanes),
            _ => value,
        }
    }

    /// A `shufflevector`. All that a scalable one can do is repeat the first lane.
    fn shuffled(&mut self, shuffle: Val, ty: Type) -> Value {
        let operands = self.operands(shuffle, 2);
        if ty.fixed_lanes().is_some() {
            return self.op(Op::Shuffle(shuffle.positions().collect()), ty, &operands);
        }
        let first = self.extract_at(operands[0], 0);
        self.op(Op::Splat, ty, &[first])
    }
}
