//! Breaks conversions into steps that at most double or halve the width of a lane.
//!
//! ```text
//! %f = uitofp <8 x i8> %x to f32     =>    %w = zext %x to i16
//!                                          %d = zext %w to i32
//!                                          %f = sitofp %d to f32
//!
//! %t = trunc <8 x i32> %x to i16     =>    %h = bitcast %x to <16 x i16>
//!                                          %t = shuffle %h, poison, [0, 2, 4, …]
//! ```

use vplan_core::{Binary, Cast, Emit, Op, Recipe, Scalar, Target, Type, Value};

use super::Register;
use crate::copy::{Out, Reducer};
use crate::lanes;

#[derive(Clone, Copy)]
pub(super) struct Conversions<'t>(pub(super) Register, pub(super) &'t dyn Target);

impl Reducer for Conversions<'_> {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        recipe.ty.fixed_lanes()?;
        let address = Type::int(self.0.pointer_bits);
        match (&recipe.op, &recipe.operands[..]) {
            (&Op::Cast(cast), &[x]) => self.in_steps(cast, x, recipe.ty, out),
            (&Op::PtrAdd(scale), &[pointer, index]) if out.ty(index).element() != address => {
                let index = out.resize(index, address, true);
                Some(out.ptr_add(pointer, index, scale))
            }
            _ => None,
        }
    }
}

impl Conversions<'_> {
    fn in_steps(self, cast: Cast, x: Value, to: Type, out: &mut Out<'_>) -> Option<Value> {
        use Cast::*;
        let (from, address) = (out.ty(x), Type::int(self.0.pointer_bits));
        let has = |cast, lane| self.1.supports(&Op::Cast(cast), from.with_element(lane), from);
        Some(match cast {
            ZExt | SExt if !from.is_bool() && to.bits() > 2 * from.bits() => {
                let doubled = out.cast(cast, x, Type::int(2 * from.bits()));
                out.cast(cast, doubled, to)
            }
            Trunc if !to.is_bool() && from.bits().is_multiple_of(to.bits()) => self.truncated(x, to, out),
            PtrToInt if to.element() != address => {
                let whole = out.cast(cast, x, address);
                out.resize(whole, to, false)
            }
            IntToPtr if from.element() != address => {
                let whole = out.resize(x, address, false);
                out.cast(cast, whole, to)
            }
            SiToFp | UiToFp if from.bits() < 32 => {
                let words = out.resize(x, Type::I32, cast == SiToFp);
                out.cast(SiToFp, words, to)
            }
            FpToSi | FpToUi if to.bits() < 32 && has(FpToSi, Type::I32) => {
                let words = out.cast(FpToSi, x, Type::I32);
                out.cast(Trunc, words, to)
            }
            FpToSiSat | FpToUiSat if to.bits() < 32 && has(FpToSiSat, Type::I32) => {
                let end = 1 << (to.bits() - u32::from(cast == FpToSiSat));
                let words = out.cast(FpToSiSat, x, Type::I32);
                let words = out.binary_int(Binary::SMax, words, if cast == FpToSiSat { -end } else { 0 });
                let words = out.binary_int(Binary::SMin, words, end - 1);
                out.cast(Trunc, words, to)
            }
            FpToSi | FpToUi | FpToSiSat | FpToUiSat
                if from.scalar() == Scalar::F32 && to.bits() > 32 && has(FpExt, Type::F64) =>
            {
                let doubles = out.cast(FpExt, x, Type::F64);
                out.cast(cast, doubles, to)
            }
            _ => return None,
        })
    }

    /// Picks the low part of each lane: at once from one register, and else half by half.
    fn truncated(self, x: Value, to: Type, out: &mut Out<'_>) -> Value {
        let (from, count) = (out.ty(x), lanes::length(out.plan(), x));
        let pieces = if count <= self.0.lanes(from) { from.bits() / to.bits() } else { 2 };
        let piece = Type::int(from.bits() / pieces);
        let all = out.bitcast(x, lanes::resized(piece, count * pieces));
        let lowest = out.plan().layout().byte_order.position(0, pieces);
        let low = lanes::pick(out, all, count, |lane| Some(lane * pieces + lowest));
        out.resize(low, to, false)
    }
}
