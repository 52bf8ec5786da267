//! A square root that may set `errno`, as the two things that the GNU C library does for it.
//!
//! ```text
//!                                %negative = fcmp olt %x, 0.0
//! %r = call @sqrtf(%x)     =>    store %errno, EDOM mask(%negative)
//!                                %r = sqrt %x
//! ```

use vplan::ir::*;

use super::{Importer, call, opaque};
use crate::host::{Func, Opcode, Val};
use crate::origin::LiveIn;

/// Its value on Linux, for every processor.
const EDOM: u64 = 33;

/// Whether `instruction` is such a square root. A vector library has forms of its own.
pub(super) fn is_reporting_root(instruction: Val, function: Func) -> bool {
    instruction.is(Opcode::LLVMCall)
        && call::math_function(instruction) == Some("sqrt")
        && instruction.argument_count() == 1
        && opaque::effects(instruction) == Effects::Any
        && !instruction.has("strictfp")
        && function.has_glibc()
}

impl Importer {
    /// Imports `call` if it is such a square root. The plan of a whole function has no room for one
    /// more parameter.
    pub(super) fn reporting_root(&mut self, call: Val) -> Option<()> {
        (self.origin.is_nest && is_reporting_root(call, self.origin.function)).then_some(())?;
        let x = self.operand(call, 0);
        let zero = self.constant(self.ty(x), 0);
        let negative = self.compare(Predicate::FOlt, x, zero);
        let operands = [self.errno(), self.constant(Type::I32, EDOM)];
        self.emit_access(
            call,
            Recipe::new(Op::Store, Type::VOID, &operands).with_mask(negative).with_align(4),
        );
        let root =
            self.emit(Recipe::new(Op::Unary(Unary::Sqrt), self.ty(x), &[x]).with_flags(self.flags(call)));
        self.define(call, root);
        Some(())
    }

    /// The address of `errno`, which is computed from no other pointer.
    fn errno(&mut self) -> Value {
        let mut params = self.plan.params().zip(&self.origin.params);
        if let Some((known, _)) = params.find(|(_, live_in)| matches!(live_in, LiveIn::Errno)) {
            return known;
        }
        drop(params);
        let address = self.add_param(LiveIn::Errno, Type::PTR);
        let facts = self.plan.facts_mut(address);
        (facts.derived, facts.noundef) = (false, true);
        address
    }
}
