//! What codecs do to pixels and samples: weighted sums of narrow neighbours, clamps, and runs of plain bytes.

use vplan::ir::{Binary, Builder, Emit, Flags, Predicate, Type, Value};

use super::Author;

impl Author {
    /// Weighted sums of the fields of a record, or of a window that slides, stored as another record.
    pub(super) fn pixel(&mut self) {
        let (narrow, signed) = (self.choices.pick(&[Type::I8, Type::I8, Type::I16]), self.choices.one_in(3));
        let (count, slides) = (self.choices.pick(&[4, 2, 8, 6, 3, 16]), self.choices.one_in(3));
        let (outputs, is_clamped) = (self.choices.pick(&[1, 1, 2, 4, 8]), self.choices.one_in(2));
        let (i, source, target) =
            (self.subscript(), self.new_array(narrow, false), self.new_array(narrow, true));
        let first = if slides { i } else { self.offset(Binary::Mul, i, count) };
        let fields: Vec<Value> = (0..count)
            .map(|field| {
                let index = self.offset(Binary::Add, first, field);
                let place = self.element(source, index);
                let loaded = self.fetch(place);
                self.resize(loaded, Type::I32, signed)
            })
            .collect();
        let weights =
            self.choices.pick(&[[1, 1, 1], [1, -1, 2], [20, -5, 64], [127, 2, -128], [3000, -77, 255]]);
        let (first, by) = (self.offset(Binary::Mul, i, outputs), self.choices.pick(&[2, 0, 6]));
        for output in 0..outputs {
            let mut sum = self.int(Type::I32, output);
            for (&field, &weight) in fields.iter().zip(weights.iter().cycle().skip(output as usize)) {
                let term = if matches!(weight, 1 | -1) {
                    field
                } else {
                    self.binary_int(Binary::Mul, field, weight)
                };
                sum = self.binary(if weight == -1 { Binary::Sub } else { Binary::Add }, sum, term);
            }
            let result = match is_clamped {
                true => self.range_clamp(sum, narrow, by),
                false => self.binary_int(Binary::AShr, sum, by),
            };
            let (index, result) =
                (self.offset(Binary::Add, first, output), self.resize(result, narrow, true));
            let place = self.element(target, index);
            self.assign(place, result);
        }
    }

    /// A filter down the columns of a table, whose running value is stored in each row.
    pub(super) fn rows(&mut self) {
        let (ty, i) = (self.choices.pick(&[Type::I32, Type::I8, Type::I16]), self.subscript());
        let (length, first) = (self.distance(self.ty(i)), self.choices.pick(&[0, 0, -2, 1]));
        let arrays = [false, false, true].map(|is_output| self.array(ty, is_output));
        let mut running = self.int(ty, 1);
        for row in first..first + self.choices.pick(&[8, 10, 3]) {
            let down = self.offset(Binary::Mul, length, row);
            let index = self.binary_with(Binary::Add, i, down, Flags::NSW);
            let [a, b, out] = arrays.map(|array| {
                let aside = self.choices.pick(&[0, 0, 0, 0, 0, 0, 1, -1]);
                let index = self.offset(Binary::Add, index, aside);
                self.element(array, index)
            });
            let [a, b] = [a, b].map(|place| self.fetch(place));
            let sum = self.binary(Binary::Add, running, a);
            running = self.binary(Binary::Xor, sum, b);
            self.assign(out, running);
        }
    }

    /// `x >> by`, kept within the type `narrow` by one unsigned test. Now and then a bound is a little off.
    fn range_clamp(&mut self, x: Value, narrow: Type, by: i64) -> Value {
        let size = 1 << narrow.bits();
        let least = if self.choices.one_in(3) { -size / 2 } else { 0 };
        let (greatest, error) = (least + size - 1, self.choices.pick(&[0, 0, 0, 0, 1, -1]));
        let tested = if least == 0 { x } else { self.binary_int(Binary::Add, x, -least << by) };
        let (bound, shift) = match self.choices.one_in(2) {
            true => {
                let sign = self.binary_int(Binary::AShr, x, 31);
                (self.binary_int(Binary::Xor, sign, greatest), Binary::AShr)
            }
            false => {
                let is_below = self.compare_int(Predicate::Slt, x, error);
                let [least, greatest] = [least, greatest].map(|bound| self.int(Type::I32, bound));
                (self.select(is_below, least, greatest), Binary::LShr)
            }
        };
        let within = if by == 0 { x } else { self.binary_int(shift, x, by) };
        let [within, bound] = [within, bound].map(|arm| self.resize(arm, narrow, true));
        let is_within = self.compare_int(Predicate::Ult, tested, (size << by) + error);
        self.select(is_within, within, bound)
    }

