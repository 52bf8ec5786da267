//! Spares the import of a sandbox's loops that the planner would refuse at sight, as it would most.
//!
//! Nothing here makes a loop legal. `vplan explain` imports these loops all the same.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value};
use cranelift_codegen::loop_analysis::{Loop, LoopAnalysis};
use vplan::Remark;
use vplan::ir::{Reason, Source};

use crate::nest::{Flow, block_of};

/// How far an address is followed to a load.
const MAX_ADDRESS_DEPTH: u32 = 5;

/// An instruction that keeps its loop scalar.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Obstacle {
    reason: Reason,
    inst: Inst,
}

impl Obstacle {
    pub(crate) fn remark(self, func: &Function) -> Remark {
        let mut remark = Remark::from(self.reason);
        remark.recipe = Some(func.dfg.display_inst(self.inst).to_string());
        remark.source = Some(Source(self.inst.as_u32()));
        remark
    }
}

/// For each loop with accesses that may trap, an obstacle in its own blocks: a call that is not cold,
/// or an address that comes from a word that the loop loads.
pub(crate) fn find(
    func: &Function,
    flow: &Flow,
    loops: &LoopAnalysis,
) -> SecondaryMap<Loop, Option<Obstacle>> {
    let (mut obstacles, mut sandboxed) = (SecondaryMap::<Loop, Option<Obstacle>>::new(), EntitySet::new());
    for block in func.layout.blocks() {
        let Some(own) = loops.innermost_loop(block) else { continue };
        for inst in func.layout.block_insts(block) {
            if obstacles[own].is_some() && sandboxed.contains(own) {
                break;
            }
            let reason = if let Some(address) = trapping_address(func, inst) {
                sandboxed.insert(own);
                Search { func, flow, loops, own }
                    .is_chased(address, MAX_ADDRESS_DEPTH)
                    .then_some(Reason::MayTrap)
            } else {
                // A check for fuel passes nothing but the context.
                let is_call = func.dfg.insts[inst].opcode().is_call() && func.dfg.inst_args(inst).len() > 1;
                (is_call && !func.layout.is_cold(block)).then_some(Reason::OpaqueEffects)
            };
            obstacles[own] = obstacles[own].or(reason.map(|reason| Obstacle { reason, inst }));
        }
    }
    loops.loops().filter(|&each| !sandboxed.contains(each)).for_each(|each| obstacles[each] = None);
    obstacles
}

fn trapping_address(func: &Function, inst: Inst) -> Option<Value> {
    let data = &func.dfg.insts[inst];
    let (InstructionData::Load { arg: address, .. } | InstructionData::Store { args: [_, address], .. }) =
        *data
    else {
        return None;
    };
    data.memflags_data(&func.dfg)?.trap_code().map(|_| address)
}

struct Search<'a> {
    func: &'a Function,
    flow: &'a Flow,
    loops: &'a LoopAnalysis,
    own: Loop,
}

impl Search<'_> {
    /// Whether `value` moves with a whole word that the loop loads, by a load that may trap.
    fn is_chased(&self, value: Value, depth: u32) -> bool {
        let (func, dfg) = (self.func, &self.func.dfg);
        let value = dfg.resolve_aliases(value);
        let is_inside = |&block: &_| depth > 0 && self.loops.innermost_loop(block) == Some(self.own);
        let Some(block) = block_of(func, value).filter(is_inside) else { return false };
        let chased = |part: Value| self.is_chased(part, depth - 1);
        let Some(inst) = dfg.value_def(value).inst() else {
            let position = dfg.value_def(value).num();
            let mut edges = self.flow.edges_to(func, block).take(2);
            return edges.any(|edge| edge.arguments(func).nth(position).flatten().is_some_and(chased));
        };
        match dfg.insts[inst].opcode() {
            Opcode::Load => trapping_address(func, inst).is_some() && dfg.value_type(value).bits() >= 32,
            Opcode::Iadd | Opcode::Ishl | Opcode::Imul | Opcode::Uextend => {
                dfg.inst_args(inst).iter().copied().any(chased)
            }
            _ => false,
        }
    }
}
