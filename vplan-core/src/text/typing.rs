//! The types that the text may leave out. The printer omits only what the parser works out here.

use super::syntax::fixed_lanes;
use crate::{Op, Type};

/// The type of each operand, where it is known without these rules.
pub(super) type Known<'a> = &'a [Option<Type>];

/// The first known type among the operands from `start` on.
fn first_from(known: Known<'_>, start: usize) -> Option<Type> {
    known.iter().skip(start).find_map(|&ty| ty)
}

fn at(known: Known<'_>, position: usize) -> Option<Type> {
    *known.get(position)?
}

/// The type of the result. `parts` is the number of parts into which `op` divides its operand.
pub(super) fn result_type(op: &Op, known: Known<'_>, parts: u32) -> Option<Type> {
    let any = first_from(known, 0);
    match op {
        Op::Cast(_) | Op::Load | Op::Splat | Op::StepVector | Op::LaneMask => None,
        Op::Opaque(_) | Op::Store => Some(Type::VOID),
        op if op.is_terminator() => Some(Type::VOID),
        Op::LaneCount(_) | Op::CountTrue | Op::FirstTrue => Some(Type::I64),
        Op::Compare(_) => any.map(Type::mask),
        Op::Select => first_from(known, 1),
        Op::PtrAdd(_) => Some(any.unwrap_or(Type::PTR).with_element(Type::PTR)),
        Op::Reduce(_) => any.map(Type::element),
        Op::Extract => at(known, 0).map(Type::element),
        Op::Insert | Op::Compress | Op::Partial(_) => at(known, 0),
        Op::Shuffle(positions) => Some(any?.with_lanes(fixed_lanes(positions.len())?)),
        Op::Permute => Some(at(known, 1)?.with_element(at(known, 0)?)),
        Op::Interleave | Op::Concat => {
            Some(any?.with_lanes(any?.lanes()?.checked_times(known.len() as u32)?))
        }
        Op::Deinterleave(_) | Op::Part(_) => Some(any?.with_lanes(any?.lanes()?.divided(parts)?)),
        _ => any,
    }
}

/// The type of a constant at `position` among the operands.
pub(super) fn constant_type(op: &Op, position: usize, known: Known<'_>, result: Type) -> Option<Type> {
    match (op, position) {
        (Op::Select, 0) | (Op::Compress, 1) => Some(result.mask()),
        (Op::Branch, _) => Some(Type::BOOL),
        (Op::Load | Op::Store, 0) => Some(Type::PTR),
        (Op::PtrAdd(_), 1) => Some(result.with_element(Type::I64)),
        (Op::Extract, 1) | (Op::Insert, 2) => Some(Type::I64),
        (Op::Splat, _) | (Op::Insert, 1) => Some(result.element()),
        (Op::Partial(_), 1..) => first_from(known, 1),
        (Op::Compare(_) | Op::LaneMask | Op::Shuffle(_) | Op::Interleave | Op::Concat, _) => {
            first_from(known, 0)
        }
        (Op::Unary(_) | Op::Binary(_) | Op::Ternary(_) | Op::Select | Op::Phi | Op::Splice, _)
        | (Op::PtrAdd(_) | Op::Insert | Op::Reduce(_) | Op::Partial(_) | Op::Scan(_) | Op::Reverse, 0) => {
            Some(result)
        }
        _ => None,
    }
}

/// The type of a constant mask.
pub(super) fn mask_type(known: Known<'_>, result: Type) -> Type {
    known.iter().flatten().copied().find(|ty| ty.is_vector()).unwrap_or(result).mask()
}
