//! Puts a fragment in the place of its run. The run stays, on a cold path, if the fragment has checks.

use rustc_hash::FxHashMap;
use vplan_core::analysis::Cfg;
use vplan_core::{Block, Builder, Emit, Op, Plan, Recipe, Type, Value};

use super::{Fragment, Run};

impl Fragment {
    /// Replaces `run`, which the fragment was made from, and returns the blocks that it adds for
    /// itself. The recipes before the run stay where they are.
    pub fn splice(&self, function: &mut Plan, run: &Run) -> Vec<Block> {
        let head = function.block_of(run.recipes[0]).expect("a run stands in a block");
        let (tail, scalar) = (function.add_block("packed.after"), function.add_block("unpacked"));
        let after = function.next(run.recipes[run.recipes.len() - 1]);
        let after: Vec<Value> = std::iter::successors(after, |&value| function.next(value)).collect();
        after.iter().for_each(|&value| function.move_to_end(value, tail));
        let mut own: Vec<Value> = run.phis.iter().flatten().chain(&run.recipes).copied().collect();
        own.iter().for_each(|&value| function.move_to_end(value, scalar));
        let is_loop = run.phis.is_some();
        if is_loop {
            // The scalar loop keeps the branch, and what follows either loop goes on to its exit.
            let exit =
                function.successors(tail).iter().copied().find(|&to| to != head).expect("the loop ends");
            function.move_to_end(after[0], scalar);
            own.push(after[0]);
            own.iter().for_each(|&value| function.replace_block(value, head, scalar));
            function.replace_block(after[0], exit, tail);
            Builder::at_end(function, tail).jump(exit);
            *function.hints_mut(scalar) = std::mem::take(function.hints_mut(head));
        }
        for to in function.successors(tail).to_vec() {
            function
                .phis(to)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|phi| function.replace_block(phi, head, tail));
        }

        let blocks = self.copy_into(function);
        Builder::at_end(function, head).jump(blocks[0]);
        let (mut results, mut falls_back) = (None, false);
        for &block in &blocks {
            let last = function.terminator(block).expect("every block has a terminator");
            let Op::Return(exit) = function[last].op else { continue };
            falls_back |= exit == 1;
            let resumed = function[last].operands.clone();
            for (&phi, value) in run.phis.iter().flatten().zip(resumed).filter(|_| exit == 1) {
                let entering = function[phi].blocks.iter().copied().find(|&from| from != scalar);
                function.remove_incoming(phi, entering.expect("a loop is entered"));
                function.add_incoming(phi, block, value);
            }
            results = results.or((exit == 0).then(|| (block, function[last].operands.clone())));
            let to = if exit == 0 { tail } else { scalar };
            function.replace(last, Recipe::new(Op::Jump, Type::VOID, &[]).with_blocks(&[to]));
        }
        for ((from, results), (at, &old)) in results.iter().cycle().zip(self.results.iter().enumerate()) {
            let users: Vec<Value> =
                function.users(old).filter(|&user| function.block_of(user) != Some(scalar)).collect();
            let (ty, incoming) = (function.ty(old), [(*from, results[at]), (scalar, old)]);
            let new =
                if falls_back { Builder::at_end(function, tail).phi(ty, &incoming) } else { results[at] };
            for user in users {
                function
                    .replace(user, function[user].map_inputs(|input| if input == old { new } else { input }));
            }
        }
        if falls_back {
            if !is_loop {
                Builder::at_end(function, scalar).jump(tail);
            }
            // A check may well fail in every iteration, so a loop is not optimized for size.
            function.hints_mut(scalar).cold = !is_loop;
        } else {
            function.erase_all(&own);
            function.remove_block(scalar);
        }
        blocks
    }

    /// Copies the plan's blocks, of which the entry comes first.
    fn copy_into(&self, function: &mut Plan) -> Vec<Block> {
        let (plan, cfg) = (&self.plan, Cfg::new(&self.plan));
        let blocks: Vec<Block> =
            cfg.order().iter().map(|&block| function.add_block_like(plan, block)).collect();
        function.set_block_name(blocks[0], "packed.entry");
        let mut values: FxHashMap<Value, Value> =
            plan.params().zip(self.arguments.iter().map(|it| it.0)).collect();
        for constant in
            plan.values().filter(|&value| plan[value].op.is_constant() && plan.users(value).len() > 0)
        {
            values.insert(constant, function.intern(plan[constant].op.clone(), plan.ty(constant)));
        }
        // Each recipe has its value before any has its operands, which in a loop may come later.
        let recipes =
            || cfg.order().iter().flat_map(|&block| plan.recipes(block).map(move |value| (block, value)));
        for (block, value) in recipes() {
            values.insert(
                value,
                function.append(blocks[cfg.position(block)], Recipe::new(Op::Phi, plan.ty(value), &[])),
            );
        }
        for (_, value) in recipes() {
            let mut recipe = plan[value].map_inputs(|input| values[&input]);
            recipe.blocks.iter_mut().for_each(|block| *block = blocks[cfg.position(*block)]);
            function.replace(values[&value], recipe);
        }
        blocks
    }
}
