//! The forms that a loop may take: those that are legal, narrowed by what is forced.

use std::iter::successors;

use smallvec::SmallVec;
use vplan_core::{AccessForm, Choice, Feature, Lanes, Op, Placement, Plan, Recipe, Tail, Target};
use vplan_cost::Problem;

use crate::{Goal, Overrides};

/// The most iterations that one vector iteration covers.
const MAX_LANES: u32 = 1024;
/// The greatest interleave count that is tried unasked.
const MAX_INTERLEAVE: u32 = 8;

/// What legality leaves open for a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The fewest lanes that a vector loop may have.
    pub(crate) min_lanes: u32,
    /// The most iterations that one vector iteration may cover, if there is a limit.
    pub(crate) max_lanes: Option<u32>,
    /// Whether the vectors may be scalable.
    pub(crate) can_scale: bool,
    /// Whether a vector iteration can run under a mask.
    pub(crate) can_mask: bool,
    /// Whether no other vector iteration would ever run.
    pub(crate) must_mask: bool,
    /// Whether a scalar prologue can come before the vector loops.
    pub(crate) can_start_late: bool,
}

/// The candidates for one loop.
pub(crate) struct Space {
    widths: SmallVec<[Lanes; 12]>,
    placements: SmallVec<[Placement; 2]>,
    /// The tail strategies that are legal, the likeliest winner first.
    strategies: SmallVec<[Tail; 5]>,
    min_lanes: u32,
    max_lanes: u32,
    /// A main loop with more lanes than this would never run.
    max_trip_count: u32,
    forced: Overrides,
    pub(crate) goal: Goal,
    /// Whether a check or an early exit may hand over to the scalar loop.
    needs_scalar_loop: bool,
    /// The number of iterations, if it is a constant and unmasked loops can run them all.
    whole_count: Option<u64>,
}

impl Space {
    pub(crate) fn new(
        problem: &Problem<'_>,
        target: &dyn Target,
        limits: Limits,
        forced: Overrides,
        goal: Goal,
    ) -> Self {
        let max_lanes = limits.max_lanes.map_or(MAX_LANES, |most| most.min(MAX_LANES));
        let scalable_bits = target.scalable_bits().filter(|_| limits.can_scale && limits.max_lanes.is_none());
        let scalable_bits =
            scalable_bits.filter(|_| problem.sketches.iter().all(|it| lanes_scale(&it.plan, target)));
        let mut widths: SmallVec<_> = forced.vf.into_iter().collect();
        if widths.is_empty() {
            let narrowest = problem.sketches.first().map_or(8, |sketch| narrowest_lane(&sketch.plan));
            let up_to = |bits: u32| {
                doublings(2)
                    .take_while(move |&lanes| lanes <= (bits / narrowest).max(2).max(limits.min_lanes))
            };
            widths.extend(up_to(target.vector_bits()).map(Lanes::fixed));
            widths.extend(scalable_bits.into_iter().flat_map(up_to).map(Lanes::scalable));
        }
        widths.retain(|vf: &mut Lanes| {
            let fits =
                vf.min_count().is_power_of_two() && (limits.min_lanes..=max_lanes).contains(&vf.min_count());
            // A scalable register is not cut into fewer lanes than it has of 64 bits.
            let can_scale = scalable_bits.is_some_and(|bits| vf.min_count() * 64 >= bits);
            fits && !vf.is_symbolic() && (vf.as_fixed().is_some() || can_scale)
        });

        let mut placements: SmallVec<_> = problem.sketches.iter().map(|sketch| sketch.placement).collect();
        narrow(&mut placements, |placement| Some(placement) == forced.placement);

        let can_mask = limits.can_mask && problem.sketches.iter().all(|sketch| sketch.masked.is_some());
        let strategies = [
            (Tail::Evl, can_mask && target.has(Feature::ExplicitVectorLength)),
            (Tail::MaskedEpilogue, can_mask),
            (Tail::Epilogue, !limits.must_mask),
            (Tail::Scalar, !limits.must_mask),
            (Tail::Mask, can_mask),
        ];
        let mut strategies: SmallVec<_> =
            strategies.iter().filter(|(_, legal)| *legal).map(|(tail, _)| *tail).collect();
        if !problem.sketches.iter().any(|sketch| masks_natively(&sketch.plan, target)) {
            // Every access of such a tail needs tests of its own, which cost more than they spare.
            let is_unmasked = |tail| matches!(tail, Tail::Epilogue | Tail::Scalar);
            narrow(&mut strategies, |tail| is_unmasked(tail) || Some(tail) == forced.tail);
        }
        Self {
            widths,
            placements,
            strategies,
            min_lanes: limits.min_lanes,
            max_lanes,
            max_trip_count: problem
                .max_trip_count
                .map_or(MAX_LANES, |count| count.min(MAX_LANES.into()) as u32),
            forced,
            goal,
            needs_scalar_loop: problem.features.checks > 0 || problem.exits_early,
            whole_count: problem.trip_count.filter(|_| !problem.keeps_last_iteration),
        }
    }

