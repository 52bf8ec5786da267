//! Where widening puts its recipes, and how it computes a polynomial.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::{Binary, Block, Builder, Cast, Emit, Flags, Op, Plan, Recipe, Type, Unary, Value, eval};

use crate::analysis::polynomial::{Affine, Atom, Polynomial};

/// The 64-bit value of each atom that changes in the loop.
pub(super) type Bindings = SmallVec<[(Atom, Value); 2]>;

/// A builder that folds the arithmetic on constants which counts and offsets are full of.
pub(super) struct Code<'a> {
    pub(super) b: Builder<'a>,
    /// The block before all others, where invariant values are computed.
    first: Block,
    invariants: FxHashMap<(Polynomial, Type), Value>,
    /// The copy in that block of each value of the scalar loop that is taken for an invariant.
    ahead: FxHashMap<Value, Value>,
}

impl<'a> Code<'a> {
    pub(super) fn new(plan: &'a mut Plan, first: Block) -> Self {
        Self {
            b: Builder::at_end(plan, first),
            first,
            invariants: FxHashMap::default(),
            ahead: FxHashMap::default(),
        }
    }

    /// Copies values of the scalar loop to here. One that the loop overwrites may be poison as yet.
    pub(super) fn compute_ahead(&mut self, values: &[Value]) {
        for &value in values {
            let recipe = self.plan()[value].map_inputs(|input| self.before_the_loop(input));
            let copy = self.emit(recipe);
            let copy = if self.ty(copy).is_ptr() { copy } else { self.freeze(copy) };
            self.ahead.insert(value, copy);
        }
    }

    /// An invariant, as it is known before the loop.
    pub(super) fn before_the_loop(&self, value: Value) -> Value {
        self.ahead.get(&value).copied().unwrap_or(value)
    }

    /// Runs `build` at the end of `block`, and comes back.
    pub(super) fn at<T>(&mut self, block: Block, build: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.b.block();
        self.b.switch_to(block);
        let built = build(self);
        self.b.switch_to(here);
        built
    }

    /// Goes on in a new block if `condition` holds, and otherwise to `other`.
    pub(super) fn go_on_if(&mut self, condition: Value, name: &'static str, other: Block) {
        let next = self.b.add_block(name);
        self.branch(condition, next, other);
        self.b.switch_to(next);
    }

    /// Goes on in a new block.
    pub(super) fn go_on(&mut self, name: &'static str) -> Block {
        let next = self.b.add_block(name);
        self.jump(next);
        self.b.switch_to(next);
        next
    }

    pub(super) fn freeze(&mut self, x: Value) -> Value {
        self.unary(Unary::Freeze, x)
    }

    /// A polynomial of invariants, as an integer or an address of type `ty`.
    pub(super) fn invariant(&mut self, polynomial: &Polynomial, ty: Type) -> Value {
        if let Some(constant) = polynomial.as_constant() {
            return self.int(ty, constant);
        }
        let key = (polynomial.clone(), ty);
        if let Some(&known) = self.invariants.get(&key) {
            return known;
        }
        let value = self.at(self.first, |code| {
            if ty.is_ptr() { code.pointer(polynomial) } else { code.sum(polynomial, ty) }
        });
        self.invariants.insert(key, value);
        value
    }

    fn pointer(&mut self, polynomial: &Polynomial) -> Value {
        let base = polynomial.terms().iter().find_map(|(monomial, coefficient)| match monomial[..] {
            [atom @ Atom::Invariant { value, .. }] if *coefficient == 1 && self.ty(value).is_ptr() => {
                Some((atom, value))
            }
            _ => None,
        });
        let (atom, base) = base.expect("an address is an offset from one pointer");
        let offset = self.invariant(&polynomial.clone().plus(&atom.into(), -1), Type::I64);
        self.ptr_add(self.before_the_loop(base), offset, 1)
    }

    fn sum(&mut self, polynomial: &Polynomial, ty: Type) -> Value {
        let mut sum = self.int(ty, 0);
        let (added, subtracted): (SmallVec<[_; 4]>, _) =
            polynomial.terms().iter().partition(|(_, times)| *times > 0);
        for (op, terms) in [(Binary::Add, added), (Binary::Sub, subtracted)] {
            for (monomial, coefficient) in terms {
                let mut product = self.int(ty, coefficient.wrapping_abs());
                for atom in monomial {
                    let &Atom::Invariant { value, signed } = atom else {
                        unreachable!("{atom:?} is not invariant")
                    };
                    let value = self.before_the_loop(value);
                    let number = if self.ty(value).is_ptr() {
                        self.cast(Cast::PtrToInt, value, Type::I64)
                    } else {
                        value
                    };
                    let factor = self.resize(number, ty, signed);
                    product = self.binary(Binary::Mul, factor, product);
                }
                sum = self.binary(op, sum, product);
            }
        }
        self.binary_int(Binary::Add, sum, polynomial.constant)
    }

