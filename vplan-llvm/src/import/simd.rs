//! The `reduction` clause of `omp simd`, which leaves no trace in the IR, as flags on the reduction.
//!
//! The clause permits any order. It permits nothing else, so a variable that the loop also stores, tests
//! or scales gets no flag.

use vplan::ir::{Binary, Block, Flags, Op, Plan, Ternary, Value};

/// Lets each sum and product of floats that the loop of `blocks` carries be reordered.
pub(super) fn reorder_reductions(plan: &mut Plan, blocks: &[Block]) {
    let floats = plan.phis(blocks[0]).filter(|&phi| plan.ty(phi).is_float());
    let steps: Vec<Value> = floats.filter_map(|phi| steps(plan, phi, blocks)).flatten().collect();
    for step in steps {
        plan.set_flags(step, plan[step].flags | Flags::REASSOC);
    }
}

/// The arithmetic that `phi` goes through in the loop, if that only accumulates.
fn steps(plan: &Plan, phi: Value, blocks: &[Block]) -> Option<Vec<Value>> {
    let (mut chain, mut steps, mut next) = (vec![phi], Vec::new(), 0);
    while let Some(&partial) = chain.get(next) {
        next += 1;
        for user in
            plan.users(partial).filter(|&user| plan.block_of(user).is_some_and(|at| blocks.contains(&at)))
        {
            match (&plan[user].op, &plan[user].operands[..]) {
                (Op::Phi, _) if user != phi && plan.block_of(user) == Some(blocks[0]) => return None,
                (Op::Phi | Op::Select, _) if chain.contains(&user) => continue,
                (Op::Phi | Op::Select, _) => {}
                _ if chain.contains(&user) => return None,
                (Op::Binary(Binary::FAdd | Binary::FMul), _) => steps.push(user),
                (Op::Binary(Binary::FSub), &[from, _]) if from == partial => steps.push(user),
                (Op::Ternary(Ternary::FMulAdd), &[_, _, addend]) if addend == partial => steps.push(user),
                _ => return None,
            }
            chain.push(user);
        }
    }
    let products = steps.iter().filter(|&&step| plan[step].op == Op::Binary(Binary::FMul)).count();
    let comes_round = plan[phi].operands.iter().any(|operand| chain.contains(operand));
    (comes_round && (products == 0 || products == steps.len())).then_some(steps)
}
