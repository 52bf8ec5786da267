//! Values that a loop mostly keeps: records, streaks and narrow chains.

use vplan::ir::{Binary, Cast, Emit, Flags, Type, Value};

use super::Author;

impl Author {
    /// An argmin or argmax that keeps only the position, and loads the best value again.
    pub(super) fn best_position(&mut self) {
        let ty = self.any_type();
        let (array, i) = (self.array(ty, false), self.subscript());
        let start = self.some_int(self.ty(i), &[0, 1, 5]);
        let best = self.declare(start, true);
        let [x, record] = [i, self.get(best)].map(|index| {
            let place = self.element(array, index);
            self.fetch(place)
        });
        let order = self.ordering(ty);
        let beats = self.compare(order, x, record);
        let next = self.select(beats, i, self.get(best));
        self.set(best, next);
    }

    /// The best two values so far.
    pub(super) fn top_two(&mut self) {
        let ty = self.any_type();
        let (start, x, order) = (self.fixed(ty), self.value(ty, 0), self.ordering(ty));
        let [first, second] = [(); 2].map(|()| self.declare(start, true));
        let [beats_first, beats_second] = [first, second].map(|var| self.compare(order, x, self.get(var)));
        let runner_up = self.select(beats_second, x, self.get(second));
        let runner_up = self.select(beats_first, self.get(first), runner_up);
        let winner = self.select(beats_first, x, self.get(first));
        self.set(second, runner_up);
        if self.choices.one_in(3) { self.step(first, winner) } else { self.set(first, winner) }
    }

    /// A count that starts over, and perhaps the longest that it gets.
    pub(super) fn streak(&mut self) {
        let ty = self.int_type();
        let (var, restart) = (self.variable(ty), self.fixed(ty));
        let term = match self.choices.below(4) {
            0 | 1 => self.some_int(ty, &[1, 1, 2, 0x3fff, 0x4000, -1]),
            2 => self.condition(0),
            _ => {
                let narrow = self.choices.pick(&[Type::I8, Type::I16]);
                self.read(narrow)
            }
        };
        let (term, flags) = (self.resize(term, ty, false), self.choices.pick(&[Flags::empty(), Flags::NSW]));
        let (longer, condition) =
            (self.binary_with(Binary::Add, self.get(var), term, flags), self.condition(0));
        let kept = if self.choices.one_in(4) { self.get(var) } else { longer };
        let fresh = if self.choices.one_in(3) { self.value(ty, 1) } else { restart };
        let [yes, no] = self.choices.either_way(kept, fresh);
        let mut next = self.select(condition, yes, no);
        if self.choices.one_in(6) {
            next = self.binary(Binary::Add, next, term);
        }
        if self.choices.one_in(2) {
            return self.step(var, next);
        }
        let longest = self.declare(restart, true);
        let most = self.binary(Binary::SMax, self.get(longest), next);
        self.set(var, next);
        self.set(longest, most);
    }

    /// A second induction, one iteration behind the loop's own.
    pub(super) fn trailing(&mut self) {
        let (i, _) = self.index();
        let (ty, start) = (self.any_type(), self.some_int(self.ty(i), &[-1, -1, 0, 4]));
        let (behind, array) = (self.declare(start, true), self.array(ty, false));
        let place = self.element(array, self.get(behind));
        let x = self.fetch(place);
        self.publish(x);
        self.set(behind, i);
    }

    /// The low bits of `x`, extended again in one of the ways that a compiler spells that.
    pub(super) fn cut(&mut self, x: Value) -> Value {
        let (ty, narrow) = (self.ty(x), self.choices.pick(&[Type::I8, Type::I16]));
        match self.choices.below(4) {
            2 => {
                let low = self.choices.pick(&[255, 0xffff, 7, 0x3ff]);
                self.binary_int(Binary::And, x, low)
            }
            3 => {
                let by = (ty.bits() - narrow.bits()).into();
                let high = self.binary_int(Binary::Shl, x, by);
                self.binary_int(Binary::AShr, high, by)
            }
            signed => {
                let low = self.cast(Cast::Trunc, x, narrow);
                self.resize(low, ty, signed == 1)
            }
        }
    }
}
