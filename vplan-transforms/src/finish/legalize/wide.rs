//! Splits each recipe until its widest vector fits a register.
//!
//! ```text
//! %m = icmp slt <8 x i32> %x, 0     =>    %m0 = icmp slt <4 x i32> %x0, 0
//! %r = select %m, <8 x i16> %a, %b        %m1 = icmp slt <4 x i32> %x1, 0
//!                                         %m  = concat %m0, %m1
//!                                         %r  = select %m, <8 x i16> %a, %b
//! ```

use vplan_core::{Emit, Op, Recipe, Type};

use super::Register;
use crate::copy::{Old, Out};
use crate::finish::split::Policy;

/// How many recipes are searched for the comparison that a mask comes from.
const MAX_SEARCHED: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct ByRegister(pub(super) Register);

impl ByRegister {
    /// The fewest equal parts of `ty` that fit a register and have a power of two of lanes.
    fn parts_of(self, ty: Type) -> Option<u32> {
        let lanes = ty.fixed_lanes()?;
        Some(lanes / self.0.lanes(ty).min(1 << lanes.trailing_zeros()))
    }
}

impl Policy for ByRegister {
    fn parts(&self, recipe: &Recipe, out: &Out<'_>) -> Option<u32> {
        match recipe.op {
            _ if !recipe.ty.is_vector() && !recipe.inputs().any(|input| out.ty(input).is_vector()) => {
                return None;
            }
            Op::Shuffle(_) | Op::Part(_) => return self.parts_of(recipe.ty),
            Op::Concat => return None,
            _ => {}
        }
        let vectors =
            || recipe.inputs().map(|input| out.ty(input)).chain([recipe.ty]).filter(|ty| ty.is_vector());
        let needed = vectors().filter_map(|ty| self.parts_of(ty)).max()?;
        if !vectors().all(Type::is_bool) {
            return Some(needed);
        }
        // Work on masks alone stays in the parts that they came in: the fewest, if they differ.
        let computed = recipe.inputs().map(|input| &out.plan()[input]).filter(|input| input.ty.is_vector());
        let pieces = computed.filter_map(|input| match input.op {
            Op::Concat => Some(input.operands.len() as u32),
            Op::Const(_) | Op::ConstVector(_) | Op::Poison | Op::Splat => None,
            _ => Some(1),
        });
        Some(pieces.min().filter(|pieces| pieces.is_multiple_of(needed)).unwrap_or(needed))
    }

    fn phi_parts(&self, phi: Old<'_>) -> Option<u32> {
        let ty = phi.ty();
        let compared = compared_type(phi).filter(|_| ty.is_bool());
        self.parts_of(compared.map_or(ty, |compared| ty.with_element(compared)))
    }
}

/// The type of the operands of the nearest comparison that `mask` is made of.
fn compared_type(mask: Old<'_>) -> Option<Type> {
    let is_mask = |value: &Old<'_>| value.ty().is_bool() && value.ty().is_vector();
    let mut queue = Vec::from_iter(Some(mask).filter(is_mask));
    for next in 0..MAX_SEARCHED {
        let mask = *queue.get(next)?;
        if matches!(mask.op(), Op::Compare(_)) {
            return Some(mask.operand(0).ty());
        }
        queue.extend(mask.inputs().filter(is_mask));
    }
    None
}
