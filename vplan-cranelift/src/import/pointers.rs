//! Which of CLIF's integers get the plan's pointer type.
//!
//! A value is a pointer if it reaches an address as the base of additions, through block parameters
//! and selects. Any choice gives a plan with the same meaning, since import converts where the two
//! sides of a use differ; a good choice lets the planner see strides and objects.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value, ValueDef, types};

use crate::Options;
use crate::nest::Flow;

/// No address lies below this, so a smaller constant is an offset.
const LOWEST_ADDRESS: i64 = 1 << 16;

/// How much a value looks like the base of an address.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    #[default]
    Offset,
    LargeConstant,
    Unknown,
    Parameter,
    Certain,
}

pub(crate) struct Pointers {
    likeness: SecondaryMap<Value, Likeness>,
    pointers: EntitySet<Value>,
}

impl Pointers {
    pub(crate) fn infer(func: &Function, flow: &Flow, options: &Options) -> Self {
        let mut this = Self { likeness: SecondaryMap::new(), pointers: EntitySet::new() };
        let (mut addresses, mut comparisons) = (Vec::new(), Vec::new());
        let resolve = |value: Value| func.dfg.resolve_aliases(value);
        for &block in flow.dominators.cfg_rpo() {
            let params = func.dfg.block_params(block);
            if let Some(entry) = flow.entries(func, block).next() {
                for (&param, argument) in params.iter().zip(entry.arguments(func)) {
                    this.likeness[param] = argument.map_or(Likeness::Unknown, |value| this.likeness[value]);
                }
            } else {
                params.iter().for_each(|&param| this.likeness[param] = Likeness::Parameter);
                let declared = options.separate.iter().chain(options.accessible.iter().map(|(at, _)| at));
                for &param in declared.filter_map(|&position| params.get(position)) {
                    this.likeness[param] = Likeness::Certain;
                    addresses.push(param);
                }
            }
            for inst in func.layout.block_insts(block) {
                match func.dfg.insts[inst] {
                    InstructionData::Load { arg, .. } => addresses.push(resolve(arg)),
                    InstructionData::Store { args, .. } => addresses.push(resolve(args[1])),
                    InstructionData::IntCompare { args, .. } => comparisons.push(args.map(resolve)),
                    _ => {}
                }
                for &result in func.dfg.inst_results(inst) {
                    this.likeness[result] = this.rate(func, inst);
                }
            }
        }
        this.mark(func, flow, addresses);
        let ends = comparisons.into_iter().filter(|pair| pair.iter().any(|&value| this.contains(value)));
        let ends = ends.flatten().filter(|&value| this.likeness[value] >= Likeness::Unknown).collect();
        this.mark(func, flow, ends);
        this
    }

    pub(crate) fn contains(&self, value: Value) -> bool {
        self.pointers.contains(value)
    }

    /// The operands of an addition as base and offset.
    pub(crate) fn base_first(&self, [x, y]: [Value; 2]) -> [Value; 2] {
        if self.likeness[y] > self.likeness[x] { [y, x] } else { [x, y] }
    }

    fn rate(&self, func: &Function, inst: Inst) -> Likeness {
        let of =
            |position: usize| self.likeness[func.dfg.resolve_aliases(func.dfg.inst_args(inst)[position])];
        let data = func.dfg.insts[inst];
        match data.opcode() {
            Opcode::Iconst => match data {
                InstructionData::UnaryImm { imm, .. } if imm.bits() >= LOWEST_ADDRESS => {
                    Likeness::LargeConstant
                }
                _ => Likeness::Offset,
            },
            Opcode::Iadd => of(0).max(of(1)),
            Opcode::Isub if of(1) < Likeness::Unknown => of(0),
            Opcode::Select | Opcode::SelectSpectreGuard => of(1).max(of(2)),
            Opcode::StackAddr | Opcode::SymbolValue | Opcode::TlsValue => Likeness::Certain,
            Opcode::Load | Opcode::GetPinnedReg => Likeness::Unknown,
            opcode if opcode.is_call() => Likeness::Unknown,
            _ => Likeness::Offset,
        }
    }

    /// Marks `work` and the bases that its values are computed from.
    fn mark(&mut self, func: &Function, flow: &Flow, mut work: Vec<Value>) {
        let resolve = |value: Value| func.dfg.resolve_aliases(value);
        while let Some(value) = work.pop() {
            if func.dfg.value_type(value) != types::I64 || !self.pointers.insert(value) {
                continue;
            }
            match func.dfg.value_def(value) {
                ValueDef::Param(block, position) => {
                    let edges = flow.edges_to(func, block);
                    work.extend(edges.filter_map(|edge| edge.arguments(func).nth(position)?));
                }
                ValueDef::Result(inst, _) => {
                    match (func.dfg.insts[inst].opcode(), func.dfg.inst_args(inst)) {
                        (Opcode::Iadd, &[x, y]) => work.push(self.base_first([x, y].map(resolve))[0]),
                        (Opcode::Isub, &[x, _]) => work.push(resolve(x)),
                        (Opcode::Select, &[_, x, y]) => work.extend([x, y].map(resolve)),
                        _ => {}
                    }
                }
                ValueDef::Union(..) => {}
            }
        }
    }
}
