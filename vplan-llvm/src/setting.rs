//! From a function's attributes to its planner.

use vplan::cost::{Architecture, VectorUnit};
use vplan::ir::{Feature, Type};
use vplan::{Goal, Machine, Options, Planner};

use crate::host::{Advisor, Func, Registers};
use crate::isa::Isa;

/// The attributes under which a tool checks each load.
const CHECKS_MEMORY: [&str; 7] = [
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_numerical_stability",
    "sanitize_thread",
    "sanitize_type",
];

/// All that a function's planner depends on, besides the options.
#[derive(PartialEq)]
pub(crate) struct Setting {
    isa: Isa,
    /// Whether the processor is yet to be named, on the command line of a later tool.
    is_open: bool,
    checks_memory: bool,
    has_no_nans: bool,
    has_no_infinities: bool,
    has_strict_floats: bool,
    wants_size: bool,
}

impl Setting {
    pub(crate) fn of(function: Func, advisor: Advisor) -> Self {
        let isa = Isa::of(function, advisor);
        let promises = |key| function.attribute(key) == Some("true");
        Self {
            is_open: isa.registers.is_none() || (isa.processor.is_unnamed() && !advisor.is_from_compiler()),
            isa,
            checks_memory: CHECKS_MEMORY.iter().any(|attribute| function.has(attribute)),
            has_no_nans: promises("no-nans-fp-math"),
            has_no_infinities: promises("no-infs-fp-math"),
            has_strict_floats: function.has("strictfp"),
            wants_size: function.has("optsize") || function.has("minsize"),
        }
    }

    /// The function's own machine.
    pub(crate) fn machine(&self) -> Machine {
        let machine = self.picked_machine();
        match self.isa.registers {
            Some(registers) => machine.limited_to(&vector_unit(registers)),
            None => machine,
        }
    }

    /// The built-in target for the processor, with the features that hold whatever the target.
    fn picked_machine(&self) -> Machine {
        let (isa, processor) = (&self.isa, &self.isa.processor);
        // AltiVec's own float instructions flush subnormals, as Linux sets it up. VSX has others.
        let floats_differ =
            isa.registers.is_some_and(|it| it.floats_differ) || (isa.has("altivec") && !isa.has("vsx"));
        let facts = [
            (Feature::TaggedMemory, isa.is(Architecture::AArch64)),
            (Feature::CheckedMemory, self.checks_memory),
            (Feature::NoNans, self.has_no_nans),
            (Feature::NoInfinities, self.has_no_infinities),
            (Feature::StrictFloats, self.has_strict_floats),
            (Feature::InexactFloatVectors, floats_differ),
        ];
        let mut machine = Machine::for_llvm(&processor.triple, &processor.cpu, &processor.features);
        for (feature, _) in facts.into_iter().filter(|&(_, holds)| holds) {
            machine = machine.with_feature(feature, true);
        }
        let is_bare_metal = isa.registers.is_some() && !processor.has_pages;
        if self.checks_memory || is_bare_metal {
            machine = machine.with_feature(Feature::SpeculativeLoads, false);
        }
        machine
    }

    /// As much of `target` as the function may use, or else what the function lacks for it.
    pub(crate) fn fit(&self, target: &Machine) -> Result<Machine, String> {
        let (processor, Some(registers)) = (&self.isa.processor, self.isa.registers) else {
            return Ok(target.clone());
        };
        let limits = (!self.is_open).then(|| (&*processor.features, vector_unit(registers)));
        target.fitted_to(&processor.triple, limits)
    }

    pub(crate) fn planner(&self, mut options: Options) -> Planner {
        // A target that does not fit stays as it is: its plans can be looked at, though not emitted.
        if let Some(fitted) = options.target().and_then(|target| self.fit(target).ok()) {
            options = options.with_target(fitted);
        }
        if self.wants_size {
            options = options.with_goal(Goal::MinSize);
        }
        // Who forces a width on portable IR says that its processor will have vectors.
        let has_word_of_vectors = self.is_open && options.overrides().vf.is_some() && self.isa.bits() == 0;
        let machine = if has_word_of_vectors { self.picked_machine() } else { self.machine() };
        Planner::new(machine).with_options(options)
    }
}

fn vector_unit(registers: Registers) -> VectorUnit {
    let lacking = |present: &[bool]| {
        let lanes = [Type::F32, Type::F64, Type::F16].into_iter().zip(present);
        lanes.filter(|&(_, &is_present)| !is_present).map(|(lane, _)| lane).collect()
    };
    let mut unit = VectorUnit::new(registers.bits, registers.scalable_bits);
    unit.without_arithmetic = lacking(&registers.has_floats);
    unit.not_scalable = lacking(&registers.scales_floats);
    unit
}
