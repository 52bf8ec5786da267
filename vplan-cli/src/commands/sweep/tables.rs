//! The results of a sweep for a terminal.

use std::slice;

use super::Swept;
use super::statistics::Score;

/// How many of the fastest candidates are shown.
const SHOWN: usize = 5;

fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(|| "-".into(), |value| format!("{value:.decimals$}"))
}

fn describe(score: Score) -> String {
    let (regret, correlation) = (figure(score.regret, 3), figure(score.correlation, 2));
    let error = score.error.map(|error| format!(", median error {:.0}%", 100.0 * error)).unwrap_or_default();
    format!("regret {regret}, rank correlation {correlation}{error}")
}

/// One loop's candidates, with a column of predictions for each predictor.
pub(super) fn of_loop(swept: &Swept, names: &[&str], all: bool) -> String {
    let Swept { id, file, n, rows, .. } = swept;
    let mut lines =
        vec![format!("{id} in {}: {} candidates, in cycles for n = {n}", file.display(), rows.len())];
    lines.push(format!("  {:>10} {} candidate (* chosen)", "measured", " predicted ".repeat(names.len())));
    for (position, row) in swept.rows.iter().enumerate() {
        if all || position < SHOWN || row.choice.is_none() || swept.chosen.contains(&position) {
            let cell = |(predictor, &chosen)| {
                format!(
                    "{:>10}{}",
                    figure(row.cycles(predictor), 0),
                    if chosen == position { '*' } else { ' ' }
                )
            };
            let predictions: String = swept.chosen.iter().enumerate().map(cell).collect();
            lines.push(format!("  {:10.0} {predictions} {}", row.measured, row.form()));
        }
    }
    let score =
        |(predictor, name)| format!("  {name}: {}", describe(Score::of(slice::from_ref(swept), predictor)));
    lines.extend(names.iter().enumerate().map(score));
    lines.join("\n") + "\n"
}

/// Each predictor's score over all loops.
pub(super) fn of_scores(loops: &[Swept], names: &[&str]) -> String {
    let candidates: usize = loops.iter().map(|each| each.rows.len()).sum();
    let score = |(predictor, name)| format!("\n  {name}: {}", describe(Score::of(loops, predictor)));
    let scores: String = names.iter().enumerate().map(score).collect();
    format!("in all, over {candidates} candidates:{scores}")
}
