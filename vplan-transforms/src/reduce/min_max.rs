//! Makes a comparison and the select between its operands one minimum or maximum.
//!
//! ```text
//! %c = icmp sgt %m, %x                  =>    %m1 = smin %m, %x
//! %m1 = select %c, %x, %m
//!
//! %c = fcmp olt %x, %m                  =>    %m1 = pickmin %m, %x
//! %m1 = select %c, %x, %m
//! ```
//!
//! Truth values are ordered too: `select %m, true, %x` is their maximum, an `or`.

use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Predicate, Recipe, Unary, Value};

use super::cycles::{Values, for_each_header_phi};

pub(super) fn compose_min_max(plan: &mut Plan) {
    let is_select = |&value: &Value| plan[value].op == Op::Select;
    let selects: Vec<Value> = plan.blocks().flat_map(|block| plan.recipes(block)).filter(is_select).collect();
    for &select in &selects {
        if let Some(composed) = min_or_max(plan, select) {
            plan.replace(select, composed.with_source(plan[select].source));
        }
    }
    if selects.iter().any(|&select| plan.ty(select).is_bool()) {
        for_each_header_phi(plan, None, |plan, header| {
            if plan.ty(header.phi).is_bool() {
                let cycle = header.cycle(plan);
                cycle.iter().for_each(|&link| compose_logic(plan, link, &cycle));
            }
        });
    }
}

/// Does so for the floats of each block that has enough selects for a tree to pack, and says whether it did.
pub fn compose_float_picks(plan: &mut Plan) -> bool {
    const FEWEST: usize = 7;
    let stamp = plan.stamp();
    for block in plan.blocks().collect::<Vec<_>>() {
        let selects =
            plan.recipes(block).filter(|&value| plan[value].op == Op::Select && plan.ty(value).is_float());
        let picks: Vec<Value> = selects.filter(|&select| min_or_max(plan, select).is_some()).collect();
        for &select in picks.iter().filter(|_| picks.len() >= FEWEST) {
            let (test, pick) = (plan[select].first(), min_or_max(plan, select).expect("it was one"));
            plan.replace(select, pick.with_source(plan[select].source));
            if plan.users(test).len() == 0 {
                plan.erase(test);
            }
        }
    }
    plan.stamp() != stamp
}

fn min_or_max(plan: &Plan, select: Value) -> Option<Recipe> {
    use Predicate::*;
    let &[test, yes, no] = &plan[select].operands[..] else { return None };
    let Op::Compare(predicate) = plan[test].op else { return None };
    let predicate = match plan[test].operands[..] {
        _ if plan.ty(select).is_ptr() => return None,
        [x, y] if (x, y) == (yes, no) => predicate,
        [x, y] if (x, y) == (no, yes) => predicate.swapped(),
        _ => return None,
    };
    // `taken` replaces `kept` when `taken beats kept`. A NaN must keep, so the test must be ordered.
    let (kept, beats, taken) = match predicate {
        FUlt | FUle | FUgt | FUge => (yes, predicate.inverse().swapped(), no),
        _ => (no, predicate, yes),
    };
    let flags = (plan[test].flags & Flags::NNAN) | (plan[select].flags & Flags::NSZ);
    let ties_are_free = flags.contains(Flags::NSZ);
    let op = match beats {
        Slt | Sle => Binary::SMin,
        Sgt | Sge => Binary::SMax,
        Ult | Ule => Binary::UMin,
        Ugt | Uge => Binary::UMax,
        FOlt => Binary::PickMin,
        FOgt => Binary::PickMax,
        FOle if ties_are_free => Binary::PickMin,
        FOge if ties_are_free => Binary::PickMax,
        _ => return None,
    };
    Some(Recipe::new(Op::Binary(op), plan.ty(select), &[kept, taken]).with_flags(flags))
}

/// `running || term` and `running && term`. The select hides poison in a term that it skips, so the
/// operation that replaces it takes a frozen one.
fn compose_logic(plan: &mut Plan, link: Value, cycle: &Values) {
    let (Op::Select, &[running, yes, no]) = (&plan[link].op, &plan[link].operands[..]) else { return };
    let (op, term) = match (plan.as_const(yes), plan.as_const(no)) {
        _ if !cycle.contains(&running) => return,
        (Some(1), None) => (Binary::Or, no),
        (None, Some(0)) => (Binary::And, yes),
        _ => return,
    };
    let term = Builder::before(plan, link).unary(Unary::Freeze, term);
    plan.replace(
        link,
        Recipe::new(Op::Binary(op), plan.ty(link), &[running, term]).with_source(plan[link].source),
    );
}
