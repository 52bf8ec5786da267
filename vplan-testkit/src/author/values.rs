//! Random expressions.

use strum::IntoEnumIterator;
use vplan::ir::{
    Binary, Cast, Effects, Emit, Flags, Lanes, Op, Opaque, Predicate, Recipe, Ternary, Type, Unary, Value,
    Variant,
};

use super::Author;

/// Types and leaves.
impl Author {
    pub(super) fn int_type(&mut self) -> Type {
        self.choices.pick(&[Type::I32, Type::I32, Type::I32, Type::I8, Type::I16, Type::I64])
    }

    pub(super) fn float_type(&mut self) -> Type {
        self.choices.pick(&[Type::F32, Type::F32, Type::F64])
    }

    pub(super) fn any_type(&mut self) -> Type {
        if self.choices.one_in(4) { self.float_type() } else { self.int_type() }
    }

    pub(super) fn some_int(&mut self, ty: Type, options: &[i64]) -> Value {
        let value = self.choices.pick(options);
        self.int(ty, value)
    }

    pub(super) fn literal(&mut self, ty: Type) -> Value {
        if ty.is_float() {
            let value = self.choices.pick(&[1.0, 0.0, 2.0, -0.0, -3.0, 0.5, 7.0]);
            return self.float(ty, value);
        }
        self.some_int(ty, &[1, 0, 2, 3, -1, 7, 100, 255, -128, 1 << (ty.bits() - 1), 0x1234_5677])
    }

    pub(super) fn invariant(&mut self, ty: Type) -> Value {
        let known = self.invariants.iter().copied().find(|&known| self.plan.ty(known) == ty);
        known.unwrap_or_else(|| {
            let param = self.param(ty, "x");
            self.invariants.push(param);
            param
        })
    }

    /// A constant or a parameter.
    pub(super) fn fixed(&mut self, ty: Type) -> Value {
        if self.choices.one_in(2) { self.literal(ty) } else { self.invariant(ty) }
    }

    pub(super) fn fast_math(&mut self) -> Flags {
        self.choices.pick(&[
            Flags::empty(),
            Flags::empty(),
            Flags::empty(),
            Flags::FAST_MATH,
            Flags::NNAN | Flags::NSZ,
            Flags::NNAN,
        ])
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let x = match self.choices.below(16) {
            0..7 => {
                let place = self.place(ty, false);
                self.fetch(place)
            }
            7..9 => {
                let other = self.any_type();
                self.read(other)
            }
            9..11 => return self.fixed(ty),
            11 => self.index().0,
            _ => {
                let numbers = self.pool.iter().rev().copied().filter(|&x| !self.plan.ty(x).is_ptr());
                self.choices.among(numbers).unwrap_or_else(|| self.read(ty))
            }
        };
        self.pool.push(x);
        self.convert(x, ty)
    }

    pub(super) fn convert(&mut self, x: Value, to: Type) -> Value {
        let (from, signed) = (self.ty(x), !self.choices.one_in(2));
        let cast = match (from.is_float(), to.is_float()) {
            _ if from == to => return x,
            (false, false) => return self.resize(x, to, signed),
            (false, true) => [Cast::UiToFp, Cast::SiToFp][usize::from(signed)],
            (true, false) => self.choices.pick(&[Cast::FpToSi, Cast::FpToSiSat, Cast::FpToUiSat]),
            (true, true) => [Cast::FpTrunc, Cast::FpExt][usize::from(to.bits() > from.bits())],
        };
        self.cast(cast, x, to)
    }
}

/// Operations.
impl Author {
    /// An expression at most `depth` operations deep.
    pub(super) fn value(&mut self, ty: Type, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let kind = self.choices.below(20);
        let x = self.value(ty, if kind < 6 { 0 } else { depth });
        match kind {
            0..6 => x,
            6..12 => {
                let y = self.value(ty, 0);
                self.combine(x, y)
            }
            12 | 13 => {
                let (condition, y) = (self.condition(0), self.value(ty, 0));
                self.select(condition, x, y)
            }
            19 if self.is_full && self.choices.one_in(2) => self.call(x),
            _ if ty.is_float() => self.float_function(x),
            14 => self.bit_function(x),
            15 => self.shift(x),
            16 => self.divide(x),
            17 if self.choices.one_in(2) => self.look_up(x),
            _ => self.in_wider_type(x),
        }
    }

    /// Any operation on `x` and `y` that is defined for all of them.
    pub(super) fn combine(&mut self, x: Value, y: Value) -> Value {
        use Binary::*;
        if self.ty(x).is_float() {
            let op = self
                .choices
                .pick(&[FAdd, FMul, FSub, FAdd, FMul, FDiv, MinNum, MaxNum, Minimum, MaximumNum, CopySign]);
            let flags = self.fast_math();
            return self.binary_with(op, x, y, flags);
        }
        let ops = [
            Add, Sub, Mul, Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax, UAddSat, SAddSat, USubSat,
            SSubSat,
        ];
        let op = self.choices.pick(&ops);
        let flags = self.choices.pick(&[Flags::empty(), Flags::empty(), Flags::NSW, Flags::NSW, Flags::NUW]);
        self.binary_with(op, x, y, if matches!(op, Add | Sub | Mul) { flags } else { Flags::empty() })
    }

    pub(super) fn condition(&mut self, depth: u32) -> Value {
        let ty = self.any_type();
        let x = self.value(ty, 0);
        let y = if self.choices.one_in(3) { self.value(ty, 0) } else { self.fixed(ty) };
        let predicates = Predicate::iter().rev().filter(|predicate| predicate.is_float() == ty.is_float());
        let predicate = self.choices.among(predicates).expect("each type has predicates");
        let first = self.compare(predicate, x, y);
        if depth == 0 || !self.choices.one_in(4) {
            return first;
        }
        let second = self.condition(depth - 1);
        match self.choices.pick(&[None, Some(Binary::And), Some(Binary::Or), Some(Binary::Xor)]) {
            Some(op) => self.binary(op, first, second),
            None => self.and_then(first, second),
        }
    }

