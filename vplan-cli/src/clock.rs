//! Times loops in cycles.

use std::time::Duration;

use anyhow::Result;
use vplan::ir::Plan;
use vplan_cranelift::jit::{Buffer, Native};

use crate::input::Runnable;

const TRIPS: u64 = 50_000;
const SCRATCH_BYTES: usize = 32 << 10;

/// A loop whose iteration is a chain of eight operations of one cycle each.
const METRONOME: &str = "func @metronome(ptr %scratch, i64 %trips, i64 %zero) {
  jump loop
loop:
  %i = phi i64 [0, entry], [%next, loop]
  %x0 = phi i64 [%zero, entry], [%x8, loop]
  %x1 = xor %x0, %i
  %x2 = add %x1, %trips
  %x3 = xor %x2, %i
  %x4 = add %x3, %trips
  %x5 = xor %x4, %i
  %x6 = add %x5, %trips
  %x7 = xor %x6, %i
  %x8 = add %x7, %trips
  %next = add %i, 1
  %more = icmp ne %next, %trips
  branch %more, loop, exit
exit:
  store %scratch, %x8
  return
}";

/// The cycles that this processor runs in a nanosecond.
pub(crate) fn gigahertz() -> Result<f64> {
    let metronome: Plan = METRONOME.parse()?;
    Ok(8.0 / trip_nanoseconds(&(&metronome).scalar()?, Duration::from_millis(100))?)
}

/// The time of one iteration of a function `(ptr %scratch, i64 %trips, i64 %zero)`, at best.
pub(crate) fn trip_nanoseconds(code: &Native, budget: Duration) -> Result<f64> {
    let scratch = Buffer::new(SCRATCH_BYTES)?;
    Ok(code.time(&[scratch.address(), TRIPS, 0], budget)?.as_nanos() as f64 / TRIPS as f64)
}
