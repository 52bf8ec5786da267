//! Measures a machine with generated loops, and writes a target file.

mod probes;

use std::fmt::Write;

use vplan_core::{Feature, Lanes, Plan, Target, Type};

use crate::machine::{Class, Parameter, Timing};
use crate::{Machine, Unit};

/// Enough chains to keep any unit busy, and few enough for 16 registers.
const MANY_CHAINS: usize = 12;
/// An iteration that takes fewer cycles than this shows the loop around a step, and not the step.
const SHORTEST_TRIP: f32 = 2.5;
const INTEGERS: &[Type] = &[Type::I8, Type::I16, Type::I32, Type::I64];
const WORDS: &[Type] = &[Type::I32, Type::I64];
const FLOATS: &[Type] = &[Type::F32, Type::F64];

/// An instruction class, the lane types to try, and a step that uses it. A class with one operand
/// follows another, which keeps its results from settling.
struct Experiment(Class, &'static [Type], &'static str, Option<Class>);

const SCALAR_AND_VECTOR: &[Experiment] = &[
    Experiment(Class::Mul, INTEGERS, "$next = mul $x, %y", None),
    Experiment(Class::Div, WORDS, "$next = udiv $x, %y", None),
    Experiment(Class::CountBits, WORDS, "$t = add $x, %y\n$next = ctpop $t", Some(Class::Add)),
    Experiment(Class::CountZeros, WORDS, "$t = add $x, %y\n$next = ctlz $t", Some(Class::Add)),
    Experiment(Class::Fadd, FLOATS, "$next = fadd $x, %y", None),
    Experiment(Class::Fmul, FLOATS, "$next = fmul $x, %y", None),
    Experiment(Class::Fma, FLOATS, "$next = fmuladd $x, %y, %y", None),
    Experiment(Class::Fdiv, FLOATS, "$next = fdiv $x, %y", None),
    Experiment(Class::Sqrt, FLOATS, "$t = fadd $x, %y\n$next = sqrt $t", Some(Class::Fadd)),
    Experiment(Class::Fpick, FLOATS, "$next = pickmin $x, %y", None),
    Experiment(Class::FminMax, FLOATS, "$next = minnum $x, %y", None),
    Experiment(Class::Round, FLOATS, "$t = fadd $x, %y\n$next = floor $t", Some(Class::Fadd)),
];

const VECTOR_ONLY: &[Experiment] = &[
    Experiment(Class::Add, INTEGERS, "$next = add $x, %y", None),
    Experiment(Class::Shift, INTEGERS, "$t = add $x, %y\n$next = lshr $t, 3", Some(Class::Add)),
    Experiment(Class::ShiftLanes, INTEGERS, "$next = shl $x, %y", None),
    Experiment(Class::MinMax, INTEGERS, "$next = smin $x, %y", None),
    Experiment(Class::Saturate, INTEGERS, "$next = uaddsat $x, %y", None),
    Experiment(Class::Shuffle, INTEGERS, "$t = add $x, %y\n$next = reverse $t", Some(Class::Add)),
];

/// A step that gathers. Its mask, in which every lane is on, keeps it from going lane by lane.
const GATHERING: &str = "$t = and $x, %y\n$cells = broadcast %cell to ADDRESSES\n$p = ptradd $cells, $t * 8\n\
                         $on = icmp ne %y, 0\n$next = load TYPE $p mask($on)";
/// The cycles that a lane takes when it is loaded and inserted by itself.
const ONE_LANE: f32 = 1.7;

/// A step that goes through memory, at two addresses that no compiler knows to be one.
const FORWARDING: &str = "$p = ptradd %cell, %nothing * 1\nstore %cell, $x\n$next = load TYPE $p";

