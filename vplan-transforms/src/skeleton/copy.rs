//! Copies a vector loop within its plan, at another width.

use smallvec::SmallVec;
use vplan_core::analysis::Cfg;
use vplan_core::{Block, BlockMap, Lanes, Op, Plan, Recipe, Scale, Value, ValueMap};

use super::VectorLoop;

impl VectorLoop {
    /// Copies the loop, to which these `blocks` belong. Gives the copy, which nothing leads to yet, and
    /// its blocks, whose names begin with `prefix`.
    pub(super) fn copy(
        &self,
        plan: &mut Plan,
        blocks: &[Block],
        lanes: Lanes,
        prefix: &str,
    ) -> (Self, Vec<Block>) {
        let mut copy = Copy {
            from: self.lanes.scale(),
            to: lanes,
            values: ValueMap::with_capacity(plan.slots()),
            blocks: BlockMap::with_capacity(2 * plan.blocks().len()),
        };
        for &block in blocks {
            let name = plan.block_name(block);
            let new = plan.add_block(name.replace("vector.", prefix));
            let hints = *plan.hints(block);
            *plan.hints_mut(new) = hints;
            plan.hints_mut(new).replicate = hints.replicate.map(|lanes| copy.lanes(lanes));
            copy.blocks.insert(block, new);
        }
        copy.hoisted(plan, self.test);
        let (test, recipes) = (copy.blocks[self.test], blocks.iter().flat_map(|&block| plan.recipes(block)));
        let (phis, others): (Vec<_>, Vec<_>) = recipes.partition(|&value| plan[value].op == Op::Phi);
        plan.reserve(phis.len() + others.len(), 0);
        for &phi in &phis {
            let recipe = plan[phi].retyped(plan.ty(phi), &[]).with_blocks(&[]);
            copy.place(plan, phi, recipe, copy.blocks[plan.block_of(phi).expect("it is placed")]);
        }
        for value in others {
            copy.recipe(plan, value, copy.blocks[plan.block_of(value).expect("it is placed")]);
        }

        // The copy's edges bring the values that those of the loop do.
        let outside =
            blocks.iter().flat_map(|&block| plan.successors(block)).filter(|to| !blocks.contains(to));
        let outside: indexmap::IndexSet<Block, rustc_hash::FxBuildHasher> = outside.copied().collect();
        for phi in outside.iter().flat_map(|&to| plan.phis(to)).chain(phis).collect::<Vec<_>>() {
            let own = copy.values.get(phi).copied().unwrap_or(phi);
            for (from, value) in plan[phi].incoming().collect::<SmallVec<[_; 4]>>() {
                if let Some(&from) = copy.blocks.get(from) {
                    let value = copy.value(plan, value);
                    plan.add_incoming(own, from, value);
                }
            }
        }
        let (value, block) = (|old| copy.values[old], |old| copy.blocks[old]);
        let copied = Self {
            test,
            preheader: block(self.preheader),
            header: block(self.header),
            lanes,
            is_enough: value(self.is_enough),
            rest: value(self.rest),
            stop: value(self.stop),
            index: value(self.index),
            goes_on: value(self.goes_on),
            header_mask: self.header_mask.map(value),
            ..*self
        };
        (copied, blocks.iter().copied().map(block).collect())
    }
}

/// Makes those of `blocks` that hand over to `old` hand the same values to `new`.
pub(super) fn redirect(plan: &mut Plan, blocks: &[Block], old: Block, new: Block) {
    let pairs: Vec<_> = plan.phis(old).zip(plan.phis(new)).collect();
    for &block in blocks.iter().filter(|&&block| plan.successors(block).contains(&old)).collect::<Vec<_>>() {
        plan.replace_block(plan.terminator(block).expect("it has a successor"), old, new);
        for &(old, new) in &pairs {
            let value = plan.remove_incoming(old, block).expect("it is a predecessor");
            plan.add_incoming(new, block, value);
        }
    }
}

/// Copies recipes within a plan, with lengths in the symbol `from` measured in `to`.
struct Copy {
    from: Scale,
    to: Lanes,
    values: ValueMap<Value>,
    blocks: BlockMap<Block>,
}

impl Copy {
    fn lanes(&self, lanes: Lanes) -> Lanes {
        if lanes.scale() == self.from { lanes.resolve(self.to) } else { lanes }
    }

    fn place(&mut self, plan: &mut Plan, old: Value, mut recipe: Recipe, block: Block) -> Value {
        recipe.ty = recipe.ty.with_lanes(recipe.ty.lanes().map(|lanes| self.lanes(lanes)));
        recipe.blocks.iter_mut().for_each(|to| *to = self.blocks.get(*to).copied().unwrap_or(*to));
        if let Op::LaneCount(lanes) = &mut recipe.op {
            *lanes = self.lanes(*lanes);
        }
        let new = match plan.terminator(block) {
            _ if recipe.op.is_constant() => plan.intern(recipe.op, recipe.ty),
            Some(last) => plan.insert_before(last, recipe),
            None => plan.append(block, recipe),
        };
        plan.name_like(new, old);
        self.values.insert(old, new);
        new
    }

    fn recipe(&mut self, plan: &mut Plan, old: Value, block: Block) -> Value {
        let mut recipe = plan[old].clone();
        recipe
            .operands
            .iter_mut()
            .chain(&mut recipe.mask)
            .for_each(|input| *input = self.value(plan, *input));
        self.place(plan, old, recipe, block)
    }

    /// What stands for `old`.
    fn value(&mut self, plan: &mut Plan, old: Value) -> Value {
        match self.values.get(old) {
            Some(&known) => known,
            None if plan[old].op.is_constant() && plan.ty(old).is_vector() => {
                self.recipe(plan, old, plan.entry())
            }
            None => old,
        }
    }

    /// Copies, in place, what was hoisted out of a loop around the vector loop and depends on its width.
    fn hoisted(&mut self, plan: &mut Plan, test: Block) {
        let cfg = Cfg::new(plan);
        let above: Vec<Block> =
            std::iter::successors(cfg.dominator(test), |&block| cfg.dominator(block)).collect();
        for block in above.into_iter().rev() {
            for value in plan.recipes(block).filter(|&value| plan.is_speculatable(value)).collect::<Vec<_>>()
            {
                let lanes = if let Op::LaneCount(lanes) = plan[value].op {
                    Some(lanes)
                } else {
                    plan.ty(value).lanes()
                };
                let is_wide = lanes.is_some_and(|lanes| lanes.scale() == self.from);
                if is_wide || plan[value].inputs().any(|input| self.values.contains_key(input)) {
                    self.recipe(plan, value, block);
                }
            }
        }
    }
}
