//! The explanation for programs. Within a version, keys are only ever added.

use std::path::Path;

use serde_json::{Value, json};
use vplan::{Candidate, json as forms};

use super::{Loop, Study};
use crate::input::Location;

pub(super) fn document(file: &Path, studies: &[Study]) -> Value {
    let loops = studies.iter().flat_map(|study| study.loops.iter().map(|each| of_loop(study, each)));
    let blocks = studies.iter().flat_map(|study| &study.blocks).map(|(block, location)| {
        json!({
            "function": block.function,
            "location": location.as_ref().map(of_location),
            "vectorized": block.vectorized,
            "recipes": block.recipes,
            "lanes": block.lanes,
            "checks": block.checks,
            "speedup": block.speedup(),
        })
    });
    json!({ "version": forms::VERSION, "file": file.to_string_lossy(), "loops": loops.collect::<Value>(), "blocks": blocks.collect::<Value>() })
}

fn of_loop(study: &Study, each: &Loop) -> Value {
    let report = &each.report;
    let remark = report.remark().map(|remark| {
        json!({
            "code": remark.code(),
            "message": remark.message(),
            "hint": remark.hint(),
            "recipe": remark.recipe,
            "location": each.cause.as_ref().map(of_location),
        })
    });
    let notes = report.notes.iter().map(|note| json!({ "code": note.code(), "message": note.to_string() }));
    let recipes = report.recipes.iter().zip(&each.recipes).map(|(cost, location)| {
        json!({ "recipe": cost.recipe, "cycles": cost.cycles, "location": location.as_ref().map(of_location) })
    });
    json!({
        "id": report.id.to_string(),
        "location": each.location.as_ref().map(of_location),
        "target": study.target,
        "features": report.features,
        "graph": report.scalar.as_ref().map(forms::graph),
        "vectorized": report.choice().is_some(),
        "choice": forms::choice(report.choice()),
        "speedup": report.speedup(),
        "remark": remark,
        "notes": notes.collect::<Value>(),
        "candidates": each.ranking(true).into_iter().map(|one| of_candidate(each, one)).collect::<Value>(),
        "recipes": recipes.collect::<Value>(),
    })
}

fn of_location(location: &Location) -> Value {
    json!({ "file": location.file.to_string_lossy(), "line": location.line })
}

fn of_candidate(each: &Loop, candidate: &Candidate) -> Value {
    let mut object = forms::candidate(candidate);
    object["chosen"] = json!(candidate.choice == each.report.choice());
    object["why_not"] = json!(each.why_not(candidate));
    object
}
