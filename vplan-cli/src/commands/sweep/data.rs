//! The results of a sweep as a data set. `docs/data.md` gives the schema.

use anyhow::Result;
use serde_json::{Value, json};
use vplan::json as forms;

use super::statistics::Score;
use super::{Row, Swept};

/// The keys of a choice that are columns of their own.
const CHOICE: [&str; 6] = ["vf", "scalable", "interleave", "tail", "epilogue_vf", "reductions"];

/// One record for each loop, number of iterations, candidate and predictor.
pub(super) fn csv(loops: &[Swept], names: &[&str]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = loops.iter().flat_map(|each| (0..each.rows.len()).map(move |row| (each, row)));
    let records =
        rows.flat_map(|(each, row)| (0..).zip(names).map(move |predictor| record(each, row, predictor)));
    for (position, record) in records.enumerate() {
        if position == 0 {
            writer.write_record(record.iter().map(|(column, _)| column))?;
        }
        writer.write_record(record.iter().map(|(_, value)| cell(value)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The name and the value of each column.
fn record(swept: &Swept, position: usize, (predictor, name): (usize, &&str)) -> Vec<(String, Value)> {
    let row = &swept.rows[position];
    let subject = [
        ("file", json!(swept.file.to_string_lossy())),
        ("loop", json!(swept.id.to_string())),
        ("candidate", json!(row.form().to_string())),
        ("version", json!(forms::VERSION)),
        ("target", json!(swept.target)),
        ("n", json!(swept.n)),
        ("whole", json!(swept.is_whole)),
    ];
    let choice = forms::choice(row.choice);
    let choice = CHOICE.map(|key| (key, choice[key].clone()));
    let features = json!(swept.features);
    let features = features.as_object().into_iter().flatten();
    let outcome = [
        ("predictor", json!(name)),
        ("measured", json!(row.measured)),
        ("spread", json!(row.spread)),
        ("predicted", json!(row.cycles(predictor))),
        ("chosen", json!(swept.chosen[predictor] == position)),
    ];
    let owned = |(column, value): (&str, Value)| (column.to_owned(), value);
    let features = features.map(|(key, value)| (format!("features.{key}"), value.clone()));
    subject.into_iter().chain(choice).map(owned).chain(features).chain(outcome.map(owned)).collect()
}

/// A spreadsheet takes a cell that begins with a sign for a formula, and one with a quote mark for text.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        Value::String(text) => text.clone(),
        value => value.to_string(),
    }
}

/// Each predictor's score, and an entry for each loop and number of iterations.
pub(super) fn json(loops: &[Swept], names: &[&str]) -> Value {
    let predictor = |(position, name)| {
        let Score { regret, correlation, error } = Score::of(loops, position);
        json!({ "name": name, "regret": regret, "rank_correlation": correlation, "median_error": error })
    };
    json!({
        "version": forms::VERSION,
        "predictors": names.iter().enumerate().map(predictor).collect::<Value>(),
        "loops": loops.iter().map(of_loop).collect::<Value>(),
    })
}

fn of_loop(swept: &Swept) -> Value {
    json!({
        "file": swept.file.to_string_lossy(),
        "id": swept.id.to_string(),
        "target": swept.target,
        "n": swept.n,
        "whole": swept.is_whole,
        "features": swept.features,
        "graph": swept.graph,
        "candidates": swept.rows.iter().map(of_row).collect::<Value>(),
        "chosen": swept.chosen,
    })
}

fn of_row(row: &Row) -> Value {
    let first = row.predicted[0];
    json!({
        "candidate": row.form().to_string(),
        "choice": forms::choice(row.choice),
        "measured": row.measured,
        "spread": row.spread,
        "predicted": (0..row.predicted.len()).map(|predictor| row.cycles(predictor)).collect::<Vec<_>>(),
        "cycles": first.map(|estimate| estimate.cycles),
        "per_element": first.map(|estimate| estimate.per_element),
        "bottleneck": first.map(|estimate| estimate.bottleneck.to_string()),
        "size": first.map(|estimate| estimate.size),
    })
}
