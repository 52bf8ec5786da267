//! Runs the first few iterations of a search as scalar code, before any guard. Most searches end
//! there, and only a long one pays for going wide.
//!
//! ```text
//! guard, vector loops, scalar loop    =>    scalar loop for `count` iterations, guard, vector loops, …
//! ```
//!
//! Only the number of iterations is handed over, so every header phi must be an induction.

use vplan_core::analysis::Cfg;
use vplan_core::{Binary, Block, Builder, Emit, Op, Plan, Predicate, Recipe, Type};

use super::VectorLoop;

/// Says that the first `count` iterations are done by the time that the guard is reached.
pub(crate) fn start_after(plan: &mut Plan, count: u32) {
    for guard in VectorLoop::guards(plan) {
        let first = plan.phis(guard).next().expect("a guard has one phi");
        let count = plan.constant(Type::I64, count.into());
        plan.set_operand(first, 0, count);
    }
}

/// Lets a canonical scalar loop leave the plan by `exit` once it has done `count` iterations.
pub(crate) fn stop_after(plan: &mut Plan, header: Block, count: u32, exit: u32) {
    let &[entry, latch] = Cfg::new(plan).predecessors(header) else { unreachable!("the loop is canonical") };
    let (test, done) = (plan.add_block("prologue.latch"), plan.add_block("prologue.end"));
    plan.set_block_name(header, "prologue");
    plan.hints_mut(header).vectorized = true;
    plan.redirect(latch, header, test);
    plan.replace_predecessor(header, latch, test);
    let mut b = Builder::at_end(plan, header);
    let zero = b.int(Type::I32, 0);
    let before = b.phi(Type::I32, &[(entry, zero)]);
    b.switch_to(test);
    let after = b.binary_int(Binary::Add, before, 1);
    let goes_on = b.compare_int(Predicate::Ne, after, count.into());
    b.branch(goes_on, header, done);
    plan.add_incoming(before, test, after);
    plan.append(done, Recipe::new(Op::Return(exit), Type::VOID, &[]));
}
