//! The loop nests of a function: which blocks go into one plan, and how its result takes their place.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, Opcode, Value, ValueDef};
use cranelift_codegen::loop_analysis::{Loop, LoopAnalysis};

use crate::import::checked_operation;
use crate::obstacle::{self, Obstacle};
use crate::opcodes::is_lane;

/// A function's flow graph and dominators.
pub(crate) struct Flow {
    pub(crate) cfg: ControlFlowGraph,
    pub(crate) dominators: DominatorTree,
}

impl Flow {
    pub(crate) fn new(func: &Function) -> Self {
        let cfg = ControlFlowGraph::with_function(func);
        Self { dominators: DominatorTree::with_function(func, &cfg), cfg }
    }

    /// Each edge to `block` from a reachable one.
    pub(crate) fn edges_to<'a>(
        &'a self,
        func: &'a Function,
        block: Block,
    ) -> impl Iterator<Item = Edge> + 'a {
        let predecessors = self.cfg.pred_iter(block).filter(|from| self.dominators.is_reachable(from.block));
        let edges = predecessors.flat_map(|from| edges_from(func, from.block));
        edges.filter(move |edge| edge.to(func) == block)
    }

    /// The one value that the block parameter `param` ever holds, if parameters only hand that round. Wasmtime
    /// leaves such parameters for every local that is live across a check for fuel.
    pub(crate) fn sole_source(&self, func: &Function, param: Value) -> Option<Value> {
        const MAX_PARAMS: usize = 8;
        let (mut params, mut source, mut next) = (vec![param], None, 0);
        while let Some(&ValueDef::Param(block, position)) =
            params.get(next).map(|&it| func.dfg.value_def(it)).as_ref()
        {
            for edge in self.edges_to(func, block) {
                let passed = func.dfg.resolve_aliases(edge.arguments(func).nth(position)??);
                let is_handed_on = matches!(func.dfg.value_def(passed), ValueDef::Param(own, _) if Some(own) != func.layout.entry_block());
                if !is_handed_on {
                    (*source.get_or_insert(passed) == passed).then_some(())?;
                } else if !params.contains(&passed) {
                    params.push(passed);
                }
            }
            next = Some(next + 1).filter(|&next| next <= MAX_PARAMS)?;
        }
        source
    }

    /// Each edge to `block` that is no back edge.
    pub(crate) fn entries<'a>(&'a self, func: &'a Function, block: Block) -> impl Iterator<Item = Edge> + 'a {
        self.edges_to(func, block).filter(move |edge| !self.dominators.block_dominates(block, edge.from))
    }
}

/// One destination of a block's terminator.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: Block,
    pub(crate) call: BlockCall,
}

impl Edge {
    pub(crate) fn to(self, func: &Function) -> Block {
        self.call.block(&func.dfg.value_lists)
    }

    /// What it passes to each parameter. The results of a `try_call` are no values.
    pub(crate) fn arguments(self, func: &Function) -> impl Iterator<Item = Option<Value>> {
        let arguments = self.call.args(&func.dfg.value_lists);
        arguments.map(|argument| Some(func.dfg.resolve_aliases(argument.as_value()?)))
    }
}

pub(crate) fn edges_from(func: &Function, from: Block) -> impl Iterator<Item = Edge> {
    let dfg = &func.dfg;
    let calls = |last: Inst| dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables);
    func.layout.last_inst(from).map_or(&[][..], calls).iter().map(move |&call| Edge { from, call })
}

/// The block that defines `value`, unless that is in no block.
pub(crate) fn block_of(func: &Function, value: Value) -> Option<Block> {
    match func.dfg.value_def(value) {
        ValueDef::Result(inst, _) => func.layout.inst_block(inst),
        ValueDef::Param(block, _) => Some(block),
        ValueDef::Union(..) => None,
    }
}

/// A loop with the loops in it.
#[derive(Default)]
pub(crate) struct Nest {
    /// In reverse postorder, so the header comes first.
    pub(crate) blocks: Vec<Block>,
    /// Its values that are used elsewhere or passed along an exit.
    pub(crate) live_outs: Vec<Value>,
    /// The headers of its loops.
    pub(crate) headers: Vec<Block>,
    /// Whether it lies in a loop that was passed over.
    pub(crate) is_inner: bool,
    /// What keeps it scalar, if that shows without a plan.
    pub(crate) obstacle: Option<Obstacle>,
}

/// The name of the plan for the nest with this number.
pub(crate) fn nest_name(func: &Function, number: usize) -> String {
    let name = crate::name_of(func);
    if number == 0 { name } else { format!("{name}/{number}") }
}

/// The nests of a function, which share no block.
pub(crate) struct Nests {
    pub(crate) all: Vec<Nest>,
    pub(crate) of_block: SecondaryMap<Block, Option<usize>>,
    /// The number of loops in the function that have none within them.
    pub(crate) innermost: u32,
}

