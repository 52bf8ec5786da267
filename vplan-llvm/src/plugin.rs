//! The pass plugin for `clang -fpass-plugin` and `opt -load-pass-plugin`.

use std::ffi::{CString, c_char, c_void};
use std::io::{self, Write};
use std::iter::successors;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, Once, PoisonError};

use rustc_hash::FxHashSet;
use serde_json::json;
use vplan::ir::{Plan, Reason};
use vplan::{BlockReport, LoopReport, Options, Planner};

use crate::host::{Advisor, Func, Node, c_text, shim};
use crate::setting::Setting;
use crate::{Error, Function, Sources};

/// The options in `VPLAN_OPTIONS`.
static OPTIONS: LazyLock<Result<Options, String>> = LazyLock::new(|| {
    vplan::log_from_environment().map_err(|error| error.to_string())?;
    Options::parse(&std::env::var_os("VPLAN_OPTIONS").unwrap_or_default().to_string_lossy())
        .map_err(|error| format!("VPLAN_OPTIONS: {error}"))
});

/// Whether `VPLAN_REMARKS` asks for each remark as a line of JSON on standard error.
static WRITES_JSON: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("VPLAN_REMARKS").is_some_and(|form| form == "json"));

/// A function's setting, and the section of the decision file that holds for it.
type Key = (Setting, Option<&'static Path>);

/// The planners made so far. A program seldom needs more than one.
static PLANNERS: Mutex<Vec<(Key, Arc<Planner>)>> = Mutex::new(Vec::new());

/// `llvm::PassPluginLibraryInfo`.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    unsafe extern "C" fn register(pass_builder: *mut c_void) {
        unsafe { shim::vplan_register_pass(pass_builder, run) }
    }
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();
    PluginInfo {
        api_version: 2,
        name: c"vplan".as_ptr(),
        version,
        register,
        before_code_generation: std::ptr::null(),
    }
}

/// Runs the pass on one function, and returns whether it may have changed.
extern "C" fn run(raw: Func, advisor: Advisor) -> bool {
    let options = match &*OPTIONS {
        Ok(options) => options,
        Err(error) => return reject_options(raw, error),
    };
    let Some(function) = Function::from_raw(raw, advisor).filter(|function| function.may_have_work()) else {
        return false;
    };
    let work = || match planner(function, options) {
        Ok(planner) => vectorize(function, &planner),
        Err(error) => reject_options(raw, &format!("VPLAN_OPTIONS: {error}")),
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        warn(function, "the adapter panicked");
        true
    })
}

/// Reports the first mistake in the options as an error. The function has not changed.
fn reject_options(function: Func, error: &str) -> bool {
    static REPORTED: Once = Once::new();
    REPORTED.call_once(|| diagnose(function, true, error));
    false
}

fn planner(function: Function<'_>, options: &'static Options) -> Result<Arc<Planner>, Error> {
    let file = Path::new(function.raw.source_file());
    let key = (function.setting(), options.decisions().section_for(file));
    let mut planners = PLANNERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, planner)) = planners.iter().find(|(known, _)| *known == key) {
        return Ok(planner.clone());
    }
    function.check_target(options)?;
    let planner = Arc::new(key.0.planner(options.for_file(file)));
    planners.push((key, planner.clone()));
    Ok(planner)
}

