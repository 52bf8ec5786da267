//! Splits vector recipes into equal parts.
//!
//! ```text
//! %x = load <8 x i32> %p       =>    %x0 = load <4 x i32> %p
//! %y = add <8 x i32> %x, %x          %x1 = load <4 x i32> (%p + 16)
//!                                    %y0 = add <4 x i32> %x0, %x0
//!                                    %y1 = add <4 x i32> %x1, %x1
//! ```
//!
//! A [`Policy`] says how many parts each recipe gets. A split value is the `concat` of its parts.
//! A user that is split too looks through that, and leaves it dead; any other user takes it whole.

mod crossing;
mod memory;
mod parts;

use vplan_core::{Cast, Emit, Lanes, Op, Recipe, Type, Value};

pub(crate) use self::parts::{combine, concat, filler, part, parts, reduce_filled};
use crate::copy::{Old, Out, Reducer, Values};
use crate::floats::FloatRules;
use crate::lanes;

/// Decides what is split.
pub(crate) trait Policy {
    /// The number of parts for `recipe`, or `None` to leave it. If that does not divide all its
    /// vectors, the greatest number that divides it and them is taken.
    ///
    /// For a `shuffle` it is the number of parts of the result, which may be one. Each is gathered
    /// from whatever parts the operands have.
    fn parts(&self, recipe: &Recipe, out: &Out<'_>) -> Option<u32>;

    /// The number of phis that take the place of `phi`.
    fn phi_parts(&self, _phi: Old<'_>) -> Option<u32> {
        None
    }
}

/// The reducer that splits what its policy names.
#[derive(Clone, Copy)]
pub(crate) struct Split<P>(pub(crate) P, pub(crate) FloatRules);

impl<P: Policy> Reducer for Split<P> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        split(recipe, self.0.parts(recipe, out)?, self.1, out)
    }

    fn take_apart(&mut self, phi: Old<'_>, value: Value, out: &mut Out<'_>) -> Option<Values> {
        let count = self.phis(phi, out.ty(value))?;
        Some(parts(out, value, count))
    }

    fn put_together(&mut self, phi: Old<'_>, pieces: &[Value], out: &mut Out<'_>) -> Option<Value> {
        self.0.phi_parts(phi).filter(|_| pieces.len() > 1).map(|_| concat(out, pieces))
    }
}

impl<P: Policy> Split<P> {
    fn phis(&self, phi: Old<'_>, ty: Type) -> Option<u32> {
        Some(dividing(self.0.phi_parts(phi)?, ty.lanes()?)).filter(|&count| count > 1)
    }
}

/// Emits `recipe` in `wanted` parts, as [`Policy::parts`] describes, if it can be split.
pub(crate) fn split(recipe: &Recipe, wanted: u32, rules: FloatRules, out: &mut Out<'_>) -> Option<Value> {
    match recipe.op {
        Op::Shuffle(_) => return parts::split_shuffle(recipe, dividing(wanted, recipe.ty.lanes()?), out),
        Op::Part(index) => return parts::regroup(recipe, index, out),
        _ => {}
    }
    let count = lanes::lengths(out.plan(), recipe).fold(wanted, dividing);
    let lanes = lanes::lengths(out.plan(), recipe).next()?.divided(count).filter(|_| count > 1)?;
    Splitter { recipe, count, lanes, rules, out }.split()
}

/// The greatest number that divides both `count` and `lanes`.
fn dividing(count: u32, lanes: Lanes) -> u32 {
    let (mut a, mut b) = (count, if lanes.is_symbolic() { 1 } else { lanes.min_count() });
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The splitting of one recipe.
struct Splitter<'a, 'o> {
    recipe: &'a Recipe,
    count: u32,
    /// The length of one part of the recipe's first vector: its result, or else an input.
    lanes: Lanes,
    rules: FloatRules,
    out: &'a mut Out<'o>,
}

impl Splitter<'_, '_> {
    fn split(&mut self) -> Option<Value> {
        let recipe = self.recipe;
        let is_vector = |position: usize| self.out.ty(recipe.operands[position]).is_vector();
        Some(match recipe.op {
            Op::Load | Op::Store if !is_vector(0) => self.consecutive_access(),
            Op::Cast(Cast::Bitcast) if !recipe.ty.is_vector() => self.bits_of_vector()?,
            Op::Cast(Cast::Bitcast) if !is_vector(0) => self.vector_of_bits()?,
            Op::Permute => self.each(|this, index| {
                let positions = this.operand(1, index);
                this.emit_part(&[recipe.first(), positions])
            }),
            Op::Load | Op::Store | Op::Opaque(_) | Op::Splat => self.part_by_part(),
            Op::Interleave | Op::Deinterleave(_) | Op::Partial(_) => self.part_by_part(),
            _ if recipe.op.is_lanewise() => self.part_by_part(),
            _ => self.crossing()?,
        })
    }

    /// Splits a recipe of which each part needs only that part of each input.
    fn part_by_part(&mut self) -> Value {
        self.each(Self::emit_same_part)
    }

    fn emit_same_part(&mut self, index: u32) -> Value {
        let recipe = self.part_of_recipe(index);
        self.out.emit(recipe)
    }

    /// The recipe with one part of each vector in place of the whole.
    fn part_of_recipe(&mut self, index: u32) -> Recipe {
        let mut recipe = self.recipe.map_inputs(|input| part(self.out, input, index, self.count));
        recipe.ty = self.part_type();
        recipe
    }

    /// The recipe's value, from what `make` gives for each part.
    fn each(&mut self, mut make: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let parts: Values = (0..self.count).map(|index| make(self, index)).collect();
        if !self.recipe.ty.is_vector() {
            return self.out.nothing();
        }
        parts.iter().for_each(|&part| self.out.inherit_name(part));
        concat(self.out, &parts)
    }

    fn part_type(&self) -> Type {
        if self.recipe.ty.is_vector() { self.recipe.ty.with_lanes(self.lanes) } else { self.recipe.ty }
    }

    /// One part of an operand.
    fn operand(&mut self, position: usize, index: u32) -> Value {
        part(self.out, self.recipe.operands[position], index, self.count)
    }

    /// One part's worth of the recipe, on other operands.
    fn emit_part(&mut self, operands: &[Value]) -> Value {
        self.out.emit(self.recipe.retyped(self.part_type(), operands))
    }

    /// The number of lanes in this many parts, as an integer of type `ty` or in each of its lanes.
    fn lanes_in(&mut self, parts: u32, ty: Type) -> Value {
        let count = match self.lanes.checked_times(parts) {
            Some(lanes) => self.out.lane_count(lanes, ty.element()),
            None => self.out.int(ty.element(), 0),
        };
        ty.lanes().map_or(count, |lanes| self.out.splat(count, lanes))
    }
}
