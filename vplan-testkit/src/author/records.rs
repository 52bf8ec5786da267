//! Statements on memory that is not one plain array: records, bytes read at several widths, and
//! tables of addresses.

use vplan::ir::{AliasClass, Binary, Cast, Emit, Flags, Predicate, Type, Unary, Value};

use super::Author;
use super::addresses::{Array, Place};

impl Author {
    fn field(&mut self, array: Array, first: Value, field: i64) -> Place {
        let index = match field {
            0 => first,
            // This is poison unless the record starts at an even index.
            1 if self.choices.one_in(4) => {
                let one = self.int(self.ty(first), 1);
                self.binary_with(Binary::Or, first, one, Flags::DISJOINT)
            }
            _ => self.offset(Binary::Add, first, field),
        };
        self.element(array, index)
    }

    pub(super) fn group(&mut self) {
        let (ty, factor) = (self.any_type(), self.choices.pick(&[2, 2, 3, 4, 4, 5, 8]));
        let (has_gaps, is_uniform, style) =
            (self.choices.one_in(3), self.choices.one_in(2), self.choices.below(4));
        let mut fields: Vec<i64> = (0..factor).filter(|_| !(has_gaps && self.choices.one_in(3))).collect();
        if self.choices.one_in(4) {
            fields.reverse();
        }
        let (i, stride) = (self.subscript(), if self.choices.one_in(8) { -factor } else { factor });
        let (first, source, x) =
            (self.offset(Binary::Mul, i, stride), self.array(ty, style == 1), self.fixed(ty));
        let target = if style == 1 { source } else { self.array(ty, true) };
        let (op, mut total) = (if ty.is_float() { Binary::FAdd } else { Binary::Add }, x);
        for &field in &fields {
            let from = if style == 3 { self.own_place(ty, false) } else { self.field(source, first, field) };
            let value = self.fetch(from);
            total = self.binary(op, value, if is_uniform && style != 2 { x } else { total });
            if style != 2 {
                let to = self.field(target, first, field);
                self.assign(to, total);
            }
        }
        if style == 2 {
            self.publish(total);
        }
    }

