//! A reducer's hooks, and the two ways to put reducers together.

use smallvec::SmallVec;
use vplan_core::{Recipe, Type, Value};

use super::output::{Below, Output};
use super::{Input, Old, OldBlock, Out};

/// A few values: the parts of one.
pub type Values = SmallVec<[Value; 8]>;

/// One rewrite in a copying pass.
///
/// A hook answers `None` to pass the recipe on. Otherwise it gives the output value that stands
/// for the recipe: [`Out::nothing`] if that defines none. What a hook emits goes through the
/// reducers below its own.
pub trait Reducer {
    /// Sees a recipe, other than a phi, as it stands in the input plan. This is the hook for a
    /// rewrite that consults an earlier analysis or looks ahead.
    fn on_input(&mut self, _old: Old<'_>, _out: &mut Out<'_>) -> Option<Value> {
        None
    }

    /// Sees a recipe, other than a phi, whose operands and blocks are those of the output plan.
    fn on_output(&mut self, _recipe: &Recipe, _out: &mut Out<'_>) -> Option<Value> {
        None
    }

    /// Is told the value of the recipe that [`Self::on_output`] has just passed on.
    fn on_added(&mut self, _value: Value) {}

    /// Is told that the copy of `block` starts. Its phis are in place.
    fn on_block(&mut self, _block: OldBlock<'_>, _out: &mut Out<'_>) {}

    /// The type that the forwarder gives to a recipe, parameter or constant of type `ty`.
    fn retype(&self, ty: Type) -> Type {
        ty
    }

    /// For a block that branches to itself and to one other: the number of times that it always
    /// runs, if the loop is to become that many copies.
    fn unrolls(&self, _block: OldBlock<'_>) -> Option<u32> {
        None
    }

    /// The pieces in which `value` travels to `phi`, each of which gets a phi of its own. They must
    /// have the same types on every edge. Only the topmost reducer that answers is heard.
    fn take_apart(&mut self, _phi: Old<'_>, _value: Value, _out: &mut Out<'_>) -> Option<Values> {
        None
    }

    /// The value of a `phi` that this reducer took apart, from the phis of its `pieces`.
    fn put_together(&mut self, _phi: Old<'_>, _pieces: &[Value], _out: &mut Out<'_>) -> Option<Value> {
        None
    }

    /// This reducer on top of `lower`.
    fn then<R: Reducer>(self, lower: R) -> Stack<Self, R>
    where
        Self: Sized,
    {
        Stack { upper: self, lower }
    }
}

/// The plain copy.
impl Reducer for () {}

/// One reducer on top of another: see [`Reducer::then`].
#[derive(Clone, Copy, Debug)]
pub struct Stack<A, B> {
    upper: A,
    lower: B,
}

impl<A: Reducer, B: Reducer> Stack<A, B> {
    /// Calls a hook of the upper reducer, with the lower one to receive what it emits.
    #[inline]
    fn upper<T>(&mut self, out: &mut Out<'_>, hook: impl FnOnce(&mut A, &mut Out<'_>) -> T) -> T {
        let below = &mut Layer { reducer: &mut self.lower, below: out.below };
        hook(&mut self.upper, &mut Out { input: out.input, output: out.output, below })
    }
}

impl<A: Reducer, B: Reducer> Reducer for Stack<A, B> {
    #[inline]
    fn on_input(&mut self, old: Old<'_>, out: &mut Out<'_>) -> Option<Value> {
        self.upper(out, |upper, out| upper.on_input(old, out)).or_else(|| self.lower.on_input(old, out))
    }

    #[inline]
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        self.upper(out, |upper, out| upper.on_output(recipe, out))
            .or_else(|| self.lower.on_output(recipe, out))
    }

    #[inline]
    fn on_added(&mut self, value: Value) {
        self.lower.on_added(value);
        self.upper.on_added(value);
    }

    fn on_block(&mut self, block: OldBlock<'_>, out: &mut Out<'_>) {
        self.lower.on_block(block, out);
        self.upper(out, |upper, out| upper.on_block(block, out));
    }

    #[inline]
    fn retype(&self, ty: Type) -> Type {
        self.lower.retype(self.upper.retype(ty))
    }

    fn unrolls(&self, block: OldBlock<'_>) -> Option<u32> {
        self.upper.unrolls(block).or_else(|| self.lower.unrolls(block))
    }

    fn take_apart(&mut self, phi: Old<'_>, value: Value, out: &mut Out<'_>) -> Option<Values> {
        let pieces = self.upper(out, |upper, out| upper.take_apart(phi, value, out));
        pieces.or_else(|| self.lower.take_apart(phi, value, out))
    }

    fn put_together(&mut self, phi: Old<'_>, pieces: &[Value], out: &mut Out<'_>) -> Option<Value> {
        let whole = self.upper(out, |upper, out| upper.put_together(phi, pieces, out));
        whole.or_else(|| self.lower.put_together(phi, pieces, out))
    }
}

/// Stateless reducers whose `on_output` hooks also see all that they emit, so that one rewrite
/// may leave work for any other. Each rewrite must make progress. Their other hooks are not called.
#[derive(Clone, Copy, Debug)]
pub struct Fixpoint<R>(pub R);

impl<R: Reducer + Copy> Reducer for Fixpoint<R> {
    #[inline]
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let mut reducer = self.0;
        let below = &mut Layer { reducer: self, below: out.below };
        reducer.on_output(recipe, &mut Out { input: out.input, output: out.output, below })
    }
}

/// A reducer with all that lies below it.
pub(super) struct Layer<'a, R> {
    pub(super) reducer: &'a mut R,
    pub(super) below: &'a mut dyn Below,
}

impl<R: Reducer> Below for Layer<'_, R> {
    fn emit(&mut self, recipe: Recipe, input: &Input<'_>, output: &mut Output) -> Value {
        let answer = self.reducer.on_output(&recipe, &mut Out { input, output, below: self.below });
        answer.unwrap_or_else(|| {
            let value = self.below.emit(recipe, input, output);
            self.reducer.on_added(value);
            value
        })
    }
}
