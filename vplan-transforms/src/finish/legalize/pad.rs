//! Pads vectors that fill no register, and gives each mask the length of what it works with.
//!
//! ```text
//! %m = icmp slt <4 x i16> %x, 0     =>    %m8 = icmp slt <8 x i16> %x8, 0
//! %r = select %m, <4 x i32> %a, %b        %m  = part %m8, 0 of 2
//!                                         %r  = select %m, <4 x i32> %a, %b
//! ```
//!
//! A padded value is the first `part` of its register. A user looks through that and leaves it
//! dead, unless it is a store or a widening conversion, which takes just those lanes.
//!
//! The padding of a float operation repeats the real lanes, so it raises no flag that they do not.

use rustc_hash::FxHashSet;
use vplan_core::{Binary, Cast, Emit, Op, Plan, Recipe, Type, Value};

use super::Register;
use crate::copy::{Old, Out, Reducer, Values};
use crate::floats::computes_on_floats;
use crate::lanes::{self, Lane};

pub(super) struct Pad {
    register: Register,
    /// The registers known to repeat their first so many lanes.
    repeating: FxHashSet<(Value, u32)>,
}

/// Whether `recipe` has a vector that is too short, or regroups the lanes of masks.
pub(super) fn concerns(register: Register, plan: &Plan, recipe: &Recipe) -> bool {
    let is_short = |ty: Type| ty.fixed_lanes().is_some_and(|count| count < full_length(register, ty));
    matches!(recipe.op, Op::Part(_) | Op::Concat)
        || recipe.inputs().map(|input| plan.ty(input)).chain([recipe.ty]).any(is_short)
}

/// The lanes of the register for `ty`. A mask fills one with lanes of at most 64 bits.
fn full_length(register: Register, ty: Type) -> u32 {
    let count = ty.fixed_lanes().unwrap_or(1);
    if ty.is_bool() { count.max(register.lanes(Type::I64)) } else { register.lanes(ty) }
}

impl Reducer for Pad {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let types = || recipe.operands.iter().map(|&operand| out.ty(operand)).chain([recipe.ty]);
        let vectors = || types().filter(|ty| ty.is_vector());
        let fits = |ty: Type| {
            ty.fixed_lanes().is_some_and(|count| count.is_power_of_two() && count <= self.register.lanes(ty))
        };
        let is_affected = vectors().any(Type::is_bool) || concerns(self.register, out.plan(), recipe);
        if !is_affected || !vectors().all(fits) || recipe.mask.is_some() {
            return None;
        }
        let data = vectors().filter(|ty| !ty.is_bool()).map(|ty| self.register.lanes(ty)).min();
        let length = data.or_else(|| self.mask_length(recipe, out))?;
        match recipe.op {
            Op::Part(_) | Op::Concat if recipe.ty.is_bool() => self.regroup_masks(recipe, out),
            Op::Part(_) | Op::Concat | Op::Shuffle(_) => Some(self.rearrange(recipe, length, out)),
            Op::Cast(Cast::Bitcast) => self.bitcast(recipe.first(), recipe.ty, out),
            Op::Partial(_) => Some(self.partial(recipe, out)),
            Op::Reduce(op) if recipe.ty.is_bool() => {
                let [start, mask] = recipe.unpack();
                Some(match lanes::length(out.plan(), mask) {
                    1 => {
                        let only = self.only_lane(mask, out);
                        out.binary(op, start, only)
                    }
                    count => resized(recipe, count, out),
                })
            }
            Op::Binary(op) if op.is_division() => None,
            Op::Splat | Op::Extract | Op::Insert => Some(resized(recipe, length, out)),
            _ if recipe.op.is_lanewise() && computes_on_floats(out.plan(), recipe) => {
                Some(self.on_floats(recipe, length, out))
            }
            _ => recipe.op.is_lanewise().then(|| resized(recipe, length, out)),
        }
    }

    fn take_apart(&mut self, _: Old<'_>, value: Value, out: &mut Out<'_>) -> Option<Values> {
        let (ty, length) = (out.ty(value), full_length(self.register, out.ty(value)));
        let count = ty.fixed_lanes().filter(|count| count.is_power_of_two())?;
        (count < length || ty.is_bool()).then(|| Values::from_slice(&[fitted(value, length, out)]))
    }

    fn put_together(&mut self, phi: Old<'_>, pieces: &[Value], out: &mut Out<'_>) -> Option<Value> {
        Some(first_lanes(pieces[0], phi.ty().fixed_lanes()?, out))
    }
}

