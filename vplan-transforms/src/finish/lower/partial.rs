//! Expands a partial reduction into its terms, added up part by part.
//!
//! ```text
//! %s1 = partial-reduce udot <4 x i32> %s0, <8 x i8> %x, %y
//!     =>    %t  = mul <8 x i16> (zext %x), (zext %y)
//!           %s1 = add %s0, (add (zext %t[0..4]), (zext %t[4..8]))
//! ```

use vplan_core::{Binary, Emit, Flags, Partial, Recipe, Type, Value};

use crate::copy::{Out, Values};
use crate::finish::split;

pub(super) fn partial(recipe: &Recipe, term: Partial, out: &mut Out<'_>) -> Option<Value> {
    let &[sums, x, y] = &recipe.operands[..] else { return None };
    let count = out.ty(x).lanes()?.ratio(recipe.ty.lanes()?)?;
    let is_signed = matches!(term, Partial::SDot | Partial::UsDot);
    let terms = if term == Partial::Sad {
        let (larger, smaller) = (out.binary(Binary::UMax, x, y), out.binary(Binary::UMin, x, y));
        out.binary(Binary::Sub, larger, smaller)
    } else {
        let product = Type::int((2 * out.ty(x).bits()).min(recipe.ty.bits()));
        let (x, y) = (out.resize(x, product, term == Partial::SDot), out.resize(y, product, is_signed));
        out.binary(Binary::Mul, x, y)
    };
    let parts = split::parts(out, terms, count);
    let parts: Values = parts.into_iter().map(|part| out.resize(part, recipe.ty, is_signed)).collect();
    let total = split::combine(out, Binary::Add, Flags::empty(), parts);
    Some(out.binary(Binary::Add, sums, total))
}
