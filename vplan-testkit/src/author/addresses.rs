//! Arrays, and the many ways to index them.

use vplan::ir::{AliasClass, Binary, Cast, Emit, Flags, Op, Predicate, Recipe, Type, Value};

use super::Author;
use crate::Dialect;
use crate::choices::Choices;

/// Past this many arrays, old ones are used again.
const MAX_ARRAYS: usize = 7;

/// What the function's host knows about memory.
#[derive(Clone, Copy)]
pub(super) struct Aliasing {
    /// Out of four arrays, how many are not `noalias`.
    unknown: usize,
    /// Whether integers and floats are told apart.
    by_type: bool,
    may_trap: bool,
    /// The bytes known to be accessible in each array.
    dereferenceable: u64,
}

impl Aliasing {
    pub(super) fn choose(dialect: Dialect, choices: &mut Choices) -> Self {
        Self {
            unknown: choices.pick(&[0, 0, 4, 4, 2]),
            by_type: choices.one_in(8),
            may_trap: choices.one_in(20) && dialect == Dialect::Full,
            dereferenceable: choices.pick(&[0, 0, 0, 0, 0, 64, 400]),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Array {
    pub(super) base: Value,
    pub(super) element: Type,
    is_output: bool,
}

/// An element of an array.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) address: Value,
    pub(super) ty: Type,
}

impl Author {
    pub(super) fn new_array(&mut self, element: Type, is_output: bool) -> Array {
        let base = self.param(Type::PTR, &char::from(b'a' + self.arrays.len() as u8 % 8).to_string());
        let is_known = self.choices.below(4) + self.aliasing.unknown < 4;
        let length = self.aliasing.may_trap.then(|| {
            self.param(Type::I32, "bytes");
            self.plan.params().len() as u32 - 1
        });
        let facts = self.plan.facts_mut(base);
        (facts.noalias, facts.dereferenceable, facts.length_param) =
            (is_known, self.aliasing.dereferenceable, length);
        self.arrays.push(Array { base, element, is_output });
        self.arrays[self.arrays.len() - 1]
    }

    /// An array to read or to write: mostly one that is only read, or a new one to write.
    pub(super) fn array(&mut self, ty: Type, is_output: bool) -> Array {
        let mixes = self.choices.one_in(5) || self.arrays.len() >= MAX_ARRAYS;
        let shares = mixes || (!is_output && !self.choices.one_in(3));
        let fits = |array: &&Array| shares && array.element == ty && (mixes || !array.is_output);
        let known = self.choices.among(self.arrays.iter().filter(fits).copied());
        known.unwrap_or_else(|| self.new_array(ty, is_output))
    }

    /// The element of `array` at `index`, which is extended as the loop's own index is.
    pub(super) fn element(&mut self, array: Array, index: Value) -> Place {
        let (_, signed) = self.index();
        let index = self.resize(index, Type::int(self.plan.layout().pointer_bits), signed);
        let flags =
            if self.aliasing.may_trap || self.choices.one_in(2) { Flags::empty() } else { Flags::INBOUNDS };
        let size = self.plan.layout().bytes(array.element).into();
        let address =
            self.emit(Recipe::new(Op::PtrAdd(size), Type::PTR, &[array.base, index]).with_flags(flags));
        Place { address, ty: array.element }
    }

    /// The index of the innermost loop, and whether it is signed.
    pub(super) fn index(&mut self) -> (Value, bool) {
        self.frame().counting.expect("an open loop counts").index
    }

    /// The index of the innermost loop, as it is or already as wide as an address.
    pub(super) fn subscript(&mut self) -> Value {
        let (index, signed) = self.index();
        let is_wide = self.ty(index) == Type::I64;
        // The ways in which a compiler spells a narrow index that it keeps in a wide register.
        match self.choices.below(24) {
            13 if is_wide => self.binary_int(Binary::And, index, 0xffff_ffff),
            14 if is_wide => {
                let high = self.binary_int(Binary::Shl, index, 32);
                self.binary_int(Binary::AShr, high, 32)
            }
            15 if is_wide => {
                let (ty, flags) =
                    (self.choices.pick(&[Type::I32, Type::I8]), [Flags::empty(), Flags::NSW, Flags::NUW]);
                let flags = self.choices.pick(&flags);
                self.emit(Recipe::new(Op::Cast(Cast::Trunc), ty, &[index]).with_flags(flags))
            }
            15 => self.emit(Recipe::new(Op::Cast(Cast::ZExt), Type::I64, &[index]).with_flags(Flags::NNEG)),
            ..16 => self.resize(index, Type::I64, signed),
            _ => index,
        }
    }

    /// `x op constant`, with or without a promise not to wrap.
    pub(super) fn offset(&mut self, op: Binary, x: Value, constant: i64) -> Value {
        let (constant, flags) =
            (self.int(self.ty(x), constant), self.choices.pick(&[Flags::NSW, Flags::empty()]));
        self.binary_with(op, x, constant, flags)
    }

    /// A parameter that offsets or scales an index.
    pub(super) fn distance(&mut self, ty: Type) -> Value {
        self.param(ty, "d")
    }

    /// Any kind of index.
    fn any_index(&mut self) -> Value {
        use Binary::*;
        let i = self.subscript();
        let ty = self.ty(i);
        if self.frames.len() > 1 && !self.choices.one_in(6) {
            return self.nested_index(i);
        }
        match self.choices.below(32) {
            0..12 => i,
            12..14 => self.chosen_index(i),
            14..16 => {
                let periodic =
                    [(LShr, 1), (And, 3), (URem, 3), (UDiv, 4), (And, 7), (SDiv, 2), (LShr, 3), (SRem, 5)];
                let (op, by) = self.choices.pick(&periodic);
                self.binary_int(op, i, by)
            }
            16..20 => {
                let by = self.choices.pick(&[1, -1, 2, 3, -4, 8, 17]);
                self.offset(Add, i, by)
            }
            20..22 => {
                let last = self.int(ty, 90);
                self.binary(Sub, last, i)
            }
            22..24 => {
                let by = self.choices.pick(&[2, 3, 4, -2, 9]);
                self.offset(Mul, i, by)
            }
            24..26 => {
                let (op, by) = (self.choices.pick(&[Add, Mul]), self.distance(ty));
                self.binary(op, i, by)
            }
            26..28 => self.some_int(ty, &[0, 1, 5]),
            28..30 => {
                let odd = [
                    (LShr, 1),
                    (UDiv, 2),
                    (And, 3),
                    (URem, 4),
                    (SDiv, 2),
                    (SRem, 4),
                    (UDiv, 3),
                    (Xor, 1),
                    (LShr, 3),
                    (And, -2),
                    (UMin, 20),
                    (Shl, 1),
                    (Xor, -1),
                ];
                let (op, by) = self.choices.pick(&odd);
                self.binary_int(op, i, by)
            }
            _ => self.indirect_index(),
        }
    }

    /// An index that is clamped, or one of two.
    fn chosen_index(&mut self, i: Value) -> Value {
        use Binary::*;
        let by = self.choices.pick(&[-1, 1, 2, -3]);
        let near = self.offset(Add, i, by);
        match self.choices.below(4) {
            0 => self.binary_int(SMax, near, 0),
            1 => self.binary_int(USubSat, i, by.abs()),
            2 => {
                let (op, last) = (self.choices.pick(&[SMin, UMin, UMax]), self.distance(self.ty(i)));
                self.binary(op, near, last)
            }
            _ => {
                let x = self.read(Type::I32);
                let condition = self.compare_int(Predicate::Sgt, x, 1);
                self.select(condition, near, i)
            }
        }
    }

    /// An index made from those of an inner loop and of the loop around it.
    fn nested_index(&mut self, inner: Value) -> Value {
        let (outer, signed) = self.frames[self.frames.len() - 2].counting.expect("an open loop counts").index;
        let outer = self.resize(outer, self.ty(inner), signed);
        let (row, column) = if self.choices.one_in(4) { (outer, inner) } else { (inner, outer) };
        let row = if self.choices.one_in(4) { self.offset(Binary::Add, row, -1) } else { row };
        let row = match self.choices.below(6) {
            0 | 1 => self.offset(Binary::Mul, row, 100),
            2 => row,
            3 => return column,
            4 => self.offset(Binary::Mul, row, 5),
            _ => {
                let width = self.distance(self.ty(row));
                self.binary(Binary::Mul, row, width)
            }
        };
        self.binary(Binary::Add, row, column)
    }

    /// A small index that comes from memory.
    pub(super) fn indirect_index(&mut self) -> Value {
        let ty = self.choices.pick(&[Type::I32, Type::I8]);
        let (x, most) = (self.read(ty), self.choices.pick(&[63, 3]));
        self.binary_int(Binary::And, x, most)
    }

    /// The loop's own element of an array.
    pub(super) fn own_place(&mut self, ty: Type, is_output: bool) -> Place {
        let (array, index) = (self.array(ty, is_output), self.subscript());
        self.element(array, index)
    }

    /// Any element of any array.
    pub(super) fn place(&mut self, ty: Type, is_output: bool) -> Place {
        let walker = self.frame().counting.and_then(|counting| counting.walker);
        if let Some(address) = walker.filter(|_| ty.bits() <= 32 && self.choices.one_in(2)) {
            return Place { address, ty };
        }
        let mut array = self.array(ty, is_output);
        match self.choices.below(24) {
            21 | 22 => {
                let pointer = self.declare(array.base, false);
                let (address, step) = (self.get(pointer), self.some_int(Type::I32, &[1, 1, -1, 2]));
                let next = self.ptr_add(address, step, self.plan.layout().bytes(ty).into());
                self.set(pointer, next);
                return Place { address, ty };
            }
            20 if self.is_full => {
                let holder = self.new_array(Type::PTR, false);
                array.base = self.fetch(Place { address: holder.base, ty: Type::PTR });
            }
            23 => {
                let (other, condition) = (self.array(ty, is_output), self.condition(0));
                array.base = self.select(condition, array.base, other.base);
            }
            _ => {}
        }
        let index = self.any_index();
        self.element(array, index)
    }

    fn access(&mut self, recipe: Recipe, place: Place) -> Value {
        let flags = if self.aliasing.may_trap { Flags::MAY_TRAP } else { Flags::empty() };
        let mut recipe = recipe.with_flags(flags).with_align(self.plan.layout().bytes(place.ty));
        if self.aliasing.by_type {
            self.plan.declare_disjoint(AliasClass(1), AliasClass(2));
            recipe.class = AliasClass(1 + u32::from(place.ty.is_float()));
        }
        self.emit(recipe)
    }

    pub(super) fn fetch(&mut self, place: Place) -> Value {
        self.access(Recipe::new(Op::Load, place.ty, &[place.address]), place)
    }

    pub(super) fn assign(&mut self, place: Place, value: Value) {
        self.access(Recipe::new(Op::Store, Type::VOID, &[place.address, value]), place);
    }

    /// The loop's own element of an input array.
    pub(super) fn read(&mut self, ty: Type) -> Value {
        let place = self.own_place(ty, false);
        self.fetch(place)
    }

    /// Makes `value` count: stores it, and lets later statements use it.
    pub(super) fn publish(&mut self, value: Value) {
        let place = self.own_place(self.ty(value), true);
        self.assign(place, value);
        self.pool.push(value);
    }
}
