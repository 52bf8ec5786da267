//! Turns the branches in a loop's body into masks and blends, so that the body is one straight
//! line, broken only by its exits and by the loops in it.
//!
//! ```text
//!   branch %c, then, join           %d1 = select %c, %d, 1
//! then:                             %q = sdiv %x, %d1
//!   %q = sdiv %x, %d          =>    store %p, %q, mask %c
//!   store %p, %q                    %r = select %c, %q, %x
//! join:
//!   %r = phi %q, %x
//! ```

use smallvec::SmallVec;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Binary, Block, BlockMap, Builder, Emit, Flags, Op, Plan, Predicate, Value};

use super::canonicalize_loops;
use super::join_exits::join_exits;
use crate::analysis::flat::{MAX_HEIGHT, height};

/// The lanes that take a path; `None` is all of them.
type Mask = Option<Value>;

/// Flattens every loop whose nest is not too deep, from the inside out.
pub(crate) fn if_convert(plan: &mut Plan) {
    canonicalize_loops(plan);
    for level in 1..=MAX_HEIGHT {
        let is_due = |loops: &Loops, id| height(loops, id) == level;
        if level > 1 {
            for_each_loop(plan, |loops, id| loops[id].parent.is_some_and(|up| is_due(loops, up)), join_exits);
        }
        for_each_loop(plan, is_due, flatten);
    }
}

fn for_each_loop(
    plan: &mut Plan,
    chosen: impl Fn(&Loops, LoopId) -> bool,
    change: fn(&mut Plan, &Cfg, &Loops, LoopId),
) {
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    loops.ids().filter(|&id| chosen(&loops, id)).for_each(|id| change(plan, &cfg, &loops, id));
}

/// A block of the body, or a whole inner loop under the name of its header.
struct Node {
    block: Block,
    /// For an inner loop, the block in which its exits meet.
    join: Option<Block>,
    /// The positions of the nodes that it can go to.
    successors: SmallVec<[usize; 2]>,
    /// An earlier node that runs exactly when this one does, exits aside.
    twin: Option<usize>,
    mask: Mask,
    /// The block that each edge into this node comes from, with its mask.
    entries: SmallVec<[(Block, Mask); 2]>,
}

/// The body as an acyclic graph in topological order, unless it is irreducible.
fn nodes(plan: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Vec<Node>> {
    let mut positions = BlockMap::new();
    let mut nodes = Vec::new();
    for &block in &loops[id].blocks {
        let join = match loops.headed_by(block) {
            _ if loops.innermost(block) == Some(id) => None,
            Some(inner) if loops[inner].parent == Some(id) => {
                let exits = loops.exits(plan, inner);
                let join = exits.first()?.1;
                Some(exits.iter().all(|&(_, to)| to == join).then_some(join)?)
            }
            _ => continue,
        };
        positions.insert(block, nodes.len());
        let (successors, entries) = (SmallVec::new(), SmallVec::new());
        nodes.push(Node { block, join, successors, twin: None, mask: None, entries });
    }
    let mut post_dominators = vec![usize::MAX; nodes.len()];
    for position in (0..nodes.len()).rev() {
        let node = &mut nodes[position];
        let targets = if node.join.is_some() { node.join.as_slice() } else { plan.successors(node.block) };
        node.successors = targets.iter().filter_map(|&to| positions.get(to).copied()).collect();
        node.successors.retain(|next| *next != 0);
        if node.successors.iter().any(|&next| next <= position) {
            return None;
        }
        let common = node.successors.iter().copied().reduce(|mut a, mut b| {
            while a != b && a.max(b) != usize::MAX {
                (a, b) = (post_dominators[a.min(b)], a.max(b));
            }
            a.max(b)
        });
        if let Some(below) = common.filter(|&below| below != usize::MAX) {
            post_dominators[position] = below;
            if cfg.dominates(node.block, nodes[below].block) {
                nodes[below].twin = Some(position);
            }
        }
    }
    // The latch must come last: a block after it would not be part of the loop.
    (nodes.last()?.block == loops[id].latches[0]).then_some(nodes)
}

fn flatten(plan: &mut Plan, cfg: &Cfg, loops: &Loops, id: LoopId) {
    if loops[id].blocks.len() == 1 && plan[terminator(plan, loops[id].header)].op == Op::Branch {
        return;
    }
    let Some(mut nodes) = nodes(plan, cfg, loops, id) else { return };
    let header = loops[id].header;
    let positions: BlockMap<usize> = nodes.iter().enumerate().map(|(at, node)| (node.block, at)).collect();
    let mut line = Line { b: Builder::at_end(plan, header), spent: Vec::new() };
    for position in 0..nodes.len() {
        let (block, entries) = (nodes[position].block, std::mem::take(&mut nodes[position].entries));
        let mask = match nodes[position].twin {
            Some(twin) => nodes[twin].mask,
            None => line.union(entries.iter().map(|&(_, mask)| mask)),
        };
        nodes[position].mask = mask;
        if let Some(join) = nodes[position].join {
            line.enter_loop(block, entries[0].0, join, mask);
            continue;
        }
        if block != line.b.block() {
            line.blend_phis(block, &entries);
        }
        line.take_recipes(block, mask);
        for (to, edge) in line.take_edges(block, mask, |to| positions.contains_key(to)) {
            nodes[positions[to]].entries.push((block, edge));
        }
    }
    line.close(header, loops[id].latches[0]);
}

fn terminator(plan: &Plan, block: Block) -> Value {
    plan.terminator(block).expect("every block has a terminator")
}

/// The straight line being laid.
struct Line<'p> {
    b: Builder<'p>,
    /// The blocks that have been emptied.
    spent: Vec<Block>,
}

