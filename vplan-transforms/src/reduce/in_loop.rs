//! Replaces each link of an in-loop reduction by a `reduce` recipe. Its first operand is the link
//! before it and stays a scalar; its second is the term, which widening makes a vector.
//!
//! ```text
//! %s0 = phi 0, %s2                    %s0 = phi 0, %s2
//! %s1 = add %s0, %a             =>    %s1 = reduce add %s0, %a
//! %s2 = sub %s1, %b mask(%c)          %n = sub 0, %b
//!                                     %s2 = reduce add %s1, %n mask(%c)
//! ```
//!
//! The chain is found from the phi by def-use edges alone. The links that it replaces are left for
//! dead-recipe removal.

use vplan_core::analysis::Link;
use vplan_core::{Binary, Block, Builder, Emit, Flags, Op, PhiKind, Placement, Plan, Recipe, Unary, Value};

use super::cycles::{HeaderPhi, for_each_header_phi};

pub(super) fn adjust_in_loop_reductions(plan: &mut Plan, only: Option<Block>, placement: Placement) {
    for_each_header_phi(plan, only, |plan, header| {
        let Some(chain) = chain(plan, header).filter(|chain| belongs_in_loop(plan, chain, placement)) else {
            return;
        };
        let old = header.next(plan);
        let new = chain.iter().fold(header.phi, |sum, &(value, link)| reduce(plan, sum, value, link));
        plan.replace_all_uses(old, new);
        let kind = plan[header.phi].kind.map(|_| PhiKind::InLoopReduction(chain[0].1.op));
        plan.set_kind(header.phi, kind);
    });
}

/// The links from the phi to its next value, if each is the only user in the loop of the one before.
fn chain(plan: &Plan, header: HeaderPhi<'_>) -> Option<Vec<(Value, Link)>> {
    let (mut links, mut running, last) = (Vec::<(Value, Link)>::new(), header.phi, header.next(plan));
    while running != last {
        let mut users = header.users(plan, running);
        let user = users.next()?;
        let link = Link::of(&plan[user], |operand| operand == running)?;
        if users.next().is_some() || links.first().is_some_and(|(_, first)| first.op != link.op) {
            return None;
        }
        running = user;
        links.push((user, link));
    }
    // A store of the result to a fixed address can wait until after the loop.
    let is_final_store =
        |user: Value| plan[user].op == Op::Store && !header.is_in_loop(plan, plan[user].address());
    header.users(plan, last).all(|user| user == header.phi || is_final_store(user)).then_some(links)
}

/// A chain whose order matters has no other place. A strict minimum or maximum of one link has a
/// better one: each lane keeps its best, and when it took it.
fn belongs_in_loop(plan: &Plan, chain: &[(Value, Link)], placement: Placement) -> bool {
    let is_ordered = chain.iter().any(|&(value, link)| !link.op.is_reorderable(plan[value].flags));
    match chain {
        [] => false,
        _ if placement == Placement::InLoop => true,
        [(_, only)] => is_ordered && !only.op.is_idempotent(),
        _ => is_ordered,
    }
}

/// The `reduce` recipe for a link. It stands where the link does, so after the link's mask. It
/// loses the promises not to wrap, which held for one order of the terms only.
fn reduce(plan: &mut Plan, running: Value, value: Value, link: Link) -> Value {
    let Recipe { ty, mask, flags, .. } = plan[value];
    let mut b = Builder::before(plan, value);
    let term = match link.subtracts {
        false => link.term,
        true if ty.is_float() => b.unary(Unary::FNeg, link.term),
        true => {
            let zero = b.int(ty, 0);
            b.binary(Binary::Sub, zero, link.term)
        }
    };
    b.emit(
        Recipe::new(Op::Reduce(link.op), ty, &[running, term])
            .with_mask(mask)
            .with_flags(flags & Flags::FAST_MATH),
    )
}
