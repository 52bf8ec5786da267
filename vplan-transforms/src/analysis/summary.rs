//! What the planner needs to know of an analysed loop.

use vplan_core::{
    AccessForm, Binary, Block, Choice, Feature, Flags, Lanes, Op, Plan, Refusal, Tail, Target, Unary, Value,
};

use super::Analysis;
use super::access::{Access, Pattern};
use super::dependence::Spacing;
use super::polynomial::{Atom, Polynomial};
use super::schedule::Task;
use crate::carried::{Kind, seldom_changes, seldom_saturates};

/// The limits within which a loop can be widened, and what bears on the cost of doing so.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The most iterations that one vector iteration may cover, if dependences set a limit.
    pub max_lanes: Option<u32>,
    /// The fewest lanes that a vector loop may have.
    pub min_lanes: u32,
    /// Whether the vectors may be scalable.
    pub can_scale: bool,
    /// Whether a vector iteration can run under a mask.
    pub can_mask: bool,
    /// The number of iterations that the vector loops can cover, if it is a constant.
    pub trip_count: Option<u64>,
    /// A constant that this number does not exceed.
    pub max_trip_count: Option<u64>,
    /// A number of iterations beyond which the loop would compute poison.
    pub likely_max_trip_count: Option<u32>,
    /// Whether an exit depends on data.
    pub exits_early: bool,
    /// Whether an unmasked vector loop must leave the last iteration to another loop.
    pub keeps_last_iteration: bool,
    /// The fewest iterations from a store to a load of what it wrote, if that happens.
    pub forwarding_distance: Option<u32>,
    /// Whether it reads and writes one array at a distance that only a run-time check learns.
    pub has_open_distance: bool,
    /// The first stride that the vector loop is versioned on, with the value that it must have.
    pub stride: Option<(Value, i64)>,
    /// Whether some reduction could be in-loop and is not.
    pub has_reductions: bool,
    /// How many phis hold a reduction of any kind.
    pub reductions: u32,
    /// How many run-time checks tell its accesses apart.
    pub checks: u32,
    /// Why part of the body runs one lane at a time, if it does.
    pub serial: Option<Refusal>,
    /// Whether all of it does.
    pub is_all_serial: bool,
    /// Whether the vector loop can start at any iteration from its number alone, after a scalar prologue.
    pub can_start_late: bool,
}

impl Summary {
    /// Whether the loop may be widened in this way.
    pub(crate) fn allows(&self, choice: Choice) -> bool {
        let widest = (choice.vf.min_count() * choice.interleave).max(choice.epilogue_vf.min_count());
        let is_fixed = choice.vf.as_fixed().and(choice.epilogue_vf.as_fixed()).is_some();
        (self.can_mask || matches!(choice.tail, Tail::Scalar | Tail::Epilogue))
            && (self.can_scale || is_fixed)
            && choice.vf.min_count().min(choice.epilogue_vf.min_count()) >= self.min_lanes
            && self.max_lanes.is_none_or(|most| widest <= most)
    }
}