fn vectorize(function: Function<'_>, planner: &Planner) -> bool {
    let wants_remarks = *WRITES_JSON || unsafe { shim::vplan_wants_remarks(function.raw) };
    let mut remarks = Vec::new();
    let results = function.edit_loops(planner.target(), |region| {
        let remarks = remarks.push_mut(Vec::new());
        let within = if *WRITES_JSON { first_in_each_file(region.plan, region.sources) } else { Vec::new() };
        let Ok(report) = catch_unwind(AssertUnwindSafe(|| planner.vectorize(region.plan))) else {
            warn(function, "the planner panicked");
            return false;
        };
        if let Some(miscompile) = &report.miscompile {
            warn(function, &format!("the check failed {miscompile}"));
        } else if let Some(failure) = report.remarks().find(|remark| remark.reason == Reason::Internal) {
            warn(function, &failure.to_string());
        }
        if let Some(error) = report.model_error() {
            static REPORTED: Once = Once::new();
            REPORTED.call_once(|| diagnose(function.raw, true, &format!("vplan: {error}")));
        }
        if wants_remarks {
            remarks.extend(report.loops.iter().map(|report| Remark::new(region.sources, report, &within)));
            remarks.extend(report.blocks.iter().map(|report| Remark::of_block(region.sources, report)));
        }
        report.changed()
    });
    for (result, remarks) in results.iter().zip(remarks) {
        match result {
            Ok(_) => remarks.iter().for_each(|remark| remark.send(function)),
            Err(error) => warn(function, &error.to_string()),
        }
    }
    results.iter().any(|result| !matches!(result, Ok(false)))
}

/// What `-Rpass=vplan` or `-Rpass-missed=vplan` says about a loop.
struct Remark {
    id: String,
    passed: bool,
    code: CString,
    location: Option<Node>,
    text: CString,
    within: Vec<Node>,
}

impl Remark {
    fn new(sources: Sources<'_>, report: &LoopReport, within: &[Node]) -> Self {
        let tags = report.source.into_iter().chain(report.remark().and_then(|remark| remark.source));
        Self {
            id: report.id.to_string(),
            passed: report.choice().is_some(),
            code: c_text(report.remark().map_or("vectorized", |remark| remark.code())),
            location: tags.filter_map(|tag| sources.debug_location(tag)).next(),
            text: c_text(&format!("loop {report}")),
            within: within.to_vec(),
        }
    }

    fn of_block(sources: Sources<'_>, report: &BlockReport) -> Self {
        Self {
            id: report.function.clone(),
            passed: report.vectorized,
            code: c_text(if report.vectorized { "packed" } else { "not-packed" }),
            location: report.source.and_then(|tag| sources.debug_location(tag)),
            text: c_text(&format!("block {report}")),
            within: Vec::new(),
        }
    }

    fn send(&self, function: Function<'_>) {
        let (code, text) = (self.code.as_ptr(), self.text.as_ptr());
        unsafe { shim::vplan_remark(function.raw, self.passed, code, Node::raw(self.location), text) }
        if *WRITES_JSON {
            let _ = io::stderr().write_all(format!("{}\n", self.to_json()).as_bytes());
        }
    }

    fn to_json(&self) -> serde_json::Value {
        let place = |location: Node| {
            let (file, line, column) = location.position();
            json!({ "file": Path::new(location.directory()).join(file), "line": line, "column": column })
        };
        json!({
            "id": self.id,
            "code": self.code.to_string_lossy(),
            "message": self.text.to_string_lossy(),
            "frames": frames(self.location).map(place).collect::<Vec<_>>(),
            "within": self.within.iter().copied().map(place).collect::<Vec<_>>(),
        })
    }
}

/// A place, and then each call through which it was inlined.
fn frames(location: Option<Node>) -> impl Iterator<Item = Node> {
    successors(location, |location| location.inlined_at())
}

/// Where the code of a nest comes from: in a library's loop, that shows the closure that it was given.
fn first_in_each_file(plan: &Plan, sources: Sources<'_>) -> Vec<Node> {
    let tags = plan.blocks().flat_map(|block| plan.recipes(block)).filter_map(|value| plan[value].source);
    let mut places: Vec<_> = tags.flat_map(|tag| frames(sources.debug_location(tag))).collect();
    let mut files = FxHashSet::default();
    places.retain(|place| place.position().1 > 0 && files.insert(place.position().0.to_owned()));
    places
}

fn warn(function: Function<'_>, cause: &str) {
    diagnose(function.raw, false, &format!("vplan left a loop in `{}` scalar: {cause}", function.name()));
}

fn diagnose(function: Func, is_error: bool, text: &str) {
    unsafe { shim::vplan_diagnose(function, is_error, c_text(text).as_ptr()) }
}