    /// Any polynomial whose changing atoms are bound. The constant is added last, so that
    /// neighbouring addresses share the rest.
    pub(super) fn polynomial(
        &mut self,
        polynomial: &Polynomial,
        ty: Type,
        bindings: &[(Atom, Value)],
    ) -> Value {
        let changing = bindings.iter().position(|&(bound, _)| polynomial.atoms().any(|atom| atom == bound));
        let Some(position) = changing else { return self.invariant(polynomial, ty) };
        let (atom, count) = bindings[position];
        let (start, step) = polynomial.split(atom);
        let constant = start.constant;
        let start = self.polynomial(&start.offset(constant.wrapping_neg()), ty, bindings);
        let moved = self.advance(start, &step, count, bindings);
        let one = self.int(Type::I64, 1);
        self.advance(moved, &constant.into(), one, &[])
    }

    /// The value of an induction in the iteration `index`.
    pub(super) fn law(&mut self, law: &Affine, ty: Type, index: Value) -> Value {
        let start = self.invariant(&law.start, ty);
        self.advance(start, &law.step, index, &[])
    }

    /// The integer or address `start`, plus `count` times `step`. These are scalars, or vectors of
    /// one length.
    pub(super) fn advance(
        &mut self,
        start: Value,
        step: &Polynomial,
        count: Value,
        bindings: &[(Atom, Value)],
    ) -> Value {
        let ty = self.ty(start);
        if let Some(bytes) = step.as_constant().filter(|&bytes| ty.is_ptr() && bytes > 0) {
            return self.ptr_add(start, count, bytes as u64);
        }
        let number = if ty.is_ptr() { Type::I64 } else { ty.element() };
        let step = self.polynomial(step, number, bindings);
        let step = ty.lanes().map_or(step, |lanes| self.splat(step, lanes));
        let count = self.resize(count, number, false);
        let distance = self.binary(Binary::Mul, count, step);
        if ty.is_ptr() { self.ptr_add(start, distance, 1) } else { self.binary(Binary::Add, start, distance) }
    }

    fn fold(&mut self, recipe: &Recipe) -> Option<Value> {
        let (plan, ty) = (self.plan(), recipe.ty);
        let constant = |position: usize| plan.as_const(*recipe.operands.get(position)?);
        let operand = |position: usize| Some(recipe.operands[position]);
        let bits = match (&recipe.op, constant(0), constant(1)) {
            _ if recipe.mask.is_some() || ty.is_float() => return None,
            (Op::Binary(Binary::Mul), _, Some(0)) => 0,
            (Op::PtrAdd(_), _, Some(0)) | (Op::Unary(Unary::Freeze), Some(_), _) => return operand(0),
            (Op::Select, Some(chosen), _) => return operand(2 - chosen as usize),
            (&Op::Binary(op), Some(x), Some(y)) => eval::binary(op, ty, recipe.flags, x, y)?,
            (Op::Binary(Binary::Mul), Some(0), _) | (Op::Binary(Binary::URem), _, Some(1)) => 0,
            (Op::Binary(Binary::Sub), _, Some(0)) | (Op::Binary(Binary::UDiv), _, Some(1)) => {
                return operand(0);
            }
            (&Op::Binary(op), x, y) => {
                let identity = Some(op.identity(ty, Flags::empty())?);
                return if y == identity { operand(0) } else { operand(1).filter(|_| x == identity) };
            }
            (&Op::Compare(predicate), Some(x), Some(y)) if plan.ty(recipe.operands[0]).is_int() => {
                eval::compare(predicate, plan.ty(recipe.operands[0]), recipe.flags, x, y)?.into()
            }
            (&Op::Cast(cast @ (Cast::Trunc | Cast::ZExt | Cast::SExt)), Some(x), _) => {
                eval::cast(cast, plan.ty(recipe.operands[0]), ty, recipe.flags, x)?
            }
            _ => return None,
        };
        Some(self.constant(ty, bits))
    }
}

impl Emit for Code<'_> {
    fn plan(&self) -> &Plan {
        self.b.plan()
    }

    fn plan_mut(&mut self) -> &mut Plan {
        self.b.plan_mut()
    }

    fn emit(&mut self, recipe: Recipe) -> Value {
        self.fold(&recipe).unwrap_or_else(|| self.b.emit(recipe))
    }
}
