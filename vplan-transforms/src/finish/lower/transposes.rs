//! Takes long records apart, and puts them together, by zips within each 128 bits and one move of those
//! blocks for each register. A machine like AVX2 has no other shuffle of two registers in one instruction.
//!
//! ```text
//! [a0 b0 c0 d0]          [a0 a2 b0 b2]          [a0 a1 a2 a3]
//! [a1 b1 c1 d1]   zip    [c0 c2 d0 d2]   zip    [b0 b1 b2 b3]
//! [a2 b2 c2 d2]   =>     [a1 a3 b1 b3]   =>     [c0 c1 c2 c3]
//! [a3 b3 c3 d3]          [c1 c3 d1 d3]          [d0 d1 d2 d3]
//! ```
//!
//! Number the lanes of `f` blocks of `n` lanes from 0. A round of zips doubles each number modulo `f * n - 1`.
//! So `log2(n)` rounds take `record * f + field` to `field * n + record`, and `log2(f)` rounds take it back.

use vplan_core::{Emit, Op, Recipe, Target, Value};

use crate::copy::Out;
use crate::lanes::{self, Positions};

const BLOCK_BITS: u32 = 128;

/// The lanes in a block and in the registers that are zipped, if each field of `length` lanes fills some.
fn sizes(recipe: &Recipe, fields: u32, length: u32, target: &dyn Target) -> Option<(u32, u32)> {
    let bits = target.zips_records(fields, recipe.ty).then(|| recipe.ty.bits())?;
    let (block, register) = (BLOCK_BITS / bits, length.min(target.vector_bits() / bits));
    (length.is_power_of_two() && length >= block).then_some((block, register))
}

/// The register `at` after so many `rounds` of zips. Its siblings share most of the work.
fn zipped(out: &mut Out<'_>, registers: &[Value], block: u32, rounds: u32, at: usize) -> Value {
    let Some(fewer) = rounds.checked_sub(1) else { return registers[at] };
    let [x, y] = [0, registers.len() / 2].map(|half| zipped(out, registers, block, fewer, half + at / 2));
    zip(out, [x, y], block, at)
}

/// The low halves of the blocks of a `pair` if `at` is even, and else the high ones, lane about.
fn zip(out: &mut Out<'_>, [x, y]: [Value; 2], block: u32, at: usize) -> Value {
    let (length, half) = (lanes::length(out.plan(), x), at as u32 % 2 * block / 2);
    let position = |lane: u32| Some(lane - lane % block + half + lane % block / 2 + lane % 2 * length);
    out.shuffle(x, y, &(0..length).map(position).collect::<Positions>())
}

pub(super) fn deinterleave(
    recipe: &Recipe,
    field: u32,
    target: &dyn Target,
    out: &mut Out<'_>,
) -> Option<Value> {
    let (records, length) = (recipe.first(), recipe.ty.fixed_lanes()?);
    let fields = lanes::length(out.plan(), records) / length;
    // The host has a better way with pairs.
    let (block, register) = sizes(recipe, fields, length, target).filter(|_| fields > 2)?;
    let mut parts = Vec::new();
    for first in (0..length).step_by(register as usize) {
        // Each block of a register works on records of its own.
        let position =
            |at, lane: u32| Some((first + lane - lane % block) * fields + at * block + lane % block);
        let registers: Vec<Value> =
            (0..fields).map(|at| lanes::pick(out, records, register, |lane| position(at, lane))).collect();
        parts.push(zipped(out, &registers, block, block.ilog2(), field as usize));
    }
    Some(joined(out, &parts, recipe))
}

pub(super) fn interleave(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (fields, length) = (recipe.operands.len(), out.ty(recipe.first()).fixed_lanes()?);
    // A field beside itself or a constant is one extension.
    let is_extension = matches!(recipe.operands[..], [x, y] if x == y || [x, y].iter().any(|&it| out.plan()[it].op.is_constant()));
    let (block, register) = sizes(recipe, fields as u32, length, target).filter(|_| !is_extension)?;
    let mut parts = Vec::new();
    for first in (0..length).step_by(register as usize) {
        let part = |&field: &Value| lanes::pick(out, field, register, |lane| Some(first + lane));
        let mut registers: Vec<Value> = recipe.operands.iter().map(part).collect();
        for _ in 0..fields.ilog2() {
            registers = (0..fields).map(|at| zipped(out, &registers, block, 1, at)).collect();
        }
        let blocks =
            (0..register / block).flat_map(|nth| registers.iter().map(move |&from| (from, nth * block)));
        let all: Vec<_> =
            blocks.flat_map(|(from, at)| (at..at + block).map(move |lane| Some((from, lane)))).collect();
        let element = recipe.ty.element();
        parts.extend(all.chunks(register as usize).map(|part| lanes::assemble(out, element, part.to_vec())));
    }
    Some(joined(out, &parts, recipe))
}

fn joined(out: &mut Out<'_>, parts: &[Value], recipe: &Recipe) -> Value {
    if let [only] = *parts { only } else { out.op(Op::Concat, recipe.ty, parts) }
}
