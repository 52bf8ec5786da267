//! Sums a like term for each field as one longer term, into an accumulator of that length.
//!
//! ```text
//! %s1 = add %s0, (mul %a0, %b0)
//! %s2 = add %s1, (mul %a1, %b1)    =>    %s2 = add <vf*2 x i32> %s0, (mul %a, %b)
//! ```

use vplan_core::{Binary, Plan, Regrouping, Value};

use crate::combine::operands_of;
use crate::combine::tally::{Addend, Piece, Tally};
use crate::slp::collapse::collapsed;
use crate::slp::fields::in_field_order;

pub(super) fn reroll_sums(plan: &mut Plan, weights: Regrouping) {
    for phi in Tally::candidates(plan) {
        let Some(tally) = Tally::of(plan, phi).filter(Tally::takes_addends_alike) else { continue };
        let Some(terms) = terms_by_field(plan, &tally) else { continue };
        let Some(value) = collapsed(plan, &terms, tally.last_link, weights) else { continue };
        let mut pieces: Vec<Vec<Piece>> = tally.addends.iter().map(|_| Vec::new()).collect();
        pieces[0].push(Piece { addend: Addend { value, ..tally.addends[0].clone() }, pair: None });
        tally.rebuild(plan, &pieces);
    }
}

/// All the terms that the addends are sums of, if there is one for each field.
fn terms_by_field(plan: &Plan, tally: &Tally) -> Option<Vec<Value>> {
    let mut work: Vec<Value> = tally.addends.iter().map(|addend| addend.value).collect();
    let mut terms = Vec::new();
    while let Some(value) = work.pop() {
        match operands_of(plan, value, Binary::Add).filter(|_| plan.users(value).len() == 1) {
            Some(operands) => work.extend(operands),
            None => terms.push(value),
        }
    }
    in_field_order(plan, terms)
}
