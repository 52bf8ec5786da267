//! CLIF to plans: blocks, edges and the values that cross a nest's boundary.

mod fixed;
mod instructions;
mod memory;
mod overflow;
mod pointers;
mod traps;

use cranelift_codegen::ir::{self as clif, Function, InstructionData, MemFlagsData, Opcode, ValueDef};
use rustc_hash::FxHashMap;
use vplan::ir::{Block, Cast, Effects, Emit, Op, Plan, Predicate, Recipe, Source, Type, Value};

pub(crate) use memory::Handles;
pub(crate) use overflow::checked_operation;
pub(crate) use pointers::Pointers;

use self::fixed::LoadKey;
use crate::nest::{Edge, Flow, Nests, block_of, edges_from, nest_name};
use crate::opcodes::plan_type;
use crate::options::Extent;
use crate::{Heap, Options};

/// How many instructions before a nest are followed to see what its addresses and bounds are made of.
const MAX_LOOK_BACK: u32 = 8;

/// A function with all that import reads about it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) func: &'a Function,
    pub(crate) flow: &'a Flow,
    pub(crate) pointers: &'a Pointers,
    pub(crate) heaps: &'a [Heap],
    pub(crate) options: &'a Options,
}

/// What a parameter of a plan stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LiveIn {
    Value(clif::Value),
    /// The base or the length of a heap, to be loaded just before the nest.
    Field {
        heap: Heap,
        flags: MemFlagsData,
        offset: i32,
    },
}

/// A plan, and what its parameters, exits and handles stand for.
pub(crate) struct Imported {
    pub(crate) plan: Plan,
    pub(crate) live_ins: Vec<LiveIn>,
    pub(crate) exits: Vec<Edge>,
    pub(crate) handles: Handles,
}

impl Subject<'_> {
    /// The whole function as a plan.
    pub(crate) fn import_function(self) -> Imported {
        let mut importer = Importer::new(self, None);
        let blocks: Vec<_> = self.flow.dominators.cfg_rpo().copied().collect();
        match blocks.first() {
            Some(&entry) => {
                let params = self.func.dfg.block_params(entry);
                params.iter().for_each(|&param| _ = importer.param(param));
                importer.blocks.insert(entry, importer.out.plan.entry());
                importer.import_blocks(&blocks);
            }
            None => _ = importer.op(Op::Unreachable, Type::VOID, &[]),
        }
        importer.finish()
    }

    /// One nest as a plan whose every exit returns all of the nest's live-outs.
    pub(crate) fn import_nest(self, nests: &Nests, nest: usize) -> Imported {
        let mut importer = Importer::new(self, Some((nests, nest)));
        let blocks = &nests.all[nest].blocks;
        let mut entries = self.flow.entries(self.func, blocks[0]);
        let only_entry = entries.next().filter(|_| entries.next().is_none());
        let mut passed = only_entry.into_iter().flat_map(|entry| entry.arguments(self.func));
        let initial: Vec<_> = (self.func.dfg.block_params(blocks[0]).iter())
            .map(|&param| match passed.next().flatten() {
                Some(argument) => importer.value_as(argument, importer.type_of(param)),
                None => importer.param(param),
            })
            .collect();
        importer.import_blocks(blocks);

        importer.block = importer.out.plan.entry();
        let header = importer.blocks[&blocks[0]];
        importer.out.plan.hints_mut(header).inner = nests.all[nest].is_inner;
        for header in &nests.all[nest].headers {
            importer.out.plan.hints_mut(importer.blocks[header]).peers = nests.innermost - 1;
        }
        importer.pass(header, &initial);
        importer.jump(header);
        importer.finish()
    }
}

struct Importer<'a> {
    subject: Subject<'a>,
    func: &'a Function,
    /// The nest being imported, among all of them; `None` for a whole function.
    nest: Option<(&'a Nests, usize)>,
    out: Imported,
    /// A value that is 0 or 1 maps to a truth value, and an address to a pointer.
    values: FxHashMap<clif::Value, Value>,
    blocks: FxHashMap<clif::Block, Block>,
    /// For each stack slot, a pointer into it and that pointer's offset.
    slots: FxHashMap<clif::StackSlot, (Value, i64)>,
    /// The parameter for the base of each heap.
    bases: Vec<(Heap, Value)>,
    /// The last of each set of equal `readonly` loads.
    readonly: FxHashMap<LoadKey, (clif::Inst, Value)>,
    block: Block,
    source: Option<Source>,
    look_back: u32,
}