    /// Whether `choice` runs every iteration in one loop, so that the scalar loop goes.
    pub(crate) fn replaces_scalar_loop(&self, choice: Choice) -> bool {
        let lanes = choice.vf.times(choice.interleave).as_fixed();
        let divides =
            self.whole_count.zip(lanes).is_some_and(|(count, lanes)| count.is_multiple_of(lanes.into()));
        !self.needs_scalar_loop && (divides || matches!(choice.tail, Tail::Mask | Tail::Evl))
    }

    /// Whether the user has set the factor.
    pub(crate) fn is_forced(&self) -> bool {
        self.forced.vf.is_some()
    }

    /// Every candidate, the scalar loop first.
    pub(crate) fn all(&self) -> Vec<Option<Choice>> {
        let vector_forms = self.main_loops().flat_map(|main| self.tails(main));
        [None].into_iter().chain(vector_forms.map(Some)).collect()
    }

    /// Each main loop, with a scalar tail.
    fn main_loops(&self) -> impl Iterator<Item = Choice> + '_ {
        let shapes =
            self.widths.iter().flat_map(|&vf| self.interleave_counts(vf).map(move |count| (vf, count)));
        shapes.flat_map(|(vf, interleave)| {
            self.placements.iter().map(move |&placement| {
                let mut choice = Choice::new(vf, interleave);
                choice.placement = placement;
                choice
            })
        })
    }

    /// The factors, narrowest first, that are all fixed or all scalable, with each placement.
    pub(crate) fn families(&self) -> impl Iterator<Item = (&[Lanes], Placement)> {
        let families = self.widths.chunk_by(|a, b| a.scale() == b.scale());
        families.flat_map(|widths| self.placements.iter().map(move |&placement| (widths, placement)))
    }

    /// The main loop that comes nearest to that of `wish`, with its likeliest tail.
    pub(crate) fn likeliest(&self, mut wish: Choice) -> Choice {
        let counts = self.interleave_counts(wish.vf);
        wish.interleave = counts.min_by_key(|count| count.abs_diff(wish.interleave)).unwrap_or(1);
        likeliest_of(&self.tails(wish))
    }

    /// `choice` with another interleave count, if that is open, and with its tail or else the likeliest.
    pub(crate) fn interleaved(&self, mut choice: Choice, count: u32) -> Option<Choice> {
        choice.interleave = self.interleave_counts(choice.vf).find(|&open| open == count)?;
        let tails = self.tails(choice);
        Some(if tails.contains(&choice) { choice } else { likeliest_of(&tails) })
    }

    fn interleave_counts(&self, vf: Lanes) -> impl Iterator<Item = u32> + use<> {
        let wants_evl = self.forced.tail == Some(Tail::Evl) && self.strategies.contains(&Tail::Evl);
        let most = if wants_evl { 1 } else { self.max_lanes / vf.min_count() };
        let (least, most) = match self.forced.interleave {
            Some(count) => (1 << count.clamp(1, most).ilog2(), count.clamp(1, most)),
            None if self.goal != Goal::Speed => (1, 1),
            None => (1, most.min(MAX_INTERLEAVE).min(self.max_trip_count / vf.min_count()).max(1)),
        };
        doublings(least).take_while(move |&count| count <= most)
    }

    /// The main loop of `main` with each tail that it can take, the likeliest winner first.
    pub(crate) fn tails(&self, main: Choice) -> SmallVec<[Choice; 12]> {
        let mut choices = SmallVec::new();
        let mut offer = |tail, epilogue_vf| {
            let mut choice = main;
            (choice.tail, choice.epilogue_vf) = (tail, epilogue_vf);
            choices.push(choice);
        };
        for &tail in &self.strategies {
            match tail {
                Tail::Epilogue | Tail::MaskedEpilogue => {
                    self.epilogue_widths(main, tail).for_each(|ve| offer(tail, ve))
                }
                Tail::Evl if main.interleave > 1 => {}
                _ => offer(tail, main.vf),
            }
        }
        narrow(&mut choices, |choice: Choice| Some(choice.tail) == self.forced.tail);
        narrow(&mut choices, |choice| {
            has_epilogue(choice) && Some(choice.epilogue_vf) == self.forced.epilogue_vf
        });
        narrow(&mut choices, |choice| self.goal != Goal::Speed && !has_epilogue(choice));
        choices
    }

    /// An epilogue's lanes divide those of the main loop, and only a masked one may have as many.
    fn epilogue_widths(&self, main: Choice, tail: Tail) -> impl Iterator<Item = Lanes> + use<> {
        let whole = main.vf.times(main.interleave);
        let forced = self.forced.epilogue_vf.filter(|&ve| whole.ratio(ve).is_some());
        let halvings = if tail == Tail::Epilogue { 4 } else { 2 };
        let usual = successors(Some(main.vf), |ve| ve.divided(2)).take(halvings);
        let least = main.vf.min_count().min(2).max(self.min_lanes);
        let usual = usual.filter(move |ve| forced.is_none() && ve.min_count() >= least);
        forced.into_iter().chain(usual).filter(move |&ve| tail == Tail::MaskedEpilogue || ve != whole)
    }
}