impl Analysis {
    /// The header of each inner loop whose number of iterations is a constant, with that number.
    pub fn inner_trip_counts(&self) -> impl Iterator<Item = (Block, u32)> + '_ {
        self.exits.inner_bounds.iter().filter_map(|(header, bound)| {
            Some((*header, u32::try_from(bound.constant()?).ok()?.checked_add(1)?))
        })
    }

    /// Sums up the analysis of a loop in `plan`.
    pub fn summary(&self, plan: &Plan, target: &dyn Target) -> Summary {
        let dependences = &self.schedule.dependences;
        let max_trip_count = self
            .exits
            .last_iteration_at_most()
            .and_then(|last| last.checked_add(self.live_outs.is_some().into()));
        let exits_early = !self.exits.early.is_empty();
        Summary {
            max_lanes: dependences.max_lanes,
            min_lanes: self.memory.min_lanes,
            can_scale: dependences.max_lanes.is_none()
                && self.memory.min_lanes == 1
                && self.weaves().all(|members| matches!(members, 1 | 2 | 4 | 8))
                && self.schedule.serial.is_none()
                && self.body.values.iter().all(|&value| self.scales(plan, value, target)),
            can_mask: self.can_mask(),
            trip_count: max_trip_count.filter(|_| !exits_early && self.exits.bounds.len() == 1),
            max_trip_count,
            likely_max_trip_count: self.exits.likely_most,
            exits_early,
            keeps_last_iteration: self.keeps_last_iteration(),
            forwarding_distance: dependences.forwarding_distance,
            has_open_distance: self.has_open_distance(plan),
            stride: self.assumptions.strides.first().and_then(|&(stride, likely)| match stride {
                Atom::Invariant { value, .. } => Some((value, likely)),
                _ => None,
            }),
            has_reductions: self.phis.carried.iter().any(|phi| matches!(phi.kind, Kind::Reduction(_))),
            reductions: self.phis.carried.iter().filter(|phi| !phi.kind.permits().reading_lanes).count()
                as u32,
            checks: dependences.checks() as u32,
            serial: self.schedule.serial,
            is_all_serial: self.schedule.serial.is_some() && !self.has_parallel_work(plan),
            can_start_late: self.memory.min_lanes == 1
                && !self.body.values.iter().any(|&value| plan[value].flags.contains(Flags::MAY_TRAP))
                && self.phis.carried.iter().all(|phi| phi.is_induction())
                && self.assumptions.invariants.is_empty(),
        }
    }

    fn has_open_distance(&self, plan: &Plan) -> bool {
        let is_pointer = |atom| matches!(atom, Atom::Invariant { value, .. } if plan.ty(value).is_ptr());
        // In a sandbox each array is an integer's distance from the one base.
        let is_sandboxed =
            self.assumptions.confined.iter().any(|each| each.base.is_some() && each.end < u64::MAX);
        let is_between_arrays = |bytes: &Polynomial| {
            let has = |sign| bytes.terms().iter().any(|(atoms, times)| atoms.len() == 1 && *times == sign);
            bytes.atoms().any(is_pointer) || (is_sandboxed && has(1) && has(-1))
        };
        let mut spacings = self.schedule.dependences.spacings.iter();
        spacings.any(
            |spacing| matches!(spacing, Spacing::NotJustAhead { bytes, .. } if !is_between_arrays(bytes)),
        )
    }

    /// Whether a guard fails on ordinary input.
    pub(crate) fn may_fall_back(&self, plan: &Plan) -> bool {
        !self.assumptions.strides.is_empty() || self.has_open_distance(plan)
    }

    pub(crate) fn can_mask(&self) -> bool {
        self.schedule.serial.is_none()
            && self.phis.carried.iter().all(|phi| phi.kind.permits().header_mask)
            && !self.memory.accesses.iter().any(|access| access.needs_next)
            && !self.schedule.tasks.iter().any(|task| matches!(task, Task::Group(group) if group.is_row))
    }

    /// Whether a load at a uniform address may be made once, before the vector loop. That loop runs at least
    /// one iteration, which would make the load, and the checks have shown that no store reaches it.
    pub(crate) fn is_invariant_load(&self, access: &Access) -> bool {
        let is_own = |position: usize| self.memory.accesses[position].recipe == access.recipe;
        !(access.is_store || access.is_nested || access.is_unguarded || access.is_speculative)
            && access.mask.is_none()
            && access.address.is_invariant()
            && self.exits.early.is_empty()
            && !self.schedule.dependences.edges.iter().any(|edge| is_own(edge.from) || is_own(edge.to))
    }

    /// Whether an unmasked load of a whole record would read past the last element.
    pub(crate) fn keeps_last_iteration(&self) -> bool {
        let overshoots =
            |task: &Task| matches!(task, Task::Group(group) if !group.is_store && group.overshoots());
        let skips = |access: &Access| {
            matches!(access.pattern, Pattern::Repeated { stride: 2.., .. })
                || self.packed_record(access).is_some()
                || access.needs_next
        };
        self.exits.early.is_empty()
            && (self.schedule.tasks.iter().any(overshoots) || self.memory.accesses.iter().any(skips))
    }

    /// For a load that takes its records apart byte by byte, their size.
    pub(crate) fn packed_record(&self, load: &Access) -> Option<u32> {
        load.packed_record(self.header()).filter(|_| self.exits.early.is_empty() && !self.memory.is_checked)
    }

    /// Whether any work is done for all lanes at once.
    fn has_parallel_work(&self, plan: &Plan) -> bool {
        self.schedule.tasks.iter().any(|task| match task {
            Task::Serial(members) => {
                seldom_changes(plan, self, members) || seldom_saturates(plan, self, members).is_some()
            }
            Task::LeaveEarly => false,
            &Task::Recipe(value) => {
                !matches!(plan[value].op, Op::PtrAdd(_))
                    && !self.demand.is_uniform(value)
                    && self.demand.needs(value)
            }
            &Task::Carry(phi) => !self.phis.carried[phi].is_induction(),
            Task::Group(_) | Task::Loop(_) => true,
        })
    }

    /// How many vectors each group or ordered chain weaves into one. Back ends cannot split a
    /// scalable vector of just any length.
    fn weaves(&self) -> impl Iterator<Item = u32> {
        self.schedule.tasks.iter().filter_map(|task| match task {
            Task::Group(group) => Some(group.factor()),
            &Task::Carry(phi) if matches!(self.phis.carried[phi].kind, Kind::InLoopReduction(_)) => {
                Some(self.phis.carried[phi].links.len() as u32)
            }
            _ => None,
        })
    }

    /// Whether `value` can be widened without one copy for each lane.
    fn scales(&self, plan: &Plan, value: Value, target: &dyn Target) -> bool {
        if !self.demand.needs(value) || self.demand.is_uniform(value) {
            return true;
        }
        match (&plan[value].op, self.access(value)) {
            (_, Some(access)) => {
                let form = match access.pattern {
                    Pattern::Uniform => AccessForm::Plain,
                    Pattern::Strided(1 | -1) => AccessForm::Masked,
                    Pattern::Packed { .. } | Pattern::Trailing(_) => AccessForm::Packed,
                    _ => AccessForm::Indexed,
                };
                let data = access.ty.with_lanes(Lanes::scalable(4));
                access.is_regular() && target.supports_access(form, data, access.is_store)
            }
            (Op::Opaque(opaque), _) => {
                opaque.variants.iter().any(|variant| variant.lanes.as_fixed().is_none())
            }
            (
                Op::Unary(
                    Unary::Exp
                    | Unary::Exp2
                    | Unary::Log
                    | Unary::Log2
                    | Unary::Log10
                    | Unary::Sin
                    | Unary::Cos,
                ),
                _,
            )
            | (Op::Binary(Binary::Pow), _) => target.has(Feature::VectorMath),
            (op, _) => *op != Op::Binary(Binary::FRem),
        }
    }
}
