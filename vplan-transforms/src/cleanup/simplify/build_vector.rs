//! Turns a vector built from extracted lanes into a shuffle, or beyond two sources a tree of them.
//!
//! ```text
//! %a = extract <4 x i16> %x, 3
//! %b = extract <4 x i16> %y, 0
//! %u = insert <2 x i16> poison, %a, 0    =>    %v = shuffle %x, %y, [3, 4]
//! %v = insert %u, %b, 1
//! ```

use vplan_core::{Emit, Op, Value};

use crate::copy::{Old, Out, Reducer};
use crate::lanes;

#[derive(Clone, Copy)]
pub(super) struct BuildVector;

impl Reducer for BuildVector {
    /// Looks ahead, to act only on the last insert of a chain.
    fn on_input(&mut self, old: Old<'_>, out: &mut Out<'_>) -> Option<Value> {
        let is_link = |it: Old<'_>| matches!(it.op(), Op::Insert) && it.operand(2).as_const().is_some();
        if !is_link(old) || old.users().all(is_link) {
            return None;
        }
        let (plan, ty) = (out.plan(), out.ty(out.mapped(old.operand(0))?));
        let mut inserted = vec![None; ty.fixed_lanes()? as usize];
        let mut link = old;
        for _ in 0..2 * inserted.len() {
            if !is_link(link) {
                break;
            }
            let place = inserted.get_mut(usize::try_from(link.operand(2).as_const()?).ok()?)?;
            place.get_or_insert(out.mapped(link.operand(1))?);
            link = link.operand(0);
        }
        let is_constant = |&scalar: &Value| plan[scalar].op.is_constant();
        if inserted.iter().flatten().all(is_constant) {
            return None;
        }
        let base = out.mapped(link).filter(|&base| plan[base].op != Op::Poison);
        let mut sources = Vec::with_capacity(inserted.len());
        for (at, scalar) in (0..).zip(&inserted) {
            sources.push(match scalar {
                None => base.map(|base| (base, at)),
                Some(scalar) if is_constant(scalar) => None,
                Some(scalar) => Some(lanes::extracted(plan, &plan[*scalar])?),
            });
        }
        let bits: Vec<_> =
            inserted.iter().map(|scalar| scalar.and_then(|scalar| plan.as_const(scalar))).collect();
        let constants = lanes::constant(out, ty, bits.iter().copied());
        for ((at, source), _) in (0..).zip(&mut sources).zip(bits).filter(|(_, bits)| bits.is_some()) {
            *source = Some((constants, at));
        }
        Some(lanes::assemble(out, ty.element(), sources))
    }
}
