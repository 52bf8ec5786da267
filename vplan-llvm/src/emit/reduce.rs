//! Reductions, whole and partial, and counts of a mask's lanes.

use vplan::ir::*;

use super::Emitter;
use crate::host::{Opcode, Val};
use crate::names::{REDUCTIONS, theirs};

impl Emitter<'_> {
    pub(super) fn reduce(&self, recipe: &Recipe, op: Binary, start: Val, mut x: Val) -> Option<Val> {
        let (ty, terms, flags) = (recipe.ty, self.plan.ty(recipe.terms()), recipe.flags & Flags::FAST_MATH);
        if let Some(mask) = recipe.mask {
            x = self.b.select(self.value(mask)?, x, self.constant(terms, op.identity(ty, flags)?));
        }
        let order_is_free = flags.contains(Flags::NNAN | Flags::NSZ);
        let whole = match op {
            _ if !terms.is_vector() => x,
            Binary::FAdd | Binary::FMul => {
                return Some(self.call(theirs(&REDUCTIONS, &op)?, ty, &[start, x])?.with_flags(flags));
            }
            Binary::PickMin if order_is_free => self.call("vector.reduce.fmin", ty, &[x])?.with_flags(flags),
            Binary::PickMax if order_is_free => self.call("vector.reduce.fmax", ty, &[x])?.with_flags(flags),
            _ => self.call(theirs(&REDUCTIONS, &op)?, ty, &[x])?.with_flags(flags),
        };
        if ty.is_int() && self.plan.as_const(recipe.start()) == op.identity(ty, flags) {
            return Some(whole);
        }
        Some(self.binary(op, ty, start, whole)?.with_flags(flags))
    }

    /// On x86, the mask as an integer with a bit for each lane.
    fn mask_bits(&self, mask: Val, ty: Type) -> Option<Val> {
        let count = ty.fixed_lanes().filter(|_| self.isa.is_x86())?;
        Some(self.b.bitcast(mask, self.origin.types.integer(count)))
    }

    pub(super) fn count_true(&self, recipe: &Recipe, mask: Val) -> Option<Val> {
        let ty = self.plan.ty(recipe.first());
        let count = match self.mask_bits(mask, ty) {
            Some(bits) => self.b.intrinsic("ctpop", bits.ty(), &[bits])?,
            None => {
                let lane =
                    if ty.fixed_lanes().is_some_and(|count| count < 256) { Type::I8 } else { Type::I32 };
                self.call(
                    "vector.reduce.add",
                    lane,
                    &[self.b.resize(mask, self.ty(ty.with_element(lane)), false)],
                )?
            }
        };
        Some(self.b.resize(count, self.ty(recipe.ty), false))
    }

    pub(super) fn first_true(&self, recipe: &Recipe, mask: Val) -> Option<Val> {
        let none_is_poison = self.constant(Type::BOOL, 0);
        let first = match self.mask_bits(mask, self.plan.ty(recipe.first())) {
            Some(bits) => self.b.intrinsic("cttz", bits.ty(), &[bits, none_is_poison])?,
            None => self.call("experimental.cttz.elts", Type::I64, &[mask, none_is_poison])?,
        };
        Some(self.b.resize(first, self.ty(recipe.ty), false))
    }

    pub(super) fn partial(&self, recipe: &Recipe, term: Partial, operands: &[Val]) -> Option<Val> {
        let (&[sums, x, y], narrow) = (operands, self.plan.ty(recipe.second())) else { return None };
        if let Some(sums) = self.x86_partial(recipe.ty, term, narrow, [sums, x, y]) {
            return Some(sums);
        }
        let wide = self.ty(narrow.with_element(recipe.ty));
        let [x, y] = self.extend(term, [x, y], narrow.with_element(recipe.ty));
        let terms = match term {
            Partial::Sad => {
                let difference = self.b.binary(Opcode::LLVMSub, x, y);
                self.b.intrinsic("abs", wide, &[difference, self.constant(Type::BOOL, 0)])?
            }
            _ => self.b.binary(Opcode::LLVMMul, x, y),
        };
        self.accumulate(recipe.ty, sums, terms)
    }

    fn extend(&self, term: Partial, [x, y]: [Val; 2], to: Type) -> [Val; 2] {
        let y_is_signed = matches!(term, Partial::SDot | Partial::UsDot);
        [self.b.resize(x, self.ty(to), term == Partial::SDot), self.b.resize(y, self.ty(to), y_is_signed)]
    }

    /// Adds `terms`, which have the lane type of `sums`, into any of its lanes.
    fn accumulate(&self, ty: Type, sums: Val, terms: Val) -> Option<Val> {
        let (length, count) = (terms.ty().length(), sums.ty().length());
        // The back ends cannot legalize the intrinsic for sums that do not fill registers.
        if length > count
            && ty.fixed_lanes().is_some_and(|count| !count.is_power_of_two() || count * ty.bits() < 128)
        {
            let parts = (0..length / count).map(|part| self.b.pick(terms, part * count..(part + 1) * count));
            return Some(parts.fold(sums, |sums, part| self.b.binary(Opcode::LLVMAdd, sums, part)));
        }
        if length > count {
            return self.call("vector.partial.reduce.add", ty, &[sums, terms]);
        }
        let spread =
            || self.b.shuffle(terms, terms.ty().zero(), (0..count).map(|lane| Some(lane.min(length))));
        Some(self.b.binary(Opcode::LLVMAdd, sums, if length < count { spread() } else { terms }))
    }

    /// `psadbw`, `vpdpbusd` or `pmaddwd`, a register at a time. The x86 back end finds them only
    /// in a whole reduction, and only in some.
    fn x86_partial(&self, ty: Type, term: Partial, narrow: Type, [sums, x, y]: [Val; 3]) -> Option<Val> {
        let count = narrow.fixed_lanes().filter(|count| count.is_power_of_two())?;
        let most = self.isa.x86_bits().min(self.target.vector_bits());
        let register = |bits: u32| Some((count * bits).min(most)).filter(|&register| register >= 128);
        let vector = |lane: Type, bits: u32| lane.with_lanes(Lanes::fixed(bits / lane.bits()));
        let (terms, signed) = match (term, narrow.bits()) {
            // Half a register is filled up with zeros, whose sum is dropped.
            (Partial::Sad, 8) if count == 8 && most >= 128 => {
                let pair = [x, y].map(|half| self.b.shuffle(half, half.ty().zero(), (0..16).map(Some)));
                let sad = self.b.pick(self.call("x86.sse2.psad.bw", vector(Type::I64, 128), &pair)?, 0..1);
                let fits = ty.fixed_lanes()? * ty.bits() == 64 && ty.bits() >= 16;
                (if fits { self.b.bitcast(sad, self.ty(ty)) } else { sad }, false)
            }
            (Partial::Sad, 8) => {
                let bits = register(8)?;
                let name = by_width(bits, ["x86.sse2.psad.bw", "x86.avx2.psad.bw", "x86.avx512.psad.bw.512"]);
                let sad = self
                    .by_register([x, y], bits / 8, |pair| self.call(name, vector(Type::I64, bits), &pair))?;
                let fits = ty.fixed_lanes()? * ty.bits() == count * 8 && ty.bits() >= 16;
                (if fits { self.b.bitcast(sad, self.ty(ty)) } else { sad }, false)
            }
            (Partial::UsDot, 8) if let Some(bits) = register(8).filter(|&bits| self.has_vnni(bits)) => {
                let (name, dots) = (format!("x86.avx512.vpdpbusd.{bits}"), vector(Type::I32, bits));
                let dot = |[x, y]: [Val; 2]| self.call(&name, dots, &[self.constant(dots, 0), x, y]);
                (self.by_register([x, y], bits / 8, dot)?, true)
            }
            (Partial::SDot, 16) if ty.bits() > 32 => return None,
            (Partial::SDot, 16) | (Partial::SDot | Partial::UDot | Partial::UsDot, 8) => {
                let bits = register(16)?;
                (
                    self.x86_pair_products(self.extend(term, [x, y], narrow.with_element(Type::I16)), bits)?,
                    true,
                )
            }
            _ => return None,
        };
        let lanes = Lanes::fixed(terms.ty().length());
        self.accumulate(ty, sums, self.b.resize(terms, self.ty(ty.with_lanes(lanes)), signed))
    }

    fn has_vnni(&self, bits: u32) -> bool {
        (self.isa.has("avx512vnni") && self.isa.has("avx512vl")) || (bits <= 256 && self.isa.has("avxvnni"))
    }
}

/// The name for registers of 128, 256 or 512 bits.
fn by_width(bits: u32, names: [&str; 3]) -> &str {
    names[(bits / 256) as usize]
}
