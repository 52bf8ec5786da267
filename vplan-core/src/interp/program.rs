//! A plan laid out for running: every value has its place in one flat array of lanes.

use super::{Lane, Settings};
use crate::analysis::Cfg;
use crate::{Block, BlockMap, Effects, Op, Plan, Recipe, Type, Value, ValueMap, eval};

/// Where the lanes of a value are kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) start: usize,
    pub(super) len: usize,
    /// The type of one lane, with addresses and opaque types as integers.
    pub(super) ty: Type,
    pub(super) is_vector: bool,
}

impl Slot {
    /// The place of `lane`. A scalar serves every lane.
    pub(super) fn at(self, lane: usize) -> usize {
        if self.is_vector { self.start + lane } else { self.start }
    }

    pub(super) fn range(self) -> std::ops::Range<usize> {
        self.start..self.start + self.len
    }
}

/// A recipe, with the places of its inputs and its result.
#[derive(Debug)]
pub(super) struct Step<'p> {
    pub(super) value: Value,
    pub(super) recipe: &'p Recipe,
    pub(super) result: Slot,
    pub(super) operands: Box<[Slot]>,
    pub(super) mask: Option<Slot>,
    /// Whether an operand is, or may be, a product that is still being built up.
    pub(super) chained: bool,
    pub(super) edges: Box<[Edge]>,
}

/// One way out of a block.
#[derive(Debug)]
pub(super) struct Edge {
    pub(super) block: Block,
    pub(super) first_step: usize,
    /// For each lane of each phi, where it comes from and where it goes.
    pub(super) moves: Box<[(usize, usize)]>,
}

#[derive(Debug)]
pub(super) struct Program<'p> {
    /// The entry block's come first.
    pub(super) steps: Box<[Step<'p>]>,
    pub(super) params: Vec<Slot>,
    /// The lanes at the start: the constants, and poison elsewhere.
    pub(super) lanes: Vec<Lane>,
    /// Whether an opaque operation may look at memory.
    pub(super) exposes_memory: bool,
}

impl<'p> Program<'p> {
    pub(super) fn new(plan: &'p Plan, settings: &Settings) -> Self {
        let cfg = Cfg::new(plan);
        let body = |block| plan.recipes(block).filter(|&value| !matches!(plan[value].op, Op::Phi));
        let mut layout =
            Layout { plan, settings, slots: ValueMap::new(), starts: BlockMap::new(), lanes: Vec::new() };
        let mut start = 0;
        for &block in cfg.order() {
            layout.starts.insert(block, start);
            start += body(block).count();
        }
        let params = plan.params().map(|param| layout.slot(param)).collect();
        let placed = cfg.order().iter().flat_map(|&block| body(block).map(move |value| (block, value)));
        let steps: Box<[_]> = placed.map(|(block, value)| layout.step(block, value)).collect();
        let exposes = |step: &Step| matches!(&step.recipe.op, Op::Opaque(op) if op.effects >= Effects::Reads);
        Self { exposes_memory: steps.iter().any(exposes), steps, params, lanes: layout.lanes }
    }
}

struct Layout<'p, 's> {
    plan: &'p Plan,
    settings: &'s Settings,
    slots: ValueMap<Slot>,
    starts: BlockMap<usize>,
    lanes: Vec<Lane>,
}

impl<'p> Layout<'p, '_> {
    fn slot(&mut self, value: Value) -> Slot {
        if let Some(&slot) = self.slots.get(value) {
            return slot;
        }
        let Recipe { op, ty, .. } = &self.plan[value];
        let (start, len) = (self.lanes.len(), self.settings.lanes_of(*ty));
        self.lanes.extend((0..len).map(|lane| match op {
            Op::Const(bits) => Lane::new(*bits),
            Op::ConstVector(lanes) => lanes[lane].into(),
            _ => Lane::POISON,
        }));
        let lane_type = if ty.is_opaque() { Type::I64 } else { eval::lane_type(self.plan.layout(), *ty) };
        let slot = Slot { start, len, ty: lane_type, is_vector: ty.is_vector() };
        self.slots.insert(value, slot);
        slot
    }

    fn step(&mut self, block: Block, value: Value) -> Step<'p> {
        let (plan, recipe) = (self.plan, &self.plan[value]);
        let is_link = |&x: &Value| matches!(plan[x].op, Op::Phi | Op::Select) || plan[x].op == recipe.op;
        Step {
            value,
            recipe,
            result: self.slot(value),
            operands: recipe.operands.iter().map(|&operand| self.slot(operand)).collect(),
            mask: recipe.mask.map(|mask| self.slot(mask)),
            chained: recipe.operands.iter().any(is_link),
            edges: recipe.blocks.iter().map(|&to| self.edge(block, to)).collect(),
        }
    }

    fn edge(&mut self, from: Block, to: Block) -> Edge {
        let (plan, mut moves) = (self.plan, Vec::new());
        for phi in plan.phis(to) {
            let incoming = plan[phi].incoming_from(from).expect("a phi has a value for each predecessor");
            moves.extend(self.slot(incoming).range().zip(self.slot(phi).range()));
        }
        Edge { block: to, first_step: self.starts[to], moves: moves.into() }
    }
}
