//! How a loop counts: the type, direction and step of its induction, and where and how it is tested.

use vplan::ir::Predicate::{self, *};
use vplan::ir::{Binary, Emit, Flags, Op, Recipe, Type, Value};

use super::addresses::Place;
use super::{Author, Var};

/// Where an induction is tested.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Bottom,
    Top,
    /// Nowhere: the loop ends at a zero in its data.
    Never,
}

/// What is settled before a loop.
#[derive(Clone, Copy)]
pub(super) struct Range {
    start: Value,
    limit: Value,
    step: i64,
    /// A parameter that takes the place of the step.
    stride: Option<Value>,
    /// Whether the limit moves towards the induction.
    closes_in: bool,
    /// Where each iteration loads the limit from instead.
    holder: Option<Place>,
    /// The loop goes on while this holds of the induction and the limit.
    predicate: Predicate,
    flags: Flags,
    test: Test,
}

#[derive(Clone, Copy)]
pub(super) struct Counting {
    range: Range,
    counter: Var,
    limit: Var,
    /// A second induction, from 0 by 1, if indices are not made from the first.
    ordinal: Option<Var>,
    /// The integer that indices are made from, and whether it is signed.
    pub(super) index: (Value, bool),
    /// The induction, if it is an address.
    pub(super) walker: Option<Value>,
    spelling: usize,
    /// Whether a test at the bottom looks at the induction before its step.
    tests_old: bool,
}

impl Author {
    pub(super) fn range(&mut self) -> Range {
        use Test::*;
        let types = [Type::I64, Type::I64, Type::I64, Type::I32, Type::I32, Type::PTR, Type::I16, Type::I8];
        let is_inner = !self.frames.is_empty();
        let ty = self.choices.pick(&types[..if is_inner { 5 } else { 8 }]);
        let step = self.choices.pick(&[1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2, 4]);
        let predicate = self.choices.pick(&[Ult, Slt, Ne, Ult, Slt, Ne, Ule, Sle]);
        let predicate = if step > 0 { predicate } else { predicate.swapped() };
        let promise = if predicate.is_signed() || step < 0 { Flags::NSW } else { Flags::NUW };
        let flags = self.choices.pick(&[promise, Flags::empty(), Flags::empty(), Flags::NSW]);
        let test = self
            .choices
            .pick(&[Bottom, Bottom, Bottom, Bottom, Bottom, Bottom, Bottom, Top, Top, Top, Top, Never]);
        let (low, high) =
            if ty.is_ptr() { self.address_range(step) } else { self.integer_range(ty, is_inner) };
        let (start, limit) = if step > 0 { (low, high) } else { (high, low) };
        // An unsigned induction is never below zero, and a longer step may pass over its limit.
        let predicate = match predicate {
            Uge if self.plan.as_const(limit) == Some(0) => Sge,
            Ne if step.abs() > 1 && !ty.is_ptr() && !self.choices.one_in(3) => {
                [Sgt, Slt][usize::from(step > 0)]
            }
            other => other,
        };
        let stride =
            (ty.is_int() && !is_inner && step > 1 && self.choices.one_in(3)).then(|| self.distance(ty));
        let closes_in = ty.is_int() && !is_inner && self.choices.one_in(16);
        let is_loaded = ty.is_int() && step > 0 && !is_inner && self.choices.one_in(8);
        let holder = is_loaded.then(|| Place { address: self.new_array(ty, false).base, ty });
        Range { start, limit, step, stride, closes_in, holder, predicate, flags, test }
    }

    fn integer_range(&mut self, ty: Type, is_inner: bool) -> (Value, Value) {
        let low = match self.choices.below(6) {
            0..=3 => self.int(ty, 0),
            5 if !is_inner => self.param(ty, "from"),
            _ => self.some_int(ty, &[1, 2, 5, -3]),
        };
        let high = match (self.choices.below(8), is_inner) {
            (0..6, false) => self.param(ty, "n"),
            (6, false) => self.some_int(ty, &[16, 8, 7, 33, 64, 100, 3, 127, 255]),
            (_, false) => {
                let (n, op) = (
                    self.param(ty, "n"),
                    self.choices.pick(&[Binary::Sub, Binary::LShr, Binary::Shl, Binary::UMin]),
                );
                self.binary_int(op, n, if op == Binary::UMin { 40 } else { 1 })
            }
            (0..3, true) => self.some_int(ty, &[6, 8, 9]),
            (few, true) => {
                let x = if few < 6 { self.invariant(ty) } else { self.value(ty, 0) };
                let x = self.binary_int(Binary::And, x, 3);
                self.binary_int(Binary::Add, x, 6)
            }
        };
        (low, high)
    }

