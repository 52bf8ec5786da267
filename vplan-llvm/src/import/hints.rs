//! Loop metadata and branch weights, as hints.

use vplan::ir::{Effects, Hints, Lanes};
use vplan::transforms::worth_importing::{MAX_TELLING_TRIPS, SELDOM};

use super::nests::{FoundLoop, Nest};
use super::transfer::Pieces;
use super::{Importer, opaque, simd};
use crate::host::{Blk, Kind, Node, Opcode, Val};

impl Importer {
    pub(super) fn import_hints(&mut self, found: &FoundLoop) {
        let (function, latch) = (self.origin.function, found.latch.terminator());
        let properties: Vec<_> =
            latch.metadata(Kind::Loop).iter().flat_map(|id| id.children(function).skip(1)).collect();
        let mut hints = Hints::default();
        hints.expected_trips = self.expected_trips(found);
        (hints.inner, hints.peers) = (found.is_inner, found.peers);
        hints.cold = found.outlook.is_cold;
        hints.max_trips =
            Some(found.outlook.max_trips).filter(|trips| (1..=MAX_TELLING_TRIPS).contains(trips));
        let may_be_simd = self.read_properties(found, &properties, &mut hints);
        let blocks: Option<Vec<_>> =
            found.blocks.iter().map(|block| self.blocks.get(block).copied()).collect();
        if let Some(blocks) = blocks.filter(|_| may_be_simd) {
            simd::reorder_reductions(&mut self.plan, &blocks);
        }

        let source = self.add_site(latch);
        let start = properties.iter().copied().find(|property| property.is_location());
        let site = &mut self.origin.sites[source.0 as usize];
        site.location = start.or(site.location);
        hints.source = Some(source);
        *self.plan.hints_mut(self.blocks[&found.blocks[0]]) = hints;
    }

    /// Fills in `hints`, and says whether the properties may be those of `omp simd`. That gives parallel
    /// accesses, as `assume_safety` does, or with `safelen` a width that is not said to be fixed.
    fn read_properties(&self, found: &FoundLoop, properties: &[Node], hints: &mut Hints) -> bool {
        let (mut width, mut scalable, mut only_if_forced, mut names_groups) = (None, None, false, false);
        for property in properties.iter().filter(|property| !property.is_location()) {
            let operands = property.operands(self.origin.function);
            let Some((name, values)) = operands.split_first() else { continue };
            let number = values.first().and_then(|value| small_number(*value));
            match name.as_text().strip_prefix("llvm.loop.").unwrap_or_default() {
                "vectorize.enable" if number == Some(0) => hints.disable = true,
                "vectorize.enable" => hints.force = true,
                "vectorize.width" => {
                    width = number.filter(|width| width.is_power_of_two() && *width <= Lanes::MAX)
                }
                "vectorize.scalable.enable" => scalable = Some(number != Some(0)),
                "interleave.count" => hints.interleave = number.filter(|&count| count > 0),
                "unroll.disable" => hints.interleave = hints.interleave.or(Some(1)),
                "isvectorized" => hints.vectorized = number != Some(0),
                "disable_nonforced" => only_if_forced = true,
                "estimated_trip_count" => hints.expected_trips = number.filter(|&trips| trips > 0),
                "parallel_accesses" => {
                    names_groups = true;
                    hints.independent |= self.is_parallel(found, values);
                }
                _ => {}
            }
        }
        let has_bare_width = width.is_some() && scalable.is_none();
        let scalable = scalable == Some(true);
        match width {
            Some(1) if !scalable => (hints.disable, hints.force) = (true, false),
            _ => hints.width = width.map(if scalable { Lanes::scalable } else { Lanes::fixed }),
        }
        hints.disable |= only_if_forced && !hints.force;
        hints.force && (names_groups || has_bare_width)
    }

    /// Whether every access in the loop is in one of `groups`.
    fn is_parallel(&self, found: &FoundLoop, groups: &[Val]) -> bool {
        let is_listed = |group: Node| groups.iter().any(|listed| listed.as_node() == Some(group));
        let is_covered = |access: Val| {
            let own = access.metadata(Kind::AccessGroup);
            own.is_some_and(|own| is_listed(own) || own.children(self.origin.function).any(is_listed))
        };
        let instructions = found.blocks.iter().flat_map(|block| block.instructions());
        let accesses: Vec<_> =
            instructions.filter(|&instruction| opaque::touches_memory(instruction)).collect();
        accesses.iter().for_each(|&access| self.ungroup_if_private(access));
        accesses.into_iter().all(is_covered)
    }

    /// Takes a write that may go to the stack out of its access groups.
    ///
    /// To the source, a local array or the private copy of a reduction is a new one in each iteration or
    /// lane. In the IR it is one stack slot, and clang calls its accesses parallel all the same. The false
    /// promise goes from the IR itself, since LLVM's vectorizer takes a loop with a pragma that vplan leaves.
    fn ungroup_if_private(&self, access: Val) {
        let may_write_stack = match access.opcode() {
            Some(Opcode::LLVMStore) => access.operand(1).may_point_to_stack(self.origin.function),
            _ if Pieces::of(access).is_some() => access.operand(0).may_point_to_stack(self.origin.function),
            _ => access.effects(true) == Effects::Any,
        };
        if may_write_stack {
            access.set_metadata(Kind::AccessGroup, None);
        }
    }

    /// What the weights on a loop's exits say of its number of iterations. They say nothing unless every
    /// exit has some: `likely(p < end)` does not tell when a search will find its match.
    fn expected_trips(&self, found: &FoundLoop) -> Option<u32> {
        let leaves = |to: &Blk| !found.blocks.contains(to);
        let chance = |&block: &Blk| {
            let edges = self.weighted_edges(block);
            let total: u64 = edges.iter().map(|&(_, weight)| weight).sum();
            let out: u64 = edges.iter().filter(|(to, _)| leaves(to)).map(|&(_, weight)| weight).sum();
            (total > 0).then(|| out as f64 / total as f64)
        };
        let exiting = found.blocks.iter().filter(|block| block.successors().any(|to| leaves(&to)));
        let chance: f64 = exiting.map(chance).sum::<Option<_>>()?;
        (chance > 0.0).then(|| chance.recip().round().max(1.0) as u32)
    }

    /// Marks the blocks within loops to which a branch seldom goes.
    pub(super) fn mark_cold_arms(&mut self, nest: &Nest) {
        for &from in &nest.blocks {
            let edges = self.weighted_edges(from);
            let total: u64 = edges.iter().map(|&(_, weight)| weight).sum();
            for (to, _) in edges.into_iter().filter(|&(_, weight)| weight * SELDOM < total) {
                let mut around = nest.loops.iter().filter(|found| found.blocks.contains(&from)).peekable();
                let stays = around.peek().is_some() && around.all(|found| found.blocks.contains(&to));
                if stays && to.predecessors().count() == 1 {
                    self.plan.hints_mut(self.blocks[&to]).cold = true;
                }
            }
        }
    }

    /// Each successor of `block` with its weight, or none if there are no weights.
    fn weighted_edges(&self, block: Blk) -> Vec<(Blk, u64)> {
        let Some(weights) = block.terminator().metadata(Kind::Profile) else { return Vec::new() };
        let weights = weights.operands(self.origin.function).into_iter().filter_map(small_number);
        block.successors().zip(weights.map(u64::from)).collect()
    }
}

fn small_number(value: Val) -> Option<u32> {
    (1..=64).contains(&value.ty().int_bits()).then(|| value.bits()?.try_into().ok())?
}
