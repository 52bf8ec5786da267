//! Value facts: what the recipes above an integer say of its range, its bits and its being poison,
//! and which of its bits the recipes below it demand.
//!
//! Each file has the rule for one step. A single question looks [`DEPTH`] recipes up. [`Ranges`]
//! looks all the way and remembers, for a transform that asks about every recipe.

mod bits;
mod demanded;
mod poison;
mod range;
mod zeros;

use smallvec::{SmallVec, smallvec};
use vplan_core::{Op, PhiKind, Plan, Value, ValueMap};

pub(crate) use self::bits::Known;
pub(crate) use self::demanded::demanded_bits;
pub(crate) use self::poison::is_never_poison;
pub(crate) use self::range::Range;
pub(crate) use self::zeros::trailing_zeros;

/// How many recipes a single question looks through.
const DEPTH: u32 = 6;

/// The ranges found so far. They hold while every recipe keeps its value.
#[derive(Default)]
pub(crate) struct Ranges(ValueMap<Range>);

/// The range of a phi, which may trail others. Looking only a little way up keeps the search out of its cycle.
fn carried(plan: &Plan, value: Value, depth: u32) -> Range {
    let recipe = &plan[value];
    // The skeleton is yet to give a resume phi the state of other loops.
    let is_open = recipe.kind != Some(PhiKind::Resume) && (depth == DEPTH || recipe.operands.len() == 2);
    match recipe.op {
        Op::Phi | Op::Splice if is_open && depth > 0 => {
            Range::spanning_all(recipe.operands.iter().map(|&x| carried(plan, x, depth - 1)))
        }
        _ => Range::of(plan, value),
    }
}

impl Ranges {
    pub(crate) fn of(&mut self, plan: &Plan, value: Value) -> Range {
        if let Some(&range) = self.0.get(value) {
            return range;
        }
        self.0.set_capacity(plan.slots());
        let mut path: SmallVec<[Value; 16]> = smallvec![value];
        while let Some(&top) = path.last() {
            let waiting = path.len();
            let range = match plan[top].op {
                Op::Phi => carried(plan, top, DEPTH),
                _ => Range::derive(plan, top, &mut |operand| {
                    self.0.get(operand).copied().unwrap_or_else(|| {
                        path.push(operand);
                        Range::full(plan.ty(operand).bits(), true)
                    })
                }),
            };
            if path.len() == waiting {
                self.0.insert(top, range);
                path.pop();
            }
        }
        self.0[value]
    }

    /// The range of `value` when it is read as a `signed` number, or an unsigned one.
    pub(crate) fn read(&mut self, plan: &Plan, value: Value, signed: bool) -> Range {
        self.of(plan, value).read(plan.ty(value).bits(), signed)
    }

    /// Whether each of `values` is the extension of a `signed` or unsigned number of `bits` bits.
    pub(crate) fn all_fit(&mut self, plan: &Plan, values: &[Value], bits: u32, signed: bool) -> bool {
        values.iter().all(|&value| self.of(plan, value).fits(bits, signed))
    }
}