    /// A signed sum that saturates, by an operation or by bounds in a wider type.
    pub(super) fn saturating_sum(&mut self) {
        let ty = self.choices.pick(&[Type::I16, Type::I32]);
        let (start, narrow) = (self.fixed(ty), self.choices.pick(&[Type::I8, ty]));
        let (sum, term) = (self.declare(start, true), self.read(narrow));
        let op = self.choices.pick(&[Binary::SAddSat, Binary::SSubSat, Binary::Add, Binary::Sub]);
        let wide = if matches!(op, Binary::Add | Binary::Sub) { Type::int(2 * ty.bits()) } else { ty };
        let [old, term] = [self.get(sum), term].map(|x| self.resize(x, wide, true));
        let mut next = self.binary(op, old, term);
        if wide != ty {
            next = self.binary_int(Binary::SMax, next, -1 << (ty.bits() - 1));
            next = self.binary_int(Binary::SMin, next, (1 << (ty.bits() - 1)) - 1);
            next = self.resize(next, ty, true);
        }
        if self.choices.one_in(3) { self.step(sum, next) } else { self.set(sum, next) }
    }

    /// The best of some ratios, which are compared by multiplying across.
    pub(super) fn best_ratio(&mut self) {
        let ty = self.any_type();
        let (start, op) = (self.fixed(ty), if ty.is_float() { Binary::FMul } else { Binary::Mul });
        let [(top, x), (bottom, y)] = [(); 2].map(|()| (self.declare(start, true), self.read(ty)));
        let (new, old) = (self.binary(op, x, self.get(bottom)), self.binary(op, y, self.get(top)));
        let order = self.ordering(ty);
        let beats = self.compare(order, new, old);
        for (var, value) in [(top, x), (bottom, y)] {
            let next = self.select(beats, value, self.get(var));
            self.set(var, next);
        }
    }

    /// An exit on the fields of a record, all of which are read.
    pub(super) fn record_search(&mut self) {
        let (ty, count) = (self.int_type(), self.choices.pick(&[2, 4, 3]));
        let (i, array, exits_for_each) = (self.subscript(), self.array(ty, false), self.choices.one_in(2));
        let (first, mut total) = (self.offset(Binary::Mul, i, count), self.int(ty, 0));
        for field in 0..count {
            let index = self.offset(Binary::Add, first, field);
            let place = self.element(array, index);
            let loaded = self.fetch(place);
            total = self.binary(Binary::Xor, total, loaded);
            if exits_for_each || field + 1 == count {
                let is_hit = self.compare_int(Predicate::Eq, total, 120);
                self.leave_if(is_hit, true);
            }
        }
        self.publish(total);
    }

    /// A small loop of its own, whose cursor steps over a plain byte and leaps over any other.
    pub(super) fn decoder(&mut self) {
        let [header, leap, latch, after] =
            ["decode", "leap", "decoded", "end"].map(|name| self.plan.add_block(name));
        let (array, before, zero) = (self.array(Type::I8, false), self.block, self.int(Type::I64, 0));
        let (length, limit) = (self.some_int(Type::I64, &[40, 9, 70]), self.choices.pick(&[100, 0, 127]));
        self.jump(header);
        self.block = header;
        let [cursor, leaps] =
            [(); 2].map(|()| Builder::at_end(&mut self.plan, header).phi(Type::I64, &[(before, zero)]));
        let address = self.ptr_add(array.base, cursor, 1);
        let (byte, one) = (self.load(Type::I8, address), self.int(Type::I64, 1));
        let (is_plain, next) = (
            self.compare_int(Predicate::Slt, byte, limit),
            self.binary_with(Binary::Add, cursor, one, Flags::NSW),
        );
        self.branch(is_plain, latch, leap);
        self.block = leap;
        let (further, more) =
            (self.binary_int(Binary::Add, cursor, 3), self.binary(Binary::Add, leaps, next));
        self.jump(latch);
        self.block = latch;
        let nexts = [(cursor, next, further), (leaps, leaps, more)].map(|(phi, plain, other)| {
            let joined =
                Builder::at_end(&mut self.plan, latch).phi(Type::I64, &[(header, plain), (leap, other)]);
            self.plan.add_incoming(phi, latch, joined);
            joined
        });
        let goes_on = self.compare(Predicate::Slt, nexts[0], length);
        self.branch(goes_on, header, after);
        self.block = after;
        let result = self.binary(Binary::Xor, nexts[0], nexts[1]);
        self.publish(result);
    }
}
