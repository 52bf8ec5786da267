//! Each idiom, written out.

use vplan::ir::{Binary, Cast, Emit, Flags, Op, Predicate, Type, Value};

use super::addresses::Place;
use super::{Author, Var};
use crate::Idiom;

impl Author {
    pub(super) fn statement(&mut self, idiom: Idiom) {
        match idiom {
            Idiom::Store => self.plain_store(),
            Idiom::Update => {
                let ty = self.any_type();
                let place = self.place(ty, true);
                self.update(place, place);
            }
            Idiom::Dependence => self.dependence(),
            Idiom::Reduction(kind) => self.reduction(kind),
            Idiom::Induction => self.induction(),
            Idiom::LiveOut => self.live_out(),
            Idiom::Recurrence => self.recurrence(),
            Idiom::Group => self.group(),
            Idiom::Fields => self.fields(),
            Idiom::Block => self.block(),
            Idiom::Unrolled => self.unrolled(),
            Idiom::Pixel => self.pixel(),
            Idiom::SaturatingSum => self.saturating_sum(),
            Idiom::BestRatio => self.best_ratio(),
            Idiom::RecordSearch => self.record_search(),
            Idiom::Rows => self.rows(),
            Idiom::Decoder => self.decoder(),
            Idiom::StoreEitherWay => self.store_either_way(),
            Idiom::BestPosition => self.best_position(),
            Idiom::TopTwo => self.top_two(),
            Idiom::Streak => self.streak(),
            Idiom::Trailing => self.trailing(),
            Idiom::Pun => self.pun(),
            Idiom::Pointers => self.pointers(),
            Idiom::Compress | Idiom::Expand => self.pack(idiom == Idiom::Compress),
            Idiom::Scan => self.scan(),
            Idiom::SumOfSums => self.sum_of_sums(),
            Idiom::Linear => self.linear(),
            Idiom::Serial => self.serial(),
            Idiom::Histogram => {
                let ty = self.any_type();
                let (array, index) = (self.array(ty, true), self.indirect_index());
                let bin = self.element(array, index);
                self.update(bin, bin);
            }
            Idiom::PackBits => self.pack_bits(),
            Idiom::EarlyExit => self.early_exit(),
            Idiom::ShortCircuit => self.short_circuit(),
            Idiom::BoundsCheck => self.bounds_check(),
            Idiom::If if self.may_fork() => {
                let condition = self.condition(1);
                self.open_if(condition);
            }
            Idiom::Switch if self.may_fork() => self.open_switch(),
            Idiom::Loop => self.open_loop(),
            Idiom::NextLoop => self.next_loop(),
            Idiom::If | Idiom::Switch | Idiom::Else => _ = self.next_arm(),
            Idiom::End => _ = self.close(),
        }
    }

    /// A variable with a start that is known before the loop.
    pub(super) fn variable(&mut self, ty: Type) -> Var {
        let (start, is_result) = (self.fixed(ty), self.choices.one_in(2));
        self.declare(start, is_result)
    }

    fn short_circuit(&mut self) {
        let (unset, is_result) = (self.int(Type::I32, 0), !self.choices.one_in(3));
        let (found, at) = (self.declare(unset, is_result), self.variable(Type::I64));
        let order = self.choices.pick(&[Predicate::Eq, Predicate::Sle, Predicate::Ne]);
        let is_open = self.compare_int(order, self.get(found), 0);
        self.only_if(is_open, |this| {
            let (hit, (index, signed)) = (this.condition(1), this.index());
            let (flag, position) =
                (this.resize(hit, Type::I32, false), this.resize(index, Type::I64, signed));
            let position = this.select(hit, position, this.get(at));
            this.set(found, flag);
            this.set(at, position);
        });
    }

    fn plain_store(&mut self) {
        let ty = self.any_type();
        let (place, value) = (self.place(ty, true), self.value(ty, 2));
        self.assign(place, value);
        self.pool.push(value);
    }

