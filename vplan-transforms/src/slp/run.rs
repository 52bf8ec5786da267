//! Cuts a block into runs, within each of which all loads may be made before all stores.
//!
//! That moves a load only ahead of stores, and a store only past other stores. Where the two have
//! one base, their offsets decide. Where the host's facts do not tell them apart either, a run-time
//! check does, and the scalar code stays for when it fails. Nothing in a run traps or calls, so each
//! access is sure to be made, and none can be seen early.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use vplan_core::analysis::may_alias;
use vplan_core::{AccessForm, Block, Effects, Flags, Op, Plan, Target, Value};

use super::places::{Bases, Place};

/// The fewest and the most recipes in a run.
const LENGTHS: Range<usize> = 10..4096;
/// The most pairs of bases that a run may need apart, and the most bases that it may have.
const MAX_PAIRS: usize = 48;
const MAX_BASES: usize = 64;

/// Recipes that follow one another in a block.
#[derive(Default)]
pub struct Run {
    pub(super) recipes: Vec<Value>,
    /// If the run is all of a loop, the phis of that.
    pub(super) phis: Option<Vec<Value>>,
    pub(super) positions: FxHashMap<Value, usize>,
    pub(super) places: IndexMap<Value, Place, FxBuildHasher>,
    /// For each base, its first access, which has the offset 0.
    pub(super) anchors: Vec<Value>,
    bases: Bases,
    /// The bytes that are stored at each base, in the order of the first stores.
    written: IndexMap<usize, Range<i64>, FxBuildHasher>,
    /// For two bases, the distances at which the second must not lie past the first.
    pairs: IndexMap<[usize; 2], Range<i64>, FxBuildHasher>,
    stores: Vec<(Value, Place, i64)>,
    /// One store for each base and set of alias facts.
    writers: Vec<(Value, usize)>,
    /// The values that may be wrong unless the checks pass.
    unsure: FxHashSet<Value>,
}

/// A run-time check: the address `to` must not lie at one of these `distances` past `from`.
pub(super) struct Check {
    pub(super) from: Value,
    pub(super) to: Value,
    pub(super) distances: Range<i64>,
}

impl Run {
    /// The runs of `block` that are long enough for a look, in order.
    pub fn all_in(plan: &Plan, block: Block, target: &dyn Target) -> Vec<Self> {
        let mut runs = Vec::new();
        if plan.recipes(block).nth(LENGTHS.start).is_none() || target.vector_bits() == 0 {
            return runs;
        }
        let mut run = Self::default();
        let mut end = |run: &mut Self| runs.extend(Some(std::mem::take(run)).filter(Self::is_long));
        for value in plan.recipes(block) {
            if !is_movable(plan, value) {
                end(&mut run);
            } else if !run.take(plan, value, target) {
                end(&mut run);
                run.take(plan, value, target);
            }
        }
        if let [run] = &mut runs[..] {
            run.take_loop(plan, block);
        }
        runs
    }

    /// Its recipes, in order.
    pub fn recipes(&self) -> &[Value] {
        &self.recipes
    }

    fn is_long(&self) -> bool {
        self.recipes.len() >= LENGTHS.start
    }

    /// Adds `value`, unless the run must end before it.
    fn take(&mut self, plan: &Plan, value: Value, target: &dyn Target) -> bool {
        let is_unsure = |input| self.unsure.contains(&input);
        if self.recipes.len() == LENGTHS.end {
            return false;
        } else if plan[value].is_access() {
            // The checks are made on the addresses, which must therefore be right without them.
            if is_unsure(plan[value].address()) || !self.take_access(plan, value, target) {
                return false;
            }
        } else if plan[value].inputs().any(is_unsure) {
            self.unsure.insert(value);
        }
        self.positions.insert(value, self.recipes.len());
        self.recipes.push(value);
        true
    }