impl Pad {
    pub(super) fn new(register: Register) -> Self {
        Self { register, repeating: FxHashSet::default() }
    }

    /// `recipe` carried out on `length` lanes that repeat its own.
    fn on_floats(&mut self, recipe: &Recipe, length: u32, out: &mut Out<'_>) -> Value {
        let count = lanes::length(out.plan(), recipe.first());
        let mut padded = recipe.map_inputs(|input| {
            let whole = fitted(input, length, out);
            let is_constant = out.plan()[whole].op.is_constant() || is_uniform(out.plan(), whole);
            match count == length || is_constant || self.repeating.contains(&(whole, count)) {
                true => whole,
                false => lanes::pick(out, whole, length, |lane| Some(lane % count)),
            }
        });
        padded.ty = lanes::resized(recipe.ty, length);
        let whole = out.emit(padded);
        self.repeating.insert((whole, count));
        first_lanes(whole, count, out)
    }

    /// The length at which to work on masks alone: that of the first one that is computed.
    fn mask_length(&self, recipe: &Recipe, out: &Out<'_>) -> Option<u32> {
        let plan = out.plan();
        let computed = recipe.operands.iter().filter(|&&mask| !is_uniform(plan, mask));
        let computed = computed.map(|&mask| plan.ty(unpadded(plan, mask)));
        let any = recipe.operands.iter().map(|&mask| plan.ty(mask)).chain([recipe.ty]);
        computed.chain(any).find(|ty| ty.is_vector()).map(|ty| full_length(self.register, ty))
    }

    fn only_lane(&self, vector: Value, out: &mut Out<'_>) -> Value {
        let register = fitted(vector, full_length(self.register, out.ty(vector)), out);
        out.extract_at(register, 0)
    }

    /// Halves or doubles the lanes of masks, one step at a time.
    fn regroup_masks(&self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        let (given, wanted) = (lanes::length(out.plan(), recipe.first()), recipe.ty.fixed_lanes()?);
        let mut masks: Values = recipe.operands.iter().map(|&mask| fitted(mask, given, out)).collect();
        if let Op::Part(index) = recipe.op {
            return Some((0..(given / wanted).ilog2()).rev().fold(masks[0], |mask, level| {
                out.op(Op::Part(index >> level & 1), lanes::resized(recipe.ty, wanted << level), &[mask])
            }));
        }
        while masks.len() > 1 {
            masks = masks.chunks(2).map(|pair| crate::finish::split::concat(out, pair)).collect();
        }
        Some(masks[0])
    }

    /// A shuffle of whole registers of `length` lanes. A part of one register stays a part.
    fn rearrange(&self, recipe: &Recipe, length: u32, out: &mut Out<'_>) -> Value {
        let count = recipe.ty.fixed_lanes().unwrap_or(length);
        if matches!(recipe.op, Op::Part(_)) {
            let whole = fitted(recipe.first(), length, out);
            return out.op(recipe.op.clone(), recipe.ty, &[whole]);
        }
        let mut sources: Vec<Lane> = lanes::sources(out.plan(), recipe);
        for (vector, _) in sources.iter_mut().flatten() {
            *vector = fitted(*vector, length, out);
        }
        sources.resize(length as usize, None);
        let whole = lanes::assemble(out, recipe.ty.element(), sources);
        first_lanes(whole, count, out)
    }

