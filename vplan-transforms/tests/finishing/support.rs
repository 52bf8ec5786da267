//! Targets that lack operations at random, and a checked way to run a pass.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use vplan_core::check::{Settings, refines};
use vplan_core::*;
use vplan_transforms::{Context, passes};

/// A target that has the basic operations, and of the others none, all, or a choice by seed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Having {
    Least,
    Some(u64),
    All,
}

impl Having {
    fn draws(self, what: impl std::hash::Hash) -> bool {
        match self {
            Self::Least => false,
            Self::Some(seed) => FxBuildHasher.hash_one((what, seed, seed)).count_ones().is_multiple_of(2),
            Self::All => true,
        }
    }
}

impl Target for Having {
    fn name(&self) -> &str {
        "test"
    }

    fn vector_bits(&self) -> u32 {
        128
    }

    fn supports(&self, op: &Op, result: Type, operand: Type) -> bool {
        use Binary::*;
        let is_scalable =
            [result, operand].iter().any(|ty| ty.lanes().is_some() && ty.fixed_lanes().is_none());
        match op {
            Op::Binary(Add | Sub | And | Or | Xor) | Op::Select | Op::Shuffle(_) => true,
            Op::Splat | Op::Extract | Op::Insert | Op::Cast(Cast::Bitcast) | Op::LaneCount(_) => true,
            Op::StepVector | Op::Reverse | Op::Splice | Op::Concat | Op::Part(_) => is_scalable,
            Op::Interleave | Op::Deinterleave(_) => is_scalable,
            _ => self.draws((op, result.is_vector())),
        }
    }

    fn supports_access(&self, form: AccessForm, data: Type, store: bool) -> bool {
        form == AccessForm::Plain || (data.is_vector() && self.draws((form, store)))
    }

    fn has(&self, feature: Feature) -> bool {
        // These take something away, so the target that has everything has none of them.
        let restricts = matches!(feature, Feature::StrictFloats | Feature::NoNans | Feature::NoInfinities);
        self.draws(feature) && !(restricts && matches!(self, Self::All))
    }

    fn has_mask_registers(&self) -> bool {
        self.draws("mask registers")
    }
}

/// The function with these parameters, attributes and recipes, which `;` separates.
pub(crate) fn function(params: &str, attributes: &str, body: &str) -> Plan {
    let text = format!("func @f({params}) {attributes} {{\n{}\n}}\n", body.replace(';', "\n"));
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// `plan` after the named passes, each of which must leave a valid plan that refines the first.
#[track_caller]
pub(crate) fn run(plan: &Plan, names: &[&str], context: &Context<'_>) -> Plan {
    let mut settings = Settings::default();
    let (choice, vscale) = (context.choice, settings.vscale);
    settings = settings
        .with_lanes(choice.vf.count_with(vscale) * choice.interleave, choice.epilogue_vf.count_with(vscale));
    settings.inputs = 12;
    let mut after = plan.clone();
    for name in names {
        passes().find(|pass| pass.name == *name).expect("a pass").run(&mut after, context);
        let fault = match verify(&after) {
            Ok(()) => refines(plan, &after, &settings).err().map(|failure| failure.to_string()),
            Err(error) => Some(error.to_string()),
        };
        if let Some(fault) = fault {
            panic!("{name}: {fault}\n{choice:?}\n{plan}\n{after}");
        }
    }
    after
}

pub(crate) fn recipes(plan: &Plan) -> impl Iterator<Item = &Recipe> {
    plan.blocks().flat_map(|block| plan.recipes(block)).map(|value| &plan[value])
}

/// The first word of each recipe of a plan, as the text form spells it.
pub(crate) fn operations(plan: &Plan) -> String {
    let text = plan.to_string();
    let lines = text.lines().filter(|line| line.starts_with(' ') && !line.contains(':'));
    let is_operation = |word: &&str| word.starts_with(|first: char| first.is_ascii_lowercase());
    lines.filter_map(|line| line.split_whitespace().find(is_operation)).collect::<Vec<_>>().join(" ")
}
