//! Compiles functions for every ISA, and runs them on the interpreter's inputs where this machine can.

use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use vplan::Report;
use vplan::ir::check::{Case, Reference, Settings};
use vplan::ir::interp::{End, PAGE};
use vplan::ir::{Lanes, Plan, Reason};
use vplan_cranelift::codegen::ir::Function;
use vplan_cranelift::codegen::isa::{OwnedTargetIsa, TargetIsa};
use vplan_cranelift::codegen::settings::{self, Configurable};
use vplan_cranelift::codegen::{Context, isa, verify_function};
use vplan_cranelift::file::File;
use vplan_cranelift::jit::{Buffer, Fault, Native};
use vplan_cranelift::{Options, Parts};

/// An instruction set, and whether this machine runs it.
pub(crate) struct Isa {
    pub(crate) name: &'static str,
    pub(crate) isa: OwnedTargetIsa,
    pub(crate) runs_here: bool,
}

pub(crate) static ISAS: LazyLock<[Isa; 4]> = LazyLock::new(|| {
    [
        Isa::new("x86-64-v3", "x86_64", Some("haswell")),
        Isa::new("x86-64-v2", "x86_64", Some("nehalem")),
        Isa::new("x86-64", "x86_64", None),
        Isa::new("aarch64", "aarch64", None),
    ]
});

impl Isa {
    fn new(name: &'static str, architecture: &str, preset: Option<&str>) -> Self {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").unwrap();
        flags.set("enable_verifier", "false").unwrap();
        flags.enable("enable_multi_ret_implicit_sret").unwrap();
        let host = vplan_cranelift::jit::host_isa().unwrap();
        let is_alike = host.triple().architecture.to_string() == architecture;
        let mut builder = match is_alike {
            true => isa::lookup(host.triple().clone()).unwrap(),
            false => isa::lookup_by_name(architecture).unwrap(),
        };
        preset.inspect(|preset| builder.enable(preset).unwrap());
        let isa = builder.finish(settings::Flags::new(flags)).unwrap();
        let mut flags = isa.isa_flags().into_iter().zip(host.isa_flags());
        let runs_here = is_alike && flags.all(|(wanted, present)| wanted.as_bool() <= present.as_bool());
        Self { name, isa, runs_here }
    }

    /// The first that this machine runs.
    pub(crate) fn native() -> &'static Self {
        ISAS.iter().find(|isa| isa.runs_here).expect("this machine is x86-64 or AArch64")
    }

    /// Checks that `function` passes the verifier and compiles, and, if it runs here, that it does
    /// what `reference` permits. Gives the number of conclusive runs.
    pub(crate) fn check(&self, function: &Function, reference: &Reference) -> Result<u32, String> {
        let run = || -> Result<u32, String> {
            verify_function(function, &*self.isa).map_err(|errors| errors.to_string())?;
            if !self.runs_here {
                return compile(function, &*self.isa).map(|()| 0);
            }
            let code = Native::compile(function, &[], self.isa.clone()).map_err(|error| error.to_string())?;
            reference.cases().iter().map(|case| run_case(&code, reference, case).map(u32::from)).sum()
        };
        run().map_err(|error| format!("on {}: {error}\n{function}", self.name))
    }

    /// The same for the code that is emitted for `plan`.
    pub(crate) fn check_plan(&self, plan: &Plan, reference: &Reference) -> Result<u32, String> {
        let function = vplan_cranelift::emit_function(plan, &*self.isa);
        self.check(&function.map_err(|error| format!("on {}: {error}", self.name))?, reference)
    }
}

/// The first function of `text`.
pub(crate) fn parse(text: &str) -> Function {
    File::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}")).functions.remove(0)
}

