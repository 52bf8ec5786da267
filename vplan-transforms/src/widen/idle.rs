//! Keeps the idle lanes of a folded tail from raising the invalid or the divide-by-zero flag.
//!
//! ```text
//! %q = fdiv %x, %y    =>    %q = fdiv %x, (select %header_mask, %y, 1.0)
//! ```

use vplan_core::{Binary, Cast, Emit, Feature, Flags, Op, Recipe, Ternary, Unary, Value};

use super::body::VectorBody;

/// How far a factor is followed to see that it is finite.
const DEPTH: u32 = 4;

impl VectorBody<'_, '_> {
    /// Gives `new`, which is `old` widened, harmless operands in the lanes past the end of the loop.
    pub(super) fn quieten_idle_lanes(&mut self, old: &Recipe, new: &mut Recipe) {
        let cares = !old.flags.contains(Flags::NNAN | Flags::NINF) && !self.target.has(Feature::NoNans);
        let Some(mask) = self.header_mask.filter(|_| cares) else { return };
        for (position, &operand) in old.operands.iter().enumerate() {
            if self.scalar.ty(operand).is_float()
                && self.uniform(operand).is_none()
                && self.may_raise(old, position)
            {
                let lanes = new.operands[position];
                // Any number may lie outside the domain of an unknown function, but the first lane is real.
                let harmless = if matches!(old.op, Op::Opaque(_)) {
                    let first = self.extract_at(lanes, 0);
                    self.code.spread(first)
                } else {
                    let one = Binary::FMul.identity(self.ty(lanes), Flags::empty());
                    self.constant(self.ty(lanes), one.expect("it reduces"))
                };
                new.operands[position] = self.select(mask, lanes, harmless);
            }
        }
    }

    /// Whether the operand at `position` can make a recipe raise a flag in an idle lane.
    fn may_raise(&self, recipe: &Recipe, position: usize) -> bool {
        use Unary::*;
        let other = || recipe.operands[1 - position];
        match recipe.op {
            Op::Binary(Binary::FDiv) if position == 0 => {
                self.uniform(other()).is_some() && self.scalar.as_const(other()).is_none()
            }
            Op::Binary(Binary::FMul) | Op::Ternary(Ternary::FMulAdd | Ternary::Fma) => {
                // An idle zero times an infinity is invalid.
                position < 2 && !self.is_finite(other(), DEPTH)
            }
            Op::Binary(Binary::FDiv | Binary::FRem | Binary::Pow) | Op::Cast(Cast::FpToSi | Cast::FpToUi) => {
                true
            }
            Op::Unary(op) => matches!(op, Sqrt | Log | Log2 | Log10 | Sin | Cos),
            _ => matches!(recipe.op, Op::Opaque(_)),
        }
    }

    /// Whether a float is finite in an idle lane, where machines load a zero.
    fn is_finite(&self, value: Value, depth: u32) -> bool {
        let recipe = &self.scalar[value];
        match recipe.op {
            _ if depth == 0 => false,
            Op::Const(bits) => {
                let infinity = Binary::Minimum.identity(recipe.ty, Flags::empty()).expect("it reduces");
                bits & infinity != infinity
            }
            Op::Load => self.uniform(value).is_none(),
            Op::Cast(Cast::SiToFp | Cast::UiToFp) => true,
            Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul)
            | Op::Unary(Unary::FNeg | Unary::FAbs)
            | Op::Cast(Cast::FpExt)
            | Op::Ternary(Ternary::FMulAdd) => recipe.operands.iter().all(|&x| self.is_finite(x, depth - 1)),
            _ => false,
        }
    }
}
