//! File tests. Each `.vplan` file under `tests/plans` says in comments what to run:
//!
//! ```text
//! ; passes: hoist,share-recipes     these transforms; without this line, the whole planner
//! ; options: --vf 4 --tail mask     planning options; the target is `generic` unless they name one
//! ```
//!
//! The result must verify, refine the input in the interpreter, read back as it prints, and equal
//! the `.expected` file beside it. `BLESS=1 cargo test --test files` writes those files afresh, and
//! `ONLY=text` picks the files whose path holds `text`.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use vplan::ir::check::{self, Settings};
use vplan::ir::{Plan, text, verify};
use vplan::transforms::passes;
use vplan::{Machine, Options, Planner};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[test]
fn each_file_gives_its_expected_text() {
    let (only, mut count, mut failures) = (env::var("ONLY").unwrap_or_default(), 0, String::new());
    for entry in walkdir::WalkDir::new("tests/plans").sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension() == Some("vplan".as_ref()) && path.to_string_lossy().contains(&only) {
            count += 1;
            if let Err(error) = run_file(&path) {
                writeln!(failures, "{}: {error}\n", path.display()).unwrap();
            }
        }
    }
    assert!(count > 0, "no file was picked");
    assert!(failures.is_empty(), "{failures}");
}

fn run_file(path: &Path) -> Result<()> {
    let input = fs::read_to_string(path)?;
    let directive = |name: &str| input.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let options = Options::parse(directive("; options:").unwrap_or_default())?;
    let planner = Planner::new(Machine::load("generic")?).with_options(options);

    let mut actual = String::new();
    for before in text::parse_verified(&input)? {
        let mut after = before.clone();
        match directive("; passes:") {
            Some(names) => run_passes(names, &planner, &mut after)?,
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
