//! Which of a region's instructions can stay as they are.

use vplan::ir::analysis::Cfg;
use vplan::ir::{Block, Effects, Op, Plan, Recipe, Stamp, Unary, Value, ValueMap};

use crate::host::{Opcode, Val};
use crate::import::opaque;
use crate::origin::Origin;

/// What emission does about a recipe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// It makes new instructions.
    Emitted,
    /// It uses the instruction that the recipe came from.
    Kept(Val),
    /// Nothing: the recipe is one step of an instruction that is kept.
    Absorbed,
}

/// The recipes of a plan as it was imported.
pub(crate) struct Snapshot {
    stamp: Stamp,
    /// Each with its block and its place among all recipes.
    recipes: ValueMap<(Recipe, Block, usize)>,
}

impl Snapshot {
    pub(crate) fn new(plan: &Plan) -> Self {
        let mut recipes = ValueMap::with_capacity(plan.size());
        for block in plan.blocks() {
            for value in plan.recipes(block) {
                recipes.insert(value, (plan[value].clone(), block, recipes.len()));
            }
        }
        Self { stamp: plan.stamp(), recipes }
    }

    pub(super) fn is_of(&self, plan: &Plan) -> bool {
        self.stamp.is_of(plan)
    }

    /// An instruction stays if its recipes are as they were, where they were. It never moves. Phis
    /// and terminators are always made anew.
    pub(super) fn fates(&self, plan: &Plan, cfg: &Cfg, origin: &Origin) -> ValueMap<Fate> {
        let mut fates = ValueMap::with_capacity(plan.size());
        let mut steps = Vec::new();
        for &block in cfg.order() {
            let mut last_place = 0;
            for value in plan.recipes(block) {
                let Some((recipe, home, place)) = self.recipes.get(value) else { continue };
                let is_in_order = *home == block && *place >= last_place;
                // An invoke cannot be made anew, so it stays and is given its operands as they are now.
                let invoke = origin.values.get(value).filter(|it| is_in_order && it.is(Opcode::LLVMInvoke));
                if let Some(&invoke) = invoke.filter(|_| plan[value].op == recipe.op) {
                    fates.insert(value, Fate::Kept(invoke));
                    continue;
                }
                let mut inputs = recipe.inputs();
                if !is_in_order
                    || plan[value] != *recipe
                    || recipe.op == Op::Phi
                    || recipe.op.is_terminator()
                    || !inputs.all(|input| {
                        fates.contains_key(input) || self.is_followed(plan, origin, block, input)
                    })
                {
                    continue;
                }
                last_place = *place;
                match origin.values.get(value) {
                    Some(original) if original.is(Opcode::LLVMExtractValue) => {}
                    // The store to `errno` is a recipe of its own, and the call would do that again.
                    Some(&original)
                        if recipe.op == Op::Unary(Unary::Sqrt)
                            && opaque::effects(original) == Effects::Any => {}
                    Some(&original) => _ = fates.insert(value, Fate::Kept(original)),
                    None if recipe.has_effect() => {}
                    None => {
                        fates.insert(value, Fate::Absorbed);
                        steps.push(value);
                    }
                }
            }
        }
        for &step in steps.iter().rev() {
            if plan.users(step).any(|user| !fates.contains_key(user)) {
                fates.remove(step);
            }
        }
        fates
    }

    /// Whether an instruction in `block` that uses the original of `input` gets what `input` is
    /// now. It does if the original is in the region, where the new value replaces it.
    fn is_followed(&self, plan: &Plan, origin: &Origin, block: Block, input: Value) -> bool {
        match self.recipes.get(input) {
            Some((recipe, home, _)) => {
                origin.values.contains_key(input)
                    && recipe.ty == plan.ty(input)
                    && block != plan.entry()
                    && *home != plan.entry()
            }
            None => true,
        }
    }
}
