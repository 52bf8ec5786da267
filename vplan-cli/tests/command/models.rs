//! Data sets, decision files, and cost models that are programs.

use serde_json::Value;

use crate::support::{ADD, Folder};

const QUICK: &str = "--time 0 --interleave 1";

/// Prices each candidate with the choice `vf 2, interleave 8` at 10, and each other at 500.
const NEEDLE: &str = r#"echo started >>starts
while read -r question; do
  echo "$question" | grep -o '"choice":\(null\|{[^}]*}\)' |
    sed -e '/"interleave":8,.*"vf":2}/c10' -e 'c500' | paste -sd, | sed 's/.*/[&]/'
done"#;

fn with_model(folder: &Folder, arguments: &str, script: &str) -> (Option<i32>, String, String) {
    folder.write("model.sh", script);
    let output = folder.command(arguments).args(["--cost-model", "exec:sh model.sh"]).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), out, err)
}

fn chosen(swept: &Value, predictor: usize) -> &Value {
    &swept["candidates"][swept["chosen"][predictor].as_u64().unwrap() as usize]["choice"]
}

#[test]
fn a_program_is_started_once_and_decides() {
    let folder = Folder::with(format!("{ADD}{}", ADD.replace("vplan 1", "").replace("@add", "@other")));
    let (status, _, remarks) = with_model(&folder, "vectorize in.vplan", NEEDLE);
    assert_eq!((status, remarks.matches("vf 2, interleave 8").count()), (Some(0), 2), "{remarks}");
    assert_eq!(folder.read("starts"), "started\n");

    let sweep = "sweep in.vplan --function add --n 100 --time 0 --tail scalar --json all.json";
    assert_eq!(with_model(&folder, sweep, NEEDLE).0, Some(0));
    let document: Value = folder.read("all.json").parse().unwrap();
    let choice = chosen(&document["loops"][0], 0);
    assert_eq!((&choice["vf"], &choice["interleave"]), (&2.into(), &8.into()));
}

#[test]
fn a_program_that_dies_stalls_or_talks_nonsense_fails_each_command() {
    let folder = Folder::with(ADD);
    folder.write("out", "old");
    let cases = [
        ("vectorize in.vplan -o out", "exit 3", "ended without an answer (exit status: 3)"),
        ("explain in.vplan --cost-model-timeout 1 -o out", "exec sleep 60", "gave no answer in 1s"),
        ("dot in.vplan -o out", "read -r line; echo cheap", "no JSON array of numbers"),
        ("check in.vplan", "read -r line; echo '[1]'", "has 1 costs for"),
        ("run in.vplan", "read -r line; echo '[null]'", "no JSON array of numbers"),
        ("sweep in.vplan --time 0 --csv out", "exit 0", "ended without an answer"),
    ];
    for (arguments, script, message) in cases {
        let (status, _, errors) = with_model(&folder, arguments, script);
        assert_eq!((status, errors.contains(message)), (Some(1), true), "{arguments}: {errors}");
        assert_eq!(folder.read("out"), "old");
    }
}

#[test]
fn the_table_of_a_sweep_joins_with_explain() {
    let folder = Folder::with(ADD);
    folder.output(&format!("sweep in.vplan {QUICK} --n 10,300 --csv all.csv"));
    let explained: Value =
        folder.output("explain in.vplan --json --interleave 1 --target cranelift-x86-64").parse().unwrap();
    let mut table = csv::Reader::from_path(folder.path("all.csv")).unwrap();
    let records: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    let text =
        |value: &Value| value.as_str().map_or_else(|| value.to_string().replace("null", ""), String::from);
    for candidate in explained["loops"][0]["candidates"].as_array().unwrap() {
        let keys = ["vf", "scalable", "interleave", "tail", "epilogue_vf", "reductions"];
        let same = records
            .iter()
            .filter(|record| keys.iter().all(|&key| record[key] == text(&candidate["choice"][key])));
        assert_eq!(same.map(|record| &*record["n"]).collect::<Vec<_>>(), ["10", "300"], "{candidate}");
    }
    let first = |column: &str| &*records[0][column];
    assert_eq!(["version", "loop", "features.int_adds"].map(first), ["1", "add#0", "1"]);
    assert!(first("target").starts_with("cranelift") && first("spread").parse::<f64>().unwrap() >= 0.0);
}