    /// Stores to one address on two ways through the body, which may or may not cover it.
    fn store_either_way(&mut self) {
        let ty = self.any_type();
        let (place, condition) = (self.place(ty, true), self.condition(0));
        let other = if self.choices.one_in(4) { self.condition(0) } else { self.not(condition) };
        for condition in [condition, other] {
            self.only_if(condition, |author| {
                let x = if author.choices.one_in(4) { author.fetch(place) } else { author.value(ty, 1) };
                author.assign(place, x);
            });
        }
    }

    fn update(&mut self, to: Place, from: Place) {
        let (old, x) = (self.fetch(from), self.value(to.ty, 1));
        let new = self.combine(old, x);
        self.assign(to, new);
    }

    fn dependence(&mut self) {
        let ty = self.any_type();
        let (array, i) = (self.array(ty, true), self.subscript());
        let other = match self.choices.pick(&[1, 2, 3, 4, 7, 8, 16, 0, 0]) {
            0 => {
                let distance = self.distance(self.ty(i));
                self.binary(Binary::Add, i, distance)
            }
            distance => self.offset(Binary::Add, i, distance),
        };
        let [to, from] = self.choices.either_way(other, i).map(|index| self.element(array, index));
        if self.choices.one_in(2) {
            return self.update(to, from);
        }
        // The same in two statements, in either order.
        for stores in self.choices.either_way(false, true) {
            let x = if stores { self.value(ty, 0) } else { self.fetch(from) };
            if stores { self.assign(to, x) } else { self.publish(x) }
        }
    }

    /// Sets `var`, and makes its value from before or after that count.
    pub(super) fn step(&mut self, var: Var, next: Value) {
        let [seen, _] = self.choices.either_way(next, self.get(var));
        self.set(var, next);
        self.publish(seen);
    }

    fn induction(&mut self) {
        let ty = self.any_type();
        let (var, step) = (self.variable(ty), self.fixed(ty));
        let (ops, flags) = match ty.is_float() {
            true => ([Binary::FAdd, Binary::FSub], [Flags::REASSOC, Flags::FAST_MATH, Flags::empty()]),
            false => ([Binary::Add, Binary::Sub], [Flags::empty(), Flags::empty(), Flags::NSW]),
        };
        let (op, flags) = (self.choices.pick(&ops), self.choices.pick(&flags));
        let mut next = self.binary_with(op, self.get(var), step, flags);
        if ty == Type::I64 && self.choices.one_in(2) {
            let (narrow, signed) = (self.choices.pick(&[Type::I32, Type::I8]), self.choices.one_in(2));
            let cut = self.cast(Cast::Trunc, next, narrow);
            next = self.resize(cut, ty, signed);
        } else if ty == Type::I32 && self.choices.one_in(4) {
            next = self.cut(next);
        }
        self.step(var, next);
    }

    fn live_out(&mut self) {
        let ty = self.any_type();
        let start = self.fixed(ty);
        let (var, value) = (self.declare(start, true), self.value(ty, 1));
        self.set(var, value);
    }

    fn recurrence(&mut self) {
        let ty = self.any_type();
        let line: Vec<_> = (0..self.choices.pick(&[1, 1, 2, 3])).map(|_| self.variable(ty)).collect();
        let oldest = self.get(line[line.len() - 1]);
        // A use that comes before the new value must be sunk past it.
        let early = self.choices.one_in(2).then(|| self.value(ty, 0)).map(|x| self.combine(oldest, x));
        early.filter(|_| self.choices.one_in(2)).into_iter().for_each(|early| self.publish(early));
        let mut new = self.value(ty, 1);
        let result = self.combine(new, early.unwrap_or(oldest));
        self.publish(result);
        for var in line {
            let old = self.get(var);
            self.set(var, new);
            new = old;
        }
    }

