//! Compiles a module, with or without the call to vplan.

use std::cell::RefCell;
use std::time::Duration;

use cpu_time::ThreadTime;
use vplan_cranelift::codegen::ir::Function;
use vplan_cranelift::codegen::isa::TargetIsa;
use vplan_cranelift::vplan::{self, LoopReport};
use wasmtime::{Config, Engine, Module, Result};
use wasmtime_internal_cranelift::hook;

/// How Wasmtime compiles and runs a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The fuel that a call gets, if fuel is counted.
    pub fuel: Option<u64>,
    /// Whether the code checks for a new epoch. One begins every millisecond, and the call goes on.
    pub epochs: bool,
    /// Whether the module's functions are kept as text, as Wasmtime hands them to vplan.
    pub keeps_clif: bool,
}

/// A compiled module.
pub struct Compiled {
    /// The module, with an engine of its own.
    pub module: Module,
    /// What became of each loop. Empty without vplan.
    pub loops: Vec<LoopReport>,
    /// The functions that have loops, if the settings ask for them.
    pub clif: String,
    /// The processor time that compiling took.
    pub time: Duration,
    pub(crate) settings: Settings,
}

/// The vectorizer's side of the compilation that this thread is in.
struct Session {
    planning: vplan::Options,
    loops: Vec<LoopReport>,
    clif: Option<String>,
}

thread_local! {
    // This build of Wasmtime compiles on the thread that asks it to.
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

fn rewrite(func: &mut Function, isa: &dyn TargetIsa) {
    SESSION.with_borrow_mut(|session| {
        let Some(session) = session else { return };
        let options =
            vplan_cranelift::Options::new().with_wasmtime_heaps(true).with_planning(session.planning.clone());
        let text = session.clif.is_some().then(|| func.to_string());
        let report = vplan_cranelift::vectorize(func, isa, &options);
        if let Some((clif, text)) = session.clif.as_mut().zip(text).filter(|_| !report.loops.is_empty()) {
            clif.push_str(&text);
        }
        session.loops.extend(report.loops);
    });
}

impl Compiled {
    /// Compiles a module in binary or text form. With `planning`, vplan sees each function first.
    pub fn new(wasm: &[u8], settings: Settings, planning: Option<&vplan::Options>) -> Result<Self> {
        hook::REWRITE.get_or_init(|| rewrite);
        let engine = Engine::new(
            Config::new().consume_fuel(settings.fuel.is_some()).epoch_interruption(settings.epochs),
        )?;
        SESSION.set(planning.map(|planning| Session {
            planning: planning.clone(),
            loops: Vec::new(),
            clif: settings.keeps_clif.then(String::new),
        }));
        let start = ThreadTime::now();
        let module = Module::new(&engine, wasm);
        let time = start.elapsed();
        let (loops, clif) = SESSION.take().map(|session| (session.loops, session.clif)).unwrap_or_default();
        Ok(Self { module: module?, loops, clif: clif.unwrap_or_default(), time, settings })
    }
}