/// Measures the machine that the built-in target `base` comes nearest to, and returns a target file
/// that inherits from it. Only the instructions that `base` has are measured.
///
/// `cycles` compiles a function `(ptr %scratch, i64 %trips, i64 %zero)` and returns the cycles of
/// one iteration of its loop. The first argument must point to 32 KiB of zeros, aligned to 512 bytes,
/// and the last must be 0.
pub fn calibrate<E>(base: &Machine, cycles: &mut dyn FnMut(&Plan) -> Result<f64, E>) -> Result<String, E> {
    let mut bench = Bench { base, cycles, slowdown: 1.0 };
    let mispredict = 2.0 * (bench.time(&probes::branching(true))? - bench.time(&probes::branching(false))?);
    bench.slowdown = bench.slowdown()?;
    let forward = bench.step(bench.vector_of(Type::I32), FORWARDING, 1)?;
    let (scalar, vector) = (bench.table(false)?, bench.table(true)?);
    let (gathers, are_slow) = bench.gathers()?;
    Ok(format!(
        "version = 1\ninherits = {name:?}\nsummary = \"A calibrated machine like {name}\"\n\
         provenance = \"The lines of this file were measured by `vplan calibrate`; the rest is inherited.\"\n\
         features = {:?}\n\n[core]\nmispredict = {:.0}\nforward = {:.0}\nwide-slowdown = {:.2}\n\n\
         [scalar]\n{scalar}\n[vector]\n{vector}{gathers}",
        base.clone().with_feature(Feature::SlowGathers, are_slow).feature_names(),
        mispredict.clamp(0.0, 1000.0),
        forward.min(1000.0),
        bench.slowdown,
        name = base.name(),
    ))
}

struct Bench<'a, E> {
    base: &'a Machine,
    cycles: &'a mut dyn FnMut(&Plan) -> Result<f64, E>,
    /// How much longer a cycle takes under wide instructions.
    slowdown: f32,
}

