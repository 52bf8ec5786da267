//! Matchers over recipes.
//!
//! A pattern is written like the expression that it looks for. A match gives what the leaves
//! captured, in tuples nested as the pattern is:
//!
//! ```
//! use vplan_core::Plan;
//! use vplan_transforms::pattern::{Pattern, add, any, int, lshr, zext};
//!
//! let plan: Plan = "func @f(i8 %x, i32 %y) {
//!       %wide = zext %x to i32
//!       %sum = add %y, %wide
//!       %half = lshr %sum, 1
//!       return %half
//!     }".parse()?;
//! let half = plan[plan.terminator(plan.entry()).unwrap()].first();
//!
//! let ((x, y), by) = lshr(add(zext(any), any), int).of(&plan, half).unwrap();
//! assert_eq!((plan.value_name(x), plan.value_name(y), by), (Some("x"), Some("y"), 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A commutative operation matches with its operands in either order, and only an access matches
//! under a mask. A reducer, whose recipe is in no plan yet, asks [`Shape::of_recipe`]. Any
//! `Fn(&Plan, Value) -> Option<T>` is a pattern too.

mod shapes;

use vplan_core::{Flags, Plan, Recipe, Value, truncate};

pub use self::shapes::*;

/// A test of a value, which captures a `T`.
pub trait Pattern<T>: Copy {
    /// What it captures of `value`, if that matches.
    fn of(self, plan: &Plan, value: Value) -> Option<T>;

    /// Whether `value` matches.
    #[inline]
    fn matches(self, plan: &Plan, value: Value) -> bool {
        self.of(plan, value).is_some()
    }

    /// This pattern, or else `other`.
    #[inline]
    fn or(self, other: impl Pattern<T>) -> impl Pattern<T> {
        move |plan: &Plan, value| self.of(plan, value).or_else(|| other.of(plan, value))
    }

    /// This pattern, capturing the value itself as well.
    #[inline]
    fn bound(self) -> impl Pattern<(Value, T)> {
        move |plan: &Plan, value| Some((value, self.of(plan, value)?))
    }

    /// This pattern, on a value that has one use.
    #[inline]
    fn used_once(self) -> impl Pattern<T> {
        move |plan: &Plan, value| self.of(plan, value).filter(|_| plan.users(value).len() == 1)
    }
}

impl<T, F: Fn(&Plan, Value) -> Option<T> + Copy> Pattern<T> for F {
    #[inline]
    fn of(self, plan: &Plan, value: Value) -> Option<T> {
        self(plan, value)
    }
}

/// A pattern that starts with an operation, and so needs only the recipe of a value.
pub trait Shape<T>: Pattern<T> {
    /// What it captures of `recipe`, whose inputs are values of `plan`.
    fn of_recipe(self, plan: &Plan, recipe: &Recipe) -> Option<T>;

    /// This shape, on a recipe that has all of `flags`.
    #[inline]
    fn with_flags(self, flags: Flags) -> impl Shape<T> {
        shape(move |plan, recipe| self.of_recipe(plan, recipe).filter(|_| recipe.flags.contains(flags)))
    }
}

#[derive(Clone, Copy)]
struct Test<F>(F);

impl<T, F: Fn(&Plan, &Recipe) -> Option<T> + Copy> Pattern<T> for Test<F> {
    #[inline]
    fn of(self, plan: &Plan, value: Value) -> Option<T> {
        self.0(plan, &plan[value])
    }
}

impl<T, F: Fn(&Plan, &Recipe) -> Option<T> + Copy> Shape<T> for Test<F> {
    #[inline]
    fn of_recipe(self, plan: &Plan, recipe: &Recipe) -> Option<T> {
        self.0(plan, recipe)
    }
}

/// The shape that `test` recognises.
#[inline]
pub fn shape<T>(test: impl Fn(&Plan, &Recipe) -> Option<T> + Copy) -> impl Shape<T> {
    Test(test)
}

/// Any value.
#[inline]
pub fn any(_: &Plan, value: Value) -> Option<Value> {
    Some(value)
}

/// This very value.
#[inline]
pub fn is(wanted: Value) -> impl Pattern<()> {
    move |_: &Plan, value| (value == wanted).then_some(())
}

/// Any constant: its lanes may differ, or be poison.
#[inline]
pub fn constant(plan: &Plan, value: Value) -> Option<Value> {
    plan[value].op.is_constant().then_some(value)
}

/// A constant with the same bits in every lane, read as a signed number.
#[inline]
pub fn int(plan: &Plan, value: Value) -> Option<i64> {
    plan.as_signed(value)
}

/// A constant with the same bits in every lane, read as an unsigned number.
#[inline]
pub fn uint(plan: &Plan, value: Value) -> Option<u64> {
    plan.as_const(value)
}

/// The constant with the low bits of `number` in every lane.
#[inline]
pub fn exactly(number: i64) -> impl Pattern<()> {
    move |plan: &Plan, value| {
        let wanted = truncate(number as u64, plan.layout().bits(plan.ty(value)));
        (plan.as_const(value)? == wanted).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_commute_only_where_the_operation_does_and_masks_do_not_match() {
        let plan: Plan = "func @f(i8 %x, i1 %m) {
              %sum = add nsw 3, %x
              %difference = sub 3, %x
              %masked = add %x, 3 mask(%m)
              %flipped = xor %x, 255
              return %sum, %difference, %masked, %flipped, %flipped
            }"
        .parse()
        .unwrap();
        let x = plan.params().next().unwrap();
        let [sum, difference, masked, flipped, _] = plan[plan.terminator(plan.entry()).unwrap()].unpack();
        assert_eq!(add(any, int).with_flags(Flags::NSW).used_once().of(&plan, sum), Some((x, 3)));
        assert!(!add(any, int).with_flags(Flags::NUW).matches(&plan, sum));
        assert_eq!(sub(any, int).of(&plan, difference), None);
        assert_eq!(add(int, is(x)).or(sub(int, is(x))).of(&plan, difference), Some((3, ())));
        assert_eq!(add(any, any).of(&plan, masked), None);
        assert_eq!(not(any).bound().of(&plan, flipped), Some((flipped, x)));
        assert!(!not(any).used_once().matches(&plan, flipped));
    }
}
