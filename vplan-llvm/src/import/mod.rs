//! Describes a loop nest, or a whole function, as a plan.

mod alias;
mod call;
mod errno;
mod exits;
mod foreign;
mod hints;
mod instruction;
pub(crate) mod invoke;
mod live_in;
mod nests;
pub(crate) mod opaque;
mod simd;
mod stretches;
mod transfer;

use rustc_hash::FxHashMap;
use vplan::ir::*;

pub(crate) use self::nests::{FlowGraph, Nest};
pub(crate) use self::stretches::Stretch;
use crate::host::{Advisor, Blk, Func, Kind, Opcode, Types, Val};
use crate::isa::Isa;
use crate::origin::{LiveIn, Origin, Site};

/// The function attributes that stand for a fast-math flag on every operation.
const FLOAT_ATTRIBUTES: [(&str, Flags); 3] = [
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
];

/// Imports `function`, unless it has control flow that a plan cannot express.
pub(crate) fn function(function: Func, isa: Isa, advisor: Advisor) -> Option<(Plan, Origin)> {
    let graph = FlowGraph::new(function);
    if !function.blocks().all(|block| nests::is_plain(block) && !block.is_address_taken()) {
        return None;
    }
    let mut whole = graph.whole();
    Nest::survey(std::slice::from_mut(&mut whole), function, advisor);
    let mut importer = Importer::new(function, isa, function.value().name(), &whole, false);
    for argument in function.arguments() {
        importer.value(argument);
    }
    importer.import_blocks(&whole);
    Some(importer.finish())
}

/// Imports a nest, with its live-ins as parameters and an exit for each edge that leaves it.
pub(crate) fn nest(function: Func, isa: Isa, name: &str, nest: &Nest) -> (Plan, Origin) {
    let mut importer = Importer::new(function, isa, name, nest, true);
    let header = importer.blocks[&nest.blocks[0]];
    importer.jump(header);
    match nest.obstacle {
        Some(obstacle) => importer.import_obstacle(nest, obstacle),
        None => importer.import_blocks(nest),
    }
    importer.finish()
}

struct Importer {
    plan: Plan,
    origin: Origin,
    values: FxHashMap<Val, Value>,
    blocks: FxHashMap<Blk, Block>,
    /// The block for each edge that leaves the region, in the order of `origin.exits`.
    exit_blocks: Vec<Block>,
    /// Where recipes go, and their tag.
    place: (Block, Option<Source>),
    /// How far the expression behind a live-in has been followed.
    depth: u32,
    float_flags: Flags,
    keeps_names: bool,
    /// One access of each alias class.
    class_members: Vec<Val>,
}

impl Emit for Importer {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn plan_mut(&mut self) -> &mut Plan {
        &mut self.plan
    }

    fn emit(&mut self, recipe: Recipe) -> Value {
        Builder::at_end(&mut self.plan, self.place.0).emit(recipe.with_source(self.place.1))
    }
}

impl Importer {
    fn new(function: Func, isa: Isa, name: &str, nest: &Nest, is_nest: bool) -> Self {
        let types = Types::new(function);
        let mut plan = Plan::new(name);
        plan.set_layout(types.layout());
        let region = if nest.obstacle.is_some() { &nest.blocks[..1] } else { &nest.blocks };
        // The instructions, and some more for the live-ins, constants and exits.
        let size = region.iter().map(|block| block.instructions().count()).sum::<usize>() * 5 / 4 + 24;
        plan.reserve(size, 0);
        let (mut blocks, mut origins) = (FxHashMap::default(), BlockMap::new());
        for (position, &theirs) in region.iter().enumerate() {
            let ours = match theirs.value().name() {
                _ if position == 0 && !is_nest => plan.entry(),
                "" => plan.add_block("block"),
                name => plan.add_block(name.to_owned()),
            };
            blocks.insert(theirs, ours);
            origins.insert(ours, theirs);
        }
        let promised = FLOAT_ATTRIBUTES.iter().filter(|(key, _)| function.attribute(key) == Some("true"));
        Self {
            place: (plan.entry(), None),
            plan,
            origin: Origin {
                function,
                isa,
                is_nest,
                types,
                region: region.to_vec(),
                blocks: origins,
                values: ValueMap::with_capacity(size),
                params: Vec::new(),
                exits: Vec::new(),
                sites: Vec::with_capacity(size),
                classes: Vec::new(),
                local_scopes: alias::declared_scopes(function, region),
            },
            values: FxHashMap::with_capacity_and_hasher(size, Default::default()),
            blocks,
            exit_blocks: Vec::new(),
            depth: 0,
            float_flags: promised.map(|&(_, flag)| flag).collect(),
            keeps_names: function.keeps_names(),
            class_members: Vec::new(),
        }
    }

    fn finish(mut self) -> (Plan, Origin) {
        self.settle_derived_pointers();
        (self.plan, self.origin)
    }

