//! A link of each kind of reduction, in its many spellings.

use vplan::ir::{Binary, Emit, Flags, Op, Predicate, Recipe, Ternary, Type, Unary, Value};

use super::{Author, Var};
use crate::Reduction::{self, *};

impl Reduction {
    /// Whether several links of this kind make one reduction.
    pub(crate) fn chains(self) -> bool {
        !matches!(self, FirstIndex | ArgMin | ArgMax | FloatArgMin | Stored | SelectFloat | Narrow)
    }

    fn is_float(self) -> bool {
        self.operation().is_float() || matches!(self, SelectFloat | FloatArgMin)
    }

    /// The operation of a link, for the kinds that have one.
    fn operation(self) -> Binary {
        match self {
            StrictFAdd | StrictFMulAdd | FMulAdd | Fma => Binary::FAdd,
            _ => self.to_string().replace('_', "").parse().unwrap_or(Binary::Add),
        }
    }
}

impl Author {
    pub(super) fn reduction(&mut self, kind: Reduction) {
        let var = self.accumulator(kind);
        let (ty, sum) = (self.ty(self.get(var)), self.get(var));
        let flags = match kind {
            StrictFAdd | StrictFMulAdd => Flags::empty(),
            FAdd | FSub | FMul | FMulAdd | Fma => {
                self.choices.pick(&[Flags::REASSOC, Flags::FAST_MATH, Flags::REASSOC | Flags::NSZ])
            }
            _ if ty.is_float() => self.fast_math(),
            Add | Sub | Mul | WideSum | Dot | Sad | Count => {
                self.choices.pick(&[Flags::NSW, Flags::empty(), Flags::NUW])
            }
            _ => Flags::empty(),
        };
        let next = match kind {
            SelectInt | SelectFloat => self.select_extreme(sum, flags),
            FMulAdd | StrictFMulAdd | Fma => {
                let (op, x, y) = (
                    if kind == Fma { Ternary::Fma } else { Ternary::FMulAdd },
                    self.value(ty, 0),
                    self.value(ty, 0),
                );
                self.emit(Recipe::new(Op::Ternary(op), ty, &[x, y, sum]).with_flags(flags))
            }
            Flag => self.logic(sum),
            AnyOf | FirstIndex | LastIndex | LastValue => self.replace_on_match(kind, var),
            ArgMin | ArgMax | FloatArgMin => return self.arg_extreme(kind, var, flags),
            _ => self.link(kind, sum, flags),
        };
        self.set(var, next);
        if kind == Stored {
            let (array, zero) = (self.new_array(ty, true), self.int(Type::I32, 0));
            let place = if self.choices.one_in(4) {
                self.element(array, zero)
            } else {
                super::addresses::Place { address: array.base, ty }
            };
            self.assign(place, next);
        }
    }

    /// The running value of a reduction of this kind: mostly one that there is already.
    fn accumulator(&mut self, kind: Reduction) -> Var {
        let joins = |other: Reduction| {
            other == kind || (other.operation() == kind.operation() && matches!(kind, Add | Sub | FSub))
        };
        let known = self.variables.iter().position(|variable| variable.kind.is_some_and(joins));
        if let Some(var) = known
            .filter(|&var| self.ty(self.get(var)).is_float() == kind.is_float() && !self.choices.one_in(4))
        {
            return var;
        }
        let ty = match kind {
            _ if kind.is_float() => self.float_type(),
            Narrow | WideSum | Dot | Sad => self.choices.pick(&[Type::I32, Type::I32, Type::I64]),
            LastValue | Stored => self.any_type(),
            Flag => Type::BOOL,
            _ => self.int_type(),
        };
        let start = match kind {
            FirstIndex => self.int(ty, -1),
            Flag => self.some_int(ty, &[0, 1]),
            _ => self.fixed(ty),
        };
        let var = self.declare(start, true);
        self.variables[var].kind = Some(kind);
        var
    }

    fn link(&mut self, kind: Reduction, sum: Value, flags: Flags) -> Value {
        let ty = self.ty(sum);
        let op = if ty.is_float() && kind == Stored { Binary::FAdd } else { kind.operation() };
        let term = self.term(kind, ty);
        let sum = if kind == Narrow && self.choices.one_in(2) {
            self.binary_int(Binary::And, sum, 255)
        } else {
            sum
        };
        let [x, y] = if op.is_commutative() { self.choices.either_way(sum, term) } else { [sum, term] };
        let next = self.binary_with(op, x, y, flags);
        if kind == Narrow {
            return self.cut(next);
        }
        if !self.choices.one_in(6) {
            return next;
        }
        let condition = self.condition(0);
        let [x, y] = self.choices.either_way(next, sum);
        self.select(condition, x, y)
    }

