//! Copies a fast path into a loop of its own, without the branches to the slow blocks.

use rustc_hash::FxHashMap;
use vplan_core::{Block, Builder, Emit, Op, Plan, Recipe, Unary, Value};

use super::cells::Kind;
use super::path::FastPath;

/// The copy. Nothing leads to it yet, and its check, its latch and its exits lack terminators.
pub(super) struct Strip {
    /// The block before it.
    pub(super) check: Block,
    /// Its header first.
    pub(super) blocks: Vec<Block>,
    pub(super) latch: Block,
    /// For each phi of the loop's header, the phi in `check` that has its first value.
    pub(super) starts: Vec<Value>,
    /// For each, its value in the next iteration.
    pub(super) nexts: Vec<Value>,
    pub(super) cells: Vec<HeldCell>,
    pub(super) cells_at_latch: Vec<Value>,
    pub(super) exits: Vec<Exit>,
    /// For each branch that is left out, a recipe that uses its condition, and what that is taken to be.
    pub(super) assumed: Vec<(Value, bool)>,
    /// Each access that is to no cell, and its copy.
    pub(super) accesses: Vec<(Value, Value)>,
}

/// A cell while the strip holds it.
pub(super) struct HeldCell {
    pub(super) address: Value,
    pub(super) store: Option<Value>,
    /// Its value as an iteration begins, unless the iteration renews it.
    pub(super) phi: Option<Value>,
}

pub(super) struct Exit {
    pub(super) block: Block,
    /// The loop's own exit, and a value for each of its phis.
    pub(super) to: Block,
    pub(super) results: Vec<Value>,
    pub(super) cells: Vec<Value>,
}

/// An edge of the fast path, by its source in the loop and in the strip, with the cells' values on it.
struct Edge {
    original: Block,
    from: Block,
    cells: Vec<Value>,
}

struct Copier<'a> {
    plan: &'a mut Plan,
    path: &'a FastPath,
    strip: Strip,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
    /// The edges into each block of the strip.
    edges: FxHashMap<Block, Vec<Edge>>,
    /// The values of the cells so far in the strip's header, which a search shares with the loop's.
    cells: Vec<Value>,
}

impl Strip {
    pub(super) fn copy(plan: &mut Plan, path: &FastPath) -> Self {
        let [check, header, latch] = ["strip.check", "strip", "strip.latch"].map(|name| plan.add_block(name));
        let mut blocks = FxHashMap::default();
        let mut strip_blocks = vec![header, latch];
        for &block in &path.blocks {
            let copy = if path.is_header(block) {
                header
            } else {
                *strip_blocks.push_mut(plan.add_block("strip.body"))
            };
            blocks.insert(block, copy);
        }
        let (starts, nexts, cells, cells_at_latch, exits, assumed, accesses) = Default::default();
        let strip = Self {
            check,
            blocks: strip_blocks,
            latch,
            starts,
            nexts,
            cells,
            cells_at_latch,
            exits,
            assumed,
            accesses,
        };
        let mut copier = Copier {
            plan,
            path,
            strip,
            values: FxHashMap::default(),
            blocks,
            edges: FxHashMap::default(),
            cells: Vec::new(),
        };
        copier.begin();
        path.blocks.iter().for_each(|&block| copier.copy_block(block));
        copier.close()
    }
}

