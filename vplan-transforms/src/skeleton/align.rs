//! Begins a long run with the few iterations that bring its stores to the start of a register.
//!
//! ```text
//! guard ──► test, vf lanes, middle    =>    guard ──► test, one lane, middle ──► test, vf lanes, middle
//! ```
//!
//! `malloc` aligns to 16 bytes, and then every other vector of 32 straddles two lines of the cache. The
//! other arrays mostly lie as the stored one does, so they gain too. The peeled loop is a copy, which hands
//! over as an epilogue does: any number of iterations is right for it that leaves some to the main loop.

use vplan_core::{Binary, Builder, Cast, Emit, Lanes, Op, Plan, Predicate, Type, Unary, Value};

use super::copy::redirect;
use super::{VectorLoop, is_header_mask};
use crate::pattern::{Pattern, any, is, ptr_add};
use crate::{Context, Pass};

/// The pass that runs first in the skeleton, where the cost model asks for it.
pub const ALIGN_STORES: Pass = Pass::new(
    "align-stores",
    "peels the iterations of a long run that come before an aligned store",
    |plan, context| {
        for main in VectorLoop::all(plan) {
            main.align_stores(plan, context);
        }
    },
);

impl VectorLoop {
    fn align_stores(&self, plan: &mut Plan, context: &Context<'_>) -> Option<()> {
        let (register, blocks) = (u64::from(context.target.vector_bits() / 8), self.blocks(plan));
        let (base, size) = plan.recipes(self.header).find_map(|store| self.stream(plan, store))?;
        let is_ready = plan.block_of(base).is_none_or(|block| !blocks.contains(&block));
        (is_ready && size < register && plan.successors(self.guard).contains(&self.test)).then_some(())?;

        let (peeled, own) = self.copy(plan, &blocks, Lanes::fixed(1), "peeled.");
        redirect(plan, &[self.guard], self.test, peeled.test);
        redirect(plan, &own, self.next, self.test);

        let (left, first) = (plan[peeled.is_enough].first(), plan.phis(peeled.test).next()?);
        let word = Type::int(plan.layout().pointer_bits);
        let b = &mut Builder::before(plan, peeled.is_enough);
        let address = b.ptr_add(base, first, size);
        let address = b.cast(Cast::PtrToInt, address, word);
        let address = b.unary(Unary::Freeze, address);
        let (zero, address) = (b.int(Type::I64, 0), b.resize(address, Type::I64, false));
        let ahead = b.binary(Binary::Sub, zero, address);
        let ahead = b.binary_int(Binary::And, ahead, register as i64 - 1);
        let count = b.binary_int(Binary::LShr, ahead, size.ilog2().into());
        let least = u64::from(context.min_aligned_bytes).max(2 * register) / size;
        let is_long = b.compare_int(Predicate::Uge, left, least as i64);
        let is_skewed = b.compare(Predicate::Ne, count, zero);
        let (pays, rest) = (b.binary(Binary::And, is_long, is_skewed), b.binary(Binary::Sub, left, count));
        plan.replace_all_uses(peeled.is_enough, pays);
        plan.replace_all_uses(peeled.rest, rest);
        Some(())
    }

    /// If `store` fills an array from the start with no gap: that array, and the bytes for each iteration.
    fn stream(&self, plan: &Plan, store: Value) -> Option<(Value, u64)> {
        let recipe = &plan[store];
        let data = plan.ty(recipe.stored().filter(|_| recipe.op == Op::Store)?);
        let (base, _, size) = ptr_add(any, is(self.index)).of(plan, recipe.address())?;
        let bytes = data.lanes()?.ratio(self.lanes)? * plan.layout().bytes(data.element());
        let is_certain = recipe.mask.is_none_or(|mask| is_header_mask(plan, mask));
        (is_certain && size == u64::from(bytes) && size.is_power_of_two()).then_some((base, size))
    }
}
