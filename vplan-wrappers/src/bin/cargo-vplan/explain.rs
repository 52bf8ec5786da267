//! `cargo vplan explain`. The plugin writes its remarks as JSON while it runs in the linker, rustc
//! passes them on as a warning, and cargo keeps that warning for builds that have nothing to do.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::{cargo, own, plain_cargo, values};

const FOR_REMARKS: [&str; 2] = ["-Cdebuginfo=line-tables-only", "--force-warn=linker_messages"];

const VECTORIZED: &str = "vectorized";

/// What `cargo metadata` says.
#[derive(Deserialize)]
struct Workspace {
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

/// What the plugin says of a loop.
#[derive(Deserialize)]
struct Remark {
    id: String,
    code: String,
    message: String,
    frames: Vec<Place>,
    within: Vec<Place>,
}

#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: PathBuf,
    line: u32,
    column: u32,
}

/// What the builds have told so far.
#[derive(Default)]
struct Heard {
    remarks: Vec<Remark>,
    /// The packages whose library was built, by the path of their manifest.
    libraries: BTreeSet<(PathBuf, String)>,
}

pub(crate) fn run(given: &[OsString]) -> Result<ExitCode> {
    let (workspace, mut heard) = (Workspace::find(given)?, Heard::default());
    heard.listen(cargo("build", &with_json(given), &FOR_REMARKS)?)?;
    // A program holds only the functions that it calls, so each library is also linked on its own.
    for (manifest, package) in std::mem::take(&mut heard.libraries) {
        if workspace.holds(&manifest) {
            let mut arguments = with_json(&for_library(given));
            arguments.extend(["--lib", "--crate-type=dylib", "--package", &package].map(OsString::from));
            arguments.extend(["--", "-Cprefer-dynamic", "-Clink-dead-code"].map(OsString::from));
            heard.listen(cargo("rustc", &arguments, &FOR_REMARKS)?)?;
        }
    }

    let loops = at_own_lines(&heard.remarks, &workspace);
    let mut text = String::new();
    for ((Place { file, line, column }, _), message) in &loops {
        let file = file.strip_prefix(&workspace.workspace_root)?.display();
        text += &format!("{file}:{line}:{column}: {message}\n");
    }
    let vectorized = loops.keys().filter(|(_, code)| *code == VECTORIZED).count();
    text += &format!("{vectorized} of {} loops vectorized\n", loops.len());
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// A message for each place in the workspace and each outcome there. One line often becomes several
/// loops of one nest, as for an iterator's refills, so the scalar ones beside a vector loop are left out.
fn at_own_lines<'r>(remarks: &'r [Remark], workspace: &Workspace) -> BTreeMap<(&'r Place, &'r str), &'r str> {
    let placed = remarks.iter().filter(|remark| remark.code != "already-vector").filter_map(|remark| {
        let mut places = remark.frames.iter().chain(&remark.within);
        Some((places.find(|place| place.line > 0 && workspace.holds(&place.file))?, remark))
    });
    let mut placed: Vec<_> = placed.collect();
    // The linker's threads write in any order.
    placed.sort_by_key(|(_, remark)| &remark.message);
    let line_of_nest = |(place, remark): &(&'r Place, &'r Remark)| {
        (&place.file, place.line, remark.id.rsplit_once('#').map(|(nest, _)| nest))
    };
    let vector_lines: BTreeSet<_> =
        placed.iter().filter(|(_, remark)| remark.code == VECTORIZED).map(line_of_nest).collect();
    placed.retain(|each| each.1.code == VECTORIZED || !vector_lines.contains(&line_of_nest(each)));
    placed.into_iter().map(|(place, remark)| ((place, &*remark.code), &*remark.message)).collect()
}

fn with_json(given: &[OsString]) -> Vec<OsString> {
    ["--message-format=json".into()].into_iter().chain(given.iter().cloned()).collect()
}

/// The arguments that say how to build, without those that say what.
fn for_library(given: &[OsString]) -> Vec<OsString> {
    const SWITCHES: [&str; 9] = [
        "--release",
        "-r",
        "--all-features",
        "--no-default-features",
        "--locked",
        "--offline",
        "--frozen",
        "-q",
        "--quiet",
    ];
    const OPTIONS: [&str; 7] =
        ["--profile", "--features", "-F", "--target", "--target-dir", "--manifest-path", "--config"];
    let switches = own(given).filter(|argument| SWITCHES.contains(argument));
    let options = OPTIONS
        .iter()
        .flat_map(|&option| values(given, option).into_iter().flat_map(move |value| [option, value]));
    switches.chain(options).map(OsString::from).collect()
}

impl Workspace {
    fn find(given: &[OsString]) -> Result<Self> {
        let mut metadata = plain_cargo();
        metadata.args(["metadata", "--format-version=1", "--no-deps"]).stderr(Stdio::inherit());
        metadata
            .args(values(given, "--manifest-path").into_iter().flat_map(|path| ["--manifest-path", path]));
        let output = metadata.output().context("cannot run cargo")?;
        ensure!(output.status.success(), "cargo cannot read the workspace");
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Whether `file` is one of the user's own.
    fn holds(&self, file: &Path) -> bool {
        file.starts_with(&self.workspace_root) && !file.starts_with(&self.target_directory) && file.is_file()
    }
}

impl Heard {
    /// Runs a build. Its errors are passed on.
    fn listen(&mut self, mut build: Command) -> Result<()> {
        let mut child =
            build.env("VPLAN_REMARKS", "json").stdout(Stdio::piped()).spawn().context("cannot run cargo")?;
        for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
            let Ok(event) = line?.parse::<Value>() else { continue };
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let (message, kinds) = (&event["message"], event["target"]["kind"].as_array());
            let is_kind =
                |wanted: &[&str]| kinds.into_iter().flatten().any(|kind| wanted.contains(&&*text(kind)));
            if event["reason"] == "compiler-artifact" && is_kind(&["lib", "rlib", "staticlib"]) {
                self.libraries.insert((text(&event["manifest_path"]).into(), text(&event["package_id"])));
            } else if message["level"] == "error" {
                eprint!("{}", text(&message["rendered"]));
            } else if message["code"]["code"] == "linker_messages"
                && !is_kind(&["custom-build", "proc-macro"])
            {
                for line in text(&message["message"]).lines() {
                    match line.find('{').and_then(|start| serde_json::from_str(&line[start..]).ok()) {
                        Some(remark) => self.remarks.push(remark),
                        None if line.contains("vplan") => eprintln!("{line}"),
                        None => {}
                    }
                }
            }
        }
        ensure!(child.wait()?.success(), "the build failed");
        Ok(())
    }
}