impl Copier<'_> {
    fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// Makes the header's phis, for the loop's and for the cells.
    fn begin(&mut self) {
        let (path, check, header) = (self.path, self.strip.check, self.strip.blocks[0]);
        let originals: Vec<Value> = self.plan.phis(path.header).collect();
        let mut b = Builder::at_end(self.plan, check);
        self.strip.starts = originals.iter().map(|&phi| b.phi(b.ty(phi), &[])).collect();
        let carry = |b: &mut Builder<'_>, first: Value| {
            b.switch_to(header);
            let phi = b.phi(b.ty(first), &[(check, first)]);
            b.switch_to(check);
            phi
        };
        for (&phi, &start) in originals.iter().zip(&self.strip.starts) {
            let is_mirrored = path.cells.all.iter().any(|cell| cell.kind == Kind::Mirror(phi));
            let first = if is_mirrored { b.unary(Unary::Freeze, start) } else { start };
            self.values.insert(phi, carry(&mut b, first));
        }
        for cell in &path.cells.all {
            let address = path.cells.address(&mut b, cell.offset);
            let phi = match cell.kind {
                Kind::Loaded => {
                    let loaded = b.load(cell.ty, address);
                    let first = b.unary(Unary::Freeze, loaded);
                    Some(carry(&mut b, first))
                }
                Kind::Mirror(phi) => Some(self.values[&phi]),
                Kind::Renewed => None,
            };
            self.cells.push(phi.unwrap_or_else(|| b.poison(cell.ty)));
            self.strip.cells.push(HeldCell { address, store: cell.store, phi });
        }
        for phi in path.search.iter().flat_map(|&search| self.plan.phis(search)) {
            let outer = self.plan[phi].incoming_from(path.header).expect("the header leads to the search");
            self.values.insert(phi, self.values[&outer]);
        }
    }

    /// The values of the cells where `edges` meet in `block`.
    fn join_cells(&mut self, block: Block, edges: &[Edge]) -> Vec<Value> {
        let incoming =
            |cell: usize| edges.iter().map(|edge| (edge.from, edge.cells[cell])).collect::<Vec<_>>();
        (0..self.strip.cells.len()).map(|cell| join(self.plan, block, &incoming(cell))).collect()
    }

    fn copy_block(&mut self, original: Block) {
        let block = self.blocks[&original];
        let mut cells = std::mem::take(&mut self.cells);
        if !self.path.is_header(original) {
            let edges = self.edges.remove(&block).expect("an earlier block leads here");
            for phi in self.plan.phis(original).collect::<Vec<_>>() {
                let incoming: Vec<_> =
                    edges.iter().map(|edge| (edge.from, self.passed(phi, edge.original))).collect();
                self.values.insert(phi, join(self.plan, block, &incoming));
            }
            cells = self.join_cells(block, &edges);
        }
        let recipes: Vec<Value> =
            self.plan.recipes(original).filter(|&value| self.plan[value].op != Op::Phi).collect();
        let (&last, recipes) = recipes.split_last().expect("a block has a terminator");
        for &value in recipes {
            let recipe = self.plan[value].map_inputs(|input| self.value(input));
            match (self.path.cells.position(value), recipe.stored()) {
                (Some(cell), Some(stored)) => cells[cell] = stored,
                (Some(cell), None) => _ = self.values.insert(value, cells[cell]),
                (None, _) => {
                    let copy = self.plan.append(block, recipe);
                    self.values.insert(value, copy);
                    self.strip.accesses.extend(self.plan[copy].is_access().then_some((value, copy)));
                }
            }
        }
        match self.path.search {
            Some(_) if original == self.path.header => self.cells = cells,
            _ => self.copy_terminator(last, Edge { original, from: block, cells }),
        }
    }

    fn passed(&self, phi: Value, from: Block) -> Value {
        self.value(self.plan[phi].incoming_from(from).expect("a phi has a value for each predecessor"))
    }

    fn copy_terminator(&mut self, last: Value, edge: Edge) {
        let mut recipe = self.plan[last].map_inputs(|input| self.value(input));
        if let Some(arm) = recipe.blocks.iter().position(|to| self.path.slow.contains(to)) {
            let anchor = Builder::at_end(self.plan, edge.from).unary(Unary::Freeze, recipe.first());
            self.strip.assumed.push((anchor, arm == 1));
            recipe = Recipe::new(Op::Jump, recipe.ty, &[]).with_blocks(&[recipe.blocks[1 - arm]]);
        }
        for to in &mut recipe.blocks {
            let inside =
                if self.path.is_header(*to) { Some(self.strip.latch) } else { self.blocks.get(to).copied() };
            let cells = edge.cells.clone();
            *to = if let Some(copy) = inside {
                self.edges.entry(copy).or_default().push(Edge { cells, ..edge });
                copy
            } else {
                let block = *self.strip.blocks.push_mut(self.plan.add_block("strip.exit"));
                let results = self.plan.phis(*to).map(|phi| self.passed(phi, edge.original)).collect();
                self.strip.exits.push(Exit { block, to: *to, results, cells });
                block
            };
        }
        self.plan.append(edge.from, recipe);
    }

    /// Joins the back edges in the latch, and completes the header's phis.
    fn close(mut self) -> Strip {
        let (path, latch) = (self.path, self.strip.latch);
        let edges = self.edges.remove(&latch).expect("the path goes round");
        for phi in self.plan.phis(path.header).collect::<Vec<_>>() {
            let taker = self
                .plan
                .users(phi)
                .find(|&user| self.plan[user].op == Op::Phi && self.plan.block_of(user) == path.search);
            let on = |edge: &Edge| match taker {
                _ if edge.original == path.latch => self.passed(phi, path.latch),
                Some(taker) => self.passed(taker, edge.original),
                None => self.values[&phi],
            };
            let incoming: Vec<_> = edges.iter().map(|edge| (edge.from, on(edge))).collect();
            let next = join(self.plan, latch, &incoming);
            self.plan.add_incoming(self.values[&phi], latch, next);
            self.strip.nexts.push(next);
        }
        self.strip.cells_at_latch = self.join_cells(latch, &edges);
        for (cell, (held, &next)) in
            path.cells.all.iter().zip(self.strip.cells.iter().zip(&self.strip.cells_at_latch))
        {
            if let (Kind::Loaded, Some(phi)) = (cell.kind, held.phi) {
                self.plan.add_incoming(phi, latch, next);
            }
        }
        // What only the slow path changes is a live-in of the strip.
        for phi in self.plan.phis(self.strip.blocks[0]).collect::<Vec<_>>() {
            if self.plan[phi].incoming_from(latch) == Some(phi) {
                let (first, Strip { nexts, cells_at_latch, exits, .. }) =
                    (self.plan[phi].first(), &mut self.strip);
                let leaving =
                    exits.iter_mut().flat_map(|exit| exit.results.iter_mut().chain(&mut exit.cells));
                let noted = nexts.iter_mut().chain(cells_at_latch).chain(leaving);
                noted.filter(|value| **value == phi).for_each(|value| *value = first);
                self.plan.replace_all_uses(phi, first);
            }
        }
        self.strip
    }
}

/// The value that `incoming` comes to in `block`. Equal phis are made once, so equal values have one name.
fn join(plan: &mut Plan, block: Block, incoming: &[(Block, Value)]) -> Value {
    let first = incoming[0].1;
    if incoming.iter().all(|&(_, value)| value == first) {
        return first;
    }
    let known = plan.phis(block).find(|&phi| plan[phi].incoming().eq(incoming.iter().copied()));
    let ty = plan.ty(first);
    known.unwrap_or_else(|| Builder::at_end(plan, block).phi(ty, incoming))
}
