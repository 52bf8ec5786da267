//! Arithmetic with an overflow flag, as the wrapped result and a test that lanes can make.

use cranelift_codegen::ir::{self as clif, Opcode};
use vplan::ir::{Binary, Emit, Predicate, Type, Value};

use super::Importer;

/// The operation that `opcode` checks for overflow, and whether it is signed.
pub(crate) fn checked_operation(opcode: Opcode) -> Option<(Binary, bool)> {
    Some(match opcode {
        Opcode::UaddOverflow => (Binary::Add, false),
        Opcode::SaddOverflow => (Binary::Add, true),
        Opcode::UsubOverflow => (Binary::Sub, false),
        Opcode::SsubOverflow => (Binary::Sub, true),
        Opcode::UmulOverflow => (Binary::Mul, false),
        Opcode::SmulOverflow => (Binary::Mul, true),
        _ => return None,
    })
}

impl Importer<'_> {
    /// The wrapped result of `op`, and whether it differs from the true one.
    pub(super) fn with_overflow(
        &mut self,
        op: Binary,
        signed: bool,
        arguments: [clif::Value; 2],
    ) -> [Value; 2] {
        let [x, y] = arguments.map(|argument| self.plain(argument));
        let (result, bits) = (self.binary(op, x, y), self.ty(x).bits());
        let overflows = match (op, signed) {
            (Binary::Add, false) => self.compare(Predicate::Ult, result, x),
            (Binary::Sub, false) => self.compare(Predicate::Ult, x, y),
            // A sum overflows if its sign is that of neither term, and `x - y` is `x = result + y`.
            (Binary::Add | Binary::Sub, true) => {
                let (sum, terms) = if op == Binary::Add { (result, [x, y]) } else { (x, [result, y]) };
                let [a, b] = terms.map(|term| self.binary(Binary::Xor, sum, term));
                let both = self.binary(Binary::And, a, b);
                self.compare_int(Predicate::Slt, both, 0)
            }
            _ if bits < 64 => {
                let [x, y, wrapped] = [x, y, result].map(|it| self.resize(it, Type::int(2 * bits), signed));
                let product = self.binary(Binary::Mul, x, y);
                self.compare(Predicate::Ne, product, wrapped)
            }
            (_, false) => {
                let high = self.binary(Binary::UMulHi, x, y);
                self.compare_int(Predicate::Ne, high, 0)
            }
            (_, true) => {
                let (high, sign) =
                    (self.binary(Binary::SMulHi, x, y), self.binary_int(Binary::AShr, result, 63));
                self.compare(Predicate::Ne, high, sign)
            }
        };
        [result, overflows]
    }
}