    /// A compress, or else an expand, by an induction or by a pointer.
    fn pack(&mut self, compresses: bool) {
        let ty = self.any_type();
        let (source, i) = (self.array(ty, false), self.subscript());
        let packed = if self.choices.one_in(4) { source } else { self.array(ty, compresses) };
        let start = match self.choices.pick(&[Type::I64, Type::I32, Type::PTR, Type::I8]) {
            Type::PTR => packed.base,
            counter => self.some_int(counter, &[0, 0, 3]),
        };
        let (count, place) = (self.declare(start, true), self.element(source, i));
        let (x, limit) = (self.fetch(place), self.fixed(ty));
        let keeps = self.compare(if ty.is_float() { Predicate::FOgt } else { Predicate::Sgt }, x, limit);
        let (step, is_branch_free) =
            (self.some_int(Type::I32, &[1, 1, 1, 1, 1, -1, 2]), self.choices.one_in(4));
        let transfer = |author: &mut Self, step: Value| {
            let at = author.get(count);
            let (place, next) = if author.ty(at).is_ptr() {
                (Place { address: at, ty }, author.ptr_add(at, step, u64::from(ty.bits() / 8)))
            } else {
                let (step, flags) =
                    (author.widened(step, author.ty(at)), author.choices.pick(&[Flags::NSW, Flags::empty()]));
                (author.element(packed, at), author.binary_with(Binary::Add, at, step, flags))
            };
            let moved = if compresses { x } else { author.fetch(place) };
            if compresses {
                author.assign(place, moved)
            } else {
                author.publish(moved)
            }
            author.set(count, next);
        };
        if is_branch_free {
            let ty = if self.ty(start).is_ptr() { Type::I32 } else { self.ty(start) };
            let step = self.cast(Cast::ZExt, keeps, ty);
            transfer(self, step);
        } else {
            self.only_if(keeps, |author| transfer(author, step));
        }
    }

    /// `x` as type `ty`, and still a constant if it was one.
    fn widened(&mut self, x: Value, ty: Type) -> Value {
        match self.plan.as_signed(x) {
            Some(constant) => self.int(ty, constant),
            None => self.resize(x, ty, true),
        }
    }

    fn scan(&mut self) {
        use Binary::*;
        let ty = self.any_type();
        let (var, x) = (self.variable(ty), self.value(ty, 1));
        let op = self.choices.pick(if ty.is_float() {
            &[FAdd, MaxNum, Minimum][..]
        } else {
            &[Add, Add, Sub, SMin, UMax, Xor, Or, And, Mul]
        });
        let flags = if matches!(op, Add | Sub) {
            self.choices.pick(&[Flags::empty(), Flags::NSW])
        } else {
            Flags::empty()
        };
        let flags = if ty.is_float() { self.fast_math() } else { flags };
        let next = self.binary_with(op, self.get(var), x, flags);
        self.step(var, next);
    }

    fn sum_of_sums(&mut self) {
        let ty = self.int_type();
        let (start, x) = (self.fixed(ty), self.value(ty, 0));
        let (inner, outer) = (self.variable(ty), self.declare(start, true));
        let sum = self.binary(Binary::Add, self.get(inner), x);
        let [term, _] = self.choices.either_way(sum, self.get(inner));
        let total = self.binary(Binary::Add, self.get(outer), term);
        self.set(inner, sum);
        self.set(outer, total);
    }

    fn linear(&mut self) {
        let ty = self.int_type();
        let (start, x) =
            (self.fixed(ty), if self.choices.one_in(3) { self.fixed(ty) } else { self.value(ty, 0) });
        let var = self.declare(start, true);
        let (hash, flags) = (self.get(var), self.choices.pick(&[Flags::empty(), Flags::empty(), Flags::NSW]));
        let scaled = if self.choices.one_in(3) {
            let (shifted, op) =
                (self.binary_int(Binary::Shl, hash, 5), self.choices.pick(&[Binary::Add, Binary::Sub]));
            self.binary(op, shifted, hash)
        } else {
            let factor = self.fixed(ty);
            self.binary_with(Binary::Mul, hash, factor, flags)
        };
        let (op, [x, y]) =
            (self.choices.pick(&[Binary::Add, Binary::Sub]), self.choices.either_way(scaled, x));
        let next = self.binary_with(op, x, y, flags);
        if self.choices.one_in(2) { self.step(var, next) } else { self.set(var, next) }
    }

