//! Grows the graph of packs from the seeds toward the loads.
//!
//! A pack whose lanes do one thing asks for a pack of each operand, and becomes the *home* of its
//! values. Any other pack is put together from homes, loads and scalars. When no more packs can be
//! opened, the values that those others need are sorted anew into classes, each of which becomes a
//! pack. Lanes are thus permuted only where the order that users want ceases to fit the work:
//!
//! ```text
//! wanted:  [a0 b0 c0 d0] [a1 b1 c1 d1] …       made:  [a0 a1 a2 a3] [b0 b1 b2 b3] …, and transposed
//! ```

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use vplan_core::{Op, Plan, Scalar, Target, Type, Value};

use super::likeness::Likeness;
use super::matching::{Column, Operation};
use super::run::Run;
use super::seeds::Seeds;

/// The most lanes in a pack.
pub(super) const MAX_LANES: usize = 64;
/// The most packs in a graph, which bounds the depth of its emission too.
const MAX_PACKS: usize = 600;
/// How often the waiting values are sorted into classes.
const MAX_ROUNDS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Value(Value),
    Bits(u64),
}

impl Lane {
    pub(super) fn of(plan: &Plan, value: Value) -> Self {
        plan.as_const(value).map_or(Self::Value(value), Self::Bits)
    }

    pub(super) fn value(self) -> Option<Value> {
        let Self::Value(value) = self else { return None };
        Some(value)
    }
}

/// How the vector of a pack is made.
#[derive(Clone, PartialEq)]
pub(super) enum Making {
    Assembled,
    Phi,
    Computed(Operation, Vec<usize>),
}

/// One way to pack a run.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Graph {
    pub(super) packs: IndexMap<Column, Making, FxBuildHasher>,
    /// The pack and the lane in which a value is computed.
    pub(super) homes: FxHashMap<Value, (usize, u32)>,
    pub(super) seeds: Seeds,
}

/// The choices that only the cost of the whole can settle.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// Whether up to half of the lanes may lack an operation, and classes stay long.
    pub(super) pads: bool,
    /// Whether a tree is summed across lanes even where its root could be a lane.
    pub(super) trees_first: bool,
}

pub(super) struct Grower<'a> {
    pub(super) plan: &'a Plan,
    pub(super) run: &'a Run,
    pub(super) likeness: &'a Likeness<'a>,
    /// For each recipe of the run, whether a vector can do what it does.
    pub(super) fitting: &'a [bool],
    pub(super) target: &'a dyn Target,
    pub(super) style: Style,
    pub(super) graph: Graph,
    /// The packs before this one have been looked at.
    pub(super) next: usize,
    /// The values that packs need and that have no home yet.
    pub(super) waiting: FxHashSet<Value>,
}

impl Grower<'_> {
    /// The pack of `values`.
    pub(super) fn pack(&mut self, values: impl IntoIterator<Item = Value>) -> usize {
        let values: Vec<Value> = values.into_iter().collect();
        self.request((
            self.plan.ty(values[0]),
            values.iter().map(|&value| Lane::of(self.plan, value)).collect(),
        ))
    }

    fn request(&mut self, column: Column) -> usize {
        let entry = self.graph.packs.entry(column);
        let index = entry.index();
        entry.or_insert(Making::Assembled);
        index
    }

    /// Makes `pack` the home of those of its values that it computes and that have none.
    pub(super) fn settle(&mut self, pack: usize, making: Making) {
        let Graph { packs, homes, .. } = &mut self.graph;
        let lanes = |pack: usize| &packs.get_index(pack).expect("it was requested").0.1;
        let operands = if let Making::Computed(_, operands) = &making { &operands[..] } else { &[] };
        for (at, lane) in lanes(pack).iter().enumerate() {
            let passes_through = operands.iter().any(|&operand| lanes(operand)[at] == *lane);
            if let Some(value) = lane.value().filter(|_| !passes_through) {
                homes.entry(value).or_insert((pack, at as u32));
            }
        }
        packs[pack] = making;
    }

    /// The fewest lanes of `ty` that are worth a vector.
    pub(super) fn least_lanes(&self, ty: Type) -> usize {
        (self.target.vector_bits() / ty.bits()).clamp(2, 4) as usize
    }

    /// The fewest members into which a class of `ty` is divided.
    pub(super) fn grain(&self, ty: Type) -> usize {
        let register = (self.target.vector_bits() / ty.bits().max(8)) as usize;
        if self.style.pads { register.max(8) } else { self.least_lanes(ty) }
    }

    pub(super) fn grow(&mut self) {
        for _ in 0..MAX_ROUNDS {
            while self.next < self.graph.packs.len().min(MAX_PACKS) {
                self.open(self.next);
                self.next += 1;
            }
            let ready = self.take_ready();
            let Some(&first) = ready.first() else { return };
            for class in self.likeness.classes(&ready, |value| value, self.grain(self.plan.ty(first))) {
                let least = self.least_lanes(self.plan.ty(class[0]));
                for chunk in class.chunks(MAX_LANES).filter(|chunk| chunk.len() >= least) {
                    self.pack(chunk.iter().copied());
                }
            }
        }
    }

    fn open(&mut self, pack: usize) {
        let ((ty, lanes), making) = self.graph.packs.get_index(pack).expect("it was requested");
        if *making != Making::Assembled || lanes.iter().all(|&lane| lane == lanes[0]) {
            return;
        }
        let values = || lanes.iter().filter_map(|&lane| self.packable(lane));
        let is_homeless = |value: &Value| !self.graph.homes.contains_key(value);
        // A load is permuted while it is narrow, or made again at another offset.
        let is_loaded = |value: Value| {
            matches!(self.plan[value].op, Op::Cast(_)) && self.plan[self.plan[value].first()].op == Op::Load
        };
        let is_new =
            values().all(is_loaded) || (values().any(|value| is_homeless(&value)) && !repeats(lanes));
        match is_new.then(|| self.operation(*ty, lanes)).flatten() {
            Some((operation, columns)) => {
                let operands = columns.into_iter().map(|column| self.request(column)).collect();
                self.settle(pack, Making::Computed(operation, operands));
            }
            None => self.waiting.extend(values().filter(is_homeless).collect::<Vec<_>>()),
        }
    }

    /// Takes the waiting values that no other one depends on. They can share a vector, and the rest
    /// may find a home on the way up from them.
    fn take_ready(&mut self) -> Vec<Value> {
        self.waiting.retain(|value| !self.graph.homes.contains_key(value));
        let (mut needed, mut ready) = (FxHashSet::default(), Vec::new());
        for &value in self.run.recipes.iter().rev().take_while(|_| !self.waiting.is_empty()) {
            let is_needed = needed.contains(&value);
            if is_needed || self.waiting.contains(&value) {
                needed.extend(self.plan[value].inputs());
                ready.extend((!is_needed).then_some(value));
            }
        }
        ready.iter().for_each(|value| _ = self.waiting.remove(value));
        ready
    }
}

/// Whether some value stands in two of the lanes.
pub(super) fn repeats(lanes: &[Lane]) -> bool {
    (1..lanes.len()).any(|at| lanes[at].value().is_some() && lanes[..at].contains(&lanes[at]))
}

pub(super) fn is_lane_type(ty: Type) -> bool {
    matches!(ty.scalar(), Scalar::Int(8 | 16 | 32 | 64) | Scalar::F32 | Scalar::F64)
}
