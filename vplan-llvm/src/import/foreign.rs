//! The chains of instructions that pass through a type that plans lack, and come back from it.
//!
//! ```text
//! %w = mul i128 (zext %x), (zext %y)
//! %r = trunc (lshr %w, 64) to i64         =>    %r = umulhi %x, %y
//!
//! %b = load bfloat, %p
//! %r = fpext %b to float                  =>    %r = bitcast (shl (zext (load i16 %p)), 16) to f32
//! ```

use vplan::ir::{Binary, Emit, Op, Recipe, Type, Value};

use super::Importer;
use crate::host::{Opcode, Val};

/// The 64-bit factors of a 128-bit product, and whether they are signed.
fn factors(product: Val) -> Option<([Val; 2], bool)> {
    (product.is(Opcode::LLVMMul) && product.ty().int_bits() == 128 && product.ty().lanes().is_none())
        .then_some(())?;
    let wide = [0, 1].map(|at| product.operand(at));
    let signed = [false, true].into_iter().find(|&signed| {
        let cast = if signed { Opcode::LLVMSExt } else { Opcode::LLVMZExt };
        wide.iter().all(|factor| factor.is(cast) && factor.operand(0).ty().int_bits() <= 64)
    })?;
    Some((wide.map(|factor| factor.operand(0)), signed))
}

/// The product whose high half `shift` gives.
fn halved(shift: Val) -> Option<Val> {
    let is_shift = shift.is(Opcode::LLVMLShr) && shift.operand(1).bits() == Some(64);
    is_shift.then(|| shift.operand(0)).filter(|&product| factors(product).is_some())
}

fn is_cut(user: Val) -> bool {
    user.is(Opcode::LLVMTrunc) && user.ty().int_bits() <= 64
}

impl Importer {
    /// Whether `instruction` is a link of such a chain, all of whose ends are imported in its stead.
    pub(super) fn is_foreign(&self, instruction: Val) -> bool {
        let all_users =
            |test: &dyn Fn(Val) -> bool| instruction.users().all(|user| self.is_inside(user) && test(user));
        match instruction.opcode() {
            _ if self.knows(instruction) || !self.is_inside(instruction) => false,
            Some(Opcode::LLVMZExt | Opcode::LLVMSExt) => {
                all_users(&|user| factors(user).is_some() && self.is_foreign(user))
            }
            Some(Opcode::LLVMMul) if factors(instruction).is_some() => {
                all_users(&|user| is_cut(user) || (user.is(Opcode::LLVMLShr) && self.is_foreign(user)))
            }
            Some(Opcode::LLVMLShr) => halved(instruction).is_some() && all_users(&is_cut),
            // The load is made where its one user stands, so nothing may lie between them.
            Some(Opcode::LLVMLoad) if instruction.ty().is_bfloat() && instruction.is_simple() => {
                let extends = |user: Val| user.is(Opcode::LLVMFPExt) && user.ty().float_bits() == 32;
                self.knows(instruction.operand(0))
                    && all_users(&|user| extends(user) && instruction.next() == Some(user))
            }
            _ => false,
        }
    }

    /// The value of `end`, a `trunc` or an `fpext`, if it ends such a chain.
    pub(super) fn end_of_foreign(&mut self, end: Val, ty: Type) -> Option<Value> {
        let link = Some(end.operand(0)).filter(|&link| self.is_foreign(link))?;
        if end.is(Opcode::LLVMFPExt) {
            let load = Recipe::new(Op::Load, Type::I16, &[self.operand(link, 0)]).with_align(link.align());
            let half = self.emit_access(link, load);
            let wide = self.resize(half, Type::I32, false);
            let bits = self.binary_int(Binary::Shl, wide, 16);
            return Some(self.bitcast(bits, ty));
        }
        let (factors, signed) = factors(halved(link).unwrap_or(link))?;
        let [x, y] = factors.map(|factor| {
            let factor = self.value(factor);
            self.resize(factor, Type::I64, signed)
        });
        let op = halved(link).map_or(Binary::Mul, |_| if signed { Binary::SMulHi } else { Binary::UMulHi });
        let half = self.binary(op, x, y);
        Some(self.resize(half, ty, false))
    }
}
