//! The explanation for programs. Within a version, keys are only ever added.

use std::path::Path;

use serde_json::{Value, json};
use vplan::ir::{Choice, Lanes, Scale};
use vplan::{Candidate, Features, Overrides};

use super::{Loop, Study};
use crate::input::Location;

const VERSION: u32 = 1;

pub(super) fn document(file: &Path, studies: &[Study]) -> Value {
    let loops = studies.iter().flat_map(|study| study.loops.iter().map(|each| of_loop(study, each)));
    json!({ "version": VERSION, "file": file.to_string_lossy(), "loops": loops.collect::<Value>() })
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
        "features": of_features(&report.features),
        "vectorized": report.choice().is_some(),
        "choice": report.choice().map(of_choice),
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

fn of_features(features: &Features) -> Value {
    json!({
        "depth": features.depth,
        "inner_loops": features.inner_loops,
        "blocks": features.blocks,
        "exits": features.exits,
        "recipes": features.recipes,
        "loads": features.loads,
        "stores": features.stores,
        "phis": features.phis,
        "reductions": features.reductions,
        "checks": features.checks,
        "trip_count": features.trip_count,
    })
}

fn of_choice(choice: Choice) -> Value {
    let forced = Overrides::from(Some(choice));
    json!({
        "vf": choice.vf.min_count(),
        "scalable": choice.vf.scale() == Scale::Vscale,
        "interleave": choice.interleave,
        "tail": choice.tail.to_string(),
        "epilogue_vf": forced.epilogue_vf.map(Lanes::min_count),
        "reductions": choice.placement.to_string(),
        "options": forced.to_string(),
    })
}

fn of_candidate(each: &Loop, candidate: &Candidate) -> Value {
    let estimate = candidate.estimate;
    json!({
        "choice": candidate.choice.map(of_choice),
        "chosen": candidate.choice == each.report.choice(),
        "cycles": estimate.cycles,
        "per_element": estimate.per_element,
        "bottleneck": estimate.bottleneck.to_string(),
        "size": estimate.size,
        "why_not": each.why_not(candidate),
    })
}
