//! The intrinsics and library calls that a plan can express, as recipes.

use vplan::ir::*;

use super::{Importer, opaque};
use crate::host::{Opcode, Val};
use crate::names::{INTRINSICS, REDUCTIONS, ours};

/// The functions of the C math library that take and give nothing but floats of one type.
const MATH_FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 \
    exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot log log10 log1p log2 logb nearbyint pow remainder rint \
    round roundeven sin sinh sqrt tan tanh tgamma trunc";

/// For a call to the C math library, which is taken at its name, the name of its `double` form.
pub(super) fn math_function(call: Val) -> Option<&'static str> {
    let callee = call.callee().filter(|callee| callee.is_declaration())?;
    let function = callee.value();
    let name = match call.ty().float_bits() {
        32 => function.name().strip_suffix('f')?,
        64 => function.name(),
        _ => return None,
    };
    let takes_floats = (0..call.argument_count()).all(|at| call.operand(at).ty() == call.ty());
    let is_builtin = takes_floats && !call.has("nobuiltin") && !callee.has("nobuiltin");
    MATH_FUNCTIONS.split(' ').find(|&known| is_builtin && known == name)
}

/// The operation of a call to the math library, if the plan has it.
fn math_operation(call: Val) -> Option<Op> {
    let op = match math_function(call)? {
        "fmin" => Op::Binary(Binary::MinNum),
        "fmax" => Op::Binary(Binary::MaxNum),
        name => ours(&INTRINSICS, name)?,
    };
    (call.argument_count() == arity(&op)).then_some(op)
}

fn arity(op: &Op) -> u32 {
    match op {
        Op::StepVector => 0,
        Op::Binary(_) | Op::LaneMask => 2,
        Op::Ternary(_) => 3,
        _ => 1,
    }
}

impl Importer {
    pub(super) fn call(&mut self, call: Val, ty: Type) -> Option<Value> {
        let is_known = !ty.is_opaque() && (0..call.argument_count()).all(|at| self.knows(call.operand(at)));
        if !is_known || call.has("strictfp") || !self.library_variants(call).is_empty() {
            return None;
        }
        let op = match call.intrinsic() {
            Some(name) => match ours(&INTRINSICS, name) {
                Some(op) => op,
                None => return self.vector_intrinsic(call, name, ty),
            },
            None => math_operation(call).filter(|_| opaque::effects(call) <= Effects::Pure)?,
        };
        let mut flags = self.flags(call);
        flags.set(Flags::NSW, op == Op::Unary(Unary::Abs) && call.operand(1).bits() == Some(1));
        let operands = self.operands(call, arity(&op));
        Some(self.emit(Recipe::new(op, ty, &operands).with_flags(flags)))
    }

    fn vector_intrinsic(&mut self, call: Val, name: &str, ty: Type) -> Option<Value> {
        match name {
            // What does not fit gives an unspecified number, which is no poison.
            "lrint" | "llrint" | "lround" | "llround" => {
                let x = self.operand(call, 0);
                let whole =
                    self.unary(if name.ends_with("rint") { Unary::RoundEven } else { Unary::Round }, x);
                let number = self.cast(Cast::FpToSi, whole, ty);
                Some(self.unary(Unary::Freeze, number))
            }
            "vscale" => Some(self.op(Op::LaneCount(Lanes::scalable(1)), ty, &[])),
            "masked.load" | "masked.gather" => self.masked_load(call, ty, Flags::empty()),
            "masked.expandload" => self.masked_load(call, ty, Flags::PACKED),
            "masked.store" | "masked.scatter" => self.masked_store(call, Flags::empty()),
            "masked.compressstore" => self.masked_store(call, Flags::PACKED),
            _ if name.starts_with("vector.interleave") => {
                let operands = self.operands(call, call.argument_count());
                Some(self.op(Op::Interleave, ty, &operands))
            }
            _ => self.reduction(call, ours(&REDUCTIONS, name)?, ty),
        }
    }

    fn masked_load(&mut self, call: Val, ty: Type, flags: Flags) -> Option<Value> {
        if !ty.bits().is_multiple_of(8) {
            return None;
        }
        let [address, mask, otherwise] = [0, 1, 2].map(|at| self.operand(call, at));
        let load = Recipe::new(Op::Load, ty, &[address]).with_mask(mask).with_flags(flags);
        let load = self.emit_access(call, load.with_align(self.lane_align(call, 0, ty)));
        Some(if self.plan[otherwise].op == Op::Poison { load } else { self.select(mask, load, otherwise) })
    }

    fn masked_store(&mut self, call: Val, flags: Flags) -> Option<Value> {
        let [value, address, mask] = [0, 1, 2].map(|at| self.operand(call, at));
        let ty = Some(self.ty(value)).filter(|ty| ty.bits().is_multiple_of(8))?;
        let store = Recipe::new(Op::Store, Type::VOID, &[address, value]).with_mask(mask).with_flags(flags);
        Some(self.emit_access(call, store.with_align(self.lane_align(call, 1, ty))))
    }

    /// The alignment of a masked access, as far as it holds for each lane.
    fn lane_align(&self, call: Val, address: u32, data: Type) -> u32 {
        call.argument_align(address).min(1 << self.plan.layout().bytes(data).trailing_zeros())
    }

    fn reduction(&mut self, call: Val, op: Binary, ty: Type) -> Option<Value> {
        let flags = call.flags();
        let vector = self.operand(call, call.argument_count() - 1);
        let start = match call.argument_count() {
            1 => self.constant(ty, op.identity(ty, flags)?),
            _ => self.operand(call, 0),
        };
        Some(self.reduce(op, start, vector, flags))
    }

    /// Whether `call` gives a structure that is only taken apart. Each field that is taken is then
    /// imported as a call of its own.
    pub(super) fn is_split_call(&self, call: Val) -> bool {
        let takes_field =
            |user: Val| user.is(Opcode::LLVMExtractValue) && self.is_inside(user) && self.knows(user);
        call.is(Opcode::LLVMCall)
            && self.is_inside(call)
            && opaque::is_flat_tuple(call)
            && opaque::effects(call) <= Effects::Pure
            && call.users().all(takes_field)
    }

    /// A field of an `add`, `sub` or `mul` "with overflow": the plain operation, or whether it wrapped.
    pub(super) fn checked_arithmetic(&mut self, extract: Val) -> Option<Value> {
        let call = Some(extract.operand(0)).filter(|&call| self.is_split_call(call))?;
        let (sign, name) = call.intrinsic()?.strip_suffix(".with.overflow")?.split_at(1);
        let op = name.parse().ok().filter(|_| self.knows(call.operand(0)))?;
        let [x, y] = [0, 1].map(|at| self.operand(call, at));
        let result = self.binary(op, x, y);
        let exact = match (sign == "s", op) {
            _ if extract.field() == 0 => return Some(result),
            (true, Binary::Add) => Binary::SAddSat,
            (true, Binary::Sub) => Binary::SSubSat,
            (false, Binary::Add) => return Some(self.compare(Predicate::Ult, result, x)),
            (false, Binary::Sub) => return Some(self.compare(Predicate::Ult, x, y)),
            _ => return None,
        };
        let saturated = self.binary(exact, x, y);
        Some(self.compare(Predicate::Ne, saturated, result))
    }
}
