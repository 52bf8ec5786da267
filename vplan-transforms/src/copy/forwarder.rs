//! The walk over the input plan, which maps operands, blocks and phis to the output plan.

use std::ops::Range;

use smallvec::SmallVec;
use vplan_core::{Block, BlockMap, Emit, Hints, Op, Plan, Recipe, Value, ValueSet};

use super::output::{Append, Below, Output};
use super::reducer::Layer;
use super::{Input, Old, OldBlock, Out, Reducer, Values};

/// Copies `plan` through `reducer`. Parameters keep their order and their facts.
pub fn copy(plan: &Plan, reducer: impl Reducer) -> Plan {
    let input = Input::new(plan);
    let output = Output::new(&input);
    let (live, phis_of) = (ValueSet::new(plan), BlockMap::with_capacity(2 * plan.blocks().len()));
    let mut forwarder =
        Forwarder { input: &input, output, reducer, live, phis: Vec::with_capacity(16), phis_of };
    forwarder.copy_live_ins();
    forwarder.list_phis();
    input.cfg.order().iter().for_each(|&block| forwarder.copy_block(block));
    let mut output = forwarder.output;
    straighten(&mut output);
    output.plan
}

/// An input phi on its way to the output.
#[derive(Default)]
struct Phi {
    id: Value,
    /// The pieces that arrived before its block was copied, edge after edge, each with the output
    /// block that it came from.
    arrived: SmallVec<[(Block, Value); 4]>,
    /// From then on, the value of each piece.
    pieces: SmallVec<[Value; 4]>,
    /// The number of pieces, if a reducer takes it apart.
    taken_apart: Option<usize>,
}

struct Forwarder<'a, R> {
    input: &'a Input<'a>,
    output: Output,
    reducer: R,
    live: ValueSet,
    /// The live phis, and which of them stand in each block.
    phis: Vec<Phi>,
    phis_of: BlockMap<Range<usize>>,
}

impl<'a, R: Reducer> Forwarder<'a, R> {
    /// Calls a hook about the input recipe `id`.
    #[inline]
    fn hook<T>(&mut self, id: Value, hook: impl FnOnce(&mut R, Old<'_>, &mut Out<'_>) -> T) -> T {
        let plan = self.input.plan;
        self.output.origin = (id, plan[id].source);
        let out = &mut Out { input: self.input, output: &mut self.output, below: &mut Append };
        hook(&mut self.reducer, Old { plan, id }, out)
    }

    /// Finds the recipes that an effect depends on, and copies the parameters and their constants.
    fn copy_live_ins(&mut self) {
        let (old, new) = (self.input.plan, &mut self.output.plan);
        for param in old.params() {
            let copy = new.add_param(self.reducer.retype(old.ty(param)));
            *new.facts_mut(copy) = old.facts(param).cloned().unwrap_or_default();
            old.value_name(param).inspect(|name| new.set_value_name(copy, name));
            self.output.values.insert(param, copy);
        }
        let recipes = old.recipes_in(self.input.cfg.order());
        let mut work = Vec::with_capacity(old.size());
        recipes.filter(|&id| old[id].has_effect()).for_each(|id| work.push(id));
        work.retain(|&id| self.live.insert(id));
        while let Some(id) = work.pop() {
            let recipe = &old[id];
            if recipe.op.is_constant() {
                self.output.values.insert(id, new.intern(recipe.op.clone(), self.reducer.retype(recipe.ty)));
            }
            recipe.inputs().filter(|&input| self.live.insert(input)).for_each(|input| work.push(input));
        }
    }

    fn list_phis(&mut self) {
        for &block in self.input.cfg.order() {
            let first = self.phis.len();
            for id in self.input.plan.phis(block).filter(|&phi| self.live.contains(phi)) {
                self.phis.push(Phi { id, ..Phi::default() });
            }
            self.phis_of.insert(block, first..self.phis.len());
        }
    }

    fn copy_block(&mut self, block: Block) {
        let (plan, start) = (self.input.plan, self.output.blocks[block]);
        if block != plan.entry() && self.output.places[start].predecessors.is_empty() {
            return;
        }
        let old = OldBlock { plan, id: block };
        let last = old.terminator().id;
        self.output.switch_to(start, self.input);
        self.place_phis(block);
        self.hook(last, |reducer, _, out| reducer.on_block(old, out));
        match self.reducer.unrolls(old) {
            Some(trips) => self.unroll(block, trips),
            None => {
                self.copy_body(block);
                self.copy_recipe(last);
            }
        }
        self.close_edges(block);
    }

    fn copy_body(&mut self, block: Block) {
        let plan = self.input.plan;
        for id in plan.recipes(block) {
            if self.live.contains(id) && !matches!(plan[id].op, Op::Phi) && !plan[id].op.is_terminator() {
                self.copy_recipe(id);
            }
        }
    }

    fn copy_recipe(&mut self, id: Value) {
        let value = self.hook(id, R::on_input).unwrap_or_else(|| {
            let recipe = self.forward(&self.input.plan[id]);
            Layer { reducer: &mut self.reducer, below: &mut Append }.emit(
                recipe,
                self.input,
                &mut self.output,
            )
        });
        self.define(id, value);
    }

    /// `recipe` with the operands, blocks and type that it has in the output.
    #[inline]
    fn forward(&self, recipe: &Recipe) -> Recipe {
        let mut recipe = recipe.map_inputs(|input| self.output.values[input]);
        recipe.blocks.iter_mut().for_each(|block| *block = self.output.blocks[*block]);
        recipe.ty = self.reducer.retype(recipe.ty);
        recipe
    }

