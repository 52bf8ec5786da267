//! Where widening puts its recipes, and how it expands a polynomial into them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::{Binary, Block, Builder, Cast, Emit, Lanes, Op, Plan, Recipe, Type, Unary, Value};

use crate::analysis::polynomial::{AddRec, Atom, Polynomial};
use crate::floats::FloatRules;
use crate::fold::fold;

/// The 64-bit value of each atom that changes in the loop.
pub(crate) type Bindings = SmallVec<[(Atom, Value); 2]>;

/// A builder that folds the arithmetic on constants which counts and offsets are full of.
pub(crate) struct Expander<'a> {
    pub(crate) b: Builder<'a>,
    /// The block before all others, where invariant values are computed.
    first: Block,
    rules: FloatRules,
    invariants: FxHashMap<(Polynomial, Type), Value>,
    /// The copy in that block of each value of the scalar loop that is taken for an invariant.
    ahead: FxHashMap<Value, Value>,
}

impl<'a> Expander<'a> {
    pub(crate) fn new(plan: &'a mut Plan, first: Block, rules: FloatRules) -> Self {
        Self {
            b: Builder::at_end(plan, first),
            first,
            rules,
            invariants: FxHashMap::default(),
            ahead: FxHashMap::default(),
        }
    }

    /// Copies values of the scalar loop to here. One that the loop overwrites may be poison as yet.
    pub(crate) fn compute_ahead(&mut self, values: &[Value]) {
        for &value in values {
            let recipe = self.plan()[value].map_inputs(|input| self.before_the_loop(input));
            let copy = self.emit(recipe);
            let copy = if self.ty(copy).is_ptr() { copy } else { self.freeze(copy) };
            self.ahead.insert(value, copy);
        }
    }

    /// An invariant, as it is known before the loop.
    pub(crate) fn before_the_loop(&self, value: Value) -> Value {
        self.ahead.get(&value).copied().unwrap_or(value)
    }

    /// Runs `build` at the end of `block`, and comes back.
    pub(crate) fn at<T>(&mut self, block: Block, build: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.b.block();
        self.b.switch_to(block);
        let built = build(self);
        self.b.switch_to(here);
        built
    }

    /// Goes on in a new block if `condition` holds, and otherwise to `other`.
    pub(crate) fn go_on_if(&mut self, condition: Value, name: &'static str, other: Block) {
        let next = self.b.add_block(name);
        self.branch(condition, next, other);
        self.b.switch_to(next);
    }

    /// Goes on in a new block.
    pub(crate) fn go_on(&mut self, name: &'static str) -> Block {
        let next = self.b.add_block(name);
        self.jump(next);
        self.b.switch_to(next);
        next
    }

    pub(crate) fn freeze(&mut self, x: Value) -> Value {
        self.unary(Unary::Freeze, x)
    }

    /// The scalar `x` in each of the loop's lanes.
    pub(crate) fn spread(&mut self, x: Value) -> Value {
        self.splat(x, Lanes::VF)
    }

    /// The position of each lane, as an integer of type `ty`.
    pub(crate) fn step_vector(&mut self, ty: Type) -> Value {
        self.op(Op::StepVector, ty.with_lanes(Lanes::VF), &[])
    }

    pub(crate) fn reverse(&mut self, x: Value) -> Value {
        self.op(Op::Reverse, self.ty(x), &[x])
    }

    /// A polynomial of invariants, as an integer or an address of type `ty`.
    pub(crate) fn invariant(&mut self, polynomial: &Polynomial, ty: Type) -> Value {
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
    pub(crate) fn polynomial(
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
    pub(crate) fn add_rec(&mut self, add_rec: &AddRec, ty: Type, index: Value) -> Value {
        let start = self.invariant(&add_rec.start, ty);
        self.advance(start, &add_rec.step, index, &[])
    }

    /// The integer or address `start`, plus `count` times `step`. These are scalars, or vectors of
    /// one length.
    pub(crate) fn advance(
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
}

impl Emit for Expander<'_> {
    fn plan(&self) -> &Plan {
        self.b.plan()
    }

    fn plan_mut(&mut self) -> &mut Plan {
        self.b.plan_mut()
    }

    fn emit(&mut self, recipe: Recipe) -> Value {
        let rules = self.rules;
        fold(self, &recipe, rules).unwrap_or_else(|| self.b.emit(recipe))
    }
}