/// Of the `tails` of one main loop, the first; but an unmasked epilogue should leave few iterations over.
fn likeliest_of(tails: &[Choice]) -> Choice {
    let is_short = |choice: &&Choice| choice.tail != Tail::Epilogue || choice.epilogue_vf.min_count() <= 8;
    *tails.iter().take_while(|choice| choice.tail == tails[0].tail).find(is_short).unwrap_or(&tails[0])
}

/// Whether a second vector loop follows the first.
pub(crate) fn has_epilogue(choice: Choice) -> bool {
    matches!(choice.tail, Tail::Epilogue | Tail::MaskedEpilogue)
}

/// The bits in the narrowest lane of any vector, masks aside.
fn narrowest_lane(plan: &Plan) -> u32 {
    let types = recipes(plan).map(|recipe| recipe.ty);
    types.filter(|ty| ty.is_vector() && !ty.is_bool()).map(|ty| ty.bits().max(8)).min().unwrap_or(8)
}

/// Whether the scalable vectors of `target` can have every kind of lane in `plan`.
fn lanes_scale(plan: &Plan, target: &dyn Target) -> bool {
    let mut vectors = recipes(plan).map(|recipe| recipe.ty).filter(|ty| ty.is_vector());
    vectors.all(|ty| target.supports(&Op::Splat, ty.with_lanes(Lanes::scalable(4)), ty.element()))
}

/// Whether `target` has an instruction for each masked access.
fn masks_natively(plan: &Plan, target: &dyn Target) -> bool {
    recipes(plan).filter(|recipe| recipe.is_access()).all(|access| match AccessForm::of(plan, access) {
        (AccessForm::Masked, data) => {
            target.supports_access(AccessForm::Masked, data, access.writes_memory())
        }
        _ => true,
    })
}

fn recipes(plan: &Plan) -> impl Iterator<Item = &Recipe> {
    plan.blocks().flat_map(|block| plan.recipes(block)).map(|value| &plan[value])
}

fn doublings(first: u32) -> impl Iterator<Item = u32> {
    successors(Some(first), |count| count.checked_mul(2))
}

/// Keeps the items that are `wanted`, unless none is.
fn narrow<T: Copy, const N: usize>(items: &mut SmallVec<[T; N]>, wanted: impl Fn(T) -> bool) {
    if items.iter().any(|&item| wanted(item)) {
        items.retain(|item| wanted(*item));
    }
}
