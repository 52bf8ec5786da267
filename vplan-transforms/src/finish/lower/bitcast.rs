//! Expands a bitcast that regroups lanes into shifts of scalars.
//!
//! ```text
//! %r = bitcast <2 x i8> %x to i16    =>    %r = or (zext %x[0]), (shl (zext %x[1]), 8)
//! ```

use vplan_core::{Binary, Emit, Recipe, Type, Value};

use super::per_lane::lane_of;
use crate::copy::Out;

pub(super) fn by_lane(recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
    let (x, order) = (recipe.first(), out.plan().layout().byte_order);
    let count = |ty: Type| ty.lanes().map_or(Some(1), |lanes| lanes.as_fixed());
    let (sources, results) = (count(out.ty(x))?, count(recipe.ty)?);
    let (from, to) = (out.ty(x).bits(), recipe.ty.bits());
    let mut vector = out.poison(recipe.ty);
    for lane in 0..results {
        // Read as one long integer, the value has this lane from bit `low` on.
        let low = order.position(lane, results) * to;
        let mut bits = out.int(Type::int(to), 0);
        for significance in low / from..(low + to).div_ceil(from) {
            let source = out.constant(Type::I64, order.position(significance, sources).into());
            let field = lane_of(out, x, source);
            let field = out.bitcast(field, Type::int(from));
            let field = out.binary_int(Binary::LShr, field, low.saturating_sub(significance * from).into());
            let field = out.resize(field, Type::int(to), false);
            let field = out.binary_int(Binary::Shl, field, (significance * from).saturating_sub(low).into());
            bits = out.binary(Binary::Or, bits, field);
        }
        let scalar = out.bitcast(bits, recipe.ty.element());
        vector = if recipe.ty.is_vector() { out.insert_at(vector, scalar, lane) } else { scalar };
    }
    Some(vector)
}
