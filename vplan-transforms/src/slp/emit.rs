//! Writes a graph of packs as a plan of its own.
//!
//! ```text
//! entry:     what does not change in the loop around the run
//! checks:    the run-time checks, if there are any, which leave by exit 1 when they fail
//! packed:    all loads and all arithmetic, then the stores; a loop, if the run is one
//! exit:      returns what the rest of the function uses of the run
//! ```
//!
//! Every scalar recipe is copied, and dies unless something needs it. So a lane can always be had as
//! a scalar, even where its home would depend on the pack that asks for it.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{
    Binary, Block, Builder, Emit, Flags, Lanes, Op, Plan, Predicate, Recipe, Source, Target, Type, Value,
};

use super::graph::{Graph, Making};
use super::matching::Operation;
use super::run::{Check, Run};
use super::seeds::{Row, Tree};
use crate::cleanup::remove_dead_recipes;
use crate::{access_facts, lanes};

/// A run as a plan of its own, and the ties to the function that it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fragment {
    /// Its parameters are the run's live-ins.
    pub plan: Plan,
    /// The lanes of its longest pack.
    pub lanes: u32,
    /// The run-time checks that it makes.
    pub checks: u32,
    /// The function's value for each parameter, and whether the loop around the run leaves it alone.
    pub(super) arguments: Vec<(Value, bool)>,
    /// The function's value for each result.
    pub(super) results: Vec<Value>,
}

pub(super) struct Emitter<'a> {
    pub(super) function: &'a Plan,
    pub(super) run: &'a Run,
    pub(super) graph: &'a Graph,
    pub(super) target: &'a dyn Target,
    plan: Plan,
    block: Block,
    /// The block that holds the phis.
    header: Block,
    /// The block that leaves by exit 1, once a check needs it.
    fallback: Option<Block>,
    source: Option<Source>,
    arguments: Vec<Value>,
    pub(super) scalars: FxHashMap<Value, Value>,
    vectors: Vec<Option<Value>>,
    /// The packs that are being emitted.
    open: Vec<usize>,
    /// The position in the run up to which the scalars have been copied.
    reached: usize,
    /// The vector totals that belong to each carried tree.
    totals: FxHashMap<Value, (&'a Tree, Vec<Value>)>,
}

impl Emit for Emitter<'_> {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn plan_mut(&mut self) -> &mut Plan {
        &mut self.plan
    }

    fn emit(&mut self, mut recipe: Recipe) -> Value {
        recipe.source = recipe.source.or(self.source);
        Builder::at_end(&mut self.plan, self.block).emit(recipe)
    }
}

impl Fragment {
    pub(super) fn new(function: &Plan, run: &Run, graph: &Graph, target: &dyn Target) -> Self {
        let mut plan = function.empty_like();
        // Each recipe is copied, and the packs and constants come to about as many again.
        plan.reserve(2 * run.recipes.len(), 0);
        let scalars = FxHashMap::with_capacity_and_hasher(run.recipes.len(), FxBuildHasher);
        let (arguments, open, totals) = Default::default();
        let (block, vectors) = (plan.entry(), vec![None; graph.packs.len()]);
        let mut emitter = Emitter {
            function,
            run,
            graph,
            target,
            plan,
            block,
            header: block,
            fallback: None,
            source: None,
            arguments,
            scalars,
            vectors,
            open,
            reached: 0,
            totals,
        };
        let home = function.block_of(run.recipes[0]).expect("a run stands in a block");
        let is_outside = |user: Value| match run.phis {
            Some(_) => function.block_of(user) != Some(home),
            None => !run.contains(user),
        };
        let own = run.phis.iter().flatten().chain(&run.recipes).copied();
        let results: Vec<Value> = own.filter(|&value| function.users(value).any(is_outside)).collect();
        let checks = if graph.packs.is_empty() { Vec::new() } else { run.checks(function) };
        emitter.write(home, &checks, &results);

        let Emitter { mut plan, arguments, .. } = emitter;
        remove_dead_recipes(&mut plan, &[]);
        let loops = Loops::new(&Cfg::new(function));
        let is_invariant = |value| {
            let is_before = |id| function.block_of(value).is_none_or(|at| !loops.contains(id, at));
            loops.innermost(home).is_some_and(is_before)
        };
        let arguments = arguments.into_iter().map(|value| (value, is_invariant(value))).collect();
        let lanes = graph.packs.keys().map(|(_, lanes)| lanes.len() as u32).max().unwrap_or(1);
        let checked_trees = graph.seeds.trees.iter().filter(|tree| tree.is_checked()).count();
        Self { plan, lanes, checks: (checks.len() + checked_trees) as u32, arguments, results }
    }