    /// A scalar is the first lane of a register of its like.
    fn bitcast(&self, x: Value, to: Type, out: &mut Out<'_>) -> Option<Value> {
        let from = out.ty(x);
        if from.is_bool() {
            let count = from.fixed_lanes()?;
            let mask = if count == 1 { self.only_lane(x, out) } else { fitted(x, count, out) };
            return Some(out.bitcast(mask, to));
        }
        let [from_register, to_register] = [from, to].map(|ty| lanes::resized(ty, self.register.lanes(ty)));
        let register = if from.is_vector() {
            fitted(x, self.register.lanes(from), out)
        } else {
            let blank = out.poison(from_register);
            out.insert_at(blank, x, 0)
        };
        let register = out.bitcast(register, to_register);
        Some(match to.fixed_lanes() {
            Some(count) => first_lanes(register, count, out),
            None => out.extract_at(register, 0),
        })
    }

    /// Sums the terms, padded with zeros, over a whole register, and folds that into fewer lanes.
    fn partial(&self, recipe: &Recipe, out: &mut Out<'_>) -> Value {
        let [sums, x, y] = recipe.unpack();
        let (length, count) = (self.register.lanes(recipe.ty), lanes::length(out.plan(), sums));
        let [x, y] = [x, y].map(|terms| {
            let (given, full) = (lanes::length(out.plan(), terms), self.register.lanes(out.ty(terms)));
            let terms = fitted(terms, full, out);
            let keep = (0..full).map(|lane| Some(if lane < given { lane } else { full + lane }));
            let zero = out.constant(out.ty(terms), 0);
            out.shuffle(terms, zero, &keep.collect::<lanes::Positions>())
        });
        let zero = out.constant(lanes::resized(recipe.ty, length), 0);
        let mut total = out.op(recipe.op.clone(), out.ty(zero), &[zero, x, y]);
        for half in (count.ilog2()..length.ilog2()).rev().map(|level| 1 << level) {
            let upper = lanes::pick(out, total, length, |lane| (lane < half).then_some(lane + half));
            total = out.binary(Binary::Add, total, upper);
        }
        let sums = fitted(sums, length, out);
        let sums = out.binary(Binary::Add, sums, total);
        first_lanes(sums, count, out)
    }
}

/// `recipe` carried out on `length` lanes.
fn resized(recipe: &Recipe, length: u32, out: &mut Out<'_>) -> Value {
    let mut padded = recipe.map_inputs(|input| fitted(input, length, out));
    let Some(count) = recipe.ty.fixed_lanes() else { return out.emit(padded) };
    padded.ty = lanes::resized(recipe.ty, length);
    let whole = out.emit(padded);
    first_lanes(whole, count, out)
}

fn first_lanes(whole: Value, count: u32, out: &mut Out<'_>) -> Value {
    let ty = lanes::resized(out.ty(whole), count);
    if ty == out.ty(whole) { whole } else { out.op(Op::Part(0), ty, &[whole]) }
}

/// The longest vector that `value` is the start of.
fn unpadded(plan: &Plan, mut value: Value) -> Value {
    while plan[value].op == Op::Part(0) {
        value = plan[value].first();
    }
    value
}

fn is_uniform(plan: &Plan, value: Value) -> bool {
    lanes::is_uniform(plan, unpadded(plan, value))
}

/// A vector of `length` lanes that starts like `value`. A scalar stays as it is.
fn fitted(value: Value, length: u32, out: &mut Out<'_>) -> Value {
    let Some(given) = out.ty(value).fixed_lanes() else { return value };
    let (mut value, ty) = (unpadded(out.plan(), value), lanes::resized(out.ty(value), length));
    let recipe = &out.plan()[value];
    match &recipe.op {
        _ if recipe.ty == ty => return value,
        Op::Const(_) | Op::Poison | Op::Splat => return out.emit(recipe.retyped(ty, &recipe.operands)),
        Op::ConstVector(known) => {
            let known = known.clone();
            return lanes::constant(out, ty, (0..length).map(|lane| known[(lane % given) as usize]));
        }
        _ if !ty.is_bool() && lanes::length(out.plan(), value) < length => {
            return lanes::fitted(out, value, length);
        }
        _ if !ty.is_bool() => return first_lanes(value, length, out),
        _ => {}
    }
    loop {
        let count = lanes::length(out.plan(), value);
        value = match count.cmp(&length) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => first_lanes(value, count / 2, out),
            std::cmp::Ordering::Less => {
                let blank = out.poison(out.ty(value));
                crate::finish::split::concat(out, &[value, blank])
            }
        };
    }
}