    fn define(&mut self, id: Value, value: Value) {
        self.output.values.insert(id, value);
        if self.input.plan.value_name(id).is_some() {
            self.hook(id, |_, _, out| out.inherit_name(value));
        }
    }

    /// Copies a one-block loop `trips` times, and leaves it.
    fn unroll(&mut self, block: Block, trips: u32) {
        let plan = self.input.plan;
        let phis: Values = self.phis[self.phis_of[block].clone()].iter().map(|phi| phi.id).collect();
        *self.output.plan.hints_mut(self.output.block) = Hints::default();
        self.copy_body(block);
        for _ in 1..trips {
            let carried = |&phi: &Value| plan[phi].incoming_from(block).expect("an operand for each edge");
            let next: Values = phis.iter().map(|phi| self.output.values[carried(phi)]).collect();
            phis.iter().zip(next).for_each(|(&phi, value)| self.output.values.insert(phi, value));
            self.copy_body(block);
        }
        let exit = plan.successors(block).iter().find(|&&to| to != block).expect("an unrolled loop ends");
        let (last, exit) = (OldBlock { plan, id: block }.terminator().id, self.output.blocks[*exit]);
        self.hook(last, |_, _, out| out.jump(exit));
    }

    /// Makes the phis of `block` from the operands that have arrived.
    fn place_phis(&mut self, block: Block) {
        let is_unrolled = self.reducer.unrolls(OldBlock { plan: self.input.plan, id: block }).is_some();
        let is_complete = is_unrolled || !self.input.is_revisited(block);
        for at in self.phis_of[block].clone() {
            let Phi { id, taken_apart, .. } = self.phis[at];
            let (arrived, count) = (std::mem::take(&mut self.phis[at].arrived), taken_apart.unwrap_or(1));
            let mut pieces = SmallVec::new();
            self.hook(id, |_, _, out| {
                for (piece, &(_, first)) in arrived[..count].iter().enumerate() {
                    let incoming = || arrived[piece..].iter().step_by(count);
                    if is_complete && incoming().all(|&(_, value)| value == first) {
                        pieces.push(first);
                        continue;
                    }
                    let flags = out.origin().flags();
                    let phi = match count {
                        1 => out.phi(out.ty(first), &arrived),
                        _ => out.phi(out.ty(first), &incoming().copied().collect::<SmallVec<[_; 4]>>()),
                    };
                    out.plan_mut().set_flags(phi, flags);
                    out.inherit_name(phi);
                    pieces.push(phi);
                }
            });
            let whole = taken_apart
                .and_then(|_| self.hook(id, |reducer, phi, out| reducer.put_together(phi, &pieces, out)));
            self.output.values.insert(id, whole.unwrap_or(pieces[0]));
            self.phis[at].pieces = pieces;
        }
    }

    /// Sends operands to the phis at the end of each edge that the copy of `block` has made.
    fn close_edges(&mut self, block: Block) {
        while let Some((from, to)) = self.output.open_edges.pop() {
            let is_back_edge = self.input.cfg.position(to) <= self.input.cfg.position(block);
            for at in self.phis_of[to].clone() {
                self.output.switch_to(from, self.input);
                let id = self.phis[at].id;
                let operand = self.input.plan[id].incoming_from(block).expect("an operand for each edge");
                let whole = [self.output.values[operand]];
                let pieces = self.hook(id, |reducer, phi, out| reducer.take_apart(phi, whole[0], out));
                let phi = &mut self.phis[at];
                phi.taken_apart = pieces.as_ref().map(Values::len);
                for (piece, &value) in pieces.as_deref().unwrap_or(&whole).iter().enumerate() {
                    match is_back_edge {
                        true => self.output.plan.add_incoming(phi.pieces[piece], from, value),
                        false => phi.arrived.push((from, value)),
                    }
                }
            }
        }
    }
}

/// Removes the blocks that were never reached and the phis that choose nothing, and joins each
/// block to a sole predecessor that jumps to it.
fn straighten(output: &mut Output) {
    let Output { plan, places, .. } = output;
    let blocks: SmallVec<[Block; 16]> = plan.blocks().collect();
    for &block in &blocks {
        if plan.terminator(block).is_none() {
            plan.remove_block(block);
            continue;
        }
        let mut next = plan.phis(block).next();
        while let Some(phi) = next {
            next = plan.next(phi).filter(|&it| matches!(plan[it].op, Op::Phi));
            remove_if_trivial(plan, phi);
        }
        if places[block].predecessors.len() < 2 {
            *plan.hints_mut(block) = Hints::default();
        }
    }
    for &block in &blocks {
        while let Some(jump) = plan.contains_block(block).then(|| plan.terminator(block)).flatten()
            && let (Op::Jump, &[next]) = (&plan[jump].op, &plan[jump].blocks[..])
            && places[next].predecessors.len() == 1
        {
            plan.erase(jump);
            let first = plan.recipes(next).next().expect("a block ends in a terminator");
            plan.move_tail(first, block);
            plan.remove_block(next);
        }
    }
}

fn remove_if_trivial(plan: &mut Plan, phi: Value) {
    let mut others = plan[phi].operands.iter().copied().filter(|&operand| operand != phi);
    if let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) {
        plan.replace_all_uses(phi, only);
        plan.erase(phi);
    }
}
