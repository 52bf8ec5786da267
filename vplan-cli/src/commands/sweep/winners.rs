//! The fastest candidates, as decisions.

use vplan::{Decisions, Overrides};

use super::{Row, Swept};

/// The fastest form of each loop. A loop stays scalar if one within it gains more. Loops of one id
/// in several files each have their decision in that file's section.
pub(super) fn decisions(loops: &[Swept]) -> Decisions {
    let by_loop = loops.chunk_by(|a, b| (&a.file, &a.id) == (&b.file, &b.id));
    let winners: Vec<_> = by_loop.map(|runs| (&runs[0], fastest(runs))).collect();
    let mut decisions = Decisions::new();
    for (position, &(outer, (form, time))) in winners.iter().enumerate() {
        let is_within = |inner: &Swept| {
            inner.features.depth > outer.features.depth
                && (&inner.file, &inner.id.function) == (&outer.file, &outer.id.function)
        };
        let mut within = winners[position + 1..].iter().take_while(|(inner, _)| is_within(inner));
        let form = if within.any(|(_, (_, inner))| *inner < time) { None.into() } else { form };
        if loops.iter().any(|other| other.id == outer.id && other.file != outer.file) {
            decisions.insert_in(&outer.file, outer.id.clone(), form);
        } else {
            decisions.insert(outer.id.clone(), form);
        }
    }
    decisions
}

/// The form with the least product of times over the `runs` of one loop, and that product's logarithm.
fn fastest(runs: &[Swept]) -> (Overrides, f64) {
    let time = |row: &Row| {
        let same = runs.iter().flat_map(|run| &run.rows).filter(|other| other.choice == row.choice);
        (row.form(), same.map(|other| other.measured.ln()).sum::<f64>())
    };
    runs[0].rows.iter().map(time).min_by(|a, b| a.1.total_cmp(&b.1)).expect("the scalar loop is a row")
}