/// Vectorizes `scalar` for each ISA, checks that it still does the same, and gives the report for this machine.
pub(crate) fn vectorize_checked(scalar: &Function, options: &Options) -> Report {
    let reference = reference(Parts::whole(scalar, options).plan(0), 16);
    let reports = ISAS.iter().map(|isa| {
        let mut function = scalar.clone();
        let report = vplan_cranelift::vectorize(&mut function, &*isa.isa, options);
        assert!(
            report.remarks().all(|remark| remark.reason != Reason::Internal),
            "on {}: {report}",
            isa.name
        );
        assert_eq!(report.changed(), function != *scalar);
        let runs = isa.check(&function, &reference).unwrap_or_else(|error| panic!("{error}"));
        assert!(runs > 0 || !isa.runs_here, "no input was conclusive for {}", scalar.name);
        (isa, report)
    });
    reports.collect::<Vec<_>>().into_iter().find(|(isa, _)| isa.runs_here).expect("an ISA runs here").1
}

/// Options that force four lanes.
pub(crate) fn forced() -> Options {
    Options::new().with_planning(vplan::Options::new().with_vf(Lanes::fixed(4)))
}

/// The behaviour of `plan` on `inputs` generated inputs.
pub(crate) fn reference(plan: &Plan, inputs: u32) -> Reference {
    Reference::new(plan, &Settings::default().with_inputs(inputs))
}

/// The number of random cases to try.
pub(crate) fn cases(usually: u64) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse().expect("a number"));
    let first = number("VPLAN_SEED").unwrap_or(0);
    first..first + number("VPLAN_CASES").unwrap_or(usually)
}

fn compile(function: &Function, isa: &dyn TargetIsa) -> Result<(), String> {
    let mut context = Context::for_function(function.clone());
    context.compile(isa, &mut Default::default()).map(|_| ()).map_err(|error| error.inner.to_string())
}

/// Runs `code` with the case's objects at their own addresses, and no other page around them.
fn run_case(code: &Native, reference: &Reference, case: &Case) -> Result<bool, String> {
    static ADDRESS_SPACE: Mutex<()> = Mutex::new(());
    if case.outcome.end == End::Trapped(None) {
        // Hardware sees an access leave its object only if it also leaves the page.
        return Ok(false);
    }
    let _held = ADDRESS_SPACE.lock().unwrap_or_else(PoisonError::into_inner);
    let objects = case.input.memory.objects();
    let Ok(mut buffers) = pages(objects.iter().map(|object| object.range()))
        .into_iter()
        .map(Buffer::at)
        .collect::<Result<Vec<_>, _>>()
    else {
        return Ok(false);
    };
    for object in objects {
        bytes_at(&mut buffers, object.range()).copy_from_slice(&object.bytes());
    }
    let arguments: Vec<_> = case.input.arguments.iter().map(|lanes| lanes[0].bits().unwrap_or(0)).collect();
    let results: Option<Vec<_>> = match code.call(&arguments) {
        Ok(results) => Some(results.into_iter().map(|result| vec![result]).collect()),
        Err(Fault::Memory | Fault::Trap) => None,
        // An exit test that reads the payload of a NaN may never pass on this machine.
        Err(Fault::Timeout) if case.outcome.ambiguous => return Ok(false),
        Err(fault) => return Err(fault.to_string()),
    };
    let take = |range| bytes_at(&mut buffers, range).iter_mut().map(std::mem::take).collect();
    let left: Vec<Vec<u8>> = objects.iter().map(|object| object.range()).map(take).collect();
    if buffers.iter().any(|buffer| **buffer != *vec![0; buffer.len()]) {
        return Err("it wrote outside its objects".into());
    }
    reference.check_run(case, results.as_deref(), &left).map_err(|failure| failure.to_string())
}

/// The runs of pages that hold `objects`, which come in order of address.
fn pages(objects: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for object in objects.filter(|object| !object.is_empty()) {
        let (start, end) = (object.start / PAGE * PAGE, object.end.next_multiple_of(PAGE));
        match runs.last_mut() {
            Some(last) if start <= last.end => last.end = end,
            _ => runs.push(start..end),
        }
    }
    runs
}

fn bytes_at(buffers: &mut [Buffer], range: Range<u64>) -> &mut [u8] {
    match buffers.iter_mut().rfind(|buffer| buffer.address() <= range.start && !range.is_empty()) {
        Some(buffer) => {
            let start = (range.start - buffer.address()) as usize;
            &mut buffer[start..][..(range.end - range.start) as usize]
        }
        None => &mut [],
    }
}
