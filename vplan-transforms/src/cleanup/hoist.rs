//! Moves each recipe that may run anywhere out of the loops in which its operands do not change.
//!
//! ```text
//! before:                     before:
//! loop:                 =>      %k = mul %a, %b
//!   %k = mul %a, %b           loop:
//! ```
//!
//! An unsigned division goes too, with 1 in place of a divisor on which it would be undefined.

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Binary, Block, Builder, Emit, Op, Plan, Predicate, Unary, Value};

pub(crate) fn hoist(plan: &mut Plan) {
    hoist_from(plan, |_| true);
}

/// Hoists the invariant recipes of the `chosen` blocks.
pub fn hoist_from(plan: &mut Plan, chosen: impl Fn(Block) -> bool) {
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    for &block in cfg.order().iter().filter(|&&block| loops.innermost(block).is_some() && chosen(block)) {
        let mut next = plan.recipes(block).next();
        while let Some(value) = next {
            next = plan.next(value);
            let varies_at = |id, at| at == block || loops.contains(id, at);
            let varies_in =
                |id| plan[value].inputs().filter_map(|x| plan.block_of(x)).any(|at| varies_at(id, at));
            if !plan.is_speculatable(value) && !can_be_made_safe(plan, value) {
                continue;
            }
            let outermost = loops.around(block).take_while(|&id| !varies_in(id)).last();
            let before =
                outermost.and_then(|id| loops.entering(&cfg, id).or_else(|| cfg.dominator(loops[id].header)));
            // The block before a loop may belong to another one, where the recipe would run too often.
            let before = before.filter(|&at| loops.innermost(at).is_none_or(|id| loops.contains(id, block)));
            if let Some(anchor) = before.and_then(|before| plan.terminator(before)) {
                plan.move_before(value, anchor);
                if !plan.is_speculatable(value) {
                    let [_, divisor] = plan[value].unpack();
                    let mut b = Builder::before(plan, value);
                    let divisor = b.unary(Unary::Freeze, divisor);
                    // This runs after lowering too, so it keeps to what every host can emit.
                    let (is_zero, one) = (b.compare_int(Predicate::Eq, divisor, 0), b.int(b.ty(divisor), 1));
                    let divisor = b.select(is_zero, one, divisor);
                    plan.set_operand(value, 1, divisor);
                }
            }
        }
    }
}

fn can_be_made_safe(plan: &Plan, value: Value) -> bool {
    matches!(plan[value].op, Op::Binary(Binary::UDiv | Binary::URem)) && !plan[value].has_effect()
}
