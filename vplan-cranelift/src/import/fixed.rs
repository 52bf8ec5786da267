//! Loads that give the same value every time: the base of a heap, and whatever is `readonly`.

use cranelift_codegen::ir::{self as clif, Inst, MemFlagsData};
use vplan::ir::{Emit, Type, Value};

use super::{Importer, LiveIn};
use crate::Heap;

impl Importer<'_> {
    /// If `value` loads the base of a heap that the nest uses, the parameter that stands for it.
    /// The heap's length at the start of the nest is another: it can only grow from there.
    pub(super) fn heap_base(&mut self, value: clif::Value) -> Option<Value> {
        let is_base = |&heap: &Heap| {
            let flags = heap.loads_base(self.func, value)?;
            // A base from before the nest may be stale by now, unless it never changes.
            let is_current = flags.readonly() || (self.look_back == 0 && self.writes_only(heap));
            (is_current && self.uses(heap)).then_some((heap, flags))
        };
        let (heap, flags) = self.subject.heaps.iter().find_map(is_base)?;
        if let Some(&(_, base)) = self.bases.iter().find(|(known, _)| *known == heap) {
            return Some(base);
        }
        let plan = &mut self.out.plan;
        let [base, _] = [(Type::PTR, "heap"), (Type::I64, "length")].map(|(ty, name)| {
            let param = plan.add_param(ty);
            plan.set_value_name(param, name);
            plan.facts_mut(param).noundef = true;
            param
        });
        plan.facts_mut(base).derived = true;
        plan.facts_mut(base).length_param = Some(self.out.live_ins.len() as u32 + 1);
        self.out.live_ins.push(LiveIn::Field { heap, flags, offset: heap.base });
        let flags = MemFlagsData::new().with_notrap();
        self.out.live_ins.push(LiveIn::Field { heap, flags, offset: heap.length });
        self.bases.push((heap, base));
        Some(base)
    }

    fn nest_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        let blocks = self.nest.map_or(&[][..], |(nests, nest)| &nests.all[nest].blocks);
        blocks.iter().flat_map(|&block| self.func.layout.block_insts(block))
    }

    fn is_in(&self, inst: Inst, heap: Heap) -> bool {
        let flags = self.func.dfg.insts[inst].memflags_data(&self.func.dfg);
        flags.is_some_and(|flags| flags.alias_region() == Some(heap.region))
    }

    fn uses(&self, heap: Heap) -> bool {
        self.nest_insts().any(|inst| self.is_in(inst, heap))
    }

    /// Whether the nest changes no memory but that of `heap`.
    fn writes_only(&self, heap: Heap) -> bool {
        self.nest_insts().all(|inst| {
            let opcode = self.func.dfg.insts[inst].opcode();
            !opcode.is_call() && (!opcode.can_store() || self.is_in(inst, heap))
        })
    }

    /// The `readonly` load `inst`, which is one value with each equal load that dominates it. If it
    /// may move and its address is known before the nest, it goes there.
    pub(super) fn readonly_load(&mut self, inst: Inst, result: clif::Value) -> Value {
        let (func, flags) = (self.func, self.memory_flags(inst));
        let data = func.dfg.insts[inst];
        let address = self.value(func.dfg.inst_args(inst)[0]);
        let key = (address, data.load_store_offset(), data.opcode(), self.type_of(result), flags);
        let entry = self.out.plan.entry();
        let is_known_before = self.plan().block_of(address).is_none_or(|block| block == entry);
        let moves = self.nest.is_some() && flags.can_move() && flags.notrap() && is_known_before;
        let dominators = &self.subject.flow.dominators;
        let is_at_hand = |earlier: Inst| moves || dominators.dominates(earlier, inst, &func.layout);
        if let Some(&(_, value)) = self.readonly.get(&key).filter(|&&(earlier, _)| is_at_hand(earlier)) {
            return value;
        }
        let block = self.block;
        self.block = if moves { entry } else { block };
        let value = self.plain_load(inst, result);
        self.block = block;
        self.readonly.insert(key, (inst, value));
        value
    }
}

/// What makes two `readonly` loads equal: the address, offset, opcode, type and flags.
pub(super) type LoadKey = (Value, Option<i32>, clif::Opcode, Type, MemFlagsData);
