//! Conditions as conjunctions, so that two spellings of one mask compare equal.

use smallvec::{SmallVec, smallvec};
use vplan_core::{Binary, Op, Plan, Predicate, Value};

/// A conjunction is taken apart into at most this many literals.
const MAX_LITERALS: usize = 16;

/// A truth value, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Literal {
    pub(crate) value: Value,
    pub(crate) holds: bool,
}

impl Literal {
    pub(crate) fn negated(self) -> Self {
        Self { holds: !self.holds, ..self }
    }

    /// The literal as `x predicate y`, if it is a comparison.
    pub(crate) fn comparison(self, plan: &Plan) -> Option<(Value, Predicate, Value)> {
        let recipe = &plan[self.value];
        let Op::Compare(predicate) = recipe.op else { return None };
        let [x, y] = recipe.unpack();
        Some((x, if self.holds { predicate } else { predicate.inverse() }, y))
    }
}

/// The one comparison that says that `value` is `holds`.
pub(crate) fn comparison(plan: &Plan, value: Value, holds: bool) -> Option<(Value, Predicate, Value)> {
    let [literal] = Condition::of(plan, value, holds).0[..] else { return None };
    literal.comparison(plan)
}

/// Literals that all hold. One may be poison where an earlier one is false.
#[derive(Clone, Debug, Default)]
pub(crate) struct Condition(pub(crate) SmallVec<[Literal; 2]>);

impl Condition {
    /// The condition that `value` is `holds`.
    pub(crate) fn of(plan: &Plan, value: Value, holds: bool) -> Self {
        let mut condition = Self::default();
        let mut work: SmallVec<[Literal; 4]> = smallvec![Literal { value, holds }];
        let mut budget = 4 * MAX_LITERALS;
        while let Some(Literal { value, holds }) = work.pop() {
            let (yes, no) = (u64::from(holds), u64::from(!holds));
            let is = |x: Value, bits| plan.as_const(x) == Some(bits);
            let both = |first, first_holds, second| {
                [Literal { value: second, holds }, Literal { value: first, holds: first_holds }]
            };
            budget = budget.saturating_sub(1);
            match (&plan[value].op, &plan[value].operands[..]) {
                _ if budget == 0 || plan[value].mask.is_some() => condition.add(Literal { value, holds }),
                (Op::Const(bits), _) if *bits == yes => {}
                (Op::Binary(Binary::Xor), &[x, y]) if is(y, 1) => {
                    work.push(Literal { value: x, holds: !holds })
                }
                (Op::Binary(Binary::And), &[x, y]) if holds => work.extend(both(x, holds, y)),
                (Op::Binary(Binary::Or), &[x, y]) if !holds => work.extend(both(x, holds, y)),
                (Op::Select, &[c, x, y]) if is(y, no) => work.extend(both(c, true, x)),
                (Op::Select, &[c, x, y]) if is(x, no) => work.extend(both(c, false, y)),
                _ => condition.add(Literal { value, holds }),
            }
        }
        condition
    }

    /// The condition under which a recipe with this mask is active.
    pub(crate) fn of_mask(plan: &Plan, mask: Option<Value>) -> Self {
        mask.map_or_else(Self::default, |mask| Self::of(plan, mask, true))
    }

    fn add(&mut self, literal: Literal) {
        if !self.0.contains(&literal) {
            self.0.push(literal);
        }
    }

    /// This condition, and then `inner`.
    pub(crate) fn and(mut self, inner: &Self) -> Self {
        inner.0.iter().for_each(|&literal| self.add(literal));
        self
    }

    /// Whether every literal of `other` is one of these.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        other.0.iter().all(|literal| self.0.contains(literal))
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.implies(other) && other.implies(self)
    }
}
