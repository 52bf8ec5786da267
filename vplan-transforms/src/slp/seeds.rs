//! Where packing starts: at stores, at the terms of a reduction tree, and at like phis.

use rustc_hash::FxHashSet;
use vplan_core::{Binary, Flags, Op, Plan, Target, Value};

use super::Fragment;
use super::graph::{Graph, Grower, Lane, MAX_LANES, Making, Style, is_lane_type};
use super::likeness::{Likeness, tree_op};
use super::matching::fits_vector;
use super::run::Run;
use crate::floats::FloatRules;

/// The fewest terms of a tree for which a check of their values pays.
const MIN_CHECKED_TERMS: usize = 8;

/// The fewest recipes for each store that repay taking its value out of a vector.
const MIN_WORK_FOR_A_LONE_STORE: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Seeds {
    /// Every store of the run, in rows of adjacent ones, in an order in which they may be made.
    pub(super) rows: Vec<Row>,
    pub(super) trees: Vec<Tree>,
    /// Each pack of phis, with the packs that it takes at first and from the latch.
    pub(super) phis: Vec<[usize; 3]>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Row {
    pub(super) stores: Vec<Value>,
    /// The pack that holds its values, and their first lane.
    pub(super) data: Option<(usize, u32)>,
}

/// A reduction in straight-line code.
#[derive(Clone, PartialEq)]
pub(super) struct Tree {
    pub(super) root: Value,
    pub(super) op: Binary,
    pub(super) flags: Flags,
    pub(super) packs: Vec<usize>,
    /// The terms that stay scalar.
    pub(super) rest: Vec<Value>,
    /// Whether the root is a running total that only the end of its loop needs as a scalar.
    pub(super) is_carried: bool,
}

impl Tree {
    /// Whether the order of its terms matters for some values, which a check must rule out.
    pub(super) fn is_checked(&self) -> bool {
        !self.op.is_reorderable(self.flags)
    }
}

impl Run {
    /// The ways to pack the run that differ. There are none if it has no seeds.
    pub fn packings(&self, plan: &Plan, target: &dyn Target) -> Vec<Fragment> {
        if !self.may_have_seeds(plan) {
            return Vec::new();
        }
        let (likeness, mut graphs) = (Likeness::new(plan, self), Vec::new());
        let fitting: Vec<bool> = self.recipes.iter().map(|&value| fits_vector(plan, value, target)).collect();
        for (trees_first, pads) in [(false, true), (false, false), (true, true), (true, false)] {
            // The order matters only if there are other seeds, and a tree of four terms to go before them.
            let has_others = |graph: &Graph| graph.seeds.rows.iter().any(|row| row.data.is_some());
            let has_phis = self.phis.as_ref().is_some_and(|phis| phis.len() > 1);
            if trees_first && !((has_phis || graphs.iter().any(has_others)) && self.has_tree(plan, &likeness))
            {
                break;
            }
            let (style, graph, waiting) =
                (Style { pads, trees_first }, Graph::default(), FxHashSet::default());
            let mut grower = Grower {
                plan,
                run: self,
                likeness: &likeness,
                fitting: &fitting,
                target,
                style,
                graph,
                next: 0,
                waiting,
            };
            grower.sow();
            if grower.graph.packs.is_empty() {
                break;
            } else if !graphs.contains(&grower.graph) {
                graphs.push(grower.graph);
            }
        }
        graphs.iter().map(|graph| Fragment::new(plan, self, graph, target)).collect()
    }

    /// The run as it is, to compare the cost of a packing with.
    pub fn unpacked(&self, plan: &Plan, target: &dyn Target) -> Fragment {
        let rows =
            self.stores().into_iter().map(|(store, _)| Row { stores: vec![store], data: None }).collect();
        Fragment::new(
            plan,
            self,
            &Graph { seeds: Seeds { rows, ..Seeds::default() }, ..Graph::default() },
            target,
        )
    }

    /// Whether some tree has the three nodes that join four terms.
    fn has_tree(&self, plan: &Plan, likeness: &Likeness<'_>) -> bool {
        let inner = |node: Value| plan[node].operands.iter().filter(move |&&x| likeness.is_inner(x, node));
        self.recipes.iter().any(|&root| inner(root).map(|&node| 1 + inner(node).count()).sum::<usize>() > 1)
    }

    fn may_have_seeds(&self, plan: &Plan) -> bool {
        let count = |test: &dyn Fn(Value) -> bool| self.recipes.iter().filter(|&&value| test(value)).count();
        count(&|value| plan[value].op == Op::Store) >= 2
            || count(&|value| tree_op(plan, value).is_some()) >= 3
            || self.phis.as_ref().is_some_and(|phis| phis.len() > 2)
    }
}

impl Grower<'_> {
    fn sow(&mut self) {
        if self.style.trees_first {
            self.sow_trees();
        }
        self.sow_phis();
        self.sow_stores();
        self.grow();
        self.sow_lone_stores();
        self.grow();
        if !self.style.trees_first {
            self.sow_trees();
        }
        // The scalar loop that a failed check goes on in needs every total whole.
        let trees = &mut self.graph.seeds.trees;
        let is_whole = trees.iter().any(Tree::is_checked);
        trees.iter_mut().for_each(|tree| tree.is_carried &= !is_whole);
    }

    /// Rows that are shorter than a register share a pack with the like rows after them.
    fn sow_stores(&mut self) {
        let (plan, stores) = (self.plan, self.run.stores());
        let data = |store: Value| plan[store].stored().expect("it is a store");
        let chains = stores.chunk_by(|&(a, here), &(b, there)| {
            let ty = plan.ty(data(a));
            let is_next = here.base == there.base && here.offset + i64::from(ty.bits() / 8) == there.offset;
            is_next && ty == plan.ty(data(b)) && is_lane_type(ty)
        });
        let rows = chains.flat_map(|chain| chain.chunks(MAX_LANES));
        let mut rows: Vec<Row> = rows
            .map(|row| Row { stores: row.iter().map(|&(store, _)| store).collect(), data: None })
            .collect();
        let shape =
            |row: &Row| row.stores.iter().map(|&store| self.likeness.signature(data(store), 0)).collect();
        let shapes: Vec<Vec<u64>> = rows.iter().map(shape).collect();
        for first in 0..rows.len() {
            let (ty, length) = (plan.ty(data(rows[first].stores[0])), rows[first].stores.len());
            if length < 2 || rows[first].data.is_some() {
                continue;
            }
            let most = (self.target.vector_bits() / ty.bits()) as usize;
            let alike =
                (first..rows.len()).filter(|&at| rows[at].data.is_none() && shapes[at] == shapes[first]);
            let mut group: Vec<usize> = alike.take((most.min(MAX_LANES) / length).max(1)).collect();
            group.truncate(1 << group.len().ilog2());
            // Three fields fill most of a vector.
            if (group.len() * length).next_power_of_two() >= self.least_lanes(ty) {
                let pack = self.pack(group.iter().flat_map(|&at| &rows[at].stores).map(|&store| data(store)));
                (0..).zip(group).for_each(|(nth, at)| rows[at].data = Some((pack, nth * length as u32)));
            }
        }
        self.graph.seeds.rows = rows;
    }

    /// Stores with no neighbour stay scalar, but like values that take long to compute share a pack.
    fn sow_lone_stores(&mut self) {
        let (plan, rows) = (self.plan, &self.graph.seeds.rows);
        let is_lone = |&(_, row): &(usize, &Row)| row.stores.len() == 1;
        let values = rows.iter().enumerate().filter(is_lone).filter_map(|(at, row)| {
            let value = self.packable(Lane::of(plan, plan[row.stores[0]].stored()?))?;
            (is_lane_type(plan.ty(value)) && !self.graph.homes.contains_key(&value)).then_some((at, value))
        });
        let values: Vec<(usize, Value)> = values.collect();
        if values.len() < 4 || self.run.recipes.len() < MIN_WORK_FOR_A_LONE_STORE * rows.len() {
            return;
        }
        for class in self.likeness.classes(&values, |(_, value)| value, self.grain(plan.ty(values[0].1))) {
            for chunk in class.chunks(MAX_LANES).filter(|chunk| chunk.len() >= 4) {
                let pack = self.pack(chunk.iter().map(|&(_, value)| value));
                (0..)
                    .zip(chunk)
                    .for_each(|(lane, &(at, _))| self.graph.seeds.rows[at].data = Some((pack, lane)));
            }
        }
    }

    fn sow_phis(&mut self) {
        let plan = self.plan;
        let is_own_tree = |next| self.graph.seeds.trees.iter().any(|tree| tree.root == next);
        let is_computed = |&operand: &Value| self.run.contains(operand);
        let carried = self.run.phis.iter().flatten().filter_map(|&phi| {
            let next = self.packable(Lane::Value(plan[phi].incoming_from(plan.block_of(phi)?)?))?;
            let start = plan[phi].incoming().find(|&(from, _)| Some(from) != plan.block_of(phi))?.1;
            let is_data = plan[next].operands.iter().any(is_computed) && is_lane_type(plan.ty(phi));
            (is_data && !is_own_tree(next)).then_some([phi, start, next])
        });
        let carried: Vec<[Value; 3]> = carried.collect();
        let Some(&[first, ..]) = carried.first() else { return };
        for class in self.likeness.classes(&carried, |[.., next]| next, self.grain(plan.ty(first))) {
            let least = self.least_lanes(plan.ty(class[0][0]));
            for chunk in class.chunks(MAX_LANES).filter(|chunk| chunk.len() >= least) {
                let packs = [0, 1, 2].map(|at| self.pack(chunk.iter().map(|values| values[at])));
                self.settle(packs[0], Making::Phi);
                self.graph.seeds.phis.push(packs);
            }
        }
    }

    /// The last trees come first, since those before may be their lanes.
    fn sow_trees(&mut self) {
        let plan = self.plan;
        for &root in self.run.recipes.iter().rev() {
            let Some(op) = tree_op(plan, root).filter(|_| is_lane_type(plan.ty(root))) else { continue };
            let is_inner =
                plan.users(root).any(|user| self.run.contains(user) && self.likeness.is_inner(root, user));
            if is_inner || self.graph.homes.contains_key(&root) || self.packable(Lane::Value(root)).is_none()
            {
                continue;
            }
            let ((nodes, terms), ty) = (self.likeness.tree(root), plan.ty(root));
            // Another order of an integer sum may wrap where this one does not.
            let flags = nodes.iter().fold(Flags::FAST_MATH, |flags, &node| flags & plan[node].flags);
            let is_too_short = !op.is_reorderable(flags) && terms.len() < MIN_CHECKED_TERMS;
            if is_too_short || FloatRules::of(self.target).identity(op, ty, flags).is_none() {
                continue;
            }
            let (own, mut rest): (Vec<_>, Vec<_>) =
                terms.into_iter().partition(|&term| self.run.contains(term));
            let mut packs = Vec::new();
            let mut classes = self.likeness.classes(&own, |term| term, self.grain(ty));
            // The few terms that were simplified further than the others join those.
            let is_most = |class: &Vec<Value>| 4 * class.len() > 3 * own.len();
            if self.style.pads && own.len().is_multiple_of(4) && classes.iter().any(is_most) {
                classes = vec![own.clone()];
                self.likeness.sort(&mut classes[0], |term| term);
            }
            for class in classes {
                let mut left = &class[..];
                while left.len() >= 4 {
                    let chunk =
                        left.split_off(..(1 << left.len().ilog2()).min(MAX_LANES)).expect("it is that long");
                    packs.push(self.pack(chunk.iter().copied()));
                }
                rest.extend(left);
            }
            if !packs.is_empty() {
                let is_carried = rest.iter().any(|&term| self.carries(term, root));
                self.graph.seeds.trees.push(Tree { root, op, flags, packs, rest, is_carried });
                self.grow();
            }
        }
    }

    /// Whether `phi` and `root` are used by each other alone within the run's loop, which no check ends.
    fn carries(&self, phi: Value, root: Value) -> bool {
        let (plan, block) = (self.plan, self.plan.block_of(root));
        self.run.phis.iter().flatten().any(|&own| own == phi)
            && self.run.checks(plan).is_empty()
            && !self.graph.homes.contains_key(&phi)
            && plan.users(phi).len() == 1
            && plan.users(root).filter(|&user| plan.block_of(user) == block).eq([phi])
    }
}