    /// Moves to the entry what does not change in the loop around the run.
    pub fn hoist(&mut self) {
        let (entry, plan) = (self.plan.entry(), &mut self.plan);
        let anchor = plan.terminator(entry).expect("every block has a terminator");
        let recipes: Vec<Value> =
            Cfg::new(plan).order()[1..].iter().flat_map(|&block| plan.recipes(block)).collect();
        for value in recipes {
            let is_invariant = |input| match plan[input].op {
                Op::Param(position) => self.arguments[position as usize].1,
                _ => plan.block_of(input).is_none_or(|block| block == entry),
            };
            if plan.is_speculatable(value) && plan[value].inputs().all(is_invariant) {
                plan.move_before(value, anchor);
            }
        }
    }
}

impl<'a> Emitter<'a> {
    fn write(&mut self, home: Block, checks: &[Check], results: &[Value]) {
        let (function, run, seeds) = (self.function, self.run, &self.graph.seeds);
        let (body, exit) = (self.plan.add_block("packed"), self.plan.add_block("packed.exit"));
        let starts: Vec<Value> = seeds.phis.iter().map(|&[_, start, _]| self.vector(start)).collect();
        self.header = if checks.is_empty() { body } else { self.plan.add_block("packed.checks") };
        self.jump(self.header);
        self.block = self.header;
        for (&[phis, ..], start) in seeds.phis.iter().zip(starts) {
            self.vectors[phis] = Some(self.phi(start));
        }
        for &phi in run.phis.iter().flatten() {
            let start =
                function[phi].incoming().find(|&(from, _)| from != home).expect("a loop is entered").1;
            let start = self.scalar(start);
            let copy = self.extracted(phi).unwrap_or_else(|| self.phi(start));
            self.scalars.insert(phi, copy);
        }
        self.check(checks, body);
        for (position, &value) in run.recipes.iter().enumerate() {
            (self.reached, self.source) = (position, function[value].source);
            match seeds.trees.iter().find(|tree| tree.root == value) {
                Some(tree) if tree.is_checked() => self.checked_total(tree),
                Some(tree) => _ = self.total(tree, tree.flags),
                None if function[value].op != Op::Store => self.copy(value),
                None => {}
            }
        }
        self.reached = run.recipes.len();
        let nexts: Vec<Value> = seeds.phis.iter().map(|&[.., next]| self.vector(next)).collect();
        let stores: Vec<Recipe> = seeds.rows.iter().flat_map(|row| self.stores(row)).collect();
        stores.into_iter().for_each(|store| _ = self.emit(store));

        for (&[phis, ..], next) in seeds.phis.iter().zip(nexts) {
            self.plan.add_incoming(self.vectors[phis].expect("it was made"), self.block, next);
        }
        for phi in run.phis.iter().flatten().filter(|phi| !self.graph.homes.contains_key(phi)) {
            let next = self.lane_or_scalar(function[*phi].incoming_from(home).expect("it goes round"));
            self.plan.add_incoming(self.scalars[phi], self.block, next);
        }
        if run.phis.is_some() {
            let latch = &function[function.terminator(home).expect("it branches")];
            let blocks = [0, 1].map(|at| if latch.blocks[at] == home { self.header } else { exit });
            let condition = self.scalar(latch.first());
            self.emit(latch.retyped(Type::VOID, &[condition]).with_blocks(&blocks));
            *self.plan.hints_mut(self.header) = *function.hints(home);
        } else {
            self.jump(exit);
        }
        self.block = exit;
        let results: Vec<Value> = results.iter().map(|&result| self.result(result)).collect();
        self.ret(&results);
    }