impl Line<'_> {
    fn union(&mut self, masks: impl Iterator<Item = Mask>) -> Mask {
        let masks: Option<SmallVec<[Value; 4]>> = masks.collect();
        masks?.into_iter().reduce(|a, b| self.b.binary(Binary::Or, a, b))
    }

    /// Replaces each phi by selects. The value defined furthest up is the one chosen by default,
    /// which leaves an update under a condition as `select mask, new, old`.
    fn blend_phis(&mut self, block: Block, entries: &[(Block, Mask)]) {
        for phi in self.b.plan().phis(block).collect::<Vec<_>>() {
            let recipe = self.b.plan()[phi].clone();
            let plan = self.b.plan();
            let is_old = |x: &&Value| plan.block_of(**x).is_none() || plan[**x].op == Op::Phi;
            let feeds_another = |x: &&Value| recipe.operands.iter().any(|&y| plan[y].operands.contains(x));
            let default = recipe.operands.iter().find(|x| plan[**x].op == Op::Phi);
            let default = default.or(recipe.operands.iter().find(feeds_another));
            let default = *default.or(recipe.operands.iter().find(is_old)).unwrap_or(&recipe.first());
            self.b.set_source(recipe.source);
            let mut blend = default;
            for &(from, mask) in entries {
                if let Some(value) = recipe.incoming_from(from).filter(|&value| value != default) {
                    blend = mask.map_or(value, |mask| self.b.select(mask, value, blend));
                }
            }
            self.b.plan_mut().replace_all_uses(phi, blend);
            self.b.plan_mut().erase(phi);
        }
    }

    /// Moves the recipes of `block`, terminator and all, to the end of the line.
    fn take_recipes(&mut self, block: Block, mask: Mask) {
        let (line, plan) = (self.b.block(), self.b.plan_mut());
        for value in plan.recipes(block).collect::<Vec<_>>() {
            if block != line {
                plan.move_to_end(value, line);
            }
            if let Some(mask) = mask.filter(|_| plan[value].op != Op::Phi) {
                predicate(plan, value, mask);
            }
        }
        self.spent.extend((block != line).then_some(block));
    }

    /// Replaces the terminator that came from `block` by a branch for each exit, and returns the
    /// masks of the edges that stay in the loop.
    fn take_edges(&mut self, block: Block, mask: Mask, stays: impl Fn(Block) -> bool) -> Vec<(Block, Mask)> {
        let last = terminator(self.b.plan(), self.b.block());
        let recipe = self.b.plan()[last].clone();
        self.b.plan_mut().erase(last);
        self.b.switch_to(self.b.block());
        self.b.set_source(recipe.source);
        let targets: indexmap::IndexSet<Block> = recipe.blocks.iter().copied().collect();
        let staying = targets.iter().filter(|&&to| stays(to)).count();
        let mut edges = Vec::new();
        for to in targets {
            if stays(to) && staying == 1 {
                edges.push((to, mask));
                continue;
            }
            let x = recipe.condition();
            let taken = match &recipe.op {
                Op::Switch(cases) => self.case_condition(x, cases, &recipe.blocks, to),
                _ if to == recipe.blocks[0] => x,
                _ => self.b.not(x),
            };
            let taken = mask.map_or(taken, |mask| self.b.and_then(mask, taken));
            if stays(to) { edges.push((to, Some(taken))) } else { self.leave(block, taken, to) }
        }
        edges
    }

    /// Whether a switch on `x` goes to `to`.
    fn case_condition(&mut self, x: Value, cases: &[u64], blocks: &[Block], to: Block) -> Value {
        let by_default = to == blocks[0];
        let listed = cases.iter().zip(&blocks[1..]).filter(|&(_, &block)| (block == to) != by_default);
        let equal: Vec<_> =
            listed.map(|(&case, _)| Some(self.b.compare_int(Predicate::Eq, x, case as i64))).collect();
        let any = self.union(equal.into_iter()).expect("the switch has more than one target");
        if by_default { self.b.not(any) } else { any }
    }

    /// Ends the current block with an exit that used to leave `from`.
    fn leave(&mut self, from: Block, condition: Value, exit: Block) {
        let (here, next) = (self.b.block(), self.b.add_block("stay"));
        self.b.branch(condition, exit, next);
        self.b.plan_mut().replace_predecessor(exit, from, here);
        self.b.switch_to(next);
    }

    /// Runs the inner loop if `mask` holds, and goes on where its exits meet.
    fn enter_loop(&mut self, header: Block, preheader: Block, join: Block, mask: Mask) {
        let here = self.b.block();
        self.b.plan_mut().replace_predecessor(header, preheader, here);
        match mask {
            None => self.b.jump(header),
            Some(mask) => {
                self.b.branch(mask, header, join);
                for phi in self.b.plan().phis(join).collect::<Vec<_>>() {
                    let skipped = self.b.poison(self.b.ty(phi));
                    self.b.plan_mut().add_incoming(phi, here, skipped);
                }
            }
        }
        self.b.switch_to(join);
    }

    fn close(mut self, header: Block, latch: Block) {
        self.b.jump(header);
        let last = self.b.block();
        self.b.plan_mut().replace_predecessor(header, latch, last);
        self.spent.into_iter().for_each(|block| self.b.plan_mut().remove_block(block));
    }
}

/// Makes a recipe safe to run where `mask` is false.
fn predicate(plan: &mut Plan, value: Value, mask: Value) {
    if plan[value].op.is_terminator() {
        return;
    }
    let mut recipe = plan[value].clone();
    if recipe.flags.contains(Flags::DISJOINT) {
        recipe.op = Op::Binary(Binary::Add);
    }
    recipe.flags -= Flags::POISONING;
    if !plan.is_speculatable(value) {
        let mut b = Builder::before(plan, value);
        let shape = recipe.inputs().map(|input| b.ty(input)).chain([recipe.ty]).find_map(|ty| ty.lanes());
        if matches!(recipe.op, Op::Binary(_)) {
            let one = b.constant(recipe.ty, 1);
            let divisor = b.select(mask, recipe.divisor(), one);
            recipe = recipe.with_second(divisor);
        } else {
            let mask = shape.map_or(mask, |lanes| b.splat(mask, lanes));
            recipe.mask = b.nest_masks(Some(mask), recipe.mask);
        }
    }
    plan.replace(value, recipe);
}
