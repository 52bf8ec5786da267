//! The fields of an interleave group that values are computed from.

use vplan_core::{Plan, Value};

use crate::lanes::is_uniform;
use crate::pattern::{Pattern, any, deinterleave};

/// A value is followed this many recipes up.
const DEPTH: u32 = 48;

/// The vector of which a field is taken, the number of that field, and how many there are.
pub(super) type Field = (Value, u32, u32);

/// The first field on which `value` depends.
pub(super) fn leading_field(plan: &Plan, mut value: Value) -> Option<Field> {
    for _ in 0..DEPTH {
        if !plan[value].op.is_lanewise() {
            break;
        }
        value = plan[value].operands.iter().copied().find(|&operand| !is_uniform(plan, operand))?;
    }
    let (whole, field) = deinterleave(any).of(plan, value)?;
    Some((whole, field, plan.ty(whole).lanes()?.ratio(plan.ty(value).lanes()?)?))
}

/// `terms` by the fields that they depend on, if there is one for each field.
pub(super) fn in_field_order(plan: &Plan, terms: Vec<Value>) -> Option<Vec<Value>> {
    let with_field = |term| Some((leading_field(plan, term)?, term));
    let mut terms: Vec<(Field, Value)> = terms.into_iter().map(with_field).collect::<Option<_>>()?;
    terms.sort_by_key(|&((_, field, _), _)| field);
    let is_complete = terms.first().is_some_and(|&((.., fields), _)| fields as usize == terms.len());
    is_complete.then(|| terms.into_iter().map(|(_, term)| term).collect())
}
