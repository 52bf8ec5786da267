//! Prices a shuffle whose positions are known, a register of its result at a time.

use smallvec::SmallVec;
use vplan_core::{Recipe, Value};

use super::Pricer;
use crate::count::{Count, Per, Shape};
use crate::machine::Class;

impl Pricer<'_> {
    pub(super) fn known_shuffle(&mut self, value: Value, positions: &[Option<u32>], recipe: &Recipe) {
        let (shape, register_bits) = (self.shape(value), self.setting.target.vector_bits());
        let each = self.plan.ty(recipe.first()).fixed_lanes().unwrap_or(1);
        let (register, block) = ((register_bits / shape.bits).max(1), (128 / shape.bits).max(1));
        for (nth, piece) in positions.chunks(register as usize).enumerate() {
            // Each lane with the register that it comes from, and its place there.
            let source = |at: u32| ((at / each, at % each / register), at % each % register);
            let moves = || (0..).zip(piece).filter_map(|(lane, &at)| Some((lane, source(at?))));
            let mut sources: SmallVec<[(u32, u32); 4]> = moves().map(|(_, (from, _))| from).collect();
            sources.sort_unstable();
            sources.dedup();
            let merges = sources.len().saturating_sub(1) as f32;
            let crosses = moves().any(|(lane, (_, at))| at / block != lane / block);
            // Zips take a run of lanes from each source.
            let zips = sources.iter().all(|&own| {
                let taken = || moves().filter(move |&(_, (from, _))| from == own);
                let mut steps = taken().zip(taken().skip(1));
                steps.all(|((a, (_, here)), (b, (_, there)))| a / block != b / block || there == here + 1)
            });
            let (class, bits, times) = match () {
                _ if moves().all(|(lane, (_, at))| at == lane) => (Class::Logic, shape.bits, merges),
                _ if moves().all(|(lane, (_, at))| at % block == lane % block) && zips => {
                    (Class::Shuffle, 64, merges.max(1.0))
                }
                _ if !crosses && zips => (Class::ShuffleNarrow, shape.bits, merges.max(1.0)),
                _ if !crosses && register_bits > 128 => {
                    (Class::ShuffleNarrow, shape.bits, 1.0 + 1.5 * merges)
                }
                _ if merges == 0.0 => (Class::Shuffle, shape.bits, 1.0),
                _ => (Class::ShuffleTwo, shape.bits, merges),
            };
            self.alongside(nth, class, Shape { bits, ..shape }, times);
        }
    }

    /// Parts that do not fill a register are moved into one.
    pub(super) fn concatenation(&mut self, value: Value, recipe: &Recipe) {
        let (shape, parts) = (self.shape(value), recipe.operands.len() as u32);
        let Some(count) = recipe.ty.fixed_lanes() else { return };
        let registers = (count * shape.bits).div_ceil(self.setting.target.vector_bits());
        self.alongside(0, Class::ShuffleNarrow, shape, parts.saturating_sub(registers) as f32);
    }

    /// Adds the `nth` of some instructions that do not wait for each other.
    fn alongside(&mut self, nth: usize, class: Class, shape: Shape, times: f32) {
        let (timing, count) = (self.vector(class, shape.bits), Count::new(Per::Iteration, shape));
        if nth == 0 { self.run(timing, count, times) } else { self.spend(timing, count, times) }
    }
}