impl Emit for Importer<'_> {
    fn plan(&self) -> &Plan {
        &self.out.plan
    }

    fn plan_mut(&mut self) -> &mut Plan {
        &mut self.out.plan
    }

    fn emit(&mut self, recipe: Recipe) -> Value {
        self.out.plan.append(self.block, recipe.with_source(self.source))
    }
}

/// Blocks and edges.
impl<'a> Importer<'a> {
    fn new(subject: Subject<'a>, nest: Option<(&'a Nests, usize)>) -> Self {
        let mut plan = Plan::new(nest_name(subject.func, nest.map_or(0, |(_, number)| number)));
        // Room for a small nest.
        plan.reserve(48, 0);
        let block = plan.entry();
        let out = Imported { plan, live_ins: Vec::new(), exits: Vec::new(), handles: Handles::default() };
        let (values, blocks, slots, bases, readonly) = Default::default();
        Self {
            subject,
            func: subject.func,
            nest,
            out,
            values,
            blocks,
            slots,
            bases,
            readonly,
            block,
            source: None,
            look_back: 0,
        }
    }

    fn import_blocks(&mut self, blocks: &[clif::Block]) {
        for &block in blocks {
            if !self.blocks.contains_key(&block) {
                self.declare(block);
            }
        }
        for &block in blocks {
            self.block = self.blocks[&block];
            for inst in self.func.layout.block_insts(block) {
                self.source = Some(Source(inst.as_u32()));
                if self.func.dfg.insts[inst].opcode().is_terminator() {
                    self.terminator(block, inst);
                } else {
                    self.instruction(inst);
                }
            }
        }
    }

    fn declare(&mut self, block: clif::Block) {
        self.block = self.out.plan.add_block(block.to_string());
        self.blocks.insert(block, self.block);
        self.source = self.func.layout.first_inst(block).map(|first| Source(first.as_u32()));
        if self.subject.flow.cfg.pred_iter(block).nth(1).is_some() {
            self.out.plan.hints_mut(self.block).source = self.source;
        }
        self.out.plan.hints_mut(self.block).cold = self.func.layout.is_cold(block);
        for &param in self.func.dfg.block_params(block) {
            let phi = self.op(Op::Phi, self.type_of(param), &[]);
            self.values.insert(param, phi);
        }
    }

    fn terminator(&mut self, block: clif::Block, inst: clif::Inst) {
        let arguments = self.func.dfg.inst_args(inst);
        let cases = |count: usize| Op::Switch((0..count as u64).collect());
        let edges: Vec<_> = edges_from(self.func, block).collect();
        let (op, operands) = match self.func.dfg.insts[inst] {
            InstructionData::Jump { .. } => (Op::Jump, vec![]),
            InstructionData::Brif { arg, .. } => (Op::Branch, vec![self.condition(arg)]),
            InstructionData::BranchTable { arg, .. } => (cases(edges.len() - 1), vec![self.plain(arg)]),
            InstructionData::Trap { code, .. } => (Op::Trap(code.as_raw().get().into()), vec![]),
            InstructionData::MultiAry { opcode: Opcode::Return, .. } => {
                (Op::Return(0), arguments.iter().map(|&result| self.plain(result)).collect())
            }
            _ if edges.is_empty() => {
                self.opaque(inst, Type::VOID, Effects::Any);
                (Op::Unreachable, vec![])
            }
            _ => (cases(edges.len() - 1), vec![self.opaque(inst, Type::I32, Effects::Any)]),
        };
        let from = self.block;
        let twins = edges.len() > 2 || matches!(edges[..], [a, b] if a.to(self.func) == b.to(self.func));
        let targets: Vec<_> = edges.iter().map(|&edge| self.edge(edge, from, twins)).collect();
        self.block = from;
        self.emit(Recipe::new(op, Type::VOID, &operands).with_blocks(&targets));
    }

    /// The block that `from` goes to for `edge`. A phi has one operand for each predecessor, so an
    /// edge with arguments that may have a twin goes through a block of its own.
    fn edge(&mut self, edge: Edge, from: Block, may_have_twin: bool) -> Block {
        let destination = edge.to(self.func);
        let Some(&to) = self.blocks.get(&destination) else { return self.exit(edge) };
        let params = self.func.dfg.block_params(destination);
        self.block = if may_have_twin && !params.is_empty() { self.out.plan.add_block("edge") } else { from };
        let arguments: Vec<_> = (params.iter().zip(edge.arguments(self.func)))
            .map(|(&param, argument)| match argument {
                Some(argument) => self.value_as(argument, self.type_of(param)),
                None => self.further_result(self.type_of(param)),
            })
            .collect();
        self.pass(to, &arguments);
        if self.block == from {
            return to;
        }
        self.jump(to);
        self.block
    }

    fn pass(&mut self, to: Block, arguments: &[Value]) {
        let phis: Vec<_> = self.out.plan.phis(to).collect();
        for (phi, &argument) in phis.into_iter().zip(arguments) {
            self.out.plan.add_incoming(phi, self.block, argument);
        }
    }

    /// A block that leaves the nest. Nothing past `edge` uses a live-out that is not defined there.
    fn exit(&mut self, edge: Edge) -> Block {
        let (nests, nest) = self.nest.expect("a function holds every block that it goes to");
        self.block = self.out.plan.add_block("exit");
        let dominators = &self.subject.flow.dominators;
        let results: Vec<_> = (nests.all[nest].live_outs.iter())
            .map(|&value| match block_of(self.func, value) {
                Some(block) if dominators.block_dominates(block, edge.from) => {
                    self.value_as(value, self.type_of(value))
                }
                _ => self.constant(self.type_of(value), 0),
            })
            .collect();
        self.op(Op::Return(self.out.exits.len() as u32), Type::VOID, &results);
        self.out.exits.push(edge);
        self.block
    }

    /// Drops the recipes that import made and then looked through.
    fn finish(mut self) -> Imported {
        let plan = &mut self.out.plan;
        for block in plan.blocks().collect::<Vec<_>>() {
            let mut next = plan.terminator(block);
            while let Some(value) = next {
                next = plan.previous(value);
                if plan.users(value).len() == 0 && plan.is_speculatable(value) {
                    plan.erase(value);
                }
            }
        }
        self.out
    }
}

