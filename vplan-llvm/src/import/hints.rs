//! Loop metadata and branch weights, as hints.

use vplan::ir::{Effects, Hints, Lanes};

use super::nests::FoundLoop;
use super::{Importer, opaque};
use crate::host::{Kind, Node, Opcode, Val};

impl Importer {
    pub(super) fn import_hints(&mut self, found: &FoundLoop) {
        let (function, latch) = (self.origin.function, found.latch.terminator());
        let properties: Vec<_> =
            latch.metadata(Kind::Loop).iter().flat_map(|id| id.children(function).skip(1)).collect();
        let mut hints = Hints::default();
        hints.expected_trips = self.expected_trips(found);
        hints.inner = found.is_inner;
        self.read_properties(found, &properties, &mut hints);

        let source = self.add_site(latch);
        let start = properties.iter().copied().find(|property| property.is_location());
        let site = &mut self.origin.sites[source.0 as usize];
        site.location = start.or(site.location);
        hints.source = Some(source);
        *self.plan.hints_mut(self.blocks[&found.blocks[0]]) = hints;
    }

    fn read_properties(&self, found: &FoundLoop, properties: &[Node], hints: &mut Hints) {
        let (mut width, mut scalable, mut only_if_forced) = (None, false, false);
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
                "vectorize.scalable.enable" => scalable = number != Some(0),
                "interleave.count" => hints.interleave = number.filter(|&count| count > 0),
                "unroll.disable" => hints.interleave = hints.interleave.or(Some(1)),
                "isvectorized" => hints.vectorized = number != Some(0),
                "disable_nonforced" => only_if_forced = true,
                "estimated_trip_count" => hints.expected_trips = number.filter(|&trips| trips > 0),
                "parallel_accesses" => hints.independent |= self.is_parallel(found, values),
                _ => {}
            }
        }
        match width {
            Some(1) if !scalable => (hints.disable, hints.force) = (true, false),
            _ => hints.width = width.map(if scalable { Lanes::scalable } else { Lanes::fixed }),
        }
        hints.disable |= only_if_forced && !hints.force;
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
            _ => access.effects(true) == Effects::Any,
        };
        if may_write_stack {
            access.set_metadata(Kind::AccessGroup, None);
        }
    }

    /// What the weights on a latch that is an exit too say of the number of iterations.
    fn expected_trips(&self, found: &FoundLoop) -> Option<u32> {
        let latch = Some(found.latch.terminator()).filter(|latch| latch.is(Opcode::LLVMBr))?;
        let operands = latch.metadata(Kind::Profile)?.operands(self.origin.function);
        let weight = |leaves: bool| {
            let mut edges = found.latch.successors().zip(operands.iter().copied().filter_map(small_number));
            let is_wanted = |to| if leaves { !found.blocks.contains(&to) } else { to == found.blocks[0] };
            edges.find(|&(to, _)| is_wanted(to)).map(|(_, weight)| u64::from(weight))
        };
        let (back, out) = (weight(false)?, weight(true)?);
        ((back + out / 2).checked_div(out)? + 1).try_into().ok()
    }
}

fn small_number(value: Val) -> Option<u32> {
    (1..=64).contains(&value.ty().int_bits()).then(|| value.bits()?.try_into().ok())?
}