    fn import_blocks(&mut self, nest: &Nest) {
        for &block in &nest.blocks {
            for instruction in block.instructions() {
                if self.is_stack_slot(instruction) {
                    self.value(instruction);
                } else if !opaque::is_marker(instruction)
                    && !self.is_split_call(instruction)
                    && !self.is_foreign(instruction)
                {
                    self.place = (self.blocks[&block], Some(self.add_site(instruction)));
                    if self.transfer(instruction).or_else(|| self.reporting_root(instruction)).is_none() {
                        let value = self.translate(instruction).unwrap_or_else(|| self.opaque(instruction));
                        self.define(instruction, value);
                    }
                    if let Some([normal, _]) = invoke::destinations(instruction) {
                        let normal = self.destination(block, normal);
                        self.jump(normal);
                    }
                }
            }
        }
        for phi in nest.blocks.iter().flat_map(|block| block.phis()) {
            self.complete_phi(phi);
        }
        self.complete_exits();
        nest.loops.iter().for_each(|found| self.import_hints(found));
        self.mark_cold_arms(nest);
    }

    /// Stands in for a loop that `obstacle` keeps scalar with a loop of nothing else, which is all
    /// that the planner needs in order to say so.
    fn import_obstacle(&mut self, nest: &Nest, obstacle: Val) {
        let (header, exit) = (self.blocks[&nest.blocks[0]], self.plan.add_block("exit"));
        let source = self.add_site(obstacle);
        self.place = (header, Some(source));
        let stand_in = Opaque::new(opaque::name(obstacle), source.0, Effects::Any);
        let goes_on = self.op(Op::Opaque(stand_in.into()), Type::BOOL, &[]);
        self.branch(goes_on, header, exit);
        self.place = (exit, None);
        self.ret(&[]);
        self.import_hints(&nest.loops[0]);
    }

    fn is_stack_slot(&self, instruction: Val) -> bool {
        !self.origin.is_nest && opaque::is_static_alloca(instruction, self.origin.region[0])
    }

    fn is_inside(&self, value: Val) -> bool {
        value.is_instruction() && self.blocks.contains_key(&value.block())
    }

    fn add_site(&mut self, instruction: Val) -> Source {
        self.origin.sites.push(Site { instruction, location: instruction.metadata(Kind::Location) });
        Source(self.origin.sites.len() as u32 - 1)
    }

    fn define(&mut self, theirs: Val, ours: Value) {
        self.values.insert(theirs, ours);
        if self.keeps_names && !self.plan[ours].op.is_constant() && !theirs.name().is_empty() {
            self.plan.set_value_name(ours, theirs.name());
        }
        if !self.plan[ours].op.is_live_in() {
            self.origin.values.insert(ours, theirs);
        }
    }

    fn value(&mut self, theirs: Val) -> Value {
        if let Some(&ours) = self.values.get(&theirs) {
            return ours;
        }
        let ours = self.live_in(theirs);
        self.define(theirs, ours);
        ours
    }

    fn operand(&mut self, instruction: Val, position: u32) -> Value {
        self.value(instruction.operand(position))
    }

    /// The first `count` operands.
    fn operands(&mut self, instruction: Val, count: u32) -> Operands {
        (0..count).map(|position| self.operand(instruction, position)).collect()
    }

    /// Gives a phi its operands, once every value in the region has a recipe.
    fn complete_phi(&mut self, phi: Val) {
        let ours = self.values[&phi];
        let is_header = self.origin.is_nest && phi.block() == self.origin.region[0];
        if is_header {
            let mut entering = phi.incoming().filter(|(from, _)| !self.blocks.contains_key(from));
            let (_, first) = entering.next().expect("a loop is entered from outside");
            let start = match entering.all(|(_, other)| other == first) {
                true => self.value(first),
                false => self.add_param(LiveIn::Entering(phi), self.plan.ty(ours)),
            };
            self.plan.add_incoming(ours, self.plan.entry(), start);
        }
        for (from, value) in phi.incoming() {
            if let Some(&from) = self.blocks.get(&from).filter(|from| !self.plan[ours].blocks.contains(from))
            {
                let value = self.value(value);
                self.plan.add_incoming(ours, from, value);
            }
        }
    }

    fn terminator(&mut self, instruction: Val) -> Option<Value> {
        let (op, operands) = match instruction.opcode()? {
            Opcode::LLVMRet => (Op::Return(0), instruction.operands().next()),
            Opcode::LLVMUnreachable => (Op::Unreachable, None),
            Opcode::LLVMSwitch => {
                (Op::Switch(instruction.cases().filter_map(Val::bits).collect()), instruction.condition())
            }
            _ => instruction.condition().map_or((Op::Jump, None), |condition| (Op::Branch, Some(condition))),
        };
        let mut recipe = Recipe::new(op, Type::VOID, operands.map(|operand| self.value(operand)).as_slice());
        let from = instruction.block();
        recipe.blocks.extend(from.successors().map(|to| self.destination(from, to)));
        Some(self.emit(recipe))
    }
}
