//! Shuffles of one or two registers, spelled so that Cranelift finds the one instruction for them.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use vplan::ir::{Op, Recipe};

use super::{Emitter, held_as};

/// For each byte of a result, its position in two registers end to end, if it matters.
type Wanted = [Option<u8>; 16];

type Pattern = [u8; 16];

impl Emitter<'_> {
    pub(super) fn rearrange(&mut self, recipe: &Recipe, operands: &[clif::Value]) -> Option<clif::Value> {
        let (x, y) = (operands[0], *operands.last()?);
        let (held, lanes) = (held_as(recipe.ty)?, recipe.ty.fixed_lanes()?);
        let given = self.plan.ty(recipe.first()).fixed_lanes()?;
        if recipe.ty.is_bool() && given != lanes {
            return match recipe.op {
                Op::Part(half) if given == 2 * lanes => Some(self.widen_half(x, true, half == 1)),
                Op::Concat if lanes == 2 * given && given > 2 => Some(self.ins().snarrow(x, y)),
                Op::Concat if lanes == 2 * given => {
                    let evens = self.shuffle(x, y, low_halves(4).map(Some));
                    Some(self.reinterpret(evens, held))
                }
                _ => None,
            };
        }
        let is_poison = |at: u32| self.plan[recipe.operands[at as usize]].op == Op::Poison;
        let size = held.lane_bits() / 8;
        let wanted = std::array::from_fn(|byte| {
            let lane = Some(byte as u32 / size).filter(|&lane| lane < lanes)?;
            let position = match &recipe.op {
                Op::Shuffle(positions) => positions[lane as usize]?,
                Op::Part(part) => part * lanes + lane,
                _ => lane,
            };
            let (source, lane) = (position / given, position % given);
            (!is_poison(source)).then(|| (source * 16 + lane * size + byte as u32 % size) as u8)
        });
        if wanted.iter().flatten().any(|&byte| byte >= 32) {
            return None;
        }
        let y = *operands.get(1).unwrap_or(&x);
        let shuffled = self.shuffle(x, y, wanted);
        Some(self.reinterpret(shuffled, held))
    }

    /// The result has any vector type.
    fn shuffle(&mut self, x: clif::Value, y: clif::Value, wanted: Wanted) -> clif::Value {
        let uses = |source: u8| wanted.iter().flatten().any(|byte| byte / 16 == source);
        let (x, y) = match (uses(0), uses(1)) {
            (true, true) => (x, y),
            (false, true) => (y, y),
            _ => (x, x),
        };
        let reach = if x == y { 16 } else { 32 };
        let fits = |pattern: &Pattern| {
            wanted
                .iter()
                .zip(pattern)
                .all(|(wanted, byte)| wanted.is_none_or(|at| at % reach == byte % reach))
        };
        if fits(&rotation(0)) {
            return x;
        }
        if let Some(size) = [1, 2].into_iter().find(|&size| fits(&low_halves(size)))
            && self.is_x86
            && (x != y || !self.isa.has_x86_pshufb_lowering())
        {
            return self.pack(x, y, size);
        }
        let by_words = in_words(wanted.map(|byte| Some(byte? % reach)));
        let unpacks = [1, 2, 4, 8].into_iter().flat_map(|size| [unpack(size, 0), unpack(size, 8)]);
        let is_basic = |pattern: &Pattern| {
            pattern.iter().step_by(8).zip([0, 8]).all(|(first, at)| pattern[at + 4] / 16 == first / 16)
        };
        let basic = by_words.filter(is_basic).into_iter().chain(unpacks).find(fits);
        let pattern = match basic {
            Some(pattern) => pattern,
            None if self.is_x86 && !self.isa.has_x86_pshufb_lowering() => {
                return self.by_lanes([x, y], wanted);
            }
            None => (1..16).map(rotation).find(fits).unwrap_or(wanted.map(|byte| byte.unwrap_or(0) % reach)),
        };
        let [x, y] = [x, y].map(|each| self.reinterpret(each, types::I8X16));
        let mask = self.cursor.func.dfg.immediates.push(pattern[..].into());
        self.ins().shuffle(x, y, mask)
    }

    /// The low `size` bytes of each lane of twice that size, by a narrowing that never saturates.
    fn pack(&mut self, x: clif::Value, y: clif::Value, size: u8) -> clif::Value {
        let (wide, low_bits) = if size == 1 { (types::I16X8, 0xff) } else { (types::I32X4, 0xffff) };
        let [x, y] = [x, y].map(|each| {
            let (each, mask) = (self.reinterpret(each, wide), self.int(wide, low_bits));
            self.ins().band(each, mask)
        });
        self.ins().unarrow(x, y)
    }

    /// Moves one lane at a time, where Cranelift would call a library function that few hosts have.
    fn by_lanes(&mut self, sources: [clif::Value; 2], wanted: Wanted) -> clif::Value {
        let (ty, size) = if in_words(wanted).is_some() { (types::I32X4, 4) } else { (types::I8X16, 1) };
        let sources = sources.map(|each| self.reinterpret(each, ty));
        let lanes = (0..).zip(wanted.chunks(size.into()));
        lanes.fold(sources[0], |result, (lane, bytes)| {
            let Some(byte) = bytes.iter().flatten().next() else { return result };
            let moved = self.ins().extractlane(sources[usize::from(byte / 16)], byte % 16 / size);
            self.ins().insertlane(result, moved, lane as u8)
        })
    }
}

/// Sixteen bytes from `first` on.
fn rotation(first: u8) -> Pattern {
    std::array::from_fn(|byte| first + byte as u8)
}

/// Lanes of `size` bytes from each register in turn, from the byte `first` on.
fn unpack(size: u8, first: u8) -> Pattern {
    rotation(0).map(|byte| byte / size % 2 * 16 + first + byte / (2 * size) * size + byte % size)
}

/// The even lanes of `size` bytes.
fn low_halves(size: u8) -> Pattern {
    rotation(0).map(|byte| byte / size * 2 * size + byte % size)
}

/// `wanted` as a shuffle of 32-bit lanes, if it is one. A lane that does not matter repeats its
/// neighbour, so that each half of the result comes from as few registers as it can.
fn in_words(wanted: Wanted) -> Option<Pattern> {
    let word = |lane: usize| wanted[4 * lane..][..4].iter().flatten().next().map(|byte| byte & !3);
    let start = |lane: usize| word(lane).or(word(lane ^ 1)).unwrap_or(0);
    let pattern: Pattern = std::array::from_fn(|byte| start(byte / 4) + byte as u8 % 4);
    wanted.iter().zip(pattern).all(|(wanted, byte)| wanted.is_none_or(|at| at == byte)).then_some(pattern)
}
