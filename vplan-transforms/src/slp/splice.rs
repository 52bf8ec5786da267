//! Puts a fragment in the place of its run. The run stays, on a cold path, if the fragment has checks.

use vplan_core::{Block, Builder, Emit, Op, Plan, Recipe, Value};

use super::{Fragment, Run};
use crate::graft::graft;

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
            function.replace_predecessor(to, head, tail);
        }

        let blocks = graft(function, &self.plan, self.arguments.iter().map(|&(argument, _)| argument));
        function.set_block_name(blocks[0], "packed.entry");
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
            function.replace(last, Recipe::jump(to));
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
}
