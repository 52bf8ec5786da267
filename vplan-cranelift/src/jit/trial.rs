//! Holds other code for a function against its scalar code: the same results, and how fast.

use std::time::Duration;

use vplan::ir::interp::Lane;
use vplan::ir::{Flags, Op, Plan, Scalar, Ternary, Type, eval, truncate};

use super::workload::{Array, Workload, name_of};
use super::{Fault, Native};

/// Buffers grow by this factor while the scalar code runs off them,
const GROWTH: usize = 16;
/// until together they hold this many bytes.
const ENOUGH: usize = 1 << 24;

/// How long calls are timed in one go, before their buffers are restored.
const BATCH: Duration = Duration::from_micros(30);
/// The most calls in a batch: data that is updated in place must not drift far.
const MAX_CALLS: u32 = 64;

/// The relative error of a float that the function permits to be computed in another way.
const TOLERANCE: f64 = 1e-3;

/// Why a function could not be tried, or failed the trial.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrialError {
    /// An argument names no parameter.
    #[error("there is no parameter `{name}`; the parameters are {}", known.join(", "))]
    UnknownParameter {
        /// The name that was given.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// An argument is no value of its parameter's type.
    #[error("`{0}` is no value of type {1}")]
    BadValue(String, Type),
    /// The code did not run to its end.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// The code gives something else than the scalar code.
    #[error("{0}")]
    Differs(String),
}

/// An input for a function, and what its scalar code makes of it.
pub struct Trial {
    workload: Workload,
    result_types: Vec<Type>,
    results: Vec<u64>,
    memory: Vec<Vec<u8>>,
    is_exact: bool,
    described: Vec<String>,
}

impl Trial {
    /// Makes an input on which the loops of `plan` run `trips` times, and runs `scalar`, the code
    /// for that plan, on it. Each of `given` is a parameter's name or position, and its value.
    pub fn new(
        plan: &Plan,
        scalar: &Native,
        trips: usize,
        given: &[(String, String)],
    ) -> Result<Self, TrialError> {
        let given = parse_arguments(plan, given)?;
        let mut slack = 1;
        let (workload, results) = loop {
            let mut workload = Workload::new(plan, trips, &given, slack).map_err(Fault::from)?;
            Workload::restore(&mut workload.arrays);
            let bytes: usize = workload.arrays.iter().map(|array| array.initial.len()).sum();
            match scalar.call(&workload.arguments) {
                Err(Fault::Memory) if bytes.max(slack) < ENOUGH && bytes > 0 => slack *= GROWTH,
                outcome => break (workload, outcome?),
            }
        };
        let numbers = plan
            .params()
            .zip(&workload.arguments)
            .enumerate()
            .filter(|(_, (param, _))| !plan.ty(*param).is_ptr());
        let describe = |(position, (param, &bits))| {
            format!("{} = {}", name_of(plan, position, param), show(plan.ty(param), bits))
        };
        let described = numbers.map(describe).collect();
        let memory = workload.arrays.iter().map(|array| array.buffer.to_vec()).collect();
        Ok(Self {
            workload,
            result_types: crate::result_types(plan),
            results,
            memory,
            is_exact: is_exact(plan),
            described,
        })
    }

    /// Each argument that is a number, as `NAME = VALUE`.
    pub fn arguments(&self) -> &[String] {
        &self.described
    }

    /// Runs `code`, and checks that it gives the results and leaves the memory that the scalar code does.
    pub fn check(&mut self, code: &Native) -> Result<(), TrialError> {
        Workload::restore(&mut self.workload.arrays);
        let results = code.call(&self.workload.arguments)?;
        for (position, &ty) in self.result_types.iter().enumerate() {
            self.compare(ty, self.results[position], results[position], || format!("result {position}"))?;
        }
        let arrays = self.workload.arrays.iter().zip(&self.memory);
        arrays
            .filter(|(array, expected)| *array.buffer != ***expected)
            .try_for_each(|(array, expected)| self.compare_array(array, expected))
    }

