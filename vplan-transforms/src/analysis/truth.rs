//! What masks say together, whatever the comparisons in them give.
//!
//! A mask is a formula of `and`, `or`, `xor` and `select` over tests, which are taken to be free of
//! each other. A mask in use is not poison, so its value does not depend on a test that is.

use smallvec::SmallVec;
use vplan_core::{Binary, Op, Plan, Value};

/// The most recipes that one question may visit, and how deep a formula is followed.
const MAX_STEPS: u32 = 8192;
const MAX_DEPTH: u32 = 64;

/// Whether one of `masks` surely holds, as one of the ways through a tree of branches does. `None` is true.
pub(crate) fn always_one_of(plan: &Plan, masks: &[Option<Value>]) -> bool {
    let Some(masks) = masks.iter().copied().collect::<Option<SmallVec<[Value; 4]>>>() else { return true };
    Cases::new(plan).rule_out(&masks, false)
}

/// Whether the two masks never hold together.
pub(crate) fn never_both(plan: &Plan, a: Option<Value>, b: Option<Value>) -> bool {
    a.zip(b).is_some_and(|(a, b)| Cases::new(plan).rule_out(&[a, b], true))
}

/// A proof by cases.
struct Cases<'p> {
    plan: &'p Plan,
    /// The outcome of each test in the case at hand.
    given: SmallVec<[(Value, bool); 16]>,
    steps: u32,
}

impl<'p> Cases<'p> {
    fn new(plan: &'p Plan) -> Self {
        Self { plan, given: SmallVec::new(), steps: 0 }
    }

    /// Whether `masks` cannot all be `truth` in the case at hand.
    fn rule_out(&mut self, masks: &[Value], truth: bool) -> bool {
        let mut open = None;
        for &mask in masks {
            match self.value(mask, MAX_DEPTH) {
                Ok(known) if known != truth => return true,
                Ok(_) => {}
                Err(test) => open = open.or(Some(test)),
            }
        }
        let Some(test) = open.filter(|_| self.steps < MAX_STEPS) else { return false };
        [false, true].into_iter().all(|outcome| {
            self.given.push((test, outcome));
            let is_ruled_out = self.rule_out(masks, truth);
            self.given.pop();
            is_ruled_out
        })
    }

    /// The value of `formula` in the case at hand, or else the first test that it still depends on.
    fn value(&mut self, formula: Value, depth: u32) -> Result<bool, Value> {
        let recipe = &self.plan[formula];
        self.steps += 1;
        if let Some(&(_, outcome)) = self.given.iter().find(|&&(test, _)| test == formula) {
            return Ok(outcome);
        } else if depth == 0 || self.steps >= MAX_STEPS || recipe.mask.is_some() {
            return Err(formula);
        }
        let mut value = |part| self.value(part, depth - 1);
        match (&recipe.op, &recipe.operands[..]) {
            (&Op::Const(bits), _) => Ok(bits != 0),
            (Op::Binary(Binary::And), &[x, y]) => Ok(value(x)? && value(y)?),
            (Op::Binary(Binary::Or), &[x, y]) => Ok(value(x)? || value(y)?),
            (Op::Binary(Binary::Xor), &[x, y]) => Ok(value(x)? != value(y)?),
            (Op::Select, &[condition, x, y]) => {
                let chosen = if value(condition)? { x } else { y };
                value(chosen)
            }
            _ => Err(formula),
        }
    }
}
