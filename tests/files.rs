//! File tests. Each `.vplan` file under `tests/plans` says in comments what to run:
//!
//! ```text
//! ; passes: hoist,share-recipes     these transforms; without this line, the whole planner
//! ; options: --vf 4 --tail mask     planning options; the target is `generic` unless they name one
//! ; features: TaggedMemory          what the host says of the function
//! ```
//!
//! The result must verify, refine the input in the interpreter, read back as it prints, and equal
//! the `.expected` file beside it. `BLESS=1 cargo test --test files` writes those files afresh, and
//! `ONLY=text` picks the files whose path holds `text`.
//!
//! The files under `tests/regressions` hold loops that a slip would get wrong, or once did. They have no expected text:
//! each is interpreted after every transform. Each function's vector code must run, unless a line
//! `; scalar: NAME CODE` says why its loop is refused, or with `never-run` that its guards or its result
//! leave no vector code to run.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use vplan::ir::check::{self, Settings};
use vplan::ir::{Feature, Plan, text, verify};
use vplan::transforms::passes;
use vplan::{Machine, Options, Planner};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FEATURES: [Feature; 7] = {
    use Feature::*;
    [
        SpeculativeLoads,
        TaggedMemory,
        CheckedMemory,
        NoNans,
        NoInfinities,
        InexactFloatVectors,
        ExclusiveClasses,
    ]
};

#[test]
fn each_file_gives_its_expected_text() {
    for_each_file("tests/plans", give_expected_text);
}

#[test]
fn each_regression_keeps_its_meaning() {
    for_each_file("tests/regressions", keep_meaning);
}

fn for_each_file(folder: &str, test: fn(&Path, &str, &Planner) -> Result<()>) {
    let run = |path: &Path| {
        let input = fs::read_to_string(path)?;
        let options = Options::parse(directive(&input, "; options:").unwrap_or_default())?;
        let mut machine = Machine::load("generic")?;
        for name in directive(&input, "; features:").unwrap_or_default().split_whitespace() {
            let feature = FEATURES.into_iter().find(|feature| format!("{feature:?}") == name);
            machine = machine.with_feature(feature.ok_or(format!("there is no feature `{name}`"))?, true);
        }
        test(path, &input, &Planner::new(machine).with_options(options))
    };
    let (only, mut failures) = (env::var("ONLY").unwrap_or_default(), String::new());
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension() == Some("vplan".as_ref())
            && path.to_string_lossy().contains(&only)
            && let Err(error) = run(&path)
        {
            writeln!(failures, "{}: {error}\n", path.display()).unwrap();
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn directive<'a>(input: &'a str, name: &str) -> Option<&'a str> {
    input.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

/// A line `; check: --seed N --vscale N` says on which inputs.
fn keep_meaning(_: &Path, input: &str, planner: &Planner) -> Result<()> {
    let settings = match Vec::from_iter(directive(input, "; check:").unwrap_or_default().split(' '))[..] {
        ["--seed", seed, "--vscale", vscale] => {
            Settings::default().with_seed(seed.parse()?).with_vscale(vscale.parse()?)
        }
        [""] => Settings::default(),
        _ => return Err("expected `; check: --seed N --vscale N`".into()),
    };
    for plan in text::parse_verified(input)? {
        planner.check_passes(
            &mut plan.clone(),
            passes().filter(|pass| pass.name == "simplify"),
            &settings,
        )?;
        let checked = planner.check(&mut plan.clone(), &settings)?;
        let refusal = checked.report.loops.iter().find_map(|each| Some(each.remark()?.reason.code()));
        let refusal = refusal.filter(|_| !checked.report.changed());
        let outcome =
            if checked.evidence.vectorized > 0 { None } else { Some(refusal.unwrap_or("never-run")) };
        if outcome != directive(input, &format!("; scalar: {} ", plan.name())) {
            return Err(format!("@{} is {}", plan.name(), outcome.unwrap_or("vectorized")).into());
        }
    }
    Ok(())
}

fn give_expected_text(path: &Path, input: &str, planner: &Planner) -> Result<()> {
    let mut actual = String::new();
    for before in text::parse_verified(input)? {
        let mut after = before.clone();
        match directive(input, "; passes:") {
            Some(names) => run_passes(names, planner, &mut after)?,
            None => {
                for each in planner.vectorize(&mut after).loops {
                    writeln!(actual, "; {}: {each}", each.id)?;
                }
            }
        }
        check_result(&before, &after).map_err(|error| format!("{error}\n{after}"))?;
        let is_same = after.to_string() == before.to_string();
        if is_same {
            writeln!(actual, "; @{} is unchanged\n", before.name())?
        } else {
            writeln!(actual, "{after}")?
        }
    }
    compare(&path.with_extension("expected"), &format!("{}\n", actual.trim_end()))
}

fn run_passes(names: &str, planner: &Planner, plan: &mut Plan) -> Result<()> {
    for name in names.split(',') {
        let pass = passes().find(|pass| pass.name == name).ok_or(format!("there is no pass `{name}`"))?;
        pass.run(plan, &planner.context());
    }
    Ok(())
}

fn check_result(before: &Plan, after: &Plan) -> Result<()> {
    verify(after)?;
    check::refines(before, after, &Settings::default())?;
    let printed = after.to_string();
    if printed.parse::<Plan>()?.to_string() != printed {
        return Err("the result reads back as another plan".into());
    }
    Ok(())
}

fn compare(path: &Path, actual: &str) -> Result<()> {
    let expected = fs::read_to_string(path).unwrap_or_default();
    if expected.lines().eq(actual.lines()) {
        Ok(())
    } else if env::var_os("BLESS").is_some() {
        Ok(fs::write(path, actual)?)
    } else {
        let diff = similar::TextDiff::from_lines(&*expected, actual).unified_diff().to_string();
        Err(format!(
            "the result is correct, but not as expected. If it is no worse, run with BLESS=1\n{diff}"
        )
        .into())
    }
}
