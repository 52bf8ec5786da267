//! Switches the function over to the new code, and erases what that replaces.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, Fate};
use crate::host::{Blk, Kind, Opcode, Val};
use crate::import::opaque;

/// The attribute below which the x86 back end splits vectors of 512 bits in two.
const LEGAL_WIDTH: &str = "min-legal-vector-width";

impl Emitter<'_> {
    pub(super) fn commit(&self) {
        let (first, entry) = (self.origin.region[0], self.blocks[self.plan.entry()]);
        let live: FxHashSet<Blk> = self.blocks.values().copied().collect();
        let mut erased = self.erase_markers();
        let last = self.originals.iter().filter(|it| !erased.contains(it) && it.is_terminator());
        let terminators: Vec<_> = last.copied().filter(|last| !last.is(Opcode::LLVMInvoke)).collect();
        for (invoke, operands) in &self.invokes {
            let positions: Vec<_> = opaque::passed(*invoke).collect();
            positions.into_iter().zip(operands).for_each(|(at, &operand)| invoke.set_operand(at, operand));
            // The jump that was emitted after it says where it returns to now.
            let block = invoke.block();
            let to = block.successors().next().expect("it ends in a jump");
            block.terminator().erase(None);
            block.redirect(block.successors().next().expect("an invoke returns"), to);
        }
        for &terminator in &terminators {
            terminator.erase(None);
        }
        erased.extend(terminators);
        self.entering.iter().for_each(|from| from.redirect(first, entry));
        self.connect_exits(&live);
        self.erase_replaced(&live, &erased);

        self.origin.region.iter().filter(|block| !live.contains(block)).for_each(|block| block.erase());
        for pair in self.cfg.order().windows(2) {
            self.blocks[pair[1]].move_after(self.blocks[pair[0]]);
        }
        self.keep_vectors_whole();
    }

    /// Erases the assumptions, which may speak of values that go, and every lifetime marker of a
    /// stack slot that has one in the region, since the new code has none.
    fn erase_markers(&self) -> FxHashSet<Val> {
        let is_lifetime = |call: &Val| call.intrinsic().is_some_and(|name| name.starts_with("lifetime."));
        let mut markers = FxHashSet::default();
        for &original in &self.originals {
            if is_lifetime(&original) && original.operand(0).is_instruction() {
                markers.extend(original.operand(0).users().filter(is_lifetime));
            } else if original.intrinsic() == Some("assume") {
                markers.insert(original);
            }
        }
        markers.iter().for_each(|marker| marker.erase(None));
        markers
    }

    /// Hands the results of each `Return` to the phis after it, and to the uses further on.
    fn connect_exits(&self, live: &FxHashSet<Blk>) {
        for (number, exit) in self.origin.exits.iter().enumerate() {
            for phi in exit.to.phis() {
                let Some(old) = phi.incoming_from(exit.from) else { continue };
                let result = exit.results.iter().position(|&result| result == old);
                phi.remove_incoming(exit.from);
                for (_, block, results) in self.returns.iter().filter(|(taken, ..)| *taken == number) {
                    phi.add_incoming(*block, result.map_or(old, |position| results[position]));
                }
            }
        }
        let old: FxHashSet<_> = self.origin.region.iter().collect();
        let mut seen = FxHashSet::default();
        for &result in self.origin.exits.iter().flat_map(|exit| &exit.results).filter(|&&it| seen.insert(it))
        {
            let given = self.returns.iter().filter_map(|(exit, block, results)| {
                Some((*block, results[self.origin.exits[*exit].results.iter().position(|&it| it == result)?]))
            });
            let (blocks, values): (Vec<_>, Vec<_>) = given.unzip();
            result.rewrite_uses(|at| !live.contains(&at) && !old.contains(&at), &blocks, &values);
        }
    }

    /// Erases each original that is not kept. Those that are kept get the new values.
    fn erase_replaced(&self, live: &FxHashSet<Blk>, erased: &FxHashSet<Val>) {
        let recipes: FxHashMap<_, _> =
            self.origin.values.iter().map(|(ours, &theirs)| (theirs, ours)).collect();
        let entry = self.blocks[self.plan.entry()];
        for &original in self.originals.iter().rev().filter(|original| !erased.contains(original)) {
            let is_live = live.contains(&original.block());
            match recipes.get(&original).filter(|_| self.in_place) {
                Some(&recipe) if self.fate(recipe) == Fate::Kept(original) => {
                    self.forget_local_scopes(original)
                }
                Some(&recipe) => {
                    let new = self.values.get(recipe).copied().filter(|new| new.ty() == original.ty());
                    let name = original.name().to_owned();
                    original.erase(new);
                    new.filter(|new| new.is_instruction() && new.name().is_empty())
                        .inspect(|new| new.set_name(&name));
                }
                None if !self.origin.is_nest && opaque::is_static_alloca(original, self.origin.region[0]) => {
                    self.b.go_to(entry, entry.instructions().next());
                    self.b.move_here(original);
                }
                None if is_live && (!original.is(Opcode::LLVMCall) || opaque::is_marker(original)) => {}
                None => original.erase(None),
            }
        }
    }

    /// A scope holds from one run of its declaration to the next, and a transform may have put more
    /// iterations between those.
    fn forget_local_scopes(&self, kept: Val) {
        for kind in [Kind::AliasScope, Kind::NoAlias] {
            if kept.metadata(kind).is_some_and(|list| self.origin.names_local_scope(list)) {
                kept.set_metadata(kind, None);
            }
        }
    }

    /// The function may use vectors this wide already. Saying so keeps them legal if it is inlined into
    /// one that prefers narrower ones.
    fn keep_vectors_whole(&self) {
        let function = self.origin.function;
        let wanted = self.widest.next_power_of_two().min(self.isa.bits());
        if function
            .attribute(LEGAL_WIDTH)
            .and_then(|bits| bits.parse().ok())
            .is_some_and(|bits: u32| bits < wanted)
        {
            function.set_attribute(LEGAL_WIDTH, &wanted.to_string());
        }
    }
}
