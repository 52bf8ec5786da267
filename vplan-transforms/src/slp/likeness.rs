//! Tells which values of a run are copies of one statement, and in which order their lanes go.
//!
//! A value's *signature* at some depth is a hash of the operations that far above it, whichever way
//! their operands are commuted or associated. Its *rank* is the sum of the offsets of all the loads
//! above it, which grows from copy to copy as the addresses do.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use vplan_core::analysis::root;
use vplan_core::{Binary, Op, Plan, Ternary, Value};

use super::run::Run;

const DEPTHS: usize = 7;

/// Ranks count bytes, and each base lies this far past the one before.
const BASE_RANK: f64 = 65536.0;

/// Offsets weigh less from one base to the next, so that products `a[i] * b[j]` go by `i` and then `j`.
const OFFSET_WEIGHTS: [f64; 4] = [1.0, 1.0 / 256.0, 1.0 / 65536.0, 1.0 / 16_777_216.0];

pub(super) struct Likeness<'a> {
    plan: &'a Plan,
    run: &'a Run,
    /// For each recipe of the run: the hashes of its operands, summed, at each depth; its rank; and a
    /// hash of the live-ins that it takes in.
    known: Vec<([u64; DEPTHS], f64, u64)>,
}

/// The operation of the tree that `value` is a node of, if its terms may be taken in any order.
pub(super) fn tree_op(plan: &Plan, value: Value) -> Option<Binary> {
    let Op::Binary(op) = plan[value].op else { return None };
    op.is_reorderable(plan[value].flags).then_some(op)
}

impl<'a> Likeness<'a> {
    pub(super) fn new(plan: &'a Plan, run: &'a Run) -> Self {
        let mut this = Self { plan, run, known: Vec::with_capacity(run.recipes.len()) };
        for &value in &run.recipes {
            let recipe = &plan[value];
            let (mut sums, mut rank, mut live_ins) = ([0u64; DEPTHS], 0.0, 0u64);
            if let Some(place) = run.places.get(&value) {
                sums[1..].fill(FxBuildHasher.hash_one(root(plan, recipe.address())));
                rank = place.base as f64 * BASE_RANK + place.offset as f64 * OFFSET_WEIGHTS[place.base % 4];
            } else {
                for (position, &operand) in recipe.operands.iter().enumerate() {
                    let weight = if position < commuting(&recipe.op) { 1 } else { 2 * position as u64 + 3 };
                    let inner = this.is_inner(operand, value).then(|| this.known[run.positions[&operand]].0);
                    for (depth, sum) in sums.iter_mut().enumerate().skip(1) {
                        let term =
                            inner.map_or_else(|| this.signature(operand, depth - 1), |sums| sums[depth]);
                        *sum = sum.wrapping_add(term.wrapping_mul(weight));
                    }
                    rank += this.rank(operand);
                    live_ins = live_ins.wrapping_add(this.live_ins(operand));
                }
            }
            this.known.push((sums, rank, live_ins));
        }
        this
    }

    /// Whether `operand` is an inner node of the same tree as its `user`.
    pub(super) fn is_inner(&self, operand: Value, user: Value) -> bool {
        let op = tree_op(self.plan, user);
        op.is_some()
            && op == tree_op(self.plan, operand)
            && self.plan.users(operand).len() == 1
            && self.run.contains(operand)
    }

    /// The inner nodes of the tree that ends in `root`, with that, and its terms.
    pub(super) fn tree(&self, root: Value) -> (Vec<Value>, Vec<Value>) {
        let (mut nodes, mut terms, mut work) = (Vec::new(), Vec::new(), vec![(root, true)]);
        while let Some((value, is_node)) = work.pop() {
            if is_node {
                nodes.push(value);
                work.extend(self.plan[value].operands.iter().rev().map(|&x| (x, self.is_inner(x, value))));
            } else {
                terms.push(value);
            }
        }
        (nodes, terms)
    }

    pub(super) fn signature(&self, value: Value, depth: usize) -> u64 {
        let recipe = &self.plan[value];
        match self.run.positions.get(&value) {
            Some(&position) => {
                let hash = FxBuildHasher.hash_one((&recipe.op, recipe.ty, self.known[position].0[depth]));
                // Signatures are summed, so they must not be linear in their parts.
                FxBuildHasher.hash_one(hash ^ hash >> 29)
            }
            None => FxBuildHasher.hash_one((recipe.op.is_constant(), recipe.op == Op::Phi, recipe.ty)),
        }
    }

    pub(super) fn rank(&self, value: Value) -> f64 {
        self.run.positions.get(&value).map_or(0.0, |&position| self.known[position].1)
    }

    fn live_ins(&self, value: Value) -> u64 {
        self.run
            .positions
            .get(&value)
            .map_or_else(|| FxBuildHasher.hash_one(value), |&position| self.known[position].2)
    }

    /// How well `a` and `b` would do as neighbouring lanes; the greater, the better.
    pub(super) fn score(&self, a: Value, b: Value) -> usize {
        let alike = (0..DEPTHS).take_while(|&depth| self.signature(a, depth) == self.signature(b, depth));
        alike.count() + usize::from(self.live_ins(a) == self.live_ins(b))
    }

    /// Sorts `items` into classes of like values, each in the order of its lanes. A class is divided
    /// by what lies further above, and last by its constants, for as long as each part has at least `grain` members.
    pub(super) fn classes<T: Copy>(
        &self,
        items: &[T],
        value: impl Fn(T) -> Value,
        grain: usize,
    ) -> Vec<Vec<T>> {
        let key =
            |value, depth| if depth < DEPTHS { self.signature(value, depth) } else { self.live_ins(value) };
        let divide = |items: &[T], depth| {
            let mut parts = IndexMap::<u64, Vec<T>, FxBuildHasher>::default();
            items.iter().for_each(|&item| parts.entry(key(value(item), depth)).or_default().push(item));
            parts.into_values().collect::<Vec<_>>()
        };
        let mut classes = divide(items, 0);
        for depth in 1..=DEPTHS {
            let refine = |class: Vec<T>| {
                let parts = divide(&class, depth);
                if parts.iter().all(|part| part.len() >= grain) { parts } else { vec![class] }
            };
            classes = classes.into_iter().flat_map(refine).collect();
        }
        classes.iter_mut().for_each(|class| self.sort(class, &value));
        classes
    }

    /// Puts `items` in the order of their lanes.
    pub(super) fn sort<T: Copy>(&self, items: &mut [T], value: impl Fn(T) -> Value) {
        let order = |&item: &T| (self.rank(value(item)), self.run.positions.get(&value(item)));
        items.sort_by(|a, b| order(a).0.total_cmp(&order(b).0).then(order(a).1.cmp(&order(b).1)));
    }
}

/// How many of the first operands of `op` may change places.
pub(super) fn commuting(op: &Op) -> usize {
    match op {
        Op::Binary(op) if op.is_commutative() => 2,
        Op::Ternary(Ternary::Fma | Ternary::FMulAdd) => 2,
        _ => 0,
    }
}
