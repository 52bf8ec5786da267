//! The edges that leave a nest, and the values that leave with them.

use vplan::ir::analysis::Cfg;
use vplan::ir::{Block, Emit, Op, Operands, Type};

use super::Importer;
use crate::host::Blk;
use crate::origin::Exit;

impl Importer {
    /// The block for `to`, or if that is outside the region, the one for the edge to it.
    pub(super) fn destination(&mut self, from: Blk, to: Blk) -> Block {
        if let Some(&inside) = self.blocks.get(&to) {
            return inside;
        }
        let exits = &mut self.origin.exits;
        let mut from_here =
            exits.iter().zip(&self.exit_blocks).rev().take_while(|(exit, _)| exit.from == from);
        if let Some((_, &block)) = from_here.find(|(exit, _)| exit.to == to) {
            return block;
        }
        exits.push(Exit { from, to, results: Vec::new() });
        *self.exit_blocks.push_mut(self.plan.add_block("exit"))
    }

    /// Returns through each exit what its destination's phis take, and every value that is
    /// defined by then and used further on.
    pub(super) fn complete_exits(&mut self) {
        if !self.origin.is_nest {
            return;
        }
        let instructions = self.origin.sites.iter().map(|site| site.instruction);
        let escaping: Vec<_> = instructions
            .filter(|value| value.use_blocks().any(|at| !self.blocks.contains_key(&at)))
            .collect();
        let cfg = (!escaping.is_empty() && self.origin.region.len() > 1).then(|| Cfg::new(&self.plan));
        for number in 0..self.exit_blocks.len() {
            let (block, Exit { from, to, .. }) = (self.exit_blocks[number], &self.origin.exits[number]);
            let mut results = escaping.clone();
            results.retain(|value| {
                cfg.as_ref().is_none_or(|cfg| cfg.dominates(self.blocks[&value.block()], block))
            });
            for value in to.phis().filter_map(|phi| phi.incoming_from(*from)) {
                if self.is_inside(value) && !results.contains(&value) {
                    results.push(value);
                }
            }
            let operands: Operands = results.iter().map(|value| self.values[value]).collect();
            self.origin.exits[number].results = results;
            self.place = (block, None);
            self.op(Op::Return(number as u32), Type::VOID, &operands);
        }
    }
}