    fn take_access(&mut self, plan: &Plan, access: Value, target: &dyn Target) -> bool {
        let (place, is_store) = (self.bases.place(plan, access, target), plan[access].op == Op::Store);
        let end = place.offset + i64::from(plan.layout().bytes(AccessForm::of(plan, &plan[access]).1));
        let overlaps = |&(_, at, past): &(Value, Place, i64)| {
            at.base == place.base && at.offset < end && place.offset < past
        };
        // Stores are made base by base, so one moves only ahead of those to a younger base.
        let is_passed = |base| !is_store || self.age(base) > self.age(place.base);
        let rivals = self.writers.iter().filter(|&&(store, base)| {
            base != place.base && is_passed(base) && may_alias(plan, store, access)
        });
        let clashes = rivals.map(|&(_, base)| {
            let Range { start: first, end: past } = self.written[&base];
            match base < place.base {
                true => ([base, place.base], first - end + 1..past - place.offset),
                false => ([place.base, base], place.offset - past + 1..end - first),
            }
        });
        let clashes: Vec<_> = clashes.collect();
        let added = clashes.iter().filter(|(pair, _)| !self.pairs.contains_key(pair)).count();
        if self.stores.iter().any(overlaps) || self.pairs.len() + added > MAX_PAIRS || place.base == MAX_BASES
        {
            return false;
        }
        self.unsure.extend((!clashes.is_empty()).then_some(access));
        for (pair, distances) in clashes {
            extend(self.pairs.entry(pair).or_insert(distances.clone()), &distances);
        }
        self.anchors.extend((place.base == self.anchors.len()).then_some(access));
        self.places.insert(access, place);
        if is_store {
            let is_alike = |&(store, base): &(Value, usize)| {
                base == place.base && plan[store].class == plan[access].class
            };
            if !self.writers.iter().any(is_alike) {
                self.writers.push((access, place.base));
            }
            extend(self.written.entry(place.base).or_insert(place.offset..end), &(place.offset..end));
            self.stores.push((access, place, end));
        }
        true
    }

    /// The rank of a base by its first store.
    fn age(&self, base: usize) -> usize {
        self.written.get_index_of(&base).unwrap_or(usize::MAX)
    }

    /// Takes in the phis, if the run is all that a loop of one block does.
    fn take_loop(&mut self, plan: &Plan, block: Block) {
        let phis: Vec<Value> = plan.phis(block).collect();
        let goes_round = matches!(plan.successors(block), &[a, b] if (a == block) != (b == block));
        let branches = plan.terminator(block).is_some_and(|last| plan[last].op == Op::Branch);
        let is_plain = |&phi: &Value| plan[phi].operands.len() == 2 && !plan.ty(phi).is_vector();
        let is_whole = phis.len() + self.recipes.len() + 1 == plan.recipes(block).count();
        if goes_round && branches && is_whole && phis.iter().all(is_plain) {
            self.phis = Some(phis);
        }
    }

    /// The stores, in an order in which they may be made.
    pub(super) fn stores(&self) -> Vec<(Value, Place)> {
        let mut stores: Vec<_> = self.stores.iter().map(|&(store, place, _)| (store, place)).collect();
        stores.sort_by_key(|&(_, place)| (self.age(place.base), place.offset));
        stores
    }

    /// The checks, one for each distance: the rows of a block have few between them.
    pub(super) fn checks(&self, plan: &Plan) -> Vec<Check> {
        let mut checks = IndexMap::<_, Check, FxBuildHasher>::default();
        for (&[a, b], distances) in &self.pairs {
            let [from, to] = [a, b].map(|base| plan[self.anchors[base]].address());
            let known = checks.entry(self.bases.distance(a, b));
            extend(
                &mut known.or_insert(Check { from, to, distances: distances.clone() }).distances,
                distances,
            );
        }
        checks.into_values().collect()
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.positions.contains_key(&value)
    }
}

fn extend(range: &mut Range<i64>, over: &Range<i64>) {
    *range = range.start.min(over.start)..range.end.max(over.end);
}

/// Whether `value` is a plain access, or works on scalars alone and has no effect.
fn is_movable(plan: &Plan, value: Value) -> bool {
    let recipe = &plan[value];
    let is_plain = match &recipe.op {
        Op::Opaque(opaque) => opaque.effects <= Effects::Pure,
        op => op.is_lanewise() || recipe.is_access(),
    };
    let mut types = recipe.inputs().map(|input| plan.ty(input)).chain([recipe.ty]);
    is_plain
        && recipe.mask.is_none()
        && !recipe.flags.intersects(Flags::MAY_TRAP | Flags::SPECULATIVE)
        && types.all(|ty| !ty.is_vector() && !ty.is_opaque())
}