/// Values.
impl Importer<'_> {
    /// The type that `value` has as a parameter, a phi or the result of a load.
    fn type_of(&self, value: clif::Value) -> Type {
        if self.subject.pointers.contains(value) { Type::PTR } else { self.plain_type(value) }
    }

    fn plain_type(&self, value: clif::Value) -> Type {
        plan_type(self.func.dfg.value_type(value))
    }

    /// `value` in whatever type it was imported with.
    fn value(&mut self, value: clif::Value) -> Value {
        let value = self.func.dfg.resolve_aliases(value);
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let (block, source) = (self.block, self.source);
        self.block = self.out.plan.entry();
        self.look_back += 1;
        self.live_in(value);
        self.look_back -= 1;
        (self.block, self.source) = (block, source);
        self.values[&value]
    }

    /// `value` with CLIF's own type: never a truth value or a pointer.
    fn plain(&mut self, value: clif::Value) -> Value {
        self.value_as(value, self.plain_type(value))
    }

    fn value_as(&mut self, value: clif::Value, ty: Type) -> Value {
        let known = self.value(value);
        let cast = match self.ty(known) {
            same if same == ty => return known,
            from if from.is_ptr() => Cast::PtrToInt,
            _ if ty.is_ptr() => Cast::IntToPtr,
            _ => Cast::ZExt,
        };
        match self.plan().as_const(known) {
            Some(bits) => self.constant(ty, bits),
            None => self.cast(cast, known, ty),
        }
    }

    /// Whether `value` is not zero.
    fn condition(&mut self, value: clif::Value) -> Value {
        let known = self.value(value);
        match self.ty(known) {
            Type::BOOL => known,
            ty if ty.is_opaque() => self.further_result(Type::BOOL),
            _ => self.compare_int(Predicate::Ne, known, 0),
        }
    }

    /// Defines a value from before the nest: as a copy of its address arithmetic, or else as a
    /// parameter. Another nest's values are not looked into, as only its live-outs will remain.
    fn live_in(&mut self, value: clif::Value) {
        use Opcode::*;
        if let Some(base) = self.heap_base(value) {
            self.values.insert(value, base);
            return;
        }
        let in_a_nest = |block| self.nest.is_some_and(|(nests, _)| nests.of_block[block].is_some());
        if self.look_back <= MAX_LOOK_BACK && !block_of(self.func, value).is_none_or(in_a_nest) {
            match self.func.dfg.value_def(value) {
                ValueDef::Result(inst, _) => {
                    let opcode = self.func.dfg.insts[inst].opcode();
                    let is_arithmetic =
                        matches!(opcode, Iadd | Isub | Imul | Ishl | Band | Uextend | Sextend | Ireduce);
                    let operands = self.func.dfg.inst_args(inst).iter();
                    if (is_arithmetic || matches!(opcode, Iconst | F32const | F64const | StackAddr))
                        && operands.chain([&value]).all(|&each| self.is_lane(each))
                    {
                        self.source = Some(Source(inst.as_u32()));
                        return self.instruction(inst);
                    }
                }
                ValueDef::Param(block, position) => {
                    let mut edges = self.subject.flow.edges_to(self.func, block);
                    let only = edges.next().filter(|_| edges.next().is_none());
                    let argument = only.and_then(|edge| edge.arguments(self.func).nth(position)?);
                    let source = || {
                        let source = self.subject.flow.sole_source(self.func, value)?;
                        (!block_of(self.func, source).is_none_or(in_a_nest)).then_some(source)
                    };
                    if let Some(argument) = argument.or_else(source) {
                        let same = self.value(argument);
                        self.values.insert(value, same);
                        return;
                    }
                }
                ValueDef::Union(..) => {}
            }
        }
        self.param(value);
    }

    fn is_lane(&self, value: clif::Value) -> bool {
        crate::opcodes::is_lane(self.func.dfg.value_type(value))
    }

    /// Makes `value` a parameter of the plan, with what the caller declared about it.
    fn param(&mut self, value: clif::Value) -> Value {
        let ty = self.type_of(value);
        let param = self.out.plan.add_param(ty);
        self.out.plan.set_value_name(param, &value.to_string());
        self.out.live_ins.push(LiveIn::Value(value));
        self.values.insert(value, param);
        let position = self.function_params().iter().position(|&each| each == value);
        let options = self.subject.options;
        let facts = self.out.plan.facts_mut(param);
        facts.noundef = true;
        facts.derived = ty.is_ptr() && position.is_none();
        let Some(position) = position.filter(|_| ty.is_ptr()) else { return param };
        facts.object = options.separate.contains(&position);
        for &(_, extent) in options.accessible.iter().filter(|(pointer, _)| *pointer == position) {
            match extent {
                Extent::Bytes(bytes) => self.out.plan.facts_mut(param).dereferenceable = bytes,
                Extent::Param(length) => {
                    self.out.plan.facts_mut(param).length_param = self.length_param(length)
                }
            }
        }
        param
    }

    /// The position among the plan's parameters of the function's integer parameter at `position`.
    fn length_param(&mut self, position: usize) -> Option<u32> {
        let length =
            *self.function_params().get(position).filter(|&&length| self.type_of(length).is_int())?;
        if self.nest.is_none() {
            return Some(position as u32);
        }
        self.value(length);
        self.out.live_ins.iter().position(|&each| each == LiveIn::Value(length)).map(|at| at as u32)
    }

    fn function_params(&self) -> &[clif::Value] {
        self.func.layout.entry_block().map_or(&[], |entry| self.func.dfg.block_params(entry))
    }
}