#[test]
fn a_sweep_scores_what_a_decision_file_chooses() {
    let folder = Folder::with(ADD);
    folder.write("d.toml", "version = 1\n[loops]\n'add#0' = 'scalar'");
    folder.write("e.toml", "version = 1\n[files.'in.vplan']\n'add#0' = '--vf 2 --interleave 4'");
    folder.output(&format!(
        "sweep in.vplan {QUICK} --decisions d.toml --compare=--decisions=e.toml --json all.json"
    ));
    let document: Value = folder.read("all.json").parse().unwrap();
    let swept = &document["loops"][0];
    assert_eq!((chosen(swept, 0), &chosen(swept, 1)["interleave"]), (&Value::Null, &4.into()));
}

#[test]
fn equal_ids_in_two_files_keep_their_own_winners() {
    let folder = Folder::with(ADD);
    folder.write("bytes.vplan", ADD.replace("i32", "i8").replace(" * 4", "").replace(" align(4)", ""));
    folder.output(&format!("sweep in.vplan bytes.vplan {QUICK} --json all.json --winners best.toml"));
    let document: Value = folder.read("all.json").parse().unwrap();
    let decisions = vplan::Decisions::load(folder.path("best.toml")).unwrap();
    for swept in document["loops"].as_array().unwrap() {
        let own = decisions.for_file(swept["file"].as_str().unwrap().as_ref());
        assert_eq!(
            own.get(&vplan::LoopId::new("add", 0)).unwrap().to_string(),
            swept["candidates"][0]["candidate"]
        );
    }
    assert_eq!(decisions.loops_in_files().count(), 2);
}

#[test]
fn a_decision_that_matches_no_loop_gets_a_warning() {
    let folder = Folder::with(ADD);
    let decisions =
        "version = 1\n[loops]\n'add#0' = '--vf 4'\n'add#1' = 'scalar'\n[files.'else.c']\n'f#0' = 'scalar'";
    folder.write("d.toml", decisions);
    for command in ["vectorize", "explain", "dot", "check --inputs 1", "run", "sweep --time 0 --vf 4"] {
        let run = folder.run(&format!("{command} in.vplan --decisions d.toml"));
        let warnings: Vec<_> = run.err.lines().filter(|line| line.starts_with("warning")).collect();
        assert_eq!((run.status, warnings.len()), (Some(0), 1), "{command}: {}", run.err);
        assert!(warnings[0].contains("`add#1` matches no loop of in.vplan"));
    }
}

/// In these made-up times, interleaving is much slower than the built-in model expects.
#[test]
#[ignore = "needs Python"]
fn the_example_model_learns_from_a_sweep() {
    let folder = Folder::with(ADD);
    folder.write("model.py", include_str!("../../../examples/model.py"));
    folder.output("sweep in.vplan --n 256 --time 0 --vf 4 --tail scalar --json all.json");
    let mut sweep: Value = folder.read("all.json").parse().unwrap();
    for each in sweep["loops"][0]["candidates"].as_array_mut().unwrap() {
        let penalty = each["choice"]["interleave"].as_f64().unwrap_or(1.0).powi(2);
        each["measured"] = (each["cycles"].as_f64().unwrap() * penalty).into();
    }
    sweep["loops"] = vec![sweep["loops"][0].clone(); 50].into();
    folder.write("all.json", sweep.to_string());
    let mut train = std::process::Command::new("python3");
    train.current_dir(folder.path("")).args(["model.py", "train", "all.json", "weights.json"]);
    assert!(train.status().unwrap().success());

    let interleave = |model: &str| {
        let mut explain = folder.command("explain in.vplan --json --vf 4 --tail scalar --cost-model");
        let document: Value = serde_json::from_slice(&explain.arg(model).output().unwrap().stdout).unwrap();
        document["loops"][0]["choice"]["interleave"].as_u64().unwrap()
    };
    assert!(interleave("bounds") > 1);
    assert_eq!(interleave("exec:python3 model.py serve weights.json"), 1);
}
