//! Simplifies what a loop passes to its next iteration by what is known there: that no exit was taken.
//! An inclusive range, which must not step past its last value, then has a plain induction.
//!
//! ```text
//! %i    = phi %first, %next                     %i    = phi %first, (add %i, 1)
//! %last = icmp uge %i, %end                     %last = icmp uge %i, %end
//! %next = add %i, (zext (not %last))      =>    branch %last, exit, loop
//! %past = icmp ugt %next, %end
//! branch (or %last, %past), exit, loop
//! ```

use rustc_hash::FxHashMap;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Binary, Builder, Emit, Op, Plan, Predicate, Type, Value};

use crate::analysis::condition::{Condition, Literal};
use crate::pattern::{Pattern, add, any, exactly, extended, is, not, select};

/// Deeper expressions are not followed.
const MAX_DEPTH: u32 = 5;

pub(super) fn simplify_back_edges(plan: &mut Plan) {
    let is_choice = |value| {
        let is_flag = extended(any).of(plan, value).is_some_and(|(flag, _)| plan.ty(flag) == Type::BOOL);
        is_flag || (plan[value].op == Op::Select && plan.ty(value) != Type::BOOL)
    };
    if plan.all_recipes().any(|(value, _)| is_choice(value)) {
        let cfg = Cfg::new(plan);
        let loops = Loops::new(&cfg);
        loops.ids().for_each(|id| simplify_loop(plan, &cfg, &loops, id));
    }
}

fn simplify_loop(plan: &mut Plan, cfg: &Cfg, loops: &Loops, id: LoopId) {
    let (header, &[latch]) = (loops[id].header, &loops[id].latches[..]) else { return };
    // The tests that every iteration has passed at its end. Those of an inner loop are made many times.
    let mut tests = Vec::new();
    for &block in &loops[id].blocks {
        let Some(branch) = plan.terminator(block).filter(|&last| plan[last].op == Op::Branch) else {
            continue;
        };
        let [stays, other] = [0, 1].map(|arm| loops.contains(id, plan[branch].blocks[arm]));
        if stays != other && cfg.dominates(block, latch) && loops.innermost(block) == Some(id) {
            tests.push((branch, stays, Condition::of(plan, plan[branch].first(), stays)));
        }
    }
    let passed: Vec<Literal> = tests.iter().flat_map(|(.., test)| test.0.iter().copied()).collect();
    let Some(anchor) = plan.terminator(latch) else { return };
    let mut changed = false;
    for phi in plan.phis(header).collect::<Vec<_>>() {
        let Some(position) = plan[phi].blocks.iter().position(|&from| from == latch) else { continue };
        let next = plan[phi].operands[position];
        let simpler = Given::new(plan, anchor, &passed).value(next, MAX_DEPTH);
        changed |= simpler != next;
        plan.set_operand(phi, position, simpler);
    }
    for (branch, stays, test) in tests.into_iter().filter(|(.., test)| changed && test.0.len() > 1) {
        simplify_test(plan, branch, stays, &test.0);
    }
}

/// Simplifies each literal of a test by those before it. It counts only where they hold, so they
/// are joined by selects, which let no poison through from elsewhere.
fn simplify_test(plan: &mut Plan, branch: Value, stays: bool, literals: &[Literal]) {
    let mut all = None;
    for (position, literal) in literals.iter().enumerate() {
        let mut given = Given::new(plan, branch, &literals[..position]);
        let simpler = Literal { value: given.value(literal.value, MAX_DEPTH), ..*literal };
        if !literals[..position].iter().any(|&earlier| implies(given.b.plan(), earlier, simpler)) {
            let holds = if simpler.holds { simpler.value } else { given.b.not(simpler.value) };
            all = given.b.nest_masks(all, Some(holds));
        }
    }
    let all = all.expect("the first literal is kept");
    let condition = if stays { all } else { Builder::before(plan, branch).not(all) };
    plan.set_operand(branch, 0, condition);
}

/// Whether `known` is `x < y` and `other` is `x + 1 <= y` or `x <= y - 1`. Neither can wrap then.
fn implies(plan: &Plan, known: Literal, other: Literal) -> bool {
    use Predicate::*;
    let ascending = |literal: Literal| {
        let (x, predicate, y) = literal.comparison(plan)?;
        Some(if matches!(predicate, Ugt | Uge | Sgt | Sge) {
            (y, predicate.swapped(), x)
        } else {
            (x, predicate, y)
        })
    };
    let Some(((x, strict, y), (low, loose, high))) = ascending(known).zip(ascending(other)) else {
        return false;
    };
    let is_step = |value, from, by| add(is(from), exactly(by)).matches(plan, value);
    matches!((strict, loose), (Ult, Ule) | (Slt, Sle))
        && ((is_step(low, x, 1) && high == y) || (low == x && is_step(high, y, -1)))
}

/// Makes values anew at a place where some literals hold.
struct Given<'a> {
    b: Builder<'a>,
    literals: &'a [Literal],
    made: FxHashMap<Value, Value>,
}

impl<'a> Given<'a> {
    fn new(plan: &'a mut Plan, anchor: Value, literals: &'a [Literal]) -> Self {
        Self { b: Builder::before(plan, anchor), literals, made: FxHashMap::default() }
    }

    fn truth(&self, flag: Value) -> Option<bool> {
        let plan = self.b.plan();
        let (flag, is_negated) = not(any).of(plan, flag).map_or((flag, false), |inner| (inner, true));
        let comparison = |holds| Literal { value: flag, holds }.comparison(plan);
        let says = |known: &Literal, holds| {
            (known.value, known.holds) == (flag, holds)
                || known.comparison(plan).is_some_and(|it| Some(it) == comparison(holds))
        };
        let holds =
            [true, false].into_iter().find(|&holds| self.literals.iter().any(|known| says(known, holds)))?;
        Some(holds != is_negated)
    }

    /// What `value` comes to. That is `value` itself, unless the literals settle a choice in it.
    fn value(&mut self, value: Value, depth: u32) -> Value {
        if let Some(&made) = self.made.get(&value) {
            return made;
        }
        let plan = self.b.plan();
        let recipe = &plan[value];
        if depth == 0 || recipe.mask.is_some() || recipe.ty.is_vector() {
            return value;
        }
        let known = |flag| self.truth(flag).filter(|_| plan.ty(flag) == Type::BOOL);
        let flag = extended(any).of(plan, value).and_then(|(flag, signed)| Some((known(flag)?, signed)));
        let arm = select(any, any, any)
            .of(plan, value)
            .and_then(|(flag, x, y)| Some(if known(flag)? { x } else { y }));
        let made = if let Some((holds, signed)) = flag {
            self.b.int(recipe.ty, i64::from(holds) * if signed { -1 } else { 1 })
        } else if let Some(arm) = arm {
            self.value(arm, depth - 1)
        } else if matches!(recipe.op, Op::Binary(Binary::Add | Binary::Sub) | Op::PtrAdd(_) | Op::Compare(_))
        {
            let recipe = recipe.clone();
            let simpler = recipe.map_inputs(|input| self.value(input, depth - 1));
            if simpler.operands == recipe.operands { value } else { self.b.emit(simpler) }
        } else {
            value
        };
        self.made.insert(value, made);
        made
    }
}
