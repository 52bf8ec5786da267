//! A `memcpy`, `memmove` or `memset` of a few bytes, which is how clang assigns a structure, as loads
//! and stores.

use vplan::ir::*;

use super::Importer;
use crate::host::Val;

/// A transfer of more pieces than this stays a call.
const MAX_PIECES: u64 = 8;

/// How a transfer is cut up.
#[derive(Clone, Copy)]
pub(super) struct Pieces {
    count: u32,
    bytes: u32,
    is_copy: bool,
}

impl Pieces {
    /// The pieces of `call`, if it is a small transfer. They are as wide as the structure's fields
    /// probably are, so that the loop's other accesses line up with them.
    pub(super) fn of(call: Val) -> Option<Self> {
        let is_copy = match call.intrinsic()? {
            "memcpy" | "memcpy.inline" | "memmove" => true,
            "memset" | "memset.inline" => false,
            _ => return None,
        };
        let (length, is_volatile) = (call.operand(2).bits()?, call.operand(3).bits()? != 0);
        let widest = 1 << length.trailing_zeros().min(3);
        let aligned = widest.min(call.argument_align(0).into());
        let bytes =
            [aligned, widest].into_iter().find(|bytes| (1..=MAX_PIECES).contains(&(length / bytes)))?;
        (!is_volatile).then_some(Self { count: (length / bytes) as u32, bytes: bytes as u32, is_copy })
    }
}

impl Importer {
    /// Imports `call` if it is a small transfer. All loads come first, as `memmove` needs.
    pub(super) fn transfer(&mut self, call: Val) -> Option<()> {
        let pieces = Pieces::of(call).filter(|_| (0..2).all(|at| self.knows(call.operand(at))))?;
        let (ty, offsets) = (Type::int(8 * pieces.bytes), (0..pieces.count).map(|at| at * pieces.bytes));
        let values: Vec<Value> = if pieces.is_copy {
            offsets.clone().map(|offset| self.piece(call, offset, ty, None)).collect()
        } else {
            vec![self.repeated_byte(call.operand(1), ty); pieces.count as usize]
        };
        for (offset, value) in offsets.zip(values) {
            self.piece(call, offset, ty, Some(value));
        }
        Some(())
    }

    /// Loads a piece from the source of `call`, or stores one to its destination.
    fn piece(&mut self, call: Val, offset: u32, ty: Type, stored: Option<Value>) -> Value {
        let argument = u32::from(stored.is_none());
        let mut address = self.operand(call, argument);
        if offset > 0 {
            let operands = [address, self.constant(Type::I64, offset.into())];
            address = self.emit(Recipe::new(Op::PtrAdd(1), Type::PTR, &operands).with_flags(Flags::INBOUNDS));
        }
        let access = match stored {
            Some(value) => Recipe::new(Op::Store, Type::VOID, &[address, value]),
            None => Recipe::new(Op::Load, ty, &[address]),
        };
        self.emit_access(call, access.with_align(call.argument_align(argument).min(ty.bits() / 8)))
    }

    fn repeated_byte(&mut self, byte: Val, ty: Type) -> Value {
        let ones = truncate(0x0101_0101_0101_0101, ty.bits());
        if let Some(bits) = byte.bits() {
            return self.constant(ty, bits * ones);
        }
        let (byte, ones) = (self.value(byte), self.constant(ty, ones));
        let wide = self.resize(byte, ty, false);
        self.binary(Binary::Mul, wide, ones)
    }
}
