//! One call of an export in a fresh instance, and all that can be seen of it afterwards.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cpu_time::ThreadTime;
use wasmtime::{
    ExternType, Instance, Linker, Memory, Result, Store, Trap, UpdateDeadline, Val, ValType, bail, format_err,
};

use crate::Compiled;

const EPOCH: Duration = Duration::from_millis(1);

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// With these results, as text that shows every bit.
    Returned(Vec<String>),
    /// With a trap.
    Trapped(Trap),
}

/// What a call did.
pub struct Outcome {
    /// How it ended.
    pub end: End,
    /// The fuel that is left, if fuel is counted.
    pub fuel: Option<u64>,
    /// How many new epochs it noticed.
    pub epochs: u64,
    /// The processor time that it took.
    pub time: Duration,
    /// The memories that the module imports or exports.
    memories: Vec<Memory>,
    store: Store<u64>,
}

impl Compiled {
    /// Calls the export `name` in a new instance, after `_initialize` if there is one. An imported
    /// memory starts as zeros, and a call of an imported function is an error.
    pub fn call(&self, name: &str, arguments: &[impl AsRef<str>]) -> Result<Outcome> {
        let mut store = Store::new(self.module.engine(), 0);
        store.epoch_deadline_callback(|mut store| {
            *store.data_mut() += 1;
            Ok(UpdateDeadline::Continue(1))
        });
        store.set_epoch_deadline(1);
        self.settings.fuel.map_or(Ok(()), |_| store.set_fuel(u64::MAX))?;
        let (instance, memories) = self.instantiate(&mut store)?;

        let function = instance
            .get_func(&mut store, name)
            .ok_or_else(|| format_err!("no function `{name}` is exported"))?;
        let ty = function.ty(&store);
        if ty.params().len() != arguments.len() {
            bail!("`{name}` takes {} arguments, not {}", ty.params().len(), arguments.len());
        }
        let arguments = ty.params().zip(arguments).map(|(ty, text)| parse(&ty, text.as_ref()));
        let arguments: Vec<Val> = arguments.collect::<Result<_>>()?;
        let mut results = vec![Val::I32(0); ty.results().len()];

        self.settings.fuel.map_or(Ok(()), |fuel| store.set_fuel(fuel))?;
        let (ended, time) = self.with_epochs(|| {
            let start = ThreadTime::now();
            (function.call(&mut store, &arguments, &mut results), start.elapsed())
        });
        let end = match ended {
            Ok(()) => End::Returned(results.iter().map(show).collect()),
            Err(error) => End::Trapped(error.downcast()?),
        };
        Ok(Outcome { end, fuel: store.get_fuel().ok(), epochs: *store.data(), time, memories, store })
    }

    fn instantiate(&self, store: &mut Store<u64>) -> Result<(Instance, Vec<Memory>)> {
        let (mut linker, mut memories) = (Linker::new(self.module.engine()), Vec::new());
        for import in self.module.imports() {
            if let ExternType::Memory(ty) = import.ty() {
                let memory = Memory::new(&mut *store, ty)?;
                linker.define(&*store, import.module(), import.name(), memory)?;
                memories.push(memory);
            }
        }
        linker.define_unknown_imports_as_traps(&self.module)?;
        let instance = linker.instantiate(&mut *store, &self.module)?;
        memories.extend(instance.exports(&mut *store).filter_map(|export| export.into_memory()));
        if let Some(initialize) = instance.get_func(&mut *store, "_initialize") {
            initialize.call(&mut *store, &[], &mut [])?;
        }
        Ok((instance, memories))
    }

    /// Does `work` while another thread begins the epochs, if the settings ask for them.
    fn with_epochs<T>(&self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            if self.settings.epochs {
                let engine = self.module.engine();
                scope.spawn(move || {
                    while ended.recv_timeout(EPOCH) == Err(RecvTimeoutError::Timeout) {
                        engine.increment_epoch();
                    }
                });
            }
            work()
        })
    }
}

impl Outcome {
    /// What each memory holds that the module imports or exports.
    pub fn memories(&self) -> impl Iterator<Item = &[u8]> {
        self.memories.iter().map(|memory| memory.data(&self.store))
    }

    /// The first thing in which two calls differ, if there is one.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self.end != other.end {
            return Some(format!("the calls end differently: {}, against {}", self.end, other.end));
        }
        if let Some((this, that)) = self.fuel.zip(other.fuel).filter(|(this, that)| this != that) {
            return Some(format!("the fuel that is left differs: {this} against {that}"));
        }
        let contents = self.memories().zip(other.memories());
        let (memory, (this, that)) = contents.enumerate().find(|(_, (this, that))| this != that)?;
        let address = this.iter().zip(that).take_while(|(this, that)| this == that).count();
        Some(format!("memory {memory} differs, first at address {address:#x}"))
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Returned(results) => write!(f, "results ({})", results.join(", ")),
            Self::Trapped(trap) => write!(f, "{trap}"),
        }
    }
}

/// An integer may be given as a signed or as an unsigned number.
fn parse(ty: &ValType, text: &str) -> Result<Val> {
    let value = match ty {
        ValType::I32 => text.parse().or_else(|_| text.parse().map(u32::cast_signed)).ok().map(Val::I32),
        ValType::I64 => text.parse().or_else(|_| text.parse().map(u64::cast_signed)).ok().map(Val::I64),
        ValType::F32 => text.parse::<f32>().ok().map(Val::from),
        ValType::F64 => text.parse::<f64>().ok().map(Val::from),
        _ => None,
    };
    value.ok_or_else(|| format_err!("`{text}` is no argument of type {ty}"))
}

fn show(value: &Val) -> String {
    match *value {
        Val::I32(number) => number.to_string(),
        Val::I64(number) => number.to_string(),
        Val::F32(bits) => format!("{} = {bits:#010x}", f32::from_bits(bits)),
        Val::F64(bits) => format!("{} = {bits:#018x}", f64::from_bits(bits)),
        Val::V128(bits) => format!("{:#034x}", bits.as_u128()),
        _ => "a reference".into(),
    }
}