impl<E> Bench<'_, E> {
    fn time(&mut self, probe: &Plan) -> Result<f32, E> {
        Ok((self.cycles)(probe)? as f32)
    }

    /// The cycles of one step, when `chains` of them run side by side.
    fn step(&mut self, ty: Type, step: &str, chains: usize) -> Result<f32, E> {
        let step = step
            .replace("TYPE", &ty.to_string())
            .replace("ADDRESSES", &ty.with_element(Type::PTR).to_string());
        let bits = ty.fixed_lanes().unwrap_or(1) * ty.bits();
        let is_slowed = self.base.is_slowed(bits, if ty.is_float() { bits } else { 0 });
        Ok(self.time(&probes::chains(ty, &step, chains))?
            / chains as f32
            / if is_slowed { self.slowdown } else { 1.0 })
    }

    /// A chain of products has the same cycles at any width, so its time shows the clock.
    fn slowdown(&mut self) -> Result<f32, E> {
        let widest = self.vector_of(Type::F32);
        if !self.base.is_slowed(self.base.vector_bits(), self.base.vector_bits()) {
            return Ok(1.0);
        }
        let step = "$t = fmul $x, %y\n$next = fmul $t, %y";
        let narrow = self.step(Type::F32.with_lanes(Lanes::fixed(4)), step, 4)?;
        Ok((self.step(widest, step, 4)? / narrow).clamp(1.0, 4.0))
    }

    /// The lines on gathers, and whether loading lane by lane is faster. What a gather takes beyond
    /// the inherited time of its lanes goes to its start.
    fn gathers(&mut self) -> Result<(String, bool), E> {
        let (mut text, mut are_slow) = (String::new(), self.base.has(Feature::SlowGathers));
        for &lane in WORDS.iter().rev() {
            let (ty, bits) = (self.vector_of(lane), lane.bits());
            let Some(each) = self.timing(Class::Gather, ty) else { continue };
            let lanes = (self.base.vector_bits() / bits) as f32;
            let (latency, cycles) = (self.step(ty, GATHERING, 1)?, self.step(ty, GATHERING, MANY_CHAINS)?);
            let cycles = cycles.min(latency);
            let total = (cycles * self.base.pipes(self.base.vector_bits())[each.unit as usize]).min(10_000.0);
            let busy = each.busy.min(total / lanes);
            let (latency, start) = (latency.min(10_000.0), (total - lanes * busy).max(0.0));
            text += &format!("gather-{bits} = {{ latency = {latency:.0}, busy = {busy:.1} }}\n");
            text += &format!("gather-start-{bits} = {{ uops = {start:.0} }}\n");
            are_slow = cycles > ONE_LANE * lanes;
        }
        Ok((text, are_slow))
    }

    fn vector_of(&self, lane: Type) -> Type {
        lane.with_lanes(Lanes::fixed((self.base.vector_bits() / lane.bits()).max(2)))
    }

    fn timing(&self, class: Class, ty: Type) -> Option<Timing> {
        if ty.is_vector() {
            self.base.vector(class, ty.bits())
        } else {
            Some(self.base.scalar(class, ty.bits()))
        }
    }

    /// The lines of the `[scalar]` or the `[vector]` table.
    fn table(&mut self, is_vector: bool) -> Result<String, E> {
        let mut text = String::new();
        for experiment in SCALAR_AND_VECTOR.iter().chain(if is_vector { VECTOR_ONLY } else { &[] }) {
            for &lane in experiment.1 {
                let ty = if is_vector { self.vector_of(lane) } else { lane };
                if let Some(Timing { latency, busy, .. }) = self.measure(experiment, ty)? {
                    let class: &str = experiment.0.into();
                    writeln!(text, "{class}-{} = {{ latency = {latency:.0}, busy = {busy:.1} }}", ty.bits())
                        .expect("a string takes any text");
                }
            }
        }
        Ok(text)
    }

    fn measure(
        &mut self,
        &Experiment(class, _, step, helper): &Experiment,
        ty: Type,
    ) -> Result<Option<Timing>, E> {
        let Some(known) = self.timing(class, ty) else { return Ok(None) };
        let helper = helper.and_then(|class| self.timing(class, ty));
        let chain = self.step(ty, step, 1)?;
        let latency = chain - helper.map_or(0.0, |helper| helper.latency);
        let latency = if chain < SHORTEST_TRIP { latency.min(known.latency) } else { latency };
        let lanes = ty.fixed_lanes().unwrap_or(1);
        let mut busy = self.step(ty, step, MANY_CHAINS)?.min(chain)
            * self.base.pipes(lanes * ty.bits())[known.unit as usize];
        busy -= helper.filter(|helper| helper.unit == known.unit).map_or(0.0, |helper| helper.busy);
        if known.unit == Unit::Divide {
            busy /= (lanes * ty.bits()).div_ceil(self.base.parameter(Parameter::DividerBits) as u32) as f32;
        }
        Ok(Some(Timing { latency: latency.clamp(1.0, 10_000.0), busy: busy.clamp(0.1, 10_000.0), ..known }))
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use vplan_core::{Binary, Op};

    use super::*;

    #[test]
    fn what_is_measured_replaces_what_is_inherited() {
        // A machine on which a float multiplication takes 9 cycles, and a new one starts every 2.
        let mut cycles = |probe: &Plan| {
            let recipes = probe.blocks().flat_map(|block| probe.recipes(block));
            let products = recipes.filter(|&value| probe[value].op == Op::Binary(Binary::FMul)).count();
            Ok::<_, Infallible>(if products == 0 { 4.0 } else { (2.0 * products as f64).max(9.0) })
        };
        let text = calibrate(&Machine::named("x86-64-v3").unwrap(), &mut cycles).unwrap();
        let machine = Machine::parse(&text, "mine.toml").unwrap();
        let product = machine.vector(Class::Fmul, 32).unwrap();
        assert_eq!((product.latency, product.busy, product.unit), (9.0, 4.0, Unit::Float));
        assert_eq!(machine.vector(Class::Div, 32), None);
    }
}
