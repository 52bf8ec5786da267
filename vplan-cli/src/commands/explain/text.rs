//! The explanation for a terminal.

use std::fmt::{self, Display, Formatter, from_fn};
use std::path::Path;

use super::{Loop, Sources, Study};
use crate::input::Location;

pub(super) fn listing(file: &Path, studies: &[Study], sources: &Sources, all: bool) -> impl Display {
    from_fn(move |f| {
        let loops = studies.iter().flat_map(|study| study.loops.iter().map(move |each| (study, each)));
        for (study, each) in loops.clone() {
            let place = each.location.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
            writeln!(f, "{}{place}, for {}", each.report.id, study.target)?;
            write_source(f, sources, each.location.as_ref())?;
            writeln!(f, "  {}", each.verdict())?;
            write_remark(f, each, sources)?;
            each.report.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))?;
            write_candidates(f, each, all)?;
            write_recipes(f, each)?;
            writeln!(f)?;
        }
        for (study, (block, location)) in
            studies.iter().flat_map(|study| std::iter::repeat(study).zip(&study.blocks))
        {
            let place = location.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
            writeln!(f, "a block of {}{place}, for {}\n  {block}", block.function, study.target)?;
            for (form, estimate) in [("scalar", block.scalar), ("packed", block.packed)] {
                writeln!(
                    f,
                    "  {form}  {:6.1} cycles, limited by {}",
                    estimate.per_element, estimate.bottleneck
                )?;
            }
            writeln!(f)?;
        }
        let vectorized = loops.clone().filter(|(_, each)| each.report.choice().is_some()).count();
        writeln!(f, "{}: {vectorized} of {} loops vectorized", file.display(), loops.count())
    })
}

fn write_source(f: &mut Formatter<'_>, sources: &Sources, location: Option<&Location>) -> fmt::Result {
    match location.and_then(|location| Some((location.line, sources.find(location)?.1))) {
        Some((line, text)) => writeln!(f, "  {line:4} | {:.200}", text.trim().replace(char::is_control, " ")),
        None => Ok(()),
    }
}

fn write_remark(f: &mut Formatter<'_>, each: &Loop, sources: &Sources) -> fmt::Result {
    let Some(remark) = each.report.remark() else { return Ok(()) };
    if let Some(recipe) = &remark.recipe {
        let place = each.cause.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
        writeln!(f, "  cause: `{recipe}`{place}")?;
        write_source(f, sources, each.cause.as_ref())?;
    }
    remark.hint().map_or(Ok(()), |hint| writeln!(f, "  help: {hint}"))
}

fn write_candidates(f: &mut Formatter<'_>, each: &Loop, all: bool) -> fmt::Result {
    let ranking = each.ranking(all);
    let Some(width) = ranking.iter().map(|candidate| candidate.to_string().len().max(9)).max() else {
        return Ok(());
    };
    writeln!(
        f,
        "\n  {:width$}  {:>8}  {:>11}  {:20}  verdict",
        "candidate", "cycles", "per element", "bottleneck"
    )?;
    for candidate in &ranking {
        let (form, estimate) = (candidate.to_string(), candidate.estimate);
        let (cycles, per_element, bottleneck) =
            (estimate.cycles, estimate.per_element, estimate.bottleneck.to_string());
        let verdict = each.why_not(candidate).unwrap_or_else(|| "chosen".into());
        writeln!(f, "  {form:width$}  {cycles:8.1}  {per_element:11.3}  {bottleneck:20}  {verdict}")?;
    }
    match each.report.candidates.len() - ranking.len() {
        0 => Ok(()),
        hidden => writeln!(f, "  ({hidden} more with other tails or reductions: --all lists them)"),
    }
}

fn write_recipes(f: &mut Formatter<'_>, each: &Loop) -> fmt::Result {
    if !each.recipes.is_empty() {
        writeln!(f, "\n  cycles  line  recipe")?;
    }
    for (recipe, location) in each.report.recipes.iter().zip(&each.recipes) {
        let line = location.as_ref().map(|location| location.line.to_string()).unwrap_or_default();
        writeln!(f, "  {:6.2}  {line:>4}  {:.200}", recipe.cycles, recipe.recipe)?;
    }
    Ok(())
}