    /// Goes on to `body` if the `checks` pass.
    fn check(&mut self, checks: &[Check], body: Block) {
        if checks.is_empty() {
            return;
        }
        let mut needed: FxHashSet<Value> = checks.iter().flat_map(|check| [check.from, check.to]).collect();
        for value in self.run.recipes.iter().rev() {
            if needed.contains(value) {
                needed.extend(self.function[*value].inputs());
            }
        }
        self.run.recipes.iter().filter(|value| needed.contains(value)).for_each(|&value| self.copy(value));
        let word = Type::int(self.plan.layout().pointer_bits);
        let mut are_apart = self.constant(Type::BOOL, 1);
        for Check { from, to, distances } in checks {
            let [from, to] = [*from, *to].map(|address| {
                let address = self.scalar(address);
                self.cast(vplan_core::Cast::PtrToInt, address, word)
            });
            let distance = self.binary(Binary::Sub, to, from);
            let beyond = self.binary_int(Binary::Sub, distance, distances.start);
            let is_apart = self.compare_int(Predicate::Uge, beyond, distances.end - distances.start);
            are_apart = self.binary(Binary::And, are_apart, is_apart);
        }
        self.go_on_if(are_apart, body);
    }

    /// Goes on to `next` if `passes`. If not, nothing has been stored yet, and the scalar code starts over:
    /// a loop hands its phis to it.
    pub(super) fn go_on_if(&mut self, passes: Value, next: Block) {
        let is_new = self.fallback.is_none();
        let fallback = *self.fallback.get_or_insert_with(|| self.plan.add_block("overlap"));
        self.branch(passes, next, fallback);
        if is_new {
            self.plan.hints_mut(fallback).cold = true;
            self.block = fallback;
            let phis: Vec<Value> =
                self.run.phis.iter().flatten().map(|&phi| self.lane_or_scalar(phi)).collect();
            self.op(Op::Return(1), Type::VOID, &phis);
        }
        self.block = next;
    }

    fn phi(&mut self, start: Value) -> Value {
        let (ty, entry) = (self.ty(start), self.plan.entry());
        Builder::at_end(&mut self.plan, self.header).phi(ty, &[(entry, start)])
    }

    fn copy(&mut self, value: Value) {
        if !self.scalars.contains_key(&value) {
            let recipe = self.function[value].map_inputs(|input| self.scalar(input));
            let copy = self.emit(recipe);
            self.scalars.insert(value, copy);
        }
    }

    /// The copy of a recipe that has been reached, or of a live-in.
    pub(super) fn scalar(&mut self, value: Value) -> Value {
        let recipe = &self.function[value];
        if recipe.op.is_constant() {
            return self.plan.intern(recipe.op.clone(), recipe.ty);
        }
        *self.scalars.entry(value).or_insert_with(|| {
            debug_assert!(!self.run.contains(value), "a recipe is copied before its users");
            self.arguments.push(value);
            self.plan.add_param(recipe.ty)
        })
    }

    /// The vector that is the home of `value`, and its lane, unless that vector cannot be made yet.
    pub(super) fn home(&mut self, value: Value) -> Option<(Value, u32)> {
        let &(pack, lane) = self.graph.homes.get(&value)?;
        let is_reached =
            |value| self.run.positions.get(&value).is_none_or(|&position| position < self.reached);
        let mut values = self.graph.packs.get_index(pack)?.0.1.iter().filter_map(|lane| lane.value());
        (!self.open.contains(&pack) && values.all(is_reached)).then(|| (self.vector(pack), lane))
    }

    fn extracted(&mut self, value: Value) -> Option<Value> {
        let vector = self.graph.homes.get(&value).and_then(|&(pack, lane)| Some((self.vectors[pack]?, lane)));
        vector.map(|(vector, lane)| self.extract_at(vector, lane))
    }

    pub(super) fn lane_or_scalar(&mut self, value: Value) -> Value {
        self.extracted(value).unwrap_or_else(|| self.scalar(value))
    }

    fn result(&mut self, value: Value) -> Value {
        let Some((tree, totals)) = self.totals.remove(&value) else { return self.lane_or_scalar(value) };
        let scalar = self.scalar(value);
        totals.into_iter().fold(scalar, |total, vector| self.reduce(tree.op, total, vector, tree.flags))
    }