    /// The nanoseconds of one call of `code` at best, over as many tries as fit in `budget`.
    pub fn nanoseconds(&mut self, code: &Native, budget: Duration) -> Result<f64, TrialError> {
        let Workload { arguments, arrays } = &mut self.workload;
        let once = code.best_time(arguments, 1, Duration::ZERO, || Workload::restore(arrays))?;
        let calls = (BATCH.div_duration_f64(once) as u32).clamp(1, MAX_CALLS);
        let best = code.best_time(arguments, calls.into(), budget, || Workload::restore(arrays))?;
        Ok(best.as_nanos() as f64 / f64::from(calls))
    }

    /// The time that `calls` calls of `code` take, one after the other.
    pub fn time(&mut self, code: &Native, calls: u64) -> Result<Duration, TrialError> {
        let Workload { arguments, arrays } = &mut self.workload;
        Ok(code.best_time(arguments, calls, Duration::ZERO, || Workload::restore(arrays))?)
    }

    fn compare_array(&self, array: &Array, expected: &[u8]) -> Result<(), TrialError> {
        let size = array.element.bits().div_ceil(8) as usize;
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let pairs = expected.chunks(size).map(bits).zip(array.buffer.chunks(size).map(bits));
        (-((array.origin / size) as i64)..).zip(pairs).try_for_each(|(index, (expected, found))| {
            self.compare(array.element, expected, found, || format!("{}[{index}]", array.name))
        })
    }

    fn compare(
        &self,
        ty: Type,
        expected: u64,
        found: u64,
        place: impl Fn() -> String,
    ) -> Result<(), TrialError> {
        let is_alike = || {
            let [x, y] = [expected, found].map(|bits| eval::to_f64(ty, bits));
            (x.is_nan() && y.is_nan()) || (!self.is_exact && (x - y).abs() <= TOLERANCE * x.abs().max(1.0))
        };
        if truncate(expected ^ found, ty.bits()) == 0 || (ty.is_float() && is_alike()) {
            return Ok(());
        }
        let [expected, found] = [expected, found].map(|bits| show(ty, bits));
        Err(TrialError::Differs(format!("{} is {found}, where the scalar code gives {expected}", place())))
    }
}

fn show(ty: Type, bits: u64) -> String {
    Lane::new(truncate(bits, ty.bits())).display(ty).to_string()
}

/// Whether every float in `plan` has just one right value.
fn is_exact(plan: &Plan) -> bool {
    let mut recipes = plan.blocks().flat_map(|block| plan.recipes(block)).map(|value| &plan[value]);
    !recipes
        .any(|recipe| recipe.flags.intersects(Flags::FAST_MATH) || recipe.op == Op::Ternary(Ternary::FMulAdd))
}

/// For each parameter, the bits that `given` has for it.
fn parse_arguments(plan: &Plan, given: &[(String, String)]) -> Result<Vec<Option<u64>>, TrialError> {
    let params: Vec<_> = plan.params().collect();
    let known: Vec<_> =
        params.iter().enumerate().map(|(position, &param)| name_of(plan, position, param)).collect();
    let mut arguments = vec![None; params.len()];
    for (name, text) in given {
        let position = known.iter().position(|known| known == name.trim_start_matches('%'));
        let position = position.or(name.parse().ok().filter(|&position| position < params.len()));
        let position = position
            .ok_or_else(|| TrialError::UnknownParameter { name: name.clone(), known: known.clone() })?;
        let ty = plan.ty(params[position]);
        arguments[position] =
            Some(parse_value(ty, text).ok_or_else(|| TrialError::BadValue(text.clone(), ty))?);
    }
    Ok(arguments)
}

fn parse_value(ty: Type, text: &str) -> Option<u64> {
    if matches!(ty.scalar(), Scalar::F32 | Scalar::F64) {
        return Some(eval::from_f64(ty, text.parse().ok()?));
    }
    let whole: i128 = text.parse().ok()?;
    (-(1 << ty.bits() >> 1)..1 << ty.bits()).contains(&whole).then(|| truncate(whole as u64, ty.bits()))
}
