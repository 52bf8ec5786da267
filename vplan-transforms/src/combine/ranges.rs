//! The range of any integer in a plan, followed to any depth and worked out once.

use vplan_core::{Op, Plan, Value, ValueMap};

use crate::range::Range;

/// The ranges found so far. They hold while every recipe keeps its value.
#[derive(Default)]
pub(super) struct Ranges(ValueMap<Range>);

impl Ranges {
    pub(super) fn of(&mut self, plan: &Plan, value: Value) -> Range {
        if let Some(&range) = self.0.get(value) {
            return range;
        }
        let mut path = vec![value];
        while let Some(&top) = path.last() {
            let waiting = path.len();
            let range = match plan[top].op {
                // Looking only a little way up from a phi keeps the search out of its cycle.
                Op::Phi => Range::spanning_all(plan[top].operands.iter().map(|&x| Range::of(plan, x))),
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
    pub(super) fn read(&mut self, plan: &Plan, value: Value, signed: bool) -> Range {
        self.of(plan, value).read(plan.ty(value).bits(), signed)
    }

    /// Whether each of `values` is the extension of a `signed` or unsigned number of `bits` bits.
    pub(super) fn all_fit(&mut self, plan: &Plan, values: &[Value], bits: u32, signed: bool) -> bool {
        values.iter().all(|&value| self.of(plan, value).fits(bits, signed))
    }
}