    /// Each field has an alias class of its own, as type-based alias analysis gives it. So a fact about
    /// one field says nothing of its neighbour, which a widened access may well cover.
    pub(super) fn fields(&mut self) {
        let (ty, count) = (self.any_type(), self.choices.pick(&[2, 3, 4, 2]));
        let class = |field: i64| AliasClass(3 + field as u32);
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            self.plan.declare_disjoint(class(a), class(b));
        }
        let (records, i) = (self.new_array(ty, true), self.subscript());
        let others = if self.choices.one_in(3) { self.new_array(ty, true) } else { records };
        let (first, mut total) = (self.offset(Binary::Mul, i, count), self.fixed(ty));
        for _ in 0..self.choices.pick(&[3, 4, 5, 7]) {
            let (field, array) =
                (self.choices.below(count as usize) as i64, self.choices.pick(&[records, others]));
            let record = self.choices.pick(&[0, 0, 0, 0, 0, 1, 8]);
            let place = self.field(array, first, record * count + field);
            let is_store = self.choices.one_in(3);
            if is_store {
                self.assign(place, total)
            } else {
                _ = self.fetch(place)
            }
            let access = self.plan.recipes(self.block).last().expect("it was just added");
            self.plan.replace(access, self.plan[access].clone().with_class(class(field)));
            let next = if is_store { self.literal(ty) } else { access };
            total = self.binary(if ty.is_float() { Binary::FSub } else { Binary::Sub }, next, total);
        }
        self.publish(total);
    }

    /// An inner loop over the fields of a record, as a compiler leaves it once it is unrolled: a sum,
    /// a sum of products or of absolute differences, or comparisons packed into a byte.
    pub(super) fn unrolled(&mut self) {
        let (style, narrow) = (self.choices.below(4), self.choices.pick(&[Type::I8, Type::I8, Type::I16]));
        let count = if style == 3 { 8 } else { self.choices.pick(&[4, 2, 8, 3]) };
        let (signed, is_carried) = (self.choices.one_in(2), style != 3 && self.choices.one_in(2));
        let (i, zero) = (self.subscript(), self.int(Type::I32, 0));
        let (first, arrays) =
            (self.offset(Binary::Mul, i, count), [(); 2].map(|()| self.array(narrow, false)));
        let sum = is_carried.then(|| self.declare(zero, true));
        let mut total = sum.map_or(zero, |sum| self.get(sum));
        for field in 0..count {
            let [x, y] = arrays.map(|array| {
                let index = if field == 0 { first } else { self.binary_int(Binary::Add, first, field) };
                let address = self.ptr_add(array.base, index, u64::from(narrow.bits() / 8));
                self.load(narrow, address)
            });
            let [wide_x, wide_y] = [x, y].map(|value| self.resize(value, Type::I32, signed));
            let term = match style {
                0 => wide_x,
                1 => self.binary(Binary::Mul, wide_x, wide_y),
                2 => {
                    let difference = self.binary(Binary::Sub, wide_x, wide_y);
                    self.unary(Unary::Abs, difference)
                }
                _ => {
                    let is_set = self.compare(Predicate::Ult, x, y);
                    let bit = self.cast(Cast::ZExt, is_set, Type::I32);
                    self.binary_int(Binary::Shl, bit, if signed { 7 - field } else { field })
                }
            };
            let op = if style == 3 { Binary::Or } else { Binary::Add };
            total = if total == zero { term } else { self.binary(op, total, term) };
        }
        match sum {
            Some(sum) => self.set(sum, total),
            None => {
                let result = self.resize(total, if style == 3 { Type::I8 } else { Type::I32 }, false);
                self.publish(result);
            }
        }
    }

    /// Loads and stores of different widths, at any byte of one buffer.
    pub(super) fn pun(&mut self) {
        let (bytes, i) = (self.array(Type::I8, true), self.subscript());
        let stride = self.choices.pick(&[4, 1, 2, 8, -4, 3, 6, -1, 0]);
        let first = self.offset(Binary::Mul, i, stride);
        for turn in 0..self.choices.pick(&[2, 3, 4]) {
            let (ty, by) = (self.any_type(), self.choices.pick(&[0, 1, 2, 4, -1, 3, -4, 7, 8, 16, -15, 33]));
            let index = self.binary_int(Binary::Add, first, by);
            let address = self.ptr_add(bytes.base, index, 1);
            // Which NaN a computation gives is open, so its bytes must not be read again.
            if turn == 1 || self.choices.one_in(3) {
                let x = self.value(Type::int(ty.bits()), 0);
                self.store(address, x);
            } else {
                let x = self.load(ty, address);
                self.publish(x);
            }
        }
    }

    /// Addresses as data: followed from a table, stored, or kept for the next iteration.
    pub(super) fn pointers(&mut self) {
        let ty = self.any_type();
        match self.choices.below(4) {
            0 | 1 if self.is_full => {
                let (row, index) = (self.read(Type::PTR), self.some_int(Type::I32, &[0, 1]));
                let address = self.ptr_add(row, index, 8);
                let x = self.load(ty, address);
                self.publish(x);
            }
            2 if self.is_full => {
                let (to, from) = (self.own_place(Type::PTR, true), self.place(ty, false));
                self.assign(to, from.address);
            }
            _ => {
                let (array, i) = (self.array(ty, false), self.subscript());
                let (kept, here) = (self.declare(array.base, true), self.element(array, i));
                if self.choices.one_in(2) {
                    let x = self.fetch(Place { address: self.get(kept), ty });
                    self.publish(x);
                }
                let condition = self.choices.one_in(2).then(|| self.condition(0));
                let next = condition.map(|condition| self.select(condition, here.address, self.get(kept)));
                self.set(kept, next.unwrap_or(here.address));
            }
        }
    }
}
