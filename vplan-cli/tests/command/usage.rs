//! Arguments, and what they make the commands do.

use crate::support::{ADD, Folder, with_call};

#[test]
fn bad_usage_exits_with_2_and_says_what_would_do() {
    let folder = Folder::with(ADD);
    let cases = [
        ("vectorize", "<FILE>"),
        ("vectorize in.vplan --vf 0", "expected N or vscalexN"),
        ("vectorize in.vplan --tail maks", "mask"),
        ("vectorize in.vplan --target zen44", "zen4"),
        ("opt in.vplan --passes hoist,hoistt", "similar value exists: 'hoist'"),
        ("dot in.vplan --after nothing", "input"),
        ("explain in.vplan --json --html", "cannot be used with"),
        ("explain in.vplan --function sub", "`sub`"),
    ];
    for (arguments, message) in cases {
        let run = folder.run(arguments);
        assert_eq!((run.status, &*run.out), (Some(2), ""), "{arguments}");
        assert!(run.err.contains(message), "{arguments}: {}", run.err);
    }
}

#[test]
fn every_planning_option_of_the_library_is_an_argument() {
    let help = Folder::with("").output("vectorize --help");
    for name in vplan::Options::NAMES {
        assert!(help.split_whitespace().any(|word| word == format!("--{name}")), "{name}");
    }
}

#[test]
fn a_loop_left_scalar_is_no_error() {
    let folder = Folder::with(with_call());
    let run = folder.run("vectorize in.vplan");
    assert_eq!((run.status, run.out), (Some(0), folder.output("opt in.vplan")));
    assert!(run.err.starts_with("in.vplan:4: add#0: not vectorized"), "{}", run.err);
    assert_eq!(folder.run("vectorize in.vplan --quiet").err, "");
}

#[test]
fn one_function_can_be_picked() {
    let folder = Folder::with(format!("{ADD}{}", ADD.replace("vplan 1", "").replace("@add", "@other")));
    let output = folder.output("vectorize in.vplan --vf 4 --function other");
    let (first, second) = output.split_once("func @other").unwrap();
    assert!(!first.contains("<4 x") && second.contains("<4 x"), "{output}");
}

#[test]
fn every_listed_pass_runs_alone_and_is_printed_after() {
    let folder = Folder::with(ADD);
    let listed = folder.output("passes");
    assert!(listed.contains("hoist "));
    for name in listed.lines().filter_map(|line| line.split(' ').next()) {
        let run = folder.run(&format!("opt in.vplan --passes {name} --print-after-all --verify-each"));
        assert_eq!(run.status, Some(0), "{name}: {}", run.err);
        assert_eq!(run.err.replace(&format!("; after {name}"), "vplan 1\n").trim(), run.out.trim());
    }
}

#[test]
fn a_drawing_shows_the_stage_that_is_asked_for() {
    let folder = Folder::with(ADD);
    assert!(folder.output("dot in.vplan --vf 4").contains("vector loop"));
    assert!(!folder.output("dot in.vplan --vf 4 --after input").contains("vector loop"));
    assert!(folder.output("dot in.vplan --vf 4 --after widen").contains("vf x i32"));
    let costs = folder.output("dot in.vplan --vf 4 --costs");
    assert!(costs.lines().any(|row| row.contains("= add &#60;vf x i32") && row.contains("<font")), "{costs}");
}

#[test]
fn a_drawing_names_the_choice_and_can_fold_all_but_the_vector_loop() {
    let folder = Folder::with(ADD);
    let options = "--vf 16 --interleave 2 --tail epilogue --epilogue-vf 4";
    let whole = folder.output(&format!("dot in.vplan {options}"));
    assert!(
        whole.contains("add#0: vf 16, interleave 2") && whole.contains(r#"label="remainder""#),
        "{whole}"
    );
    assert!(!whole.contains("vectorized") && whole.contains(" = add i32"), "{whole}");
    let folded = folder.output(&format!("dot in.vplan {options} --fold"));
    assert_eq!(folded.matches(r#"<table border="1""#).count(), 1, "{folded}");
    assert!(folded.contains("<b>vector.body:") && folded.contains("<br/>remainder loop"), "{folded}");
}

#[test]
fn costs_are_drawn_for_the_loop_that_is_in_the_result() {
    let folder = Folder::with(ADD);
    for (tail, is_masked) in [("mask", true), ("scalar", false)] {
        let drawing = folder.output(&format!("dot in.vplan --target x86-64-v4 --vf 8 --tail {tail} --costs"));
        let stores: Vec<_> = drawing.lines().filter(|row| row.contains("store ")).collect();
        assert_eq!((stores.len(), stores[0].contains("mask(")), (1, is_masked), "{drawing}");
        assert!(drawing.contains("<b>vector.body:") && !drawing.contains("epilogue.body"), "{drawing}");
    }
}

#[test]
fn only_changes_are_printed_on_request() {
    let folder = Folder::with(ADD);
    let dumps = |option: &str| {
        let text = format!("\n{}", folder.run(&format!("vectorize in.vplan -q --vf 4 {option}")).err);
        let plans = text.split("\n; ").skip(1).map(|dump| dump.split_once('\n').unwrap().1.trim().to_owned());
        plans.collect::<Vec<_>>()
    };
    let (changed, mut all) = (dumps("--print-changed"), dumps("--print-after-all"));
    all.insert(0, changed[0].clone());
    all.dedup();
    assert!(changed.len() > 2);
    assert_eq!(changed, all);
    assert_eq!(folder.run("opt in.vplan --print-after-all").err.trim(), format!("; input\n{}", changed[0]));
}

#[test]
fn the_log_is_written_when_the_variable_asks() {
    let folder = Folder::with(ADD);
    let log = |wanted: &str| {
        let output = folder.command("vectorize in.vplan -q").env("VPLAN_LOG", wanted).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(log(""), (Some(0), String::new()));
    assert!(log("info").1.contains("add#0") && log("debug").1.len() > log("info").1.len());
    assert_eq!(log("vplan=loud").0, Some(2));
    folder.write("in.vplan", with_call());
    assert!(log("info").1.contains("[opaque-effects]"));
}