impl Nests {
    /// Takes each outermost loop that can be emitted again and has no obstacle, and each innermost one
    /// that is not so, to say why it stays. Their live-outs are not yet known.
    pub(crate) fn find(func: &Function, flow: &Flow) -> Self {
        let mut loops = LoopAnalysis::new();
        loops.compute(func, &flow.cfg, &flow.dominators);
        let mut nests = Self { all: Vec::new(), of_block: SecondaryMap::new(), innermost: 0 };
        if loops.loops().next().is_none() {
            return nests;
        }
        let mut outer = EntitySet::new();
        outer.extend(loops.loops().filter_map(|inner| loops.loop_parent(inner)));
        nests.innermost = loops.loops().filter(|&each| !outer.contains(each)).count() as u32;
        let obstacles = obstacle::find(func, flow, &loops);
        let passed_over = passed_over(func, &loops, &outer, &obstacles);
        let mut of_loop = SecondaryMap::<Loop, Option<usize>>::new();
        for &block in flow.dominators.cfg_rpo() {
            let Some(inner) = loops.innermost_loop(block) else { continue };
            if loops.loop_header(inner) == block && !passed_over.contains(inner) {
                let around = loops.loop_parent(inner).and_then(|parent| of_loop[parent]);
                of_loop[inner] = around.or_else(|| {
                    let (is_inner, obstacle) = (loops.loop_parent(inner).is_some(), obstacles[inner]);
                    nests.all.push(Nest { is_inner, obstacle, ..Nest::default() });
                    Some(nests.all.len() - 1)
                });
            }
            if let Some(nest) = of_loop[inner] {
                nests.of_block[block] = Some(nest);
                nests.all[nest].blocks.push(block);
                nests.all[nest].headers.extend((loops.loop_header(inner) == block).then_some(block));
            }
        }
        nests
    }

    /// Each of `blocks` as a nest with no loop.
    pub(crate) fn straight(blocks: &[Block]) -> Self {
        let all = blocks.iter().map(|&block| Nest { blocks: vec![block], ..Nest::default() }).collect();
        let mut nests = Self { all, of_block: SecondaryMap::new(), innermost: 0 };
        blocks.iter().enumerate().for_each(|(nest, &block)| nests.of_block[block] = Some(nest));
        nests
    }

    /// Finds those of the `wanted` nests.
    pub(crate) fn find_live_outs(&mut self, func: &Function, wanted: &[usize]) {
        let mut owners = SecondaryMap::<Value, Option<u32>>::with_capacity(func.dfg.num_values());
        for &nest in wanted {
            for &block in &self.all[nest].blocks {
                let results = func.layout.block_insts(block).flat_map(|inst| func.dfg.inst_results(inst));
                results.chain(func.dfg.block_params(block)).for_each(|&it| owners[it] = Some(nest as u32));
            }
        }
        let mut note_use = |value: Value, place: Block| {
            let value = func.dfg.resolve_aliases(value);
            let Some(nest) = owners.get(value).copied().flatten().map(|nest| nest as usize) else { return };
            if self.of_block[place] != Some(nest) {
                self.all[nest].live_outs.push(value);
                owners[value] = None;
            }
        };
        for block in func.layout.blocks() {
            for inst in func.layout.block_insts(block) {
                if func.dfg.insts[inst].opcode().is_terminator() {
                    func.dfg.inst_values(inst).for_each(|value| note_use(value, block));
                } else {
                    func.dfg.inst_args(inst).iter().for_each(|&value| note_use(value, block));
                }
            }
            for edge in edges_from(func, block) {
                edge.arguments(func).flatten().for_each(|value| note_use(value, edge.to(func)));
            }
        }
    }
}

/// Whether `func` may have a loop: some edge does not lead to a later block.
pub(crate) fn has_backward_edge(func: &Function) -> bool {
    let mut passed = EntitySet::new();
    func.layout.blocks().any(|block| {
        passed.insert(block);
        edges_from(func, block).any(|edge| passed.contains(edge.to(func)))
    })
}

/// Those of the `outer` loops, which hold others, that also hold an obstacle or an instruction that cannot be emitted again.
fn passed_over(
    func: &Function,
    loops: &LoopAnalysis,
    outer: &EntitySet<Loop>,
    obstacles: &SecondaryMap<Loop, Option<Obstacle>>,
) -> EntitySet<Loop> {
    let mut rigid = EntitySet::new();
    for block in func.layout.blocks() {
        let mut around = loops.innermost_loop(block);
        let is_open =
            |inner| !rigid.contains(inner) && (outer.contains(inner) || loops.loop_parent(inner).is_some());
        if around
            .is_some_and(|inner| is_open(inner) && (obstacles[inner].is_some() || !is_plain(func, block)))
        {
            while let Some(inner) = around.filter(|&inner| rigid.insert(inner)) {
                around = loops.loop_parent(inner);
            }
        }
    }
    let mut both = EntitySet::new();
    both.extend(rigid.iter().filter(|&each| outer.contains(each)));
    both
}

/// Whether all that `block` does can be said in a plan, or is a pure function of scalars.
fn is_plain(func: &Function, block: Block) -> bool {
    let dfg = &func.dfg;
    let are_lanes = |values: &[Value]| values.iter().all(|&value| is_lane(dfg.value_type(value)));
    let is_plain = |inst: Inst| {
        let opcode = dfg.insts[inst].opcode();
        let has_effects = opcode.is_call() || opcode.other_side_effects();
        let results = dfg.inst_results(inst);
        (!has_effects || matches!(opcode, Opcode::Trapz | Opcode::Trapnz))
            && (results.len() <= 1 || checked_operation(opcode).is_some())
            && are_lanes(results)
            && are_lanes(dfg.inst_args(inst))
    };
    are_lanes(dfg.block_params(block)) && func.layout.block_insts(block).all(is_plain)
}
