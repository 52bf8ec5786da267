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
    /// For each recipe of the run.
    known: Vec<Traits>,
}

/// What a value is told by.
#[derive(Clone, Copy, Default)]
struct Traits {
    /// At each depth: the hashes of its operands, summed, and its own.
    sums: [u64; DEPTHS],
    signatures: [u64; DEPTHS],
    rank: f64,
    /// A hash of the live-ins that it takes in.
    live_ins: u64,
}

/// The operation of the tree that `value` is a node of, if its terms may be taken in any order, or
/// may be once a check has found no NaN and no zero.
pub(super) fn tree_op(plan: &Plan, value: Value) -> Option<Binary> {
    let Op::Binary(op) = plan[value].op else { return None };
    (op.is_reorderable(plan[value].flags) || op.is_idempotent()).then_some(op)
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
                    let traits = this.traits(operand);
                    let terms = if this.is_inner(operand, value) {
                        &traits.sums[1..]
                    } else {
                        &traits.signatures[..]
                    };
                    for (sum, term) in sums[1..].iter_mut().zip(terms) {
                        *sum = sum.wrapping_add(term.wrapping_mul(weight));
                    }
                    rank += traits.rank;
                    live_ins = live_ins.wrapping_add(traits.live_ins);
                }
            }
            let own = FxBuildHasher.hash_one((&recipe.op, recipe.ty));
            let signatures = sums.map(|sum| {
                let hash = FxBuildHasher.hash_one((own, sum));
                // Signatures are summed, so they must not be linear in their parts.
                FxBuildHasher.hash_one(hash ^ hash >> 29)
            });
            this.known.push(Traits { sums, signatures, rank, live_ins });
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

    fn traits(&self, value: Value) -> Traits {
        if let Some(&position) = self.run.positions.get(&value) {
            return self.known[position];
        }
        let recipe = &self.plan[value];
        let signature = FxBuildHasher.hash_one((recipe.op.is_constant(), recipe.op == Op::Phi, recipe.ty));
        Traits {
            signatures: [signature; DEPTHS],
            live_ins: FxBuildHasher.hash_one(value),
            ..Traits::default()
        }
    }

    pub(super) fn signature(&self, value: Value, depth: usize) -> u64 {
        self.traits(value).signatures[depth]
    }

    pub(super) fn rank(&self, value: Value) -> f64 {
        self.run.positions.get(&value).map_or(0.0, |&position| self.known[position].rank)
    }

    /// How well `a` and `b` would do as neighbouring lanes; the greater, the better.
    pub(super) fn score(&self, a: Value, b: Value) -> usize {
        let (a, b) = (self.traits(a), self.traits(b));
        let alike = a.signatures.iter().zip(&b.signatures).take_while(|(a, b)| a == b);
        alike.count() + usize::from(a.live_ins == b.live_ins)
    }

    /// Sorts `items` into classes of like values, each in the order of its lanes. A class is divided
    /// by what lies further above, and last by its constants, for as long as each part has at least `grain` members.
    pub(super) fn classes<T: Copy>(
        &self,
        items: &[T],
        value: impl Fn(T) -> Value,
        grain: usize,
    ) -> Vec<Vec<T>> {
        let key = |value, depth| {
            if depth < DEPTHS { self.signature(value, depth) } else { self.traits(value).live_ins }
        };
        let divide = |items: &[T], depth| {
            let mut parts = IndexMap::<u64, Vec<T>, FxBuildHasher>::default();
            items.iter().for_each(|&item| parts.entry(key(value(item), depth)).or_default().push(item));
            parts.into_values().collect::<Vec<_>>()
        };
        let mut classes = divide(items, 0);
        for depth in 1..=DEPTHS {
            let mut at = 0;
            while let Some(class) = classes.get(at) {
                let first = key(value(class[0]), depth);
                let may_divide =
                    class.len() >= 2 * grain && class.iter().any(|&item| key(value(item), depth) != first);
                let parts = may_divide.then(|| divide(class, depth));
                match parts.filter(|parts| parts.iter().all(|part| part.len() >= grain)) {
                    Some(parts) => {
                        let count = parts.len();
                        classes.splice(at..=at, parts);
                        at += count;
                    }
                    None => at += 1,
                }
            }
        }
        classes.iter_mut().for_each(|class| self.sort(class, &value));
        classes
    }

    /// Puts `items` in the order of their lanes.
    pub(super) fn sort<T: Copy>(&self, items: &mut [T], value: impl Fn(T) -> Value) {
        let order = |&item: &T| {
            let position = self.run.positions.get(&value(item));
            (position.map_or(0.0, |&position| self.known[position].rank), position)
        };
        items.sort_by(|a, b| {
            let (a, b) = (order(a), order(b));
            a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
        });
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
