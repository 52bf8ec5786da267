//! Turns arithmetic by a power of two into what every machine does faster.
//!
//! ```text
//! %a = mul %x, 8     =>    %a = shl %x, 3
//! %b = urem %x, 8    =>    %b = and %x, 7
//! ```
//!
//! It needs only the operands in the output plan, where a constant may have just appeared.

use vplan_core::{Binary, Emit, Flags, Op, Recipe, Value};

use crate::copy::{Out, Reducer};

#[derive(Clone, Copy)]
pub(super) struct MachineLowering;

impl Reducer for MachineLowering {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        use Binary::*;
        let (&Op::Binary(op), &[x, y], None) = (&recipe.op, &recipe.operands[..], recipe.mask) else {
            return None;
        };
        let power = out.plan().as_const(y).filter(|bits| bits.is_power_of_two())?;
        let (shift, bits) = (i64::from(power.trailing_zeros()), i64::from(recipe.ty.bits()));
        let mut shifted = |op, kept: Flags| {
            let by = out.int(recipe.ty, shift);
            Some(out.binary_with(op, x, by, recipe.flags & kept))
        };
        match op {
            Mul if shift < bits - 1 => shifted(Shl, Flags::NUW | Flags::NSW),
            Mul => shifted(Shl, Flags::NUW),
            UDiv => shifted(LShr, Flags::EXACT),
            URem => Some(out.binary_int(And, x, (power - 1) as i64)),
            SDiv if shift < bits - 1 && (shift == 0 || recipe.flags.contains(Flags::EXACT)) => {
                shifted(AShr, Flags::EXACT)
            }
            SDiv if shift < bits - 1 => {
                // A negative dividend gets `power - 1` added, so that the shift rounds toward zero.
                let sign = out.binary_int(AShr, x, bits - 1);
                let bias = out.binary_int(LShr, sign, bits - shift);
                let biased = out.binary(Add, x, bias);
                Some(out.binary_int(AShr, biased, shift))
            }
            _ => None,
        }
    }
}