    /// The ends of an array of 32-bit elements that an induction walks through.
    fn address_range(&mut self, step: i64) -> (Value, Value) {
        let (array, n) = (self.new_array(Type::I32, false), self.param(Type::I32, "n"));
        (array.base, self.ptr_add(array.base, n, 4 * step.unsigned_abs()))
    }

    /// Writes the top of a loop.
    pub(super) fn start_counting(&mut self, range: Range) {
        let is_result = self.choices.one_in(5);
        let counter = self.declare(range.start, is_result);
        let limit = self.declare(range.limit, false);
        let walker = self.ty(range.start).is_ptr().then(|| self.get(counter));
        let ordinal =
            (walker.is_some() || self.choices.one_in(if range.step == 1 { 8 } else { 3 })).then(|| {
                let zero = self.some_int(Type::I64, &[0]);
                self.declare(zero, false)
            });
        let signed = range.predicate.is_signed() != self.choices.one_in(6);
        let index = (self.get(ordinal.unwrap_or(counter)), signed);
        self.plan.set_value_name(index.0, ["i", "j", "k"][self.frames.len() - 1]);
        let (spelling, tests_old) = (self.choices.below(4), self.choices.one_in(5));
        let counting = Counting { range, counter, limit, ordinal, index, walker, spelling, tests_old };
        self.frame().counting = Some(counting);
        let header = self.frame().header;
        self.plan.hints_mut(header).independent = self.is_full && self.choices.one_in(24);
        let goes_on = match range.test {
            Test::Bottom => return,
            Test::Top => {
                let limit = self.limit(counting);
                self.respelled(spelling, range.predicate, self.get(counter), limit)
            }
            Test::Never => {
                let (ty, zero) = (Type::I8, self.int(Type::I8, 0));
                let x = self.read(ty);
                self.respelled(spelling, Ne, x, zero)
            }
        };
        self.leave_if(goes_on.0, !goes_on.1);
    }

    fn limit(&mut self, counting: Counting) -> Value {
        counting.range.holder.map(|place| self.fetch(place)).unwrap_or(self.get(counting.limit))
    }

    /// Steps the inductions. For a test at the bottom, gives it with the value on which to leave.
    pub(super) fn advance(&mut self, counting: Counting) -> Option<(Value, bool)> {
        let Counting { range, counter, limit, .. } = counting;
        if range.closes_in {
            let step = self.int(self.ty(range.limit), range.step.signum());
            let nearer = self.binary_with(Binary::Sub, self.get(limit), step, range.flags);
            self.set(limit, nearer);
        }
        if let Some(ordinal) = counting.ordinal {
            let next = self.binary_int(Binary::Add, self.get(ordinal), 1);
            self.set(ordinal, next);
        }
        let old = self.get(counter);
        let next = if counting.walker.is_some() {
            let (step, flags) = (
                self.int(Type::I32, range.step),
                if range.flags.is_empty() { range.flags } else { Flags::INBOUNDS },
            );
            self.emit(Recipe::new(Op::PtrAdd(4), Type::PTR, &[old, step]).with_flags(flags))
        } else {
            let step = range.stride.unwrap_or_else(|| self.int(self.ty(old), range.step));
            self.binary_with(Binary::Add, old, step, range.flags)
        };
        self.set(counter, next);
        (range.test == Test::Bottom).then(|| {
            let tested = if counting.tests_old { old } else { next };
            let limit = self.limit(counting);
            let (condition, holds) = self.respelled(counting.spelling, range.predicate, tested, limit);
            (condition, !holds)
        })
    }
}
