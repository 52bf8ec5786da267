//! Instructions that may trap, as a branch to a trap and an operation that cannot.
//!
//! ```text
//! v2 = udiv v0, v1    =>    %zero = icmp eq %v1, 0
//!                           branch %zero, trap, rest
//!                       rest:
//!                           %v2 = udiv %v0, %v1
//! ```
//!
//! The planner sees an early exit, and leaves the iteration that takes it to the scalar loop.

use cranelift_codegen::ir::{self as clif, TrapCode};
use vplan::ir::{Binary, Cast, Emit, Op, Predicate, Type, Value};

use super::Importer;

impl Importer<'_> {
    /// Traps if `condition` equals `truth`, and else goes on in a new block.
    pub(super) fn trap_when(&mut self, condition: Value, truth: bool, code: TrapCode) {
        let [trap, rest] = ["trap", "checked"].map(|name| self.out.plan.add_block(name));
        let (if_true, if_false) = if truth { (trap, rest) } else { (rest, trap) };
        self.branch(condition, if_true, if_false);
        self.block = trap;
        self.op(Op::Trap(code.as_raw().get().into()), Type::VOID, &[]);
        self.block = rest;
    }

    pub(super) fn checked_add(&mut self, arguments: [clif::Value; 2], code: TrapCode) -> Value {
        let [x, y] = arguments.map(|argument| self.plain(argument));
        let sum = self.binary(Binary::Add, x, y);
        let wraps = self.compare(Predicate::Ult, sum, x);
        self.trap_when(wraps, true, code);
        sum
    }

    pub(super) fn checked_division(&mut self, op: Binary, x: Value, mut y: Value) -> Value {
        let (ty, known) = (self.ty(x), self.plan().as_signed(y));
        if known.is_none_or(|divisor| divisor == 0) {
            let is_zero = self.compare_int(Predicate::Eq, y, 0);
            self.trap_when(is_zero, true, TrapCode::INTEGER_DIVISION_BY_ZERO);
        }
        if matches!(op, Binary::SDiv | Binary::SRem) && known.is_none_or(|divisor| divisor == -1) {
            let negates = self.compare_int(Predicate::Eq, y, -1);
            if op == Binary::SDiv {
                let is_least = self.compare_int(Predicate::Eq, x, 1 << (ty.bits() - 1));
                let overflows = self.binary(Binary::And, negates, is_least);
                self.trap_when(overflows, true, TrapCode::INTEGER_OVERFLOW);
            } else {
                // CLIF defines the least integer's remainder by -1 as 0, like every remainder by 1.
                let one = self.constant(ty, 1);
                y = self.select(negates, one, y);
            }
        }
        self.binary(op, x, y)
    }

    pub(super) fn checked_conversion(&mut self, x: Value, to: Type, signed: bool) -> Value {
        let is_nan = self.compare(Predicate::FUno, x, x);
        self.trap_when(is_nan, true, TrapCode::BAD_CONVERSION_TO_INTEGER);

        let end = 2f64.powi((to.bits() - u32::from(signed)) as i32);
        let least = if signed { -end } else { 0.0 };
        let [end, least, before_least] = [end, least, least - 1.0].map(|bound| self.float(self.ty(x), bound));
        // Where the float type cannot hold `least - 1`, it holds nothing between that and `least`.
        let too_low = if before_least == least { Predicate::FOlt } else { Predicate::FOle };
        let (below, above) = (self.compare(too_low, x, before_least), self.compare(Predicate::FOge, x, end));
        let overflows = self.binary(Binary::Or, below, above);
        self.trap_when(overflows, true, TrapCode::INTEGER_OVERFLOW);
        self.cast(if signed { Cast::FpToSi } else { Cast::FpToUi }, x, to)
    }
}
