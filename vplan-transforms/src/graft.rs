//! Copies blocks and recipes from one plan into another.

use rustc_hash::{FxBuildHasher, FxHashMap};
use vplan_core::analysis::Cfg;
use vplan_core::{Block, Op, Plan, Value};

/// Copies all of `plan` into `function`, with `arguments` for its parameters. Gives the new blocks in
/// order, the entry first. Nothing leads to them yet, and each exit is still a `return`.
pub(crate) fn graft(function: &mut Plan, plan: &Plan, arguments: impl Iterator<Item = Value>) -> Vec<Block> {
    let cfg = Cfg::new(plan);
    let mut copy = Graft::for_target(function, plan.size(), cfg.order().len());
    copy.values.extend(plan.params().zip(arguments));
    copy.blocks.extend(cfg.order().iter().map(|&block| (block, function.add_block_like(plan, block))));
    copy.recipes(plan, plan.recipes_in(cfg.order()), function, &mut |function, _, constant| {
        function.intern(plan[constant].op.clone(), plan.ty(constant))
    });
    cfg.order().iter().map(|block| copy.blocks[block]).collect()
}

/// The correspondence between a part of one plan and its copy in another.
pub(crate) struct Graft {
    pub(crate) values: FxHashMap<Value, Value>,
    pub(crate) blocks: FxHashMap<Block, Block>,
}

impl Graft {
    /// Prepares to copy about so many values and blocks into `target`.
    pub(crate) fn for_target(target: &mut Plan, values: usize, blocks: usize) -> Self {
        target.reserve(values, blocks);
        Self {
            values: FxHashMap::with_capacity_and_hasher(values, FxBuildHasher),
            blocks: FxHashMap::with_capacity_and_hasher(blocks + 1, FxBuildHasher),
        }
    }

    /// Copies `recipes`, each after its operands but for phis. `outside` gives any other value.
    pub(crate) fn recipes(
        &mut self,
        from: &Plan,
        recipes: impl Iterator<Item = Value>,
        to: &mut Plan,
        outside: &mut dyn FnMut(&mut Plan, &mut Self, Value) -> Value,
    ) {
        let mut map = |this: &mut Self, to: &mut Plan, value| match this.values.get(&value) {
            Some(&copy) => copy,
            None => outside(to, this, value),
        };
        let mut phis = Vec::new();
        for value in recipes {
            let mut recipe;
            if from[value].op == Op::Phi {
                phis.push(value);
                recipe = from[value].retyped(from.ty(value), &[]).with_blocks(&[]);
            } else {
                recipe = from[value].map_inputs(|input| map(self, to, input));
                recipe.blocks.iter_mut().for_each(|block| *block = self.blocks[block]);
            }
            let copy = to.append(self.blocks[&from.block_of(value).expect("it is placed")], recipe);
            self.record(from, value, to, copy);
        }
        for phi in phis {
            for (block, value) in from[phi].incoming() {
                if let Some(&block) = self.blocks.get(&block) {
                    let value = map(self, to, value);
                    to.add_incoming(self.values[&phi], block, value);
                }
            }
        }
    }

    /// Notes that `copy` stands for `value`, and gives it the same name.
    pub(crate) fn record(&mut self, from: &Plan, value: Value, to: &mut Plan, copy: Value) {
        self.values.insert(value, copy);
        if let Some(name) = from.value_name(value) {
            to.set_value_name(copy, name);
        }
    }
}
