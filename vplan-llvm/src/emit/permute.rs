//! Table lookups, which LLVM has only as each target's own intrinsics.

use vplan::cost::Architecture;
use vplan::ir::{ByteOrder, Lanes, Recipe, Type};

use super::Emitter;
use crate::host::Val;

impl Emitter<'_> {
    pub(super) fn permute(&self, recipe: &Recipe, table: Val, positions: Val) -> Option<Val> {
        let table_ty = self.plan.ty(recipe.first());
        let lane = Type::int(self.plan.layout().bits(recipe.ty));
        let numbers = recipe.ty.with_element(lane);
        let Some(count) = numbers.fixed_lanes() else {
            let positions = self.b.resize(positions, self.ty(numbers), false);
            return self
                .isa
                .has("sve")
                .then(|| self.call("aarch64.sve.tbl", recipe.ty, &[table, positions]))?;
        };
        if count.is_power_of_two() && table_ty.fixed_lanes().is_some() && lane.bits() >= 8 {
            let table = self.reinterpret(table, table_ty, table_ty.with_element(lane));
            let positions = self.b.resize(positions, self.ty(numbers), false);
            let is_little = self.plan.layout().byte_order == ByteOrder::Little;
            let found = match self.isa.is(Architecture::AArch64) && self.isa.has("neon") && is_little {
                true => self.neon_lookup(lane, table, positions),
                false if self.isa.has("simd128") => self.wasm_lookup(lane, table, positions),
                false => self.x86_lookup(lane, table, positions),
            };
            if let Some(found) = found {
                return Some(self.reinterpret(found, numbers, recipe.ty));
            }
        }
        let lanes = (0..count).map(|lane| self.constant(Type::I32, lane.into()));
        Some(lanes.fold(self.ty(recipe.ty).poison(), |result, lane| {
            self.b.insert(result, self.b.extract(table, self.b.extract(positions, lane)), lane)
        }))
    }

    /// Looks up `step` positions at a time.
    fn in_steps(&self, positions: Val, step: u32, lookup: impl Fn(Val) -> Option<Val>) -> Option<Val> {
        let count = positions.ty().length();
        let found = self.by_register([self.pad(positions, count.max(step))], step, |[part]| lookup(part))?;
        Some(self.pad(found, count))
    }

    /// `tbl`, on bytes from up to four registers.
    fn neon_lookup(&self, lane: Type, table: Val, positions: Val) -> Option<Val> {
        let registers =
            Some(table.ty().length().div_ceil(16)).filter(|&count| lane == Type::I8 && count <= 4)?;
        let table = self.pad(table, 16 * registers);
        self.in_steps(positions, 16, |part| {
            let parts = (0..registers).map(|at| self.b.pick(table, 16 * at..16 * (at + 1)));
            let arguments: Vec<_> = parts.chain([part]).collect();
            self.b.intrinsic(&format!("aarch64.neon.tbl{registers}"), part.ty(), &arguments)
        })
    }

    /// `i8x16.swizzle`, on the bytes of one register.
    fn wasm_lookup(&self, lane: Type, table: Val, positions: Val) -> Option<Val> {
        let table = (lane == Type::I8 && table.ty().length() <= 16).then(|| self.pad(table, 16))?;
        self.in_steps(positions, 16, |part| self.b.intrinsic("wasm.swizzle", part.ty(), &[table, part]))
    }

    /// `pshufb` for 16 bytes, and else the narrowest `vperm` that holds the table.
    fn x86_lookup(&self, lane: Type, table: Val, positions: Val) -> Option<Val> {
        let (bits, length) = (lane.bits(), table.ty().length());
        let most = self.isa.x86_bits().min(self.target.vector_bits());
        let register = (positions.ty().length().max(length) * bits).next_power_of_two().max(128).min(most);
        let ty = lane.with_lanes(Lanes::fixed((register / bits).max(1)));
        if bits == 8 && length <= 16 && self.isa.has("ssse3") {
            let name = match register {
                128 => "x86.ssse3.pshuf.b.128",
                256 => "x86.avx2.pshuf.b",
                _ => "x86.avx512.pshuf.b.512",
            };
            let table = self.b.pick(table, (0..register / 8).map(|at| at % 16 % length));
            return self.in_steps(positions, register / 8, |part| self.call(name, ty, &[table, part]));
        }
        let (suffix, extension) = match bits {
            8 => ("qi", "avx512vbmi"),
            16 => ("hi", "avx512bw"),
            32 => ("si", if register <= 256 && length <= 8 { "avx2" } else { "avx512vl" }),
            64 => ("di", "avx512vl"),
            _ => return None,
        };
        let register = if bits >= 32 { register.max(256) } else { register };
        let step = Some(register / bits).filter(|&step| length <= 2 * step && self.isa.has(extension))?;
        let (ty, table) =
            (lane.with_lanes(Lanes::fixed(step)), self.pad(table, length.next_multiple_of(step)));
        self.in_steps(positions, step, |part| match (bits, register) {
            _ if length > step => {
                let suffix = suffix.replace("si", "d").replace("di", "q");
                let (low, high) = (self.b.pick(table, 0..step), self.b.pick(table, step..2 * step));
                self.call(&format!("x86.avx512.vpermi2var.{suffix}.{register}"), ty, &[low, part, high])
            }
            (32, 256) => self.call("x86.avx2.permd", ty, &[table, part]),
            _ => self.call(&format!("x86.avx512.permvar.{suffix}.{register}"), ty, &[table, part]),
        })
    }
}
