//! Cuts a function into the loop nests that are imported one by one.

use rustc_hash::FxHashMap;
use vplan::ir::analysis::{Cfg, LoopId, Loops};
use vplan::ir::{Block, BlockMap, Effects, Op, Plan, Recipe, Type};
use vplan::transforms::worth_importing::{FEW_TRIPS, MAX_NEST_SIZE, MAX_SIZE_WITH_CALLS};

use super::transfer::Pieces;
use super::{errno, invoke, opaque};
use crate::host::{Advisor, Blk, Func, Kind, Node, Opcode, Outlook, Val};

/// Blocks that are entered through the first of them.
pub(crate) struct Nest {
    /// In reverse postorder.
    pub(super) blocks: Vec<Blk>,
    pub(super) loops: Vec<FoundLoop>,
    /// An instruction that no vector loop can hold. With one, only that is imported.
    pub(crate) obstacle: Option<Val>,
}

impl Nest {
    /// A block that is in no loop of its own.
    pub(super) fn straight(block: Blk) -> Self {
        Self { blocks: vec![block], loops: Vec::new(), obstacle: None }
    }
}

/// A natural loop.
pub(super) struct FoundLoop {
    /// The header first.
    pub(super) blocks: Vec<Blk>,
    pub(super) latch: Blk,
    pub(super) is_inner: bool,
    /// The other innermost loops in the function.
    pub(super) peers: u32,
    pub(super) outlook: Outlook,
}

impl Nest {
    /// Asks LLVM about the loops that may be vectorized, before any of them is.
    pub(crate) fn survey(nests: &mut [Self], function: Func, advisor: Advisor) {
        let open = nests.iter_mut().filter(|nest| nest.obstacle.is_none());
        let loops: Vec<_> = open.flat_map(|nest| &mut nest.loops).collect();
        let headers: Vec<_> = loops.iter().map(|found| found.blocks[0]).collect();
        for (found, outlook) in loops.into_iter().zip(function.survey(advisor, &headers)) {
            found.outlook = outlook;
        }
    }

    /// Keeps LLVM from unrolling at run time the loops that have room for few iterations. Its own vectorizer
    /// does that for the loops that it takes, so one that stays scalar here would be the slower for it.
    pub(crate) fn keep_short_loops_rolled(&self, function: Func) {
        for found in self.loops.iter().filter(|found| (2..=FEW_TRIPS).contains(&found.outlook.max_trips)) {
            let latch = found.latch.terminator();
            let own = latch.metadata(Kind::Loop).into_iter().flat_map(|id| id.children(function).skip(1));
            let rolled = Node::list(function, Some("llvm.loop.unroll.runtime.disable"), &[]);
            let properties: Vec<_> = own.filter(|&property| property != rolled).chain([rolled]).collect();
            latch.set_metadata(Kind::Loop, Some(Node::loop_id(function, &properties)));
        }
    }
}

/// A function's blocks and edges, as a plan of nothing but terminators.
pub(crate) struct FlowGraph {
    function: Func,
    cfg: Cfg,
    loops: Loops,
    /// How many of those have none within them.
    innermost: u32,
    blocks: BlockMap<Blk>,
}

impl FlowGraph {
    /// Whether some edge goes up the function's list of blocks, as one of every loop must.
    pub(crate) fn may_have_loops(function: Func) -> bool {
        let mut seen = rustc_hash::FxHashSet::default();
        function.blocks().any(|block| seen.insert(block) && block.successors().any(|to| seen.contains(&to)))
    }

    pub(crate) fn new(function: Func) -> Self {
        let mut plan = Plan::new("");
        let mut ours: FxHashMap<Blk, Block> = FxHashMap::default();
        for block in function.blocks() {
            ours.insert(block, if ours.is_empty() { plan.entry() } else { plan.add_block("") });
        }
        let mut blocks = BlockMap::with_capacity(ours.len());
        for block in function.blocks() {
            let mut edges = Recipe::new(Op::Jump, Type::VOID, &[]);
            edges.blocks.extend(block.successors().map(|to| ours[&to]));
            plan.append(ours[&block], edges);
            blocks.insert(ours[&block], block);
        }
        let cfg = Cfg::new(&plan);
        let loops = Loops::new(&cfg);
        let innermost = loops.ids().filter(|&id| loops[id].children.is_empty()).count() as u32;
        Self { function, loops, innermost, cfg, blocks }
    }

    pub(crate) fn has_unreachable_blocks(&self) -> bool {
        self.cfg.order().len() < self.blocks.len()
    }

    /// The function's reachable blocks.
    pub(super) fn whole(&self) -> Nest {
        self.nest(self.cfg.order(), None)
    }

    /// Nests that hold every innermost loop once, each as large as it may be.
    pub(crate) fn nests(&self) -> Vec<Nest> {
        let mut nests = Vec::new();
        let mut work: Vec<_> = self.loops.ids().rev().filter(|&id| self.loops[id].parent.is_none()).collect();
        while let Some(id) = work.pop() {
            let found = &self.loops[id];
            if self.has_only_side_calls(id) {
                nests.push(self.nest(&found.blocks, None));
            } else if found.children.is_empty() {
                nests.push(self.nest(&found.blocks, self.obstacle(id)));
            } else if self.is_small(id) && self.obstacle(id).is_none() && !self.declares_outer_scope(id) {
                nests.push(self.nest(&found.blocks, None));
            } else {
                work.extend(found.children.iter().rev());
            }
        }
        nests
    }

