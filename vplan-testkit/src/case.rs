//! A loop, with the options to plan it under.

use std::error::Error;
use std::fmt;

use strum::IntoEnumIterator;
use vplan::ir::check::{Evidence, Settings, refines};
use vplan::ir::{ByteOrder, DataLayout, Plan, Reason, ReduceForm, Tail, Target, verify};
use vplan::transforms::passes;
use vplan::{Checked, Machine, Options, Planner};

use crate::Idiom;
use crate::choices::Choices;

/// Many random loops never end. One that does needs fewer steps than this.
const FUEL: u64 = 25_000;

/// What a random loop may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What every host can run to the bit: little-endian with 64-bit addresses, fixed vectors, and no
    /// call, library function or trap. The function has scalar parameters and no result.
    Portable,
    /// All that the interpreter can run.
    Full,
}

/// A loop, with the options to plan it under. It is displayed as a `.vplan` file.
#[derive(Clone)]
pub struct Case {
    /// The scalar function.
    pub plan: Plan,
    /// The statements that it was written from.
    pub idioms: Vec<Idiom>,
    /// The name of a built-in target. A native host takes its own instead.
    pub target: &'static str,
    /// The other options, as on the command line.
    pub options: String,
    /// The seed for the inputs of a check.
    pub seed: u64,
}

impl Case {
    /// The options, without the target.
    pub fn options(&self) -> Options {
        Options::parse(&self.options).expect("generated options are valid")
    }

    /// A planner for the target and the options.
    pub fn planner(&self) -> Planner {
        Planner::new(machine(self.target)).with_options(self.options())
    }

    /// How to interpret the case on so many inputs.
    pub fn settings(&self, inputs: u32) -> Settings {
        let settings = Settings::default().with_seed(self.seed).with_vscale(1 << (self.seed % 3));
        settings.with_inputs(inputs).with_fuel(FUEL)
    }

    /// Plans the case, and interprets it on so many inputs after each transform. A fault that the
    /// planner catches in itself is a failure too.
    pub fn check(&self, inputs: u32) -> Result<Checked, Box<dyn Error>> {
        let checked = self.planner().check(&mut self.plan.clone(), &self.settings(inputs))?;
        let failed = checked.report.remarks().any(|remark| remark.reason == Reason::Internal);
        if failed { Err(checked.report.to_string().into()) } else { Ok(checked) }
    }

    /// Plans the case, and interprets only the finished plan, which is much quicker.
    pub fn check_result(&self, inputs: u32) -> Result<Evidence, Box<dyn Error>> {
        let mut plan = self.plan.clone();
        self.planner().vectorize(&mut plan);
        verify(&plan)?;
        Ok(refines(&self.plan, &plan, &self.settings(inputs))?)
    }

    /// Like [`check`](Self::check), for the passes with these names, in order.
    pub fn check_passes(&self, names: &[&str], inputs: u32) -> Result<Checked, Box<dyn Error>> {
        let named =
            names.iter().map(|&name| passes().find(|pass| pass.name == name).expect("a pass has the name"));
        Ok(self.planner().check_passes(&mut self.plan.clone(), named, &self.settings(inputs))?)
    }
}

fn machine(name: &str) -> Machine {
    Machine::named(name).expect("the target is built in")
}

/// A target, the layout of a plan for it, and options.
pub(crate) fn configure(dialect: Dialect, choices: &mut Choices) -> (&'static str, DataLayout, String) {
    let is_full = dialect == Dialect::Full;
    let target = choices.among(Machine::names()).expect("there are built-in targets");
    let is_big = is_full && (choices.one_in(12) || target.ends_with("-be"));
    let pointer_bits = if is_full && choices.one_in(8) { 32 } else { 64 };
    let layout = DataLayout::new(if is_big { ByteOrder::Big } else { ByteOrder::Little }, pointer_bits);

    let scalable = is_full && machine(target).scalable_bits().is_some() && !choices.one_in(3);
    let scale = if scalable { "vscalex" } else { "" };
    let vf = format!("{scale}{}", choices.pick(&[4, 4, 4, 2, 2, 8, 8, 16, 1]));
    let forced = [
        ("vf", (!choices.one_in(6)).then_some(vf)),
        (
            "interleave",
            choices.pick(&[Some(1), Some(1), None, Some(2), Some(2), Some(4)]).map(|n| n.to_string()),
        ),
        ("tail", any_or_none(choices, Tail::iter())),
        ("reductions", any_or_none(choices, ["out-of-loop", "in-loop"].into_iter())),
        ("reduce-with", any_or_none(choices, ReduceForm::iter())),
        ("optimize-for", choices.one_in(24).then(|| "size".into())),
    ];
    let words = forced.into_iter().filter_map(|(name, value)| Some(format!("--{name} {}", value?)));
    (target, layout, words.collect::<Vec<_>>().join(" "))
}

fn any_or_none<T: Copy + ToString>(choices: &mut Choices, values: impl Iterator<Item = T>) -> Option<String> {
    choices.among([None].into_iter().chain(values.map(Some)))?.map(|value| value.to_string())
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "; options: --target {} {}", self.target, self.options)?;
        write!(f, "; check: --seed {} --vscale {}\n{}", self.seed, self.settings(1).vscale, self.plan)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
