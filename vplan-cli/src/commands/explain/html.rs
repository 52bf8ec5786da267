//! The explanation as one page that needs no other file.

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use vplan::BlockReport;

use super::picture::picture;
use super::{Loop, Sources, Study};
use crate::input::Location;

pub(super) fn page(file: &Path, studies: &[Study], sources: &Sources, all: bool) -> Markup {
    let loops = || studies.iter().flat_map(|study| &study.loops);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (file.display()) " · vplan" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    h1 { (file.display()) }
                    nav {
                        p { (loops().filter(|each| each.report.choice().is_some()).count()) " of " (loops().count()) " loops vectorized" }
                        @for (position, study) in studies.iter().enumerate() {
                            @for each in &study.loops {
                                a class=(mood(each)) href={ "#study" (position) } { (each.report.id) } " "
                            }
                            @for (block, _) in &study.blocks {
                                a class=(mood_of(block.vectorized)) href={ "#study" (position) } { "a block of " (block.function) } " "
                            }
                        }
                    }
                    @for (position, study) in studies.iter().enumerate() {
                        section id={ "study" (position) } {
                            h2 { (study.name) small { " for " (study.target) } }
                            @for each in &study.loops { (decision(each, sources, all)) }
                            @for (report, location) in &study.blocks { (block(report, location.as_ref(), sources)) }
                            (steps(study))
                        }
                    }
                }
                @if !sources.0.is_empty() { (source_pane(studies, sources)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }
}

fn mood(each: &Loop) -> &'static str {
    mood_of(each.report.choice().is_some())
}

fn mood_of(is_vectorized: bool) -> &'static str {
    if is_vectorized { "vector" } else { "scalar" }
}

/// The number of a line, as a link into the source pane.
fn line_link(sources: &Sources, location: Option<&Location>) -> Markup {
    html! {
        @if let Some(location) = location {
            @match sources.find(location) {
                Some((file, _)) => a.line href={ "#line" (file) "-" (location.line) } { "line " (location.line) },
                None => (location),
            }
        }
    }
}

fn decision(each: &Loop, sources: &Sources, all: bool) -> Markup {
    let report = &each.report;
    html! {
        h3 { (report.id) " " small { (line_link(sources, each.location.as_ref())) } }
        p class={ "verdict " (mood(each)) } { (each.verdict()) }
        @if let Some(remark) = report.remark() {
            @if let Some(recipe) = &remark.recipe {
                p { "Cause: " code { (recipe) } " " (line_link(sources, each.cause.as_ref())) }
            }
            @if let Some(hint) = remark.hint() { p { "Help: " (hint) } }
        }
        @for note in &report.notes { p { "Note: " (note) } }
        @if !report.candidates.is_empty() {
            details open { summary { "Candidates" } (candidates(each, all)) }
        }
        @if !report.recipes.is_empty() {
            details {
                summary { "Cycles of each recipe" }
                table {
                    @for (cost, location) in report.recipes.iter().zip(&each.recipes) {
                        tr {
                            td.number { (format!("{:.2}", cost.cycles)) }
                            td { code { (cost.recipe) } }
                            td { (line_link(sources, location.as_ref())) }
                        }
                    }
                }
            }
        }
    }
}

fn block(report: &BlockReport, location: Option<&Location>, sources: &Sources) -> Markup {
    html! {
        h3 { "A block " small { (line_link(sources, location)) } }
        p class={ "verdict " (mood_of(report.vectorized)) } { (report) }
        table.candidates {
            tr { th { "form" } th { "cycles" } th { "bottleneck" } }
            @for (form, estimate, is_packed) in [("scalar", report.scalar, false), ("packed", report.packed, true)] {
                tr.chosen[is_packed == report.vectorized] {
                    td { (form) }
                    td.number { (format!("{:.1}", estimate.per_element)) }
                    td { (estimate.bottleneck) }
                }
            }
        }
    }
}

fn candidates(each: &Loop, all: bool) -> Markup {
    let ranking = each.ranking(all);
    let most = ranking.iter().map(|candidate| candidate.estimate.cycles).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        table.candidates {
            tr { th { "candidate" } th colspan="2" { "cycles" } th { "per element" } th { "bottleneck" } th { "verdict" } }
            @for candidate in ranking {
                @let (estimate, why_not) = (candidate.estimate, each.why_not(candidate));
                tr.chosen[why_not.is_none()] {
                    td { (candidate) }
                    td.number { (format!("{:.1}", estimate.cycles)) }
                    td { div.bar style=(format!("width:{:.0}px", 1.0 + 50.0 * estimate.cycles / most)) {} }
                    td.number { (format!("{:.3}", estimate.per_element)) }
                    td { (estimate.bottleneck) }
                    td { (why_not.as_deref().unwrap_or("chosen")) }
                }
            }
        }
    }
}

/// A button and a drawing for each step, of which the last is shown.
fn steps(study: &Study) -> Markup {
    let last = study.steps.len() - 1;
    html! {
        div.steps {
            h3 { "The plan after each transform " small { "New recipes are green. Point at one for its inputs and users." } }
            div.buttons {
                @for (position, (name, _)) in study.steps.iter().enumerate() {
                    button aria-pressed=(position == last) { (name) }
                }
            }
            @for (position, (_, plan)) in study.steps.iter().enumerate() {
                @let before = position.checked_sub(1).map(|before| &study.steps[before].1);
                figure hidden[position != last] { (picture(plan, before)) }
            }
        }
    }
}

fn source_pane(studies: &[Study], sources: &Sources) -> Markup {
    let mut moods = std::collections::HashMap::new();
    for (block, place) in studies.iter().flat_map(|study| &study.blocks) {
        moods.extend(place.as_ref().map(|place| ((&place.file, place.line), mood_of(block.vectorized))));
    }
    for each in studies.iter().flat_map(|study| &study.loops) {
        for place in [&each.location, &each.cause].into_iter().flatten() {
            moods.insert((&place.file, place.line), mood(each));
        }
    }
    html! {
        aside {
            @for (position, (file, lines)) in sources.0.iter().enumerate() {
                h3 { (file.display()) }
                ol {
                    @for (number, line) in (1..).zip(lines) {
                        li id={ "line" (position) "-" (number) } class=[moods.get(&(file, number))] { (line) }
                    }
                }
            }
        }
    }
}
