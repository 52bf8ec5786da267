//! `vplan sweep`, `calibrate` and `targets`. Nothing here depends on how long code takes.

use serde_json::Value;

use crate::support::{ADD, Folder, with_call};

const QUICK: &str = "--n 100 --time 0 --interleave 1";

#[test]
fn a_sweep_times_every_candidate_and_writes_each_file() {
    let folder = Folder::with(ADD);
    let files = "--csv all.csv --json all.json --plot all.svg --winners best.toml";
    let text = folder.output(&format!("sweep in.vplan {QUICK} --compare=--cost-model=additive {files}"));
    assert!(
        ["add#0 in in.vplan", "scalar", "regret", "rank correlation"].iter().all(|part| text.contains(part))
    );

    let document: Value = folder.read("all.json").parse().unwrap();
    assert_eq!(document["predictors"][1]["name"], "--cost-model=additive");
    assert!(document["predictors"][0]["regret"].as_f64() >= Some(1.0));
    let candidates = document["loops"][0]["candidates"].as_array().unwrap();
    assert!(candidates.len() > 2 && candidates.iter().all(|each| each["measured"].as_f64() > Some(0.0)));
    assert!(candidates.iter().any(|each| each["predicted"][0] != each["predicted"][1]));

    let csv = folder.read("all.csv");
    assert_eq!(csv.lines().count(), 1 + 2 * candidates.len());
    assert_eq!(csv.lines().filter(|line| line.ends_with(",true")).count(), 2, "{csv}");
    assert_eq!(folder.read("all.svg").matches("<circle").count(), 2 * (candidates.len() + 1));

    let decided: Value = folder.output("explain in.vplan --json --decisions best.toml").parse().unwrap();
    assert_eq!(
        decided["loops"][0]["choice"]["options"].as_str().unwrap_or("scalar"),
        candidates[0]["candidate"]
    );
}

#[test]
fn a_sweep_with_nothing_to_time_says_so_and_keeps_old_files() {
    let folder = Folder::with(with_call());
    folder.write("all.csv", "old");
    let run = folder.run(&format!("sweep in.vplan {QUICK} --csv all.csv"));
    assert_eq!((run.status, folder.read("all.csv").as_str()), (Some(1), "old"), "{}", run.err);
}

#[test]
fn a_calibrated_target_can_be_planned_for() {
    let folder = Folder::with(ADD);
    folder.output("calibrate --host cranelift --time 0 -o here.toml");
    assert!(folder.read("here.toml").contains("\nfdiv-64 = { latency = "));
    assert!(folder.output("explain in.vplan --target here.toml").contains("for here\n"));
}

#[test]
fn a_printed_target_decides_as_the_built_in_one() {
    let folder = Folder::with(ADD);
    let list = folder.output("targets");
    assert!(["x86-64-v3", "zen4", "neoverse-sve", "rvv"].iter().all(|name| list.contains(name)), "{list}");
    folder.output("targets zen4 -o zen4.toml");
    assert_eq!(
        folder.output("explain in.vplan --target zen4.toml"),
        folder.output("explain in.vplan --target zen4")
    );
}

#[test]
fn a_mistake_in_a_target_has_its_line_and_a_suggestion() {
    let folder = Folder::with(ADD);
    folder.write("mine.toml", "version = 1\ninherits = \"zen4\"\n\n[vector]\nfadd = { latncy = 2 }\n");
    let run = folder.run("explain in.vplan --target mine.toml");
    assert_eq!(run.status, Some(1));
    assert!(run.err.contains("mine.toml:5: unknown name `latncy`; did you mean `latency`?"), "{}", run.err);
    let run = folder.run("targets zen44");
    assert_eq!((run.status, run.err.contains("did you mean `zen4`?")), (Some(2), true), "{}", run.err);
}

#[test]
fn a_sweep_leaves_out_a_function_that_cannot_run() {
    let wild = ADD.replace("vplan 1", "").replace("@add", "@wild").replace("%i * 4", "%i * 1000000000000");
    let folder = Folder::with(format!("{ADD}{wild}"));
    let run = folder.run(&format!("sweep in.vplan {QUICK} --csv all.csv"));
    assert_eq!((run.status, run.err.starts_with("warning: wild: ")), (Some(0), true), "{}", run.err);
    assert!(folder.read("all.csv").contains("add#0"));
}
