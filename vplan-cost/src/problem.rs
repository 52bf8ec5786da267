//! What a cost model is asked.

use vplan_core::{Block, Op, Placement, Plan};

use crate::loop_id::UNNAMED;
use crate::{Features, LoopId};

/// One loop, in its scalar form and in the abstract vector forms that it can take.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Problem<'a> {
    /// Which loop it is.
    pub id: &'a LoopId,
    /// What it is made of.
    pub features: Features,
    /// The loop as the host wrote it, with its branches.
    pub scalar: &'a Plan,
    /// The header of that loop, which carries the host's hints.
    pub header: Block,
    /// The vector forms: one for each placement of reductions that is worth a look.
    pub sketches: &'a [Sketch],
    /// The number of iterations, if it is a constant.
    pub trip_count: Option<u64>,
    /// A bound on the number of iterations, if there is a small one.
    pub max_trip_count: Option<u64>,
    /// Whether the loop can leave at an iteration that is not known in advance.
    pub exits_early: bool,
    /// How many iterations run as scalar code before any guard is tested.
    pub prologue: u32,
    /// Whether the last iteration must be left to the scalar loop or to a masked one.
    pub keeps_last_iteration: bool,
    /// The fewest iterations from a store to a load that reads what it wrote, if that happens.
    pub forwarding_distance: Option<u32>,
    /// Whether it reads and writes one array at a distance that only a run-time check learns.
    pub has_open_distance: bool,
}

/// An abstract vector plan of a loop, with the guards before it and the middle blocks after it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sketch {
    /// The plan. It leaves by an exit where the scalar loop would take over.
    pub plan: Plan,
    /// The header of its unmasked vector loop, whose vectors have `vf` lanes. An unmasked epilogue
    /// is the same loop at another width.
    pub unmasked: Block,
    /// The header of its masked vector loop, whose vectors have `ve` lanes, if the loop can run
    /// under a mask. A main loop with a folded tail is the same loop at another width.
    pub masked: Option<Block>,
    /// Where its reductions are combined.
    pub placement: Placement,
}

impl<'a> Problem<'a> {
    /// The loop with this header in `scalar`, of which nothing more is known.
    pub fn new(scalar: &'a Plan, header: Block, sketches: &'a [Sketch]) -> Self {
        Self {
            id: &UNNAMED,
            features: Features::default(),
            scalar,
            header,
            sketches,
            trip_count: None,
            max_trip_count: None,
            exits_early: false,
            prologue: 0,
            keeps_last_iteration: false,
            forwarding_distance: None,
            has_open_distance: false,
        }
    }

    /// Whether the loop lies within another.
    pub fn is_inner(&self) -> bool {
        self.scalar.hints(self.header).inner || self.features.depth > 0
    }

    /// Whether it does nothing but copy between places that may overlap, as a decompressor does for a match.
    /// A long copy would have been left to `memcpy`.
    pub fn replays(&self) -> bool {
        let plan = self.scalar;
        let mut stored =
            plan.all_recipes().filter_map(|(_, recipe)| recipe.stored().filter(|_| recipe.op == Op::Store));
        let Features { loads, stores, checks, reductions, .. } = self.features;
        checks > 0 && reductions == 0 && loads == stores && stored.all(|value| plan[value].op == Op::Load)
    }

    /// The sketch with this placement of reductions, or else the first. Panics if there is none.
    pub fn sketch(&self, placement: Placement) -> &Sketch {
        self.sketches.iter().find(|sketch| sketch.placement == placement).unwrap_or(&self.sketches[0])
    }
}

impl Sketch {
    /// A sketch of these parts.
    pub fn new(plan: Plan, unmasked: Block, masked: Option<Block>, placement: Placement) -> Self {
        Self { plan, unmasked, masked, placement }
    }
}
