//! Bounds on how far values lie from a header phi, in a loop with any flow.
//!
//! ```text
//! %n  = phi %first, %n2              %n   leads %n by 0
//! %n1 = add %n, 4                    %n1  by 4
//! %n2 = select %keep, %n1, %n        %n2  by 0 to 4, which is what an iteration may add
//! ```
//!
//! Such a phi is no add-recurrence, but it cannot meet a limit sooner than its greatest step allows.

use rustc_hash::FxHashMap;
use vplan_core::{Block, Flags, Op, Plan, Type, Value};

use crate::pattern::{Pattern, Shape, add, any, int, or, ptr_add, sub, zext};

/// The greatest amount that one recipe may add. No sum of such amounts overflows.
const MAX_AMOUNT: i64 = 1 << 14;

/// A value that is poison, or else `phi` plus something from `least` to `most`, in its own width.
#[derive(Clone, Copy)]
pub(crate) struct Lead {
    pub(crate) phi: Value,
    pub(crate) least: i64,
    pub(crate) most: i64,
}

/// The values of one iteration that have a [`Lead`].
pub(crate) struct Leads(FxHashMap<Value, Lead>);

impl Leads {
    /// Those in `blocks`, which begin with the header and are in reverse postorder. Where the way to a
    /// phi is known, `chosen` gives the operand that it takes.
    pub(crate) fn of(plan: &Plan, blocks: &[Block], chosen: impl Fn(Value) -> Option<Value>) -> Self {
        let mut this = Self(FxHashMap::default());
        for value in plan.recipes_in(blocks) {
            let lead = match (&plan[value].op, &plan[value].operands[..]) {
                (Op::Phi, _) if plan.block_of(value) == Some(blocks[0]) => {
                    Some(Lead { phi: value, least: 0, most: 0 })
                }
                (Op::Phi, _) if let Some(operand) = chosen(value) => this.get(operand),
                (Op::Phi, choices) | (Op::Select, [_, choices @ ..]) => this.either(choices),
                _ => this.moved(plan, value),
            };
            this.0.extend(lead.map(|lead| (value, lead)));
        }
        this
    }

    pub(crate) fn get(&self, value: Value) -> Option<Lead> {
        self.0.get(&value).copied()
    }

    /// What an iteration that ends in `latch` adds to a header phi.
    pub(crate) fn step(&self, plan: &Plan, phi: Value, latch: Block) -> Option<Lead> {
        self.get(plan[phi].incoming_from(latch)?).filter(|lead| lead.phi == phi)
    }

    /// An operand that comes round an inner cycle has no lead yet, so its phi gets none.
    fn either(&self, choices: &[Value]) -> Option<Lead> {
        let (&first, others) = choices.split_first()?;
        others.iter().try_fold(self.get(first)?, |all, &choice| {
            let own = self.get(choice).filter(|own| own.phi == all.phi)?;
            Some(Lead { least: all.least.min(own.least), most: all.most.max(own.most), ..all })
        })
    }

    fn moved(&self, plan: &Plan, value: Value) -> Option<Lead> {
        let (from, least, most) = match add(any, zext(any)).of(plan, value) {
            Some((from, flag)) if plan.ty(flag) == Type::BOOL => (from, 0, 1),
            _ => constant_move(plan, value).map(|(from, amount)| (from, amount, amount))?,
        };
        let lead = self.get(from).filter(|_| (-MAX_AMOUNT..=MAX_AMOUNT).contains(&most))?;
        Some(Lead { least: lead.least + least, most: lead.most + most, ..lead })
    }
}

/// An integer as another plus a constant. An optimizer writes `i + 1` as `i | 1` if `i` is even.
pub(crate) fn plus_constant(plan: &Plan, value: Value) -> Option<(Value, i64)> {
    add(any, int).or(or(any, int).with_flags(Flags::DISJOINT)).of(plan, value)
}

/// The same for a difference or an address too.
fn constant_move(plan: &Plan, value: Value) -> Option<(Value, i64)> {
    if let Some((pointer, index, scale)) = ptr_add(any, int).of(plan, value) {
        Some((pointer, index.checked_mul(scale.try_into().ok()?)?))
    } else if let Some((x, amount)) = sub(any, int).of(plan, value) {
        Some((x, amount.checked_neg()?))
    } else {
        plus_constant(plan, value)
    }
}
