//! Every kind of reduction, under every way to place, end and finish it.

use strum::IntoEnumIterator;
use vplan::ir::{DataLayout, Placement, ReduceForm, Tail};

use crate::{Case, Dialect, Idiom, Reduction, author};

/// One [portable](Dialect::Portable) case for each kind, placement, tail and form, each of which
/// must be vectorized. Along the way they take turns at being conditional, at having two links, and
/// at being interleaved.
pub fn reduction_matrix() -> impl Iterator<Item = Case> {
    Reduction::iter().flat_map(|kind| {
        let link = Idiom::Reduction(kind);
        let bodies = [vec![link], vec![Idiom::If, link], vec![link], vec![link, link]];
        let bodies = if kind.chains() { &bodies[..] } else { &bodies[..3] };
        let case = |(turn, options): (usize, String)| {
            let idioms = bodies[turn % bodies.len()].clone();
            let statements = idioms.iter().map(|&idiom| (idiom, Vec::new())).collect();
            let plan = author::write(
                &kind.to_string(),
                Dialect::Portable,
                DataLayout::default(),
                Some(Vec::new()),
                statements,
            );
            let options = format!("--vf 4 --interleave {} {options}", 1 + turn / 7 % 2);
            Case { plan, idioms, target: "x86-64-v4", options, seed: turn as u64 }
        };
        options().enumerate().map(case).collect::<Vec<_>>()
    })
}

fn options() -> impl Iterator<Item = String> {
    let ends = Placement::iter().flat_map(|placement| Tail::iter().map(move |tail| (placement, tail)));
    ends.flat_map(|(placement, tail)| {
        ReduceForm::iter()
            .map(move |form| format!("--reductions {placement} --tail {tail} --reduce-with {form}"))
    })
}
