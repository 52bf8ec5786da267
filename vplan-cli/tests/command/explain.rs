//! What `vplan explain` says.

use serde_json::{Value, json};

use crate::support::{ADD, Folder, with_call};

fn first_loop(folder: &Folder, options: &str) -> Value {
    let document: Value = folder.output(&format!("explain in.vplan --json {options}")).parse().unwrap();
    assert_eq!(document["version"], 1);
    document["loops"][0].clone()
}

#[test]
fn a_refusal_has_its_cause_its_line_and_help() {
    let folder = Folder::with(with_call());
    let text = folder.output("explain in.vplan");
    let parts =
        ["add#0 at in.vplan:4", "[opaque-effects]", "8 | %w = call i32 @log(%v)", "help: ", "0 of 1 loops"];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    let remark = &first_loop(&folder, "")["remark"];
    assert_eq!(remark["code"], "opaque-effects");
    assert_eq!(remark["location"], json!({ "file": "in.vplan", "line": 8 }));
}

#[test]
fn the_winner_comes_first_and_each_loser_has_a_reason() {
    let folder = Folder::with(ADD);
    let report = first_loop(&folder, "");
    assert_eq!((&report["id"], &report["features"]["stores"]), (&json!("add#0"), &json!(1)));
    let (winner, losers) = report["candidates"].as_array().unwrap().split_first().unwrap();
    assert_eq!(winner["choice"], report["choice"]);
    assert!(losers.iter().any(|loser| loser["choice"].is_null()), "the scalar loop is a candidate");
    assert!(losers.iter().all(|loser| loser["why_not"].is_string() && loser["cycles"].as_f64() > Some(0.0)));
    let is_the_add = |cost: &&Value| cost["location"]["line"] == 8;
    assert!(
        report["recipes"].as_array().unwrap().iter().find(is_the_add).unwrap()["cycles"].as_f64() > Some(0.0)
    );

    let table = folder.output("explain in.vplan --all");
    let rows = table.lines().filter(|line| line.starts_with("  vf ") || line.starts_with("  scalar "));
    assert_eq!(rows.count(), losers.len() + 1, "{table}");
}

#[test]
fn the_page_tells_of_blocks() {
    let copy = |at| {
        format!(
            "%p{at} = ptradd %p, {at} * 4\n%x{at} = load i32 %p{at}\n%y{at} = add %x{at}, 1\nstore %p{at}, %y{at}\n"
        )
    };
    let folder =
        Folder::with(format!("func @four(ptr %p) {{\n{}return\n}}", String::from_iter((0..4).map(copy))));
    let page = folder.output("explain in.vplan --slp force --html");
    let parts = [
        "a block of four",
        "packs of up to 4 lanes",
        r#"<tr class="chosen"><td>packed"#,
        r##"href="#line0-17""##,
    ];
    assert!(parts.iter().all(|part| page.contains(part)), "{page}");
}

#[test]
fn the_options_of_a_candidate_force_it() {
    let folder = Folder::with(ADD);
    let report = first_loop(&folder, "");
    let choices = report["candidates"].as_array().unwrap().iter().map(|candidate| &candidate["choice"]);
    let worst = choices.rev().find(|choice| !choice.is_null()).unwrap();
    assert_ne!(*worst, report["choice"]);
    assert_eq!(first_loop(&folder, worst["options"].as_str().unwrap())["choice"], *worst);
}
