//! Arithmetic, conversions and opaque operations.

use vplan::ir::*;

use super::Emitter;
use crate::host::{Kind, Opcode, Ty, Val};
use crate::import::opaque;
use crate::names::{BINARY, CASTS, INTRINSICS, theirs};

impl Emitter<'_> {
    pub(super) fn lanewise(&self, recipe: &Recipe, operands: &[Val]) -> Option<Val> {
        let (ty, x) = (recipe.ty, operands[0]);
        let result = match recipe.op {
            Op::Binary(op) => return self.masked_binary(recipe, op, x, operands[1]),
            Op::Unary(Unary::Freeze) => self.b.freeze(x),
            Op::Unary(Unary::FNeg) => self.b.negate_float(x),
            Op::Unary(op @ (Unary::Abs | Unary::Ctlz | Unary::Cttz)) => {
                let may_poison = op == Unary::Abs && recipe.flags.contains(Flags::NSW);
                self.call(op.into(), ty, &[x, self.constant(Type::BOOL, may_poison.into())])?
            }
            Op::Unary(Unary::Bswap) if ty.bits() == 8 => return Some(x),
            Op::Compare(predicate) => self.b.compare(predicate, x, operands[1]),
            Op::Select => self.b.select(x, operands[1], operands[2]),
            Op::PtrAdd(scale) => self.offset(x, operands[1], self.plan.ty(recipe.index()), scale),
            Op::Cast(Cast::Bitcast) => {
                return Some(self.reinterpret(x, self.plan.ty(recipe.first()), ty));
            }
            Op::Cast(cast) if let Some(opcode) = theirs(&CASTS, &cast) => self.b.cast(opcode, x, self.ty(ty)),
            Op::Ternary(Ternary::FMulAdd) if self.must_fuse(recipe) => self.call("fma", ty, operands)?,
            ref op => self.call(theirs(&INTRINSICS, op)?, ty, operands)?,
        };
        Some(self.with_accuracy(result, recipe))
    }

    /// Whether a multiply-add must round once, as the scalar loop's does. Unrolling a vector loop can make both
    /// factors constants, and LLVM then rounds their product first unless the operation is `fma`.
    fn must_fuse(&self, recipe: &Recipe) -> bool {
        let ty = recipe.ty;
        ty.is_vector()
            && ty.bits() >= 32
            && !recipe.flags.intersects(Flags::REASSOC | Flags::AFN)
            && self.target.fuses_multiply_add()
            && self.target.supports(&Op::Ternary(Ternary::Fma), ty, ty)
    }

    /// Gives a new instruction the recipe's flags, and the error that its source permits.
    fn with_accuracy(&self, result: Val, recipe: &Recipe) -> Val {
        if matches!(recipe.op, Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt)) && result.is_instruction() {
            let site = recipe.source.and_then(|source| self.origin.site(source));
            result.set_metadata(Kind::FpMath, site.and_then(|site| site.instruction.metadata(Kind::FpMath)));
        }
        result.with_flags(recipe.flags)
    }

    fn masked_binary(&self, recipe: &Recipe, op: Binary, x: Val, y: Val) -> Option<Val> {
        let Some(mask) = recipe.mask else {
            return Some(self.with_accuracy(self.binary(op, recipe.ty, x, y)?, recipe));
        };
        let mask = self.value(mask)?;
        let y = if op.is_division() { self.b.select(mask, y, self.constant(recipe.ty, 1)) } else { y };
        Some(self.b.select(mask, self.with_accuracy(self.binary(op, recipe.ty, x, y)?, recipe), x))
    }

    /// What LLVM has no instruction for takes the form that its back ends recognise.
    pub(super) fn binary(&self, op: Binary, ty: Type, x: Val, y: Val) -> Option<Val> {
        match op {
            _ if let Some(opcode) = theirs(&BINARY, &op) => Some(self.b.binary(opcode, x, y)),
            Binary::PickMin => Some(self.b.select(self.b.compare(Predicate::FOlt, y, x), y, x)),
            Binary::PickMax => Some(self.b.select(self.b.compare(Predicate::FOgt, y, x), y, x)),
            Binary::UMulHi | Binary::SMulHi if let Some(high) = self.x86_high_product(op, ty, x, y) => {
                Some(high)
            }
            Binary::DotHalves => self.x86_dot_halves(ty, x, y),
            Binary::DotBytes => self.x86_dot_bytes(ty, x, y),
            Binary::UAvg | Binary::UMulHi | Binary::SMulHi => Some(self.at_double_width(op, ty, x, y)),
            _ => self.call(theirs(&INTRINSICS, &Op::Binary(op))?, ty, &[x, y]),
        }
    }

    /// `pmulhw` or `pmulhuw`. InstCombine merges the shift of the generic form with the next one,
    /// after which the back end no longer finds them.
    fn x86_high_product(&self, op: Binary, ty: Type, x: Val, y: Val) -> Option<Val> {
        let count = ty.fixed_lanes().filter(|count| count.is_power_of_two() && ty.bits() == 16)?;
        let bits = Some((count * 16).min(self.isa.x86_bits()).min(self.target.vector_bits()))
            .filter(|&bits| bits >= 128)?;
        let (extension, suffix) = [("sse2", ""), ("avx2", ""), ("avx512", ".512")][bits as usize / 256];
        let name =
            format!("x86.{extension}.{}.w{suffix}", if op == Binary::SMulHi { "pmulh" } else { "pmulhu" });
        let register = ty.with_lanes(Lanes::fixed(bits / 16));
        self.by_register([x, y], bits / 16, |pair| self.call(&name, register, &pair))
    }

    /// `pmaddwd`. No other back end has such an instruction.
    fn x86_dot_halves(&self, ty: Type, x: Val, y: Val) -> Option<Val> {
        let count = ty.fixed_lanes().filter(|count| count.is_power_of_two() && ty.bits() == 32)?;
        let bits = Some((count * 32).min(self.isa.x86_bits()).min(self.target.vector_bits()))
            .filter(|&bits| bits >= 128)?;
        let halves =
            [x, y].map(|both| self.b.bitcast(both, self.ty(Type::I16.with_lanes(Lanes::fixed(2 * count)))));
        self.x86_pair_products(halves, bits)
    }

    /// `pmaddubsw`, of which the same holds.
    fn x86_dot_bytes(&self, ty: Type, x: Val, y: Val) -> Option<Val> {
        let count = ty.fixed_lanes().filter(|count| count.is_power_of_two() && ty.bits() == 16)?;
        let bits = Some((count * 16).min(self.isa.x86_bits()).min(self.target.vector_bits()))
            .filter(|&bits| bits >= 128 && self.isa.has("ssse3"))?;
        let names = ["x86.ssse3.pmadd.ub.sw.128", "x86.avx2.pmadd.ub.sw", "x86.avx512.pmaddubs.w.512"];
        let bytes =
            [x, y].map(|both| self.b.bitcast(both, self.ty(Type::I8.with_lanes(Lanes::fixed(2 * count)))));
        let sums = ty.with_lanes(Lanes::fixed(bits / 16));
        self.by_register(bytes, bits / 8, |pair| self.call(names[bits as usize / 256], sums, &pair))
    }

    /// The products of 16-bit `factors`, added in pairs, in registers of so many `bits`.
    pub(super) fn x86_pair_products(&self, factors: [Val; 2], bits: u32) -> Option<Val> {
        let name = ["x86.sse2.pmadd.wd", "x86.avx2.pmadd.wd", "x86.avx512.pmaddw.d.512"][bits as usize / 256];
        let sums = Type::I32.with_lanes(Lanes::fixed(bits / 32));
        self.by_register(factors, bits / 16, |pair| self.call(name, sums, &pair))
    }

    fn at_double_width(&self, op: Binary, ty: Type, x: Val, y: Val) -> Val {
        let lane = self.origin.types.integer(2 * ty.bits());
        let wide = ty.lanes().map_or(lane, |lanes| lane.vector(lanes));
        let number = |n| if ty.is_vector() { self.b.splat(wide, lane.constant(n)) } else { lane.constant(n) };
        let [x, y] = [x, y].map(|narrow| self.b.resize(narrow, wide, op == Binary::SMulHi));
        let (whole, shift) = match op {
            Binary::UAvg => {
                (self.b.binary(Opcode::LLVMAdd, self.b.binary(Opcode::LLVMAdd, x, y), number(1)), 1)
            }
            _ => (self.b.binary(Opcode::LLVMMul, x, y), ty.bits()),
        };
        self.b.resize(self.b.binary(Opcode::LLVMLShr, whole, number(shift.into())), self.ty(ty), false)
    }

    /// `pointer` plus `index` times `scale` bytes.
    pub(super) fn offset(&self, pointer: Val, index: Val, index_ty: Type, scale: u64) -> Val {
        let byte = self.ty(Type::I8);
        match scale {
            1 => self.b.index(byte, pointer, index),
            _ if i32::try_from(scale).is_ok() => self.b.index(byte.array(scale), pointer, index),
            _ => {
                let wide = index_ty.with_element(Type::I64);
                let index = self.b.resize(index, self.ty(wide), true);
                self.b.index(byte, pointer, self.b.binary(Opcode::LLVMMul, index, self.constant(wide, scale)))
            }
        }
    }

    /// A bitcast, which in LLVM neither takes nor gives an address.
    pub(super) fn reinterpret(&self, x: Val, from: Type, to: Type) -> Val {
        let number = |ty: Type| self.ty(ty.with_element(Type::int(self.plan.layout().bits(ty))));
        match (from.is_ptr(), to.is_ptr()) {
            (true, false) => self.b.bitcast(self.b.cast(Opcode::LLVMPtrToInt, x, number(from)), self.ty(to)),
            (false, true) => self.b.cast(Opcode::LLVMIntToPtr, self.b.bitcast(x, number(to)), self.ty(to)),
            _ => self.b.bitcast(x, self.ty(to)),
        }
    }

    /// A copy of the original instruction on new operands, or a call to its vector form.
    pub(super) fn opaque(&self, recipe: &Recipe, opaque: &Opaque, operands: &[Val]) -> Option<Val> {
        let original = self.origin.site(Source(opaque.handle))?.instruction;
        let is_field = original.is(Opcode::LLVMExtractValue) && opaque.name != opaque::name(original);
        let work = if is_field { original.operand(0) } else { original };
        let result = if self.ty(recipe.ty) != original.ty() {
            self.vector_call(recipe, opaque.variants.first()?, work, operands)?
        } else {
            let mut passed = opaque::passed(work).zip(operands);
            if recipe.mask.is_some() || passed.any(|(at, operand)| work.operand(at).ty() != operand.ty()) {
                return None;
            }
            let copy = self.b.copy(work);
            opaque::passed(work).zip(operands).for_each(|(at, &operand)| copy.set_operand(at, operand));
            copy.forget_context();
            copy
        };
        Some(if is_field { self.b.field(result, original.field()) } else { result })
    }

    fn vector_call(&self, recipe: &Recipe, variant: &Variant, call: Val, operands: &[Val]) -> Option<Val> {
        if recipe.flags.contains(Flags::REPLICATE) || recipe.ty.lanes() != Some(variant.lanes) {
            return None;
        }
        let mut arguments: Vec<_> = call.operands().take(call.argument_count() as usize).collect();
        opaque::passed(call).zip(operands).for_each(|(at, &operand)| arguments[at as usize] = operand);
        let result = if variant.name == opaque::name(call) {
            let widen = |ty: Ty| ty.vector(variant.lanes);
            let ty = if call.ty().is_struct() {
                Ty::tuple(call.ty().fields().map(widen))
            } else {
                widen(call.ty())
            };
            self.b.intrinsic(call.intrinsic()?, ty, &arguments)?
        } else {
            if variant.masked {
                arguments.push(self.mask(recipe, recipe.ty)?);
            }
            let function = self.origin.function.sibling(&variant.name)?;
            let fits = function.signature().params().into_iter().eq(arguments.iter().map(|it| it.ty()));
            fits.then(|| self.b.call(function, &arguments))?
        };
        Some(result.with_flags(call.flags()))
    }
}
