//! Makes each long stretch of straight-line code outside the nests a block of its own.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder};
use vplan::transforms::worth_importing::LEAST_BLOCK;

use crate::nest::{Flow, Nests};
use crate::opcodes::is_lane;

/// A copy of `func` with those blocks, unless it has no such stretch.
pub(crate) fn isolate(func: &Function) -> Option<(Function, Vec<Block>)> {
    let mut stretches: Vec<_> = func.layout.blocks().flat_map(|block| stretches(func, block)).collect();
    if !stretches.is_empty() {
        let flow = Flow::new(func);
        let nests = Nests::find(func, &flow);
        stretches
            .retain(|&(block, _)| nests.of_block[block].is_none() && flow.dominators.is_reachable(block));
    }
    let mut copy = (!stretches.is_empty()).then(|| func.clone())?;
    let blocks = stretches.into_iter().map(|(_, [first, last])| {
        let after = copy.layout.next_inst(last).expect("a terminator follows");
        split(&mut copy, after);
        split(&mut copy, first)
    });
    let blocks = blocks.collect();
    Some((copy, blocks))
}

/// The first and the last instruction of each stretch of `block` that is worth a plan.
fn stretches(func: &Function, block: Block) -> Vec<(Block, [Inst; 2])> {
    let (dfg, (least, accesses)) = (&func.dfg, LEAST_BLOCK);
    // In a sandbox there are hardly any such accesses, and so this is all the work.
    let is_free =
        |&inst: &Inst| dfg.insts[inst].memflags_data(dfg).is_some_and(|it| it.notrap() && !it.can_move());
    if func.layout.block_insts(block).filter(is_free).nth(1).is_none() {
        return Vec::new();
    }
    let is_access = |inst: &&Inst| dfg.insts[**inst].memflags_data(dfg).is_some();
    let ends_stretch = |&inst: &Inst| {
        let opcode = dfg.insts[inst].opcode();
        let mut values = dfg.inst_args(inst).iter().chain(dfg.inst_results(inst));
        opcode.is_terminator()
            || opcode.is_call()
            || opcode.other_side_effects()
            || opcode.can_trap()
            || dfg.insts[inst].memflags_data(dfg).is_some_and(|flags| flags.trap_code().is_some())
            || dfg.inst_results(inst).len() > 1
            || !values.all(|&value| is_lane(dfg.value_type(value)))
    };
    let insts: Vec<Inst> = func.layout.block_insts(block).collect();
    let is_long = |each: &&[Inst]| each.len() >= least && each.iter().filter(is_access).count() >= accesses;
    insts.split(ends_stretch).filter(is_long).map(|each| (block, [each[0], each[each.len() - 1]])).collect()
}

/// Moves `first` and all after it to a new block, which its old one then jumps to.
fn split(func: &mut Function, first: Inst) -> Block {
    let (old, new) = (func.layout.inst_block(first).expect("it is placed"), func.dfg.make_block());
    func.layout.split_block(new, first);
    FuncCursor::new(func).at_bottom(old).ins().jump(new, &[]);
    new
}
