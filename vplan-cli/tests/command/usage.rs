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