    fn float_function(&mut self, x: Value) -> Value {
        use Unary::*;
        let ty = self.ty(x);
        if self.choices.one_in(3) {
            let (op, y, z) =
                (self.choices.pick(&[Ternary::FMulAdd, Ternary::Fma]), self.value(ty, 0), self.fixed(ty));
            return self.op(Op::Ternary(op), ty, &[x, y, z]);
        }
        let ops = [FNeg, FAbs, Sqrt, Floor, Ceil, FTrunc, RoundEven, Round, Exp, Log, Sin];
        let (op, flags) = (self.choices.pick(&ops[..if self.is_full { 11 } else { 7 }]), self.fast_math());
        self.emit(Recipe::new(Op::Unary(op), ty, &[x]).with_flags(flags))
    }

    fn bit_function(&mut self, x: Value) -> Value {
        use Unary::*;
        match self.choices.pick(&[Abs, Abs, Ctpop, Ctlz, Cttz, BitReverse, Bswap, Freeze]) {
            Bswap if self.ty(x).bits() <= 8 => self.not(x),
            op => self.unary(op, x),
        }
    }

    fn shift(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        let amount = self.value(ty, 0);
        let amount = match self.choices.below(3) {
            0 => self.some_int(ty, &[1, 3, 7, i64::from(ty.bits()) - 1]),
            1 => self.binary_int(Binary::And, amount, i64::from(ty.bits()) - 1),
            _ => self.binary_int(Binary::And, amount, 3),
        };
        match self.choices.pick(&[Some(Binary::Shl), Some(Binary::LShr), Some(Binary::AShr), None]) {
            Some(op) => self.binary(op, x, amount),
            None => self.op(Op::Ternary(Ternary::Fshl), ty, &[x, x, amount]),
        }
    }

    /// A division by a constant, an invariant, a value that is never zero, or one that is tested.
    fn divide(&mut self, x: Value) -> Value {
        let (ty, op) =
            (self.ty(x), self.choices.pick(&[Binary::UDiv, Binary::SDiv, Binary::URem, Binary::SRem]));
        let by = match self.choices.below(4) {
            0 => self.some_int(ty, &[3, 2, 7, 8, 10, -5, 127, 1, -128]),
            1 => self.invariant(ty),
            2 => {
                let by = self.value(ty, 0);
                self.binary_int(Binary::Or, by, 1)
            }
            _ => {
                let (by, quotient) = (self.value(ty, 0), self.fixed(ty));
                let (is_safe, quotient) =
                    (self.compare_int(Predicate::Sgt, by, 0), self.declare(quotient, false));
                self.set(quotient, x);
                self.only_if(is_safe, |author| {
                    let divided = author.binary(op, x, by);
                    author.set(quotient, divided);
                });
                return self.get(quotient);
            }
        };
        self.binary(op, x, by)
    }

    fn look_up(&mut self, x: Value) -> Value {
        let (ty, entries) = (self.ty(x), self.choices.pick(&[4, 16, 8, 32]));
        let (table, size) = (self.param(Type::PTR, "table"), u64::from(ty.bits() / 8));
        let facts = self.plan.facts_mut(table);
        facts.contents = Some((0..entries * size).map(|byte| (byte * 37 + 11) as u8).collect());
        facts.dereferenceable = entries * size;
        let index = self.binary_int(Binary::And, x, entries as i64 - 1);
        let address = self.ptr_add(table, index, size);
        self.load(ty, address)
    }

    /// Arithmetic as C does it on narrow types: extend, work, perhaps round, shift or clamp, truncate.
    fn in_wider_type(&mut self, x: Value) -> Value {
        use Binary::*;
        let (ty, signed) = (self.ty(x), self.choices.one_in(2));
        let (bits, y) = (i64::from(ty.bits().min(32)), self.value(ty, 0));
        let wide = if bits < 32 { Type::I32 } else { Type::I64 };
        let (x, mixes) = (self.resize(x, wide, signed), self.choices.one_in(8));
        let (y, op) = (self.resize(y, wide, signed != mixes), self.choices.pick(&[Add, Sub, Mul]));
        let mut result = self.binary(op, x, y);
        let (least, greatest) =
            if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        let shift = if signed { AShr } else { LShr };
        let endings: [&[(Binary, i64)]; 7] = [
            &[(SMax, least), (SMin, greatest)],
            &[(Add, 1), (shift, 1)],
            &[(shift, bits)],
            &[(UMin, greatest)],
            &[(SMax, least)],
            &[(Mul, 77), (Add, 128), (shift, 8), (SMin, greatest)],
            &[(SMin, greatest - 1), (SMax, least), (UDiv, 3)],
        ];
        for &(op, constant) in self.choices.pick(&endings) {
            result = self.binary_int(op, result, constant);
        }
        self.resize(result, ty, signed)
    }

    fn call(&mut self, x: Value) -> Value {
        let effects = self.choices.pick(&[
            Effects::Speculatable,
            Effects::Pure,
            Effects::Pure,
            Effects::Reads,
            Effects::Any,
        ]);
        let mut opaque = Opaque::new(format!("{effects}_{}", self.ty(x)), 0, effects);
        let (lanes, masked) = (Lanes::fixed(self.choices.pick(&[4, 2, 8])), self.choices.one_in(2));
        opaque.variants.extend(self.choices.one_in(2).then(|| Variant::new("variant", lanes, masked)));
        self.op(Op::Opaque(opaque.into()), self.ty(x), &[x])
    }
}
