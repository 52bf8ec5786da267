//! The results of a sweep as text, CSV and JSON.

use std::slice;

use anyhow::Result;
use serde_json::{Value, json};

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
    let mut lines =
        vec![format!("{} in {}: {} candidates, in cycles", swept.id, swept.file.display(), swept.rows.len())];
    lines.push(format!("  {:>10} {} candidate (* chosen)", "measured", " predicted ".repeat(names.len())));
    for (position, row) in swept.rows.iter().enumerate() {
        if all || position < SHOWN || row.form.scalar || swept.chosen.contains(&position) {
            let cell = |(&predicted, &chosen)| {
                format!("{:>10}{}", figure(predicted, 0), if chosen == position { '*' } else { ' ' })
            };
            let predictions: String = row.predicted.iter().zip(&swept.chosen).map(cell).collect();
            lines.push(format!("  {:10.0} {predictions} {}", row.measured, row.form));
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

/// One record for each candidate and predictor.
pub(super) fn csv(loops: &[Swept], names: &[&str]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["file", "loop", "candidate", "predictor", "measured", "predicted", "chosen"])?;
    for each in loops {
        for (position, row) in each.rows.iter().enumerate() {
            for ((name, predicted), &chosen) in names.iter().zip(&row.predicted).zip(&each.chosen) {
                let words = [
                    each.file.display().to_string(),
                    each.id.to_string(),
                    row.form.to_string(),
                    name.to_string(),
                ];
                writer.serialize((words.map(as_text), row.measured, predicted, chosen == position))?;
            }
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet takes a cell that begins with a sign for a formula, and one with a quote mark for text.
fn as_text(cell: String) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell }
}

pub(super) fn json(loops: &[Swept], names: &[&str]) -> Value {
    let predictor = |(position, name)| {
        let Score { regret, correlation, error } = Score::of(loops, position);
        json!({ "name": name, "regret": regret, "rank_correlation": correlation, "median_error": error })
    };
    let of_loop = |each: &Swept| {
        let candidates = each.rows.iter().map(|row| {
            json!({ "candidate": row.form.to_string(), "measured": row.measured, "predicted": row.predicted })
        });
        json!({
            "file": each.file.to_string_lossy(),
            "id": each.id.to_string(),
            "candidates": candidates.collect::<Value>(),
            "chosen": each.chosen,
        })
    };
    json!({
        "version": 1,
        "predictors": names.iter().enumerate().map(predictor).collect::<Value>(),
        "loops": loops.iter().map(of_loop).collect::<Value>(),
    })
}