    fn serial(&mut self) {
        let ty = self.any_type();
        let cycle: Vec<_> = (0..self.choices.pick(&[1, 1, 2])).map(|_| self.variable(ty)).collect();
        let (old, x, y) = (self.get(cycle[0]), self.value(ty, 1), self.fixed(ty));
        let mixed = self.combine(self.get(cycle[cycle.len() - 1]), x);
        let [x, y] = self.choices.either_way(mixed, y);
        let next = self.combine(x, y);
        self.set(cycle[cycle.len() - 1], old);
        self.variables[cycle[0]].is_result = true;
        if self.choices.one_in(2) { self.step(cycle[0], next) } else { self.set(cycle[0], next) }
    }

    fn pack_bits(&mut self) {
        let (ty, i) = (self.choices.pick(&[Type::I8, Type::I32, Type::I64]), self.subscript());
        let condition = self.condition(0);
        let bit = self.cast(Cast::ZExt, condition, ty);
        let position = self.binary_int(Binary::And, i, i64::from(ty.bits()) - 1);
        let position = self.resize(position, ty, false);
        let bit = self.binary(Binary::Shl, bit, position);
        if self.choices.one_in(2) {
            let zero = self.int(ty, 0);
            let word = self.declare(zero, true);
            let next = self.binary(Binary::Or, self.get(word), bit);
            return self.set(word, next);
        }
        let (array, index) =
            (self.array(ty, true), self.binary_int(Binary::LShr, i, ty.bits().ilog2().into()));
        let place = self.element(array, index);
        let old = self.fetch(place);
        let new = self.binary(Binary::Or, old, bit);
        self.assign(place, new);
    }

    fn early_exit(&mut self) {
        let ty = self.int_type();
        let condition = if self.choices.one_in(4) {
            self.condition(1)
        } else if self.choices.one_in(6) {
            // An exit on a value that the loop carries.
            let numbers = self.variables.iter().map(|it| it.current).filter(|&it| self.plan.ty(it).is_int());
            let x = self.choices.among(numbers).unwrap_or_else(|| self.read(ty));
            self.compare_int(Predicate::Sgt, x, 100)
        } else {
            let (x, rare) = (
                if self.choices.one_in(2) { self.value(ty, 1) } else { self.read(ty) },
                self.choices.pick(&[120, 0, -50]),
            );
            self.compare_int(Predicate::Eq, x, rare)
        };
        if self.choices.one_in(2) {
            let (index, _) = self.index();
            let none = self.int(self.ty(index), -1);
            let found = self.declare(none, true);
            self.set(found, index);
        }
        self.leave_if(condition, true);
    }

    fn bounds_check(&mut self) {
        let (i, by) = (self.subscript(), self.choices.pick(&[0, 0, 1, -2]));
        let (index, length) =
            (if by == 0 { i } else { self.offset(Binary::Add, i, by) }, self.param(self.ty(i), "length"));
        let predicate = self.choices.pick(&[
            Predicate::Ult,
            Predicate::Ult,
            Predicate::Slt,
            Predicate::Ne,
            Predicate::Ule,
        ]);
        let fits = self.compare(predicate, index, length);
        match self.choices.below(3) {
            0 => self.leave_if(fits, false),
            1 if self.is_full => self.stop_unless(fits, Op::Trap(1)),
            _ => self.stop_unless(fits, Op::Return(0)),
        }
    }
}
