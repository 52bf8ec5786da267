//! Sums a like term for each field as one longer term, into an accumulator of that length.
//!
//! ```text
//! %s1 = add %s0, (mul %a0, %b0)
//! %s2 = add %s1, (mul %a1, %b1)    =>    %s2 = add <vf*2 x i32> %s0, (mul %a, %b)
//! ```

use vplan_core::{Plan, Regrouping};

use crate::combine::tally::{Addend, Piece, Tally};
use crate::combine::terms_of_sums;
use crate::slp::collapse::collapsed;
use crate::slp::fields::in_field_order;

pub(super) fn reroll_sums(plan: &mut Plan, weights: Regrouping) {
    for phi in Tally::candidates(plan) {
        let Some(tally) = Tally::of(plan, phi).filter(Tally::takes_addends_alike) else { continue };
        let terms = terms_of_sums(plan, tally.addends.iter().map(|addend| addend.value).collect());
        let Some(terms) = in_field_order(plan, terms) else { continue };
        let Some(value) = collapsed(plan, &terms, tally.last_link, weights) else { continue };
        let mut pieces: Vec<Vec<Piece>> = tally.addends.iter().map(|_| Vec::new()).collect();
        pieces[0].push(Piece { addend: Addend { value, ..tally.addends[0].clone() }, pair: None });
        tally.rebuild(plan, &pieces);
    }
}