    fn term(&mut self, kind: Reduction, ty: Type) -> Value {
        let narrow = self.choices.pick(&[Type::I8, Type::I8, Type::I16]);
        let signed = self.choices.one_in(2);
        let extended = |author: &mut Self| {
            let (x, mixes) = (author.value(narrow, 0), author.choices.one_in(4));
            author.resize(x, ty, signed != mixes)
        };
        match kind {
            WideSum | Narrow => extended(self),
            Dot | Sad => {
                // The simplest second term is from an array of its own, since the distance of equal ones is 0.
                let x = extended(self);
                let y = if self.choices.one_in(2) {
                    extended(self)
                } else {
                    let (array, (index, _)) = (self.new_array(narrow, false), self.index());
                    let place = self.element(array, index);
                    let y = self.fetch(place);
                    self.resize(y, ty, signed)
                };
                let result = self.binary(if kind == Dot { Binary::Mul } else { Binary::Sub }, x, y);
                if kind == Dot { result } else { self.unary(Unary::Abs, result) }
            }
            Count => {
                let condition = self.condition(1);
                self.resize(condition, ty, signed)
            }
            _ => self.value(ty, 1),
        }
    }

    fn logic(&mut self, flag: Value) -> Value {
        let (condition, yes) = (self.condition(0), self.int(Type::BOOL, 1));
        let [x, y] = self.choices.either_way(flag, condition);
        match self.choices.below(5) {
            0 => self.select(x, yes, y),
            1 => self.and_then(x, y),
            other => self.binary([Binary::Or, Binary::And, Binary::Xor][other - 2], x, y),
        }
    }

    pub(super) fn ordering(&mut self, ty: Type) -> Predicate {
        use Predicate::*;
        let floats = [FOlt, FOgt, FOlt, FOgt, FOle, FOge, FUlt, FUge];
        self.choices.pick(if ty.is_float() { &floats } else { &[Slt, Sgt, Ult, Ugt, Sle, Sge, Ule, Uge] })
    }

    /// `x` if it comes before `best` in this order, and otherwise `best`; and the test for it.
    fn better(&mut self, order: Predicate, x: Value, best: Value, flags: Flags) -> (Value, (Value, bool)) {
        let spelling = self.choices.below(4);
        let test = self.respelled(spelling, order, x, best);
        self.plan.set_flags(test.0, flags);
        let chosen = self.take_if(test, x, best);
        self.plan.set_flags(chosen, flags);
        (chosen, test)
    }

    fn take_if(&mut self, (condition, when): (Value, bool), new: Value, old: Value) -> Value {
        if when { self.select(condition, new, old) } else { self.select(condition, old, new) }
    }

    fn select_extreme(&mut self, best: Value, flags: Flags) -> Value {
        let (order, x) = (self.ordering(self.ty(best)), self.value(self.ty(best), 0));
        self.better(order, x, best, flags).0
    }

    fn position(&mut self, ty: Type) -> Value {
        let (index, signed) = self.index();
        self.resize(index, ty, signed)
    }

    fn replace_on_match(&mut self, kind: Reduction, var: Var) -> Value {
        let (old, mut condition) = (self.get(var), self.condition(1));
        let new = match kind {
            AnyOf if self.choices.one_in(2) => self.fixed(self.ty(old)),
            AnyOf => self.int(self.ty(old), 3),
            LastValue => self.value(self.ty(old), 1),
            _ => self.position(self.ty(old)),
        };
        if kind == FirstIndex {
            let unset = self.compare_int(Predicate::Eq, old, -1);
            condition = if self.choices.one_in(2) {
                self.binary(Binary::And, unset, condition)
            } else {
                self.and_then(unset, condition)
            };
        }
        let when = kind == FirstIndex || !self.choices.one_in(3);
        self.take_if((condition, when), new, old)
    }

    fn arg_extreme(&mut self, kind: Reduction, best: Var, flags: Flags) {
        let (ty, index_type) = (self.ty(self.get(best)), self.int_type());
        let (order, start) = (self.ordering(ty), self.fixed(index_type));
        let order = if kind == ArgMax { order.swapped() } else { order };
        let (at, x) = (self.declare(start, true), self.value(ty, 0));
        let position =
            if self.choices.one_in(5) { self.value(index_type, 0) } else { self.position(index_type) };
        self.variables[best].is_result = !self.choices.one_in(3);
        if self.choices.one_in(3) {
            let test = self.compare(order, x, self.get(best));
            return self.only_if(test, |author| {
                author.set(best, x);
                author.set(at, position);
            });
        }
        let (mut next, test) = self.better(order, x, self.get(best), flags);
        if ty.is_int() && self.choices.one_in(2) {
            let is_min = matches!(order, Predicate::Slt | Predicate::Sle | Predicate::Ult | Predicate::Ule);
            let op = [[Binary::UMax, Binary::UMin], [Binary::SMax, Binary::SMin]]
                [usize::from(order.is_signed())][usize::from(is_min)];
            self.plan.erase(next);
            next = self.binary(op, self.get(best), x);
        }
        let next_at = self.take_if(test, position, self.get(at));
        self.set(best, next);
        self.set(at, next_at);
    }
}