    pub(super) fn vector(&mut self, pack: usize) -> Value {
        if let Some(vector) = self.vectors[pack] {
            return vector;
        }
        let ((element, lanes), making) = self.graph.packs.get_index(pack).expect("it was requested");
        self.open.push(pack);
        let vector = match making {
            Making::Computed(operation, operands) => {
                let operands: Vec<Value> = operands.iter().map(|&operand| self.vector(operand)).collect();
                self.operation(operation, element.with_lanes(Lanes::fixed(lanes.len() as u32)), &operands)
            }
            _ => self.assemble(*element, lanes),
        };
        self.open.pop();
        *self.vectors[pack].insert(vector)
    }

    fn operation(&mut self, operation: &Operation, ty: Type, operands: &[Value]) -> Value {
        let source = self.function[operation.model].source;
        let mut apply = |op: &Op, operands: &[Value]| {
            self.emit(Recipe::new(op.clone(), ty, operands).with_flags(operation.flags).with_source(source))
        };
        let most = match (&operation.op, operands) {
            (op @ Op::Binary(_), [first, rest @ ..]) => rest.iter().fold(*first, |x, &y| apply(op, &[x, y])),
            (op, _) => apply(op, operands),
        };
        let Some((is_other, op)) = &operation.others else { return most };
        let (others, count) =
            (op.as_ref().map_or(operands[0], |op| apply(op, operands)), is_other.len() as u32);
        let positions = (0..).zip(is_other).map(|(lane, &is_other)| Some(lane + count * u32::from(is_other)));
        self.shuffle(most, others, &positions.collect::<lanes::Positions>())
    }

    /// Combines the vectors of each length, and then their lanes. A carried tree leaves that last
    /// step to the exit, and its scalar total takes in only the other terms.
    pub(super) fn total(&mut self, tree: &'a Tree, flags: Flags) -> Value {
        let Tree { root, op, .. } = *tree;
        let mut vectors: Vec<Value> = Vec::new();
        for &pack in &tree.packs {
            let vector = self.vector(pack);
            match vectors.iter().position(|&other| self.ty(other) == self.ty(vector)) {
                Some(at) => vectors[at] = self.binary_with(op, vectors[at], vector, flags),
                None => vectors.push(vector),
            }
        }
        let ty = self.function.ty(root);
        let identity = op.identity(ty, flags).expect("it reduces");
        let rest: Vec<Value> = tree.rest.iter().map(|&term| self.lane_or_scalar(term)).collect();
        let rest = rest.into_iter().reduce(|x, y| self.binary_with(op, x, y, flags));
        let mut total = rest.unwrap_or_else(|| self.constant(ty, identity));
        for vector in vectors {
            if tree.is_carried {
                let start = self.constant(self.ty(vector), identity);
                let phi = self.phi(start);
                let next = self.binary_with(op, phi, vector, flags);
                self.plan.add_incoming(phi, self.block, next);
                self.totals.entry(root).or_insert((tree, Vec::new())).1.push(next);
            } else {
                total = self.reduce(op, total, vector, flags);
            }
        }
        self.scalars.insert(root, total);
        total
    }

    /// The stores of a row, with all that they need emitted.
    fn stores(&mut self, row: &Row) -> Vec<Recipe> {
        let function = self.function;
        let Some((pack, first)) = row.data else {
            let scalar = |&store: &Value| {
                let [address, data] = function[store].unpack();
                function[store].retyped(Type::VOID, &[self.scalar(address), self.lane_or_scalar(data)])
            };
            return row.stores.iter().map(scalar).collect();
        };
        self.source = function[row.stores[0]].source;
        let (whole, address) = (self.vector(pack), self.scalar(function[row.stores[0]].address()));
        let count = row.stores.len() as u32;
        let data = match first {
            _ if count == 1 => self.extract_at(whole, first),
            0 => lanes::fitted(self, whole, count),
            _ => lanes::pick(self, whole, count, |lane| Some(first + lane)),
        };
        let mut store = function[row.stores[0]].retyped(Type::VOID, &[address, data]);
        row.stores.iter().for_each(|&other| access_facts::merge(&mut store, &function[other]));
        vec![store]
    }
}
