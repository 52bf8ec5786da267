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

use vplan_core::{Binary, Block, Builder, Emit, Flags, Op, Placement, Plan, Recipe, Unary, Value};

use super::cycles::{HeaderPhi, for_each_header_phi};

/// A recipe that takes one term into the running value.
struct Link {
    recipe: Value,
    op: Binary,
    term: Value,
    subtracts: bool,
}

pub(super) fn adjust_in_loop_reductions(plan: &mut Plan, only: Option<Block>, placement: Placement) {
    for_each_header_phi(plan, only, |plan, header| {
        if let Some(chain) =
            chain(plan, header).filter(|chain| belongs_in_loop(plan, header, chain, placement))
        {
            let (old, new) =
                (header.next(plan), chain.iter().fold(header.phi, |sum, link| reduce(plan, sum, link)));
            plan.replace_all_uses(old, new);
        }
    });
}

/// The links from the phi to its next value, if each is the only user in the loop of the one before.
fn chain(plan: &Plan, header: HeaderPhi<'_>) -> Option<Vec<Link>> {
    let (mut links, mut running, last) = (Vec::<Link>::new(), header.phi, header.next(plan));
    while running != last {
        let mut users = header.users(plan, running);
        let link = Link::of(plan, users.next()?, running)?;
        if users.next().is_some() || links.first().is_some_and(|first| first.op != link.op) {
            return None;
        }
        running = link.recipe;
        links.push(link);
    }
    // A store of the result to a fixed address can wait until after the loop.
    let is_final_store =
        |user: Value| plan[user].op == Op::Store && !header.is_in_loop(plan, plan[user].address());
    header.users(plan, last).all(|user| user == header.phi || is_final_store(user)).then_some(links)
}

/// A chain whose order matters has no other place. A strict minimum or maximum of one link has a
/// better one: each lane keeps its best, and when it took it.
fn belongs_in_loop(plan: &Plan, header: HeaderPhi<'_>, chain: &[Link], placement: Placement) -> bool {
    let is_ordered = chain.iter().any(|link| !link.op.is_reorderable(plan[link.recipe].flags));
    let is_induction = chain.iter().all(|link| {
        link.op == Binary::Add && plan[link.recipe].mask.is_none() && !header.is_in_loop(plan, link.term)
    });
    match chain {
        _ if is_induction => false,
        _ if placement == Placement::InLoop => true,
        [only] => is_ordered && !only.op.is_idempotent(),
        _ => is_ordered,
    }
}

impl Link {
    fn of(plan: &Plan, recipe: Value, running: Value) -> Option<Self> {
        let (&Op::Binary(op), &[x, y]) = (&plan[recipe].op, &plan[recipe].operands[..]) else { return None };
        let commutes =
            (op.is_commutative() || op.is_reorderable(plan[recipe].flags)) && plan[recipe].mask.is_none();
        let term = if x == running { y } else { Some(x).filter(|_| y == running && commutes)? };
        let (op, subtracts) = match op {
            Binary::Sub => (Binary::Add, true),
            Binary::FSub => (Binary::FAdd, true),
            op => (op, false),
        };
        op.reduces().then_some(Self { recipe, op, term, subtracts })
    }
}

/// The `reduce` recipe for a link. It stands where the link does, so after the link's mask. It
/// loses the promises not to wrap, which held for one order of the terms only.
fn reduce(plan: &mut Plan, running: Value, link: &Link) -> Value {
    let Recipe { ty, mask, flags, .. } = plan[link.recipe];
    let mut b = Builder::before(plan, link.recipe);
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