    /// The reachable blocks that none of the `nests` can be emitted for.
    pub(crate) fn outside(&self, nests: &[Nest]) -> Vec<Blk> {
        let inside = nests.iter().filter(|nest| nest.obstacle.is_none()).flat_map(|nest| &nest.blocks);
        let inside: rustc_hash::FxHashSet<_> = inside.collect();
        self.cfg
            .order()
            .iter()
            .map(|&block| self.blocks[block])
            .filter(|block| !inside.contains(block))
            .collect()
    }

    fn nest(&self, blocks: &[Block], obstacle: Option<Val>) -> Nest {
        let theirs = |blocks: &[Block]| blocks.iter().map(|&block| self.blocks[block]).collect();
        let loops = blocks.iter().filter_map(|&block| self.loops.headed_by(block)).map(|id| &self.loops[id]);
        let loops = loops.map(|found| FoundLoop {
            blocks: theirs(&found.blocks),
            latch: self.blocks[found.latches[0]],
            is_inner: found.parent.is_some(),
            peers: self.innermost.saturating_sub(1),
            outlook: Outlook::default(),
        });
        Nest { blocks: theirs(blocks), loops: loops.collect(), obstacle }
    }

    fn instructions(&self, id: LoopId) -> impl Iterator<Item = Val> {
        self.loops[id].blocks.iter().flat_map(|&block| self.blocks[block].instructions())
    }

    fn is_small(&self, id: LoopId) -> bool {
        self.instructions(id).nth(MAX_NEST_SIZE).is_none()
    }

    /// Whether a small loop has calls, and no other obstacle, in blocks that an iteration can avoid.
    /// An inner loop must come first in it, since otherwise that is better imported alone.
    fn has_only_side_calls(&self, id: LoopId) -> bool {
        let found = &self.loops[id];
        let header = self.blocks[found.header];
        let is_work =
            |it: &Val| !it.is(Opcode::LLVMPHI) && !it.is(Opcode::LLVMStore) && !opaque::is_marker(*it);
        let begins_with_inner =
            || found.children.len() == 1 && header.instructions().filter(is_work).count() == 1;
        if found.blocks.len() < 3
            || !(found.children.is_empty() || begins_with_inner())
            || self.instructions(id).nth(MAX_SIZE_WITH_CALLS).is_some()
        {
            return false;
        }
        let region: Vec<_> = found.blocks.iter().map(|&block| self.blocks[block]).collect();
        let mut has_calls = false;
        for (&ours, &block) in found.blocks.iter().zip(&region) {
            let last = block.terminator();
            let invokes = invoke::destinations(last).is_some_and(|[_, unwind]| {
                last.users().next().is_none() && invoke::is_hidden(unwind, &region)
            });
            let mut effects = block.instructions().filter(|&it| has_any_effect(it, self.function)).peekable();
            let calls = invokes || effects.peek().is_some();
            if !(invokes || is_plain(block))
                || block.is_address_taken()
                || effects.any(|it| !it.is(Opcode::LLVMCall))
                || (calls && found.latches.iter().all(|&latch| self.cfg.dominates(ours, latch)))
            {
                return false;
            }
            has_calls |= calls;
        }
        has_calls && self.fixed_entry(id).is_none()
    }

    /// A branch into the loop that emission cannot redirect.
    fn fixed_entry(&self, id: LoopId) -> Option<Val> {
        let header = self.loops[id].header;
        let mut entering = self.cfg.predecessors(header).iter().map(|&from| self.blocks[from].terminator());
        entering.find(|last| last.is(Opcode::LLVMIndirectBr) || last.is(Opcode::LLVMCallBr))
    }

    /// A terminator that a plan cannot express or emission cannot redirect, or else a call, a
    /// volatile access or the like.
    fn obstacle(&self, id: LoopId) -> Option<Val> {
        let mut blocks = self.loops[id].blocks.iter().map(|&block| self.blocks[block]);
        self.fixed_entry(id)
            .or_else(|| {
                blocks.find(|&block| !is_plain(block) || block.is_address_taken()).map(Blk::terminator)
            })
            .or_else(|| self.instructions(id).find(|&instruction| has_any_effect(instruction, self.function)))
    }

    /// Whether the nest declares an alias scope outside its innermost loops. Imported alone, those
    /// loops can rely on it.
    fn declares_outer_scope(&self, id: LoopId) -> bool {
        let is_outer =
            |block| self.loops.innermost(block).is_some_and(|id| !self.loops[id].children.is_empty());
        let outer = self.loops[id].blocks.iter().filter(|&&block| is_outer(block));
        outer.flat_map(|&block| self.blocks[block].instructions()).any(opaque::declares_scope)
    }
}

/// Whether a plan can express the block's terminator.
pub(super) fn is_plain(block: Blk) -> bool {
    let last = block.terminator();
    match last.opcode() {
        Some(Opcode::LLVMSwitch) => last.operand(0).ty().int_bits() <= 64,
        opcode => matches!(opcode, Some(Opcode::LLVMBr | Opcode::LLVMRet | Opcode::LLVMUnreachable)),
    }
}

fn has_any_effect(instruction: Val, function: Func) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMLoad | LLVMStore) => !instruction.is_simple(),
        Some(LLVMCall) if opaque::is_marker(instruction) || Pieces::of(instruction).is_some() => false,
        Some(LLVMCall) => {
            opaque::effects(instruction) == Effects::Any && !errno::is_reporting_root(instruction, function)
        }
        opcode => {
            matches!(opcode, Some(LLVMAlloca | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMVAArg))
        }
    }
}
